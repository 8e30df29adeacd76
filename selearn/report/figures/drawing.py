"""Drawing a chart with matplotlib, at the width of a paper's page.

Each series differs in marker and dashes as well as in colour, so that a figure can be read in grey.
"""

from io import BytesIO
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from rich.cells import cell_len

from selearn.report.figures.charts import Chart, DotPanel, LinePanel, RankPanel, Series
from selearn.report.figures.fonts import fitted
from selearn.report.figures.style import Look, StyledFigure, applied

PAGE_WIDTH = 7.0  # inches
_NARROWEST_LINES, _NARROWEST_DOTS, _NARROW_RANKS = 1.35, 2.6, 5.5  # inches, with text of the report's size
_FEWEST_LETTERS = 10
_REPORT = Look()
_MARKERS = "os^DvPX<"
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (2, 1)), (0, (8, 1.5)))
_GUESS: dict[str, Any] = {"color": "0.45", "linestyle": ":", "marker": ""}
_REPORTED: dict[str, Any] = {
    "color": "black",
    "linestyle": "",
    "marker": "*",
    "markersize": 8,
    "mfc": "white",
    "mew": 0.8,
}
Legend = dict[str, Artist]
# In a critical-difference diagram, lengths are in inches, and run downwards from the scale.
_HEADING, _BAR_STEP, _NAME_STEP, _LINE_OF_TEXT = 0.45, 0.1, 0.22, 0.13
_LETTER, _NUMBER, _GAP = 0.08, 0.42, 0.06  # widths
_LONGEST_LINE, _MOST_TICKS = 22, 20
_INK, _FAINT = "0.15", "0.5"


def render(chart: Chart, title: str, look: Look = _REPORT) -> dict[str, bytes]:
    """The contents of the PNG and the PDF, by suffix. They hold no date, so that they can be compared."""
    figure = draw(chart, title, look)
    png, pdf = BytesIO(), BytesIO()
    figure.savefig(png, format="png", metadata={"Software": "selearn"})
    with applied(figure.settings):
        figure.set_layout_engine(None)  # laid out already; with "none", savefig would still draw twice
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": "selearn", "Producer": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def draw(chart: Chart, title: str, look: Look = _REPORT) -> StyledFigure:
    settings = look.settings(title + chart.text)
    with applied(settings):
        figure = _draw_ranks(chart, look) if chart.ranks else _draw_grid(chart, look)
        figure.settings = settings
        letters = int(12 * figure.get_figwidth() / look.zoom)
        if heading := "\n".join(fitted(text, letters) for text in (title, chart.warning) if text):
            figure.suptitle(heading, **{} if look.is_for_paper else {"fontsize": 9})
        if look.is_for_paper:
            _add_height(figure, look, 1.4 * len(heading.splitlines()))
    return figure


def _add_height(figure: StyledFigure, look: Look, lines: float) -> None:
    """The report's figures have a fixed margin for their title and legend. A paper's have what they need."""
    figure.set_figheight(figure.get_figheight() + lines * _LINE_OF_TEXT * look.zoom)


class _Arrangement(NamedTuple):
    columns: int
    size: tuple[float, float]  # inches
    room: float = 1  # for text across a panel, relative to the report's figure with so many columns


def _arranged(chart: Chart, look: Look) -> _Arrangement:
    count = len(chart.lines) + len(chart.dots)
    columns = min(chart.columns, count)
    width = look.width or (PAGE_WIDTH if columns > 1 else 5.0)
    if look.is_for_paper:
        narrowest = (_NARROWEST_DOTS if chart.dots else _NARROWEST_LINES) * look.zoom
        most = max(1, int(width / narrowest))
        if columns > most:  # a row of different measures stays in order only if it divides evenly
            is_alike = len({panel.y_label for panel in chart.lines}) <= 1
            columns = next(n for n in range(most, 0, -1) if is_alike or columns % n == 0)
    rows = ceil(count / columns)
    height = 2.0 if columns > 2 or rows > 1 else 2.6
    if chart.dots:
        height = 0.75 + 0.3 * max(len(panel.dots) for panel in chart.dots)
    if not look.is_for_paper:
        return _Arrangement(columns, (width, 0.65 + rows * height))
    if chart.lines:
        height = min(height, max(1.35, 0.62 * width / columns / look.zoom))
    room = min(1, (width / look.zoom - 0.3 * columns) / (PAGE_WIDTH - 0.3 * columns))
    return _Arrangement(columns, (width, (0.2 + rows * height) * look.zoom), room)


