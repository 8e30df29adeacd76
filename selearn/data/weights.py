"""Checking the weights of rows, and deciding how many observations they stand for.

The ratios of the weights say how much each row matters. Their unit says nothing of how much evidence there
is, unless the table is a table of counts. docs/methods.md states the rule for users.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.row_keys import cell_keys
from selearn.data.table import Table, TableSize
from selearn.errors import InputError

LARGEST_TOTAL = 2**30  # of the whole numbers that a tree counts in
MOST_WRITTEN_ROWS = 100_000  # about the most that counts are written out as

# Of a sample's rows. With more, a learner would take one row for a pattern.
_MOST_REPEATS, _MOST_MEAN_REPEATS = 10, 4
_MOST_IN_RAREST_CASE = 1_000  # of a table of counts that is given as shares
_SMALL_TABLE_ROWS, _SMALL_TABLE_COMBINATIONS = 64, 32
_STANDARD_ERRORS = 3.0  # by which equal rows must agree in their labels less often than chance gives
_TOLERANCE = 1e-6  # within which a ratio is a whole number, even if the weights were stored as float32
_KEPT_BITS = 30


def check_weights(values: Any, name: str, n_rows: int | None = None) -> np.ndarray:
    """The weights as float64. `name` says where they came from, such as "sample_weight"."""
    try:
        weights = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name}: weights must be numbers, with none missing.") from None
    if weights.ndim != 1 or n_rows not in (None, len(weights)):
        rows = "row" if n_rows is None else f"of {n_rows:,} rows"
        raise InputError(f"{name}: give one weight for each {rows}, not the shape {weights.shape}.")
    faults = {"missing": np.isnan(weights), "infinite": np.isinf(weights), "negative": weights < 0}
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise InputError(
                f"{name}: weight number {is_faulty.argmax() + 1:,} is {fault}. "
                "Each weight must be a finite number, 0 or more."
            )
    if not weights.any():
        raise InputError(f"{name}: all weights are zero. At least one weight must be above zero.")
    return weights


def in_observations(table: Table) -> Table:
    """The table with its `size`, and with weights in which 1 is one observation.

    This is decided once. Rows taken from the result keep the decision, so a fold is learned as the whole is.
    """
    if table.size is not None:
        return table
    if table.weights is None:
        return replace(table, size=TableSize(len(table), len(table)))
    rows = np.flatnonzero(table.weights)
    if not len(rows):
        raise InputError("weights: every row's weight is zero.")
    if (counts := _as_counts(table.take(rows) if len(rows) < len(table) else table)) is None:
        return replace(
            table, weights=with_total(table.weights, len(rows)), size=TableSize(len(rows), len(rows))
        )
    repeats = np.zeros(len(table), np.int64)
    repeats[rows] = counts
    size = TableSize(len(rows), int(repeats.sum()))
    return replace(table, weights=repeats.astype(np.float64), repeats=repeats, size=size)


def written_out(table: Table) -> Table:
    """A table in observations with its counts as repeated rows, which can be shared among folds."""
    size, weights, repeats = table.size, table.weights, table.repeats
    if size is None or weights is None or repeats is None:
        return table
    if size.observations > MOST_WRITTEN_ROWS:  # fewer repeats, and each weighs more
        repeats = np.ceil(repeats * (MOST_WRITTEN_ROWS / size.observations)).astype(np.int64)
    each = replace(table, weights=weights / np.maximum(repeats, 1), repeats=None)
    return each.take(np.arange(len(table)).repeat(repeats))


def with_total(weights: np.ndarray, total: float) -> np.ndarray:
    """The weights scaled to this sum, less the last bits, which would depend on their unit and order."""
    shares = weights / weights.max()
    fractions, exponents = np.frexp(shares * (total / shares.sum()))
    return np.ldexp(np.rint(fractions * 2**_KEPT_BITS), exponents - _KEPT_BITS)


def _as_counts(table: Table) -> np.ndarray | None:
    """How many observations each row stands for, or None if each is one. No weight may be zero."""
    weights = table.weights
    assert weights is not None
    if not _is_table_of_counts(table):
        counts = _smallest_whole_numbers(weights, _MOST_MEAN_REPEATS, _MOST_MEAN_REPEATS * len(table))
        return counts if counts is not None and counts.max() <= _MOST_REPEATS else None
    if (weights != weights.round()).any():
        return _smallest_whole_numbers(weights, _MOST_IN_RAREST_CASE, MOST_WRITTEN_ROWS)
    if weights.max() <= LARGEST_TOTAL >= weights.sum():
        return weights
    return np.ceil(with_total(weights, LARGEST_TOTAL // 2))


def _smallest_whole_numbers(
    weights: np.ndarray, most_in_lightest: int, most_in_all: int
) -> np.ndarray | None:
    """Those that have the ratios of the weights, if there are any within these bounds."""
    if weights.max() / most_in_all > weights.min():
        return None
    ratios = weights / weights.min()
    for in_lightest in range(1, min(most_in_lightest, int(most_in_all / ratios.sum() + _TOLERANCE)) + 1):
        counts = ratios * in_lightest
        if (np.abs(counts - counts.round()) <= _TOLERANCE * counts).all():
            return counts.round()
    return None


def _is_table_of_counts(table: Table) -> bool:
    """Whether the rows list cases that recur, and are no sample of individuals. The weights have no say."""
    return _is_small(table) or lists_classes_apart(table)


def _is_small(table: Table) -> bool:
    if len(table) > _SMALL_TABLE_ROWS:
        return False
    return math.prod(len(np.unique(cells)) for cells in table.columns) <= _SMALL_TABLE_COMBINATIONS


def lists_classes_apart(table: Table) -> bool:
    """Whether equal features are listed once for each class, as only a table of counts does.

    In a sample, rows with equal features share their label at least as often as any two rows do.
    """
    keys = cell_keys(table)
    pairs, agreeing = _equal_pairs(keys), _equal_pairs(keys + table.labels.astype(np.uint64))
    if _is_small(table) and not agreeing:  # too few pairs for a test, so half of the rows must be in one
        return 4 * pairs >= len(table)
    chance = float(np.square(table.class_counts / len(table)).sum())
    return agreeing < pairs * chance - _STANDARD_ERRORS * math.sqrt(pairs * chance * (1 - chance))


def _equal_pairs(keys: np.ndarray) -> int:
    sizes = np.unique(keys, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2
