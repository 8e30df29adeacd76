"""Bias and variance of 0/1 loss, after Domingos, A Unified Bias-Variance Decomposition (2000).

A row's *main prediction* is the commonest among the trials that tested it. The row is *biased* if that is
wrong; if the true class ties with others, it is biased in part. A wrong prediction on an unbiased row is
variance that adds to the loss, and a right prediction on a biased row is variance that takes from it:

    loss = bias + unbiased_variance - biased_variance = bias + variance

A row counts once for each trial that tested it, so the loss is the mean error.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.predictions import Predictions

PARTS = ("loss", "bias", "variance", "unbiased_variance", "biased_variance")


def decompose(
    trials: Callable[[], Iterable[Predictions]],
    n_rows: int,
    n_classes: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Each trial's PARTS. The trials are read twice, so that only one at a time is in memory."""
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
        loss, bias, harm, benefit = (
            values.mean() if own is None else values @ own / (own.sum() or np.nan)
            for values in (wrong, biased, (1 - biased) * wrong, biased * ~wrong)
        )
        parts.append((loss, bias, harm - benefit, harm, benefit))
    return np.array(parts)


def decompose_run(
    plan: Plan, read: Callable[[int], Predictions]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The mean PARTS for each point and learner, given as positions; and each trial's bias and variance."""
    by_trial, by_cell = np.empty((plan.n_trials, len(PARTS))), np.empty((len(plan.cells), len(PARTS)))
    for cell, group in enumerate(plan.cells["group"].tolist()):
        problem, trials = plan.groups[group].problem, plan.trials_of(cell)
        tested = problem.fixed and problem.fixed.tested
        n_rows, weights = (len(tested.labels), tested.weights) if tested else (problem.n_rows, None)
        by_trial[trials] = parts = decompose(
            partial(map, read, trials), n_rows, len(problem.classes), weights
        )
        by_cell[cell] = parts.mean(axis=0)

    points, learners = np.indices(plan.cell_at.shape).reshape(2, -1)
    labels = {column: plan.sweep.positions(at)[points] for at, column in enumerate(plan.sweep.columns)}
    means = dict(zip(PARTS, by_cell[plan.cell_at.ravel()].T, strict=True))
    each = {name: by_trial[:, PARTS.index(name)] for name in ("bias", "variance")}
    return pd.DataFrame(labels | {"learner": learners} | means), each
