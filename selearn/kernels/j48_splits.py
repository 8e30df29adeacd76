"""C4.5's split of one column in one node, and its choice among the columns.

The gain is measured on the rows whose cell is known, and counts in proportion to their weight. The split
information, by which the gain ratio divides it, takes the other rows as one more branch.
"""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import ZERO, bit, lowest_bit, signed, unsigned, unsigned32, without_lowest
from selearn.kernels.compiler import kernel, step
from selearn.kernels.j48_walk import EPSILON
from selearn.kernels.splits import put

ENTRY = np.dtype([("weight", np.float64), ("key", np.uint32), ("label", np.uint16)], align=True)
CANDIDATE = np.dtype([("gain", np.float64), ("ratio", np.float64), ("cut", np.int64)])
NO_GAIN = -1.0  # of a column that offers no split
RESOLUTION = 1e-5  # no threshold falls between numbers that are this close
LARGEST_MINIMUM = 25.0  # the most that a side of a threshold must weigh, unless the user asks for more
BELOW_AVERAGE = 1e-3  # a gain that falls short of the average by no more still counts as average
LN2 = math.log(2)
# For each class: its weight in one branch, its weight in all branches, 1 over that, and its x log2 x terms.
BRANCH, KNOWN, INVERSE, TERMS = range(4)


class Tally(NamedTuple):
    """Scratch arrays. All but `cells` are zero between uses."""

    cells: np.ndarray  # ENTRY, with a code as the key
    weights: np.ndarray  # per code and class
    places: np.ndarray  # per code
    seen: np.ndarray  # a bit per code
    seen_words: np.ndarray  # a bit per word of `seen`


