"""Which labels of a table are doubtful, and how many may be wrong."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from selearn.data.copies import find_copies
from selearn.data.table import Table
from selearn.learners.label_noise.estimate import NoiseEstimate, estimate_noise
from selearn.learners.label_noise.given import given_matrix
from selearn.learners.newton import softmax
from selearn.learners.self_tuning.blending import fit_blend
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.learners.self_tuning.hyperparameters import Hyperparameters, for_table

# Times the least doubt of its label, for a row to be flagged. Without a signal, no row then is.
_STANDING_OUT = 2.0


@dataclass(frozen=True, eq=False)
class LabelReview:
    """The first four have a value for each row."""

    labels: np.ndarray
    prediction: np.ndarray  # out of fold; for a flagged row, its likeliest other class
    doubt: np.ndarray  # the probability that the label is wrong
    flagged: np.ndarray
    noise_matrix: np.ndarray
    confusions: np.ndarray  # [true class, recorded class]: the expected number of wrong labels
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
    others = estimate.posterior
    others[labels, np.arange(len(labels))] = 0
    doubt = others.sum(axis=0, dtype=np.float64).clip(0, 1)
    flagged = _flagged(doubt, estimate, labels)
    confusions = np.array([np.bincount(labels, own, n_classes) for own in others])
    low, high = np.array(estimate.interval) * doubt.sum() / (estimate.wrong_share or 1)
    if given is None:
        high = _upper_end(high, table, probabilities, estimate.is_judged)
    return LabelReview(
        labels,
        np.where(flagged, others.argmax(axis=0), probabilities.argmax(axis=1)),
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


def _flagged(doubt: np.ndarray, estimate: NoiseEstimate, labels: np.ndarray) -> np.ndarray:
    """The most doubted rows, about as many as are wrong. Rows of equal doubt are flagged alike.

    The number lies midway between the full estimate and the cautious one.
    """
    cautious = 1 - estimate.cautious_posterior[labels, np.arange(len(labels))].astype(np.float64)
    wanted = np.sqrt(doubt.sum() * cautious.sum())
    _, level, counts = np.unique(-doubt, return_inverse=True, return_counts=True)
    least = np.ones(len(estimate.matrix))
    np.minimum.at(least, labels[doubt > 0], doubt[doubt > 0])
    stands_out = doubt > _STANDING_OUT * least[labels]
    return (counts.cumsum() - counts / 2 < wanted)[level] & stands_out | (cautious > 0.5)
