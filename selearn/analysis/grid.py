"""A run's trial rows as arrays of point x learner x seed, so that statistics need no loop over groups."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from selearn.experiment.config.claims import OF_TRAINING_ROWS
from selearn.experiment.storage.run_folder import Run, with_levels


def positions_in(levels: Sequence[Any], column: pd.Series) -> np.ndarray:
    codes, found = pd.factorize(column)
    position = {value: index for index, value in enumerate(levels)}
    # factorize gives None the code -1, which picks the last entry.
    return np.array([*(position[value] for value in found), position.get(None, 0)])[codes]


def group_rows(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of a matrix of positions, in order, and which of them each row is."""
    key = np.zeros(len(positions), dtype=np.int64)
    for column in positions.T:
        key = key * (column.max(initial=0) + 1) + column
    _, first, group = np.unique(key, return_index=True, return_inverse=True)
    return positions[first], group


def first_equal_rows(rows: np.ndarray) -> np.ndarray:
    """For each row of a matrix, the position of the first row that equals it."""
    _, first, group = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return first[group.ravel()]


def is_first_of_its_kind(rows: np.ndarray) -> np.ndarray:
    return first_equal_rows(rows) == np.arange(len(rows))


class Grid:
    """A learner has no values at a point where any of its trials failed, since the survivors may flatter."""

    def __init__(self, run: Run) -> None:
        self.run = run
        trials = run.trials
        positions = np.empty((len(trials), len(run.axes)), dtype=np.int32)
        for index, axis in enumerate(run.axes):
            positions[:, index] = positions_in(run.levels[axis], trials[axis])
        # One row a point, holding its position in each axis's levels.
        with_failures = run.positions_of(np.flatnonzero(run.failed_trials.any(axis=1)))
        self.points, point = group_rows(np.concatenate([positions, with_failures], dtype=np.int32))
        point = point[: len(trials)]
        seed, seeds = pd.factorize(trials["seed"], sort=True)
        fold, folds = pd.factorize(trials["fold"], sort=True)
        self.shape = (len(self.points), len(run.learners), max(len(seeds), 1), max(len(folds), 1))
        learner = positions_in(run.learners, trials["learner"])
        self._cells = np.ravel_multi_index((point, learner, seed, fold), self.shape)
        self.baseline, *self.challengers = (run.learners.index(name) for name in run.config.compare)
        self.numbers = run.numbers_of(self.points)
        self.units = np.array(run.units)[self.numbers * len(run.units) // run.n_points]  # of each point
        self.failed_trials = run.failed_trials[self.numbers]  # point x learner
        # Point x learner. Two points at which a learner has the same trials have the same number here.
        self.trial_ids = run.first_points[self.numbers]

    def by_fold(self, column: str) -> np.ndarray:
        """Point x learner x seed x fold, with NaN where there is no trial."""
        values = np.full(self.shape, np.nan)
        values.reshape(-1)[self._cells] = self.run.trials[column].to_numpy(dtype=float)
        values[self.failed_trials > 0] = np.nan
        return values

    def by_seed(self, column: str) -> np.ndarray:
        """Point x learner x seed: the mean over each seed's folds."""
        return present_mean(self.by_fold(column))

    def overlap(self, metric: str = "error") -> np.ndarray:
        """Point x 1: the rows that a metric is measured on over the others. It says how much splits share."""
        ratio = self.rows("n_test") / self.rows("n_train")
        return 1 / ratio if metric in OF_TRAINING_ROWS else ratio

    def rows(self, column: str) -> np.ndarray:
        """Point x 1: the mean of `n_test` or `n_train`, which is the same for all learners that have it."""
        return np.fmax.reduce(present_mean(self.by_seed(column)), axis=1, keepdims=True)

    def cell_ids(self, points: np.ndarray, learners: list[int], compares: bool) -> np.ndarray:
        """A row for each point and learner, equal where their trials, and any baseline's, are the same."""
        ids = self.trial_ids[points]
        parts = [np.array(learners, dtype=int), ids[:, learners], *([ids[:, [self.baseline]]] * compares)]
        return np.column_stack([each.ravel() for each in np.broadcast_arrays(*parts)])

    def labels(self, learners: Sequence[int]) -> pd.DataFrame:
        """The axis and learner columns of a table with one row for each point and each of `learners`."""
        frame = pd.DataFrame(np.repeat(self.points, len(learners), axis=0), columns=self.run.axes)
        frame["learner"] = np.tile(np.array(learners, dtype=int), len(self.points))
        return with_levels(frame, self.run.levels | {"learner": self.run.learners})


def over_seeds(by_fold: np.ndarray) -> np.ndarray:
    """Each fold's mean over the seeds, for splits whose folds are the same in every seed."""
    return present_mean(by_fold.swapaxes(-1, -2))


def each_trial(by_fold: np.ndarray) -> np.ndarray:
    """Seeds and folds on one axis."""
    return by_fold.reshape(*by_fold.shape[:-2], prod(by_fold.shape[-2:]))


def count_present(values: np.ndarray) -> np.ndarray:
    return np.count_nonzero(~np.isnan(values), axis=-1)


def present_mean(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis without NaN, and quietly NaN if nothing is left."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / count_present(values)


def above_least(values: np.ndarray) -> np.ndarray:
    """Each value less the least along the last axis, so that values equal but for rounding give exactly 0."""
    excess = values - np.fmin.reduce(values, axis=-1, keepdims=True, initial=np.nan)
    return np.where(excess < 1e-13 * np.abs(values), 0, excess)


def present_std(values: np.ndarray) -> np.ndarray:
    """The sample standard deviation, likewise."""
    values = above_least(values)
    squares = np.nansum((values - present_mean(values)[..., None]) ** 2, axis=-1)
    count = count_present(values)
    return np.sqrt(squares / np.where(count > 1, count - 1, np.nan))


def on_real_tables(run: Run) -> bool:
    """Whether seeds split the same rows again, and do not each draw a problem of their own."""
    problems = run.config.problem if isinstance(run.config.problem, list) else [run.config.problem]
    return any(problem.get("kind") in ("table", "dataset") for problem in problems)
