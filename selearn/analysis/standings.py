"""How the learners of a run stand across its data sets: mean ranks, tests of pairs, and groups.

`ByDataset` reduces the run to one value for each learner and data set, and `across_datasets` has the tests.
Friedman's test asks whether any learners differ. Which of them do is told by Wilcoxon's test of each pair,
with Holm's correction, since a test of two mean ranks depends on the other learners (Benavoli, Corani and
Mangili, Should We Really Use Post-Hoc Tests Based on Mean-Ranks?, 2016).
"""

from collections.abc import Mapping
from itertools import count
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from selearn.analysis.across_datasets import (
    SIGNIFICANCE,
    bayesian_signed_rank,
    critical_difference,
    friedman_test,
    friedman_test_of_ranks,
    shared_ranks,
    typical_difference,
    wilcoxon_test,
)
from selearn.analysis.grid import Grid, count_present, group_rows, is_first_of_its_kind, present_mean
from selearn.analysis.measures import column_of, improvement, is_standard, traits_of
from selearn.analysis.within_dataset import holm, interval, mean_draws, wins_ties_losses
from selearn.experiment.storage.run_folder import with_levels
from selearn.stages.metrics import MetricColumn

Columns = dict[str, np.ndarray]  # each setting x learner
# A row takes about two milliseconds. Past the first limit, only the standard and the leading metric are
# compared; past the second, without the Bayesian test; and the third ends the table.
MOST_ROWS_OF_ALL_METRICS, MOST_BAYESIAN_ROWS, MOST_ROWS = 3000, 5000, 20_000
PROBABILITIES = ("p_worse", "p_equivalent", "p_better")
_STATISTICS = ("datasets", "wins", "ties", "losses", "improvement", "p_value", "p_holm", "rope")


