"""Fitting a scorecard to the full model, which is its teacher.

The teacher labels the examples (examples.py). A local search (search.py) finds the rules that imitate it best
(objective.py). Their real weights are then rounded to small whole points, here.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selearn.errors import InputError
from selearn.learners.newton import inverse_temperature
from selearn.learners.positive_class import positive_class
from selearn.learners.scorecard.drafts import Draft, as_rule_set, drafts_of, read_start_rules
from selearn.learners.scorecard.examples import make_examples
from selearn.learners.scorecard.objective import Card, Objective, Patterns
from selearn.learners.scorecard.search import Budget, Search
from selearn.learners.scorecard.settings import ScorecardSettings
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.models.boosted_rules import BoostedRules
from selearn.models.scorecard import Points, Scorecard

_LEAST_SCALE = 1e-3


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
            raise InputError(
                f"the starting card already has {count} {name}, more than {limit}.", key=f"max_{name}"
            )
    return budget


def _min_rows(min_support: int | float | None, n_rows: int) -> int:
    if isinstance(min_support, float):
        return math.ceil(min_support * n_rows)
    if (min_support or 1) > n_rows:
        raise InputError(
            f"got {min_support:,}, but there are only {n_rows:,} training rows.", key="min_support"
        )
    return min_support or 1


class Rounded(NamedTuple):
    points: np.ndarray  # for each base, then for each rule
    scale: float
    loss: float


def whole_points(card: Card, objective: Objective) -> Rounded:
    """The smallest points that lose next to nothing, calibrated to the teacher's own probabilities.

    The largest weight of a rule is given 5 points, then 6, and so on. The others are rounded in proportion,
    and the scale s in softmax(s * points) is fitted again. This ends when the loss is within `rounding_cost`
    of that of the real weights.
    """
    examples, settings = objective.examples, objective.settings
    patterns, weights = card.solution.patterns, card.solution.weights.copy()
    if card.n_bases > 1:  # only the differences count, and the default class is easiest to read at 0
        weights[: card.n_bases] -= weights[: card.n_bases].max()
    largest = np.abs(card.weights if card.weights.any() else weights).max() or 1.0
    good_enough = patterns.loss(patterns.scores(weights)) + settings.rounding_cost * objective.explained
    tried = []
    # With no rule, fine base points cost no reader anything.
    for most in range(5 if card.weights.any() else settings.max_points, settings.max_points + 1):
        tried.append(_rounded(patterns, weights, card.n_bases, largest / most, objective))
        if tried[-1].loss < good_enough:
            break
    best = min(tried, key=lambda each: each.loss)
    plain = objective.patterns(card.drafts, examples.probabilities * examples.weights)
    scale = _best_scale(plain, plain.scores(best.points), best.scale)
    return best._replace(scale=float(f"{scale:.3g}"))


def _rounded(
    patterns: Patterns, weights: np.ndarray, n_bases: int, scale: float, objective: Objective
) -> Rounded:
    points = np.rint(weights / scale)
    # The bases take up what rounding has added to the mean row's scores.
    totals = patterns.targets.sum(axis=0)
    drift = patterns.scores(weights / scale - points) @ totals
    points[:n_bases] += np.rint(drift[patterns.labels[:n_bases]])
    scores = patterns.scores(points)
    scale = _best_scale(patterns, scores, scale)
    loss = patterns.loss(scale * scores) + objective.penalty(scores[:, patterns.of_row[-1]])
    return Rounded(points + 0.0, scale, loss)


def _best_scale(patterns: Patterns, scores: np.ndarray, scale: float) -> float:
    return inverse_temperature(
        scores, patterns.targets, max_steps=12, max_growth=1.5, start=scale, least=_LEAST_SCALE
    )
