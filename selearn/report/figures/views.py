"""One metric of a run's tables, under the column names that charts draw."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from selearn.experiment.storage.results import Run, value_text
from selearn.report.tables.cells import places_for
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.built_in import BUILT_IN, ERROR


class View(NamedTuple):
    """`rows` has `learner`, axes and `y`, and may have `y_low`, `y_high`, `y_std` and `y_reported`."""

    label: str
    rows: pd.DataFrame
    places: int = 3  # decimal places, where a value is written out
    zero_line: bool = False


def view_of(run: Run, frame: pd.DataFrame, column: str, label: str) -> View:
    kept = [name for name in (*run.axes, "learner", "partial", "size", "nodes") if name in frame]
    suffixes = [suffix for suffix in ("", "_low", "_high", "_std") if column + suffix in frame]
    rows = frame[kept].assign(**{f"y{suffix}": frame[column + suffix] for suffix in suffixes})
    return View(label, rows, places_for(frame[column]))


def metric_view(run: Run, frame: pd.DataFrame, metric: MetricColumn) -> View:
    side = "higher" if metric.higher_is_better else "lower"
    return view_of(run, frame, metric.name, f"{metric.label}\n({side} is better)")


def error_view(run: Run, summary: pd.DataFrame) -> View:
    """The error or the accuracy, as `plot.y` says, with the reported values in the same unit."""
    reported = np.full(len(summary), np.nan)
    for entry in run.config.reported:
        chosen = (summary["learner"] == entry.learner).to_numpy()
        for axis, values in entry.where.items():
            found = summary[axis].map(value_text) if axis in run.axes else pd.Series("", summary.index)
            chosen = chosen & found.isin(list(map(value_text, values))).to_numpy()
        reported[chosen] = entry.accuracy
    rows = view_of(run, summary, ERROR.name, ERROR.label).rows
    if run.config.plot.y == ERROR.name:
        return View(ERROR.label, rows.assign(y_reported=1 - reported / 100))
    accuracy = rows.assign(
        y=100 * (1 - rows["y"]),
        y_low=100 * (1 - rows["y_high"]),
        y_high=100 * (1 - rows["y_low"]),
        y_std=100 * rows["y_std"],
        y_reported=reported,
    )
    return View(BUILT_IN["accuracy"].column.label, accuracy, places=1)
