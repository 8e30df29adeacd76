"""Sharing a run's results out among figures, panels and lines.

`Dimensions` says which axis goes along the figures, a `View` holds the values of one metric, and `pages` cuts
views into what fits in one figure.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from math import ceil, prod
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from selearn.analysis.grid import group_rows, positions_in
from selearn.experiment.columns import value_text
from selearn.experiment.storage.run_folder import Run
from selearn.report.figures.charts import Scale
from selearn.report.units import (
    LOSS_PARTS,
    SHARE,
    axis_label,
    axis_value,
    is_share,
    places_in,
    unit_of,
    with_unit,
)
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import BUILT_IN

MOST_TICKS = 8
_TRACED_BY = {"max_nodes": "nodes", "max_rules": "size"}
MOST_PANELS, MOST_ROWS, MOST_PAGES = 12, 4, 4
Item = TypeVar("Item")


class Dimensions:
    def __init__(self, run: Run) -> None:
        self.run = run
        options = run.config.plot
        self.x = options.x if options.x in run.axes else _default_x(run)
        self.others = [axis for axis in run.axes if axis != self.x]
        self.against = options.against or _TRACED_BY.get(str(self.x).rpartition(".")[2])
        self._levels = run.levels[self.x] if self.x else []
        self.scale, self._places = self._choose_scale(str(self.x))

    def count_panels(self) -> int:
        return prod(len(self.run.levels[axis]) for axis in self.others)

    def places(self, rows: pd.DataFrame) -> np.ndarray:
        return self._places[positions_in(self._levels, rows[self.x])]

    def style(self, learner: str) -> int | None:
        """A learner looks the same in every figure."""
        if learner == self.run.majority:
            return None
        return [name for name in self.run.learners if name != self.run.majority].index(learner)

    def label(self, axis: str) -> str:
        return axis_label(self.run, axis)

    def named(self, axis: str, value: Any) -> str:
        speaks_for_itself = axis in ("learner", self.run.dataset_axis)
        text = axis_value(self.run, axis, value)
        return text if speaks_for_itself else f"{self.label(axis)} = {text}"

    def _choose_scale(self, axis: str) -> tuple[Scale, np.ndarray]:
        levels, label = self._levels, self.label(axis)
        names = [axis_value(self.run, axis, level) for level in levels]
        if axis == "train_size" and (sizes := _training_sizes(self.run, levels)):
            levels = sizes
        if not (levels and all(map(_is_number, levels))):
            step = len(levels) // (2 * MOST_TICKS) + 1
            ticks = {float(at): name for at, name in enumerate(names) if at % step == 0}
            return Scale(label, ticks=ticks, joined=_is_ordered(levels)), np.arange(len(levels), dtype=float)
        places = np.array(levels, dtype=float)
        if axis != "train_size" and is_share(self.run, axis, levels[0]):
            return Scale(with_unit(label, SHARE)), SHARE.scale * places
        log = bool(places.min() > 0 and places.max() >= 20 * places.min())
        texts = dict(zip(places.tolist(), names, strict=True))
        if len(levels) <= MOST_TICKS:
            return Scale(label, log, texts), places
        if all(level is None or is_share(self.run, axis, level) for level in self._levels):
            return Scale(with_unit(label, SHARE), log), SHARE.scale * places
        return Scale(label, log), places


def _training_sizes(run: Run, levels: list[Any]) -> list[Any]:
    """Counts, shares and all the rows on one scale. Empty if they are so already, or if no one scale fits."""
    if all(type(level) is int for level in levels):
        return []
    if all(level is None or type(level) is float for level in levels):
        return [1.0 if level is None else level for level in levels]
    trials = run.trials
    by_point = trials["n_train"].groupby([positions_in(run.levels[axis], trials[axis]) for axis in run.axes])
    sizes = by_point.mean().groupby(level=run.axes.index("train_size"))
    is_one_scale = len(sizes) == len(levels) and (sizes.max() <= 1.05 * sizes.min()).all()
    return sizes.mean().tolist() if is_one_scale else []


def _default_x(run: Run) -> str | None:
    """A budget or noise, or else the longest ordered axis. Two values of any other axis make no curve."""
    budgets = [axis for axis in run.axes if axis.rpartition(".")[2] in _TRACED_BY]
    for axis in (*budgets, "noise"):
        if len(run.levels.get(axis, ())) > 1:
            return axis
    ordered = [axis for axis in run.axes if len(run.levels[axis]) > 2 and _is_ordered(run.levels[axis])]
    return max(ordered, key=lambda axis: len(run.levels[axis]), default=None)


def _is_ordered(levels: list[Any]) -> bool:
    return all(level is None or _is_number(level) for level in levels)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and bool(np.isfinite(float(value)))


class View(NamedTuple):
    """`rows` has `learner`, axes and `y`, and may have `y_low`, `y_high`, `y_std` and `y_reported`."""

    label: str
    rows: pd.DataFrame
    places: int = 3  # decimal places, where a value is written out
    zero_line: bool = False


def view_of(run: Run, frame: pd.DataFrame, column: str, label: str) -> View:
    """The column in the unit in which it is shown, which is added to the label."""
    unit = unit_of(column)
    kept = [name for name in (*run.axes, "learner", "partial", "size", "nodes") if name in frame]
    suffixes = [suffix for suffix in ("", "_low", "_high", "_std") if column + suffix in frame]
    rows = frame[kept].assign(**{f"y{suffix}": unit.scale * frame[column + suffix] for suffix in suffixes})
    return View(with_unit(label, unit), rows, places_in(frame[column], unit))


def metric_view(run: Run, frame: pd.DataFrame, metric: MetricColumn) -> View:
    side = "higher" if metric.higher_is_better else "lower"
    view = view_of(run, frame, metric.name, metric.label)
    return view._replace(label=f"{view.label}\n({side} is better)")


def bias_variance_in_percent(parts: pd.DataFrame) -> pd.DataFrame:
    return parts.assign(**{name: SHARE.scale * parts[name] for name in LOSS_PARTS})


def standard_view(run: Run, summary: pd.DataFrame, metric: MetricColumn) -> View:
    """The standard metric or its complement, as `plot.y` says, with a paper's accuracies in the same unit."""
    reported = np.full(len(summary), np.nan)
    for entry in run.config.reported:
        chosen = (summary["learner"] == entry.learner).to_numpy()
        for axis, values in entry.where.items():
            found = summary[axis].map(value_text) if axis in run.axes else pd.Series("", summary.index)
            chosen = chosen & found.isin(list(map(value_text, values))).to_numpy()
        reported[chosen] = entry.accuracy
    view = view_of(run, summary, metric.name, metric.label)
    rows = view.rows
    if run.config.plot.y == metric.name:
        return View(view.label, rows.assign(y_reported=100 - reported), places=1)
    complement = rows.assign(
        y=100 - rows["y"],
        y_low=100 - rows["y_high"],
        y_high=100 - rows["y_low"],
        y_reported=reported,
    )
    return View(BUILT_IN[run.config.plot.y].column.label, complement, places=1)


