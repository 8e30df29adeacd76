"""Taking weighted rows down a C4.5 tree, depth first and without recursion, for growing and for pruning.

A row whose tested cell is missing goes down every branch with a share of its weight, yet is never copied.
While a node's branches are visited, its stretch of `entries` is laid out as

    branches already visited | rows with a missing cell | the current branch | branches to come

so the current child owns the two middle parts. Afterwards the rows with a missing cell get their weight
back and move on to the next branch. Memory is therefore one entry a row, however many cells are missing.
"""

from typing import Any, NamedTuple

import numpy as np

from selearn.kernels.bits import signed, unsigned
from selearn.kernels.compiler import kernel, step

# Pruning adds branches and moves subtrees, so children form a linked list in the order of their branches.
# The root is node 0, which therefore also serves as "none".
LINKED_NODE = np.dtype(
    [
        ("errors", np.float64),  # of the subtree: counted when growing, estimated when pruning
        ("column", np.uint32),
        ("cut", np.uint32),  # the rank of the threshold; 0 for a branch for each category
        ("branch", np.uint32),  # a category's code, or 1 and 2 for the sides of a threshold
        ("first_child", np.uint32),
        ("next_sibling", np.uint32),
    ],
    align=True,
)
FRAME = np.dtype(
    [
        ("known_weight", np.float64),  # of the rows whose tested cell is not missing
        ("share", np.float64),  # the current branch's part of that
        ("exhausted", np.uint64),  # a bit for each of the first 64 columns that cannot split these rows
        *((name, np.int32) for name in ("node", "start", "stop", "phase", "n_missing")),
        *((name, np.int32) for name in ("child", "child_start", "child_stop")),
    ],
    align=True,
)
Record = Any  # an element of such an array, whose fields numba reads as attributes
N_NODES, N_FRAMES = range(2)  # the entries of `Walk.progress`
NEW = 0  # the phase in which a frame starts
EPSILON = 1e-6  # weights and scores this close count as equal


class Walk(NamedTuple):
    codes: np.ndarray  # (columns, rows), as in `Ranks`
    n_codes: np.ndarray
    entries: np.ndarray  # ENTRY, with a row's number as the key
    spare: np.ndarray  # room for as many entries
    sizes: np.ndarray  # per branch; all zero between uses
    frames: np.ndarray  # FRAME: the path from the root to the current node
    progress: np.ndarray
    nodes: np.ndarray  # LINKED_NODE
    counts: np.ndarray  # (nodes, classes)


@step
def push_frame(walk: Walk, node: int, start: int, stop: int) -> Record:
    frame = walk.frames[walk.progress[N_FRAMES]]
    walk.progress[N_FRAMES] += 1
    frame.node, frame.start, frame.stop, frame.phase = node, start, stop, NEW
    return frame


@step
def count_classes(walk: Walk, frame: Record, counts: np.ndarray) -> None:
    for label in range(len(counts)):
        counts[label] = 0.0
    entries = walk.entries[frame.start : frame.stop]
    for i in range(len(entries)):
        counts[entries[i].label] += entries[i].weight


@step
def weight_and_errors(counts: np.ndarray) -> tuple[float, float]:
    """The total weight, and the part of it that a leaf would get wrong."""
    total = largest = 0.0
    for label in range(len(counts)):
        total += counts[label]
        largest = max(largest, counts[label])
    return total, total - largest


@step
def _branch_of(code: int, cut: int) -> int:
    """0 for a missing cell."""
    return signed(code) if cut == 0 else signed(code > 0) + signed(code > cut)


