"""The few short rules that best imitate the full model.

The full model has already averaged the noise away, and it can label made-up rows too, so it teaches far
more than the training labels alone would.
"""

from dataclasses import replace

import numpy as np

from selearn.data.table import Table
from selearn.learners.self_tuning.fit_context import FitContext, Stream
from selearn.learners.self_tuning.local_search import LocalSearch
from selearn.learners.self_tuning.stacking import inverse_temperature, softmax
from selearn.models.boosted_rules import BoostedRules
from selearn.models.category_sets import starts_of
from selearn.models.conditions import bitset
from selearn.models.paths import path_rules
from selearn.models.rules import RuleSet


def distil(context: FitContext, teacher: BoostedRules, max_rules: int) -> RuleSet:
    settings, random = context.settings.distillation, context.random(Stream.DISTILLATION)
    pool = _pool(teacher.as_rules(), max(settings.pool_size, 2 * max_rules), settings.max_length)
    if not len(pool):
        return pool
    n_columns = len(context.schema.columns)
    max_rows = min(settings.max_rows, settings.max_cells // (n_columns + 4 * context.n_classes))
    real = context.table.take(context.order[:max_rows]).matrix()
    first, second = random.integers(len(real), size=(2, max(0, min(settings.min_rows, max_rows) - len(real))))
    # With more columns than rows, chance patterns would still hold in rows so close to the real ones.
    is_swapped = random.random((len(first), n_columns)) < (
        settings.swapped_share if n_columns < len(real) else 0.5
    )
    rows = np.concatenate([real, np.where(is_swapped, real[second], real[first])])
    targets = np.ascontiguousarray(softmax(settings.inverse_temperature * _scores(teacher, rows)))
    rules = LocalSearch(pool, rows, targets, random, settings).best(max_rules)
    rules = _tidied(rules.take(np.flatnonzero(rules.weight > 0)), context.table)
    scale = inverse_temperature(_scores(rules, real), context.labels[:max_rows], context.weights[:max_rows])
    rules = replace(rules, weight=scale * rules.weight).with_bias(scale * (rules.bias - rules.bias.mean()))
    return rules.take(rules.leading())


def _pool(rules: RuleSet, size: int, max_length: int) -> RuleSet:
    """The short rules that matter most. The low power spares small ones, which often decide alone."""
    share = rules.support / max(1, rules.support.max(initial=0), rules.class_counts.sum())
    importance = rules.weight * (share * (1 - share)) ** 0.25 * (rules.lengths <= max_length)
    order = np.argsort(-importance, kind="stable")[:size]
    return rules.take(order[importance[order] > 0])


def _tidied(rules: RuleSet, table: Table) -> RuleSet:
    """Each rule once, with its rows counted, and without a condition that excludes only made-up rows."""
    masks, kept = rules.masks(table.matrix()), []
    cover = lambda members: np.bitwise_and.reduce(masks[[-1, *members]])
    for members in map(list, np.split(rules.members, rules.starts[1:])[:-1]):
        for member in members.copy():
            if np.array_equal(cover([other for other in members if other != member]), cover(members)):
                members.remove(member)
        kept.append(members)
    covers = np.array([cover(members) for members in kept], np.uint64).reshape(len(kept), masks.shape[1])
    of_class = np.array([bitset(table.labels == label) for label in range(len(table.schema.classes))])
    support, correct = (
        np.bitwise_count(rows).sum(axis=1, dtype=np.int64)
        for rows in (covers, covers & of_class[rules.prediction])
    )
    # As the paths of a tree, two tests of one categorical column become one.
    bounds = starts_of(np.array([len(members) for members in kept], np.int64))
    has_conditions, parent = np.diff(bounds) > 0, np.arange(-1, bounds[-1])
    parent[bounds[:-1][has_conditions] + 1] = 0
    branches = rules.conditions[[member for members in kept for member in members]]
    conditions, sets, starts, merged = path_rules(parent, branches, rules.sets, bounds[1:] * has_conditions)
    return replace(
        rules,
        conditions=conditions,
        sets=sets,
        starts=starts,
        members=merged,
        support=support,
        correct=correct,
    ).merged()


def _scores(model: RuleSet | BoostedRules, rows: np.ndarray) -> np.ndarray:
    return (model.votes(rows) + model.bias).T
