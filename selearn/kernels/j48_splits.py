"""C4.5's split of one column in one node, and its choice among the columns.

The gain is measured on the rows whose cell is known, and counts in proportion to their weight. The split
information, by which the gain ratio divides it, takes the other rows as one more branch.
"""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import signed, unsigned
from selearn.kernels.compiler import kernel, step
from selearn.kernels.j48_walk import EPSILON

CANDIDATE = np.dtype([("gain", np.float64), ("ratio", np.float64), ("cut", np.int64)])
NO_GAIN = -1.0  # of a column that offers no split
RESOLUTION = 1e-5  # no threshold falls between numbers that are this close
LARGEST_MINIMUM = 25.0  # the most that a side of a threshold must weigh, unless the user asks for more
BELOW_AVERAGE = 1e-3  # a gain that falls short of the average by no more still counts as average


class Search(NamedTuple):
    min_weight: float
    n_classes: int  # those that have training rows
    values: np.ndarray  # each numeric column's distinct values by rank, end to end
    first_value: np.ndarray  # per column, where its rank 0 is in `values`; -1 for a categorical one
    resolution: np.ndarray  # per column
    in_average: np.ndarray  # per column, whether its gain counts towards the average gain
    x_log_x: np.ndarray  # x log2 x for whole numbers
    sides: np.ndarray  # (4, classes), all zero between uses: the weights left and right, and their x log2 x
    candidates: np.ndarray  # CANDIDATE, per column


@kernel
def list_values(cells: np.ndarray, ranks: np.ndarray, values: np.ndarray) -> float:
    """Fill in a column's value for each rank, and return its resolution.

    Where 99 in 100 of its neighbouring values are too close to tell apart, as in a column of tiny numbers,
    the usual resolution would hide the column from the tree. It then has none.
    """
    for row in range(len(cells)):
        values[ranks[row]] = cells[row]
    n_gaps, n_wide = len(values) - 2, 0
    for rank in range(1, len(values) - 1):
        n_wide += values[rank] + RESOLUTION < values[rank + 1]
    return RESOLUTION if 100 * n_wide > n_gaps else 0.0


@step
def _x_log_x(table: np.ndarray, weight: float) -> float:
    if weight < len(table) and signed(weight) == weight and weight >= 0:
        return table[unsigned(signed(weight))]
    return weight * math.log2(weight) if weight >= EPSILON else 0.0


@step
def _add_known(
    cells: np.ndarray, table: np.ndarray, weights: np.ndarray, terms: np.ndarray
) -> tuple[float, float]:
    """Add up the cells by class. Returns their weight and their sum of x log2 x over the classes."""
    for i in range(len(cells)):
        weights[cells[i].label] += cells[i].weight
    total = all_terms = 0.0
    for label in range(len(weights)):
        terms[label] = _x_log_x(table, weights[label])
        total, all_terms = total + weights[label], all_terms + terms[label]
    return total, all_terms


@step
def score_column(cells: np.ndarray, column: int, total: float, search: Search) -> bool:
    """Fill in the column's candidate from its tallied cells. False if no part of these rows can have one."""
    candidate, table, sides = search.candidates[column], search.x_log_x, search.sides
    first = 0
    while first < len(cells) and cells[first].key == 0:
        first += 1
    cells = cells[first:]
    if len(cells) == 0 or cells[0].key == cells[-1].key:
        return False
    known, terms = _add_known(cells, table, sides[1], sides[3])
    is_numeric = search.first_value[column] >= 0
    if is_numeric:
        gain, size_terms, cut = _split_at_threshold(cells, column, total, known, terms, search)
    else:
        gain, size_terms, cut = _split_by_value(cells, total, known, terms, search)
    for label in range(sides.shape[1]):
        sides[0, label] = sides[1, label] = sides[2, label] = sides[3, label] = 0.0
    information = _x_log_x(table, total) - size_terms - _x_log_x(table, total - known)
    candidate.gain, candidate.cut = gain, cut
    candidate.ratio = gain * total / information if information >= EPSILON else 0.0
    return is_numeric or gain != NO_GAIN


