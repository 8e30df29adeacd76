"""Which rows a condition or a rule covers, as bitsets with one bit a row."""

import math
from typing import Any

import numpy as np

from selearn.kernels.bits import ZERO, bit, popcount, signed, unsigned32
from selearn.kernels.compiler import kernel, step
from selearn.kernels.matrix import Cells, cell_at

# `x is present` is AT_MOST infinity. A categorical cell is never NaN, so its `is missing` is EQUAL to code 0.
# The value of IN and NOT_IN is an index into a table of category sets. Model files store these numbers.
EQUAL, AT_MOST, ABOVE, IS_MISSING, NOT_EQUAL, AT_MOST_OR_MISSING, ABOVE_OR_MISSING, IN, NOT_IN = range(9)
CONDITION = np.dtype([("column", np.int32), ("operator", np.int32), ("value", np.float64)], align=True)


@kernel
def fill_masks(
    conditions: np.ndarray,
    rows: Cells,
    order: np.ndarray,
    masks: np.ndarray,
    first: int,
    cells: np.ndarray,
) -> None:
    """Bit i of masks[c], counted from word `first`, says whether row order[i] meets condition c.

    A row of -1 is padding. `cells` is scratch for 64 values; conditions on one column should be adjacent.
    IN and NOT_IN are left to `fill_set_masks`.
    """
    for word in range(len(order) // 64):
        column, real = -1, ZERO
        for i in range(64):
            real |= bit(i) if order[word * 64 + i] >= 0 else ZERO
        masks[len(conditions), first + word] = real
        for c in range(len(conditions) if real else 0):
            if conditions[c].operator >= IN:
                continue
            if conditions[c].column != column:
                column = conditions[c].column
                for i in range(64):
                    cells[i] = cell_at(rows, max(order[word * 64 + i], 0), column)
            masks[c, first + word] = real & _meeting(cells, conditions[c].operator, conditions[c].value)


@step
def _meeting(cells: np.ndarray, operator: int, value: float) -> np.uint64:
    # A loop for each operator, so that each becomes a few vector instructions.
    word = ZERO
    if operator in (EQUAL, NOT_EQUAL):
        for i in range(64):
            word |= bit(i) if cells[i] == value else ZERO
        word = word if operator == EQUAL else ~word
    elif operator in (AT_MOST, ABOVE_OR_MISSING):
        for i in range(64):
            word |= bit(i) if cells[i] <= value else ZERO
        word = word if operator == AT_MOST else ~word
    elif operator in (ABOVE, AT_MOST_OR_MISSING):
        for i in range(64):
            word |= bit(i) if cells[i] > value else ZERO
        word = word if operator == ABOVE else ~word
    else:
        for i in range(64):
            word |= bit(i) if math.isnan(cells[i]) else ZERO
    return word


@step
def intersect(out: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """out = first & second; true if any row is left."""
    left = ZERO
    for w in range(len(out)):
        out[w] = first[w] & second[w]
        left |= out[w]
    return left != ZERO


@step
def count_common(first: np.ndarray, second: np.ndarray) -> int:
    total = 0
    for w in range(len(first)):
        total += popcount(first[w] & second[w])
    return total


@step
def cover_of(out: np.ndarray, masks: np.ndarray, members: np.ndarray) -> None:
    """The rows that meet all of these conditions. The last mask holds every row."""
    everything = masks[len(masks) - 1]
    for w in range(len(out)):
        out[w] = everything[w]
    for i in range(len(members)):
        mask = masks[unsigned32(members[i])]
        for w in range(len(out)):
            out[w] &= mask[w]


@kernel
def fill_covers(
    masks: np.ndarray, starts: np.ndarray, members: np.ndarray, rules: np.ndarray, covers: np.ndarray
) -> None:
    for i in range(len(rules)):
        cover_of(covers[i], masks, members[starts[rules[i]] : starts[rules[i] + 1]])


@step
def _implies(later: Any, earlier: Any) -> bool:
    """For two conditions of one path, of which the later narrows the rows that the earlier left."""
    if later.column != earlier.column:
        return False
    if later.operator >= IN or earlier.operator >= IN:  # `narrow_sets` has intersected them
        return True
    if earlier.operator == NOT_EQUAL:
        return later.operator == EQUAL or (later.operator == NOT_EQUAL and later.value == earlier.value)
    if earlier.operator == AT_MOST_OR_MISSING and later.operator == AT_MOST:
        return later.value <= earlier.value  # which `is present` is not
    if earlier.operator == ABOVE_OR_MISSING and later.operator == ABOVE:
        return True
    if earlier.operator >= AT_MOST_OR_MISSING and later.operator == IS_MISSING:
        return True
    return later.operator == earlier.operator or (earlier.operator == AT_MOST and earlier.value == math.inf)


@kernel
def trace_paths(
    parent: np.ndarray, condition_of: np.ndarray, conditions: np.ndarray, ends: np.ndarray,
    starts: np.ndarray, members: np.ndarray,
) -> int:  # fmt: skip
    """Write the path to each node of `ends` as a rule, less the conditions that a later one implies.

    Returns how many rules fitted into `members`.
    """
    used = 0
    for rule in range(len(ends)):
        node, start = signed(ends[rule]), used
        while parent[node] >= 0:
            earlier, implied = conditions[condition_of[node]], False
            for i in range(start, used):
                implied |= _implies(conditions[members[i]], earlier)
            if not implied:
                if used == len(members):
                    return rule
                members[used] = condition_of[node]
                used += 1
            node = parent[node]
        starts[rule + 1] = used
    return len(ends)
