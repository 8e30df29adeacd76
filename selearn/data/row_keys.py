"""Hashes of what rows hold, by which rows can be put in an order that does not follow the table's."""

import numpy as np

from selearn.data.table import Table


def cell_keys(table: Table) -> np.ndarray:
    """A key that rows share if their features are equal."""
    keys = np.zeros(len(table), np.uint64)
    for cells in table.columns:
        keys = mixed(keys, cells)
    return keys


def row_keys(table: Table) -> np.ndarray:
    """A key that rows share only if no learner could tell them apart."""
    keys = _keys_without_groups(table)
    return keys if table.groups is None else mixed(keys, group_ranks(table))


def group_ranks(table: Table) -> np.ndarray:
    """Each row's group, numbered by what the groups hold and not by their names or places."""
    assert table.groups is not None
    found, groups = np.unique(table.groups, return_inverse=True)
    keys, sums = _keys_without_groups(table), np.zeros(len(found), np.uint64)
    np.add.at(sums, groups, keys if table.repeats is None else keys * table.repeats.astype(np.uint64))
    return sums.argsort(kind="stable").argsort()[groups]


def _keys_without_groups(table: Table) -> np.ndarray:
    """A row that stands for several has the key that each of those would have."""
    keys = mixed(cell_keys(table), table.labels)
    weights = np.ones(len(table)) if table.weights is None else table.weights
    if table.repeats is not None:
        weights = weights / np.maximum(table.repeats, 1)
    keys = mixed(keys, weights.astype(np.float32))
    return keys if table.trusted is None else mixed(keys, table.trusted)


def mixed(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The keys with one more value of each row, scrambled as in SplitMix64."""
    numbers = values.astype(np.float64) + 0.0  # which makes -0.0 the same as 0.0
    numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns
    keys = keys + numbers.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))
