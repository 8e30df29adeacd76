"""The charts of a run's metrics.

If the run has an axis to draw along, each learner is a line. Otherwise it is a dot in a row of its own, and
each point of the run has a panel.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.analysis.measures import RATIOS, ratios_of
from selearn.report.figures.charts import Chart, Dot, DotPanel, LinePanel, Scale, Series
from selearn.report.figures.panels import (
    MOST_PANELS,
    MOST_ROWS,
    Dimensions,
    Group,
    View,
    bias_variance_in_percent,
    defined,
    groups_by,
    pages,
)
from selearn.report.units import LOSS_PARTS, SHARE, unit_of, with_unit
from selearn.stages.metrics.formulas import BALANCED_ERROR

MOST_SERIES = 8
_AGAINST = {"nodes": "nodes explored", "size": "rules or leaves"}
_BANDS = "Bands and bars are 95% intervals."
_PLAIN, _BALANCED = "error_reduction", "balanced_error_reduction"
MOST_DOTS = 20


def learner_lines(
    dimensions: Dimensions,
    views: Sequence[View],
    name: str,
    subject: str,
    note: str = "",
    against: str | None = None,
) -> Iterator[Chart]:
    """A line for each learner, and a panel for each view and setting of the other axes."""
    facets = [axis for axis in dimensions.others if views and axis in views[0].rows]
    if not (views := defined(views, facets)):
        return
    frame = views[0].rows
    scale = _measured_scale(frame, against) if against else dimensions.scale
    caption = " ".join(filter(None, [f"{subject} against {scale.label}.", note, _BANDS * ("y_low" in frame)]))
    for page in pages(
        dimensions, views, facets, name, caption, most_groups=MOST_PANELS, most_learners=MOST_SERIES
    ):
        panels = []
        for view, (title, rows) in page.groups:
            series = [
                _series(dimensions, curve, dimensions.style(curve.label), "y", against)
                for curve in groups_by(dimensions, rows, ["learner"])
            ]
            panels.append(LinePanel(title, scale, view.label, series, view.zero_line))
        columns = _columns(dimensions, facets, len(panels))
        shared = dimensions.run.dataset_axis not in facets and _shared_scale(panels, columns)
        yield Chart(page.name, page.caption, columns, panels, shared=shared, continued=page.continued)


def comparison_lines(dimensions: Dimensions, analysis: Analysis) -> Iterator[Chart]:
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
    (rival, first, *_), _ = run.marked([baseline, *challengers])
    pairing = f"{first if len(challengers) == 1 else 'Each learner'} against {rival}"
    caption = (
        f"{pairing}. An error reduction above zero means a lower error than that of {baseline}, and an STD "
        f"reduction above zero means an error that varies less between seeds. {_BANDS} "
        f"{run.config.plot.note}"
    ).strip()
    ratios = ratios_of(analysis.standard.name, "size")
    if measures := {name: _ratio_label(name) for name in ratios if comparison[name].notna().any()}:
        for chart in _panel_rows(dimensions, comparison, "comparison", caption, measures, lines):
            yield replace(chart, legend_title=pairing)


def _ratio_label(name: str) -> str:
    return with_unit(RATIOS[name].label, unit_of(name))


def bias_variance_lines(dimensions: Dimensions, parts: pd.DataFrame) -> Iterator[Chart]:
    measures = {name: with_unit(name, SHARE) for name in LOSS_PARTS}
    caption = "The 0/1 loss, and the bias and the net variance that add up to it."
    for chart in _panel_rows(
        dimensions, bias_variance_in_percent(parts), "bias_variance", caption, measures, ["learner"]
    ):
        yield replace(chart, shared=True)


def _panel_rows(
    dimensions: Dimensions,
    frame: pd.DataFrame,
    name: str,
    caption: str,
    measures: dict[str, str],
    lines: list[str],
) -> Iterator[Chart]:
    """A column for each measure, and a row for each setting of the axes that are not drawn as lines."""
    facets = [axis for axis in dimensions.others if axis not in lines]
    for page in pages(
        dimensions,
        [View(name, frame)],
        facets,
        name,
        caption,
        most_groups=MOST_ROWS,
        most_learners=MOST_SERIES,
    ):
        panels = []
        for _, (title, rows) in page.groups:
            curves = list(groups_by(dimensions, rows, lines))
            styles = [dimensions.style(c.label) if lines == ["learner"] else i for i, c in enumerate(curves)]
            for letter, (measure, label) in zip("abc", measures.items(), strict=False):
                series = [_series(dimensions, *pair, measure) for pair in zip(curves, styles, strict=True)]
                heading = f"({letter}) {title}".strip()
                panels.append(LinePanel(heading, dimensions.scale, label, series, "reduction" in measure))
        yield Chart(page.name, page.caption, len(measures), panels, continued=page.continued)


def _series(
    dimensions: Dimensions, curve: Group, style: int | None, y: str, against: str | None = None
) -> Series:
    rows = curve.rows
    x = rows[against].to_numpy(dtype=float) if against else dimensions.places(rows)
    # A learner that the axis does not touch is one result: a marker if it has a size, and else a level line.
    single = against is not None and rows[y].nunique(dropna=False) == 1 and rows[against].nunique() <= 1
    level = single and (against == "nodes" or style is None or bool(np.isnan(x[0])))
    order = np.argsort(x, kind="stable")[: 1 if single else None]
    values, low, high, partial, reported = (
        rows[name].to_numpy(dtype=float)[order] if name in rows else np.full(len(order), np.nan)
        for name in (y, f"{y}_low", f"{y}_high", "partial", f"{y}_reported")
    )
    return Series(curve.label, style, x[order], values, low, high, partial > 0, reported, level)


def _shared_scale(panels: list[LinePanel], columns: int) -> bool | Literal["row"]:
    """Panels of one metric share a scale, if they are all the panels or fill whole rows."""
    labels = [panel.y_label for panel in panels]
    if len(set(labels)) == 1:
        return True
    return "row" if all(label == labels[at - at % columns] for at, label in enumerate(labels)) else False


def _measured_scale(frame: pd.DataFrame, against: str) -> Scale:
    values = frame[against][frame[against] > 0]
    return Scale(_AGAINST[against], log=len(values) > 0 and values.max() >= 20 * values.min())


def _columns(dimensions: Dimensions, facets: list[str], panels: int) -> int:
    """If it fits, a column for each value of the last axis."""
    last = len(dimensions.run.levels[facets[-1]]) if facets else 1
    return last if 2 <= last <= 4 else min(panels, 3)


def balanced_comparison_lines(dimensions: Dimensions, analysis: Analysis) -> Iterator[Chart]:
    """Drawn if the config names the balanced error. Its lines and pages are those of `comparison`."""
    comparison = analysis.comparison
    is_named = any(metric.name == BALANCED_ERROR.name for metric in analysis.requested)
    if not is_named or comparison.reindex(columns=[_PLAIN, _BALANCED]).dropna().empty:
        return
    label = _ratio_label(_BALANCED)
    finding = _what_changes(dimensions, analysis)
    caption = (
        "The reduction of (a) the error and (b) the balanced error, which gives every class the same weight. "
        f"{finding} Bands and bars are 95% intervals."
    )
    for plain, balanced in zip(*(_alone(dimensions, analysis, m) for m in (_PLAIN, _BALANCED)), strict=True):
        panels = []
        for left, right in zip(plain.lines, balanced.lines, strict=True):
            panels += [left, replace(right, title=right.title.replace("(a)", "(b)", 1), y_label=label)]
        name = f"balanced_{plain.name}"
        yield replace(
            plain, name=name, caption=caption, columns=2, lines=panels, shared="row", finding=finding
        )


def _alone(dimensions: Dimensions, analysis: Analysis, measure: str) -> Iterator[Chart]:
    """The pages of `comparison` with only their first column, in which this measure is drawn."""
    columns = {_PLAIN + suffix: analysis.comparison[measure + suffix] for suffix in ("", "_low", "_high")}
    comparison = analysis.comparison.assign(**columns, std_reduction=np.nan, size_ratio=np.nan)
    return comparison_lines(dimensions, replace(analysis, comparison=comparison))


def _what_changes(dimensions: Dimensions, analysis: Analysis) -> str:
    run, comparison = dimensions.run, analysis.comparison
    baseline, *challengers = run.config.compare
    both = comparison[[_PLAIN, _BALANCED]].dropna()
    peak, balanced_peak = (int(both[measure].idxmax()) for measure in (_PLAIN, _BALANCED))

    def where(row: int) -> str:
        point = ", ".join(dimensions.named(axis, comparison[axis].tolist()[row]) for axis in run.axes)
        return f"for {comparison['learner'][row]} at {point}" if len(challengers) > 1 else f"at {point}"

    def balanced_reduction(row: int) -> str:
        value, low, high = (comparison[_BALANCED + suffix][row] for suffix in ("", "_low", "_high"))
        bounds = f" (95% interval {low:z.1f}% to {high:z.1f}%)" if np.isfinite([low, high]).all() else ""
        return f"{value:z.1f}%{bounds}"

    errors = analysis.summary[BALANCED_ERROR.name].to_numpy().reshape(-1, len(run.learners))
    at_peak = dict(zip(run.learners, SHARE.scale * errors[peak // len(challengers)], strict=True))
    learner = comparison["learner"][peak]
    text = (
        f"The largest error reduction is {comparison[_PLAIN][peak]:z.1f}%, {where(peak)}. "
        f"There the balanced-error reduction is {balanced_reduction(peak)}: the balanced error is "
        f"{at_peak[baseline]:.1f}% for {baseline} and {at_peak[learner]:.1f}% for {learner}. "
    )
    if comparison[f"{_BALANCED}_high"][peak] < comparison[_PLAIN][peak] / 2 > 0:
        text += "So that peak is mostly an effect of class imbalance. "
    if balanced_peak == peak:
        return text + "That is also the largest balanced-error reduction."
    largest = balanced_reduction(balanced_peak)
    return text + f"The largest balanced-error reduction is {largest}, {where(balanced_peak)}."


def learner_dots(
    dimensions: Dimensions, views: Sequence[View], name: str, subject: str, note: str = ""
) -> Iterator[Chart]:
    facets = [axis for axis in dimensions.others if views and axis in views[0].rows]
    if not (views := defined(views, facets)):
        return
    spread = " of each learner, and how far single seeds stray from it" if "y_std" in views[0].rows else ""
    caption = f"{subject}{spread}. {note}".strip()
    columns = ["learner", "y", "y_low", "y_high", "y_std", "partial", "y_reported"]
    shared = len(views) == 1 and dimensions.run.dataset_axis not in facets
    for page in pages(
        dimensions, views, facets, name, caption, most_groups=MOST_PANELS, most_learners=MOST_DOTS
    ):
        panels = []
        for view, (title, rows) in page.groups:
            values = rows.reindex(columns=columns).to_numpy().tolist()
            dots = [
                Dot(learner, dimensions.style(learner), y, low, high, std, partial > 0, reported)
                for learner, y, low, high, std, partial, reported in values
            ]
            panel = DotPanel(title, view.label, view.places, dots, zero_line=view.zero_line)
            panels.append(_set_guess_aside(panel))
        yield Chart(page.name, page.caption, 2, dots=panels, shared=shared, continued=page.continued)


def bias_variance_dots(dimensions: Dimensions, parts: pd.DataFrame) -> Iterator[Chart]:
    caption = "The bias and the net variance, which add up to the 0/1 loss."
    facets, views = dimensions.others, [View("bias_variance", bias_variance_in_percent(parts))]
    for page in pages(
        dimensions, views, facets, "bias_variance", caption, most_groups=MOST_ROWS, most_learners=MOST_DOTS
    ):
        panels = []
        for (_, (title, rows)), part in product(page.groups, ("bias", "variance")):
            values = zip(rows["learner"], rows[part], strict=True)
            dots = [Dot(name, dimensions.style(name), value) for name, value in values]
            panels.append(DotPanel(title, with_unit(part, SHARE), 1, dots))
        yield Chart(page.name, page.caption, 2, dots=panels, continued=page.continued)


def _set_guess_aside(panel: DotPanel) -> DotPanel:
    """Give the majority guess in words, where drawing it would squeeze the learners together."""
    learners = [dot for dot in panel.dots if dot.style is not None]
    guess = next((dot for dot in panel.dots if dot.style is None), None)
    if guess and len(learners) > 1:
        ends = [dot.value + side * 2 * np.nan_to_num(dot.std) for dot in learners for side in (-1, 1)]
        if np.ptp([*ends, guess.value]) > 2 * np.ptp(ends):
            panel.dots, panel.aside = learners, f"majority guess: {guess.value:.{panel.places}f}"
    return panel
