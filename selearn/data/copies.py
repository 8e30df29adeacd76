"""Telling copied rows from rows that merely happen to be equal, as new rows would too."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from selearn.data.row_keys import row_keys
from selearn.data.table import Table

_FEWEST_PATTERNS = 20  # with fewer distinct rows, the table is a list of cases that all recur
_COMMON_PATTERN = 20  # a row that chance would give this often is no copy
_DISAGREEMENT = 0.05  # nor are such common rows, if their labels differ in this share of the table
_ROWS_PER_SHARE = 20  # needed to estimate a value's share within a class
_STANDARD_ERRORS = 4.0  # by which the repeats must exceed what chance gives
_MOST_EXPORTS = 36  # distinct dates in a column that may only say when the rows were exported
_EXPORT_EXCESS = 10.0  # times the repeats that chance gives, for rows that differ in such a date

# The folds, the remarks, the learner and the review of labels all ask about the same table.
_FOUND: WeakKeyDictionary[Table, np.ndarray | None] = WeakKeyDictionary()


def find_copies(table: Table) -> np.ndarray | None:
    """For each row, a number from 0 that it shares with its copies. None if the table has no copies.

    Copies have the same features, but perhaps for the date of an export, and whatever their labels.
    """
    if table not in _FOUND:
        _FOUND[table] = _search(table)
    return _FOUND[table]


def _search(table: Table) -> np.ndarray | None:
    kept = [
        at
        for at, column in enumerate(table.schema.columns)
        if column.time is None or len(np.unique(table.columns[at])) > _MOST_EXPORTS
    ]
    if 2 <= len(kept) < len(table.columns):
        schema = replace(table.schema, columns=tuple(table.schema.columns[at] for at in kept))
        undated = replace(table, schema=schema, columns=[table.columns[at] for at in kept])
        if (copies := _copies(undated, _EXPORT_EXCESS)) is not None:
            return copies
    return _copies(table, 1.0)


def _copies(table: Table, excess: float) -> np.ndarray | None:
    n_rows, n_classes = len(table), len(table.schema.classes)
    if (pattern := _patterns(table)) is None or len(sizes := np.bincount(pattern)) < _FEWEST_PATTERNS:
        return None
    keys = pattern * n_classes + table.labels
    ordered = np.sort(keys)
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    counts, (patterns, labels) = np.diff(starts, append=n_rows), np.divmod(ordered[starts], n_classes)
    multiples = _multiples(counts, labels, n_classes)
    if multiples.max() > 1:  # each run of so many equal rows is one row of a smaller table
        order = np.lexsort((row_keys(table), keys))
        is_first = (np.arange(n_rows) - starts.repeat(counts)) % multiples[table.labels[order]] == 0
        original = np.empty(n_rows, np.int64)
        original[order] = is_first.cumsum() - 1
        among_originals = _copies(table.take(order[is_first]), excess)
        return original if among_originals is None else among_originals[original]

    row_chance, pair_chance = _chances(table)
    pairs, expected = (sizes * (sizes - 1) / 2).sum(), excess * n_rows * (n_rows - 1) / 2 * pair_chance
    if pairs <= expected + _STANDARD_ERRORS * np.sqrt(expected):
        return None
    is_ordinary, is_large = n_rows * row_chance >= _COMMON_PATTERN, sizes >= _COMMON_PATTERN
    agreeing = np.maximum.reduceat(counts, np.flatnonzero(np.diff(patterns, prepend=-1)))
    if (sizes - agreeing)[is_large].sum() > _DISAGREEMENT * n_rows:
        is_ordinary |= is_large[pattern]
    found, copies = np.unique(np.where(is_ordinary, n_rows + np.arange(n_rows), pattern), return_inverse=True)
    return copies if len(found) < n_rows else None


def _multiples(counts: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """For each class, what divides the counts of all its distinct rows, if chance cannot explain that."""
    divisors = np.zeros(n_classes, np.int64)
    np.gcd.at(divisors, labels, counts)
    is_telling = np.bincount(labels, minlength=n_classes) >= _FEWEST_PATTERNS
    return np.where(is_telling, divisors, np.gcd.reduce(divisors))


def _patterns(table: Table) -> np.ndarray | None:
    """A number from 0 for each distinct row. None as soon as some columns tell all rows apart."""
    pattern, n_patterns = np.zeros(len(table), np.int64), 1
    for cells, is_numeric in zip(table.columns, table.schema.is_numeric, strict=True):
        values, codes, _ = _distinct(cells, is_numeric)
        if len(values) == len(table):
            return None
        pattern, n_patterns = pattern * len(values) + codes, n_patterns * len(values)
        if n_patterns > 2**31:
            found, pattern = np.unique(pattern, return_inverse=True)
            if (n_patterns := len(found)) == len(table):
                return None
    found, pattern = np.unique(pattern, return_inverse=True)
    return pattern if len(found) < len(table) else None


def _chances(table: Table) -> tuple[np.ndarray, float]:
    """The chance of drawing each row, and of drawing two equal rows, if the columns are independent.

    For the second, they need only be independent within each class, as in naive Bayes.
    """
    n_rows, n_classes = len(table), len(table.schema.classes)
    class_shares = table.class_counts / n_rows
    row_chance, pair_chance = np.ones(n_rows), np.outer(class_shares, class_shares)
    for cells, is_numeric in zip(table.columns, table.schema.is_numeric, strict=True):
        values, codes, counts = _distinct(cells, is_numeric)
        shares, occupancy = counts / n_rows, _occupancy(values) if is_numeric else 1.0
        row_chance *= occupancy * shares[codes]
        if len(values) * n_classes * _ROWS_PER_SHARE > n_rows:
            pair_chance *= occupancy * (shares @ shares)
        else:
            joint = np.bincount(codes * n_classes + table.labels, minlength=len(values) * n_classes)
            within = joint.reshape(-1, n_classes) / np.maximum(table.class_counts, 1)
            pair_chance *= occupancy * (within.T @ within)
    return row_chance, float(pair_chance.sum())


def _distinct(cells: np.ndarray, is_numeric: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A column's sorted values, each cell's position among them, and their counts."""
    if is_numeric:
        return np.unique(cells, return_inverse=True, return_counts=True)
    codes = cells.astype(np.intp)
    counts = np.bincount(codes)
    values = np.flatnonzero(counts)
    return values, (np.cumsum(counts > 0) - 1)[codes], counts[values]


def _occupancy(values: np.ndarray) -> float:
    """Roughly the share of a measuring scale's steps that these values take. Fine scales seldom tie."""
    steps = np.diff(values[np.isfinite(values)].astype(np.float64))
    steps = steps[steps > 0]
    return float(steps.min() / np.median(steps)) if len(steps) >= _FEWEST_PATTERNS else 1.0
