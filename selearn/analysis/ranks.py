"""Mean ranks across data sets."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from selearn.analysis.grid import Grid, count_present, group_rows, present_mean
from selearn.analysis.measures import improvement
from selearn.analysis.paired import TIE, wins_ties_losses
from selearn.analysis.run_metrics import column_of
from selearn.experiment.storage.results import with_levels
from selearn.stages.metrics import MetricColumn


def mean_ranks(grid: Grid, means: Mapping[MetricColumn, np.ndarray]) -> pd.DataFrame:
    """From each metric's point x learner means, a row for each compared learner and setting of other axes."""
    run = grid.run
    learners = [grid.baseline, *grid.challengers]
    if run.dataset_axis is None:
        names = [name for metric in means for name in _ranked(metric, np.empty((0, 1, 1)))]
        return pd.DataFrame(columns=["learner", *names])
    others = [axis for axis in run.axes if axis != run.dataset_axis]
    settings, setting = group_rows(grid.points[:, [run.axes.index(axis) for axis in others]])
    dataset = grid.points[:, run.axes.index(run.dataset_axis)]

    columns: dict[str, np.ndarray] = {}
    for metric, mean in means.items():
        values = np.full((len(settings), len(learners), len(run.levels[run.dataset_axis])), np.nan)
        values[setting, :, dataset] = mean[:, learners]
        columns |= {name: column.ravel() for name, column in _ranked(metric, values).items()}
    frame = pd.DataFrame(np.repeat(settings, len(learners), axis=0), columns=others)
    frame["learner"] = np.tile(learners, len(settings))
    labels = with_levels(frame, {axis: run.levels[axis] for axis in others} | {"learner": run.learners})
    return pd.concat([labels, pd.DataFrame(columns)], axis=1)


def _ranked(metric: MetricColumn, values: np.ndarray) -> dict[str, np.ndarray]:
    """The statistics of setting x learner x data set values, of which the first learner is the baseline.

    Rank 1 is the best, and ties share their ranks. A learner that has the metric on no data set is not
    ranked. A data set on which one of the others lacks it is left out for all.
    """
    is_absent = np.isnan(values)
    is_ranked = ~is_absent.all(axis=2, keepdims=True)
    values = np.where((is_absent & is_ranked).any(axis=1, keepdims=True), np.nan, values)
    ranks = np.where(np.isnan(values), np.nan, 0.5)  # a learner's tie with itself adds the other half
    for rival in range(values.shape[1]):
        behind = improvement(metric, values, values[:, [rival]])
        ranks += (behind > TIE) + 0.5 * (np.abs(behind) <= TIE)
    record = wins_ties_losses(improvement(metric, values[:, :1], values))
    return {
        column_of(metric, "datasets"): count_present(values),
        column_of(metric, "mean_rank"): present_mean(ranks),
        metric.name: present_mean(values),
        **{column_of(metric, name): counts for name, counts in record.items()},
    }
