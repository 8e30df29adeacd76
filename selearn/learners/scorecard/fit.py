"""Fitting a scorecard to the full model."""

import math
from dataclasses import replace

import numpy as np

from selearn.errors import InputError
from selearn.learners.positive_class import positive_class
from selearn.learners.scorecard.drafts import Draft, as_rule_set, drafts_of
from selearn.learners.scorecard.examples import make_examples
from selearn.learners.scorecard.objective import Objective
from selearn.learners.scorecard.points import whole_points
from selearn.learners.scorecard.search import Budget, Search
from selearn.learners.scorecard.settings import ScorecardSettings
from selearn.learners.scorecard.start_rules import read_start_rules
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.models.boosted_rules import BoostedRules
from selearn.models.scorecard import Points, Scorecard


def fit_scorecard(context: FitContext, teacher: BoostedRules, settings: ScorecardSettings) -> Scorecard:
    table, schema = context.table, context.schema
    positive = positive_class(table, settings.positive)
    directions = -context.monotonic if positive == 0 else context.monotonic
    kept = read_start_rules(settings.start_rules or (), schema, positive, directions)
    budget, min_support = _budget(settings, kept), _min_rows(settings.min_support, len(table))

    examples = make_examples(context, teacher, settings.search)
    objective = Objective(table, examples, positive, directions, min_support, settings.search)
    card = Search(objective, budget, kept).best(_pool(teacher, objective, positive))
    points, scale, _ = whole_points(card, objective)

    bases, by_rule = np.zeros(context.n_classes), points[card.n_bases :]
    bases[objective.labels] = points[: card.n_bases]
    drafts = kept + [
        draft._replace(tests=objective.candidates.rounded(draft.tests)) for draft in card.drafts[len(kept) :]
    ]
    rules = as_rule_set(drafts, by_rule, schema)
    rules = replace(rules, noise_matrix=teacher.noise_matrix, nodes_explored=teacher.nodes_explored)
    # A starting card keeps its order. New rules follow class by class, those that add most points first.
    added = [i for i in np.lexsort((-by_rule, rules.prediction)).tolist() if i >= len(kept) and by_rule[i]]
    rules = rules.take(np.array([*range(len(kept)), *added], np.int64))
    return Scorecard.of(rules, Points(bases, scale=scale, positive=positive)).counted(table)


def _pool(teacher: BoostedRules, objective: Objective, positive: int | None) -> list[Draft]:
    """The teacher's leading short rules. The low power spares small ones, which often decide alone."""
    rules, settings, candidates = teacher.as_rules(), objective.settings, objective.candidates
    share = rules.support / max(1, rules.support.max(initial=0), rules.class_counts.sum())
    importance = np.abs(rules.weight) * (share * (1 - share)) ** 0.25 * (rules.lengths <= settings.max_length)
    order = np.argsort(-importance, kind="stable")[: 2 * settings.pool_size]
    pool = []
    for label, tests in drafts_of(rules.take(order[importance[order] > 0]), positive):
        near = {each for test in tests if (each := candidates.nearest(test))}
        pool.append(Draft(label, candidates.tidied(tuple(sorted(near)))))
    return [draft for draft in dict.fromkeys(pool) if draft.tests][: settings.pool_size]


def _budget(settings: ScorecardSettings, kept: list[Draft]) -> Budget:
    """With no limit given, a starting card gains no rule."""
    if settings.max_rules is None and settings.max_conditions is None:
        return Budget(len(kept), math.inf)
    budget = Budget(settings.max_rules or math.inf, settings.max_conditions or math.inf)
    used = len(kept), sum(draft.cost for draft in kept)
    for name, count, limit in zip(Budget._fields, used, budget, strict=True):
        if count > limit:
            raise InputError(f"max_{name}: the starting card already has {count} {name}, more than {limit}.")
    return budget


def _min_rows(min_support: int | float | None, n_rows: int) -> int:
    if isinstance(min_support, float):
        return math.ceil(min_support * n_rows)
    if (min_support or 1) > n_rows:
        raise InputError(f"min_support: got {min_support:,}, but there are only {n_rows:,} training rows.")
    return min_support or 1
