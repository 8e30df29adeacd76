"""Draw finished runs, and write the report that covers them."""

from collections.abc import Callable
from pathlib import Path

from selearn.analysis.analyse import analyse
from selearn.api.check import finished_runs
from selearn.errors import InputError
from selearn.experiment.execution.terminal import say
from selearn.experiment.storage.run_folder import Run
from selearn.report.figures.drawing import render
from selearn.report.figures.fonts import fonts_for
from selearn.report.figures.run_charts import plan_charts
from selearn.report.pages.run_page import Picture, Section, render_page, section_of
from selearn.report.plot_files import (
    FIGURES_FOLDER,
    REPORT_FILE,
    remove_figures,
    remove_reports,
    write_drawing,
)
from selearn.report.tables.run_output import title_of

_LETTERS_NAMED = 10


def plot(directory: Path | str, on_drawn: Callable[[Path], None] | None = None) -> Path:
    """Write `figures/` in each run of `directory`, and a report. Return the report's path.

    That is `directory/report.html`, or `report.selearn.html` if the user has a file of that name.
    """
    sections = []
    missing_letters: set[str] = set()
    for run in finished_runs(directory):
        sections.append(_draw(run, run.folder / FIGURES_FOLDER, missing_letters))
        if on_drawn:
            on_drawn(run.folder / FIGURES_FOLDER)
    if letters := "".join(sorted(missing_letters)):
        say(
            f"No installed font has {letters[:_LETTERS_NAMED]}{'...' * (len(letters) > _LETTERS_NAMED)}, "
            "so the figures show boxes for those letters. Install a font that has them, such as "
            "Noto Sans CJK for Chinese, Japanese and Korean, and run `selearn plot` again."
        )
    report = _write(Path(directory) / REPORT_FILE, render_page(sections).encode())
    remove_reports(Path(directory), keep=[report])
    return report


def _draw(run: Run, folder: Path, missing_letters: set[str]) -> Section:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the figures need a folder there. Move it away.")
    analysis, title = analyse(run), title_of(run)
    charts = list(plan_charts(run, analysis))
    folder.mkdir(exist_ok=True)
    pictures, written = [], []
    for chart in charts:
        files = render(chart, title)
        missing_letters |= fonts_for(title + chart.text).missing
        pictures.append(
            Picture(chart.name, chart.caption, files["png"], files["pdf"], chart.continued, chart.finding)
        )
        written += [_write(folder / f"{chart.name}.{suffix}", contents) for suffix, contents in files.items()]
    remove_figures(folder, keep=written)
    return section_of(run, analysis, pictures)


def _write(path: Path, contents: bytes) -> Path:
    place = write_drawing(path, contents)
    if place != path:
        say(f"{path} is not as `selearn plot` wrote it, so it is kept. The new one is {place.name}.")
    return place
