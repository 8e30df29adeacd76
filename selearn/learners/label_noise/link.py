"""The model that tells noise from signal: a softmax of ranked scores, seen through a noise matrix.

Row i has the weight w[i], the recorded label y[i], and for each class k a feature z[k, i]: the normal score
of its rank by its out-of-fold probability of k. With a slope s[k] and a bias b[k] for each class,

    p[:, i] = softmax(s * z[:, i] + b)                 the chances of the true classes
    T = fixed + sum over m of r[m] * pattern[m]        T[k, j] is the chance that class k is recorded as j
    P(y[i]) = sum over k of p[k, i] * T[k, y[i]]       T is the identity for a trusted row

This is the forward correction of Patrini, Rozza, Menon, Nock and Qu (2017), with T fitted too. A pattern is
one way in which labels go wrong, and r[m] > 0 is its rate. `hypotheses` lists the sets of patterns to try.
The softmax runs on towards 0 and 1. So if the labels stop growing purer among the surest rows, only T can
explain that.

`fit_link` maximises the sum of w[i] * log P(y[i]) plus the log priors, over s, b and log r. The priors of s
and b are Gaussian, and draw the slopes together. That of each rate is a gamma distribution. Hypotheses are
compared by their evidence, for which Laplace's approximation integrates over the rates.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selearn.learners.newton import Expansion, maximise, softmax

# Tuned on the development tables.
_RATE_SHAPE, _RATE_SCALE = 2.0, 0.1  # of a rate's gamma prior
_SLOPE_PRECISION, _SLOPE_POOLING, _BIAS_PRECISION = 0.02, 15.0, 0.01  # of Gaussian priors
_LEAST_RIGHT = 0.25  # of a class's labels
_MAX_STEPS, _MAX_HALVINGS, _TOLERANCE = 25, 6, 0.03  # the last is in log likelihood
_TINY = 1e-12
_MAX_CONFUSIONS = 24  # with a rate each; it bounds time and memory
_MANY_CLASSES = 5  # with fewer, each confusion can have a rate of its own
_LEAST_EXCESS = 3  # in standard errors, by which a confusion stands out
# The log prior odds of each kind of noise against none. Tuned on the development tables.
_UNIFORM, _TO_COMMONEST, _TO_NEXT, _OTHER = 0.7, -0.7, -0.3, -2.0


def normal_scores(probabilities: np.ndarray) -> np.ndarray:
    """For each class, the normal quantile of each row's rank by probabilities[class, row].

    Calibrated probabilities have absorbed the noise, and would fit the labels best without any matrix.
    Their ranks have not, and are the same whichever model they come from.
    """
    n_rows, features = probabilities.shape[1], np.empty(probabilities.shape, np.float32)
    for own, into in zip(probabilities, features, strict=True):
        _, position, counts = np.unique(own, return_inverse=True, return_counts=True)
        share = (counts.cumsum() - (counts - 1) / 2) / (n_rows + 1)
        into[:] = (4.91 * (share**0.14 - (1 - share) ** 0.14))[position]  # Tukey's approximation
    return features


class Rows(NamedTuple):
    features: np.ndarray  # (classes, rows)
    labels: np.ndarray
    weights: np.ndarray
    exact: np.ndarray  # whether the label bypasses the matrix

    def take(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(*(each[..., rows] for each in self))

    def likelihood(self, matrix: np.ndarray) -> np.ndarray:
        """[true class, row]: the chance of the row's label."""
        return np.hstack([matrix, np.eye(len(matrix))]).take(self.labels + len(matrix) * self.exact, axis=1)


