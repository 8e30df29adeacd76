"""The paths from a tree's root to its nodes, as conjunctions."""

import numpy as np

from selearn.kernels.cover import EQUAL, IN, NOT_EQUAL, NOT_IN, trace_paths
from selearn.kernels.set_conditions import narrow_sets
from selearn.models.category_sets import CategorySets, join_sets
from selearn.models.conditions import canonical_conditions, is_on_set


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