@step
def group_by_branch(walk: Walk, frame: Record) -> int:
    """Sort the frame's entries for a visit to its node's branches, and return the effort that it took."""
    node, sizes = walk.nodes[frame.node], walk.sizes
    entries, codes, cut = walk.entries[frame.start : frame.stop], walk.codes[node.column], node.cut
    n_branches, known_weight = 3 if cut else walk.n_codes[node.column], 0.0
    for i in range(len(entries)):
        code = codes[entries[i].key]
        sizes[unsigned(_branch_of(code, cut))] += 1
        known_weight += entries[i].weight if code else 0.0
        walk.spare[i] = entries[i]
    frame.known_weight, frame.n_missing, frame.share = known_weight, sizes[0], 1.0
    frame.child, frame.child_start, frame.child_stop = 0, frame.start, frame.start + sizes[0]
    offset = 0
    for branch in range(n_branches):
        sizes[branch], offset = offset, offset + sizes[branch]
    for i in range(len(entries)):
        branch = unsigned(_branch_of(codes[walk.spare[i].key], cut))
        entries[sizes[branch]] = walk.spare[i]
        sizes[branch] += 1
    for branch in range(n_branches):
        sizes[branch] = 0
    return len(entries) + n_branches


@step
def move_to_end(walk: Walk, entries: np.ndarray, node: Record, branch: int) -> int:
    """Put the entries of one branch last, and return where they start."""
    codes, n_others, n_moved = walk.codes[node.column], 0, 0
    for i in range(len(entries)):
        is_moved = _branch_of(codes[entries[i].key], node.cut) == branch
        walk.spare[unsigned(n_moved)] = entries[i]
        entries[unsigned(n_others)] = entries[i]
        n_moved, n_others = n_moved + is_moved, n_others + (not is_moved)
    for i in range(n_moved):
        entries[unsigned(n_others + i)] = walk.spare[i]
    return n_others


@step
def next_branch(walk: Walk, frame: Record) -> int:
    """Leave the current branch, and set `child_start` and `child_stop` to the next, or return 0 for none."""
    node, entries = walk.nodes[frame.node], walk.entries
    first = stop = signed(frame.child_stop)
    if frame.n_missing:
        move_to_end(walk, entries[frame.child_start : stop], node, signed(0))
    frame.child_start = first - frame.n_missing
    codes, branch, weight = walk.codes[node.column], 0, 0.0
    if first < frame.stop:
        branch = _branch_of(codes[entries[first].key], node.cut)
    while stop < frame.stop and _branch_of(codes[entries[unsigned(stop)].key], node.cut) == branch:
        weight += entries[unsigned(stop)].weight
        stop += 1
    share = weight / frame.known_weight if branch else 1.0
    for i in range(frame.child_start, first):
        entries[unsigned(i)].weight *= share / frame.share
    frame.child_stop, frame.share = stop, share
    return branch


@step
def find_child(walk: Walk, frame: Record, branch: int, add_if_absent: bool) -> int:
    """The child on this branch, or 0. A frame must ask for its branches in order."""
    nodes = walk.nodes
    found = signed(nodes[frame.child].next_sibling if frame.child else nodes[frame.node].first_child)
    while found and nodes[found].branch < branch:
        frame.child, found = found, signed(nodes[found].next_sibling)
    if found and nodes[found].branch == branch:
        return found
    if not add_if_absent:
        return 0
    added = walk.progress[N_NODES]
    walk.progress[N_NODES] += 1
    nodes[added].branch, nodes[added].first_child, nodes[added].next_sibling = branch, 0, found
    if frame.child:
        nodes[frame.child].next_sibling = added
    else:
        nodes[frame.node].first_child = added
    return added


@step
def errors_of_children(nodes: np.ndarray, at: int) -> float:
    errors, child = 0.0, nodes[at].first_child
    while child:
        errors, child = errors + nodes[child].errors, nodes[child].next_sibling
    return errors


@kernel
def list_by_level(nodes: np.ndarray, order: np.ndarray, parent: np.ndarray) -> int:
    """Fill in the nodes that are still in the tree, with siblings side by side, and return their number."""
    order[0], parent[0], at, n_listed = 0, -1, 0, 1
    while at < n_listed:
        child = nodes[order[at]].first_child
        while child:
            order[n_listed], parent[n_listed] = child, at
            n_listed, child = n_listed + 1, nodes[child].next_sibling
        at += 1
    return n_listed
