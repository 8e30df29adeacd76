"""A tree as a flat array of nodes, and sending rows down it.

The root is node 0, a node's children lie side by side in the order of their branches, and every child
comes after its parent. A categorical branch is a cell's code. A numeric one is LOW, HIGH or ABSENT.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from selearn.kernels.bits import ONE, intrinsic, popcount, signed, unsigned
from selearn.kernels.compiler import kernel, step, step_by_type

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
# All that a row needs of a node, where every split is LOW against HIGH. A leaf is its own first child.
FORK = np.dtype([("threshold", np.float64), ("column", np.uint32), ("first_child", np.uint32)], align=True)
LOW, HIGH, ABSENT = range(3)
LANES = 64  # rows that go down a tree together; they stay in the nearest cache


@intrinsic
def _prefetch(context: Any, array: Any, position: Any) -> Any:
    """Start to load an element that is needed soon. A large tree does not fit into the fast caches."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        element = builder.gep(
            context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]]
        )
        whole, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(element, pointer), whole(0), whole(3), whole(1)])

    return types.void(array, types.int64), generate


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


def _next_node(nodes: np.ndarray, at: int, rows: np.ndarray, row: int) -> int:
    """The child that the row goes to, or `at` itself if there is none. Only kernels call this."""
    raise NotImplementedError


def _next_of_node(nodes: Any, at: Any, rows: Any, row: Any) -> Any:
    node = nodes[at]
    cell = rows[row, node.column]
    side = signed(cell > node.threshold) + ABSENT * signed(math.isnan(cell))
    branch = unsigned(signed(cell) if math.isnan(node.threshold) else side)
    if branch >= 64:
        return _child_by_search(nodes, at, signed(branch))
    child = node.first_child + popcount(node.branches & ((ONE << branch) - ONE))
    reached = at + signed((node.branches >> branch) & ONE) * (child - at)
    _prefetch(nodes, reached)
    return reached


def _next_of_fork(nodes: Any, at: Any, rows: Any, row: Any) -> Any:
    fork = nodes[at]
    cell = rows[row, fork.column]
    reached = signed(at) if math.isnan(cell) else fork.first_child + signed(cell > fork.threshold)
    _prefetch(nodes, reached)
    return reached


@step_by_type(_next_node)
def _by_layout(nodes: Any, at: Any, rows: Any, row: Any) -> Any:
    return _next_of_node if "branches" in nodes.dtype.fields else _next_of_fork


@step
def _descend(nodes: np.ndarray, rows: np.ndarray, reached: np.ndarray, scratch: np.ndarray) -> None:
    """Take all rows down a level at a time: their steps are independent, so the processor overlaps them.

    Rows that have stopped are weeded out in a pass of their own, whose stores would hold up those steps.
    """
    moving, before, now = scratch[0], scratch[1], scratch[2]
    n_moving = len(rows)
    for i in range(n_moving):
        moving[i], now[i] = i, 0
        for column in range(
            0, min(rows.shape[1], 32), 8
        ):  # of the rows that come next; a stray one is harmless
            _prefetch(rows, (i + LANES) * rows.shape[1] + column)
    while n_moving:
        for i in range(n_moving):
            before[i] = _next_node(nodes, now[i], rows, moving[i])
        for i in range(n_moving):
            now[i] = _next_node(nodes, before[i], rows, moving[i])
        n_before, n_moving = n_moving, 0
        for i in range(n_before):
            row, at, has_moved = moving[i], now[i], now[i] != before[i]
            reached[row], moving[unsigned(n_moving)], now[unsigned(n_moving)] = at, row, at
            n_moving += has_moved


@kernel
def find_nodes(nodes: np.ndarray, rows: np.ndarray, reached: np.ndarray, scratch: np.ndarray) -> None:
    """Set `reached` to the node where each row stops: a leaf, or a node with no branch for it."""
    for start in range(0, len(rows), LANES):
        _descend(nodes, rows[start : start + LANES], reached[start:], scratch)


@kernel
def add_tree_votes(
    nodes: np.ndarray,
    labels: np.ndarray,
    roots: np.ndarray,
    rows: np.ndarray,
    votes: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """One vote a row from each of the trees that lie end to end in `nodes`."""
    reached = scratch[3]
    for root in roots:
        tree, label_of = nodes[root:], labels[root:]
        for start in range(0, len(rows), LANES):
            block, tally = rows[start : start + LANES], votes[start:]
            _descend(tree, block, reached, scratch)
            for row in range(len(block)):
                tally[row, label_of[reached[row]]] += 1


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
