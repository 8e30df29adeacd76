"""Class probabilities under weighted rules, and the weights that fit them best."""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import lowest_bit, without_lowest
from selearn.kernels.compiler import kernel, step
from selearn.kernels.cover import cover_of

LONGEST_STEP = 1.5  # beyond this a Newton step leaves the region that its curvature describes


class Odds(NamedTuple):
    """P(class | row) = of_class[class, row] / total[row], so a vote costs no exponential per row."""

    of_class: np.ndarray
    total: np.ndarray


@step
def row_at(w: int, word: np.uint64) -> np.uint64:
    return np.uint64(w * 64 + lowest_bit(word))


@step
def add_vote(odds: Odds, cover: np.ndarray, label: int, weight: float) -> None:
    growth, of_class = math.expm1(weight), odds.of_class[label]
    for w in range(len(cover)):
        word = cover[w]
        while word:
            row = row_at(w, word)
            change = of_class[row] * growth
            of_class[row] += change
            odds.total[row] += change
            word = without_lowest(word)


@kernel
def descend(
    masks: np.ndarray, starts: np.ndarray, members: np.ndarray, prediction: np.ndarray, weight: np.ndarray,
    floor: float, ridge: float, targets: np.ndarray, odds: Odds, cover: np.ndarray,
) -> float:  # fmt: skip
    """One Newton step for each weight in turn, on cross-entropy to targets[class, row] + ridge * weight² / 2.

    `odds` holds the votes of `weight` before and after. Returns the fall in loss that the steps expected.
    """
    fall = 0.0
    for rule in range(len(prediction)):
        cover_of(cover, masks, members[starts[rule] : starts[rule + 1]])
        label, gradient, curvature = prediction[rule], -ridge * weight[rule], ridge
        for w in range(len(cover)):
            word = cover[w]
            while word:
                row = row_at(w, word)
                share = min(odds.of_class[label, row] / odds.total[row], 1.0)
                gradient += targets[label, row] - share
                curvature += share * (1 - share)
                word = without_lowest(word)
        change = min(max(gradient / curvature, -LONGEST_STEP, floor - weight[rule]), LONGEST_STEP)
        if change != 0:
            weight[rule] += change
            fall += change * (gradient - change * curvature / 2)
            add_vote(odds, cover, label, change)
    return fall
