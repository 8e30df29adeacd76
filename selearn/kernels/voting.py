"""Counting the votes of rules, and picking each row's class."""

import numpy as np

from selearn.kernels.bits import ONE, ZERO, lowest_bit, signed, unsigned, without_lowest
from selearn.kernels.compiler import kernel, step
from selearn.kernels.cover import cover_of
from selearn.kernels.simd import WORDS, has_rows, load, store

DIGITS = 6  # binary digits in a counter of equal votes


@step
def _add_to_rows(tally: np.ndarray, words: np.ndarray, first: int, stop: int, amount: float) -> None:
    for w in range(first, stop):
        word = words[unsigned(w)]
        while word:
            tally[unsigned(w * 64 + lowest_bit(word))] += amount
            word = without_lowest(word)


@kernel
def add_rule_votes(
    masks: np.ndarray, starts: np.ndarray, members: np.ndarray, prediction: np.ndarray, weight: np.ndarray,
    votes: np.ndarray, cover: np.ndarray,
) -> None:  # fmt: skip
    """Add each rule's weight to votes[its class, row], for the rows that it covers."""
    for rule in range(len(prediction)):
        if weight[rule] != 0:
            cover_of(cover, masks, members[starts[rule] : starts[rule + 1]])
            _add_to_rows(votes[prediction[rule]], cover, signed(0), len(cover), weight[rule])


@kernel
def add_equal_votes(
    masks: np.ndarray, starts: np.ndarray, members: np.ndarray, prediction: np.ndarray,
    votes: np.ndarray, counters: np.ndarray,
) -> None:  # fmt: skip
    """As `add_rule_votes` with weights of 1, for masks in whole blocks, and several times as fast.

    counters[class, d], at first zero, holds binary digit d of every row's count, so one addition serves a
    block of rows. Only overflows, and at the end the digits, are added row by row.
    """
    width = masks.shape[1]
    for rule in range(len(prediction)):
        label, first, stop = unsigned(prediction[rule]), unsigned(starts[rule]), unsigned(starts[rule + 1])
        digits = counters[label]
        for w in range(0, width, WORDS):
            carry = load(masks, (len(masks) - 1) * width + w)
            for i in range(first, stop):
                carry &= load(masks, members[i] * width + w)
            for d in range(DIGITS):
                digit = load(digits, d * width + w)
                store(digits, d * width + w, digit ^ carry)
                carry &= digit
            if has_rows(carry):
                store(digits, DIGITS * width + w, carry)
                _add_to_rows(votes[label], digits[DIGITS], w, w + WORDS, 2.0**DIGITS)
    for each in range(len(votes)):
        for w in range(width):
            tally = votes[each, w * 64 :]
            for i in range(64):  # half of the bits are set, so vectors beat visiting them
                count = ZERO
                for d in range(DIGITS):
                    count |= (counters[each, d, w] >> unsigned(i) & ONE) << unsigned(d)
                tally[i] += np.int32(count)


@kernel
def pick_winners(votes: np.ndarray, class_counts: np.ndarray, winners: np.ndarray) -> int:
    """Most votes, then most training rows, then the first. Returns how many rows have no positive vote."""
    n_silent = 0
    for row in range(len(votes)):
        best, most, commonest = 0, votes[row, 0], class_counts[0]
        for label in range(1, votes.shape[1]):
            vote, count = votes[row, label], class_counts[label]
            if (vote > most) | ((vote == most) & (count > commonest)):
                best, most, commonest = label, vote, count
        winners[row] = best
        n_silent += most <= 0
    return n_silent
