"""The SE-tree itself: expanding a node with every split in its View.

Expanding scores the View's splits on the node's rows and evaluates each branch. A branch is kept as a
kernel rule, dismissed as a dead end, or left open with a View of the splits ranked after its own. A split
without an open branch can lead to no rule further down, so it leaves the ranking. Invariant: every kernel
rule has been found, or lies below exactly one open node.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import signed
from selearn.kernels.compiler import kernel, step
from selearn.kernels.cover import count_common, intersect
from selearn.kernels.criteria import (
    NodeStats,
    Scoring,
    branch_purity,
    cell_term,
    entropy,
    merit,
    node_stats,
    score,
    x_log_x,
)
from selearn.kernels.paths import Bitsets, add_near_misses, contradicts, has_critical

NONE = -1
LEVEL, TAKEN = range(2)  # the entries of `Frontier.beam`
OPEN, EXPANDED, RULE, DEAD_END = range(4)
N_STORED, N_QUEUED, N_RANKED, N_EVALUATED = range(4)  # the entries of `Search.progress`
FINISHED, OUT_OF_BUDGET, PAUSED = range(3)
_WHOLE = ("parent", "condition", "depth", "state", "label", "support", "correct", "split", "left", "right")
SE_NODE = np.dtype(
    [("entropy", np.float64), ("key", np.float64), ("view_start", np.int64), ("view_stop", np.int64)]
    + [(name, np.int32) for name in _WHOLE],
    align=True,
)


class Frontier(NamedTuple):
    """The nodes that wait to be expanded, in skew heaps linked through the nodes themselves.

    With one heap, the lowest key goes next. With a heap for each depth, a beam takes `width` nodes from each
    in turn and then starts again at the top, so that a node left behind is only deferred.
    """

    heaps: np.ndarray  # each heap's top node, or NONE
    beam: np.ndarray
    width: int


@step
def push(frontier: Frontier, nodes: np.ndarray, at: int) -> None:
    level = min(nodes[at].depth, len(frontier.heaps) - 1)
    nodes[at].left = nodes[at].right = NONE
    frontier.heaps[level] = _merge(nodes, signed(frontier.heaps[level]), at)


@step
def peek(frontier: Frontier) -> int:
    beam, heaps = frontier.beam, frontier.heaps
    for _ in range(len(heaps) + 1):
        if beam[TAKEN] < frontier.width and heaps[beam[LEVEL]] != NONE:
            return heaps[beam[LEVEL]]
        beam[LEVEL], beam[TAKEN] = (beam[LEVEL] + 1) % len(heaps), 0
    return NONE


@step
def pop(frontier: Frontier, nodes: np.ndarray) -> None:
    """Remove the node that `peek` gave."""
    top = nodes[frontier.heaps[frontier.beam[LEVEL]]]
    frontier.heaps[frontier.beam[LEVEL]] = _merge(nodes, signed(top.left), signed(top.right))
    frontier.beam[TAKEN] += 1


@step
def _merge(nodes: np.ndarray, first: int, second: int) -> int:
    top = last = NONE
    while first != NONE and second != NONE:
        if (nodes[second].key, second) < (nodes[first].key, first):
            first, second = second, first
        if last == NONE:
            top = first
        else:
            nodes[last].left = first
        last, first = first, signed(nodes[first].right)
        nodes[last].right = nodes[last].left
    rest = second if first == NONE else first
    if last == NONE:
        return rest
    nodes[last].left = rest
    return top


class Search(NamedTuple):
    split_starts: np.ndarray  # split s has the conditions split_starts[s]:split_starts[s + 1]
    max_length: int
    min_support: int
    nodes: np.ndarray  # SE_NODE
    rankings: np.ndarray  # splits, best first; a View is the tail of its parent's ranking
    progress: np.ndarray


class Scratch(NamedTuple):
    path: np.ndarray
    cover: np.ndarray  # (2, words): the node's and a branch's
    near: np.ndarray
    counts: np.ndarray  # (2, classes): a branch's, and the rows in no branch so far
    possible: np.ndarray  # per class
    scores: np.ndarray  # per split
    places: np.ndarray  # per split, where it stands in the new ranking


@kernel
def explore(
    bitsets: Bitsets, search: Search, frontier: Frontier, scoring: Scoring, scratch: Scratch,
    max_nodes: int, effort: int,
) -> int:  # fmt: skip
    """Expand nodes in the frontier's order. New nodes join it at the next turn, so a caller may key them."""
    nodes, progress = search.nodes, search.progress
    while True:
        for new in range(progress[N_QUEUED], progress[N_STORED]):
            if nodes[new].state == OPEN:
                push(frontier, nodes, new)
        progress[N_QUEUED] = progress[N_STORED]
        at = peek(frontier)
        if at == NONE:
            return FINISHED
        view, n_branches = search.rankings[nodes[at].view_start : nodes[at].view_stop], 0
        for split in view:
            n_branches += search.split_starts[split + 1] - search.split_starts[split]
        if progress[N_EVALUATED] + n_branches > max_nodes:
            return OUT_OF_BUDGET
        if progress[N_STORED] + n_branches > len(nodes) or progress[N_RANKED] + len(view) > len(
            search.rankings
        ):
            return PAUSED
        pop(frontier, nodes)
        _expand(bitsets, search, at, view, scoring, scratch)
        progress[N_EVALUATED] += n_branches
        effort -= n_branches
        if effort <= 0:
            return PAUSED


