"""Growing a C4.5 tree, and collapsing each subtree that lowers no training error.

Invariant: the frames are the path to the current node, and each one's phase says what is left to do there.
So the kernel can return after any column or branch, and go on later.
"""

from selearn.kernels.bits import ZERO, bit
from selearn.kernels.compiler import kernel, step
from selearn.kernels.j48_splits import NO_GAIN, Search, Tally, best_column, score_column, tally_known
from selearn.kernels.j48_walk import (
    EPSILON,
    N_FRAMES,
    N_NODES,
    NEW,
    Record,
    Walk,
    count_classes,
    errors_of_children,
    find_child,
    group_by_branch,
    next_branch,
    push_frame,
    weight_and_errors,
)

SPLIT = -1  # a phase; the phases from 1 on are the number of the next column to score
LEAST_IMPROVEMENT = 1e-3  # in training errors, for a subtree to stay


@kernel
def grow(walk: Walk, search: Search, work: Tally, effort: int) -> bool:
    """Go on until the tree is whole (true), `effort` cells were read, or the node array is full."""
    while walk.progress[N_FRAMES]:
        if effort <= 0 or walk.progress[N_NODES] == len(walk.nodes):
            return False
        frame = walk.frames[walk.progress[N_FRAMES] - 1]
        if frame.phase == SPLIT:
            effort -= frame.child_stop - frame.child_start + 1
            _visit_next_branch(walk, frame)
        elif frame.phase == NEW:
            count_classes(walk, frame, walk.counts[frame.node])
            total, errors = weight_and_errors(walk.counts[frame.node])
            walk.nodes[frame.node].errors, frame.phase = errors, 1
            if errors < EPSILON or total < 2 * search.min_weight - EPSILON:
                walk.progress[N_FRAMES] -= 1
            effort -= walk.counts.shape[1]
        else:
            effort = _search_columns(walk, frame, search, work, effort)
    return True


@step
def _search_columns(walk: Walk, frame: Record, search: Search, work: Tally, effort: int) -> int:
    """Score the remaining columns, and then split the node or leave it. Returns the effort that is left."""
    entries, total = walk.entries[frame.start : frame.stop], weight_and_errors(walk.counts[frame.node])[0]
    for column in range(frame.phase - 1, len(walk.codes)):
        if effort <= 0:
            frame.phase = column + 1
            return effort
        search.candidates[column].gain = NO_GAIN
        flag = bit(column) if column < 64 else ZERO
        if not frame.exhausted & flag:
            start, stop = tally_known(
                entries, walk.codes[column], walk.n_codes[column], walk.counts.shape[1], work
            )
            if not score_column(work.cells[start:stop], column, total, search):
                frame.exhausted |= flag
            effort -= len(entries) + walk.counts.shape[1]
    column = best_column(search)
    if column < 0:
        walk.progress[N_FRAMES] -= 1
        return effort
    node = walk.nodes[frame.node]
    node.column, node.cut, frame.phase = column, search.candidates[column].cut, SPLIT
    return effort - group_by_branch(walk, frame)


@step
def _visit_next_branch(walk: Walk, frame: Record) -> None:
    branch = next_branch(walk, frame)
    if branch:
        child = find_child(walk, frame, branch, True)
        push_frame(walk, child, frame.child_start, frame.child_stop).exhausted = frame.exhausted
        return
    node, errors = walk.nodes[frame.node], errors_of_children(walk.nodes, frame.node)
    if errors >= node.errors - LEAST_IMPROVEMENT:
        node.first_child, walk.progress[N_NODES] = 0, frame.node + 1  # all later nodes were its descendants
    node.errors = errors
    walk.progress[N_FRAMES] -= 1
