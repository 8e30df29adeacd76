"""Weighing the parts by a logistic regression on their held-out scores.

This is stacked generalisation (Wolpert, 1992), with non-negative coefficients as in Breiman's stacked
regressions (1996). Row i has the weight w[i] and the label y[i], one of K classes. f[p, k, i] is part p's
score for class k, centred and scaled to unit variance. With a coefficient a[p] >= 0 for each part and a bias
b[k] for each class, the model is

    q[:, i] = softmax(sum over p of a[p] * f[p, :, i] + b).

`stack` maximises the following, where e, to_equal, to_zero and to_class_shares are `StackingSettings`:

    sum over i of w[i] * log((1 - e) * q[y[i], i] + e / K)     a share e of the labels is taken as random
    - to_equal * |a - mean(a)|² / 2 - to_zero * |a|² / 2
    - to_class_shares * |b - log(prior)|² / 2
    + log(sum(a) + 0.001)                                      a few rows cannot silence all the parts

Allowing for random labels sharpens q, so a temperature then calibrates it to the labels as they are.
"""

from typing import NamedTuple

import numpy as np

from selearn.learners.newton import Expansion, inverse_temperature, maximise, softmax
from selearn.learners.self_tuning.hyperparameters import StackingSettings

_MAX_NEWTON_STEPS = 15
_RECALIBRATION_RIDGE = 0.5  # keeps the bias of a class with few rows finite


class Stack(NamedTuple):
    factors: np.ndarray  # for each part's scores
    shares: np.ndarray  # of the weight, for each part
    bias: np.ndarray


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
    recorded = (labels == np.arange(n_classes)[:, None]) * weights

    point = _most_probable(features, recorded, prior, settings)
    coefficients, bias = np.maximum(point[:n_parts], 0), point[n_parts:]
    # As in Platt scaling, the labels are smoothed by one row, so that a perfect record gives finite odds.
    smoothing = 1 / (weights.sum() + 1)
    smoothed = (1 - smoothing) * recorded + smoothing * weights / n_classes
    stacked = _scores(features, np.append(coefficients, bias))
    scale = inverse_temperature(stacked, smoothed, max_steps=10, max_growth=2)
    factors = coefficients / spread
    return Stack(
        scale * factors, coefficients / (coefficients.sum() or 1.0), scale * (bias - factors @ means)
    )


