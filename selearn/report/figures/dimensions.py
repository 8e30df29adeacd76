"""Which axis of a run goes along its figures, on what scale, and what things are called."""

from math import prod
from typing import Any

import numpy as np
import pandas as pd

from selearn.analysis.grid import positions_in
from selearn.experiment.storage.results import Run, value_text
from selearn.report.figures.charts import Scale

MOST_TICKS = 8
_TRACED_BY = {"max_nodes": "nodes", "max_rules": "size"}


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
        return self.run.config.plot.labels.get(axis, axis)

    def named(self, axis: str, value: Any) -> str:
        speaks_for_itself = axis in ("learner", self.run.dataset_axis)
        return value_text(value) if speaks_for_itself else f"{self.label(axis)} = {value_text(value)}"

    def _choose_scale(self, axis: str) -> tuple[Scale, np.ndarray]:
        levels, label = self._levels, self.label(axis)
        if not (levels and all(map(_is_number, levels))):
            step = len(levels) // (2 * MOST_TICKS) + 1
            ticks = {float(at): value_text(level) for at, level in enumerate(levels) if at % step == 0}
            return Scale(label, ticks=ticks, joined=_is_ordered(levels)), np.arange(len(levels), dtype=float)
        places = np.array(levels, dtype=float)
        if axis == "noise" and label == axis:
            return Scale("noise (%)"), 100 * places
        log = bool(places.min() > 0 and places.max() >= 20 * places.min())
        texts = dict(zip(places.tolist(), map(value_text, levels), strict=True))
        return Scale(label, log, texts if len(levels) <= MOST_TICKS else None), places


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
