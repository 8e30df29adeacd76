"""The softmax loss that the additive model and the boosted trees descend.

A row's loss is -log(sum over k of p[k] * likelihood[k]), where likelihood[k] is the chance of its recorded
label if its true class is k. The gradient for class k is then the posterior of k less p[k]. Without label
noise that is the usual log loss; with it, a row that the others contradict loses its pull.

Rows keep the exponentials of their scores, so a step multiplies and no row needs an `exp`. Arrays lie class
by class, which lets the compiler vectorise over the rows for any number of classes.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import unsigned
from selearn.kernels.compiler import step

BLOCK_ROWS = 1024  # whose arrays stay in the processor's fastest cache
_LEAST_ODDS, _MOST_ODDS = np.float32(1e-18), np.float32(1e18)
_ONE = np.float32(1)


class Logistic(NamedTuple):
    """All float32."""

    likelihood: np.ndarray  # (classes, rows)
    weights: np.ndarray  # 0 for a held-out row
    odds: np.ndarray  # (classes, rows)
    gradients: np.ndarray  # of the log likelihood: (outputs, rows), for the classes that a step changes
    hessians: np.ndarray  # the diagonal
    totals: np.ndarray  # scratch, (2, BLOCK_ROWS)


@step
def fill_gradients(rows: Logistic, classes: np.ndarray) -> None:
    prior_scale, posterior_scale = rows.totals[0], rows.totals[1]
    for start in range(0, len(rows.weights), BLOCK_ROWS):
        weights = rows.weights[start : start + BLOCK_ROWS]
        for i in range(len(weights)):
            prior_scale[i] = posterior_scale[i] = 0
        for label in range(len(rows.odds)):
            odds, likelihood = rows.odds[label][start:], rows.likelihood[label][start:]
            for i in range(len(weights)):
                prior_scale[i] += odds[i]
                posterior_scale[i] += odds[i] * likelihood[i]
        for i in range(len(weights)):
            prior_scale[i], posterior_scale[i] = _ONE / prior_scale[i], _ONE / posterior_scale[i]
        for output in range(len(classes)):
            odds, likelihood = rows.odds[classes[output]][start:], rows.likelihood[classes[output]][start:]
            gradients, hessians = rows.gradients[output][start:], rows.hessians[output][start:]
            for i in range(len(weights)):
                gradients[i] = weights[i] * odds[i] * (likelihood[i] * posterior_scale[i] - prior_scale[i])
            for i in range(len(weights)):
                probability = odds[i] * prior_scale[i]
                hessians[i] = weights[i] * probability * (_ONE - probability)


@step
def sum_by(keys: np.ndarray, n_keys: int, rows: Logistic, sums: np.ndarray) -> None:
    """sums[output, key] becomes the gradient and the Hessian of the rows with that key."""
    for output in range(len(sums)):
        gradients, hessians, into = rows.gradients[output], rows.hessians[output], sums[output]
        for key in range(n_keys):
            into[key, 0] = into[key, 1] = 0
        for i in range(len(keys)):
            key = unsigned(keys[i])
            into[key, 0] += gradients[i]
            into[key, 1] += hessians[i]


@step
def multiply_odds(odds: np.ndarray, keys: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(keys)):
        odds[i] = min(max(odds[i] * factors[unsigned(keys[i])], _LEAST_ODDS), _MOST_ODDS)
