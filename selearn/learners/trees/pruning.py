"""Ways to prune a decision tree. Each returns a new tree."""

import heapq
import math

import numpy as np

from selearn.data.table import Table
from selearn.kernels.nodes import CATEGORY_SET
from selearn.kernels.pruning import collapse_costly, collapse_insignificant, mark_reachable, sum_upwards
from selearn.models.tree import Tree, impurity_mass


def prune_by_significance(tree: Tree, level: float) -> Tree:
    is_leaf = tree.is_leaf
    collapse_insignificant(tree.nodes, tree.counts, tree.counts.sum(axis=1), level, is_leaf)
    return _cut(tree, is_leaf)


def prune_lowest_gain(tree: Tree, n_prune: int | None, threshold: float | None) -> Tree:
    """Up to `n_prune` times, collapse the lowest-gain node above leaves, if its gain is under `threshold`."""
    is_leaf, parent = tree.is_leaf, tree.nodes["parent"]
    gain = np.round(tree.gains("gain") / np.maximum(tree.counts.sum(axis=1), 1e-300), 11).tolist()
    splits_below = np.bincount(parent[1:][~is_leaf[1:]], minlength=len(parent))
    ready = sorted((gain[node], node) for node in np.flatnonzero(~is_leaf & (splits_below == 0)).tolist())
    for _ in range(len(parent) if n_prune is None else n_prune):
        if not ready or ready[0][0] >= (math.inf if threshold is None else threshold):
            break
        _, node = heapq.heappop(ready)
        is_leaf[node] = True
        if node > 0:
            above = int(parent[node])
            splits_below[above] -= 1
            if splits_below[above] == 0:
                heapq.heappush(ready, (gain[above], above))
    return _cut(tree, is_leaf)


def prune_reduced_error(tree: Tree, validation: Table) -> Tree:
    """Collapse every subtree that errs on these rows no less often than a leaf would."""
    stopping, reaching = _count_stopping(tree, validation), count_reaching(tree, validation)
    return _cut_costly(tree, as_leaf=_errors(tree, reaching), as_split=_errors(tree, stopping))


def prune_cost_complexity(tree: Tree, alpha: float, criterion: str) -> Tree:
    """The subtree with the least leaf impurity, weighted by the share of rows, plus `alpha` a leaf."""
    sizes = tree.counts.sum(axis=1)
    as_leaf = impurity_mass(tree.counts, criterion) / sizes[0] + alpha
    return _cut_costly(
        tree, as_leaf, as_split=impurity_mass(tree.counts_without_branch(), criterion) / sizes[0]
    )


def prune_small_splits(tree: Tree, min_samples_split: int) -> Tree:
    return _cut(tree, tree.is_leaf | (tree.counts.sum(axis=1) < min_samples_split))


def count_reaching(tree: Tree, table: Table) -> np.ndarray:
    """For each node and class, the table's rows that reach it, by their weights."""
    counts = _count_stopping(tree, table)
    sum_upwards(tree.nodes, counts)
    return counts


def _count_stopping(tree: Tree, table: Table) -> np.ndarray:
    cell = tree.apply(table.matrix()).astype(np.int64) * tree.counts.shape[1] + table.labels
    return np.bincount(cell, table.weights, tree.counts.size).reshape(tree.counts.shape)


def _errors(tree: Tree, counts: np.ndarray) -> np.ndarray:
    return (counts.sum(axis=1) - counts[np.arange(len(counts)), tree.nodes["label"]]).astype(np.float64)


def _cut_costly(tree: Tree, as_leaf: np.ndarray, as_split: np.ndarray) -> Tree:
    is_leaf = tree.is_leaf
    collapse_costly(tree.nodes, as_leaf, as_split, is_leaf)
    return _cut(tree, is_leaf)


def _cut(tree: Tree, is_leaf: np.ndarray) -> Tree:
    kept = np.empty(len(is_leaf), bool)
    mark_reachable(tree.nodes, is_leaf, kept)
    nodes, new_position = tree.nodes[kept], np.cumsum(kept) - 1
    parent = new_position[nodes["parent"]]
    parent[0] = -1
    threshold, on_set = nodes["threshold"], (nodes["kind"] == CATEGORY_SET) & ~is_leaf[kept]
    sets = tree.sets.take(threshold[on_set].astype(np.int64)) if tree.sets.n_sets else tree.sets
    threshold[on_set] = np.arange(sets.n_sets)
    splits = (nodes["branch"], nodes["column"], threshold, nodes["label"], nodes["kind"], sets)
    return type(tree).from_links(tree.schema, tree.counts[kept], parent, *splits)
