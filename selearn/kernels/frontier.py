"""The nodes of an SE-tree that wait to be expanded, in skew heaps linked through the nodes themselves.

With one heap, the lowest key goes next. With a heap for each depth, a beam takes `width` nodes from each
in turn and then starts again at the top, so that a node left behind is only deferred.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import signed
from selearn.kernels.compiler import step

NONE = -1
LEVEL, TAKEN = range(2)  # the entries of `Frontier.beam`


class Frontier(NamedTuple):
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
