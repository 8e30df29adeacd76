"""One metric of a run, laid out by the axes that a user chose, with its best values, tests and mean ranks.

The *rivals* are what the table compares: the learners, the values of their swept settings, or both. They
always share their splits and their noise, so every test is paired. They are those in the columns, or else
those in the rows. An axis that is neither shown nor fixed is averaged over.

On one data set, a cell is a mean and a standard deviation over seeds, and has the test that comparison.csv
has. If the data sets are averaged over, both are over data sets, and the test is Wilcoxon's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from selearn.analysis.across_datasets import typical_difference, wilcoxon_test
from selearn.analysis.grid import (
    Grid,
    count_present,
    each_trial,
    first_equal_rows,
    is_first_of_its_kind,
    on_real_tables,
    over_seeds,
    present_mean,
    present_std,
)
from selearn.analysis.measures import improvement, metrics_of, traits_of
from selearn.analysis.standings import comparable, ranks_of
from selearn.analysis.within_dataset import TIE, Spread, difference_variance, holm, paired_t_test
from selearn.experiment.storage.run_folder import Run
from selearn.stages.metrics import MetricColumn

LEARNER = "learner"
Point = dict[str, int]  # for some axes, a position in their levels


class Layout:
    """Where each axis goes. Here the learners are an axis like any other."""

    def __init__(
        self, run: Run, rows: Sequence[str], columns: Sequence[str], chosen: dict[str, list[int]]
    ) -> None:
        """`chosen` has every axis, the learners last, with the positions of the levels to use."""
        self.run, self.rows, self.columns, self.chosen = run, list(rows), list(columns), chosen
        self._sizes = [*(len(run.levels[axis]) for axis in run.axes), len(run.learners)]
        # Equal for two cells of the sweep if they are the same trials.
        self.trial_ids = run.first_points * len(run.learners) + np.arange(len(run.learners))
        sides = ([axis for axis in side if self._can_compete(axis)] for side in (columns, rows))
        self.rival_axes = next(filter(None, sides), [])
        self.dataset_axes = [axis for axis in run.axes if axis == run.dataset_axis]
        self.case_axes = [
            axis for axis in (*rows, *columns) if axis not in (*self.rival_axes, *self.dataset_axes)
        ]
        self._hidden = [
            axis for axis in chosen if axis not in (*self.case_axes, *self.dataset_axes, *self.rival_axes)
        ]
        every = [self._without_idle_settings(rival) for rival in self.points(self.rival_axes)]
        self.rivals = [rival for at, rival in enumerate(every) if every.index(rival) == at]
        self._distinct_rivals = list(map(every.index, self.rivals))

    @property
    def averaged(self) -> list[str]:
        shown = (*self.rows, *self.columns)
        return [axis for axis, levels in self.chosen.items() if axis not in shown and len(levels) > 1]

    @property
    def averages_datasets(self) -> bool:
        return self.run.dataset_axis in self.averaged

    def points(self, axes: Sequence[str]) -> list[Point]:
        """Every combination of these axes' chosen levels, the last axis changing fastest."""
        points: list[Point] = [{}]
        for axis in axes:
            points = [point | {axis: level} for point in points for level in self.chosen[axis]]
        return points

    def position(self, point: Point, axes: Sequence[str]) -> int:
        """Which of `points(axes)` agrees with this point."""
        position = 0
        for axis in axes:
            position = position * len(self.chosen[axis]) + self.chosen[axis].index(point[axis])
        return position

    def arranged(self, values: np.ndarray) -> np.ndarray:
        """Case x data set x rival x averaged point x the rest, from point x learner x the rest."""
        groups, rest = (self.case_axes, self.dataset_axes, self.rival_axes, self._hidden), values.shape[2:]
        values = values.reshape(*self._sizes, *rest)[np.ix_(*self.chosen.values())]
        order = [list(self.chosen).index(axis) for group in groups for axis in group]
        sizes = [prod(len(self.chosen[axis]) for axis in group) for group in groups]
        values = np.moveaxis(values, order, range(len(order))).reshape(*sizes, *rest)
        return values[:, :, self._distinct_rivals]

    def _can_compete(self, axis: str) -> bool:
        """A learner's setting is an axis that makes no difference to the majority guess."""
        return axis == LEARNER or not self._affects(axis, self.run.learners.index(self.run.majority))

    def _affects(self, axis: str, learner: int) -> bool:
        ids = self.trial_ids.reshape(self._sizes)[..., learner]
        return bool(np.ptp(ids, axis=self.run.axes.index(axis)).any())

    def _without_idle_settings(self, rival: Point) -> Point:
        """A learner appears once for all the values of another learner's setting."""
        if LEARNER not in rival:
            return rival
        return {
            axis: level
            for axis, level in rival.items()
            if axis == LEARNER or self._affects(axis, rival[LEARNER])
        }