@step
def _expand(
    bitsets: Bitsets, search: Search, at: int, view: np.ndarray, scoring: Scoring, scratch: Scratch
) -> None:
    nodes, progress = search.nodes, search.progress
    _load(bitsets, nodes, at, scratch)
    _count_training(bitsets, scratch.cover[0], scoring.totals)
    stats, first_child, start = node_stats(scoring), progress[N_STORED], progress[N_RANKED]
    stop = start
    for split in view:
        scratch.scores[split], has_open = _add_branches(bitsets, search, at, split, scoring, stats, scratch)
        if has_open:
            search.rankings[stop] = split
            stop += 1
    _sort_best_first(search.rankings[start:stop], scratch.scores)
    for place in range(start, stop):
        scratch.places[search.rankings[place]] = place
    for child in range(first_child, progress[N_STORED]):
        node = nodes[child]
        if node.state == OPEN:
            node.view_start, node.view_stop = scratch.places[node.split] + 1, stop
            if node.view_start == stop:
                node.state = DEAD_END
    progress[N_RANKED], nodes[at].state = stop, EXPANDED


@step
def _load(bitsets: Bitsets, nodes: np.ndarray, at: int, scratch: Scratch) -> None:
    """Rebuild a node's bitsets from its path, which is far cheaper than keeping them for the frontier."""
    cover, near = scratch.cover[0], scratch.near[0]
    for w in range(len(cover)):
        cover[w], near[w] = bitsets.masks[len(bitsets.masks) - 1, w], 0
    for i in range(nodes[at].depth):
        condition = scratch.path[i] = nodes[at].condition
        mask = bitsets.masks[condition]
        add_near_misses(near, near, cover, mask, bitsets.masks[bitsets.looser[condition]])
        intersect(cover, cover, mask)
        at = nodes[at].parent


@step
def _count_training(bitsets: Bitsets, cover: np.ndarray, counts: np.ndarray) -> int:
    """Count the covered training rows by class, and return their sum."""
    size = 0
    for label in range(len(counts)):
        start, stop = bitsets.class_starts[label], bitsets.class_starts[label + 1]
        counts[label] = count_common(cover[start:stop], bitsets.training[start:])
        size += counts[label]
    return size


