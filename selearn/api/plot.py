"""Draw finished runs: for the report that covers them, or in a style of the user's for a paper."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from selearn.analysis.analyse import analyse
from selearn.api.check import check_inches, finished_runs, one_run
from selearn.api.options import FigureOptions, PlotOptions
from selearn.errors import InputError, option, suggest
from selearn.experiment.execution.terminal import say
from selearn.experiment.storage.run_folder import Run
from selearn.options import takes
from selearn.report.figures.charts import Chart
from selearn.report.figures.drawing import draw, render
from selearn.report.figures.fonts import fonts_for
from selearn.report.figures.run_charts import plan_charts
from selearn.report.figures.style import Look, look_for_paper
from selearn.report.pages.run_page import Picture, Section, render_page, section_of
from selearn.report.plot_files import (
    FIGURES_FOLDER,
    PAPER_FOLDER,
    REPORT_FILE,
    remove_figures,
    remove_reports,
    write_drawing,
)
from selearn.report.tables.run_output import title_of

_LETTERS_NAMED = 10


@takes(PlotOptions)
def plot(
    directory: Path | str, on_drawn: Callable[[Path], None] | None = None, *, options: PlotOptions
) -> Path:
    """Write `figures/` in each run of `directory`, and a report. Return the report's path.

    That is `directory/report.html`, or `report.selearn.html` if the user has a file of that name.
    With any option for a paper, `directory` is one run, and only figures are written. They go to its
    `figures/paper/`, which is returned.
    """
    choices = options.style, options.width, options.panel
    if options.figures or not options.title or any(choice is not None for choice in choices):
        return _draw_for_paper(one_run(directory), options)
    sections = []
    missing_letters: set[str] = set()
    for run in finished_runs(directory):
        sections.append(_draw(run, run.folder / FIGURES_FOLDER, missing_letters))
        if on_drawn:
            on_drawn(run.folder / FIGURES_FOLDER)
    _note_missing(missing_letters)
    report = _write(Path(directory) / REPORT_FILE, render_page(sections).encode())
    remove_reports(Path(directory), keep=[report])
    return report


@takes(FigureOptions)
def figure(run: Any, name: str | None = None, *, options: FigureOptions) -> Figure:
    """One of a run's figures, as matplotlib's object, to change and to save. No file is written.

    run: the folder of a finished run, or the result of `run`.
    name: as that of its file in `figures/`, such as "errors". By default it is the report's first.
    """
    run, look = one_run(run), _look(options)
    chart = _chosen(run, [name] if name else [], options.panel, "name")[0]
    title = title_of(run) if options.title else ""
    _note_missing(set(fonts_for(title + chart.text).missing))
    return draw(chart, title, look)


def _draw_for_paper(run: Run, options: PlotOptions) -> Path:
    look, title = _look(options), title_of(run) if options.title else ""
    names = [options.figures] if isinstance(options.figures, str) else options.figures
    charts = _chosen(run, names, options.panel, "figures")
    for folder in (FIGURES_FOLDER, PAPER_FOLDER):
        _make_folder(run.folder / folder)
    for chart in charts:
        for suffix, contents in render(chart, title, look).items():
            path = _write(run.folder / PAPER_FOLDER / f"{chart.name}.{suffix}", contents)
        say(f"Drew {path}")
    _note_missing(set(fonts_for(title + "".join(chart.text for chart in charts)).missing))
    return run.folder / PAPER_FOLDER


def _look(options: FigureOptions) -> Look:
    look = look_for_paper(options.style, options.width)
    if look.width is not None:
        check_inches(look.width)
    for note in look.notes():
        say(note)
    return look


def _chosen(run: Run, names: Sequence[str], panel: int | str | None, key: str) -> list[Chart]:
    """The figures of these names, or all. With a panel, only that one, of the figures that have it."""
    charts = {chart.name: chart for chart in plan_charts(run, analyse(run))}
    if not charts:
        raise InputError(f"{run.folder} has no results to draw.")
    for name in names:
        if name not in charts:
            raise InputError(f"this run has no figure {name!r}. {suggest(name, charts)}", key)
    chosen = [charts[name] for name in dict.fromkeys(names or charts)]
    if panel is None:
        return chosen
    if panels := [only for chart in chosen if (only := _panel(chart, panel))]:
        return panels
    titles = dict.fromkeys(title for chart in chosen for title in chart.panel_titles if title)
    most = max(len(chart.panel_titles) for chart in chosen)
    advice = f" For a title: {suggest(panel, titles)}" if titles else ""
    where = f"that {option(key)} names" if names else "of this run"
    raise InputError(
        f"no figure {where} has a panel {panel!r}. Their numbers go from 1 to {most}.{advice}", "panel"
    )


def _panel(chart: Chart, panel: int | str) -> Chart | None:
    titles = chart.panel_titles
    numbers = {str(at + 1): at for at in range(len(titles))}
    at = titles.index(panel) if panel in titles else numbers.get(str(panel))
    return None if at is None else replace(chart.only(at), name=f"{chart.name}_panel_{at + 1}")


def _make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the figures need a folder there. Move it away.")
    folder.mkdir(exist_ok=True)


def _note_missing(missing_letters: set[str]) -> None:
    if letters := "".join(sorted(missing_letters)):
        say(
            f"No installed font has {letters[:_LETTERS_NAMED]}{'...' * (len(letters) > _LETTERS_NAMED)}, "
            "so the figures show boxes for those letters. Install a font that has them, such as "
            "Noto Sans CJK for Chinese, Japanese and Korean, and run `selearn plot` again."
        )


def _draw(run: Run, folder: Path, missing_letters: set[str]) -> Section:
    analysis, title = analyse(run), title_of(run)
    charts = list(plan_charts(run, analysis))
    _make_folder(folder)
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
