"""Which labels of a table are doubtful, from the labels alone.

A label can go wrong in two steps. First the labeller perceives a class c: with probability 1 - r the true
one, and with probability r whichever the columns suggest. Then c is recorded through the noise matrix, as a
slip that ignores the columns. Labels reveal the matrix, but not r, because the first step looks like classes
that overlap by nature. So r is a constant, and the range for the number of wrong labels runs from the slips
alone to all disagreement between labels and columns. Given a row x and its label l,

    P(true class k) = P(c = k | x, l) + r P(c = l | x, l) (t_k(x) - [k = l]),

to first order in the two kinds of mistake. t is the out-of-fold probability with most of the classes' shares
divided out, since labellers lean towards the common classes.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from selearn.data.copies import find_copies
from selearn.data.table import Table
from selearn.learners.label_noise.estimate import estimate_noise
from selearn.learners.label_noise.given import given_matrix
from selearn.learners.newton import softmax
from selearn.learners.self_tuning.blending import fit_blend
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.learners.self_tuning.hyperparameters import Hyperparameters, for_table

# Tuned on the tables of experiments/bench_audit.py, and on the development tables with simulated noise.
_CONFUSED_SHARE = 0.4  # r
_LEANING = 0.75  # the power of the classes' shares that is divided out
_FLAGGED_SHARE = 0.6  # of as many rows as the model disagrees with
_LEAST_EVIDENCE = 1.5  # in log likelihood, by which the model must beat the classes' shares


@dataclass(frozen=True, eq=False)
class LabelReview:
    """The first five have a value for each row."""

    labels: np.ndarray
    posterior: np.ndarray  # (rows, true classes)
    prediction: np.ndarray  # out of fold; for a flagged row, its likeliest other class
    doubt: np.ndarray  # the probability that the label is wrong
    flagged: np.ndarray
    noise_matrix: np.ndarray
    confusions: np.ndarray  # [true class, recorded class]: the expected number of slips
    interval: tuple[float, float]  # a range for the number of wrong labels, which may lie outside it
    is_judged: np.ndarray  # by class: whether it has enough rows for an estimate
    is_given: bool  # the matrix was not estimated
    n_trusted: int


def out_of_fold_probabilities(table: Table, seed: int | None, n_jobs: int | None = None) -> np.ndarray:
    """(rows, classes), from one fit of the self-tuning learner in which every row is held out once."""
    n_threads = effective_n_jobs(n_jobs or 1)
    with ThreadPoolExecutor(n_threads) as pool:
        for_each = pool.map if n_threads > 1 else map
        context = FitContext(replace(table, weights=None), _holding_out_all, seed, for_each=for_each)
        blended = fit_blend(context)
    probabilities = np.tile(context.prior, (len(table), 1))
    if blended is not None:
        probabilities[context.order[context.validated]] = softmax(blended.held_out_scores()).T
    return probabilities


def _holding_out_all(n_rows: int, n_columns: int, n_classes: int) -> Hyperparameters:
    """A large table's two members each learn from one half, and score the other."""
    usual = for_table(n_rows, n_columns, n_classes)
    return replace(usual, n_folds=usual.n_members)


def review_labels(table: Table, probabilities: np.ndarray, label_noise: Any = None) -> LabelReview:
    """From out-of-fold probabilities of shape (rows, classes). `label_noise` is a checked setting."""
    labels, n_classes, given = table.labels, len(table.schema.classes), given_matrix(label_noise, table)
    # Trusted rows were chosen by an unknown rule, so they do not say how many of the others are wrong.
    estimate = estimate_noise(
        probabilities.T, labels, _evidence(table), table.trusted, given, may_anchor=False
    )
    rows, posterior = np.arange(len(labels)), estimate.posterior.T
    is_open = estimate.is_judged[labels] & (True if table.trusted is None else ~table.trusted)
    confusions = np.array([np.bincount(labels, own, n_classes) for own in estimate.posterior])
    np.fill_diagonal(confusions, 0)
    n_flagged = n_slips = confusions.sum()
    low, high = np.array(estimate.interval) * n_slips / (estimate.wrong_share or 1)
    if given is None:
        high = _upper_end(high, table, probabilities, estimate.is_judged)
        _allow_for_confusion(posterior, probabilities, labels, is_open)
        n_disagreements = np.count_nonzero(is_open & (probabilities.argmax(axis=1) != labels))
        n_flagged = max(n_slips, _FLAGGED_SHARE * n_disagreements) * _has_signal(probabilities, labels)
    others = posterior.copy()
    others[rows, labels] = 0
    doubt = others.sum(axis=1, dtype=np.float64).clip(0, 1)
    _, level, counts = np.unique(-doubt, return_inverse=True, return_counts=True)
    flagged = (counts.cumsum() <= round(n_flagged))[level] & (doubt > 0)  # rows of equal doubt fare alike
    return LabelReview(
        labels,
        posterior,
        np.where(flagged, others.argmax(axis=1), probabilities.argmax(axis=1)),
        doubt,
        flagged,
        estimate.matrix if given is None else given,
        confusions,
        (float(low), float(min(high, len(labels)))),
        estimate.is_judged,
        given is not None,
        0 if table.trusted is None else int(table.trusted.sum()),
    )


def _upper_end(high: float, table: Table, probabilities: np.ndarray, is_judged: np.ndarray) -> float:
    """A noise matrix misses mistakes that follow the columns, so the range goes on to all disagreement.

    Where the model finds nothing to disagree with, or cannot judge, any label may be wrong.
    """
    rows = np.arange(len(table)) if table.trusted is None else np.flatnonzero(~table.trusted)
    labels = table.labels[rows]
    disagreement = np.where(is_judged[labels], 1 - probabilities[rows, labels], 1).sum(dtype=np.float64)
    high = max(high, float(disagreement))
    return high if high >= 1 else len(rows)


def _evidence(table: Table) -> np.ndarray:
    """The rows' weights, scaled to sum to the number of distinct rows. Copies are no new evidence."""
    weights = np.ones(len(table)) if table.weights is None else table.weights
    copies = find_copies(table) if len(table.columns) else None
    return weights * ((len(table) if copies is None else copies.max() + 1) / weights.sum())


def _allow_for_confusion(
    posterior: np.ndarray, probabilities: np.ndarray, labels: np.ndarray, is_open: np.ndarray
) -> None:
    """Add the second term of the module's formula to the open rows' posterior."""
    rows = np.arange(len(labels))
    suggested = probabilities / (probabilities.mean(axis=0) + 1e-9) ** _LEANING
    suggested /= suggested.sum(axis=1, keepdims=True)
    suggested[rows, labels] -= 1
    suggested *= (_CONFUSED_SHARE * posterior[rows, labels] * is_open)[:, None]
    posterior += suggested


def _has_signal(probabilities: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the model beats the classes' shares. If not, no row looks more wrong than another."""
    of_labels, shares = probabilities[np.arange(len(labels)), labels], np.bincount(labels) / len(labels)
    return bool(np.log((of_labels + 1e-3) / (shares[labels] + 1e-3)).sum() > _LEAST_EVIDENCE)
