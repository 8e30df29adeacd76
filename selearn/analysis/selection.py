"""The points and learners of a run that a claim selects."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from selearn.analysis.grid import Grid, is_first_of_its_kind
from selearn.errors import suggest
from selearn.experiment.storage.results import value_text

Selection = dict[str, list[Any]]


class Unanswerable(Exception):
    """The run cannot judge a claim. The message says why."""


class Cells(NamedTuple):
    points: np.ndarray  # positions in the grid
    learners: list[int]


class Selector:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._texts = lru_cache(self._positions_by_text)

    def levels(self, name: str, compares: bool) -> list[Any]:
        """An axis's values, or the learners. With `compares`, only the challengers count."""
        run = self.grid.run
        if name == "learner":
            if compares and not self.grid.challengers:
                raise Unanswerable("This run compares no learners.")
            return run.config.compare[1:] if compares else run.learners
        if name not in run.axes:
            raise Unanswerable(f"This run does not sweep {name!r}. {suggest(name, [*run.axes, 'learner'])}")
        return run.levels[name]

    def cells(self, where: Selection, compares: bool) -> Cells:
        run = self.grid.run
        chosen = np.ones(len(self.grid.points), dtype=bool)
        for axis in (name for name in where if name != "learner"):
            positions = self._positions(axis, where[axis], compares)
            chosen &= np.isin(self.grid.points[:, run.axes.index(axis)], positions)
        names = self.levels("learner", compares)
        positions = self._positions("learner", where.get("learner", names), compares)
        if not chosen.any():
            raise Unanswerable("No trial finished at these points.")
        return Cells(np.flatnonzero(chosen), [run.learners.index(names[at]) for at in positions])

    def sides(self, selections: list[Selection], compares: bool) -> list[Cells]:
        """The cells of each selection. Points at which all their learners have the same trials count once."""
        sides = [self.cells(where, compares) for where in selections]
        baseline = [self.grid.baseline] * compares
        for cells in sides:
            self._refuse_failures(cells.points, [*baseline, *cells.learners])
        learners = [*baseline, *(at for cells in sides for at in cells.learners)]
        return [
            Cells(points[is_first_of_its_kind(self.grid.trial_ids[points][:, learners])], own)
            for points, own in sides
        ]

    def by_dataset(self, cells: Cells) -> dict[int, Cells]:
        """The cells of each data set, by its position. Empty if the run does not sweep data sets."""
        run = self.grid.run
        if run.dataset_axis is None:
            return {}
        datasets = self.grid.points[cells.points, run.axes.index(run.dataset_axis)]
        return {
            at: Cells(cells.points[datasets == at], cells.learners) for at in np.unique(datasets).tolist()
        }

    def _refuse_failures(self, points: np.ndarray, learners: list[int]) -> None:
        """A verdict on the rest would not be one on the claim."""
        run = self.grid.run
        for point, learner in np.argwhere(self.grid.failed_trials[points][:, learners])[:1]:
            positions = zip(run.axes, self.grid.points[points[point]], strict=True)
            place = " and ".join(f"{axis} {value_text(run.levels[axis][at])}" for axis, at in positions)
            raise Unanswerable(
                f"The claim needs trials that failed, such as those of {run.learners[learners[learner]]}"
                f"{place and f' at {place}'}."
            )

    def _positions_by_text(self, name: str, compares: bool) -> dict[str, int]:
        return {value_text(level): at for at, level in enumerate(self.levels(name, compares))}

    def _positions(self, name: str, wanted: list[Any], compares: bool) -> list[int]:
        texts = self._texts(name, compares)
        what = "challenger" if name == "learner" and compares else name
        for text in map(value_text, wanted):
            if text not in texts:
                raise Unanswerable(f"This run has no {what} {text!r}. {suggest(text, texts)}")
        return sorted({texts[value_text(value)] for value in wanted})
