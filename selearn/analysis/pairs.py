"""Every pair of compared learners, tested across the data sets."""

from collections.abc import Mapping
from itertools import count
from math import comb

import numpy as np
import pandas as pd

from selearn.analysis.across_datasets import (
    SIGNIFICANCE,
    bayesian_signed_rank,
    typical_difference,
    wilcoxon_test,
)
from selearn.analysis.by_dataset import ByDataset
from selearn.analysis.grid import Grid, count_present
from selearn.analysis.measures import improvement, negligible_difference
from selearn.analysis.paired import holm, wins_ties_losses
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.built_in import ERROR

# A row takes about two milliseconds. Past the first limit, only the error and the leading metric are
# compared; past the second, without the Bayesian test; and the third ends the table.
MOST_ROWS_OF_ALL_METRICS, MOST_BAYESIAN_ROWS, MOST_ROWS = 3000, 5000, 20_000
PROBABILITIES = ("p_worse", "p_equivalent", "p_better")
_STATISTICS = ("datasets", "wins", "ties", "losses", "improvement", "p_value", "p_holm", "rope")


def compare_pairs(grid: Grid, means: Mapping[MetricColumn, np.ndarray], leader: MetricColumn) -> pd.DataFrame:
    """From each metric's point x learner means, a row for each setting, metric, learner and earlier rival."""
    if grid.run.dataset_axis is None or not grid.challengers:
        return pd.DataFrame(columns=["measure", "learner", "rival", *_STATISTICS, *PROBABILITIES])
    tables = ByDataset(grid)
    pairs, settings, metrics = comb(len(tables.learners), 2), len(tables.settings), list(means)
    if settings * len(metrics) * pairs > MOST_ROWS_OF_ALL_METRICS:
        metrics = [metric for metric in metrics if metric.name in (ERROR.name, leader.name)]
    is_bayesian = settings * len(metrics) * pairs <= MOST_BAYESIAN_ROWS
    settings = min(settings, max(1, MOST_ROWS // (len(metrics) * pairs)))

    values = {metric: tables.values(means[metric]) for metric in metrics}
    blocks = [_statistics(each, values[each][at], is_bayesian) for at in range(settings) for each in metrics]
    setting, measure, pair = np.indices((settings, len(metrics), pairs)).reshape(3, -1)
    rival, learner = pair_positions(len(tables.learners))
    labels = tables.labels(setting, learner=learner[pair], rival=rival[pair])
    labels.insert(len(tables.axes), "measure", [metrics[at].name for at in measure])
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    if grid.failed_trials.any():
        left_out = tables.count_left_out()
        columns["left_out"] = np.maximum(left_out[setting, learner[pair]], left_out[setting, rival[pair]])
    return pd.concat([labels, pd.DataFrame(columns)], axis=1)


def pair_positions(learners: int) -> tuple[np.ndarray, np.ndarray]:
    """The earlier and the later learner of each pair. The pairs with the baseline come first."""
    earlier, later = np.triu_indices(learners, 1)
    return earlier, later


def pair_improvements(metric: MetricColumn, values: np.ndarray) -> np.ndarray:
    """Pair x data set, from learner x data set: how much better the later learner is than the earlier."""
    earlier, later = pair_positions(len(values))
    return improvement(metric, values[earlier], values[later])


def wilcoxon_holm(improvements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's p-value, and that with Holm's correction over the pairs."""
    p_values = np.array([wilcoxon_test(each) for each in improvements])
    return p_values, holm(p_values)


def fewest_datasets(learners: int) -> int:
    """With fewer, not even a win on every data set is significant after Holm's correction."""
    return next(n for n in count(1) if comb(learners, 2) * wilcoxon_test(np.arange(1, n + 1)) < SIGNIFICANCE)


def _statistics(metric: MetricColumn, values: np.ndarray, is_bayesian: bool) -> dict[str, np.ndarray]:
    gains, rope = pair_improvements(metric, values), float(negligible_difference(metric) or 0)
    probabilities = np.full((len(gains), len(PROBABILITIES)), np.nan)
    if is_bayesian:
        probabilities[:] = [bayesian_signed_rank(each, rope) for each in gains]
    columns = (
        count_present(gains),
        *wins_ties_losses(gains).values(),
        np.array([typical_difference(each) for each in gains]),
        *wilcoxon_holm(gains),
        np.full(len(gains), rope),
        *probabilities.T,
    )
    return dict(zip((*_STATISTICS, *PROBABILITIES), columns, strict=True))
