"""Choosing a run's figures, for any axes and any number of learners."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.analysis.grid import group_rows, positions_in
from selearn.experiment.results import Run, value_text
from selearn.report.charts import Chart, Dot, DotPanel, LinePanel, Scale, Series
from selearn.report.dimensions import Dimensions

MOST_PANELS, MOST_ROWS, MOST_SERIES, MOST_DOTS, MOST_PAGES = 12, 4, 8, 20, 4
CHART_NAME = re.compile(r"(errors|comparison|error_by_nodes|error_by_size|ranks|bias_variance)(_\d+)?")
_RYMON = {
    "error_reduction": "error reduction (%)",
    "std_reduction": "STD reduction (%)",
    "size_ratio": "size ratio",
}
_AGAINST = {"nodes": "nodes explored", "size": "rules or leaves"}
_BANDS = "Bands and bars are 95% intervals."
Item = TypeVar("Item")


class Group(NamedTuple):
    """The rows of a table that agree on some columns."""

    label: str
    rows: pd.DataFrame


def plan_charts(run: Run, analysis: Analysis) -> list[Chart]:
    dimensions = Dimensions(run)
    summary = _with_y(run, analysis.summary)
    if dimensions.x is None:
        return _dot_charts(dimensions, summary) + _bias_variance_dots(dimensions)
    charts = _line_charts(dimensions, summary, "errors", dimensions.y_label)
    if dimensions.against:
        name = f"error_by_{dimensions.against}"
        charts += _line_charts(dimensions, summary, name, dimensions.y_label, dimensions.against)
    if len(analysis.comparison):
        charts += _comparison_charts(dimensions, analysis)
    if len(analysis.ranks) and dimensions.x in analysis.ranks:
        charts += _line_charts(
            dimensions, analysis.ranks.assign(y=analysis.ranks["mean_rank"]), "ranks", "mean rank"
        )
    if run.bias_variance is not None:
        measures = {name: name for name in ("loss", "bias", "variance")}
        caption = "The 0/1 loss, and the bias and the net variance that add up to it."
        charts += _panel_rows(dimensions, run.bias_variance, "bias_variance", caption, measures, ["learner"])
    return charts


def _with_y(run: Run, summary: pd.DataFrame) -> pd.DataFrame:
    """The summary with error or accuracy as `y`, and the reported values in the same unit."""
    reported = np.full(len(summary), np.nan)
    for entry in run.config.reported:
        chosen = (summary["learner"] == entry.learner).to_numpy()
        for axis, values in entry.where.items():
            found = summary[axis].map(value_text) if axis in run.axes else pd.Series("", summary.index)
            chosen = chosen & found.isin(list(map(value_text, values))).to_numpy()
        reported[chosen] = entry.accuracy
    error, low, high, std = (summary[f"error{suffix}"] for suffix in ("", "_low", "_high", "_std"))
    if run.config.plot.y == "error":
        return summary.assign(y=error, y_low=low, y_high=high, y_std=std, y_reported=1 - reported / 100)
    return summary.assign(
        y=100 * (1 - error),
        y_low=100 * (1 - high),
        y_high=100 * (1 - low),
        y_std=100 * std,
        y_reported=reported,
    )


def _line_charts(
    dimensions: Dimensions, frame: pd.DataFrame, name: str, y_label: str, against: str | None = None
) -> list[Chart]:
    """A line for each learner, and a panel for each setting of the other axes."""
    scale = _measured_scale(frame, against) if against else dimensions.scale
    caption = f"{y_label[0].upper()}{y_label[1:]} against {scale.label}."
    caption += f" {_BANDS}" if "y_low" in frame else ""
    facets = [axis for axis in dimensions.others if axis in frame]
    charts = []
    pages, caption = _pages(dimensions, frame, facets, MOST_PANELS, MOST_SERIES, caption)
    for groups, learners in pages:
        panels = []
        for title, rows in groups:
            curves = _groups(dimensions, rows[rows["learner"].isin(learners)], ["learner"])
            series = [
                _series(dimensions, curve, dimensions.style(curve.label), "y", against) for curve in curves
            ]
            panels.append(LinePanel(title, scale, y_label, series))
        shared = dimensions.run.dataset_axis not in facets
        charts.append(Chart(name, caption, _columns(dimensions, facets, len(panels)), panels, shared=shared))
    return _numbered(charts)


def _comparison_charts(dimensions: Dimensions, analysis: Analysis) -> list[Chart]:
    """Rymon's three panels. With one challenger, as in his figures, the lines are another axis's values."""
    run = dimensions.run
    baseline, *challengers = run.config.compare
    stopped = analysis.summary["partial"].to_numpy().reshape(-1, len(run.learners))
    columns = [run.learners.index(name) for name in challengers]
    either = stopped[:, columns] + stopped[:, [run.learners.index(baseline)]]
    comparison = analysis.comparison.assign(partial=either.ravel())
    lines = ["learner"]
    if len(challengers) == 1:
        lines = [axis for axis in dimensions.others if len(run.levels[axis]) <= MOST_SERIES][-1:] or lines
    who = challengers[0] if len(challengers) == 1 else "Each learner"
    caption = f"{who} against {baseline}: above zero, it has the lower error or the steadier one. {_BANDS}"
    measures = {name: label for name, label in _RYMON.items() if comparison[name].notna().any()}
    charts = _panel_rows(dimensions, comparison, "comparison", caption, measures, lines) if measures else []
    return [replace(chart, legend_title=f"{who} against {baseline}") for chart in charts]


def _panel_rows(
    dimensions: Dimensions,
    frame: pd.DataFrame,
    name: str,
    caption: str,
    measures: dict[str, str],
    lines: list[str],
) -> list[Chart]:
    """A column for each measure, and a row for each setting of the axes that are not drawn as lines."""
    facets = [axis for axis in dimensions.others if axis not in lines]
    charts = []
    pages, caption = _pages(dimensions, frame, facets, MOST_ROWS, MOST_SERIES, caption)
    for groups, learners in pages:
        panels = []
        for title, rows in groups:
            curves = list(_groups(dimensions, rows[rows["learner"].isin(learners)], lines))
            styles = [dimensions.style(c.label) if lines == ["learner"] else i for i, c in enumerate(curves)]
            for letter, (measure, label) in zip("abc", measures.items(), strict=False):
                series = [_series(dimensions, *pair, measure) for pair in zip(curves, styles, strict=True)]
                heading = f"({letter}) {title}".strip()
                panels.append(LinePanel(heading, dimensions.scale, label, series, "reduction" in measure))
        charts.append(Chart(name, caption, len(measures), panels, shared=name == "bias_variance"))
    return _numbered(charts)


def _series(
    dimensions: Dimensions, curve: Group, style: int | None, y: str, against: str | None = None
) -> Series:
    rows = curve.rows
    x = rows[against].to_numpy(dtype=float) if against else dimensions.places(rows)
    # A learner that the axis does not touch is one result: a marker if it has a size, and else a level line.
    single = against is not None and rows[y].nunique() == 1 and rows[against].nunique() <= 1
    level = single and (against == "nodes" or style is None or bool(np.isnan(x[0])))
    order = np.argsort(x, kind="stable")[: 1 if single else None]
    values, low, high, partial, reported = (
        rows[name].to_numpy(dtype=float)[order] if name in rows else np.full(len(order), np.nan)
        for name in (y, f"{y}_low", f"{y}_high", "partial", f"{y}_reported")
    )
    return Series(curve.label, style, x[order], values, low, high, partial > 0, reported, level)


def _measured_scale(frame: pd.DataFrame, against: str) -> Scale:
    values = frame[against][frame[against] > 0]
    return Scale(_AGAINST[against], log=len(values) > 0 and values.max() >= 20 * values.min())


def _dot_charts(dimensions: Dimensions, summary: pd.DataFrame) -> list[Chart]:
    """With no axis to draw along: a row for each learner, and a panel for each point."""
    places = 1 if dimensions.run.config.plot.y == "accuracy" else 3
    caption = f"Mean {dimensions.y_label} of each learner, and how far single seeds stray from it."
    pages, caption = _pages(dimensions, summary, dimensions.others, MOST_PANELS, MOST_DOTS, caption)
    charts = []
    for groups, learners in pages:
        panels = []
        for title, rows in groups:
            columns = ["learner", "y", "y_low", "y_high", "y_std", "partial", "y_reported"]
            dots = [
                Dot(name, dimensions.style(name), y, low, high, std, partial > 0, reported)
                for name, y, low, high, std, partial, reported in rows[columns].to_numpy().tolist()
                if name in learners
            ]
            panels.append(_set_guess_aside(DotPanel(title, dimensions.y_label, places, dots)))
        charts.append(Chart("errors", caption, 2, dots=panels, shared=dimensions.run.dataset_axis is None))
    return _numbered(charts)


def _set_guess_aside(panel: DotPanel) -> DotPanel:
    """Give the majority guess in words, where drawing it would squeeze the learners together."""
    learners = [dot for dot in panel.dots if dot.style is not None]
    guess = next((dot for dot in panel.dots if dot.style is None), None)
    if guess and len(learners) > 1:
        ends = [dot.value + side * 2 * np.nan_to_num(dot.std) for dot in learners for side in (-1, 1)]
        if np.ptp([*ends, guess.value]) > 2 * np.ptp(ends):
            panel.dots, panel.aside = learners, f"majority guess: {guess.value:.{panel.places}f}"
    return panel


def _bias_variance_dots(dimensions: Dimensions) -> list[Chart]:
    if (parts := dimensions.run.bias_variance) is None:
        return []
    caption = "The bias and the net variance, which add up to the 0/1 loss."
    pages, caption = _pages(dimensions, parts, dimensions.others, MOST_ROWS, MOST_DOTS, caption)
    charts = []
    for groups, learners in pages:
        panels = []
        for (title, rows), part in product(groups, ("bias", "variance")):
            dots = [
                Dot(name, dimensions.style(name), value, np.nan, np.nan, np.nan, False, np.nan)
                for name, value in zip(rows["learner"], rows[part], strict=True)
                if name in learners
            ]
            panels.append(DotPanel(title, part, 3, dots))
        charts.append(Chart("bias_variance", caption, 2, dots=panels))
    return _numbered(charts)


def _groups(dimensions: Dimensions, frame: pd.DataFrame, columns: list[str]) -> Iterator[Group]:
    levels = dimensions.run.levels | {"learner": dimensions.run.learners}
    positions = np.array([positions_in(levels[name], frame[name]) for name in columns], dtype=int)
    settings, group = group_rows(positions.reshape(len(columns), len(frame)).T)
    for index, setting in enumerate(settings):
        names = (dimensions.named(name, levels[name][at]) for name, at in zip(columns, setting, strict=True))
        yield Group(", ".join(names), frame[group == index])


def _pages(
    dimensions: Dimensions, frame: pd.DataFrame, facets: list[str], most: int, learners: int, caption: str
) -> tuple[list[tuple[Sequence[Group], list[str]]], str]:
    """The groups and the learners on each page, and the caption, which says if some did not fit."""
    guess = dimensions.run.majority
    names = [name for name in frame["learner"].unique() if name != guess]
    teams = [[*team, guess] for team in _shared_out(names, learners)] or [[guess]]
    groups = list(islice(_groups(dimensions, frame, facets), most * MOST_PAGES + 1))
    pages = list(product(_chunks(groups, most), teams))
    if len(pages) > MOST_PAGES:
        caption += f" The sweep is too large for {MOST_PAGES} figures; the tables have all of it."
    return pages[:MOST_PAGES], caption


def _chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _shared_out(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """Chunks of about equal size, so that no figure is left with one line."""
    return _chunks(items, ceil(len(items) / ceil(len(items) / most))) if items else []


def _columns(dimensions: Dimensions, facets: list[str], panels: int) -> int:
    """If it fits, a column for each value of the last axis."""
    last = len(dimensions.run.levels[facets[-1]]) if facets else 1
    return last if 2 <= last <= 4 else min(panels, 3)


def _numbered(charts: list[Chart]) -> list[Chart]:
    for number, chart in enumerate(charts[1:], start=2):
        chart.name += f"_{number}"
    return charts
