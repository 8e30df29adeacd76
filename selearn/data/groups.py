"""Rows that belong together, and so must stay on one side of every split: a subject's visits, and copies."""

import numpy as np

from selearn.data.copies import find_copies
from selearn.data.table import Table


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
    # One fixed row stands for each group. Its earliest row in the order would favour large groups.
    _, first_row, sizes = np.unique(groups, return_index=True, return_counts=True)
    drawn = order.argsort()[first_row].argsort()
    n_held = np.abs(sizes[drawn].cumsum()[:-1] - share * len(groups)).argmin() + 1 if len(sizes) > 1 else 0
    return np.isin(groups, drawn[:n_held])
