"""Every conjunction whose commonest class is significantly commoner than with any one condition dropped.

Significance is not monotone, so this walks all conjunctions depth first, in the order of the conditions.
It turns back only where no extension could pass: even a pure one with n rows of a class needs each
condition to exclude, alone, `fewest_excluded[n]` rows of the other classes, and both counts only fall.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import popcount, unsigned
from selearn.kernels.compiler import kernel, step
from selearn.kernels.cover import count_common, intersect
from selearn.kernels.enumeration import DEPTH, N_NODES, Found, is_full, record
from selearn.kernels.paths import Bitsets, add_near_misses, critical
from selearn.kernels.pruning import is_significant


class Walk(NamedTuple):
    progress: np.ndarray
    path: np.ndarray  # starts as -1
    cover: np.ndarray  # (levels, words); the first level starts as all rows
    near: np.ndarray
    covered: np.ndarray  # scratch, per class
    excluded: np.ndarray  # scratch, (conditions on the path, classes)
    hopeful: np.ndarray  # scratch, per class
    fewest_excluded: np.ndarray


@kernel
def enumerate_significant(
    bitsets: Bitsets, level: float, min_support: int, walk: Walk, found: Found, max_nodes: int
) -> None:
    """Go on until finished, `found` is full, or `max_nodes` conjunctions have been tried."""
    masks, path, n_conditions = bitsets.masks, walk.path, len(bitsets.conditions)
    depth, n_nodes = walk.progress[DEPTH], walk.progress[N_NODES]
    while depth >= 0 and n_nodes < max_nodes and not is_full(found, len(path)):
        path[depth] += 1
        condition = path[depth]
        if condition == n_conditions:
            depth -= 1
            continue
        n_nodes += 1
        cover, near = walk.cover[depth + 1], walk.near[depth + 1]
        if not intersect(cover, walk.cover[depth], masks[condition]):
            continue
        add_near_misses(near, walk.near[depth], walk.cover[depth], masks[condition], masks[n_conditions])
        size, label = _count_classes(bitsets, cover, walk)
        if size < min_support or not _count_excluded(bitsets, near, path[: depth + 1], walk):
            continue
        if label >= 0 and walk.hopeful[label] and _passes(walk, depth + 1, label, size, level):
            record(found, path, depth + 1, label, size, walk.covered[label])
        if depth + 1 < len(path) and (label < 0 or walk.covered[label] < size):
            depth += 1
            path[depth] = condition
    walk.progress[DEPTH], walk.progress[N_NODES] = depth, n_nodes


@step
def _count_classes(bitsets: Bitsets, cover: np.ndarray, walk: Walk) -> tuple[int, int]:
    """The number of covered rows, and their one commonest class, or -1."""
    size, most, commonest = 0, 0, -1
    for label in range(len(walk.covered)):
        words = cover[bitsets.class_starts[label] : bitsets.class_starts[label + 1]]
        count = walk.covered[label] = count_common(words, words)
        walk.hopeful[label] = count > 0
        size += count
        if count >= most:
            most, commonest = count, label if count > most else -1
    return size, commonest


@step
def _count_excluded(bitsets: Bitsets, near: np.ndarray, path: np.ndarray, walk: Walk) -> bool:
    """Count what each condition alone excludes. False as soon as no class can pass, here or further on."""
    for i in range(len(path) - 1, -1, -1):
        mask, excluded, total = bitsets.masks[path[i]], walk.excluded[i], 0
        for label in range(len(excluded)):
            count = 0
            for w in range(unsigned(bitsets.class_starts[label]), unsigned(bitsets.class_starts[label + 1])):
                count += popcount(critical(near[w], mask[w]))
            excluded[label] = count
            total += count
        any_hope = False
        for label in range(len(excluded)):
            walk.hopeful[label] &= total - excluded[label] >= walk.fewest_excluded[walk.covered[label]]
            any_hope |= walk.hopeful[label]
        if not any_hope:
            return False
    return True


@step
def _passes(walk: Walk, length: int, label: int, size: int, level: float) -> bool:
    hits = walk.covered[label]
    for i in range(length):
        parent_size = size
        for count in walk.excluded[i]:
            parent_size += count
        if not is_significant(hits, size, hits + walk.excluded[i, label], parent_size, level):
            return False
    return True
