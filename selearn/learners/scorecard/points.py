"""From real weights to small whole points, and the scale that turns their total into a probability."""

from typing import NamedTuple

import numpy as np

from selearn.learners.scorecard.objective import Card, Objective
from selearn.learners.scorecard.regression import Patterns
from selearn.learners.self_tuning.stacking import softmax

_LEAST_SCALE = 1e-3


class Rounded(NamedTuple):
    points: np.ndarray  # for each base, then for each rule
    scale: float
    loss: float


def whole_points(card: Card, objective: Objective) -> Rounded:
    """The smallest points that lose next to nothing, calibrated to the teacher's own probabilities."""
    examples, settings = objective.examples, objective.settings
    patterns, weights = card.solution.patterns, card.solution.weights.copy()
    if card.n_bases > 1:  # only the differences count, and the default class is easiest to read at 0
        weights[: card.n_bases] -= weights[: card.n_bases].max()
    largest = np.abs(card.weights if card.weights.any() else weights).max() or 1.0
    tried = []
    # With no rule, fine base points cost no reader anything.
    for most in range(5 if card.weights.any() else settings.max_points, settings.max_points + 1):
        tried.append(_rounded(patterns, weights, card.n_bases, largest / most, objective))
        if (
            tried[-1].loss
            < patterns.loss(patterns.scores(weights)) + settings.rounding_cost * objective.explained
        ):
            break
    best = min(tried, key=lambda each: each.loss)
    plain = objective.patterns(card.drafts, examples.probabilities * examples.weights)
    scale = _best_scale(plain, plain.scores(best.points), best.scale)
    return best._replace(scale=float(f"{scale:.3g}"))


def _rounded(
    patterns: Patterns, weights: np.ndarray, n_bases: int, scale: float, objective: Objective
) -> Rounded:
    points = np.rint(weights / scale)
    # The bases take up what rounding has added to the mean row's scores.
    totals = patterns.targets.sum(axis=0)
    drift = patterns.scores(weights / scale - points) @ totals
    points[:n_bases] += np.rint(drift[patterns.labels[:n_bases]])
    scores = patterns.scores(points)
    scale = _best_scale(patterns, scores, scale)
    loss = patterns.loss(scale * scores) + objective.penalty(scores[:, patterns.of_row[-1]])
    return Rounded(points + 0.0, scale, loss)


def _best_scale(patterns: Patterns, scores: np.ndarray, scale: float) -> float:
    """Newton's method on the one factor, which changes no prediction."""
    totals, observed = patterns.targets.sum(axis=0), np.vdot(patterns.targets, scores)
    for _ in range(12):
        probabilities = softmax(scale * scores)
        mean = (probabilities * scores).sum(axis=0)
        change = (observed - totals @ mean) / (
            totals @ (probabilities * (scores - mean) ** 2).sum(axis=0) + 1e-12
        )
        scale = max(_LEAST_SCALE, min(max(scale + change, scale / 1.5), scale * 1.5))
        if abs(change) < 1e-3 * scale:
            break
    return scale