class Group(NamedTuple):
    """The rows of a table that agree on some columns."""

    label: str
    rows: pd.DataFrame


class Page(NamedTuple):
    """What fits in one figure: groups, each with the view that it is from."""

    name: str
    caption: str
    groups: list[tuple[View, Group]]
    continued: bool


def groups_by(dimensions: Dimensions, frame: pd.DataFrame, columns: list[str]) -> Iterator[Group]:
    levels = dimensions.run.levels | {"learner": dimensions.run.learners}
    positions = np.array([positions_in(levels[name], frame[name]) for name in columns], dtype=int)
    settings, group = group_rows(positions.reshape(len(columns), len(frame)).T)
    for index, setting in enumerate(settings):
        names = (dimensions.named(name, levels[name][at]) for name, at in zip(columns, setting, strict=True))
        yield Group(", ".join(names), frame[group == index])


def pages(
    dimensions: Dimensions,
    views: Sequence[View],
    facets: list[str],
    name: str,
    caption: str,
    *,
    most_groups: int,
    most_learners: int,
) -> Iterator[Page]:
    """A group for each view and setting of `facets`. The majority guess is on every page."""
    guess = dimensions.run.majority
    learners = list(dict.fromkeys(name for view in views for name in view.rows["learner"] if name != guess))
    teams = [[*team, guess] for team in _even_chunks(learners, most_learners)] or [[guess]]
    every_group = ((view, group) for view in views for group in groups_by(dimensions, view.rows, facets))
    groups = list(islice(every_group, most_groups * MOST_PAGES + 1))
    contents = list(product(_chunks(groups, most_groups), teams))
    if len(contents) > MOST_PAGES:
        caption += f" The sweep is too large for {MOST_PAGES} figures; the tables have all of it."
    for number, (chunk, team) in enumerate(contents[:MOST_PAGES], start=1):
        shown = [(view, Group(label, rows[rows["learner"].isin(team)])) for view, (label, rows) in chunk]
        if shown := [(view, group) for view, group in shown if len(group.rows)]:
            yield Page(name if number == 1 else f"{name}_{number}", caption, shown, continued=number > 1)


def defined(views: Sequence[View], facets: list[str]) -> list[View]:
    """The views without the learners that have no value in a panel, as those without probabilities."""
    kept = []
    for view in views:
        curves = view.rows.groupby([*facets, "learner"], dropna=False, sort=False)
        if len(rows := view.rows[curves["y"].transform("count") > 0]):
            kept.append(view._replace(rows=rows))
    return kept


def _chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _even_chunks(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """Chunks of about equal size, so that no figure is left with one line."""
    return _chunks(items, ceil(len(items) / ceil(len(items) / most))) if items else []
