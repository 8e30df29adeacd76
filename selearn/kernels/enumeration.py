"""All kernel rules, class by class, as minimal hitting sets (MMCS, by Murakami and Uno).

Any rule must exclude each row of the other classes, so the search picks one that is still covered and
branches on the conditions that exclude it. A branch may use the conditions of earlier branches but not
those of later ones, which finds each rule once. Memory is one level for each condition on the path.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import ZERO, bit, bits_below, lowest_bit, popcount, signed, unsigned, without_lowest
from selearn.kernels.compiler import kernel, step
from selearn.kernels.paths import Bitsets, contradicts, critical, near_misses
from selearn.kernels.simd import WORDS, has_rows, load, no_rows, store

DEPTH, N_NODES = range(2)  # the entries of a search's `progress`; a depth of -1 means finished
NARROWEST = (WORDS, WORDS, WORDS, 1, 1)  # the widths of the bitsets in `Levels`
_ROWS_COMPARED, _WORDS_COMPARED = 32, 512  # in choosing the row to branch on


class Levels(NamedTuple):
    """One class's search. Bitsets are (levels, words), padded with zeros to whole blocks."""

    label: int
    progress: np.ndarray
    path: np.ndarray
    own: np.ndarray  # the covered rows of this class
    others: np.ndarray  # and of the classes after it, and then those before it
    near: np.ndarray  # the near misses among the others
    untried: np.ndarray  # bitsets of conditions
    allowed: np.ndarray  # to the levels below


class Found(NamedTuple):
    n_rules: np.ndarray  # of one number
    starts: np.ndarray
    members: np.ndarray
    support: np.ndarray
    correct: np.ndarray
    prediction: np.ndarray


@kernel
def fill_excluders(masks: np.ndarray, excluders: np.ndarray, tile: np.ndarray) -> None:
    """Transpose, 64 conditions by 64 rows at a time: for each row, the conditions that it fails."""
    n_conditions = len(masks) - 1
    for group in range(excluders.shape[1]):
        for w in range(masks.shape[1]):
            for i in range(64):
                tile[i] = masks[n_conditions, w] & ~masks[min(group * 64 + i, n_conditions), w]
            half, low = 32, bits_below(signed(32))
            while half:  # swap the two off-diagonal quarters of every square of side 2 * half
                for i in range(64):
                    if not i & half:
                        differing = ((tile[i] >> unsigned(half)) ^ tile[i + half]) & low
                        tile[i] ^= differing << unsigned(half)
                        tile[i + half] ^= differing
                half //= 2
                low ^= low << unsigned(half)
            for i in range(64):
                excluders[w * 64 + i, group] = tile[i]


@step
def is_full(found: Found, longest: int) -> bool:
    n_rules = found.n_rules[0]
    return n_rules == len(found.support) or found.starts[n_rules] + longest > len(found.members)


@step
def record(found: Found, path: np.ndarray, length: int, label: int, support: int, correct: int) -> None:
    rule = found.n_rules[0]
    start = found.starts[rule]
    for i in range(length):
        found.members[unsigned(start + i)] = path[i]
    found.starts[rule + 1] = start + length
    found.prediction[rule], found.support[rule], found.correct[rule] = label, support, correct
    found.n_rules[0] = rule + 1


@kernel
def enumerate_rules(
    bitsets: Bitsets, masks: np.ndarray, excluders: np.ndarray, rivals: np.ndarray, min_support: int,
    levels: Levels, found: Found, max_nodes: int, widths: tuple[int, ...] | None,
) -> None:  # fmt: skip
    """Go on until finished, `found` is full, or `max_nodes` conditions have been tried.

    `masks` repeats its first words at the end, so that the other classes' words follow this class's, and
    has a spare block after those. rivals[c] is the range of conditions that cannot join c: its column's
    other categories. `widths` is None where they are the NARROWEST: numba then compiles a version that knows
    so, and is a third faster for its lack of loops over words.
    """
    if widths is None and _widths(levels) != NARROWEST:
        return
    own, others = bitsets.class_starts[levels.label], bitsets.class_starts[levels.label + 1]
    path, max_length, stride = levels.path, len(levels.path), masks.shape[1]
    depth, n_nodes = levels.progress[DEPTH], levels.progress[N_NODES]
    is_new = n_nodes == 0
    if is_new:
        n_nodes = 1
        _start(masks, own, others, len(bitsets.training), levels)
    while depth >= 0 and (is_new or (n_nodes < max_nodes and not is_full(found, max_length))):
        if is_new:
            is_new = False
            if _choose_branches(levels, depth, excluders, others):
                continue
            length, depth = depth, -1  # there is no other class, so the empty rule is pure
        else:
            condition = _take_lowest(levels.untried, depth)
            if condition < 0:
                depth -= 1
                continue
            n_nodes += 1
            path[unsigned(depth)], length = condition, depth + 1
            has_own = _narrow(levels.own, depth, masks, condition * stride + own)
            has_others = _narrow(levels.others, depth, masks, condition * stride + others)
            if not has_own & _stay_critical(levels, depth, masks, bitsets.looser[condition], others):
                continue
            if min_support > 0 and _support(levels, length, bitsets, own, others) < min_support:
                continue
            if bitsets.has_knowledge and contradicts(bitsets, path, depth):
                continue
            if has_others:
                is_new = length < max_length
                if is_new:
                    _descend(levels.allowed, depth, condition, rivals)
                    depth += 1
                continue
        support = _support(levels, length, bitsets, own, others)
        if support >= min_support:
            record(found, path, length, levels.label, support, support)
    levels.progress[DEPTH], levels.progress[N_NODES] = depth, n_nodes