def make_tally(n_entries: int, n_codes: int) -> Tally:
    return Tally(
        cells=np.empty(n_entries + 1, ENTRY),
        weights=np.zeros(3 * n_entries + 32),
        places=np.zeros(n_codes, np.uint32),
        seen=np.zeros(n_codes // 64 + 1, np.uint64),
        seen_words=np.zeros(n_codes // 4096 + 1, np.uint64),
    )


@step
def tally_known(
    entries: np.ndarray, codes: np.ndarray, n_codes: int, n_classes: int, work: Tally
) -> tuple[int, int]:
    """Write the entries to `work.cells` by code, and return where the known ones start and stop."""
    if n_codes * n_classes <= 3 * len(entries) + 32:
        return _add_up(entries, codes, n_codes, n_classes, work)
    return _sort(entries, codes, n_codes, work)


@step
def _add_up(
    entries: np.ndarray, codes: np.ndarray, n_codes: int, n_classes: int, work: Tally
) -> tuple[int, int]:
    """One cell for each code and class that occur together."""
    weights, n_cells = work.weights, 0
    for i in range(len(entries)):
        weights[codes[entries[i].key] * unsigned32(n_classes) + entries[i].label] += entries[i].weight
    for code in range(n_codes):
        for label in range(n_classes):
            slot = unsigned(code * n_classes + label)
            put(work.cells, n_cells, code, label, weights[slot])
            n_cells += (weights[slot] > 0) & (code > 0)
            weights[slot] = 0.0
    return 0, n_cells


@step
def _sort(entries: np.ndarray, codes: np.ndarray, n_codes: int, work: Tally) -> tuple[int, int]:
    """A counting sort that reads the codes that occur off a two-level bitset."""
    places, cells = work.places, work.cells
    for i in range(len(entries)):
        code = codes[entries[i].key]
        places[code] += 1
        work.seen[code >> 6] |= bit(code)
        work.seen_words[code >> 12] |= bit(code >> 6)
    n_missing, place = signed(places[0]), 0
    for group in range(n_codes // 4096 + 1):
        words, work.seen_words[group] = work.seen_words[group], ZERO
        while words:
            word = unsigned32(group * 64 + lowest_bit(words))
            present, work.seen[word], words = work.seen[word], ZERO, without_lowest(words)
            while present:
                code, present = unsigned32(word * 64 + lowest_bit(present)), without_lowest(present)
                places[code], place = place, place + places[code]
    for i in range(len(entries)):
        code = codes[entries[i].key]
        put(cells, places[code], code, entries[i].label, entries[i].weight)
        places[code] += 1
    for i in range(len(entries)):
        places[cells[i].key] = 0
    return n_missing, len(entries)


class Search(NamedTuple):
    min_weight: float
    n_classes: int  # those that have training rows
    values: np.ndarray  # each numeric column's distinct values by rank, end to end
    first_value: np.ndarray  # per column, where its rank 0 is in `values`; -1 for a categorical one
    resolution: np.ndarray  # per column
    in_average: np.ndarray  # per column, whether its gain counts towards the average gain
    by_class: np.ndarray  # (4, classes), by the rows named above; the first two are zero between uses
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
def _x_log_x(weight: float) -> float:
    return weight * math.log2(weight) if weight >= EPSILON else 0.0


@step
def _add_known(cells: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Add up the cells by class. Returns their weight, and that times their entropy."""
    for i in range(len(cells)):
        weights[cells[i].label] += cells[i].weight
    known = terms = 0.0
    for label in range(len(weights)):
        known, terms = known + weights[label], terms + _x_log_x(weights[label])
    return known, _x_log_x(known) - terms


@step
def score_column(cells: np.ndarray, column: int, total: float, search: Search) -> bool:
    """Fill in the column's candidate from its known cells. False if no part of these rows can have one."""
    candidate, by_class = search.candidates[column], search.by_class
    if len(cells) == 0 or cells[0].key == cells[-1].key:
        return False
    known, before = _add_known(cells, by_class[KNOWN])
    is_numeric = search.first_value[column] >= 0
    if is_numeric:
        gain, size_terms, cut = _split_at_threshold(cells, column, total, known, before, search)
    else:
        gain, size_terms, cut = _split_by_value(cells, total, known, before, search)
    for label in range(by_class.shape[1]):
        by_class[BRANCH, label] = by_class[KNOWN, label] = 0.0
    information = _x_log_x(total) - size_terms - _x_log_x(total - known)
    candidate.gain, candidate.cut = gain, cut
    candidate.ratio = gain * total / information if information >= EPSILON else 0.0
    return is_numeric or gain != NO_GAIN


@step
def _split_by_value(
    cells: np.ndarray, total: float, known: float, before: float, search: Search
) -> tuple[float, float, int]:
    """The gain of a branch for each category, and the sum of x log2 x over the branches' weights."""
    weights = search.by_class[BRANCH]
    branch_terms, size_terms, n_heavy, stop = 0.0, 0.0, 0, 0
    while stop < len(cells):
        start, size = stop, 0.0
        while stop < len(cells) and cells[unsigned(stop)].key == cells[unsigned(start)].key:
            weights[cells[unsigned(stop)].label] += cells[unsigned(stop)].weight
            stop += 1
        for i in range(start, stop):
            label = cells[unsigned(i)].label
            size, branch_terms = size + weights[label], branch_terms + _x_log_x(weights[label])
            weights[label] = 0.0
        size_terms += _x_log_x(size)
        n_heavy += size > search.min_weight - EPSILON
    gained = before - size_terms + branch_terms
    return NO_GAIN if n_heavy < 2 else (gained / total if gained >= EPSILON else 0.0), size_terms, 0


@step
def _split_at_threshold(
    cells: np.ndarray, column: int, total: float, known: float, before: float, search: Search
) -> tuple[float, float, int]:
    """As `_split_by_value` for the threshold of highest gain, which is charged for the thresholds tried.

    The weight times the gain, in nats, is at most Pearson's chi-square, which needs no logarithm. So the gain
    is worked out only where that bound passes both the best gain and the charge so far.
    """
    values, resolution = search.values[search.first_value[column] :], search.resolution[column]
    left, inverse = search.by_class[BRANCH], search.by_class[INVERSE]
    for label in range(len(inverse)):
        inverse[label] = 1 / search.by_class[KNOWN, label]
    least = max(search.min_weight, min(0.1 * known / search.n_classes, LARGEST_MINIMUM)) - EPSILON
    best, best_at, best_size_terms, n_tried, to_beat = 0.0, -1, 0.0, 0, 0.0
    on_left, squares, terms, n_in_terms = 0.0, 0.0, 0.0, 0
    for i in range(len(cells) - 1):
        label, weight, code, next_code = cells[i].label, cells[i].weight, cells[i].key, cells[i + 1].key
        squares += weight * (2 * left[label] + weight) * inverse[label]
        left[label], on_left = left[label] + weight, on_left + weight
        on_right = known - on_left
        if on_right <= least:
            break
        is_threshold = (on_left > least) & (values[code] + resolution < values[next_code])
        n_tried += is_threshold
        if is_threshold & ((squares * known - on_left * on_left) * known > to_beat * on_left * on_right):
            terms = _update_terms(cells[n_in_terms : i + 1], terms, n_in_terms == 0, search.by_class)
            n_in_terms, size_terms = i + 1, _x_log_x(on_left) + _x_log_x(on_right)
            gained = before - size_terms + terms
            if gained > best + EPSILON * total:
                best, best_at, best_size_terms = gained, i, size_terms
            to_beat = max(best * LN2, math.log(n_tried))
    gain = (best - math.log2(n_tried)) / total if best_at >= 0 else NO_GAIN
    if gain < EPSILON:
        return NO_GAIN, 0.0, 0
    below, above = signed(cells[best_at].key), signed(cells[best_at + 1].key)
    return gain, best_size_terms, _rank_at_midpoint(values, below, above, resolution)


@step
def _update_terms(moved: np.ndarray, terms: float, is_first: bool, by_class: np.ndarray) -> float:
    """The sum of x log2 x over the classes on both sides, from what it was before these cells moved left."""
    left, known, of_class = by_class[BRANCH], by_class[KNOWN], by_class[TERMS]
    afresh = is_first or len(moved) >= len(left)
    terms = 0.0 if afresh else terms
    for i in range(len(left) if afresh else len(moved)):
        label = unsigned(i if afresh else signed(moved[i].label))
        terms -= 0.0 if afresh else of_class[label]
        of_class[label] = _x_log_x(left[label]) + _x_log_x(known[label] - left[label])
        terms += of_class[label]
    return terms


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
