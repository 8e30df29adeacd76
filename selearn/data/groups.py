"""Rows that belong together, and so must stay on one side of every split: a subject's visits, and copies."""

from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.table import Table
from selearn.errors import InputError

_FEWEST_PATTERNS = 20  # with fewer distinct rows, the table is a list of cases that all recur
_COMMON_PATTERN = 20.0  # a row that chance would give this often is no copy
_ROWS_PER_SHARE = 20  # needed to estimate a value's share within a class
_STANDARD_ERRORS = 4.0  # by which the repeats must exceed what chance gives


def with_groups(table: Table, groups: Any) -> Table:
    """The table with a group for each value of `groups`. A row without a value is a group of its own."""
    if groups is None:
        return table
    import pandas as pd

    if np.shape(groups) != (len(table),):
        raise InputError(f"groups: give one value for each of {len(table):,} rows, not {np.shape(groups)}.")
    codes, values = pd.factorize(pd.Series(groups))
    return replace(table, groups=np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes))


def row_groups(table: Table) -> np.ndarray | None:
    """The table's own groups joined with its copies, numbered from 0. None if every row stands alone."""
    return joined_groups(table.groups, find_copies(table))


def joined_groups(own: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    if own is None:
        return copies
    groups = np.unique(own, return_inverse=True)[1]
    if copies is not None:
        groups = _joined(groups, copies)
    return groups if groups.max(initial=0) + 1 < len(groups) else None


def group_remarks(table: Table, groups: np.ndarray | None) -> list[str]:
    """Sentences on what stays together, given `row_groups(table)`."""
    if groups is None:
        return []
    copies, remarks = groups if table.groups is None else find_copies(table), []
    if copies is not None:
        count = len(copies) - copies.max() - 1
        rows = (
            "1 row is a copy of an earlier row"
            if count == 1
            else f"{count:,} rows are copies of earlier rows"
        )
        remarks.append(f"{rows}. Copies stay on one side of every split.")
    if table.groups is not None:
        remarks.append(
            f"The rows fall into {groups.max() + 1:,} groups. Each stays on one side of every split."
        )
    return remarks


def find_copies(table: Table) -> np.ndarray | None:
    """For each row, a number from 0 that it shares with its copies. None if the table has no copies.

    Copies have the same features, whatever their labels. Repeats that chance explains are ordinary rows,
    since new data would hold them too.
    """
    n_rows = len(table)
    if (pattern := _patterns(table)) is None or len(sizes := np.bincount(pattern)) < _FEWEST_PATTERNS:
        return None
    row_chance, pair_chance = _chances(table)
    pairs, expected = (sizes * (sizes - 1) / 2).sum(), n_rows * (n_rows - 1) / 2 * pair_chance
    if pairs <= expected + _STANDARD_ERRORS * np.sqrt(expected):
        return None
    is_common = n_rows * row_chance >= _COMMON_PATTERN
    found, copies = np.unique(np.where(is_common, n_rows + np.arange(n_rows), pattern), return_inverse=True)
    return copies if len(found) < n_rows else None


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


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest grouping that splits no group of either."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first), bool), (first, second + offset)), shape=(size, size))
    return connected_components(links, directed=False)[1][first].astype(np.int64)


def stratified_folds(
    labels: np.ndarray, n_folds: int, order: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold. Rows, or whole `groups` numbered from 0, are dealt by class in this random `order`."""
    if groups is None:
        folds = np.empty(len(labels), np.int32)
        folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % n_folds
        return folds
    # A group's first row in the order stands for it.
    _, place, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    fold_of = np.empty(len(sizes), np.int32)
    is_large = sizes > max(1, len(labels) // (10 * n_folds))  # dealing these in turn could leave folds uneven
    small = np.flatnonzero(~is_large)
    small = small[np.lexsort((place[small], labels[order[place[small]]]))]
    fold_of[small] = np.arange(len(small)) % n_folds
    filled = np.bincount(fold_of[small], sizes[small], n_folds)
    large = np.flatnonzero(is_large)
    for group in large[np.lexsort((place[large], -sizes[large]))].tolist():
        fold_of[group] = fold = filled.argmin()
        filled[fold] += sizes[group]
    return fold_of[groups]


def held_out_groups(groups: np.ndarray, share: float, order: np.ndarray) -> np.ndarray:
    """Whether each row is held out: whole groups, in random `order`, with about this share of the rows.

    With two groups or more, each side gets at least one.
    """
    _, place, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    drawn = place.argsort()
    n_held = np.abs(sizes[drawn].cumsum()[:-1] - share * len(groups)).argmin() + 1 if len(sizes) > 1 else 0
    return np.isin(groups, drawn[:n_held])
