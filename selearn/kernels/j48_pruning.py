"""C4.5's error-based pruning, with subtree raising.

From the leaves up, a node is compared in three forms: as it is, as a leaf, and with the subtree of its
heaviest branch raised into its place. Each is judged by the upper confidence bound on its leaves' errors.
Judging a raised subtree takes a *trial*: the node's rows go down that subtree, which is left unchanged.
"""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import signed
from selearn.kernels.compiler import kernel, step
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
    move_to_end,
    next_branch,
    push_frame,
    weight_and_errors,
)

SPLIT, AWAITING_TRIAL, NEW_IN_TRIAL, SPLIT_IN_TRIAL = range(NEW + 1, NEW + 5)  # phases
ALLOWANCE = 0.1 + EPSILON  # a simpler form wins unless it is estimated to make this many more errors


class Pruning(NamedTuple):
    confidence: float
    z: float  # the normal deviate that is exceeded with that probability
    raises_subtrees: bool
    # With no missing cell, a leaf keeps the rows that it has, so a trial need only send it the other rows.
    is_incremental: bool
    counts: np.ndarray  # per class
    trial_errors: np.ndarray  # one number


@kernel
def prune(walk: Walk, pruning: Pruning, effort: int) -> bool:
    """Go on until the root is judged (true), `effort` cells were read, or the node array is full."""
    while walk.progress[N_FRAMES]:
        if effort <= 0 or walk.progress[N_NODES] == len(walk.nodes):
            return False
        frame = walk.frames[walk.progress[N_FRAMES] - 1]
        in_trial = frame.phase >= NEW_IN_TRIAL
        if frame.phase == NEW or frame.phase == NEW_IN_TRIAL:
            effort -= frame.stop - frame.start + len(pruning.counts)
            if not in_trial:  # a raised subtree has new rows
                count_classes(walk, frame, walk.counts[frame.node])
            if walk.nodes[frame.node].first_child and (frame.node or not in_trial):
                effort -= group_by_branch(walk, frame)
                frame.phase = SPLIT_IN_TRIAL if in_trial else SPLIT
            else:
                _finish_leaf(walk, frame, pruning, in_trial)
        elif frame.phase == AWAITING_TRIAL:
            effort -= frame.stop - frame.start
            _judge(walk, frame, pruning)
        else:
            effort -= frame.child_stop - frame.child_start + len(pruning.counts)
            _visit_next_branch(walk, frame, pruning, in_trial)
    return True


@step
def _visit_next_branch(walk: Walk, frame: Record, pruning: Pruning, in_trial: bool) -> None:
    branch = next_branch(walk, frame)
    if branch:
        # A category that a raised subtree has not met gets a leaf of its own, which in a trial is node 0.
        child = find_child(walk, frame, branch, not in_trial)
        below = push_frame(walk, child, frame.child_start, frame.child_stop)
        below.phase = NEW_IN_TRIAL if in_trial else NEW
    elif in_trial:
        walk.progress[N_FRAMES] -= 1
    else:
        _start_trial(walk, frame, pruning)


@step
def _finish_leaf(walk: Walk, frame: Record, pruning: Pruning, in_trial: bool) -> None:
    walk.progress[N_FRAMES] -= 1
    leaf, held, counts = walk.nodes[frame.node], walk.counts[frame.node], pruning.counts
    if not in_trial:
        leaf.errors = _estimated_errors(held, pruning)
        return
    count_classes(walk, frame, counts)
    if pruning.is_incremental and frame.node:
        pruning.trial_errors[0] -= leaf.errors
        for label in range(len(counts)):
            counts[label] += held[label]
    pruning.trial_errors[0] += _estimated_errors(counts, pruning)


@step
def _start_trial(walk: Walk, frame: Record, pruning: Pruning) -> None:
    """Note the heaviest child, the last of equals, and try it in the node's place unless it is a leaf."""
    nodes, heaviest = walk.nodes, 0.0
    child = nodes[frame.node].first_child
    while child:
        weight = weight_and_errors(walk.counts[child])[0]
        if weight > heaviest - EPSILON:
            frame.child, heaviest = child, weight
        child = nodes[child].next_sibling
    frame.phase, pruning.trial_errors[0] = AWAITING_TRIAL, math.inf
    if pruning.raises_subtrees and nodes[frame.child].first_child:
        stop, pruning.trial_errors[0] = signed(frame.stop), 0.0
        if pruning.is_incremental:
            entries, raised = walk.entries[frame.start : frame.stop], nodes[frame.child]
            stop = frame.start + move_to_end(walk, entries, nodes[frame.node], signed(raised.branch))
            pruning.trial_errors[0] = raised.errors
        push_frame(walk, frame.child, frame.start, stop).phase = NEW_IN_TRIAL


@step
def _judge(walk: Walk, frame: Record, pruning: Pruning) -> None:
    node, as_raised = walk.nodes[frame.node], pruning.trial_errors[0]
    as_leaf = _estimated_errors(walk.counts[frame.node], pruning)
    node.errors = errors_of_children(walk.nodes, frame.node)
    if as_leaf < min(node.errors, as_raised) + ALLOWANCE:
        node.first_child, node.errors = 0, as_leaf
    elif as_raised < node.errors + ALLOWANCE:
        raised = walk.nodes[frame.child]
        node.column, node.cut, node.first_child = raised.column, raised.cut, raised.first_child
        frame.phase = NEW  # it is pruned again, with all of the node's rows
        return
    walk.progress[N_FRAMES] -= 1


@step
def _estimated_errors(counts: np.ndarray, pruning: Pruning) -> float:
    """The upper confidence bound on a leaf's errors: exact for none, and interpolated up to one."""
    total, errors = weight_and_errors(counts)
    if total < EPSILON:
        return 0.0
    if errors >= 1:
        return errors + _margin(total, errors, pruning.z)
    if_none = total * (1 - pruning.confidence ** (1 / total))
    return errors + if_none + errors * (_margin(total, 1.0, pruning.z) - if_none)


@step
def _margin(total: float, errors: float, z: float) -> float:
    """How far the Wilson score bound, with a continuity correction, lies above the errors."""
    if errors + 0.5 >= total:
        return max(total - errors, 0.0)
    corrected = errors + 0.5
    spread = z * math.sqrt(corrected * (1 - corrected / total) + z * z / 4)
    return total * (corrected + z * z / 2 + spread) / (total + z * z) - errors
