"""All kernel rules of one class, as minimal hitting sets (MMCS, by Murakami and Uno).

Any rule must exclude each row of the other classes, so the search picks one that is still covered and
branches on the conditions that exclude it. A branch may use the conditions of earlier branches but not
those of later ones, which finds each rule once. Memory is one level for each condition on the path.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import ZERO, bit, lowest_bit, popcount, unsigned, unsigned32, without_lowest
from selearn.kernels.compiler import kernel, step
from selearn.kernels.cover import count_common, intersect
from selearn.kernels.paths import Bitsets, add_near_misses, contradicts, has_critical

DEPTH, N_RULES, N_NODES = range(3)  # the entries of `progress`; a depth of -1 means finished
_ROWS_COMPARED = 16  # in choosing the row to branch on


class Levels(NamedTuple):
    path: np.ndarray
    cover: np.ndarray  # (levels, words): the class's own rows, then the others
    near: np.ndarray  # the near misses among the others
    untried: np.ndarray  # (levels, words of conditions)
    allowed: np.ndarray  # to the levels below


class Found(NamedTuple):
    progress: np.ndarray
    starts: np.ndarray
    members: np.ndarray
    support: np.ndarray
    correct: np.ndarray
    prediction: np.ndarray


@kernel
def fill_excluders(masks: np.ndarray, excluders: np.ndarray) -> None:
    """Transpose: for each row, a bitset of the conditions that it fails."""
    everything = masks[len(masks) - 1]
    for w in range(masks.shape[1]):
        for condition in range(len(masks) - 1):
            failing = everything[w] & ~masks[condition, w]
            while failing:
                excluders[unsigned(w * 64 + lowest_bit(failing)), condition >> 6] |= bit(condition)
                failing = without_lowest(failing)


@step
def is_full(found: Found, longest: int) -> bool:
    n_rules = found.progress[N_RULES]
    return n_rules == len(found.support) or found.starts[n_rules] + longest > len(found.members)


@step
def record(found: Found, path: np.ndarray, label: int, support: int, correct: int) -> None:
    rule = found.progress[N_RULES]
    start = found.starts[rule]
    for i in range(len(path)):
        found.members[start + i] = path[i]
    found.starts[rule + 1] = start + len(path)
    found.prediction[rule], found.support[rule], found.correct[rule] = label, support, correct
    found.progress[N_RULES] = rule + 1


@kernel
def enumerate_rules(
    bitsets: Bitsets, masks: np.ndarray, excluders: np.ndarray, label: int, min_support: int,
    levels: Levels, found: Found, max_nodes: int,
) -> None:  # fmt: skip
    """Go on until finished, `found` is full, or `max_nodes` conditions have been tried.

    `masks` repeats its first words at the end, so that the other classes' words follow this class's.
    """
    own, others = bitsets.class_starts[label], bitsets.class_starts[label + 1]
    end, n_own = own + len(bitsets.training), others - own
    training, path, max_length = bitsets.training[own:others], levels.path, len(levels.path)
    depth, n_nodes = found.progress[DEPTH], found.progress[N_NODES]
    if n_nodes == 0:
        n_nodes = 1
        _start(masks, own, others, levels)
        if not _choose_branches(levels, 0, n_own, excluders, others):
            depth, support = -1, count_common(training, training)
            if support >= min_support:
                record(found, path[:0], label, support, support)
    while depth >= 0 and n_nodes < max_nodes and not is_full(found, max_length):
        condition = _take_lowest(levels.untried[depth])
        if condition < 0:
            depth -= 1
            continue
        n_nodes += 1
        mask, cover, narrowed = masks[condition], levels.cover[depth], levels.cover[depth + 1]
        if not intersect(narrowed[:n_own], cover[:n_own], mask[own:others]):
            continue
        if min_support > 0 and count_common(narrowed[:n_own], training) < min_support:
            continue
        if contradicts(bitsets, path[:depth], condition):
            continue
        path[depth], near = condition, levels.near[depth + 1]
        looser = masks[bitsets.looser[condition]]
        add_near_misses(near, levels.near[depth], cover[n_own:], mask[others:end], looser[others:end])
        if not _all_critical(near, masks, path[: depth + 1], others):
            continue
        if not intersect(narrowed[n_own:], cover[n_own:], mask[others:end]):
            support = count_common(narrowed[:n_own], training)
            record(found, path[: depth + 1], label, support, support)
        elif depth + 1 < max_length:
            for w in range(levels.allowed.shape[1]):
                levels.allowed[depth + 1, w] = levels.allowed[depth, w]
            levels.allowed[depth, condition >> 6] |= bit(condition)
            depth += 1
            _choose_branches(levels, depth, n_own, excluders, others)
    found.progress[DEPTH], found.progress[N_NODES] = depth, n_nodes


@step
def _start(masks: np.ndarray, own: int, others: int, levels: Levels) -> None:
    cover = levels.cover[0]
    for w in range(len(cover)):
        cover[w] = masks[len(masks) - 1, own + w]
    for condition in range(len(masks) - 1):
        if count_common(masks[condition, own:others], cover):
            levels.allowed[0, condition >> 6] |= bit(condition)


@step
def _take_lowest(words: np.ndarray) -> int:
    for w in range(len(words)):
        if words[w]:
            position = w * 64 + lowest_bit(words[w])
            words[w] = without_lowest(words[w])
            return position
    return -1


@step
def _all_critical(near: np.ndarray, masks: np.ndarray, path: np.ndarray, others: int) -> bool:
    for i in range(len(path)):  # noqa: SIM110  (numba compiles no generator here)
        if not has_critical(near, masks[unsigned32(path[i]), others:]):
            return False
    return True


@step
def _choose_branches(levels: Levels, depth: int, n_own: int, excluders: np.ndarray, others: int) -> bool:
    """Branch on the covered row that the fewest allowed conditions exclude. False if there is no such row."""
    covered, allowed, untried = levels.cover[depth, n_own:], levels.allowed[depth], levels.untried[depth]
    is_last = depth + 1 == len(levels.path)
    for w in range(len(allowed)):
        untried[w] = allowed[w]
    best_row, fewest, n_compared = -1, 2**62, 0
    for w in range(len(covered)):
        word, first_row = covered[w], (others + w) * 64
        first_row -= len(excluders) if first_row >= len(excluders) else 0
        while word != ZERO and n_compared < _ROWS_COMPARED:
            row = first_row + lowest_bit(word)
            word = without_lowest(word)
            n_compared += 1
            excluding, n_branches = excluders[unsigned(row)], 0
            for v in range(len(allowed)):
                n_branches += popcount(allowed[v] & excluding[v])
            if is_last:  # the last condition must exclude every row that is left
                intersect(untried, untried, excluding)
            if n_branches < fewest:
                best_row, fewest = row, n_branches
    if best_row < 0:
        return False
    for w in range(len(allowed)):
        untried[w] &= excluders[best_row, w]
        allowed[w] &= ~untried[w]
    return True
