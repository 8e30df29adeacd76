"""Sending rows down a tree, along the routes of route_layout.py."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from selearn.kernels.bits import ONE, intrinsic, popcount, signed, unsigned
from selearn.kernels.compiler import kernel, step, step_by_type
from selearn.kernels.matrix import Cells, cell_at
from selearn.kernels.nodes import ABSENT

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


def _next_route(routes: np.ndarray, at: int, cell: float) -> int:
    """The child that the cell leads to, or `at` itself if there is none. Only kernels call this."""
    raise NotImplementedError


def _next_of_route(routes: Any, at: Any, cell: Any) -> Any:
    route = routes[at]
    side = signed(cell > route.threshold) + ABSENT * signed(math.isnan(cell))
    branch = unsigned(side | signed(cell) >> route.shift & route.digit_mask)  # one of the two is 0
    child = route.first_child + (popcount(route.branches & ((ONE << branch) - ONE)) & route.count_mask)
    return route.otherwise + signed((route.branches >> branch) & ONE) * (child - route.otherwise)


def _next_of_fork(routes: Any, at: Any, cell: Any) -> Any:
    fork = routes[at]
    return signed(at) if math.isnan(cell) else fork.first_child + signed(cell > fork.threshold)


def _next_of_mixed_fork(routes: Any, at: Any, cell: Any) -> Any:
    fork = routes[at]
    if math.isnan(cell):
        return fork.first_child + signed(fork.absent) - 1 if fork.absent else signed(at)
    is_high, in_rest = (
        signed(cell > fork.threshold),
        signed(fork.rest >> (unsigned(signed(cell)) & unsigned(63))),
    )
    return fork.first_child + (is_high ^ (is_high ^ in_rest) & fork.on_set)


@step_by_type(_next_route)
def _by_layout(routes: Any, at: Any, cell: Any) -> Any:
    if "branches" in routes.dtype.fields:
        return _next_of_route
    return _next_of_mixed_fork if "rest" in routes.dtype.fields else _next_of_fork


@step
def _advance(routes: np.ndarray, at: int, rows: Cells, row: int) -> int:
    reached = _next_route(routes, at, cell_at(rows, row, routes[at].column))
    _prefetch(routes, reached)
    return reached


@step
def _descend(
    routes: np.ndarray, rows: Cells, first: int, levels: int, reached: np.ndarray, scratch: np.ndarray
) -> None:
    """One of the two steps is 1, and saying which spares a multiplication for each cell."""
    values, one = rows.values[first * rows.row_step :], signed(1)
    if rows.row_step == 1:
        _descend_together(
            routes, Cells(values, one, rows.column_step, rows.n_columns), levels, reached, scratch
        )
    else:
        _descend_together(routes, Cells(values, rows.row_step, one, rows.n_columns), levels, reached, scratch)


@step
def _descend_together(
    routes: np.ndarray, rows: Cells, levels: int, reached: np.ndarray, scratch: np.ndarray
) -> None:
    """Take all rows down a level at a time: their steps are independent, so the processor overlaps them.

    After every few `levels`, rows that have stopped are weeded out in a pass of their own, whose stores would
    hold up those steps.
    """
    moving, before, now = scratch[0], scratch[1], scratch[2]
    n_moving = len(reached)
    for i in range(n_moving):
        moving[i], now[i] = i, 0
    while n_moving:
        for _ in range(levels // 2):
            for i in range(n_moving):
                before[i] = _advance(routes, now[i], rows, moving[i])
            for i in range(n_moving):
                now[i] = _advance(routes, before[i], rows, moving[i])
        n_before, n_moving = n_moving, 0
        for i in range(n_before):
            row, at, has_moved = moving[i], now[i], now[i] != before[i]
            reached[row], moving[unsigned(n_moving)], now[unsigned(n_moving)] = at, row, at
            n_moving += has_moved


@step
def _prefetch_rows(rows: Cells, first: int) -> None:
    """Each cache line of the LANES rows from `first` on, whichever way they lie. A stray one is harmless."""
    by_column = rows.row_step == 1
    for row in range(first, first + LANES, 8 if by_column else 1):
        for column in range(0, min(rows.n_columns, 32), 1 if by_column else 8):
            _prefetch(rows.values, row * rows.row_step + column * rows.column_step)


@kernel
def find_stops(routes: np.ndarray, rows: Cells, first: int, reached: np.ndarray, scratch: np.ndarray) -> None:
    """Fill `reached` with where each row from `first` on stops: a leaf, or a route without its branch."""
    for start in range(0, len(reached), LANES):
        _prefetch_rows(rows, first + start + LANES)
        _descend(routes, rows, first + start, signed(2), reached[start : start + LANES], scratch)


@kernel
def fill_outcomes(
    nodes: np.ndarray, counts: np.ndarray, node_of: np.ndarray, first_node: int, soft: bool,
    outcomes: np.ndarray,
) -> None:  # fmt: skip
    """An outcome is the class that gets a route's whole vote, or ~i to share it as node i's counts do."""
    for at in range(len(node_of)):
        node, others = node_of[at], 0
        label = nodes[node].label
        for other in range(counts.shape[1] if soft else 0):
            others += counts[node, other] * (other != label)
        outcomes[at] = ~(first_node + node) if others else label


@kernel
def add_tree_votes(
    routes: np.ndarray, outcomes: np.ndarray, counts: np.ndarray, roots: np.ndarray, rows: Cells, first: int,
    votes: np.ndarray, scratch: np.ndarray,
) -> None:  # fmt: skip
    """For the rows from `first` on, one vote from each of the trees that lie end to end in `routes`."""
    for root in roots:
        tree, outcome_of = routes[root:], outcomes[root:]
        for start in range(0, len(votes), LANES):
            tally = votes[start : start + LANES]
            reached = scratch[3, : len(tally)]
            _prefetch_rows(rows, first + start + LANES)
            _descend(tree, rows, first + start, signed(4), reached, scratch)
            for row in range(len(tally)):
                outcome = outcome_of[reached[row]]
                if outcome >= 0:
                    tally[row, unsigned(outcome)] += 1
                else:
                    _add_shares(tally[row], counts[unsigned(~outcome)])


@step
def _add_shares(votes: np.ndarray, counts: np.ndarray) -> None:
    size = 0
    for label in range(len(counts)):
        size += counts[label]
    scale = 1 / size
    for label in range(len(counts)):
        votes[label] += counts[label] * scale