@step
def _widths(levels: Levels) -> tuple[int, ...]:
    own, others, near, untried, allowed = levels[3:]
    return own.shape[1], others.shape[1], near.shape[1], untried.shape[1], allowed.shape[1]


@step
def _start(masks: np.ndarray, own: int, others: int, n_words: int, levels: Levels) -> None:
    for w in range(own, others):
        levels.own[0, w - own] = masks[len(masks) - 1, w]
        for condition in range(len(masks) - 1):
            levels.allowed[0, condition >> 6] |= bit(condition) if masks[condition, w] else ZERO
    for w in range(others, own + n_words):
        levels.others[0, w - others] = masks[len(masks) - 1, w]


@step
def _take_lowest(untried: np.ndarray, depth: int) -> int:
    for w in range(untried.shape[1]):
        word = untried[unsigned(depth), w]
        if word:
            untried[unsigned(depth), w] = without_lowest(word)
            return w * 64 + lowest_bit(word)
    return -1


@step
def _narrow(cover: np.ndarray, depth: int, masks: np.ndarray, mask: int) -> bool:
    """Set the next level to this one's rows that are in the mask. True if there are any."""
    width, left = cover.shape[1], no_rows()
    for w in range(0, width, WORDS):
        block = load(cover, depth * width + w) & load(masks, mask + w)
        store(cover, (depth + 1) * width + w, block)
        left |= block
    return has_rows(left)


@step
def _stay_critical(levels: Levels, depth: int, masks: np.ndarray, looser: int, others: int) -> bool:
    """Set the next level's near misses. True if each condition on the path has a critical row."""
    width, stride, path = levels.near.shape[1], masks.shape[1], levels.path
    here, below, mask = depth * width, (depth + 1) * width, path[unsigned(depth)] * stride + others
    for w in range(0, width, WORDS):
        near, cover = load(levels.near, here + w), load(levels.others, here + w)
        loosened = load(masks, looser * stride + others + w)
        store(levels.near, below + w, near_misses(near, cover, load(masks, mask + w), loosened))
    all_have = True
    for i in range(depth + 1):
        mask, rows = path[i] * stride + others, no_rows()
        for w in range(0, width, WORDS):
            rows |= critical(load(levels.near, below + w), load(masks, mask + w))
        all_have &= has_rows(rows)
    return all_have


@step
def _support(levels: Levels, level: int, bitsets: Bitsets, own: int, others: int) -> int:
    support = 0
    for w in range(others - own):
        support += popcount(levels.own[unsigned(level), w] & bitsets.training[unsigned(own + w)])
    return support


@step
def _descend(allowed: np.ndarray, depth: int, condition: int, rivals: np.ndarray) -> None:
    first, stop = rivals[unsigned(condition), 0], rivals[unsigned(condition), 1]
    for w in range(allowed.shape[1]):
        kept = bits_below(first - 64 * w) | ~bits_below(stop - 64 * w)
        allowed[unsigned(depth + 1), w] = allowed[unsigned(depth), w] & kept
    allowed[unsigned(depth), unsigned(condition >> 6)] |= bit(condition)


@step
def _choose_branches(levels: Levels, depth: int, excluders: np.ndarray, others: int) -> bool:
    """Branch on the covered row that the fewest allowed conditions exclude. False if there is no such row."""
    level, is_last = unsigned(depth), depth + 1 == len(levels.path)
    covered, allowed, untried = levels.others[level], levels.allowed[level], levels.untried[level]
    for v in range(len(allowed)):
        untried[v] = allowed[v]
    best, n_compared = 2**62, 0
    for w in range(len(covered)):
        word, first_row = covered[w], (others + w) * 64
        first_row -= len(excluders) if first_row >= len(excluders) else 0
        if word == ZERO or n_compared >= _ROWS_COMPARED or n_compared * len(allowed) >= _WORDS_COMPARED:
            continue
        # A fixed number, with the last row repeated: an exit that depends on the word is mispredicted.
        for _ in range(16 if depth < 3 and len(allowed) < 32 else 4):
            row, rest = unsigned(first_row + lowest_bit(word)), without_lowest(word)
            word = rest if rest else word
            n_compared += 1
            n_branches = popcount(allowed[0] & excluders[row, 0])
            for v in range(1, len(allowed)):
                n_branches += popcount(allowed[unsigned(v)] & excluders[row, unsigned(v)])
            for v in range(len(allowed) if is_last else 0):  # the last condition must exclude every row
                untried[v] &= excluders[row, v]
            best = min(best, n_branches << 32 | signed(row))
    for v in range(len(allowed) if n_compared else 0):
        untried[v] &= excluders[unsigned(best & 0xFFFFFFFF), v]
        allowed[v] &= ~untried[v]
    return n_compared > 0
