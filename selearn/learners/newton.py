"""The damped Newton's method and the temperature fit with which the learners fit their softmax models.

Scores and targets lie [class, row]. A column of targets sums to its row's weight.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Expansion(NamedTuple):
    """An objective near a point: value + gradient·step - step·curvature·step / 2."""

    gradient: np.ndarray
    curvature: np.ndarray  # minus the Hessian, or a positive definite stand-in for that
    value: float | None = None  # without one, steps are taken unchecked


class Optimum(NamedTuple):
    point: np.ndarray
    value: float | None  # at the point, unless `is_last` ended the search
    curvature: np.ndarray  # from which the last step was proposed


def newton_step(point: np.ndarray, here: Expansion) -> np.ndarray:
    return np.linalg.solve(here.curvature, here.gradient)


def maximise(
    expand: Callable[[np.ndarray], Expansion],
    start: np.ndarray,
    *,
    damp: Callable[[np.ndarray, np.ndarray], np.ndarray],
    max_steps: int,
    propose: Callable[[np.ndarray, Expansion], np.ndarray] = newton_step,
    least_decrement: float = -np.inf,
    is_last: Callable[[np.ndarray, np.ndarray], bool] = lambda point, step: False,
    max_tries: int = 50,
    slack: float = 0.0,
) -> Optimum:
    """Damped Newton's method (Boyd and Vandenberghe, Convex Optimization, 9.5).

    Far from the optimum a softmax is nearly flat, and a full step overshoots. So `damp(point, step)` first
    shortens the proposed step. It is then halved until the value rises, or falls by less than `slack`.

    The search ends after `max_steps`, after `max_tries` at one step, or by either of two rules:
    - before a step whose decrement, step·gradient, is below `least_decrement`. That is twice the gain that
      the step promises.
    - after a step for which `is_last(point, step)` holds. This spares an expansion at the final point.
    """
    point, here = start, expand(start)
    curvature = here.curvature
    for _ in range(max_steps):
        proposed, curvature = propose(point, here), here.curvature
        if proposed @ here.gradient < least_decrement:
            break
        step = damp(point, proposed)
        if is_last(point, proposed):
            return Optimum(point + step, None, curvature)
        for _ in range(max_tries):
            there = expand(point + step)
            if there.value is None or here.value is None or there.value > here.value - slack:
                break
            step = step / 2
        else:
            break
        point, here = point + step, there
    return Optimum(point, here.value, curvature)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Over the first axis."""
    odds = np.exp(scores - scores.max(axis=0))
    return odds / odds.sum(axis=0)


def inverse_temperature(
    scores: np.ndarray,
    targets: np.ndarray,
    *,
    max_steps: int,
    max_growth: float,
    start: float = 1.0,
    least: float = 0.0,
) -> float:
    """The factor t that maximises the sum of targets * log softmax(t * scores). It changes no prediction.

    This is temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017). The slope in t is the targets' total
    score less that which the softmax expects, and the curvature is the variance of the scores under it.
    A step multiplies t by at least 2/3 and at most `max_growth`, so t stays positive and finite.
    """
    weights, observed = targets.sum(axis=0), np.vdot(targets, scores)

    def expand(factor: np.ndarray) -> Expansion:
        probabilities = softmax(factor * scores)
        mean = (probabilities * scores).sum(axis=0)
        variance = (probabilities * (scores - mean) ** 2).sum(axis=0)
        return Expansion(np.array([observed - weights @ mean]), np.array([[weights @ variance + 1e-12]]))

    def damp(factor: np.ndarray, step: np.ndarray) -> np.ndarray:
        return np.maximum((factor + step).clip(factor / 1.5, factor * max_growth), least) - factor

    best = maximise(
        expand,
        np.array([start]),
        damp=damp,
        max_steps=max_steps,
        is_last=lambda factor, step: abs(step[0]) < 1e-3 * (factor[0] + step[0]),
    )
    return float(best.point[0])
