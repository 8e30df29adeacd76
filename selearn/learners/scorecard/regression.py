"""Multinomial logistic regression on rules, against the teacher's probabilities."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from selearn.kernels.best_conditions import CROSS, GRADIENT, HESSIAN, LANES, REAL
from selearn.learners.self_tuning.stacking import softmax

_MAX_NEWTON_STEPS = 25
_TOLERANCE = 1e-9  # of the loss per row


class Patterns(NamedTuple):
    """The rows, grouped by the rules that they meet. A card has far fewer patterns than rows."""

    terms: np.ndarray  # [term, pattern]: 1 for each base, then whether each rule is met
    labels: np.ndarray  # the class that each term scores for
    targets: np.ndarray  # [class, pattern], weighted
    of_row: np.ndarray

    def scores(self, weights: np.ndarray) -> np.ndarray:
        by_class = np.zeros((len(self.targets), len(weights)))
        by_class[self.labels, np.arange(len(weights))] = weights
        return by_class @ self.terms

    def loss(self, scores: np.ndarray) -> float:
        scores = scores - scores.max(axis=0)
        return float(np.vdot(self.targets, np.log(np.exp(scores).sum(axis=0)) - scores))


class Solution(NamedTuple):
    patterns: Patterns
    weights: np.ndarray  # for each term
    probabilities: np.ndarray  # [class, pattern]
    hessian: np.ndarray
    loss: float  # with the ridge penalty


def group_rows(covers: Sequence[np.ndarray], labels: np.ndarray, targets: np.ndarray) -> Patterns:
    """`labels` starts with the classes of the bases, which have no cover."""
    n_rows = targets.shape[1]
    met = np.array(covers, bool).reshape(len(covers), n_rows)
    keys = _random_keys(len(met)) @ met
    distinct, of_row = np.unique(keys, return_inverse=True)
    example = np.empty(len(distinct), np.intp)
    example[of_row] = np.arange(n_rows)
    terms = np.concatenate([np.ones((len(labels) - len(met), len(example))), met[:, example]])
    return Patterns(terms, labels, np.array([np.bincount(of_row, each) for each in targets]), of_row)


@cache
def _random_keys(n_rules: int) -> np.ndarray:
    """Whole numbers whose sums are exact as floats, and all but surely differ for different sets of rules."""
    return np.random.default_rng(0).integers(2**53 // (n_rules + 1), size=n_rules).astype(np.float64)


def solve(patterns: Patterns, start: np.ndarray, signs: np.ndarray, ridge: float) -> Solution:
    """Newton's method. A weight that ends up against its entry in `signs` is held at zero."""
    is_free = np.ones(len(start), bool)
    while True:
        solution = _newton(patterns, start * is_free, is_free, ridge)
        if not (is_wrong := solution.weights * signs < 0).any():
            return solution
        is_free &= ~is_wrong


def _newton(patterns: Patterns, weights: np.ndarray, is_free: np.ndarray, ridge: float) -> Solution:
    terms, labels, targets, _ = patterns
    totals, same_class = targets.sum(axis=0), labels[:, None] == labels
    observed, penalty = (terms * targets[labels]).sum(axis=1), ridge * np.eye(len(weights))

    def evaluated(weights: np.ndarray) -> tuple[np.ndarray, float]:
        scores = patterns.scores(weights)
        return scores, patterns.loss(scores) + ridge * (weights @ weights) / 2

    scores, loss = evaluated(weights)
    for remaining in reversed(range(_MAX_NEWTON_STEPS)):
        probabilities = softmax(scores)
        expected = terms * probabilities[labels]
        weighted = expected * totals
        hessian = same_class * (weighted @ terms.T) - weighted @ expected.T + penalty
        gradient = (observed - weighted.sum(axis=1) - ridge * weights) * is_free
        change = np.linalg.solve(hessian * np.outer(is_free, is_free) + penalty * ~is_free, gradient)
        if change @ gradient < _TOLERANCE or not remaining:
            break
        change /= max(1.0, np.abs(change).max() / 4)
        while (tried := evaluated(weights + change))[1] > loss + _TOLERANCE:
            change /= 2
        weights, (scores, loss) = weights + change, tried
    return Solution(patterns, weights, probabilities, hessian, loss)


def row_derivatives(
    solution: Solution, label: int, targets: np.ndarray, weights: np.ndarray, n_real: int
) -> np.ndarray:
    """What `best_conditions` sums, for a new rule that scores for this class."""
    (terms, labels, _, of_row), own = solution.patterns, solution.probabilities[label]
    cross = terms * solution.probabilities[labels] * ((labels == label)[:, None] - own)
    by_pattern = np.zeros((len(own), -(-(CROSS + len(labels)) // LANES) * LANES), np.float32)
    by_pattern[:, HESSIAN] = own * (1 - own)
    by_pattern[:, CROSS : CROSS + len(labels)] = (
        cross.T @ np.linalg.inv(np.linalg.cholesky(solution.hessian)).T
    )
    derivatives = by_pattern.take(of_row, axis=0)
    derivatives *= weights.astype(np.float32)[:, None]
    derivatives[:, GRADIENT] = targets[label] - weights * own[of_row]
    derivatives[:n_real, REAL] = 1
    return derivatives
