"""Growing a decision tree, depth first.

Invariant: each pending node owns one stretch of `entries`, its class counts and label are set, and it
is a leaf until it is split. So the tree is whole whenever the kernel returns.
"""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import ZERO, bit, signed, unsigned
from selearn.kernels.category_order import FEWEST_ROWS, MOST_UNGUARDED, Ordering, name_set, order_categories
from selearn.kernels.chance import random_below
from selearn.kernels.compiler import kernel, step
from selearn.kernels.criteria import (
    NO_SPLIT,
    TIE,
    NodeStats,
    Scoring,
    beats,
    entropy,
    highest_score,
    node_stats,
)
from selearn.kernels.nodes import (
    ABSENT,
    BY_VALUE,
    CATEGORY_SET,
    HIGH,
    IN_SET,
    LOW,
    MISSING_LOW,
    REST,
    THRESHOLD,
)
from selearn.kernels.splits import (
    ALL_PRESENT,
    Split,
    Workspace,
    split_at_threshold,
    split_by_value,
    tally,
)

# `constant` has a bit for each of the first 64 columns that is known not to divide the node.
PENDING = np.dtype(
    [("constant", np.uint64), *((name, np.int32) for name in ("node", "start", "stop", "depth"))], align=True
)
N_NODES, N_PENDING, N_SETS = range(3)  # the entries of `Growth.progress`


class Ranks(NamedTuple):
    codes: np.ndarray  # uint32 (columns, rows): 0 if missing, else a category's code or a number's rank
    n_codes: np.ndarray
    is_numeric: np.ndarray


class Bounds(NamedTuple):
    max_depth: int
    min_split: int  # this and the next are weights, as in the entries
    min_leaf: int
    entropy_cutoff: float
    max_features: int
    max_codes: int  # the most children of a node, or codes in a set
    two_way: bool  # whether categorical columns split on sets
    missing_joins: bool  # whether missing numbers join a side of a threshold, or get a branch of their own


class Growth(NamedTuple):
    entries: np.ndarray  # ENTRY: the sample, grouped by node
    columns: np.ndarray  # those that this tree may use
    pending: np.ndarray  # PENDING, a stack
    progress: np.ndarray
    random: np.ndarray
    nodes: np.ndarray  # NODE
    counts: np.ndarray  # (nodes, classes)
    straddling: np.ndarray  # (nodes, 2): rows whose values lie just below and just above the threshold
    set_starts: np.ndarray  # as long as `nodes`; with the next, the sets of CATEGORY_SET splits
    set_codes: np.ndarray


@kernel
def grow(
    ranks: Ranks, bounds: Bounds, tree: Growth, scoring: Scoring, work: Workspace, order: Ordering,
    effort: int,
) -> bool:  # fmt: skip
    """Split nodes until none is pending (true), `effort` cells were read, or an array is full."""
    progress = tree.progress
    if progress[N_NODES] == 0:
        zero = signed(0)  # not a literal, for which numba would compile the step again
        _add_node(tree, zero - 1, zero, zero, len(tree.entries), zero, ZERO)
    while progress[N_PENDING]:
        if effort <= 0 or progress[N_NODES] + bounds.max_codes > len(tree.nodes):
            return False
        if tree.set_starts[progress[N_SETS]] + bounds.max_codes > len(tree.set_codes):
            return False
        progress[N_PENDING] -= 1
        top = tree.pending[progress[N_PENDING]]
        at, start, stop, depth = signed(top.node), signed(top.start), signed(top.stop), signed(top.depth)
        for label in range(len(scoring.totals)):
            scoring.totals[label] = tree.counts[at, label]
        if depth >= bounds.max_depth or entropy(scoring, scoring.totals) <= bounds.entropy_cutoff + TIE:
            continue
        entries = tree.entries[start:stop]
        column, split, constant = _best_split(
            ranks, bounds, tree, entries, top.constant, scoring, work, order
        )
        effort -= (stop - start + len(scoring.totals)) * bounds.max_features
        if column >= 0:
            _divide(ranks, bounds, tree, at, start, stop, depth + 1, column, split, constant, work)
    return True


@step
def _best_split(
    ranks: Ranks, bounds: Bounds, tree: Growth, entries: np.ndarray, constant: np.uint64, scoring: Scoring,
    work: Workspace, order: Ordering,
) -> tuple[int, Split, np.uint64]:  # fmt: skip
    """Try `max_features` columns, and more while none of them divides the rows."""
    node, columns = node_stats(scoring), tree.columns
    best_column, best, highest = -1, Split(NO_SPLIT, 0, 0, ABSENT), highest_score(scoring, node)
    for tried in range(len(columns) if node.size >= bounds.min_split else 0):
        if bounds.max_features < len(columns):
            if tried >= bounds.max_features and best_column >= 0:
                break
            drawn = tried + random_below(tree.random, len(columns) - tried)
            columns[tried], columns[drawn] = columns[drawn], columns[tried]
        column = columns[tried]
        flag = bit(column) if column < 64 else ZERO
        if constant & flag or not beats(highest, best.score):
            continue
        cells = work.cells[: tally(entries, ranks.codes[column], ranks.n_codes[column], work)]
        if cells[0].key == cells[-1].key:
            constant |= flag
            continue
        on_set, n_categories, trust = bounds.two_way and not ranks.is_numeric[column], 0, 1.0
        least = FEWEST_ROWS * scoring.row_weight * (ranks.n_codes[column] > MOST_UNGUARDED)
        if on_set:
            n_categories, trust = order_categories(cells, least, scoring, node, work, order)
            cells = order.cells[: len(cells)]
        if trust == 0:
            continue
        if on_set or ranks.is_numeric[column]:
            split = _best_threshold(cells, bounds, scoring, node, work)
        else:
            split = split_by_value(cells, scoring, node, work, bounds.min_leaf)
        if split.score >= 0 and beats(split.score * trust, best.score):
            best_column, best = column, Split(split.score * trust, split.below, split.above, split.missing)
            if on_set:  # it waits after the tree's last set, until `_divide` counts it in
                index = tree.progress[N_SETS]
                start, categories = tree.set_starts[index], order.categories[:n_categories]
                size = name_set(categories, split.below, least, tree.set_codes[start:])
                tree.set_starts[index + 1] = start + size
    if 0 <= best_column < 64 and not (bounds.two_way or ranks.is_numeric[best_column]):
        constant |= bit(best_column)
    return best_column, best, constant


