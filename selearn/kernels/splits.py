"""The best split of one column in one node.

Columns are ranked once, so a cell is a small integer, with 0 for missing. A node's rows are put in the
order of those codes in linear time, and one pass over them scores every threshold.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import ZERO, bit, lowest_bit, signed, unsigned, unsigned32, without_lowest
from selearn.kernels.compiler import step
from selearn.kernels.criteria import (
    GAIN,
    NO_SPLIT,
    TIE,
    NodeStats,
    Scoring,
    beats,
    branch_purity,
    cell_term,
    merit,
    score,
    x_log_x,
)
from selearn.kernels.nodes import ABSENT, HIGH

# `weight` rows of one class. The key is a row's number while it is in a node, and a code once tallied.
ENTRY = np.dtype([("key", np.uint32), ("weight", np.uint32), ("label", np.uint16)])
ALL_PRESENT = 2**32 - 1  # as the highest code of the first branch: present against missing
FEW_ROWS = 8  # up to here, insertion is the fastest sort


class Workspace(NamedTuple):
    """Scratch arrays. `slots`, `seen` and `seen_words` are all zero between uses."""

    cells: np.ndarray  # ENTRY
    slots: np.ndarray  # per code and class, a count; or per code, the last entry with it, from 1
    earlier: np.ndarray  # per entry, the one before it with the same code, from 1
    seen: np.ndarray  # a bit per code
    seen_words: np.ndarray  # a bit per word of `seen`
    left: np.ndarray  # per class
    right: np.ndarray


class Split(NamedTuple):
    score: float
    below: int  # the codes on either side of a numeric threshold
    above: int
    missing: int  # the branch of missing numbers


def make_workspace(n_entries: int, n_codes: int, n_classes: int) -> Workspace:
    return Workspace(
        cells=np.empty(n_entries + 1, ENTRY),
        slots=np.zeros(max(n_codes, n_entries + 32), np.uint32),
        earlier=np.empty(n_entries, np.uint32),
        seen=np.zeros(n_codes // 64 + 1, np.uint64),
        seen_words=np.zeros(n_codes // 4096 + 1, np.uint64),
        left=np.zeros(n_classes, np.int64),
        right=np.zeros(n_classes, np.int64),
    )


@step
def tally(entries: np.ndarray, codes: np.ndarray, n_codes: int, work: Workspace) -> int:
    """Write the node's rows to `work.cells` in the order of their codes, and return the number of cells."""
    if n_codes * len(work.left) <= len(entries) + 8:
        return _count_codes(entries, codes, n_codes, work)
    if len(entries) <= FEW_ROWS:
        return _insert_in_order(entries, codes, work.cells)
    return _chain_codes(entries, codes, n_codes, work)


@step
def put(cells: np.ndarray, position: int, key: int, label: int, weight: int) -> None:
    cell = cells[unsigned(position)]
    cell.key, cell.label, cell.weight = key, label, weight


@step
def _count_codes(entries: np.ndarray, codes: np.ndarray, n_codes: int, work: Workspace) -> int:
    n_classes, slots = len(work.left), work.slots
    for i in range(len(entries)):
        entry = entries[i]
        slots[codes[entry.key] * unsigned32(n_classes) + entry.label] += entry.weight
    n_cells = 0
    for code in range(n_codes):
        for label in range(n_classes):
            slot = unsigned(code * n_classes + label)
            put(work.cells, n_cells, code, label, slots[slot])
            n_cells += slots[slot] > 0
            slots[slot] = 0
    return n_cells


@step
def _insert_in_order(entries: np.ndarray, codes: np.ndarray, cells: np.ndarray) -> int:
    for i in range(len(entries)):
        code, position = codes[entries[i].key], i
        while position > 0 and cells[position - 1].key > code:
            cells[position] = cells[position - 1]
            position -= 1
        put(cells, position, code, entries[i].label, entries[i].weight)
    return len(entries)