@dataclass(frozen=True, eq=False)
class Link:
    point: np.ndarray  # the slopes, the biases, and the logs of the rates
    matrix: np.ndarray
    log_evidence: float  # by Laplace's approximation, up to a constant
    rate_covariance: np.ndarray

    @property
    def rates(self) -> np.ndarray:
        return np.exp(self.point[2 * len(self.matrix) :])

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Of the true classes, before the label is seen."""
        return _probabilities(self.point, features)

    def posterior(self, rows: Rows) -> np.ndarray:
        joint = (self.probabilities(rows.features) + _TINY) * rows.likelihood(self.matrix)
        return joint / joint.sum(axis=0)


def fit_link(rows: Rows, fixed: np.ndarray, patterns: np.ndarray, start: np.ndarray) -> Link:
    """The posterior mode, with the outer products of the rows' gradients for a curvature.

    That is the method of Berndt, Hall, Hall and Hausman (1974). `start` is laid out like `Link.point`.
    """
    n_classes, n_link = len(fixed), 2 * len(fixed)
    precision = np.diag(np.repeat([_SLOPE_PRECISION + _SLOPE_POOLING, _BIAS_PRECISION], n_classes))
    precision[:n_classes, :n_classes] -= _SLOPE_POOLING / n_classes
    precision = np.pad(precision / n_classes * 2, (0, len(patterns)))
    effects = patterns.take(rows.labels, axis=2) * ~rows.exact  # [pattern, true class, row]
    base, on_rates = rows.likelihood(fixed), np.arange(n_link, len(precision))

    def matrix_at(point: np.ndarray) -> np.ndarray:
        return fixed + np.einsum("p,pkj->kj", np.exp(point[n_link:]), patterns)

    def expand(point: np.ndarray) -> Expansion:
        if len(patterns) and not _is_plausible(matrix_at(point)):
            return Expansion(np.zeros(len(point)), precision, -np.inf)
        rates, shares = np.exp(point[n_link:]), _probabilities(point, rows.features)
        joint = shares * (base + np.einsum("p,pkn->kn", rates, effects))
        chance = joint.sum(axis=0) + _TINY
        scaled_rates = rates / _RATE_SCALE
        rate_prior = (_RATE_SHAPE * np.log(scaled_rates) - scaled_rates).sum()
        value = rows.weights @ np.log(chance) + rate_prior - point @ precision @ point / 2

        # Each row's gradient, in the slopes, the biases and the logs of the rates.
        residuals = joint / chance - shares
        by_pattern = np.einsum("pkn,kn->pn", effects, shares) * rates[:, None]
        by_row = np.vstack([residuals * rows.features, residuals, by_pattern / chance])
        weighted = by_row * rows.weights
        gradient, curvature = weighted.sum(axis=1) - precision @ point, weighted @ by_row.T + precision
        gradient[n_link:] += _RATE_SHAPE - scaled_rates
        curvature[on_rates, on_rates] += np.maximum(scaled_rates, _RATE_SHAPE)
        return Expansion(gradient, curvature, value)

    def damp(point: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The log of a rate moves by at most 1, and anything else by at most 4."""
        return step / max(1.0, np.abs(step[n_link:]).max(initial=0), np.abs(step).max() / 4)

    point, value, curvature = maximise(
        expand, start, damp=damp, max_steps=_MAX_STEPS, least_decrement=_TOLERANCE, max_tries=_MAX_HALVINGS
    )
    assert value is not None
    covariance = np.linalg.inv(curvature)[n_link:, n_link:]
    evidence = value + np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    rates = np.exp(point[n_link:])
    return Link(point, matrix_at(point), float(evidence), covariance * np.outer(rates, rates))


def _probabilities(point: np.ndarray, features: np.ndarray) -> np.ndarray:
    n_classes = len(features)
    return softmax(point[:n_classes, None] * features + point[n_classes : 2 * n_classes, None])


def _is_plausible(matrix: np.ndarray) -> bool:
    """Each label must be likeliest under its own class, or the classes would only have swapped names."""
    right = matrix.diagonal()
    return bool(right.min() >= _LEAST_RIGHT and (matrix.max(axis=0) <= right).all())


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
