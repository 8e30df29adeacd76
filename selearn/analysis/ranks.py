"""Mean ranks across data sets, with Friedman's test of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from selearn.analysis.across_datasets import critical_difference, friedman_test_of_ranks, shared_ranks
from selearn.analysis.by_dataset import ByDataset
from selearn.analysis.grid import Grid, count_present, present_mean
from selearn.analysis.measures import improvement
from selearn.analysis.paired import wins_ties_losses
from selearn.analysis.run_metrics import column_of
from selearn.stages.metrics import MetricColumn

Columns = dict[str, np.ndarray]  # each setting x learner


def mean_ranks(grid: Grid, means: Mapping[MetricColumn, np.ndarray]) -> pd.DataFrame:
    """From each metric's point x learner means, a row for each compared learner and setting of other axes."""
    if grid.run.dataset_axis is None:
        return pd.DataFrame(columns=["learner", *_columns(dict.fromkeys(means, np.empty((0, 1, 1))))])
    tables = ByDataset(grid)
    columns = _columns({metric: tables.values(mean) for metric, mean in means.items()})
    if grid.failed_trials.any():
        columns["left_out"] = tables.count_left_out()
    setting, learner = np.indices((len(tables.settings), len(tables.learners))).reshape(2, -1)
    values = pd.DataFrame({name: column.ravel() for name, column in columns.items()})
    return pd.concat([tables.labels(setting, learner=learner), values], axis=1)


def ranks_of(metric: MetricColumn, values: np.ndarray) -> np.ndarray:
    """Each learner's rank on each data set, which are the last two axes. Rank 1 is the best."""
    losses = -values if metric.higher_is_better else values
    return shared_ranks(losses.swapaxes(-1, -2)).swapaxes(-1, -2)


def _columns(by_metric: Mapping[MetricColumn, np.ndarray]) -> Columns:
    """The statistics of setting x learner x data set values, of which the first learner is the baseline."""
    columns: Columns = {}
    tests: Columns = {}
    for metric, values in by_metric.items():
        ranks, datasets = ranks_of(metric, values), count_present(values)
        record = wins_ties_losses(improvement(metric, values[:, :1], values))
        columns |= {
            column_of(metric, "datasets"): datasets,
            column_of(metric, "mean_rank"): present_mean(ranks),
            metric.name: present_mean(values),
            **{column_of(metric, name): counts for name, counts in record.items()},
        }
        gaps = [critical_difference(int(np.count_nonzero(each)), each.max()) for each in datasets]
        for name, by_setting in ("p_friedman", friedman_test_of_ranks(ranks)), ("critical_difference", gaps):
            tests[column_of(metric, name)] = np.where(datasets > 0, np.array(by_setting)[:, None], np.nan)
    return columns | tests
