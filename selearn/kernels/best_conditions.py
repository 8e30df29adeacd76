"""The conditions that best extend a rule, found from a histogram of each column.

A row's derivatives are its gradient, its Hessian, 1 if it is a real row, and then its Hessian's cross terms
with the card's weights, whitened. Summed over the rows of a rule, they give the fall in loss that one Newton
step promises from adding that rule and refitting all the other weights: the score test of forward selection.
"""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import unsigned
from selearn.kernels.compiler import kernel, step
from selearn.kernels.simd import lane_adder

GRADIENT, HESSIAN, REAL, CROSS = range(4)
LANES = 8  # a row of derivatives is padded to a multiple of this
MAX_BINS = 256
MAX_SET = 5  # categories in one condition
# A column's results. Those of a categorical one are two sets to be in, and two sets not to be in.
LOW, HIGH, ABSENT, PRESENT = range(4)


class Binned(NamedTuple):
    """Bin 0 holds missing numbers, and the categories that no condition may name."""

    bins: np.ndarray  # uint8 (columns, rows)
    n_bins: np.ndarray
    is_numeric: np.ndarray
    costs: np.ndarray  # (columns, MAX_BINS): taken off the gain, by a threshold's bin or a set's size
    directions: np.ndarray  # 1 if the score may only rise with the column, -1 if only fall, or 0


class Bounds(NamedTuple):
    ridge: float
    max_step: float
    min_rows: float  # real rows that the rule must keep
    sign: int  # that the weight must have, or 0


_add_lanes = lane_adder(LANES)


@step
def _gain(sums: np.ndarray, all_real: float, bounds: Bounds, sign: int) -> float:
    """Zero if the condition keeps too few real rows or all of them, or the weight has the wrong sign."""
    gradient = sums[GRADIENT]
    if not bounds.min_rows <= sums[REAL] < all_real or gradient * sign < 0 or gradient * bounds.sign < 0:
        return 0.0
    explained = 0.0
    for i in range(CROSS, len(sums)):
        explained += sums[i] * sums[i]
    curvature = max(sums[HESSIAN] - explained, 0.0) + bounds.ridge
    size = min(abs(gradient) / curvature, bounds.max_step)
    return size * (abs(gradient) - size * curvature / 2)


@step
def _combine(out: np.ndarray, first: np.ndarray, factor: float, second: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = first[i] + factor * second[i]


@step
def _scan_cuts(
    histogram: np.ndarray, costs: np.ndarray, direction: int, bounds: Bounds, scratch: np.ndarray,
    gains: np.ndarray, choices: np.ndarray,
) -> None:  # fmt: skip
    total, present, low, high = scratch[0], scratch[1], scratch[2], scratch[3]
    _combine(present, total, -1.0, histogram[0])
    gains[ABSENT] = _gain(histogram[0], total[REAL], bounds, 0)
    gains[PRESENT] = _gain(present, total[REAL], bounds, 0)
    _combine(low, total, -1.0, total)
    for cut in range(1, len(histogram) - 1):
        if histogram[cut, HESSIAN] == 0 and costs[cut] > 0:
            continue
        _combine(low, low, 1.0, histogram[cut])
        _combine(high, present, -1.0, low)
        for side in (LOW, HIGH):
            sums, sign = (low, -direction) if side == LOW else (high, direction)
            gain = _gain(sums, total[REAL], bounds, sign) - costs[cut]
            if gain > gains[side]:
                gains[side], choices[side, 0] = gain, cut


@step
def _scan_sets(
    histogram: np.ndarray, costs: np.ndarray, bounds: Bounds, scratch: np.ndarray, members: np.ndarray,
    gains: np.ndarray, choices: np.ndarray,
) -> None:  # fmt: skip
    """Grow one set of categories that want a higher score and one that want a lower, greedily."""
    total, inside, outside = scratch[0], scratch[1], scratch[2]
    for side in range(2):
        _combine(inside, total, -1.0, total)
        for size in range(1, MAX_SET + 1):
            best, best_score = 0, -math.inf
            for category in range(1, len(histogram)):
                is_free = histogram[category, REAL] > 0
                for i in range(size - 1):
                    is_free &= members[i] != category
                gradient = inside[GRADIENT] + histogram[category, GRADIENT]
                hessian = inside[HESSIAN] + histogram[category, HESSIAN] + bounds.ridge
                gradient -= total[GRADIENT] * hessian / (total[HESSIAN] + bounds.ridge)
                score = (1 - 2 * side) * gradient / math.sqrt(hessian)
                if is_free and score > best_score:
                    best, best_score = category, score
            if best == 0:
                break
            members[size - 1] = best
            _combine(inside, inside, 1.0, histogram[best])
            _combine(outside, total, -1.0, inside)
            # `not in` is only worth its double negative where the other categories are more.
            for slot in range(side, 4 if len(histogram) - 1 > 2 * size else 2, 2):
                gain = _gain(inside if slot < 2 else outside, total[REAL], bounds, 0) - costs[size]
                if gain > gains[slot]:
                    gains[slot] = gain
                    for i in range(MAX_SET):
                        choices[slot, i] = members[i] if i < size else 0


@kernel
def best_conditions(
    binned: Binned, rows: np.ndarray, derivatives: np.ndarray, bounds: Bounds, histogram: np.ndarray,
    scratch: np.ndarray, members: np.ndarray, gains: np.ndarray, choices: np.ndarray,
) -> float:  # fmt: skip
    """Fill gains[column, 4], which come as zeros, for a rule that covers `rows`. Returns its own gain.

    choices[column, 4, MAX_SET] gets the last bin below a threshold, or a set's bins padded with zeros.
    `histogram` (MAX_BINS, width), `scratch` (4, width) and `members` (MAX_SET) are scratch.
    """
    width, total = derivatives.shape[1], scratch[0]
    for column in range(len(binned.bins)):
        bins, used = binned.bins[column], histogram[: binned.n_bins[column]]
        for b in range(len(used)):
            for i in range(width):
                used[b, i] = 0
        for i in range(len(rows)):
            row = rows[i]
            at, start = bins[unsigned(row)] * width, row * width
            for block in range(width // LANES):
                _add_lanes(histogram, at + block * LANES, derivatives, start + block * LANES)
        for i in range(width):
            total[i] = 0
        for b in range(len(used)):
            _combine(total, total, 1.0, used[b])
        costs, direction = binned.costs[column], binned.directions[column]
        if binned.is_numeric[column]:
            _scan_cuts(used, costs, direction, bounds, scratch, gains[column], choices[column])
        else:
            _scan_sets(used, costs, bounds, scratch, members, gains[column], choices[column])
    return _gain(total, math.inf, bounds, 0)
