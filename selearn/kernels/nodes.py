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
from selearn.kernels.cells import Cells, cell_at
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
    """Interpolate, then bisect. Branches rise by at least one, so a probe that is d off is at most d away."""
    low, n_children = signed(nodes[at].first_child), signed(nodes[at].n_children)
    high, probe = low + n_children - 1, low
    if n_children > 16:
        density = n_children / (nodes[unsigned(high)].branch + 1)
        gap = branch
        for _ in range(3):
            probe = min(max(probe + signed(gap * density), low), high)
            gap = branch - nodes[unsigned(probe)].branch
        low, high = max(low, probe + min(gap, 0)), min(high, probe + max(gap, 0))
    n_left = high - low + 1
    while n_left > 1:
        half = n_left >> 1
        low += half if nodes[unsigned(low + half)].branch <= branch else 0
        n_left -= half
    return low if n_left and nodes[unsigned(low)].branch == branch else signed(at)


def _next_node(nodes: np.ndarray, at: int, cell: float) -> int:
    """The child that the cell leads to, or `at` itself if there is none. Only kernels call this."""
    raise NotImplementedError


def _next_of_node(nodes: Any, at: Any, cell: Any) -> Any:
    node = nodes[at]
    side = signed(cell > node.threshold) + ABSENT * signed(math.isnan(cell))
    branch = unsigned(signed(cell) if math.isnan(node.threshold) else side)
    branch &= unsigned(-node.n_children >> 31)  # 0 in a leaf, whose cell could be any number
    if branch >= 64:
        return _child_by_search(nodes, at, signed(branch))
    child = node.first_child + popcount(node.branches & ((ONE << branch) - ONE))
    return at + signed((node.branches >> branch) & ONE) * (child - at)


def _next_of_fork(nodes: Any, at: Any, cell: Any) -> Any:
    fork = nodes[at]
    return signed(at) if math.isnan(cell) else fork.first_child + signed(cell > fork.threshold)


@step_by_type(_next_node)
def _by_layout(nodes: Any, at: Any, cell: Any) -> Any:
    return _next_of_node if "branches" in nodes.dtype.fields else _next_of_fork


@step
def _advance(nodes: np.ndarray, at: int, rows: Cells, row: int) -> int:
    reached = _next_node(nodes, at, cell_at(rows, row, nodes[at].column))
    _prefetch(nodes, reached)
    return reached


@step
def _descend(nodes: np.ndarray, rows: Cells, first: int, reached: np.ndarray, scratch: np.ndarray) -> None:
    """One of the two steps is 1, and saying which spares a multiplication for each node."""
    values, one = rows.values[first * rows.row_step :], signed(1)
    if rows.row_step == 1:
        _descend_together(nodes, Cells(values, one, rows.column_step, rows.n_columns), reached, scratch)
    else:
        _descend_together(nodes, Cells(values, rows.row_step, one, rows.n_columns), reached, scratch)


@step
def _descend_together(nodes: np.ndarray, rows: Cells, reached: np.ndarray, scratch: np.ndarray) -> None:
    """Take all rows down a level at a time: their steps are independent, so the processor overlaps them.

    Rows that have stopped are weeded out in a pass of their own, whose stores would hold up those steps.
    """
    moving, before, now = scratch[0], scratch[1], scratch[2]
    n_moving = len(reached)
    for i in range(n_moving):
        moving[i], now[i] = i, 0
        for column in range(i % 8, min(rows.n_columns, 32), 8):  # of the next rows; a stray one is harmless
            _prefetch(rows.values, (i + LANES) * rows.row_step + column * rows.column_step)
    while n_moving:
        for i in range(n_moving):
            before[i] = _advance(nodes, now[i], rows, moving[i])
        for i in range(n_moving):
            now[i] = _advance(nodes, before[i], rows, moving[i])
        n_before, n_moving = n_moving, 0
        for i in range(n_before):
            row, at, has_moved = moving[i], now[i], now[i] != before[i]
            reached[row], moving[unsigned(n_moving)], now[unsigned(n_moving)] = at, row, at
            n_moving += has_moved


@kernel
def find_nodes(nodes: np.ndarray, rows: Cells, first: int, reached: np.ndarray, scratch: np.ndarray) -> None:
    """Fill `reached` with where each row from `first` on stops: a leaf, or a node without its branch."""
    for start in range(0, len(reached), LANES):
        _descend(nodes, rows, first + start, reached[start : start + LANES], scratch)


@kernel
def add_tree_votes(
    nodes: np.ndarray, labels: np.ndarray, roots: np.ndarray, rows: Cells, first: int,
    votes: np.ndarray, scratch: np.ndarray,
) -> None:  # fmt: skip
    """For the rows from `first` on, one vote from each of the trees that lie end to end in `nodes`."""
    for root in roots:
        tree, label_of = nodes[root:], labels[root:]
        for start in range(0, len(votes), LANES):
            tally = votes[start : start + LANES]
            reached = scratch[3, : len(tally)]
            _descend(tree, rows, first + start, reached, scratch)
            for row in range(len(tally)):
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