@step
def _add_branches(
    bitsets: Bitsets,
    search: Search,
    at: int,
    split: int,
    scoring: Scoring,
    stats: NodeStats,
    scratch: Scratch,
) -> tuple[float, bool]:
    """Store the split's branches that are rules or open. Returns its score, and whether one is open."""
    counts, rest = scratch.counts[0], scratch.counts[1]
    for label in range(len(rest)):
        rest[label] = scoring.totals[label]
    purity, size_terms, n_branches, has_open = 0.0, 0.0, 0, False
    last = search.split_starts[split + 1]
    for condition in range(search.split_starts[split], last + 1):
        if condition == last:  # the rows that miss a number are scored as a branch, but have their own split
            counts = rest
        elif intersect(scratch.cover[1], scratch.cover[0], bitsets.masks[condition]):
            support = _count_training(bitsets, scratch.cover[1], counts)
            if support >= search.min_support:
                has_open |= _add_child(bitsets, search, at, split, condition, support, scoring, scratch)
        else:
            continue
        terms, size = 0.0, 0
        for label in range(len(counts)):
            terms += cell_term(scoring, counts[label], label)
            size += counts[label]
            rest[label] -= counts[label]
        purity += branch_purity(scoring, terms, size)
        size_terms += x_log_x(scoring, size)
        n_branches += size > 0
    if n_branches < 2 or stats.n_classes < 2:
        return 0.0, has_open
    value = score(scoring, stats, merit(scoring, stats, purity, size_terms), n_branches)
    return np.rint(value * 1e10), has_open  # rounded, so that scores equal up to rounding tie


@step
def _add_child(
    bitsets: Bitsets, search: Search, at: int, split: int, condition: int, support: int,
    scoring: Scoring, scratch: Scratch,
) -> bool:  # fmt: skip
    """Store the branch unless it is a dead end. True if it is open."""
    depth, counts, possible = search.nodes[at].depth + 1, scratch.counts[0], scratch.possible
    n_classes, commonest = 0, 0
    for label in range(len(possible)):
        words = scratch.cover[1, bitsets.class_starts[label] : bitsets.class_starts[label + 1]]
        present = counts[label] > 0 or (bitsets.has_knowledge and count_common(words, words) > 0)
        possible[label] = present and counts[label] >= search.min_support
        if present and (n_classes == 0 or counts[label] > counts[commonest]):
            commonest = label
        n_classes += present
    scratch.path[depth - 1] = condition
    if n_classes > 1 and depth == search.max_length:
        return False
    if bitsets.has_knowledge and contradicts(bitsets, scratch.path, depth - 1):
        return False
    looser = bitsets.masks[bitsets.looser[condition]]
    add_near_misses(scratch.near[1], scratch.near[0], scratch.cover[0], bitsets.masks[condition], looser)
    if not _has_possible_class(bitsets, scratch.near[1], scratch.path[:depth], possible):
        return False
    node = search.nodes[search.progress[N_STORED]]
    search.progress[N_STORED] += 1
    node.parent, node.condition, node.depth, node.split = at, condition, depth, split
    node.label, node.support, node.correct = commonest, support, counts[commonest]
    node.key = node.entropy = np.rint(entropy(scoring, counts) * 1e10) / 1e10
    node.state = RULE if n_classes == 1 else OPEN
    node.view_start = node.view_stop = 0
    return n_classes > 1


@step
def _has_possible_class(bitsets: Bitsets, near: np.ndarray, path: np.ndarray, possible: np.ndarray) -> bool:
    """A class stays possible while each condition has a critical row of some other class."""
    for condition in path:
        n_classes, only = 0, 0
        for label in range(len(possible)):
            start, stop = bitsets.class_starts[label], bitsets.class_starts[label + 1]
            if has_critical(near[start:stop], bitsets.masks[condition, start:]):
                n_classes, only = n_classes + 1, label
                if n_classes > 1:
                    break
        if n_classes == 0:
            return False
        if n_classes == 1:
            possible[only] = False
    any_left = False
    for label in range(len(possible)):
        any_left |= possible[label]
    return any_left


@step
def _sort_best_first(splits: np.ndarray, scores: np.ndarray) -> None:
    """Shell sort, since numba's own sorts allocate. The first split wins a tie."""
    gap = len(splits)
    while gap > 1:
        gap = gap * 5 // 11 if gap > 4 else 1
        for i in range(gap, len(splits)):
            split, place = splits[i], i
            while place >= gap and (-scores[split], split) < (
                -scores[splits[place - gap]],
                splits[place - gap],
            ):
                splits[place] = splits[place - gap]
                place -= gap
            splits[place] = split
