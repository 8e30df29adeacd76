"""A run's means as tables of learner x data set, one for each setting of the other axes."""

import numpy as np
import pandas as pd

from selearn.analysis.grid import Grid, group_rows, is_first_of_its_kind, present_mean
from selearn.experiment.storage.results import with_levels


class ByDataset:
    """Only for a run that has several data sets. The learners are the compared ones, the baseline first.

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
        return _comparable(self._arranged(means, self._is_first_in_setting), over=(2,))

    def overall(self, means: np.ndarray) -> np.ndarray:
        """Learner x data set: the mean over the settings, which are the same ones for every learner."""
        values = _comparable(self._arranged(means, self._is_first), over=(0, 2))
        return present_mean(np.moveaxis(values, 0, -1))

    def left_out(self, overall: bool) -> tuple[np.ndarray, np.ndarray]:
        """Which learners, and which of the grid's points, failures take out of `values` or of `overall`."""
        has_failed = self._arranged(self._has_failed) == 1
        is_unranked = has_failed.all(axis=(0, 2) if overall else 2, keepdims=True)
        is_dropped = (has_failed & ~is_unranked).any(axis=1)
        return is_unranked.any(axis=(0, 2)), is_dropped[self._setting, self._dataset]

    def count_left_out(self) -> np.ndarray:
        """Setting x learner: the number of data sets that failures take out of `values`."""
        results = self._arranged(np.where(self._has_failed, np.nan, 0))
        return np.isnan(_comparable(results, over=(2,))).sum(axis=-1)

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


def _comparable(values: np.ndarray, over: tuple[int, ...]) -> np.ndarray:
    """Where one learner lacks a value, all lose theirs, unless that learner has none along these axes."""
    is_absent = np.isnan(values)
    takes_part = ~is_absent.all(axis=over, keepdims=True)
    return np.where((is_absent & takes_part).any(axis=1, keepdims=True), np.nan, values)
