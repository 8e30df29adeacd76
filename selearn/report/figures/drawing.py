"""Drawing a chart with matplotlib, at the width of a paper's page.

Each series differs in marker and dashes as well as in colour, so that a figure can be read in grey.
"""

from io import BytesIO
from math import ceil
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from rich.cells import cell_len

from selearn.report.figures.charts import Chart, DotPanel, LinePanel, RankPanel, Series
from selearn.report.figures.fonts import fitted, fonts_for, quiet_fonts

PAGE_WIDTH = 7.0  # inches
# Okabe and Ito's colour-blind safe palette, without its yellow, which is faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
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
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "text.parse_math": False,  # names are users' text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
Legend = dict[str, Artist]
# In a critical-difference diagram, lengths are in inches, and run downwards from the scale.
_HEADING, _BAR_STEP, _NAME_STEP, _LINE_OF_TEXT = 0.45, 0.1, 0.22, 0.13
_LETTER, _NUMBER, _GAP = 0.08, 0.42, 0.06  # widths
_LONGEST_LINE, _MOST_TICKS = 22, 20
_INK, _FAINT = "0.15", "0.5"


def render(chart: Chart, title: str) -> dict[str, bytes]:
    """The contents of the PNG and the PDF, by suffix. They hold no date, so that they can be compared."""
    fonts = fonts_for(title + chart.text)
    with matplotlib.style.context(["default", _STYLE, {"font.family": fonts.families}]), quiet_fonts():
        figure = draw(chart, title)
        png, pdf = BytesIO(), BytesIO()
        figure.savefig(png, format="png", dpi=200, metadata={"Software": "selearn"})
        figure.set_layout_engine(None)  # laid out already; with "none", savefig would still draw twice
        metadata = {"CreationDate": None, "Creator": "selearn", "Producer": None}
        figure.savefig(pdf, format="pdf", metadata=metadata)
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def draw(chart: Chart, title: str) -> Figure:
    if chart.ranks:
        figure = _draw_ranks(chart.ranks, chart.legend_title, PAGE_WIDTH, _COLOURS[0])
    else:
        figure = _draw_grid(chart)
    lines = [fitted(text, int(12 * figure.get_figwidth())) for text in (title, chart.warning) if text]
    figure.suptitle("\n".join(lines), fontsize=9, fontweight="bold")
    return figure