class Tests(NamedTuple):
    """Of each rival against the reference. NaN where there is no test."""

    p_holm: np.ndarray
    gain: np.ndarray  # positive where the rival is the better
    distinct: int  # how many tests Holm's correction is over


@dataclass(frozen=True, eq=False)
class CrossTable:
    layout: Layout
    metric: MetricColumn
    reference: int | None  # the rival that the others are tested against
    # Each of these is case x data set x rival. Data sets that are averaged over count as one.
    mean: np.ndarray
    std: np.ndarray
    is_best: np.ndarray
    has_failed: np.ndarray
    is_partial: np.ndarray
    tests: Tests
    skips_undefined: bool  # whether an average lacks points, since the metric is undefined there
    # Each of these is case x rival.
    mean_rank: np.ndarray
    ranked_datasets: np.ndarray
    dataset_tests: Tests


def cross_table(layout: Layout, metric: MetricColumn, reference: int | None) -> CrossTable:
    run, grid = layout.run, Grid(layout.run)
    ids = layout.arranged(layout.trial_ids)
    has_failed: np.ndarray = np.any(layout.arranged(run.failed_trials > 0), axis=-1)
    is_partial: np.ndarray = np.any(layout.arranged(present_mean(grid.by_seed("complete")) < 1), axis=-1)

    # The accuracy is tested as the error is, and needs no column of its own.
    source = traits_of(metric).complement_of
    stored = next((each for each in metrics_of(run) if each.name == source), metric)
    by_point = layout.arranged(grid.by_fold(stored.name))
    is_distinct = _is_first_in_cell(ids.swapaxes(2, 3))[:, :, None]
    is_used = is_distinct & _is_comparable(present_mean(each_trial(by_point)), has_failed[..., None], axis=3)
    by_fold = present_mean(np.moveaxis(np.where(is_used[..., None, None], by_point, np.nan), 3, -1))
    by_fold[has_failed] = np.nan
    by_seed = 100 * (1 - present_mean(by_fold)) if source else present_mean(by_fold)
    mean, std = present_mean(by_seed), present_std(by_seed)
    skips_undefined = (is_used.any(axis=-1) & (is_used != is_distinct).any(axis=-1)).any()

    is_new = _is_first_in_cell(ids.reshape(*ids.shape[:2], -1))[..., None]  # one data set may be listed twice
    ranked = comparable(np.where(is_new, mean, np.nan).swapaxes(1, 2), over=(2,))  # case x rival x data set
    dataset_tests = _across_datasets(metric, ranked, ids, reference)
    if layout.averages_datasets:
        is_kept = _is_comparable(mean, has_failed, axis=1)
        skips_undefined |= (is_kept.any(axis=1) & ~is_kept.all(axis=1)).any()
        has_failed, is_partial = np.any([has_failed, is_partial], axis=2, keepdims=True)
        by_dataset = np.where(is_kept & is_new & ~has_failed, mean, np.nan).swapaxes(1, 2)
        mean, std = present_mean(by_dataset)[:, None], present_std(by_dataset)[:, None]
        p_holm, gain, distinct = _across_datasets(metric, by_dataset, ids, reference)
        tests = Tests(p_holm[:, None], gain[:, None], distinct)
    else:
        tests = _within_datasets(layout, grid, stored, by_fold, reference)

    losses = -mean if metric.higher_is_better else mean
    is_best = (losses <= np.fmin.reduce(losses, axis=-1, keepdims=True) + TIE) & (len(layout.rivals) > 1)
    return CrossTable(
        layout,
        metric,
        reference,
        mean,
        std,
        is_best,
        has_failed,
        is_partial,
        tests,
        bool(skips_undefined),
        present_mean(ranks_of(metric, ranked)),
        count_present(ranked),
        dataset_tests,
    )


