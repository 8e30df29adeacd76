"""Sending rows down a tree, by *routes*: all that a row needs of each node, in a form without jumps.

Route i stands for node i. A route has at most 64 branches, so a split on more categories reads a code six
bits at a time, through further routes that follow the nodes' own.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from selearn.kernels.bits import ONE, ZERO, bit, intrinsic, popcount, signed, unsigned
from selearn.kernels.cells import Cells, cell_at
from selearn.kernels.compiler import kernel, step, step_by_type
from selearn.kernels.nodes import ABSENT, BY_VALUE, CATEGORY_SET, IN_SET, LOW, REST, THRESHOLD

ROUTE = np.dtype(
    [
        ("threshold", np.float64),
        ("branches", np.uint64),  # a bit for each that has a child
        ("first_child", np.uint32),
        ("otherwise", np.uint32),  # where the other branches lead: to the rest of a set, or to this route
        ("column", np.uint16),
        ("shift", np.uint8),  # the bits of a code that are left to later routes
        ("digit_mask", np.uint8),  # 0 for a number
        ("count_mask", np.uint8),  # 0 where all of `branches` lead to the first child, as a set's do
    ],
    align=True,
)
# What a route covers: a node, and a stretch of its children or of its set's codes.
SPAN = np.dtype([("node", np.uint32), ("start", np.uint32), ("stop", np.uint32)])
# A smaller route, where every split is LOW against HIGH. A leaf is its own first child.
FORK = np.dtype([("threshold", np.float64), ("column", np.uint32), ("first_child", np.uint32)], align=True)
# As small, where a split may also be on a set of codes under 64, or have a branch for missing cells.
MIXED_FORK = np.dtype(
    {
        "names": ["threshold", "rest", "first_child", "column", "on_set", "absent"],
        "formats": [np.float64, np.uint64, np.uint32, np.uint16, np.uint8, np.uint8],
        "offsets": [
            0,
            0,
            8,
            12,
            14,
            15,
        ],  # `rest` has a bit for each code outside the set, in place of `threshold`
    },
    align=True,
)
LAYOUTS = (FORK, MIXED_FORK, ROUTE)  # each can stand for more trees than the one before
DIGIT_BITS = 6
LANES = 64  # rows that go down a tree together; they stay in the nearest cache


@kernel
def fastest_layout(nodes: np.ndarray, n_codes: np.ndarray) -> int:
    """A position in LAYOUTS."""
    layout = 0
    for at in range(len(nodes)):
        node = nodes[at]
        if node.n_children == 0:
            continue
        if node.kind == BY_VALUE or node.n_children == 1 or n_codes[node.column] >= 64:
            return 2
        first, second = nodes[node.first_child].branch, nodes[node.first_child + 1].branch
        if first != LOW or (second == ABSENT and node.threshold < math.inf):  # only a given tree lacks a side
            return 2
        if node.kind == CATEGORY_SET or node.n_children == 3 or second == ABSENT:
            layout = 1
    return layout


@kernel
def lay_routes(
    nodes: np.ndarray, set_starts: np.ndarray, set_codes: np.ndarray, n_codes: np.ndarray, routes: np.ndarray,
    spans: np.ndarray,
) -> int:  # fmt: skip
    """Returns how many there are. A branch, or a code in a set, needs at most one for each of its digits."""
    at, n_routes = 0, len(nodes)
    while at < n_routes:
        route, span = routes[at], spans[at]
        if at < len(nodes):
            _start_route(nodes, at, set_starts, n_codes, route, span)
        node, branches = nodes[span.node], ZERO
        on_set = node.kind == CATEGORY_SET
        route.first_child = n_routes if route.shift else node.first_child + IN_SET if on_set else span.start
        route.otherwise = node.first_child + REST if on_set else at
        route.count_mask = 0 if on_set and not route.shift else 63
        for i in range(span.start, span.stop):
            digit = bit((set_codes[i] if on_set else nodes[i].branch) >> route.shift)
            if route.shift:
                if not branches & digit:
                    routes[n_routes] = route
                    routes[n_routes].shift -= DIGIT_BITS
                    spans[n_routes].node, spans[n_routes].start = span.node, i
                    n_routes += 1
                spans[n_routes - 1].stop = i + 1
            branches |= digit
        route.branches = branches
        at += 1
    return n_routes


@step
def _start_route(
    nodes: np.ndarray, at: int, set_starts: np.ndarray, n_codes: np.ndarray, route: Any, span: Any
) -> None:
    node = nodes[at]
    route.column, route.shift = node.column, 0
    route.threshold, route.digit_mask = (node.threshold, 0) if node.kind == THRESHOLD else (math.nan, 63)
    while node.n_children and n_codes[node.column] >> route.shift >= 64:
        route.shift += DIGIT_BITS
    span.node, span.start, span.stop = at, node.first_child, node.first_child + node.n_children
    if node.kind == CATEGORY_SET:
        span.start, span.stop = set_starts[signed(node.threshold)], set_starts[signed(node.threshold) + 1]


@kernel
def lay_forks(nodes: np.ndarray, forks: np.ndarray) -> None:
    for at in range(len(nodes)):
        _lay_fork(nodes[at], at, forks[at])


@kernel
def lay_mixed_forks(
    nodes: np.ndarray, set_starts: np.ndarray, set_codes: np.ndarray, forks: np.ndarray
) -> None:
    for at in range(len(nodes)):
        node, fork = nodes[at], forks[at]
        _lay_fork(node, at, fork)
        fork.on_set, fork.absent = node.kind == CATEGORY_SET, 0
        if node.kind == CATEGORY_SET:
            fork.rest = ~ZERO
            for i in range(set_starts[signed(node.threshold)], set_starts[signed(node.threshold) + 1]):
                fork.rest ^= bit(set_codes[i])
        elif node.n_children and nodes[node.first_child + node.n_children - 1].branch == ABSENT:
            fork.absent = node.n_children - 1


@step
def _lay_fork(node: Any, at: int, fork: Any) -> None:
    fork.column = node.column
    fork.threshold = node.threshold if node.n_children else math.inf
    fork.first_child = node.first_child if node.n_children else at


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
        return fork.first_child + signed(fork.absent) if fork.absent else signed(at)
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
