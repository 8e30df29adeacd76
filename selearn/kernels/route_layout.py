"""A tree as *routes*: all that a row needs of each node, in a form without jumps.

Route i stands for node i. A route has at most 64 branches, so a split on more categories reads a code six
bits at a time, through further routes that follow the nodes' own.
"""

import math
from typing import Any

import numpy as np

from selearn.kernels.bits import ZERO, bit, signed
from selearn.kernels.compiler import kernel, step
from selearn.kernels.nodes import ABSENT, BY_VALUE, CATEGORY_SET, IN_SET, LOW, MISSING_LOW, REST

ROUTE = np.dtype(
    [
        ("threshold", np.float64),
        ("branches", np.uint64),  # a bit for each that has a child
        ("first_child", np.uint32),
        ("otherwise", np.uint32),  # where the other branches lead: to the rest, a side, or this route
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
# As small, where a split may also be on a set of codes under 64, or lead missing cells to a child: `absent`,
# counted from 1. `rest` has a bit for each code outside the set, and lies where `threshold` does.
MIXED_FORK = np.dtype(
    {
        "names": ["threshold", "rest", "first_child", "column", "on_set", "absent"],
        "formats": [np.float64, np.uint64, np.uint32, np.uint16, np.uint8, np.uint8],
        "offsets": [0, 0, 8, 12, 14, 15],
    },
    align=True,
)
LAYOUTS = (FORK, MIXED_FORK, ROUTE)  # each can stand for more trees than the one before
DIGIT_BITS = 6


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
        if node.kind >= CATEGORY_SET or node.n_children == 3 or second == ABSENT:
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
        if node.kind >= MISSING_LOW:
            route.otherwise = node.first_child + node.kind - MISSING_LOW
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
    route.threshold, route.digit_mask = (
        (math.nan, 63) if node.kind in (BY_VALUE, CATEGORY_SET) else (node.threshold, 0)
    )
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
        elif node.kind >= MISSING_LOW:
            fork.absent = node.kind - MISSING_LOW + 1
        elif node.n_children and nodes[node.first_child + node.n_children - 1].branch == ABSENT:
            fork.absent = node.n_children


@step
def _lay_fork(node: Any, at: int, fork: Any) -> None:
    fork.column = node.column
    fork.threshold = node.threshold if node.n_children else math.inf
    fork.first_child = node.first_child if node.n_children else at
