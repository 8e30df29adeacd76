"""Boosted rules: one run for each inner fold, offered to the stack at several stages."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from selearn.kernels.boosting import NO_CONDITION, Booster, Pace, boost
from selearn.kernels.softmax import Odds
from selearn.learners.self_tuning.fit_context import N_FOLDS, FitContext, Part
from selearn.models.conditions import bitset

_LONGEST = 8
_FEWEST_ROUNDS, _MOST_ROUNDS = 512, 800
_WIDE, _WIDE_ROUNDS = 100, 16  # from so many columns on, a few random ones seldom hold the one that matters
_NOISE = 0.2  # the share of labels taken as random
_WORDS_PER_CALL = 100_000  # rounds times words of rows; a fraction of a second, so that Ctrl-C is seen
_ROUNDS_PER_CALL = 128  # too few to overflow the odds


def boosted_parts(context: FitContext, briefly: bool = False) -> Iterator[Part]:
    """Rules of several conditions, and apart from them those of two and of one, which stand more noise."""
    rounds = int(np.clip(len(context.table) * context.n_classes // 16, _FEWEST_ROUNDS, _MOST_ROUNDS))
    pace, longest, n_columns = _pace(context), context.bounds.max_length, len(context.splits.of_column) - 1
    yield from _stages(context, pace, min(_LONGEST, longest), rounds // 4 if briefly else rounds)
    for max_length in () if briefly else range(min(2, longest - 1), 0, -1):
        yield from _stages(context, pace, max_length, _FEWEST_ROUNDS // 2)
    if n_columns >= _WIDE:
        thorough = pace._replace(n_tries=2 * n_columns, n_retries=max(pace.n_retries, 32))
        yield from _stages(context, thorough, 1, _WIDE_ROUNDS)


def _stages(context: FitContext, pace: Pace, max_length: int, rounds: int) -> Iterator[Part]:
    """Each stage has four times the rules of the last. Their weights in the stack do the early stopping."""
    rounds = context.bounds.allow(rounds, N_FOLDS)
    stages = [rounds // 16, rounds // 4, rounds]
    members = np.full((N_FOLDS, rounds, max_length), NO_CONDITION, np.int32)
    prediction, weight = np.zeros((N_FOLDS, rounds), np.int32), np.zeros((N_FOLDS, rounds))
    votes = np.zeros((len(stages), context.n_classes, context.n_judged))
    at_once = max(
        1,
        min(_ROUNDS_PER_CALL, _WORDS_PER_CALL // (context.masks.shape[1] + pace.n_tries * pace.n_words // 8)),
    )
    for fold in range(N_FOLDS):
        booster, judged = _booster(context, context.fold != fold), np.flatnonzero(context.fold == fold)
        odds = booster.odds
        before = odds.of_class[:, judged]
        for stage, (first, stop) in enumerate(pairwise([0, *stages])):
            for start in range(first, stop, at_once):
                if context.bounds.in_time():
                    some = fold, slice(start, min(start + at_once, stop))
                    boost(context.splits, pace, booster, members[some], prediction[some], weight[some])
                    if odds.total.max() > 1e50:
                        np.maximum(odds.of_class / odds.total, 1e-100, out=odds.of_class)
                        odds.total[:] = 1
            votes[stage][:, judged] = np.log(odds.of_class[:, judged] / before)
    for stage, stop in enumerate(stages):
        found = np.nonzero(weight[:, :stop])
        yield Part(context.rule_set(members[found], prediction[found], weight[found] / N_FOLDS), votes[stage])


def _pace(context: FitContext) -> Pace:
    """The more rows, the less chance there is to average out, so the search is greedier and steps further."""
    size, n_words = max(1.0, len(context.table) / 1000), context.masks.shape[1]
    # Noise feeds every class alike, so a rare class bounds it. More would write that class off as noise.
    counts = context.table.class_counts
    noise = min(_NOISE, 0.01 + 0.5 * counts.min() / counts.mean())
    return Pace(
        rate=0.3 * min(2.0, max(1.0, math.sqrt(size / 4))),
        ridge=1.0,
        doubt=noise / (1 - noise) / context.n_classes,
        n_tries=math.ceil(math.sqrt(len(context.splits.of_column)) * min(size, 100) ** 0.3),
        n_retries=int(2 * math.log2(size)),
        n_words=min(n_words, max(128, n_words // 4), 512),
        min_support=context.bounds.min_support,
    )


def _booster(context: FitContext, training: np.ndarray) -> Booster:
    labels = context.table.labels
    prior = np.bincount(labels[training], minlength=context.n_classes) + 1.0
    prior = np.maximum(prior - _NOISE * prior.mean(), 0.3 * prior)
    odds = Odds((prior / prior.sum())[:, None].repeat(len(labels), axis=1), np.ones(len(labels)))
    scratch = np.empty((len(labels), 2)), np.empty(context.masks.shape[1], np.uint64)
    return Booster(labels, bitset(training), odds, context.new_seed(), *scratch)