class ByDataset:
    """A run's means as tables of learner x data set, one for each setting of the other axes.

    Only for a run that has several data sets. The learners are the compared ones, the baseline first.
    Points at which all of them have the same trials, as all kinds of noise do at a rate of 0, count once.
    """

    def __init__(self, grid: Grid) -> None:
        self._run = run = grid.run
        self.learners = [grid.baseline, *grid.challengers]
        self.axes = [axis for axis in run.axes if axis != run.dataset_axis]
        self.settings, self._setting = group_rows(grid.points[:, list(map(run.axes.index, self.axes))])
        self._dataset = grid.points[:, run.axes.index(str(run.dataset_axis))]
        self._has_failed = grid.failed_trials > 0
        trial_ids = grid.trial_ids[:, self.learners]
        self._is_first = is_first_of_its_kind(trial_ids)
        self._is_first_in_setting = is_first_of_its_kind(np.column_stack([self._setting, trial_ids]))
        # The positions of the settings that do more than repeat earlier ones.
        self.distinct_settings = np.unique(self._setting[self._is_first])

    def values(self, means: np.ndarray) -> np.ndarray:
        """Setting x learner x data set, from a metric's point x learner means."""
        return comparable(self._arranged(means, self._is_first_in_setting), over=(2,))

    def overall(self, means: np.ndarray) -> np.ndarray:
        """Learner x data set: the mean over the settings, which are the same ones for every learner."""
        values = comparable(self._arranged(means, self._is_first), over=(0, 2))
        return present_mean(np.moveaxis(values, 0, -1))

    def mean_draws(self, by_seed: np.ndarray) -> np.ndarray:
        """Setting x learner x the jackknife's draws of the mean of `values`, from point x learner x seed."""
        draws = np.moveaxis(mean_draws(by_seed), -1, 0)
        is_used = ~np.isnan(self.values(draws[0]))
        sums = [np.where(is_used, self._arranged(draw), 0).sum(axis=-1) for draw in draws]
        with np.errstate(invalid="ignore"):
            return np.stack(sums, axis=-1) / is_used.sum(axis=-1, keepdims=True)

    def left_out(self, overall: bool) -> tuple[np.ndarray, np.ndarray]:
        """Which learners, and which of the grid's points, failures take out of `values` or of `overall`."""
        has_failed = self._arranged(self._has_failed) == 1
        is_unranked = has_failed.all(axis=(0, 2) if overall else 2, keepdims=True)
        is_dropped = (has_failed & ~is_unranked).any(axis=1)
        return is_unranked.any(axis=(0, 2)), is_dropped[self._setting, self._dataset]

    def count_left_out(self) -> np.ndarray:
        """Setting x learner: the number of data sets that failures take out of `values`."""
        results = self._arranged(np.where(self._has_failed, np.nan, 0))
        return np.isnan(comparable(results, over=(2,))).sum(axis=-1)

    def labels(self, setting: np.ndarray, **learners: np.ndarray) -> pd.DataFrame:
        """The columns that name rows, from each row's position in `settings` and positions in `learners`."""
        frame = pd.DataFrame(self.settings[setting], columns=self.axes)
        frame = frame.assign(**{name: np.array(self.learners)[at] for name, at in learners.items()})
        levels = {axis: self._run.levels[axis] for axis in self.axes}
        return with_levels(frame, levels | dict.fromkeys(learners, self._run.learners))

    def _arranged(self, by_point: np.ndarray, points: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Setting x learner x data set, from point x learner, with NaN for all but these points."""
        values = np.full((len(self.settings), len(self.learners), self._dataset.max(initial=0) + 1), np.nan)
        values[self._setting[points], :, self._dataset[points]] = by_point[points][:, self.learners]
        return values


def comparable(values: np.ndarray, over: tuple[int, ...]) -> np.ndarray:
    """Where one learner lacks a value, all lose theirs, unless that learner has none along these axes."""
    is_absent = np.isnan(values)
    takes_part = ~is_absent.all(axis=over, keepdims=True)
    return np.where((is_absent & takes_part).any(axis=1, keepdims=True), np.nan, values)


def mean_ranks(grid: Grid, means: Mapping[MetricColumn, np.ndarray]) -> pd.DataFrame:
    """From each metric's point x learner means, a row for each compared learner and setting of other axes."""
    if grid.run.dataset_axis is None:
        return pd.DataFrame(columns=["learner", *_rank_columns(dict.fromkeys(means, np.empty((0, 1, 1))))])
    tables = ByDataset(grid)
    columns = _rank_columns({metric: tables.values(mean) for metric, mean in means.items()})
    if grid.failed_trials.any():
        columns["left_out"] = tables.count_left_out()
    setting, learner = np.indices((len(tables.settings), len(tables.learners))).reshape(2, -1)
    values = pd.DataFrame({name: column.ravel() for name, column in columns.items()})
    return pd.concat([tables.labels(setting, learner=learner), values], axis=1)


def bounds_of_means(grid: Grid, metric: MetricColumn) -> dict[str, np.ndarray]:
    """For the rows of `mean_ranks`: the interval over seeds of the mean on these very data sets.

    Where seeds share their test rows, they give no interval.
    """
    by_seed = grid.by_seed(metric.name)
    draws = ByDataset(grid).mean_draws(by_seed)
    bounds = interval(draws, by_seed.shape[-1], traits_of(metric).domain)[1:]
    if (grid.units != "seeds").any():
        bounds[:] = np.nan
    return {f"{metric.name}_low": bounds[0].ravel(), f"{metric.name}_high": bounds[1].ravel()}


def ranks_of(metric: MetricColumn, values: np.ndarray) -> np.ndarray:
    """Each learner's rank on each data set, which are the last two axes. Rank 1 is the best."""
    losses = -values if metric.higher_is_better else values
    return shared_ranks(losses.swapaxes(-1, -2)).swapaxes(-1, -2)


def _rank_columns(by_metric: Mapping[MetricColumn, np.ndarray]) -> Columns:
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


def compare_pairs(grid: Grid, means: Mapping[MetricColumn, np.ndarray], leader: MetricColumn) -> pd.DataFrame:
    """From each metric's point x learner means, a row for each setting, metric, learner and earlier rival."""
    if grid.run.dataset_axis is None or not grid.challengers:
        return pd.DataFrame(columns=["measure", "learner", "rival", *_STATISTICS, *PROBABILITIES])
    tables = ByDataset(grid)
    pairs, settings, metrics = comb(len(tables.learners), 2), len(tables.settings), list(means)
    if settings * len(metrics) * pairs > MOST_ROWS_OF_ALL_METRICS:
        metrics = [metric for metric in metrics if is_standard(metric) or metric == leader]
    is_bayesian = settings * len(metrics) * pairs <= MOST_BAYESIAN_ROWS
    settings = min(settings, max(1, MOST_ROWS // (len(metrics) * pairs)))

    values = {metric: tables.values(means[metric]) for metric in metrics}
    blocks = [
        _pair_columns(each, values[each][at], is_bayesian) for at in range(settings) for each in metrics
    ]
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


def _pair_columns(metric: MetricColumn, values: np.ndarray, is_bayesian: bool) -> dict[str, np.ndarray]:
    gains, rope = pair_improvements(metric, values), float(traits_of(metric).negligible or 0)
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


class Standings(NamedTuple):
    learners: list[str]  # the best first
    mean_ranks: list[float]
    datasets: int
    p_friedman: float
    groups: list[tuple[int, int]]  # the first and the last of neighbours of which no two differ
    ungrouped: list[tuple[str, str]]  # pairs that do not differ, although no group holds both


def standings_of(metric: MetricColumn, values: np.ndarray, names: list[str]) -> Standings | None:
    """From one of `ByDataset`'s tables. None if it has fewer than two learners or two data sets."""
    ranked = np.flatnonzero(np.isfinite(values).any(axis=1))
    values = values[ranked][:, np.isfinite(values).any(axis=0)]
    if min(values.shape) < 2:
        return None
    mean_ranks = ranks_of(metric, values).mean(axis=1)
    order = np.argsort(mean_ranks, kind="stable")
    learners, p_friedman = [names[at] for at in ranked[order]], friedman_test(values)

    pairs = pair_positions(len(learners))
    differs = np.zeros((len(learners), len(learners)), dtype=bool)
    if len(learners) == 2 or p_friedman < SIGNIFICANCE:  # Friedman's test needs three
        differs[pairs] = wilcoxon_holm(pair_improvements(metric, values[order]))[1] < SIGNIFICANCE
    groups = _groups(differs)
    ungrouped = [
        (learners[better], learners[worse])
        for better, worse in zip(*pairs, strict=True)
        if not differs[better, worse] and not any(first <= better and worse <= last for first, last in groups)
    ]
    return Standings(learners, mean_ranks[order].tolist(), values.shape[1], p_friedman, groups, ungrouped)


def _groups(differs: np.ndarray) -> list[tuple[int, int]]:
    """The longest runs of two or more neighbours with no difference among them."""
    groups: list[tuple[int, int]] = []
    last = 0
    for first in range(len(differs)):
        last = reached = max(last, first)
        while last + 1 < len(differs) and not differs[first : last + 1, last + 1].any():
            last += 1
        if last > reached:
            groups.append((first, last))
    return groups
