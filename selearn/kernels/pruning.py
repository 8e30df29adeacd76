"""Deciding, from the leaves up, which nodes of a tree become leaves."""

import math

import numpy as np

from selearn.kernels.bits import signed
from selearn.kernels.compiler import kernel, step


@step
def is_significant(hits: int, size: int, parent_hits: int, parent_size: int, level: float) -> bool:
    """The one-sided binomial test of `hits` in `size` rows against the class's share in the parent."""
    if hits * parent_size <= parent_hits * size:
        return False  # the p-value is at least a half
    share = parent_hits / parent_size
    term = math.exp(
        math.lgamma(size + 1.0) - math.lgamma(hits + 1.0) - math.lgamma(size - hits + 1.0)
        + hits * math.log(share) + (size - hits) * math.log1p(-share)
    )  # fmt: skip
    p_value, level = term, level * (1 - 1e-9)  # a p-value equal to the level must not round to below it
    while hits < size and p_value < level and term > p_value * 1e-14:
        term *= (size - hits) / (hits + 1) * share / (1 - share)
        p_value += term
        hits += 1
    return p_value < level


@kernel
def collapse_insignificant(
    nodes: np.ndarray, counts: np.ndarray, sizes: np.ndarray, level: float, is_leaf: np.ndarray
) -> None:
    """A node above leaves only becomes one, unless a child has significantly more of some class."""
    for at in range(len(nodes) - 1, -1, -1):
        stays, first = False, signed(nodes[at].first_child)
        for child in range(first, first + nodes[at].n_children):
            stays = stays or not is_leaf[child]
            for label in range(counts.shape[1]):
                stays = stays or is_significant(
                    counts[child, label], sizes[child], counts[at, label], sizes[at], level
                )
        is_leaf[at] = not stays


@kernel
def collapse_costly(
    nodes: np.ndarray, as_leaf: np.ndarray, as_split: np.ndarray, is_leaf: np.ndarray
) -> None:
    """The smallest subtree of least cost. A split costs its own `as_split` plus its children's best."""
    for at in range(len(nodes) - 1, -1, -1):
        is_leaf[at] = nodes[at].n_children == 0 or as_leaf[at] <= as_split[at] * (1 + 1e-12)
        if at > 0:
            as_split[nodes[at].parent] += as_leaf[at] if is_leaf[at] else as_split[at]


@kernel
def mark_reachable(nodes: np.ndarray, is_leaf: np.ndarray, reachable: np.ndarray) -> None:
    reachable[0] = True
    for at in range(1, len(nodes)):
        reachable[at] = reachable[nodes[at].parent] and not is_leaf[nodes[at].parent]


@kernel
def sum_upwards(nodes: np.ndarray, counts: np.ndarray) -> None:
    """Turn counts of the rows that stop at each node into counts of those that reach it."""
    for at in range(len(nodes) - 1, 0, -1):
        for label in range(counts.shape[1]):
            counts[nodes[at].parent, label] += counts[at, label]


@kernel
def add_shares_by_limit(
    nodes: np.ndarray, counts: np.ndarray, reached: np.ndarray, rows: np.ndarray, limits: np.ndarray,
    sums: np.ndarray, squares: np.ndarray,
) -> None:  # fmt: skip
    """Add each row's class shares, and their squares, as if no node under each rising limit were split."""
    for i in range(len(rows)):
        at = signed(reached[i])
        for limit in range(len(limits)):
            while at > 0 and _size(counts, nodes[at].parent) < limits[limit]:
                at = nodes[at].parent
            scale = 1 / _size(counts, at)
            for label in range(counts.shape[1]):
                share = counts[at, label] * scale
                sums[limit, rows[i], label] += share
                squares[limit, rows[i]] += share * share


@step
def _size(counts: np.ndarray, at: int) -> int:
    size = 0
    for label in range(counts.shape[1]):
        size += counts[at, label]
    return size
