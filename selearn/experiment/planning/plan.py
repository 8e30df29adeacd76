"""A config's distinct trials, and where each lies in the results.

A *cell* is one problem, split, noise and learner with its settings: what a seed and a fold make a trial of.
Points of the sweep that mean the same cell, because an axis does not concern a learner, share it.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selearn.experiment.config.schema import Config
from selearn.experiment.planning.origins import Origins
from selearn.experiment.planning.sweep import Sweep
from selearn.experiment.trials.trial import Group
from selearn.stages.given import GIVEN
from selearn.stages.metrics import MetricColumn

# A cell's trial for a seed and a fold is the plan's trial number `first + (seed * folds + fold) * stride`.
# Its key finds its trials in the store. A cell with a part that has no identity has a key of this run only.
CELL = np.dtype(
    [("key", "i8"), ("group", "i4"), ("first", "i8"), ("stride", "i8"), ("folds", "i4"), ("is_reusable", "?")]
)


class Rows(NamedTuple):
    """The rows of the results, which go by point, seed, fold and learner."""

    points: np.ndarray
    learners: np.ndarray
    trials: np.ndarray


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    sweep: Sweep
    groups: list[Group]
    starts: list[int]  # each group's first trial, and then the number of trials
    cells: np.ndarray  # of CELL, by group, then noise, then learner
    cell_at: np.ndarray  # point x learner
    metric_columns: list[MetricColumn]
    version: str  # of the code, which is part of every cell's key
    inputs: list[Path]  # the files that tables were read from
    remarks: list[str]  # what the user should be told as the run starts
    packages: dict[str, str]  # the versions of those that users' parts and other libraries' estimators use
    origins: Origins

    @property
    def n_trials(self) -> int:
        return self.starts[-1]

    def units(self) -> list[str]:
        """Each point's `Split.unit`, once for each of the longest equal stretches that share one."""
        of_groups = np.array([group.split.unit(group.problem.fixed) for group in self.groups])
        units = of_groups[self.cells["group"][self.cell_at[:, 0]]]
        changes = np.flatnonzero(units[1:] != units[:-1]) + 1
        return units[:: np.gcd.reduce([len(units), *changes])].tolist()

    def told(self) -> dict[str, list[str]]:
        """What each learner or its filter is told, at any point. The others are left out."""
        found = {}
        for name, cells in zip(self.config.all_learners, self.cell_at.T, strict=True):
            groups = self.cells["group"][cells]
            n_learners = np.array([len(group.learners) for group in self.groups])[groups]
            places = (cells - self._first_cells[groups]) % n_learners
            pairs = set(zip(groups.tolist(), places.tolist(), strict=True))
            if own := set().union(*(self.groups[group].told(place) for group, place in pairs)):
                found[name] = [each for each in GIVEN if each in own]
        return found

    def trials_of(self, cell: int) -> np.ndarray:
        first, stride, folds = (self.cells[name][cell] for name in ("first", "stride", "folds"))
        return first + np.arange(self.config.seeds * folds) * stride

    def group_of(self, trials: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._starts, trials, side="right") - 1

    def places(self, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cell, the seed and the fold of each of these trials."""
        groups = self.group_of(trials)
        first_cells = self._first_cells[groups]
        turns, offsets = np.divmod(trials - self._starts[groups], self.cells["stride"][first_cells])
        return first_cells + offsets, *np.divmod(turns, self.cells["folds"][first_cells])

    def noise_free(self, trials: np.ndarray) -> np.ndarray:
        """For each of these trials, the one that differs only in having no noise."""
        groups = self.group_of(trials)
        clean = np.array([[noise.is_clean for noise in group.noises].index(True) for group in self.groups])
        _, _, n_noises, n_learners = np.array([group.shape for group in self.groups]).T[:, groups]
        noises = (trials - self._starts[groups]) // n_learners % n_noises
        return trials + (clean[groups] - noises) * n_learners

    def rows(self) -> Rows:
        n_points, n_learners = self.cell_at.shape
        turns = self.config.seeds * self.cells["folds"][self.cell_at[:, 0]].astype(np.int64)
        points = np.repeat(np.arange(n_points, dtype=np.int32), turns)
        turn = np.arange(len(points)) - np.repeat(turns.cumsum() - turns, turns)
        cells = self.cell_at[points]
        trials = self.cells["first"][cells] + turn[:, None] * self.cells["stride"][cells]
        learners = np.tile(np.arange(n_learners, dtype=np.int32), len(points))
        return Rows(np.repeat(points, n_learners), learners, trials.ravel())

    def describe(self, trial: int) -> str:
        """Its learner, point, seed and fold, for a message."""
        (cell,), (seed,), (fold,) = self.places(np.array([trial]))
        point, learner = np.argwhere(self.cell_at == cell)[0]
        place = [*self.sweep.describe(point), f"seed {seed}"]
        place += [f"fold {fold}"] if self.cells["folds"][cell] > 1 else []
        return f"{list(self.config.all_learners)[learner]} at {', '.join(place)}"

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.array(self.starts)

    @cached_property
    def _first_cells(self) -> np.ndarray:
        return np.searchsorted(self.cells["group"], np.arange(len(self.groups)))