@step
def _best_threshold(
    cells: np.ndarray, bounds: Bounds, scoring: Scoring, node: NodeStats, work: Workspace
) -> Split:
    best, joins = Split(NO_SPLIT, 0, 0, ABSENT), bounds.missing_joins and cells[0].key == 0
    for missing in range(LOW if joins else ABSENT, (HIGH if joins else ABSENT) + 1):
        split = split_at_threshold(cells, scoring, node, work, bounds.min_leaf, missing)
        if beats(split.score, best.score):
            best = split
    return best


@step
def _divide(
    ranks: Ranks, bounds: Bounds, tree: Growth, at: int, start: int, stop: int, depth: int, column: int,
    split: Split, constant: np.uint64, work: Workspace,
) -> None:  # fmt: skip
    """Group the node's entries by branch, keeping their order, and add a child for each heavy group."""
    entries, codes, node = tree.entries[start:stop], ranks.codes[column], tree.nodes[at]
    numeric = ranks.is_numeric[column]
    node.column, node.first_child = column, tree.progress[N_NODES]
    if numeric:
        node.kind = THRESHOLD if split.missing == ABSENT else MISSING_LOW + split.missing
        node.threshold = math.inf if split.below == ALL_PRESENT else 0.0  # the caller knows the values
    on_set, members = bounds.two_way and not numeric, tree.set_codes[:0]
    if on_set:
        index = tree.progress[N_SETS]
        tree.progress[N_SETS] += 1
        node.kind, node.threshold = CATEGORY_SET, index
        members = tree.set_codes[tree.set_starts[index] : tree.set_starts[index + 1]]
        for i in range(len(members)):
            work.seen[members[i] >> 6] |= bit(members[i])
    sizes, branch_of, last_branch = work.slots, work.earlier, 0
    for i in range(len(entries)):
        branch = code = signed(codes[entries[i].key])
        if numeric:
            branch = split.missing if code == 0 else (HIGH if code > split.below else LOW)
            if code == split.below:
                tree.straddling[at, 0] = entries[i].key
            if code == split.above:
                tree.straddling[at, 1] = entries[i].key
        elif on_set:
            branch = IN_SET if work.seen[unsigned(code >> 6)] & bit(code) else REST
        work.cells[i], branch_of[i] = entries[i], branch
        sizes[branch_of[i]] += 1
        last_branch = max(last_branch, branch)
    for i in range(len(members)):
        work.seen[members[i] >> 6] = ZERO
    offset = 0
    for branch in range(last_branch + 1):
        sizes[branch], offset = offset, offset + sizes[branch]
    for i in range(len(entries)):
        entries[sizes[branch_of[i]]] = work.cells[i]
        sizes[branch_of[i]] += 1
    child_start = start
    for branch in range(last_branch + 1):
        child_stop, sizes[branch] = start + sizes[branch], 0
        if _weighs(tree.entries[child_start:child_stop], bounds.min_leaf):
            _add_node(tree, at, branch, child_start, child_stop, depth, constant)
            node.n_children += 1
        child_start = child_stop


@step
def _weighs(entries: np.ndarray, least: int) -> bool:
    for i in range(len(entries)):
        least -= entries[i].weight
        if least <= 0:
            return True
    return False


@step
def _add_node(
    tree: Growth, parent: int, branch: int, start: int, stop: int, depth: int, constant: np.uint64
) -> None:
    at = tree.progress[N_NODES]
    tree.progress[N_NODES] += 1
    node, counts, entries = tree.nodes[at], tree.counts[at], tree.entries[start:stop]
    node.threshold, node.column, node.first_child, node.n_children = math.nan, 0, 0, 0
    node.kind, node.parent, node.branch = BY_VALUE, parent, branch
    for label in range(len(counts)):
        counts[label] = 0
    for i in range(len(entries)):
        counts[entries[i].label] += entries[i].weight
    node.label = _commonest(tree, at)
    pending = tree.pending[tree.progress[N_PENDING]]
    tree.progress[N_PENDING] += 1
    pending.node, pending.start, pending.stop, pending.depth = at, start, stop, depth
    pending.constant = constant


@step
def _commonest(tree: Growth, at: int) -> int:
    """The nearest ancestor that separates tied classes decides between them, and then their order."""
    best = 0
    for label in range(1, tree.counts.shape[1]):
        judge = at
        if tree.counts[at, label] > 0:
            while tree.counts[judge, label] == tree.counts[judge, best] and judge > 0:
                judge = tree.nodes[judge].parent
        if tree.counts[judge, label] > tree.counts[judge, best]:
            best = label
    return best
