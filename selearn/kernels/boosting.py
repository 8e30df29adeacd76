"""Boosting of single rules, each grown from random splits on a random half of the rows.

The loss is the likelihood of labels of which a share is uniformly random: -log(p[label] + doubt), up to a
constant. Its gradient is the usual one times p / (p + doubt), the chance that the label is no noise, so
the search gives up on rows that the rest contradict.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import bit, popcount, without_lowest
from selearn.kernels.chance import random_below, random_share, random_word
from selearn.kernels.compiler import kernel, step
from selearn.kernels.cover import count_common, cover_of, intersect
from selearn.kernels.softmax import LONGEST_STEP, Odds, add_vote, row_at, sum_common

NO_CONDITION = -1  # pads a rule; as a position among the masks it is the last, which holds every row


class Splits(NamedTuple):
    """Split s is conditions starts[s]:starts[s + 1]. In the same way, `of_column` groups the splits."""

    masks: np.ndarray
    starts: np.ndarray
    of_column: np.ndarray
    negation: np.ndarray  # for each condition `x = v`, the position of `x != v`, or NO_CONDITION


class Pace(NamedTuple):
    rate: float  # the share of a Newton step that a rule takes
    ridge: float
    doubt: float
    n_tries: int  # splits scored for each condition
    n_retries: int  # and then in the best one's column, for a finer threshold
    n_words: int  # a rule grows on at most this many words of rows
    min_support: int


class Sums(NamedTuple):
    size: int
    gradient: float
    curvature: float


class Booster(NamedTuple):
    labels: np.ndarray
    training: np.ndarray  # a bitset; `odds` follows the other rows too, but they have no say
    odds: Odds
    random: np.ndarray
    slopes: np.ndarray  # scratch, (rows, 2)
    cover: np.ndarray  # scratch


@kernel
def boost(
    splits: Splits,
    pace: Pace,
    booster: Booster,
    members: np.ndarray,
    prediction: np.ndarray,
    weight: np.ndarray,
) -> None:
    """Fill a rule into each row of `members`. A round that finds nothing leaves the weight 0."""
    cover, training = booster.cover, booster.training
    for rule in range(len(members)):
        label = prediction[rule] = _draw_class(booster, pace.doubt)
        length = _grow(splits, pace, booster, label, members[rule])
        for i in range(length, members.shape[1]):
            members[rule, i] = NO_CONDITION
        cover_of(cover, splits.masks, members[rule, :length])
        weight[rule] = 0
        if length and count_common(cover, training) >= pace.min_support:
            gradient, curvature = _fill_slopes(booster, pace.doubt, label, 0, len(cover))
            if gradient > 0:
                weight[rule] = min(pace.rate * gradient / (curvature + pace.ridge), LONGEST_STEP)
                add_vote(booster.odds, cover, label, weight[rule])


@step
def _draw_class(booster: Booster, doubt: float) -> int:
    """The label of a training row, drawn by the size of its gradient."""
    label = 0
    for _ in range(200):
        row = random_below(booster.random, len(booster.labels))
        if booster.training[row >> 6] & bit(row):
            label = booster.labels[row]
            share = booster.odds.of_class[label, row] / booster.odds.total[row]
            if random_share(booster.random) * (share + doubt) < share * (1 - share):
                break
    return label


@step
def _fill_slopes(booster: Booster, doubt: float, label: int, first: int, stop: int) -> tuple[float, float]:
    """The slopes of the covered training rows in these words, for a vote for `label`, and their sums."""
    of_class, gradient, curvature = booster.odds.of_class, 0.0, 0.0
    for w in range(first, stop):
        word = booster.cover[w] & booster.training[w]
        while word:
            row = row_at(w, word)
            given, total = booster.labels[row], booster.odds.total[row]
            share, own = of_class[label, row] / total, of_class[np.uint32(given), row]
            booster.slopes[row, 0] = slope = own / (own + doubt * total) * ((given == label) - share)
            booster.slopes[row, 1] = bend = share * (1 - share)
            gradient, curvature = gradient + slope, curvature + bend
            word = without_lowest(word)
    return gradient, curvature


@step
def _grow(splits: Splits, pace: Pace, booster: Booster, label: int, rule: np.ndarray) -> int:
    """Add the best condition until two in a row bring nothing, and return the length of the best prefix."""
    first = random_below(booster.random, len(booster.cover) - pace.n_words + 1)
    stop, size = first + pace.n_words, 0
    for w in range(first, stop):
        booster.cover[w] = booster.training[w] & random_word(booster.random)
        size += popcount(booster.cover[w])
    gradient, curvature = _fill_slopes(booster, pace.doubt, label, first, stop)
    cover, sums, best_gain, best_length = booster.cover[first:stop], Sums(size, gradient, curvature), 0.0, 0
    for length in range(1, len(rule) + 1):
        condition, sums = _best_condition(splits, pace, booster, first, sums)
        if condition == NO_CONDITION:
            break
        rule[length - 1] = condition
        intersect(cover, cover, splits.masks[condition, first:stop])
        if _gain(sums, pace) > best_gain:
            best_gain, best_length = _gain(sums, pace), length
        elif length > best_length + 1:
            break
    return best_length


@step
def _gain(sums: Sums, pace: Pace) -> float:
    return sums.gradient * abs(sums.gradient) / (sums.curvature + pace.ridge)


@step
def _less(whole: Sums, part: Sums) -> Sums:
    return Sums(whole.size - part.size, whole.gradient - part.gradient, whole.curvature - part.curvature)


@step
def _best_condition(
    splits: Splits, pace: Pace, booster: Booster, first: int, whole: Sums
) -> tuple[int, Sums]:
    """Among random splits that divide the cover, whose sums are `whole`."""
    stop = first + pace.n_words
    cover, slopes = booster.cover[first:stop], booster.slopes[first * 64 :]
    best, best_sums, best_gain, best_column, tried = NO_CONDITION, whole, -np.inf, 0, 0
    for _ in range(4 * pace.n_tries + pace.n_retries):
        column = (
            random_below(booster.random, len(splits.of_column) - 1) if tried < pace.n_tries else best_column
        )
        split = splits.of_column[column]
        split += random_below(booster.random, splits.of_column[column + 1] - split)
        rest = whole
        for condition in range(splits.starts[split], splits.starts[split + 1]):
            mask = splits.masks[condition, first:stop]
            size = count_common(cover, mask)
            if 0 < size < whole.size:
                sums = rest  # the branches of a split are disjoint, so the last one costs nothing
                if size < rest.size:
                    gradient, curvature = sum_common(cover, mask, slopes)
                    sums = Sums(size, gradient, curvature)
                rest = _less(rest, sums)
                if _gain(sums, pace) > best_gain:
                    best, best_sums, best_gain, best_column = condition, sums, _gain(sums, pace), column
                negation, others = splits.negation[condition], _less(whole, sums)
                if negation != NO_CONDITION and _gain(others, pace) > best_gain:
                    best, best_sums, best_gain, best_column = negation, others, _gain(others, pace), column
        tried += rest.size < whole.size
        if tried == pace.n_tries + pace.n_retries:
            break
    return best, best_sums
