"""A tree as a flat array of nodes, and sending rows down it.

The root is node 0, a node's children lie side by side in the order of their branches, and every child
comes after its parent. A categorical branch is a cell's code. A numeric one is LOW, HIGH or ABSENT.
"""

import math

import numpy as np

from selearn.kernels.bits import ONE, popcount, signed, unsigned, unsigned32
from selearn.kernels.compiler import kernel, step

NODE = np.dtype(
    [
        ("threshold", np.float64),  # NaN for a categorical split, infinity for present against missing
        ("branches", np.uint64),  # a bit for each branch under 64 that has a child
        ("column", np.uint32),  # 0 in a leaf
        ("first_child", np.uint32),
        ("n_children", np.int32),
        ("label", np.int32),
        ("parent", np.int32),  # -1 at the root
        ("branch", np.int32),  # the parent's branch that leads here
    ],
    align=True,
)
LOW, HIGH, ABSENT = range(3)


@step
def _child_by_search(nodes: np.ndarray, at: int, branch: int) -> int:
    low = signed(nodes[at].first_child)
    high = low + nodes[at].n_children
    while low < high:
        middle = (low + high) // 2
        if nodes[middle].branch == branch:
            return middle
        if nodes[middle].branch < branch:
            low = middle + 1
        else:
            high = middle
    return signed(at)


@step
def _descend(nodes: np.ndarray, rows: np.ndarray, reached: np.ndarray, moving: np.ndarray) -> None:
    """Take all rows down one level at a time: their steps are independent, so the processor overlaps them."""
    n_moving = len(rows)
    for i in range(n_moving):
        reached[i], moving[i] = 0, i
    while n_moving:
        n_before, n_moving = n_moving, 0
        for i in range(n_before):
            row = moving[i]
            at = reached[row]
            node = nodes[at]
            cell = rows[row, node.column]
            side = signed(cell > node.threshold) + ABSENT * signed(math.isnan(cell))
            branch = unsigned(signed(cell) if math.isnan(node.threshold) else side)
            if branch < 64:
                found = signed((node.branches >> branch) & ONE)
                child = node.first_child + popcount(node.branches & ((ONE << branch) - ONE))
            else:
                child = _child_by_search(nodes, at, signed(branch))
                found = signed(child != at)
            reached[row] = at + found * (child - at)
            moving[unsigned(n_moving)] = row
            n_moving += found


@kernel
def find_nodes(nodes: np.ndarray, rows: np.ndarray, reached: np.ndarray, moving: np.ndarray) -> None:
    """Set `reached` to the node where each row stops: a leaf, or a node with no branch for it."""
    _descend(nodes, rows, reached, moving)


@kernel
def add_tree_votes(
    nodes: np.ndarray, roots: np.ndarray, rows: np.ndarray, votes: np.ndarray, scratch: np.ndarray
) -> None:
    """One vote a row from each of the trees that lie end to end in `nodes`."""
    reached = scratch[0]
    for root in roots:
        tree = nodes[root:]
        _descend(tree, rows, reached, scratch[1])
        for row in range(len(rows)):
            votes[row, unsigned32(tree[reached[row]].label)] += 1


@kernel
def place_midpoints(below: np.ndarray, above: np.ndarray, thresholds: np.ndarray) -> None:
    """Thresholds with below <= t < above, free of binary rounding: 0.15, not 0.15000000000000002."""
    for i in range(len(below)):
        low, high = below[i], above[i]
        middle = low / 2 + high / 2
        largest = max(abs(low), abs(high))
        if 1e-8 < largest < 1e13:
            scale = math.pow(10.0, 13.0 - np.floor(math.log10(largest)))
            tidy = np.rint(middle * scale) / scale
            if low < tidy < high:
                middle = tidy
        thresholds[i] = middle if low <= middle < high else low
