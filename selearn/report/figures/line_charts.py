"""The charts of a run that has an axis to draw along."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.report.figures.charts import Chart, LinePanel, Scale, Series
from selearn.report.figures.dimensions import Dimensions
from selearn.report.figures.paging import MOST_PANELS, MOST_ROWS, Group, defined, groups_by, pages
from selearn.report.figures.views import View, bias_variance_in_percent
from selearn.report.tables.cells import LOSS_PARTS
from selearn.report.units import SHARE, with_unit

MOST_SERIES = 8
_RYMON = {
    "error_reduction": "error reduction (%)",
    "std_reduction": "STD reduction (%)",
    "size_ratio": "size ratio",
}
_AGAINST = {"nodes": "nodes explored", "size": "rules or leaves"}
_BANDS = "Bands and bars are 95% intervals."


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
    pairing = f"{challengers[0] if len(challengers) == 1 else 'Each learner'} against {baseline}"
    caption = (
        f"{pairing}. An error reduction above zero means a lower error than that of {baseline}, and an STD "
        f"reduction above zero means an error that varies less between seeds. {_BANDS}"
    )
    if measures := {name: label for name, label in _RYMON.items() if comparison[name].notna().any()}:
        for chart in _panel_rows(dimensions, comparison, "comparison", caption, measures, lines):
            yield replace(chart, legend_title=pairing)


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
