"""Weighing the parts by a logistic regression on their held-out scores."""

from typing import NamedTuple

import numpy as np

from selearn.learners.self_tuning.hyperparameters import StackingSettings

_MAX_NEWTON_STEPS = 15
_RECALIBRATION_RIDGE = 0.5  # keeps the bias of a class with few rows finite


class Stack(NamedTuple):
    factors: np.ndarray  # for each part's scores
    shares: np.ndarray  # of the weight, for each part
    bias: np.ndarray


def softmax(scores: np.ndarray) -> np.ndarray:
    """Over the first axis."""
    odds = np.exp(scores - scores.max(axis=0))
    return odds / odds.sum(axis=0)


def stack(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, prior: np.ndarray, settings: StackingSettings
) -> Stack:
    """A non-negative factor for each part of scores[part, class, row], and a bias near the `prior` shares."""
    n_parts, n_classes, _ = scores.shape
    means = scores @ weights / weights.sum()
    features = scores - means[:, :, None]
    features -= features.mean(axis=1, keepdims=True)
    spread = features.std(axis=(1, 2))
    spread[spread < 1e-6] = np.inf
    features /= spread[:, None, None]
    start = np.append(np.zeros(n_parts), np.log(prior))
    precisions = settings.to_equal + settings.to_zero, settings.to_class_shares
    penalty = np.diag(np.repeat(precisions, [n_parts, n_classes]))
    penalty[:n_parts, :n_parts] -= settings.to_equal / n_parts
    point = start + np.repeat([0.5 / n_parts, 0], [n_parts, n_classes])
    for _ in range(_MAX_NEWTON_STEPS):
        gradient, hessian = _derivatives(features, labels, weights, point, settings.label_noise)
        # A log barrier keeps some weight for the parts where a handful of rows cannot speak for them.
        total = point[:n_parts].sum() + 1e-3
        gradient[:n_parts] += 1 / total
        hessian[:n_parts, :n_parts] += 1 / total**2
        change = _newton_step(gradient - penalty @ (point - start), hessian + penalty, point[:n_parts])
        point += change / max(1.0, np.abs(change).max(), -2 * change[:n_parts].sum() / total)
        if np.abs(change).max() < 0.02 * min(1.0, total):
            break
    coefficients, bias = np.maximum(point[:n_parts], 0), point[n_parts:]
    scale = inverse_temperature(np.tensordot(coefficients, features, 1) + bias[:, None], labels, weights)
    factors = coefficients / spread
    return Stack(
        scale * factors, coefficients / (coefficients.sum() or 1.0), scale * (bias - factors @ means)
    )


def _derivatives(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, point: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the log likelihood, and the Hessian of its expectation-maximisation bound."""
    n_parts, n_classes, n_rows = features.shape
    shares = softmax(np.tensordot(point[:n_parts], features, 1) + point[n_parts:, None])
    own = shares[labels, np.arange(n_rows)]
    trust = weights * own / (own + noise / (1 - noise) / n_classes + 1e-30)  # that the label is no noise
    trusted = shares * trust
    centred = features - np.einsum("pkn,kn->pn", features, shares)[:, None]
    weighted = centred * trusted
    by_class, across = trusted.sum(axis=1), weighted.sum(axis=2)
    gradient = np.append(
        centred[:, labels, np.arange(n_rows)] @ trust, np.bincount(labels, trust, n_classes) - by_class
    )
    within = weighted.reshape(n_parts, -1) @ centred.reshape(n_parts, -1).T
    return gradient, np.block([[within, across], [across.T, np.diag(by_class) - trusted @ shares.T]])


def _newton_step(gradient: np.ndarray, hessian: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Any coefficient that would fall below zero is held at zero, and the rest are solved again."""
    change, is_free = np.zeros(len(gradient)), np.ones(len(gradient), bool)
    while True:
        change[is_free] = 0
        change[is_free] = np.linalg.solve(
            hessian[is_free][:, is_free], (gradient - hessian @ change)[is_free]
        )
        worst = (coefficients + change[: len(coefficients)]).argmin()
        if coefficients[worst] + change[worst] >= 0:
            return change
        change[worst], is_free[worst] = -coefficients[worst], False


def inverse_temperature(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The multiple of scores[class, row] with the least log loss. It changes no prediction.

    As in Platt scaling, the labels are smoothed by one row, so that a perfect record gives finite odds.
    """
    smoothing, factor = 1 / (weights.sum() + 1), 1.0
    wanted = weights @ (
        (1 - smoothing) * scores[labels, np.arange(len(labels))] + smoothing * scores.mean(axis=0)
    )
    for _ in range(10):
        shares = softmax(factor * scores)
        expected = (shares * scores).sum(axis=0)
        change = (wanted - weights @ expected) / (
            weights @ (shares * (scores - expected) ** 2).sum(axis=0) + 1e-9
        )
        factor = min(max(factor + change, factor / 1.5), factor * 2)
        if abs(change) < 1e-3 * factor:
            break
    return float(factor)


def recalibrated(weighed: Stack, scores: np.ndarray, targets: np.ndarray, recorded: np.ndarray) -> Stack:
    """The stack with the temperature and bias that suit `targets`, as its own suit the `recorded` labels.

    All three are [class, row], and the last two hold each row's weight. Equal ones change nothing.
    """
    n_classes = len(scores)
    weights, centred = targets.sum(axis=0), scores - scores.mean(axis=0)
    summed = lambda shares: np.append((shares * centred).sum(), shares.sum(axis=1))
    # What the stack's priors and smoothing left unfitted stays unfitted.
    slack = summed(softmax(centred) * recorded.sum(axis=0) - recorded)
    wanted, point = summed(targets) + slack, np.append(1.0, np.zeros(n_classes))
    for _ in range(_MAX_NEWTON_STEPS):
        shares = softmax(point[0] * centred + point[1:, None])
        weighted, deviations = shares * weights, centred - (shares * centred).sum(axis=0)
        across = (weighted * deviations).sum(axis=1)
        hessian = np.block([
            [(weighted * deviations**2).sum(), across],
            [across[:, None], np.diag(weighted.sum(axis=1)) - weighted @ shares.T],
        ])  # fmt: skip
        gradient = wanted - summed(weighted) - _RECALIBRATION_RIDGE * (point - np.eye(len(point))[0])
        change = np.linalg.solve(hessian + _RECALIBRATION_RIDGE * np.eye(len(point)), gradient)
        point += change / max(1.0, np.abs(change[1:]).max(), abs(change[0]) / point[0] * 2)
        if np.abs(change).max() < 0.01:
            break
    return Stack(point[0] * weighed.factors, weighed.shares, point[0] * weighed.bias + point[1:])