@step
def _chain_codes(entries: np.ndarray, codes: np.ndarray, n_codes: int, work: Workspace) -> int:
    """Chain the entries that share a code, then read the codes that occur off a two-level bitset."""
    for i in range(len(entries)):
        code = codes[entries[i].key]
        work.earlier[i] = work.slots[code]
        work.slots[code] = i + 1
        work.seen[code >> 6] |= bit(code)
        work.seen_words[code >> 12] |= bit(code >> 6)
    n_cells = 0
    for group in range(n_codes // 4096 + 1):
        words, work.seen_words[group] = work.seen_words[group], ZERO
        while words:
            word = unsigned32(group * 64 + lowest_bit(words))
            words = without_lowest(words)
            present, work.seen[word] = work.seen[word], ZERO
            while present:
                code = unsigned32(word * 64 + lowest_bit(present))
                present = without_lowest(present)
                link, work.slots[code] = work.slots[code], 0
                while link:
                    position = unsigned32(link - 1)
                    put(work.cells, n_cells, code, entries[position].label, entries[position].weight)
                    n_cells += 1
                    link = work.earlier[position]
    return n_cells


@step
def _shift(scoring: Scoring, counts: np.ndarray, label: int, change: int) -> float:
    """Change one class count, and return the change in the branch's terms."""
    before = counts[label]
    counts[label] = before + change
    return cell_term(scoring, before + change, label) - cell_term(scoring, before, label)


@step
def _purity_by_value(cells: np.ndarray, scoring: Scoring) -> float:
    """For information gain and two classes, without a jump at each new code."""
    purity, size, hits = 0.0, 0, 0
    for i in range(len(cells)):
        size += cells[i].weight
        hits += cells[i].weight * signed(cells[i].label)
        goes_on = signed(i + 1 < len(cells)) & signed(cells[min(i + 1, len(cells) - 1)].key == cells[i].key)
        purity += _purity(scoring, hits, size) * (1 - goes_on)
        size, hits = size * goes_on, hits * goes_on
    return purity


@step
def split_by_value(
    cells: np.ndarray, scoring: Scoring, node: NodeStats, work: Workspace, min_leaf: int
) -> Split:
    """One branch per code. Codes lighter than `min_leaf` get none, and are scored as one group."""
    if scoring.criterion == GAIN and len(work.left) == 2 and min_leaf == 1:
        return Split(
            score(scoring, node, merit(scoring, node, _purity_by_value(cells, scoring), 0.0), 2), 0, 0, ABSENT
        )
    purity, size_terms, n_branches, stop = 0.0, 0.0, 0, 0
    light_terms, light_size = 0.0, 0
    for label in range(len(work.right) if min_leaf > 1 else 0):
        work.right[label] = 0
    while stop < len(cells):
        start, terms, size = stop, 0.0, 0
        while stop < len(cells) and cells[stop].key == cells[start].key:
            terms += _shift(scoring, work.left, cells[stop].label, signed(cells[stop].weight))
            size += cells[stop].weight
            stop += 1
        for i in range(start, stop):
            work.left[cells[i].label] = 0
        if size < min_leaf:
            for i in range(start, stop):
                light_terms += _shift(scoring, work.right, cells[i].label, signed(cells[i].weight))
            light_size += size
        else:
            purity += branch_purity(scoring, terms, size)
            size_terms += x_log_x(scoring, size)
            n_branches += 1
    if n_branches < 2:
        return Split(NO_SPLIT, 0, 0, ABSENT)
    if light_size:
        purity += branch_purity(scoring, light_terms, light_size)
        size_terms += x_log_x(scoring, light_size)
        n_branches += 1
    return Split(score(scoring, node, merit(scoring, node, purity, size_terms), n_branches), 0, 0, ABSENT)


@step
def _scan_two_classes(
    cells: np.ndarray, scoring: Scoring, left: np.ndarray, right: np.ndarray, min_leaf: int, tie: float
) -> tuple[float, int]:
    """The best purity by information gain, and the cell before its threshold. Counts stay in registers."""
    n_left, left_hits = left[0] + left[1], left[1]
    size, hits, best, best_at = n_left + right[0] + right[1], left_hits + right[1], -np.inf, -1
    for i in range(len(cells) - 1):
        cell = cells[i]
        n_left += cell.weight
        left_hits += cell.weight * signed(cell.label)
        purity = _purity(scoring, left_hits, n_left) + _purity(scoring, hits - left_hits, size - n_left)
        if (purity > best + tie) & (cell.key != cells[i + 1].key) and min(n_left, size - n_left) >= min_leaf:
            best, best_at = purity, i
    return best, best_at


@step
def _purity(scoring: Scoring, hits: int, size: int) -> float:
    return x_log_x(scoring, hits) + x_log_x(scoring, size - hits) - x_log_x(scoring, size)


@step
def split_at_threshold(
    cells: np.ndarray, scoring: Scoring, node: NodeStats, work: Workspace, min_leaf: int, missing: int
) -> Split:
    """Move the cells in order from the right branch to the left. Missing ones take the branch `missing`."""
    left, right = work.left, work.right
    for label in range(len(right)):
        right[label] = scoring.totals[label]
    first, n_missing, missing_terms, right_terms = 0, 0, 0.0, node.terms
    while cells[first].key == 0:
        if missing != HIGH:
            missing_terms += _shift(scoring, left, cells[first].label, signed(cells[first].weight))
            right_terms += _shift(scoring, right, cells[first].label, -signed(cells[first].weight))
            n_missing += cells[first].weight
        first += 1
    missing_purity = branch_purity(scoring, missing_terms, n_missing)
    missing_size_term = x_log_x(scoring, n_missing)
    n_present = node.size - n_missing
    present_purity = branch_purity(scoring, right_terms, n_present)

    n_left, left_terms, n_sides, apart_purity, apart_size_term = n_missing, missing_terms, node.size, 0.0, 0.0
    if missing == ABSENT:
        for i in range(first):
            left[cells[i].label] = 0
        n_left, left_terms, n_sides = 0, 0.0, n_present
        apart_purity, apart_size_term = missing_purity, missing_size_term
    present = cells[first:]
    best, best_at = NO_SPLIT, -1
    if scoring.criterion == GAIN and len(left) == 2:
        purity, best_at = _scan_two_classes(present, scoring, left, right, min_leaf, TIE * node.size)
        best = merit(scoring, node, purity + apart_purity, 0.0)
    else:
        for i in range(len(present) - 1):
            cell = present[i]
            left_terms += _shift(scoring, left, cell.label, signed(cell.weight))
            right_terms += _shift(scoring, right, cell.label, -signed(cell.weight))
            n_left += cell.weight
            n_right = n_sides - n_left
            purity = branch_purity(scoring, left_terms, n_left) + branch_purity(scoring, right_terms, n_right)
            size_terms = x_log_x(scoring, n_left) + x_log_x(scoring, n_right)
            value = merit(scoring, node, purity + apart_purity, size_terms + apart_size_term)
            if (value > best + TIE) & (cell.key != present[i + 1].key) and min(n_left, n_right) >= min_leaf:
                best, best_at = value, i
    for label in range(len(left)):
        left[label] = 0

    split = Split(NO_SPLIT, 0, 0, ABSENT)
    if best_at >= 0:
        value = score(scoring, node, best, 2 + (n_sides < node.size))
        split = Split(
            value,
            signed(present[best_at].key),
            signed(present[best_at + 1].key),
            missing if first else ABSENT,
        )
    if min(n_missing, n_present) >= min_leaf:
        size_terms = x_log_x(scoring, n_present) + missing_size_term
        value = score(scoring, node, merit(scoring, node, present_purity + missing_purity, size_terms), 2)
        if beats(value, split.score):
            split = Split(value, ALL_PRESENT, ALL_PRESENT, ABSENT)
    return split
