"""Growing one tree best first on a sample. A node's largest child gets its histogram by subtraction."""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import signed, unsigned
from selearn.kernels.chance import random_share
from selearn.kernels.compiler import step
from selearn.kernels.histogram_splits import (
    HIGH,
    LOW,
    MISSING_SIDE,
    Sample,
    Search,
    SplitRules,
    best_set,
    best_threshold,
    fill_histogram,
    start_search,
)

GROWING_NODE = np.dtype(
    [
        *((name, np.int32) for name in ("parent", "depth", "begin", "end", "histogram", "column", "cut")),
        ("gain", np.float64),  # of its best split; 0 once it has been split
    ],
    align=True,
)


class Shape(NamedTuple):
    max_leaves: int
    max_depth: int
    column_share: float  # of the sample's columns, which each node tries


class Growth(NamedTuple):
    nodes: np.ndarray  # GROWING_NODE
    children: np.ndarray  # int32 (nodes, sides); 0 for none
    sides: np.ndarray  # uint8 (nodes, codes): where a node's best split sends each code
    histograms: np.ndarray  # float32 (max_leaves + 1, codes times width)
    rows: np.ndarray  # uint32 (3, sampled rows): each node's rows side by side, and room to partition them
    totals: np.ndarray  # float32 (width)
    search: Search
    random: np.ndarray


@step
def grow(
    sample: Sample, n_rows: int, shape: Shape, rules: SplitRules, growth: Growth, gains: np.ndarray
) -> int:
    """Return the number of nodes, and add the gain of each split to gains[its column in the sample]."""
    nodes = growth.nodes
    for row in range(n_rows):
        growth.rows[0, row] = row
    _start_node(growth, 0, -1, 0, 0, n_rows)
    nodes[0].histogram = 0
    n_nodes, n_leaves, newest, largest = 1, 1, 0, -1
    while True:
        if n_leaves < shape.max_leaves and nodes[newest].depth < shape.max_depth:
            _fill_histograms(sample, growth, newest, n_nodes, largest)
            for node in range(newest, n_nodes):
                _find_split(sample, shape, rules, growth, node)
        best = 0
        for node in range(n_nodes):
            best = node if nodes[node].gain > nodes[best].gain else best
        if nodes[best].gain <= 0 or n_leaves >= shape.max_leaves:
            return n_nodes
        gains[nodes[best].column] += nodes[best].gain
        newest = largest = n_nodes
        n_nodes = _split(sample, growth, best, n_nodes)
        for node in range(newest, n_nodes):
            if nodes[node].end - nodes[node].begin > nodes[largest].end - nodes[largest].begin:
                largest = node
        for node in range(newest, n_nodes):
            nodes[node].histogram = nodes[best].histogram if node == largest else n_leaves
            n_leaves += node != largest


@step
def _start_node(growth: Growth, at: int, parent: int, depth: int, begin: int, end: int) -> None:
    node = growth.nodes[at]
    node.parent, node.depth, node.begin, node.end, node.gain = parent, depth, begin, end, 0
    for side in range(3):
        growth.children[at, side] = 0


@step
def _fill_histograms(sample: Sample, growth: Growth, first: int, stop: int, largest: int) -> None:
    for node in range(first, stop):
        if node != largest:
            own = growth.nodes[node]
            histogram = growth.histograms[own.histogram]
            fill_histogram(sample, growth.rows[0][own.begin : own.end], histogram)
            if largest >= 0:
                parents = growth.histograms[growth.nodes[largest].histogram]
                for i in range(sample.offsets[-1] * unsigned(len(growth.totals))):
                    parents[i] -= histogram[i]


@step
def _find_split(sample: Sample, shape: Shape, rules: SplitRules, growth: Growth, at: int) -> None:
    node, sides, search = growth.nodes[at], growth.sides[at], growth.search
    if node.end - node.begin < 2 * rules.min_leaf_rows:
        return
    histogram, n_columns = growth.histograms[node.histogram], len(sample.is_numeric)
    width = unsigned(len(growth.totals))
    start_search(histogram[: sample.offsets[1] * width], rules, search, growth.totals)
    wanted = max(1, round(shape.column_share * n_columns))
    for column in range(n_columns):
        if random_share(growth.random) * (n_columns - column) >= wanted:  # Knuth's selection sampling
            continue
        wanted -= 1
        entries = histogram[sample.offsets[column] * width : sample.offsets[column + 1] * width]
        n_codes = len(entries) // len(growth.totals)
        if sample.is_numeric[column]:
            gain, cut = best_threshold(entries, growth.totals, sample.monotonic[column], rules, search)
            if gain > node.gain:
                node.gain, node.column, node.cut = gain, column, cut
                for code in range(n_codes):
                    sides[code] = HIGH if code > cut else LOW
                sides[0] = MISSING_SIDE
        else:
            gain, first, stop = best_set(entries, growth.totals, rules, search)
            if gain > node.gain:
                node.gain, node.column = gain, column
                for code in range(n_codes):
                    sides[code] = HIGH
                for code in search.order[first:stop]:
                    sides[code] = LOW


@step
def _split(sample: Sample, growth: Growth, at: int, n_nodes: int) -> int:
    """Partition the node's rows, add a child for each side that has any, and return the number of nodes."""
    node, sides = growth.nodes[at], growth.sides[at]
    rows, high, missing = growth.rows[0][node.begin : node.end], growth.rows[1], growth.rows[2]
    codes = sample.codes[:, node.column]
    n_low = n_high = n_missing = unsigned(0)
    for row in rows:  # every side is written to, so that nothing branches
        side = sides[codes[row]]
        rows[n_low] = high[n_high] = missing[n_missing] = row
        n_low += unsigned(side == LOW)
        n_high += unsigned(side == HIGH)
        n_missing += unsigned(side == MISSING_SIDE)
    for i in range(n_high):
        rows[n_low + i] = high[i]
    for i in range(n_missing):
        rows[n_low + n_high + i] = missing[i]
    begin, node.gain = signed(node.begin), 0
    for side, size in enumerate((signed(n_low), signed(n_high), signed(n_missing))):
        if size:
            _start_node(growth, n_nodes, at, node.depth + 1, begin, begin + size)
            growth.children[at, side], n_nodes, begin = n_nodes, n_nodes + 1, begin + size
    return n_nodes