@step
def _split_by_value(
    cells: np.ndarray, total: float, known: float, terms: float, search: Search
) -> tuple[float, float, int]:
    """The gain of a branch for each category, and the sum of x log2 x over the branches' weights."""
    table, weights = search.x_log_x, search.sides[0]
    branch_terms, size_terms, n_heavy, stop = 0.0, 0.0, 0, 0
    while stop < len(cells):
        start, size = stop, 0.0
        while stop < len(cells) and cells[unsigned(stop)].key == cells[unsigned(start)].key:
            weights[cells[unsigned(stop)].label] += cells[unsigned(stop)].weight
            stop += 1
        for i in range(start, stop):
            label = cells[unsigned(i)].label
            size, branch_terms = size + weights[label], branch_terms + _x_log_x(table, weights[label])
            weights[label] = 0.0
        size_terms += _x_log_x(table, size)
        n_heavy += size > search.min_weight - EPSILON
    gained = _x_log_x(table, known) - terms - size_terms + branch_terms
    return NO_GAIN if n_heavy < 2 else (gained / total if gained >= EPSILON else 0.0), size_terms, 0


@step
def _split_at_threshold(
    cells: np.ndarray, column: int, total: float, known: float, terms: float, search: Search
) -> tuple[float, float, int]:
    """As `_split_by_value` for the threshold of highest gain, which is charged for the thresholds tried."""
    table, values = search.x_log_x, search.values[search.first_value[column] :]
    left, right, left_terms, right_terms = search.sides[0], search.sides[1], search.sides[2], search.sides[3]
    resolution = search.resolution[column]
    least = max(search.min_weight, min(0.1 * known / search.n_classes, LARGEST_MINIMUM)) - EPSILON
    before = _x_log_x(table, known) - terms
    best, best_at, best_size_terms, n_tried, on_left = 0.0, -1, 0.0, 0, 0.0
    for i in range(len(cells) - 1):
        label, weight, code, next_code = cells[i].label, cells[i].weight, cells[i].key, cells[i + 1].key
        left[label], right[label], on_left = left[label] + weight, right[label] - weight, on_left + weight
        if known - on_left <= least:
            break
        terms -= left_terms[label] + right_terms[label]
        left_terms[label], right_terms[label] = _x_log_x(table, left[label]), _x_log_x(table, right[label])
        terms += left_terms[label] + right_terms[label]
        if on_left > least and values[code] + resolution < values[next_code]:
            n_tried += 1
            size_terms = _x_log_x(table, on_left) + _x_log_x(table, known - on_left)
            gained = before - size_terms + terms
            if gained > best + EPSILON * total:
                best, best_at, best_size_terms = gained, i, size_terms
    gain = (best - math.log2(n_tried)) / total if best_at >= 0 else NO_GAIN
    if gain < EPSILON:
        return NO_GAIN, 0.0, 0
    below, above = signed(cells[best_at].key), signed(cells[best_at + 1].key)
    return gain, best_size_terms, _rank_at_midpoint(values, below, above, resolution)


@step
def _rank_at_midpoint(values: np.ndarray, below: int, above: int, resolution: float) -> int:
    """The rank of the largest training value that is not above the midpoint, give or take rounding."""
    midpoint = values[below] / 2 + values[above] / 2 + resolution / 10
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (middle, above) if values[middle] <= midpoint else (below, middle)
    return below


@step
def best_column(search: Search) -> int:
    """The first column of highest gain ratio among those of at least average gain, or -1."""
    candidates, gains, n_gains = search.candidates, 0.0, 0
    for column in range(len(candidates)):
        if candidates[column].gain != NO_GAIN and search.in_average[column]:
            gains, n_gains = gains + candidates[column].gain, n_gains + 1
    best, best_ratio = -1, 0.0
    for column in range(len(candidates) if n_gains else 0):
        candidate = candidates[column]
        if candidate.gain >= gains / n_gains - BELOW_AVERAGE and candidate.ratio > best_ratio + EPSILON:
            best, best_ratio = column, candidate.ratio
    return best
