"""Bias and variance of 0/1 loss, after Domingos, A Unified Bias-Variance Decomposition (2000).

A row's *main prediction* is the commonest among the trials that tested it. The row is *biased* if that is
wrong; if the true class ties with others, it is biased in part. A wrong prediction on an unbiased row is
variance that adds to the loss, and a right prediction on a biased row is variance that takes from it:

    loss = bias + unbiased_variance - biased_variance = bias + variance

A row counts once for each trial that tested it, so the loss is the mean error.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from selearn.experiment.execution.trial import PREDICTION, UNTESTED
from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.store import Store

PARTS = ("loss", "bias", "variance", "unbiased_variance", "biased_variance")


def decompose(truth: np.ndarray, predictions: Sequence[np.ndarray]) -> np.ndarray:
    """Each trial's PARTS. A trial's predictions have an entry for every row: a class, or UNTESTED."""
    n_classes = 1 + max(truth.max(), *(predicted.max() for predicted in predictions))
    votes = np.zeros((len(truth), n_classes), dtype=np.int32)
    for predicted in predictions:
        tested = np.flatnonzero(predicted != UNTESTED)
        votes[tested, predicted[tested]] += 1
    is_main = votes == votes.max(axis=1, keepdims=True)
    biased = 1 - is_main[np.arange(len(truth)), truth] / is_main.sum(axis=1)

    parts = np.empty((len(predictions), len(PARTS)))
    for trial, predicted in enumerate(predictions):
        tested = predicted != UNTESTED
        wrong, bias = predicted[tested] != truth[tested], biased[tested]
        harm, benefit = ((1 - bias) * wrong).mean(), (bias * ~wrong).mean()
        parts[trial] = wrong.mean(), bias.mean(), harm - benefit, harm, benefit
    return parts


def decompose_run(plan: Plan, store: Store) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The mean PARTS for each point and learner, given as positions; and each trial's bias and variance."""
    cell_with = {key: cell for cell, key in enumerate(plan.cells["key"].tolist())}
    by_trial, by_cell = np.empty((plan.n_trials, len(PARTS))), np.empty((len(plan.cells), len(PARTS)))
    for key, stored in store.predictions():
        if (cell := cell_with.get(key)) is not None:
            group = plan.groups[plan.cells["group"][cell]]
            predictions = [np.frombuffer(kept, PREDICTION) for seed, _, kept in stored if seed < group.seeds]
            by_trial[plan.trials_of(cell)] = parts = decompose(group.population(0).labels, predictions)
            by_cell[cell] = parts.mean(axis=0)

    points, learners = np.indices(plan.cell_at.shape).reshape(2, -1)
    labels = {column: plan.sweep.positions(at)[points] for at, column in enumerate(plan.sweep.columns)}
    means = dict(zip(PARTS, by_cell[plan.cell_at.ravel()].T, strict=True))
    each = {name: by_trial[:, PARTS.index(name)] for name in ("bias", "variance")}
    return pd.DataFrame(labels | {"learner": learners} | means), each