def _most_probable(
    features: np.ndarray, recorded: np.ndarray, prior: np.ndarray, settings: StackingSettings
) -> np.ndarray:
    """The coefficients a, followed by the biases b, that maximise the objective above.

    Its likelihood is not concave, so the curvature is that of its expectation-maximisation bound: an
    ordinary softmax regression in which each row counts by the chance that its label is not a random one.
    """
    n_parts, n_classes, _ = features.shape
    prior_mean = np.append(np.zeros(n_parts), np.log(prior))
    precisions = settings.to_equal + settings.to_zero, settings.to_class_shares
    precision = np.diag(np.repeat(precisions, [n_parts, n_classes]))
    precision[:n_parts, :n_parts] -= settings.to_equal / n_parts
    by_chance = settings.label_noise / (1 - settings.label_noise) / n_classes + 1e-30

    def total(point: np.ndarray) -> float:
        return point[:n_parts].sum() + 1e-3

    def expand(point: np.ndarray) -> Expansion:
        probabilities = softmax(_scores(features, point))
        targets = recorded * probabilities / (probabilities + by_chance)
        gradient, curvature = _derivatives(features, probabilities, targets)
        gradient[:n_parts] += 1 / total(point)
        curvature[:n_parts, :n_parts] += 1 / total(point) ** 2
        return Expansion(gradient - precision @ (point - prior_mean), curvature + precision)

    def damp(point: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Nothing moves by more than 1, and the sum of the coefficients is at most halved."""
        return step / max(1.0, np.abs(step).max(), -2 * step[:n_parts].sum() / total(point))

    return maximise(
        expand,
        prior_mean + np.repeat([0.5 / n_parts, 0], [n_parts, n_classes]),
        damp=damp,
        max_steps=_MAX_NEWTON_STEPS,
        propose=lambda point, here: _non_negative_step(point[:n_parts], here),
        is_last=lambda point, step: np.abs(step).max() < 0.02 * min(1.0, total(point)),
    ).point


def _non_negative_step(coefficients: np.ndarray, here: Expansion) -> np.ndarray:
    """Any coefficient that would fall below zero is held at zero, and the rest are solved again."""
    gradient, curvature, _ = here
    step, is_free = np.zeros(len(gradient)), np.ones(len(gradient), bool)
    while True:
        step[is_free] = 0
        remaining = gradient - curvature @ step
        step[is_free] = np.linalg.solve(curvature[is_free][:, is_free], remaining[is_free])
        worst = (coefficients + step[: len(coefficients)]).argmin()
        if coefficients[worst] + step[worst] >= 0:
            return step
        step[worst], is_free[worst] = -coefficients[worst], False


def recalibrated(weighed: Stack, scores: np.ndarray, targets: np.ndarray, recorded: np.ndarray) -> Stack:
    """The stack with the temperature and bias that suit `targets`, as its own suit the `recorded` labels.

    All three are [class, row], and the last two hold each row's weight. With x = (t, c), x0 = (1, 0) and
    L(x, T) = the sum of T * log softmax(t * scores + c), it maximises

        L(x, targets) - x · (the gradient of L(x0, recorded)) - ridge * |x - x0|² / 2.

    By the second term, what the stack's priors and smoothing left unfitted stays so. Targets that equal the
    recorded labels then change nothing.
    """
    features = (scores - scores.mean(axis=0))[None]
    unchanged = np.append(1.0, np.zeros(len(scores)))
    unfitted, _ = _derivatives(features, softmax(features[0]), recorded)
    precision = _RECALIBRATION_RIDGE * np.eye(len(unchanged))

    def expand(point: np.ndarray) -> Expansion:
        gradient, curvature = _derivatives(features, softmax(_scores(features, point)), targets)
        return Expansion(gradient - unfitted - precision @ (point - unchanged), curvature + precision)

    def damp(point: np.ndarray, step: np.ndarray) -> np.ndarray:
        """No bias moves by more than 1, and the factor by no more than half of itself."""
        return step / max(1.0, np.abs(step[1:]).max(), 2 * abs(step[0]) / point[0])

    best = maximise(
        expand,
        unchanged,
        damp=damp,
        max_steps=_MAX_NEWTON_STEPS,
        is_last=lambda point, step: np.abs(step).max() < 0.01,
    )
    factor, bias = best.point[0], best.point[1:]
    return Stack(factor * weighed.factors, weighed.shares, factor * weighed.bias + bias)


def _scores(features: np.ndarray, point: np.ndarray) -> np.ndarray:
    """[class, row], where `point` is a coefficient for each part and then a bias for each class."""
    return np.tensordot(point[: len(features)], features, 1) + point[len(features) :, None]


def _derivatives(
    features: np.ndarray, probabilities: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and curvature of the sum of targets * log(probabilities), in the point of `_scores`."""
    n_parts, expected = len(features), probabilities * targets.sum(axis=0)
    centred = features - np.einsum("pkn,kn->pn", features, probabilities)[:, None]
    weighted, flat = centred * expected, centred.reshape(n_parts, -1)
    by_class, across = expected.sum(axis=1), weighted.sum(axis=2)
    gradient = np.append(flat @ targets.ravel(), targets.sum(axis=1) - by_class)
    among_parts = weighted.reshape(n_parts, -1) @ flat.T
    among_classes = np.diag(by_class) - expected @ probabilities.T
    return gradient, np.block([[among_parts, across], [across.T, among_classes]])