def _draw_grid(chart: Chart, look: Look) -> StyledFigure:
    count = len(chart.lines) + len(chart.dots)
    columns, size, room = _arranged(chart, look)
    figure = StyledFigure(figsize=size, layout="constrained")
    # Rows that were arranged anew no longer hold the panels that shared a scale.
    shared = chart.shared if chart.shared is True or columns == min(chart.columns, count) else False
    share_x, share_y = (shared, False) if chart.dots else (False, shared)
    grid = figure.subplots(
        ceil(count / columns), columns, squeeze=False, sharex=share_x, sharey=share_y
    ).ravel()
    for unused in grid[count:]:
        unused.remove()

    def letters(across: float) -> int:
        return max(_FEWEST_LETTERS, int(across * room))

    legend: Legend = {}
    for index, (axes, lines) in enumerate(zip(grid, chart.lines, strict=False)):
        legend |= _draw_lines(axes, lines, look)
        if index % columns == 0 or lines.y_label != chart.lines[index - 1].y_label:
            axes.set_ylabel(_label(lines.y_label, 22 if look.is_for_paper else 30))
        if index + columns >= count:
            axes.set_xlabel(fitted(lines.x.label, letters(90 // columns)))
    for axes, dots in zip(grid, chart.dots, strict=False):
        legend |= _draw_dots(axes, dots, look, min(48, letters(60 / columns)) if look.is_for_paper else 48)
    titles = [panel.title for panel in chart.lines] + [panel.title for panel in chart.dots]
    for axes, text in zip(grid, titles, strict=False):
        axes.set_title(fitted(text, letters(96 // columns), lines=3), loc="left")
    if legend or chart.footnote:
        _draw_legend(figure, legend, [chart.legend_title, chart.footnote], look)
    return figure


def _draw_legend(figure: StyledFigure, legend: Legend, headings: list[str], look: Look) -> None:
    letters = max(2 * _FEWEST_LETTERS, int(17 * figure.get_figwidth() / look.zoom))
    names = [fitted(name, min(40, letters - _FEWEST_LETTERS)) for name in legend]
    across = _legend_columns(names, letters)
    title = "\n".join(fitted(text, min(70, letters - 4)) for text in headings if text)
    figure.legend(list(legend.values()), names, loc="outside lower center", ncols=across, title=title or None)
    if look.is_for_paper:
        breaks = sum(name.count("\n") for name in names)
        _add_height(figure, look, 1.25 * (ceil(len(names) / across) + breaks + len(title.splitlines())))


def _legend_columns(names: list[str], characters: int) -> int:
    """The columns of the flattest legend that fits, counting ten characters for each key."""
    for rows in range(1, len(names)):
        columns = np.array_split([min(cell_len(name), 40) + 10 for name in names], ceil(len(names) / rows))
        if sum(column.max() for column in columns) <= characters:
            return len(columns)
    return 1


def _draw_lines(axes: Axes, panel: LinePanel, look: Look) -> Legend:
    if panel.x.log:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    if panel.zero_line:
        axes.axhline(0, color="0.6", linewidth=0.6)
    legend: Legend = {}
    for index, series in enumerate(panel.series):
        if not panel.x.joined:  # side by side, so that the bars do not hide each other
            series = series._replace(x=series.x + 0.6 * ((index + 0.5) / len(panel.series) - 0.5))
        legend[series.label] = _draw_series(axes, series, panel.x.joined, look)
    if any(series.partial.any() and not series.level for series in panel.series):
        legend["hollow: partial models"] = Line2D([], [], color="0.3", linestyle="", marker="o", mfc="white")
    for series in panel.series:
        if not np.isnan(series.reported).all():
            (legend["reported"],) = axes.plot(
                series.x, series.reported, **_REPORTED | _colour(series.style, look)
            )
    if panel.x.log and axes.get_xlim()[1] < 150 * axes.get_xlim()[0]:  # too few powers of ten to read by
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    if panel.x.ticks:
        texts = [fitted(text, 24, lines=1) for text in panel.x.ticks.values()]
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(list(panel.x.ticks), texts, **slant if len("".join(texts)) > 22 else {})
    axes.grid(look.style.get("axes.grid", True))
    return legend


def _draw_series(axes: Axes, series: Series, joined: bool, look: Look) -> Line2D:
    pen, colour = _pen(series.style, look), _colour(series.style, look)
    if series.level:
        pen["marker"] = ""
        axes.axhline(series.y[0], **pen)
        axes.update_datalim([(1, series.y[0])], updatex=False)
        if np.isfinite([series.low[0], series.high[0]]).all():
            axes.axhspan(series.low[0], series.high[0], alpha=0.1, linewidth=0, **colour)
        return Line2D([], [], **pen)
    # Where a ratio is undefined, the panel still spans the whole sweep.
    axes.update_datalim([(x, 0) for x in series.x if x > 0 or axes.get_xscale() != "log"], updatey=False)
    if joined and len(series.x) > 1:
        axes.fill_between(series.x, series.low, series.high, alpha=0.13, linewidth=0, **colour)
        # A band needs two neighbours, so an interval that stands alone gets a bar.
        has_bounds = np.pad(np.isfinite(series.low + series.high), 1)
        if (alone := has_bounds[1:-1] & ~has_bounds[:-2] & ~has_bounds[2:]).any():
            axes.vlines(series.x[alone], series.low[alone], series.high[alone], linewidth=0.8, **colour)
    else:
        pen |= {"linestyle": "", "marker": pen["marker"] or "x"}
        axes.vlines(series.x, series.low, series.high, linewidth=0.8, **colour)
    step = len(series.x) // 25 + 1 if joined else 1
    (line,) = axes.plot(series.x, series.y, markevery=step, **pen)
    hollow = np.flatnonzero(series.partial[::step]) * step
    pen |= {"linestyle": "", "mfc": "white"}
    axes.plot(series.x[hollow], series.y[hollow], **pen)
    return line


def _draw_dots(axes: Axes, panel: DotPanel, look: Look, letters: int) -> Legend:
    if panel.zero_line:
        axes.axvline(0, color="0.6", linewidth=0.6)
    legend: Legend = {}
    for row, dot in enumerate(panel.dots):
        colour = _colour(dot.style, look)
        if not np.isnan(dot.low):
            axes.plot([dot.low, dot.high], [row, row], linewidth=3, solid_capstyle="butt", **colour)
            legend["mean, 95% interval"] = Line2D([], [], color="0.3", linewidth=3, marker="o", markersize=5)
        if not np.isnan(dot.std):
            axes.plot([dot.value - 2 * dot.std, dot.value + 2 * dot.std], [row, row], linewidth=0.6, **colour)
            legend["± 2 STD of single seeds"] = Line2D([], [], color="0.3", linewidth=0.6)
        axes.plot(dot.value, row, marker="o", markersize=5, **colour)
        _write_number(axes, dot.value, row, panel.places, look, above=True)
        if not np.isnan(dot.reported):
            (legend["reported"],) = axes.plot(dot.reported, row, **_REPORTED)
            _write_number(axes, dot.reported, row, panel.places, look, above=False)
    names = [fitted(dot.label, 22) + " (partial)" * dot.partial for dot in panel.dots]
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.35, -0.65)
    axes.set_xlabel(_label(f"{panel.label}; {panel.aside}" if panel.aside else panel.label, letters))
    axes.margins(x=0.08)
    axes.tick_params(labelbottom=True)
    axes.grid(look.style.get("axes.grid", True), axis="x")
    return legend


def _write_number(axes: Axes, value: float, row: int, places: int, look: Look, above: bool) -> None:
    axes.annotate(
        f"{value:.{places}f}",
        (value, row),
        (0, 3.5 if above else -4.5),
        textcoords="offset points",
        ha="center",
        va="bottom" if above else "top",
        fontsize=look.size(6.5),
        fontstyle="normal" if above else "italic",
    )


def _pen(style: int | None, look: Look) -> dict[str, Any]:
    if style is None:
        return dict(_GUESS)
    return _colour(style, look) | {
        "marker": _MARKERS[style % len(_MARKERS)],
        "linestyle": _DASHES[style % len(_DASHES)],
    }


def _colour(style: int | None, look: Look) -> dict[str, Any]:
    return {"color": _GUESS["color"] if style is None else look.colours[style % len(look.colours)]}


def _label(text: str, width: int) -> str:
    return "\n".join(fitted(line, width) for line in text.split("\n")[:3])


def _draw_ranks(chart: Chart, look: Look) -> StyledFigure:
    """Lengths are those for text of the report's size, and the figure enlarges them with its text."""
    panels, bar_meaning, width = chart.ranks, chart.legend_title, (look.width or PAGE_WIDTH) / look.zoom
    labels = [fitted(panel.label, 100, lines=1) for panel in panels]
    if look.is_for_paper:
        labels = [fitted(panel.label, int(15 * width), lines=4) for panel in panels]
        bar_meaning = fitted(bar_meaning, int(15 * width) - 6, lines=5)
    heading = _HEADING + _LINE_OF_TEXT * max(label.count("\n") for label in labels)
    heights = [heading + _name_depths(panel, width)[-1] + _NAME_STEP for panel in panels]
    margins = 0.6 + 0.3 * len(panels)
    if look.is_for_paper:
        margins = 0.2 + sum(0.3 for panel in panels if panel.title)
    figure = StyledFigure(
        figsize=(width * look.zoom, (margins + sum(heights)) * look.zoom), layout="constrained"
    )
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights).ravel()
    bar: dict[str, Any] = {"color": look.colours[0], "linewidth": 4, "solid_capstyle": "round"}
    for axes, panel, label, height in zip(grid, panels, labels, heights, strict=True):
        axes.set(xlim=(0, width), ylim=(height - heading, -heading))
        axes.set_axis_off()
        axes.set_title(fitted(panel.title, min(85, int(12.2 * width))), color=_INK, fontweight="bold", pad=0)
        axes.text(width / 2, -0.27, label, ha="center", va="bottom", color=_INK)
        _draw_rank_panel(axes, panel, width, bar, look)
    legend = {bar_meaning: Line2D([], [], **bar)} if any(panel.bars for panel in panels) else {}
    if chart.footnote:
        legend[chart.footnote] = Line2D([], [], linestyle="")
    if legend:
        figure.legend(
            list(legend.values()),
            list(legend),
            loc="outside lower center",
            handlelength=2,
            handletextpad=1,
        )
        if look.is_for_paper:
            _add_height(figure, look, sum(1.6 + text.count("\n") for text in legend))
    return figure


def _draw_rank_panel(axes: Axes, panel: RankPanel, width: float, bar: dict[str, Any], look: Look) -> None:
    names, count = _ranked_names(panel, width), len(panel.learners)
    longest = max(cell_len(line) for name in names for line in name.split("\n"))
    number = _NUMBER * (width >= _NARROW_RANKS)
    margin = max(_LETTER * longest + number + 2 * _GAP, width / 2 - 0.6 * count)
    ticks = np.linspace(margin, width - margin, count)
    places = np.interp(panel.mean_ranks, np.arange(1, count + 1), ticks)
    _draw_rank_scale(axes, ticks)

    depths = _name_depths(panel, width)
    for at, (name, rank, place) in enumerate(zip(names, panel.mean_ranks, places, strict=True)):
        # The better half is named on the left. The outermost come first, so that no lines cross.
        side, depth = (-1, depths[at]) if at < len(depths) else (1, depths[count - 1 - at])
        end = width / 2 + side * (width / 2 - margin + _GAP)
        axes.plot([place, place, end], [0, depth, depth], color=_FAINT, linewidth=0.7)
        aligned: dict[str, Any] = {"ha": "left" if side > 0 else "right", "va": "center_baseline"}
        if number:
            axes.text(
                end + side * _GAP, depth, f"{rank:.2f}", color="0.4", fontsize=look.size(7.5), **aligned
            )
        aligned["va"] = "center" if "\n" in name else aligned["va"]
        axes.text(end + side * (_GAP + number), depth, name, color=_INK, fontsize=look.size(8.5), **aligned)
    axes.plot(places, np.zeros(count), "o", color=_INK, markersize=3.5)
    for (first, last), row in zip(panel.bars, _bar_rows(panel), strict=True):
        joined, depth = places[first : last + 1], _BAR_STEP * (row + 1.5)
        axes.plot([joined[0] - 0.02, joined[-1] + 0.02], [depth, depth], **bar)
        axes.plot(joined, np.full(len(joined), depth), "o", color="white", markersize=2.2, markeredgewidth=0)


def _draw_rank_scale(axes: Axes, ticks: np.ndarray) -> None:
    axes.plot(ticks[[0, -1]], [0, 0], color=_INK, linewidth=0.9)
    axes.vlines(ticks, -0.05, 0, color=_INK, linewidth=0.9)
    for at in range(0, len(ticks), ceil(len(ticks) / min(_MOST_TICKS, 1 + np.ptp(ticks) / (2 * _LETTER)))):
        axes.text(ticks[at], -0.08, str(at + 1), ha="center", va="bottom", color=_INK)


def _ranked_names(panel: RankPanel, width: float) -> list[str]:
    """In a narrow figure, a mean rank goes under its name and not beside it."""
    if width >= _NARROW_RANKS:
        return [fitted(name, _LONGEST_LINE) for name in panel.learners]
    letters = max(4, int((width / 3 - _GAP) / _LETTER))
    pairs = zip(panel.learners, panel.mean_ranks, strict=True)
    return [f"{fitted(name, letters, lines=3)}\n{rank:.2f}" for name, rank in pairs]


def _bar_rows(panel: RankPanel) -> list[int]:
    """Each bar takes the highest row in which it stays clear of the others."""
    clearance = 0.05 * len(panel.learners)
    ends: dict[int, float] = {}
    rows = []
    for first, last in panel.bars:
        row = next((at for at, end in ends.items() if end + clearance < panel.mean_ranks[first]), len(ends))
        ends[row] = panel.mean_ranks[last]
        rows.append(row)
    return rows


def _name_depths(panel: RankPanel, width: float) -> np.ndarray:
    """Of the rows of names, which start below the bars."""
    step = _NAME_STEP + _LINE_OF_TEXT * max(name.count("\n") for name in _ranked_names(panel, width))
    step += _GAP * 2 * (width < _NARROW_RANKS)  # so that a rank is seen to belong to the name above it
    start = _BAR_STEP * (max(_bar_rows(panel), default=-1) + 3.5)
    return start + step * np.arange(ceil(len(panel.learners) / 2))