def _is_first_in_cell(ids: np.ndarray) -> np.ndarray:
    """Which rows of each matrix are new. Points with the same trials, as at a noise of 0, count once."""
    *cells, rows, columns = ids.shape
    cell = np.repeat(np.arange(prod(cells)), rows)
    return is_first_of_its_kind(np.column_stack([cell, ids.reshape(-1, columns)])).reshape(*cells, rows)


def _is_comparable(means: np.ndarray, has_failed: np.ndarray, axis: int) -> np.ndarray:
    """Which values to average along `axis`, so that the rivals, on axis 2, are averaged over the same ones.

    A rival that failed gets no average, so it takes nothing from the others.
    """
    values = np.where(has_failed, 0, means).swapaxes(1, 2)
    return ~np.isnan(comparable(values, over=(2 if axis == 1 else axis,))).swapaxes(1, 2)


def _within_datasets(
    layout: Layout, grid: Grid, metric: MetricColumn, by_fold: np.ndarray, reference: int | None
) -> Tests:
    if reference is None:
        return _no_tests(by_fold.shape[:3])

    def of_cells(by_point: np.ndarray) -> np.ndarray:
        return layout.arranged(np.broadcast_to(by_point, grid.shape[:2]))

    def is_over(unit: str) -> np.ndarray:
        return np.all(of_cells(grid.units[:, None] == unit), axis=-1)

    # An average of points that differ in these gets the more cautious test.
    overlap = np.fmax.reduce(of_cells(grid.overlap(metric.name)), axis=-1)
    test_rows = np.fmin.reduce(of_cells(grid.rows("n_test")), axis=-1)
    gains = improvement(metric, by_fold[:, :, [reference]], by_fold)
    by_seed, by_split = present_mean(gains), each_trial(gains)
    is_real = on_real_tables(layout.run)
    p_values = np.select(
        [is_over("seeds"), is_over("periods"), is_over("rows") & traits_of(metric).counts_rows],
        [
            paired_t_test(by_split, overlap) if is_real else paired_t_test(by_seed),
            paired_t_test(over_seeds(gains), overlap),
            _test_of_rows(present_mean(present_mean(by_fold)), reference, by_seed, test_rows),
        ],
        np.nan,
    )
    gain = present_mean(by_split if is_real else by_seed)
    return _corrected(p_values, gain, layout.arranged(layout.trial_ids), reference)


def _test_of_rows(shares: np.ndarray, reference: int, gains: np.ndarray, rows: np.ndarray) -> np.ndarray:
    variance = difference_variance(shares[..., [reference]], shares)
    spread = Spread.of(variance, rows, present_std(gains) ** 2, count_present(gains))
    return spread.p_value(present_mean(gains))


def _across_datasets(
    metric: MetricColumn, means: np.ndarray, ids: np.ndarray, reference: int | None
) -> Tests:
    """From case x rival x data set means."""
    if reference is None or means.shape[-1] < 2:
        return _no_tests(means.shape[:2])
    means = comparable(means, over=(2,))
    gains = improvement(metric, means[:, [reference]], means)
    p_values = np.apply_along_axis(wilcoxon_test, -1, gains)
    # The test drops ties, so its direction does too.
    gain = np.apply_along_axis(typical_difference, -1, np.where(np.abs(gains) > TIE, gains, np.nan))
    return _corrected(p_values, gain, ids.swapaxes(1, 2).reshape(*p_values.shape, -1), reference)


def _corrected(p_values: np.ndarray, gain: np.ndarray, ids: np.ndarray, reference: int) -> Tests:
    """Cells that compare the same trials are one test, and trials are not tested against themselves."""
    others = np.broadcast_to(ids[..., [reference], :], ids.shape)
    p_values = np.where((ids == others).all(axis=-1), np.nan, p_values).ravel()
    first = first_equal_rows(np.concatenate([ids, others], axis=-1).reshape(len(p_values), -1))
    distinct = np.where(first == np.arange(len(first)), p_values, np.nan)
    return Tests(holm(distinct)[first].reshape(gain.shape), gain, int(count_present(distinct)))


def _no_tests(shape: tuple[int, ...]) -> Tests:
    return Tests(np.full(shape, np.nan), np.full(shape, np.nan), 0)
