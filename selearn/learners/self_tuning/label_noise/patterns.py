"""The ways in which labels go wrong. A pattern is what one unit of its rate adds to the noise matrix."""

from typing import NamedTuple

import numpy as np

from selearn.learners.self_tuning.label_noise.link import Rows

_MAX_CONFUSIONS = 24  # with a rate each; it bounds time and memory
_MANY_CLASSES = 5  # with fewer, each confusion can have a rate of its own
_LEAST_EXCESS = 3  # in standard errors, by which a confusion stands out
# The log prior odds of each kind of noise against none. Tuned on the development tables.
_UNIFORM, _TO_COMMONEST, _TO_NEXT, _OTHER = 0.7, -0.7, -0.3, -2.0


class Hypothesis(NamedTuple):
    patterns: np.ndarray  # [pattern, true class, recorded class]
    log_prior: float  # against no noise at all


def hypotheses(rows: Rows) -> list[Hypothesis]:
    """A few rows cannot fill a whole matrix, so the usual kinds of noise get one rate for all classes."""
    n_classes = len(rows.features)
    identity, totals = np.eye(n_classes), np.bincount(rows.labels, rows.weights, n_classes)
    by_size = np.argsort(-totals, kind="stable")
    uniform = (1 - identity) / (n_classes - 1) - identity
    to_commonest = identity[by_size[0]] - identity
    found = [Hypothesis(uniform[None], _UNIFORM), Hypothesis(to_commonest[None], _TO_COMMONEST)]
    if n_classes == 2:
        to_rarer = identity[by_size[1]] - identity
        return [
            *found,
            Hypothesis(to_rarer[None], _OTHER),
            Hypothesis(np.array([to_commonest, to_rarer]), _OTHER),
        ]
    to_next = np.roll(identity, 1, axis=1) - identity
    found.append(Hypothesis(to_next[None], _TO_NEXT))
    next_commoner = by_size[np.maximum(by_size.argsort() - 1, 0)]
    found.append(Hypothesis((identity[next_commoner] - identity)[None], _OTHER))
    counts = _labels_of_surest(rows, totals)
    if n_classes >= _MANY_CLASSES and counts.any():  # each class is mistaken for one other
        to_partner = (identity[counts.argmax(axis=1)] - identity) * counts.any(axis=1, keepdims=True)
        found.append(Hypothesis(to_partner[None], _OTHER - counts.any(axis=1).sum() * np.log(n_classes)))
    found += _with_confusions([], counts, np.zeros(n_classes))
    return found + _with_confusions([uniform], counts, np.median(counts, axis=1))


def _labels_of_surest(rows: Rows, totals: np.ndarray) -> np.ndarray:
    """[class, label]: the other labels among the half of each class's rows that look most like it."""
    counts = np.zeros((len(totals), len(totals)))
    for label, (feature, size) in enumerate(zip(rows.features, totals, strict=True)):
        order = np.argsort(-feature, kind="stable")
        surest = order[: rows.weights[order].cumsum().searchsorted(size / 2)]
        counts[label] = np.bincount(rows.labels[surest], rows.weights[surest], len(totals))
    np.fill_diagonal(counts, 0)
    return counts


def _with_confusions(shared: list[np.ndarray], counts: np.ndarray, usual: np.ndarray) -> list[Hypothesis]:
    """The shared patterns, and one for each pair of classes that is confused more often than `usual`."""
    n_classes, excess = len(counts), (counts - usual[:, None]) / np.sqrt(usual[:, None] + 1)
    cells = np.argsort(-excess, axis=None, kind="stable")[:_MAX_CONFUSIONS]
    true, recorded = np.divmod(cells[excess.flat[cells] >= _LEAST_EXCESS], n_classes)
    if not len(true):
        return []
    patterns = np.zeros((len(true), n_classes, n_classes))
    patterns[np.arange(len(true)), true, recorded] = 1
    patterns[np.arange(len(true)), true, true] = -1
    return [Hypothesis(np.array([*shared, *patterns]), _OTHER - len(true) * np.log(n_classes))]
