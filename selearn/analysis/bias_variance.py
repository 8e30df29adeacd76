"""Bias and variance of 0/1 loss, after Domingos, A Unified Bias-Variance Decomposition (2000).

A row's *main prediction* is the commonest among the trials that tested it. The row is *biased* if that is
wrong; if the true class ties with others, it is biased in part. A wrong prediction on an unbiased row is
variance that adds to the loss, and a right prediction on a biased row is variance that takes from it:

    loss = bias + unbiased_variance - biased_variance = bias + variance

A row counts once for each trial that tested it, so the loss is the mean error.

The main predictions are themselves estimated from the trials, so a trial also moves the bias through its
votes. Its *influence* is its own bias plus that pull. The influences have the bias as their mean, and the
spread from which an interval follows.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from selearn.analysis.grid import Grid, present_mean
from selearn.experiment.planning.plan import Plan
from selearn.experiment.trials.predictions import Predictions

PARTS = ("loss", "bias", "variance", "unbiased_variance", "biased_variance")
INFLUENCE = "bias_influence"
# The step from unbiased to biased is smoothed over this many standard errors of a row's vote. At a half, the
# variance comes out right both for rows that vary independently and for rows that vary together.
_BANDWIDTH = 0.5


def decompose(
    trials: Callable[[], Iterable[Predictions]],
    n_rows: int,
    n_classes: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Each trial's PARTS and INFLUENCE. The trials are read twice, so that only one is in memory."""
    votes = np.zeros((n_rows, n_classes), dtype=np.int32)
    for trial in trials():
        votes[trial.rows, trial.prediction] += 1
    is_main = votes == votes.max(axis=1, keepdims=True)
    n_main = is_main.sum(axis=1)

    parts = []
    for trial in trials():
        wrong = trial.prediction != trial.truth
        biased = 1 - is_main[trial.rows, trial.truth] / n_main[trial.rows]
        own = None if weights is None else weights[trial.rows]
        pull = _pull(votes[trial.rows], trial)
        loss, bias, harm, benefit, total_pull = (
            # Not a dot product, whose last bits depend on the processor: these are written in full.
            values.mean() if own is None else (values * own).sum() / (own.sum() or np.nan)
            for values in (wrong, biased, (1 - biased) * wrong, biased * ~wrong, pull)
        )
        parts.append((loss, bias, harm - benefit, harm, benefit, total_pull))
    found = np.array(parts)
    found[:, -1] += found[:, PARTS.index("bias")] - present_mean(found[:, -1])
    return found


def _pull(votes: np.ndarray, trial: Predictions) -> np.ndarray:
    """How this trial's vote moves each row towards being biased, times the row's number of votes."""
    rows, total = np.arange(len(votes)), votes.sum(axis=1)
    for_truth = votes[rows, trial.truth]
    votes[rows, trial.truth] = -1
    rival = votes.argmax(axis=1)
    for_rival = votes[rows, rival].clip(0)
    lead = for_rival - for_truth
    # With few votes, Student's t is too wide for a mean over rows. The 1, set by simulation, offsets that.
    width = np.sqrt(_BANDWIDTH**2 * (for_rival + for_truth) + 1)
    density = np.exp(-0.5 * (lead / width) ** 2) / (np.sqrt(2 * np.pi) * width)
    own_vote = np.where(trial.prediction == trial.truth, -1, trial.prediction == rival)
    return density * (total * own_vote - lead)


def influences(grid: Grid, part: str) -> np.ndarray:
    """By fold, for `bias` or `variance`."""
    return grid.by_fold(INFLUENCE) if part == "bias" else grid.by_fold("error") - grid.by_fold(INFLUENCE)


def decompose_run(
    plan: Plan, read: Callable[[int], Predictions], is_whole: np.ndarray
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The mean PARTS for each point and learner, given as positions; and the columns of each trial.

    `is_whole` tells the cells in which no trial failed. The others get NaN.
    """
    by_trial = np.full((plan.n_trials, len(PARTS) + 1), np.nan)
    by_cell = np.full((len(plan.cells), len(PARTS)), np.nan)
    for cell in np.flatnonzero(is_whole).tolist():
        problem, trials = plan.groups[plan.cells["group"][cell]].problem, plan.trials_of(cell)
        tested = problem.fixed and problem.fixed.tested
        n_rows, weights = (len(tested.labels), tested.weights) if tested else (problem.n_rows, None)
        by_trial[trials] = parts = decompose(
            partial(map, read, trials), n_rows, len(problem.classes), weights
        )
        by_cell[cell] = parts[:, :-1].mean(axis=0)

    points, learners = np.indices(plan.cell_at.shape).reshape(2, -1)
    labels = {column: plan.sweep.positions(at)[points] for at, column in enumerate(plan.sweep.columns)}
    means = dict(zip(PARTS, by_cell[plan.cell_at.ravel()].T, strict=True))
    each = {name: by_trial[:, PARTS.index(name)] for name in ("bias", "variance")} | {
        INFLUENCE: by_trial[:, -1]
    }
    return pd.DataFrame(labels | {"learner": learners} | means), each
