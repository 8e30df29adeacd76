"""Draw finished runs, and write the report that covers them."""

from collections.abc import Callable
from pathlib import Path

from selearn.analysis.analyse import analyse
from selearn.api.finished import finished_runs
from selearn.data.files import replacing
from selearn.experiment.storage.results import Run
from selearn.report.figures.drawing import render
from selearn.report.figures.layout import FIGURES_FOLDER, REPORT_FILE, plan_charts, remove_figures
from selearn.report.pages.page import Picture, Section, render_page, section_of
from selearn.report.tables.run_files import title_of


def plot(directory: Path | str, on_drawn: Callable[[Path], None] | None = None) -> Path:
    """Write `figures/` in each run of `directory`, and return the path of `directory/report.html`."""
    sections = []
    for run in finished_runs(directory):
        sections.append(_draw(run, run.folder / FIGURES_FOLDER))
        if on_drawn:
            on_drawn(run.folder / FIGURES_FOLDER)
    report = Path(directory) / REPORT_FILE
    with replacing(report) as draft:
        draft.write_text(render_page(sections), encoding="utf-8")
    return report


def _draw(run: Run, folder: Path) -> Section:
    analysis = analyse(run)
    charts = list(plan_charts(run, analysis))
    folder.mkdir(exist_ok=True)
    pictures = []
    for chart in charts:
        files = render(chart, title_of(run))
        pictures.append(Picture(chart.caption, files["png"]))
        for suffix, contents in files.items():
            with replacing(folder / f"{chart.name}.{suffix}") as draft:
                draft.write_bytes(contents)
    remove_figures(folder, keep={chart.name for chart in charts})
    return section_of(run, analysis, pictures)
