"""How much say each part gets, judged by the votes that it cast on rows it had not seen."""

from typing import NamedTuple

import numpy as np

_NOISE = 0.1  # the share of labels taken as random, so that a few wrong ones cannot set the weights
# Precisions of Gaussian priors: the parts' say is equal and small, and the bias follows the class counts.
_TO_EQUAL, _TO_ZERO, _TO_COUNTS = 4.0, 0.1, 2.0


class Stack(NamedTuple):
    factors: np.ndarray  # for each part's weights
    shares: np.ndarray  # of the say, for each part
    bias: np.ndarray
    is_wrong: np.ndarray  # for each judged row


def softmax(scores: np.ndarray) -> np.ndarray:
    """Over the first axis."""
    odds = np.exp(scores - scores.max(axis=0))
    return odds / odds.sum(axis=0)


def stack(votes: np.ndarray, labels: np.ndarray, class_counts: np.ndarray) -> Stack:
    """A logistic regression on votes[part, class, row], with one non-negative factor for each part."""
    n_parts, n_classes, _ = votes.shape
    means = votes.mean(axis=2)
    features = votes - means[:, :, None]
    features -= features.mean(axis=1, keepdims=True)
    spread = features.std(axis=(1, 2))
    spread[spread < 1e-6] = np.inf
    features /= spread[:, None, None]
    prior = np.log(class_counts + 0.5)
    start = np.append(np.zeros(n_parts), prior)
    penalty = np.diag(np.repeat([_TO_EQUAL + _TO_ZERO, _TO_COUNTS], [n_parts, n_classes]))
    penalty[:n_parts, :n_parts] -= _TO_EQUAL / n_parts
    point = start + np.repeat([0.5 / n_parts, 0], [n_parts, n_classes])
    for _ in range(15):
        gradient, curvature = _slopes(features, labels, point)
        # A log barrier keeps some say for the rules where a handful of rows cannot speak for them.
        total = point[:n_parts].sum() + 1e-3
        gradient[:n_parts] += 1 / total
        curvature[:n_parts, :n_parts] += 1 / total**2
        change = _newton_step(gradient - penalty @ (point - start), curvature + penalty, point[:n_parts])
        point += change / max(1.0, np.abs(change).max(), -2 * change[:n_parts].sum() / total)
        if np.abs(change).max() < 0.02 * min(1.0, total):
            break
    say, bias = np.maximum(point[:n_parts], 0), point[n_parts:]
    scores = np.tensordot(say, features, 1) + bias[:, None]
    sharpness = best_sharpness(scores, labels)
    factors = say / spread
    return Stack(
        sharpness * factors,
        say / (say.sum() or 1.0),
        sharpness * (bias - factors @ means),
        scores.argmax(axis=0) != labels,
    )


def _slopes(features: np.ndarray, labels: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the log likelihood, and the curvature of its expectation-maximisation bound."""
    n_parts, n_classes, n_rows = features.shape
    shares = softmax(np.tensordot(point[:n_parts], features, 1) + point[n_parts:, None])
    own = shares[labels, np.arange(n_rows)]
    trust = own / (own + _NOISE / (1 - _NOISE) / n_classes)
    trusted = shares * trust
    centred = features - np.einsum("pkn,kn->pn", features, shares)[:, None]
    weighted = centred * trusted
    by_class, across = trusted.sum(axis=1), weighted.sum(axis=2)
    gradient = np.append(
        centred[:, labels, np.arange(n_rows)] @ trust, np.bincount(labels, trust, n_classes) - by_class
    )
    within = weighted.reshape(n_parts, -1) @ centred.reshape(n_parts, -1).T
    return gradient, np.block([[within, across], [across.T, np.diag(by_class) - trusted @ shares.T]])


def _newton_step(gradient: np.ndarray, curvature: np.ndarray, say: np.ndarray) -> np.ndarray:
    """Any part whose say would fall below zero is held at zero, and the rest are solved again."""
    change, is_free = np.zeros(len(gradient)), np.ones(len(gradient), bool)
    while True:
        change[is_free] = 0
        change[is_free] = np.linalg.solve(
            curvature[is_free][:, is_free], (gradient - curvature @ change)[is_free]
        )
        worst = (say + change[: len(say)]).argmin()
        if say[worst] + change[worst] >= 0:
            return change
        change[worst], is_free[worst] = -say[worst], False


def best_sharpness(scores: np.ndarray, labels: np.ndarray) -> float:
    """The multiple of the scores with the least log loss. It changes no prediction.

    As in Platt scaling, the labels are smoothed by one row, so that a perfect record gives finite odds.
    """
    smoothing, factor = 1 / (len(labels) + 1), 0.5
    wanted = (1 - smoothing) * scores[labels, np.arange(len(labels))].sum() + smoothing * scores.mean(
        axis=0
    ).sum()
    for _ in range(8):
        shares = softmax(factor * scores)
        expected = (shares * scores).sum(axis=0)
        change = (wanted - expected.sum()) / ((shares * (scores - expected) ** 2).sum() + 1e-9)
        factor = min(max(factor + change, factor / 2), factor * 2)
    return factor
