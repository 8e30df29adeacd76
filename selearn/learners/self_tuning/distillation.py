"""The few short rules that best imitate a large rule set.

The large set has already averaged the noise away, and it can label made-up rows too, so it teaches far
more than the training labels alone would.
"""

from dataclasses import replace
from itertools import chain

import numpy as np

from selearn.learners.self_tuning.fit_context import FitContext, say_of
from selearn.learners.self_tuning.local_search import MAX_LENGTH, Editor
from selearn.learners.self_tuning.stacking import best_sharpness, softmax
from selearn.models.category_sets import starts_of
from selearn.models.rules import RuleSet

_POOL = 300  # of the teacher's rules, which lend their conditions and are the starting points
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 3_000, 20_000, 10_000_000
_SWAPPED = 0.15  # the share of a made-up row's cells that come from a second row
_SHARPER = 4.0  # the teacher's decisions matter more than its doubts


def few_rules(context: FitContext, teacher: RuleSet, max_rules: int) -> RuleSet:
    short = np.flatnonzero(teacher.lengths <= MAX_LENGTH)
    pool = teacher.take(
        short[np.argsort(-say_of(teacher)[short], kind="stable")[: max(_POOL, 2 * max_rules)]]
    )
    if not len(pool):
        return pool.with_bias(np.log(context.table.class_counts + 0.5))
    most_rows = min(_MOST_ROWS, _MOST_CELLS // (context.rows.shape[1] + 4 * context.n_classes))
    real, labels = context.rows[:most_rows], context.table.labels[:most_rows]
    rows = np.concatenate([real, _made_up(real, min(_FEWEST_ROWS, most_rows) - len(real), context.random)])
    targets = np.ascontiguousarray(softmax(_SHARPER * _scores(teacher, rows)))
    rules = Editor(pool, rows, targets, context.random).best(max_rules)
    rules = _without_idle_conditions(context, rules.take(np.flatnonzero(rules.weight > 0)))
    rules = context.counted(context.shortened(rules).merged())
    sharpness = best_sharpness(_scores(rules, real), labels)
    rules = replace(rules, weight=sharpness * rules.weight).with_bias(
        sharpness * (rules.bias - rules.bias.mean())
    )
    return rules.take(rules.leading())


def _without_idle_conditions(context: FitContext, rules: RuleSet) -> RuleSet:
    """A condition that excludes only made-up rows would be read as a finding."""
    masks, kept = rules.masks(context.rows), []
    cover = lambda members: np.bitwise_and.reduce(masks[[-1, *members]])
    for members in map(list, np.split(rules.members, rules.starts[1:])[:-1]):
        for member in members.copy():
            if np.array_equal(cover([other for other in members if other != member]), cover(members)):
                members.remove(member)
        kept.append(members)
    starts = starts_of(np.array([len(members) for members in kept], np.int64))
    return replace(rules, starts=starts, members=np.fromiter(chain.from_iterable(kept), np.int32))


def _scores(rules: RuleSet, rows: np.ndarray) -> np.ndarray:
    return (rules.votes(rows) + rules.bias).T


def _made_up(rows: np.ndarray, n_rows: int, random: np.random.Generator) -> np.ndarray:
    first, second = random.integers(len(rows), size=(2, max(0, n_rows)))
    # With more columns than rows, chance patterns would still hold in rows so close to the real ones.
    swapped = _SWAPPED if rows.shape[1] < len(rows) else 0.5
    return np.where(random.random((len(first), rows.shape[1])) < swapped, rows[second], rows[first])
