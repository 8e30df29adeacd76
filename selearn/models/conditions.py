"""Conditions in their coded form, which kernels test, and the way back to the grammar's `Condition`.

A coded condition is a column's position, an operator of kernels/cover.py, and a value: a threshold, a
category's code, or the index of a set in a `CategorySets`. Models hold arrays of these CONDITION records.
"""

import math
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from selearn.data.schema import MISSING, Column, Schema
from selearn.kernels.cover import (
    ABOVE,
    ABOVE_OR_MISSING,
    AT_MOST,
    AT_MOST_OR_MISSING,
    CONDITION,
    EQUAL,
    IN,
    IS_MISSING,
    NOT_EQUAL,
    NOT_IN,
    fill_masks,
    trace_paths,
)
from selearn.kernels.matrix import cells_of
from selearn.kernels.set_conditions import fill_set_masks, narrow_sets
from selearn.models.grammar import OR_MISSING, Condition, quoted

_CELLS_PER_CALL = 2**29  # a fraction of a second, so that Ctrl-C is seen


class CodedCondition(NamedTuple):
    """One CONDITION record, outside its array."""

    column: int
    operator: int
    value: float


class CategorySets(NamedTuple):
    """Set i is codes[starts[i]:starts[i + 1]], in ascending order.

    A set may hold the code of a missing value, but never that of an unseen one, which so goes with the rest.
    """

    starts: np.ndarray  # int64
    codes: np.ndarray  # int32

    @classmethod
    def of(cls, sets: Iterable[Iterable[int]]) -> "CategorySets":
        listed = [sorted(set(codes)) for codes in sets]
        sizes = np.array([len(codes) for codes in listed], np.int64)
        return cls(starts_of(sizes), np.fromiter(chain.from_iterable(listed), np.int32))

    @property
    def n_sets(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def codes_of(self, index: int) -> np.ndarray:
        return self.codes[self.starts[index] : self.starts[index + 1]]

    def take(self, indices: np.ndarray) -> "CategorySets":
        first, stop = self.starts[:-1][indices], self.starts[1:][indices]
        parts = [self.codes[start:end] for start, end in zip(first.tolist(), stop.tolist(), strict=True)]
        return CategorySets(starts_of(stop - first), np.concatenate([self.codes[:0], *parts]))

    def first_equal(self) -> np.ndarray:
        """For each set, the index of the first with the same codes. Digests spare a copy of every set."""
        codes, first = self.codes.data, dict[bytes, int]()
        keys = (sha256(codes[start:stop]).digest() for start, stop in pairwise(self.starts.tolist()))
        return np.fromiter((first.setdefault(key, i) for i, key in enumerate(keys)), np.int64, self.n_sets)


NO_SETS = CategorySets(np.zeros(1, np.int64), np.empty(0, np.int32))


def join_sets(tables: Sequence[CategorySets]) -> CategorySets:
    """The tables end to end."""
    sizes = np.concatenate([table.sizes for table in tables])
    return CategorySets(starts_of(sizes), np.concatenate([table.codes for table in tables]))


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where runs of these lengths start when laid end to end, and where the last one stops."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts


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


def path_rules(
    parent: np.ndarray, branches: np.ndarray, sets: CategorySets, ends: np.ndarray
) -> tuple[np.ndarray, CategorySets, np.ndarray, np.ndarray]:
    """A rule set's `conditions`, `sets`, `starts` and `members` for the paths to the nodes `ends`.

    branches[node - 1] is the condition that leads to each node, and parents come before their children.
    All tests of one categorical column on a path become one condition.
    """
    may_repeat = is_on_set(branches) | (branches["operator"] == NOT_EQUAL)
    if may_repeat.any():
        branches, sets = _as_set_conditions(branches, sets, branches["column"][may_repeat])
        sets = _narrow(parent.astype(np.int32), branches, sets)
    conditions, sets, position = canonical_conditions(branches, sets)
    return conditions, sets, *paths(parent, np.append(0, position), conditions, ends)


def paths(
    parent: np.ndarray, condition_of: np.ndarray, conditions: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`starts` and `members` alone, where a later set condition on a path implies the earlier ones."""
    parent, condition_of = parent.astype(np.int32), condition_of.astype(np.int32)
    starts, members = np.zeros(len(ends) + 1, np.int64), np.empty(16 * len(ends), np.int32)
    while trace_paths(parent, condition_of, conditions, ends, starts, members) < len(ends):
        members = np.empty(4 * len(members), np.int32)
    return starts, members[: starts[-1]].copy()


def _as_set_conditions(
    conditions: np.ndarray, sets: CategorySets, columns: np.ndarray
) -> tuple[np.ndarray, CategorySets]:
    """A copy in which `=` and `!=` on these categorical columns test sets of one."""
    conditions = conditions.copy()
    single = np.flatnonzero(np.isin(conditions["column"], columns) & ~is_on_set(conditions))
    codes, index = np.unique(conditions["value"][single].astype(np.int32), return_inverse=True)
    conditions["operator"][single] = np.where(conditions["operator"][single] == EQUAL, IN, NOT_IN)
    conditions["value"][single] = sets.n_sets + index
    return conditions, join_sets([sets, CategorySets(np.arange(len(codes) + 1), codes)])


def _narrow(parent: np.ndarray, branches: np.ndarray, sets: CategorySets) -> CategorySets:
    """Change `branches` in place to hold all that their paths say of their columns, in the returned sets."""
    starts, codes = np.append(sets.starts, np.empty(len(branches), np.int64)), sets.codes
    node, n_sets = 1, np.array([sets.n_sets])
    while (node := narrow_sets(parent, branches, node, starts, codes, n_sets)) < len(parent):
        codes = np.append(codes, np.empty(2 * len(codes), np.int32))
    return CategorySets(starts[: n_sets[0] + 1], codes[: starts[n_sets[0]]])


def describe(
    schema: Schema, column: int, operator: int, value: float, sets: CategorySets = NO_SETS
) -> Condition:
    tested = schema.columns[column]
    if operator == IS_MISSING:
        return Condition(tested.name, "is missing")
    if operator in (AT_MOST_OR_MISSING, ABOVE_OR_MISSING):
        sign, shown = _numeric_test(tested, ABOVE if operator == ABOVE_OR_MISSING else AT_MOST, value)
        return Condition(tested.name, sign + OR_MISSING, shown)
    if tested.categories is None:
        return Condition(tested.name, *_numeric_test(tested, operator, value))
    codes = sets.codes_of(int(value)) if operator in (IN, NOT_IN) else np.array([int(value)])
    is_negated, has_missing = operator in (NOT_EQUAL, NOT_IN), len(codes) > 0 and codes[0] == MISSING
    values = tuple(map(tested.categories.__getitem__, (codes[int(has_missing) :] - 1).tolist()))
    if len(codes) != 1:
        return Condition(tested.name, "not in" if is_negated else "in", values + (None,) * int(has_missing))
    if has_missing:
        return Condition(tested.name, "is present" if is_negated else "is missing")
    return Condition(tested.name, "!=" if is_negated else "=", values[0])


def _numeric_test(column: Column, operator: int, value: float) -> tuple[str, Any]:
    if operator == AT_MOST and value == math.inf:
        return "is present", None
    shown, following = column.shown(value), math.nextafter(value, math.inf)
    if operator in (EQUAL, NOT_EQUAL):
        return "=" if operator == EQUAL else "!=", shown
    if isinstance(shown, float):  # x < 3 rather than x <= 2.9999999999999996
        is_strict = len(repr(value)) > 11 and len(repr(following)) + 8 < len(repr(value))
    else:
        is_strict = _reads_back(column, following) and not _reads_back(column, value)
    if is_strict:
        return ">=" if operator == ABOVE else "<", column.shown(following)
    return ">" if operator == ABOVE else "<=", shown


def _reads_back(column: Column, value: float) -> bool:
    shown = column.shown(value)
    return column.number(shown if isinstance(shown, str) else quoted(shown)) == value
