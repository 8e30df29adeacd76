"""Mean ranks across data sets."""

import numpy as np
import pandas as pd

from selearn.analysis.grid import Grid, count_present, group_rows, present_mean
from selearn.analysis.paired import TIE, wins_ties_losses
from selearn.experiment.storage.results import with_levels

COLUMNS = ["learner", "datasets", "mean_rank", "error", "wins", "ties", "losses"]


def mean_ranks(grid: Grid, error: np.ndarray) -> pd.DataFrame:
    """From point x learner mean errors, a row for each compared learner and setting of the other axes.

    Rank 1 is the lowest error, and ties share their ranks. Wins, ties and losses count data sets
    against the baseline. A data set on which some learner has no result is left out for all.
    """
    run = grid.run
    if run.dataset_axis is None:
        return pd.DataFrame(columns=COLUMNS)
    others = [axis for axis in run.axes if axis != run.dataset_axis]
    settings, setting = group_rows(grid.points[:, [run.axes.index(axis) for axis in others]])
    dataset = grid.points[:, run.axes.index(run.dataset_axis)]
    learners = [grid.baseline, *grid.challengers]

    errors = np.full((len(settings), len(learners), len(run.levels[run.dataset_axis])), np.nan)
    errors[setting, :, dataset] = error[:, learners]
    errors = np.where(np.isnan(errors).any(axis=1, keepdims=True), np.nan, errors)
    ranks = np.where(np.isnan(errors), np.nan, 0.5)  # a learner's tie with itself adds the other half
    for rival in range(len(learners)):
        behind = errors - errors[:, [rival]]
        ranks += (behind > TIE) + 0.5 * (np.abs(behind) <= TIE)

    frame = pd.DataFrame(np.repeat(settings, len(learners), axis=0), columns=others)
    frame["learner"] = np.tile(learners, len(settings))
    columns = {
        "datasets": count_present(errors),
        "mean_rank": present_mean(ranks),
        "error": present_mean(errors),
        **wins_ties_losses(errors[:, :1] - errors),
    }
    labels = with_levels(frame, {axis: run.levels[axis] for axis in others} | {"learner": run.learners})
    return labels.assign(**{name: values.ravel() for name, values in columns.items()})
