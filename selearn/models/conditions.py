"""Arrays of conditions, and the rows that meet them."""

from typing import Any

import numpy as np

from selearn.kernels.cells import cells_of
from selearn.kernels.cover import CONDITION, EQUAL, IN, NOT_EQUAL, fill_masks
from selearn.kernels.set_conditions import fill_set_masks
from selearn.models.category_sets import NO_SETS, CategorySets

_CELLS_PER_CALL = 2**29  # a fraction of a second, so that Ctrl-C is seen


def make_conditions(column: Any, operator: Any, value: Any) -> np.ndarray:
    """A CONDITION array as long as `value`; the other two may be single numbers."""
    conditions = np.empty(len(value), CONDITION)
    conditions["column"], conditions["operator"], conditions["value"] = column, operator, value
    return conditions


def distinct_conditions(conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The conditions without repeats, sorted by column, value and operator, and where each one went."""
    column, value, operator = conditions["column"], conditions["value"], conditions["operator"]
    order = np.lexsort((operator, value, column))
    is_new = np.zeros(len(order), bool)
    is_new[:1] = True
    for field in (column[order], value[order], operator[order]):
        is_new[1:] |= field[1:] != field[:-1]
    position = np.empty(len(order), np.int32)
    position[order] = np.cumsum(is_new) - 1
    return conditions.take(order[is_new]), position


def is_on_set(conditions: np.ndarray) -> np.ndarray:
    return conditions["operator"] >= IN


def canonical_conditions(
    conditions: np.ndarray, sets: CategorySets
) -> tuple[np.ndarray, CategorySets, np.ndarray]:
    """As `distinct_conditions`, and with each used set once. A set of one becomes `=` or `!=`."""
    if sets.n_sets:
        conditions, sets = without_unused_sets(conditions, sets)  # which also copies the conditions
        on_set = np.flatnonzero(is_on_set(conditions))
        index = sets.first_equal()[conditions["value"][on_set].astype(np.int64)]
        is_single = sets.sizes[index] == 1
        single = on_set[is_single]
        conditions["value"][on_set] = index
        conditions["value"][single] = sets.codes[sets.starts[index[is_single]]]
        conditions["operator"][single] = np.where(conditions["operator"][single] == IN, EQUAL, NOT_EQUAL)
    conditions, position = distinct_conditions(conditions)
    return *without_unused_sets(conditions, sets), position


def without_unused_sets(conditions: np.ndarray, sets: CategorySets) -> tuple[np.ndarray, CategorySets]:
    if not sets.n_sets:
        return conditions, sets
    conditions, on_set = conditions.copy(), is_on_set(conditions)
    used, renumbered = np.unique(conditions["value"][on_set].astype(np.int64), return_inverse=True)
    conditions["value"][on_set] = renumbered
    return conditions, sets if len(used) == sets.n_sets else sets.take(used)


def bitset(chosen: np.ndarray) -> np.ndarray:
    """Booleans as bits, padded with zeros to whole words."""
    padded = np.zeros(-(-len(chosen) // 64) * 64, bool)
    padded[: len(chosen)] = chosen
    return np.packbits(padded, bitorder="little").view(np.uint64)


def in_order(n_rows: int, n_words: int | None = None) -> np.ndarray:
    """Row i at bit i, padded with -1 to whole words."""
    order = np.arange(64 * (n_words or -(-n_rows // 64)))
    order[n_rows:] = -1
    return order


def condition_masks(
    conditions: np.ndarray, rows: np.ndarray, order: np.ndarray | None = None, sets: CategorySets = NO_SETS
) -> np.ndarray:
    """A bitset of rows for each condition, and a last one of all rows.

    `order` gives the row at each bit, or -1 for none, in whole words; by default bit i is row i.
    """
    order = in_order(len(rows)) if order is None else order
    masks = np.zeros((len(conditions) + 1, len(order) // 64), np.uint64)
    cells, n_words = cells_of(rows), max(1, _CELLS_PER_CALL // (64 * len(masks)))
    for first in range(0, masks.shape[1], n_words):
        part = order[first * 64 : (first + n_words) * 64]
        fill_masks(conditions, cells, part, masks, first, np.empty(64))
        if sets.n_sets and len(rows):
            scratch = np.empty(len(part), np.uint32), np.zeros(sets.codes.max(initial=0) + 2, np.uint8)
            fill_set_masks(conditions, *sets, cells, part, masks, first, *scratch)
    return masks