def _draw_grid(chart: Chart) -> Figure:
    count = len(chart.lines) + len(chart.dots)
    columns = min(chart.columns, count)
    rows = ceil(count / columns)
    height = 2.0 if columns > 2 or rows > 1 else 2.6
    if chart.dots:
        height = 0.75 + 0.3 * max(len(panel.dots) for panel in chart.dots)
    width = PAGE_WIDTH if columns > 1 else 5.0
    figure = Figure(figsize=(width, 0.65 + rows * height), layout="constrained")
    share_x, share_y = (chart.shared, False) if chart.dots else (False, chart.shared)
    grid = figure.subplots(rows, columns, squeeze=False, sharex=share_x, sharey=share_y).ravel()
    for unused in grid[count:]:
        unused.remove()

    legend: Legend = {}
    for index, (axes, lines) in enumerate(zip(grid, chart.lines, strict=False)):
        legend |= _draw_lines(axes, lines)
        if index % columns == 0 or lines.y_label != chart.lines[index - 1].y_label:
            axes.set_ylabel(_label(lines.y_label, 30))
        if index + columns >= count:
            axes.set_xlabel(fitted(lines.x.label, 90 // columns))
    for axes, dots in zip(grid, chart.dots, strict=False):
        legend |= _draw_dots(axes, dots)
    titles = [panel.title for panel in chart.lines] + [panel.title for panel in chart.dots]
    for axes, text in zip(grid, titles, strict=False):
        axes.set_title(fitted(text, 96 // columns, lines=3), loc="left")

    if legend:
        names = [fitted(name, 40) for name in legend]
        across = _legend_columns(names, int(17 * width))
        figure.legend(
            list(legend.values()),
            names,
            loc="outside lower center",
            ncols=across,
            title=fitted(chart.legend_title, 70) or None,
        )
    return figure


def _legend_columns(names: list[str], characters: int) -> int:
    """The columns of the flattest legend that fits, counting ten characters for each key."""
    for rows in range(1, len(names)):
        columns = np.array_split([min(cell_len(name), 40) + 10 for name in names], ceil(len(names) / rows))
        if sum(column.max() for column in columns) <= characters:
            return len(columns)
    return 1


def _draw_lines(axes: Axes, panel: LinePanel) -> Legend:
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
        legend[series.label] = _draw_series(axes, series, panel.x.joined)
    if any(series.partial.any() and not series.level for series in panel.series):
        legend["hollow: partial models"] = Line2D([], [], color="0.3", linestyle="", marker="o", mfc="white")
    for series in panel.series:
        if not np.isnan(series.reported).all():
            (legend["reported"],) = axes.plot(series.x, series.reported, **_REPORTED | _colour(series.style))
    if panel.x.log and axes.get_xlim()[1] < 150 * axes.get_xlim()[0]:  # too few powers of ten to read by
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    if panel.x.ticks:
        texts = [fitted(text, 24, lines=1) for text in panel.x.ticks.values()]
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(list(panel.x.ticks), texts, **slant if len("".join(texts)) > 22 else {})
    axes.grid()
    return legend


def _draw_series(axes: Axes, series: Series, joined: bool) -> Line2D:
    look, colour = _look(series.style), _colour(series.style)
    if series.level:
        look["marker"] = ""
        axes.axhline(series.y[0], **look)
        axes.update_datalim([(1, series.y[0])], updatex=False)
        if np.isfinite([series.low[0], series.high[0]]).all():
            axes.axhspan(series.low[0], series.high[0], alpha=0.1, linewidth=0, **colour)
        return Line2D([], [], **look)
    # Where a ratio is undefined, the panel still spans the whole sweep.
    axes.update_datalim([(x, 0) for x in series.x if x > 0 or axes.get_xscale() != "log"], updatey=False)
    if joined and len(series.x) > 1:
        axes.fill_between(series.x, series.low, series.high, alpha=0.13, linewidth=0, **colour)
    else:
        look |= {"linestyle": "", "marker": look["marker"] or "x"}
        axes.vlines(series.x, series.low, series.high, linewidth=0.8, **colour)
    step = len(series.x) // 25 + 1 if joined else 1
    (line,) = axes.plot(series.x, series.y, markevery=step, **look)
    hollow = np.flatnonzero(series.partial[::step]) * step
    look |= {"linestyle": "", "mfc": "white"}
    axes.plot(series.x[hollow], series.y[hollow], **look)
    return line


def _draw_dots(axes: Axes, panel: DotPanel) -> Legend:
    if panel.zero_line:
        axes.axvline(0, color="0.6", linewidth=0.6)
    legend: Legend = {}
    for row, dot in enumerate(panel.dots):
        colour = _colour(dot.style)
        if not np.isnan(dot.low):
            axes.plot([dot.low, dot.high], [row, row], linewidth=3, solid_capstyle="butt", **colour)
            legend["mean, 95% interval"] = Line2D([], [], color="0.3", linewidth=3, marker="o", markersize=5)
        if not np.isnan(dot.std):
            axes.plot([dot.value - 2 * dot.std, dot.value + 2 * dot.std], [row, row], linewidth=0.6, **colour)
            legend["± 2 STD of single seeds"] = Line2D([], [], color="0.3", linewidth=0.6)
        axes.plot(dot.value, row, marker="o", markersize=5, **colour)
        _write_number(axes, dot.value, row, panel.places, above=True)
        if not np.isnan(dot.reported):
            (legend["reported"],) = axes.plot(dot.reported, row, **_REPORTED)
            _write_number(axes, dot.reported, row, panel.places, above=False)
    names = [fitted(dot.label, 22) + " (partial)" * dot.partial for dot in panel.dots]
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.35, -0.65)
    axes.set_xlabel(_label(f"{panel.label}; {panel.aside}" if panel.aside else panel.label, 48))
    axes.margins(x=0.08)
    axes.tick_params(labelbottom=True)
    axes.grid(axis="x")
    return legend


def _write_number(axes: Axes, value: float, row: int, places: int, above: bool) -> None:
    axes.annotate(
        f"{value:.{places}f}",
        (value, row),
        (0, 3.5 if above else -4.5),
        textcoords="offset points",
        ha="center",
        va="bottom" if above else "top",
        fontsize=6.5,
        fontstyle="normal" if above else "italic",
    )


def _look(style: int | None) -> dict[str, Any]:
    if style is None:
        return dict(_GUESS)
    return _colour(style) | {
        "marker": _MARKERS[style % len(_MARKERS)],
        "linestyle": _DASHES[style % len(_DASHES)],
    }


def _colour(style: int | None) -> dict[str, Any]:
    return {"color": _GUESS["color"] if style is None else _COLOURS[style % len(_COLOURS)]}


def _label(text: str, width: int) -> str:
    return "\n".join(fitted(line, width) for line in text.split("\n")[:3])


def _draw_ranks(panels: list[RankPanel], bar_meaning: str, width: float, colour: str) -> Figure:
    heights = [_HEADING + _name_depths(panel)[-1] + _NAME_STEP for panel in panels]
    figure = Figure(figsize=(width, 0.6 + sum(heights) + 0.3 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights).ravel()
    bar: dict[str, Any] = {"color": colour, "linewidth": 4, "solid_capstyle": "round"}
    for axes, panel, height in zip(grid, panels, heights, strict=True):
        axes.set(xlim=(0, width), ylim=(height - _HEADING, -_HEADING))
        axes.set_axis_off()
        axes.set_title(fitted(panel.title, 85), color=_INK, fontweight="bold", pad=0)
        _draw_rank_panel(axes, panel, width, bar)
    if any(panel.bars for panel in panels):
        figure.legend(
            [Line2D([], [], **bar)],
            [bar_meaning],
            loc="outside lower center",
            handlelength=2,
            handletextpad=1,
        )
    return figure


def _draw_rank_panel(axes: Axes, panel: RankPanel, width: float, bar: dict[str, Any]) -> None:
    names, count = _ranked_names(panel), len(panel.learners)
    longest = max(cell_len(line) for name in names for line in name.split("\n"))
    margin = max(_LETTER * longest + _NUMBER + 2 * _GAP, width / 2 - 0.6 * count)
    ticks = np.linspace(margin, width - margin, count)
    places = np.interp(panel.mean_ranks, np.arange(1, count + 1), ticks)
    _draw_rank_scale(axes, ticks, panel.label)

    depths = _name_depths(panel)
    for at, (name, rank, place) in enumerate(zip(names, panel.mean_ranks, places, strict=True)):
        # The better half is named on the left. The outermost come first, so that no lines cross.
        side, depth = (-1, depths[at]) if at < len(depths) else (1, depths[count - 1 - at])
        end = width / 2 + side * (width / 2 - margin + _GAP)
        axes.plot([place, place, end], [0, depth, depth], color=_FAINT, linewidth=0.7)
        look: dict[str, Any] = {"ha": "left" if side > 0 else "right", "va": "center_baseline"}
        axes.text(end + side * _GAP, depth, f"{rank:.2f}", color="0.4", fontsize=7.5, **look)
        look["va"] = "center" if "\n" in name else look["va"]
        axes.text(end + side * (_GAP + _NUMBER), depth, name, color=_INK, fontsize=8.5, **look)
    axes.plot(places, np.zeros(count), "o", color=_INK, markersize=3.5)
    for (first, last), row in zip(panel.bars, _bar_rows(panel), strict=True):
        joined, depth = places[first : last + 1], _BAR_STEP * (row + 1.5)
        axes.plot([joined[0] - 0.02, joined[-1] + 0.02], [depth, depth], **bar)
        axes.plot(joined, np.full(len(joined), depth), "o", color="white", markersize=2.2, markeredgewidth=0)


def _draw_rank_scale(axes: Axes, ticks: np.ndarray, label: str) -> None:
    axes.plot(ticks[[0, -1]], [0, 0], color=_INK, linewidth=0.9)
    axes.vlines(ticks, -0.05, 0, color=_INK, linewidth=0.9)
    for at in range(0, len(ticks), ceil(len(ticks) / _MOST_TICKS)):
        axes.text(ticks[at], -0.08, str(at + 1), ha="center", va="bottom", color=_INK)
    axes.text(ticks.mean(), -0.27, fitted(label, 100, lines=1), ha="center", va="bottom", color=_INK)


def _ranked_names(panel: RankPanel) -> list[str]:
    return [fitted(name, _LONGEST_LINE) for name in panel.learners]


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


def _name_depths(panel: RankPanel) -> np.ndarray:
    """Of the rows of names, which start below the bars."""
    step = _NAME_STEP + _LINE_OF_TEXT * max(name.count("\n") for name in _ranked_names(panel))
    start = _BAR_STEP * (max(_bar_rows(panel), default=-1) + 3.5)
    return start + step * np.arange(ceil(len(panel.learners) / 2))
