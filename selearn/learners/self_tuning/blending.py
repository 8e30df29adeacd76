"""Fitting the parts, and joining them into one model.

The parts are an additive model, boosted trees, a forest and sampled rules. Each is fitted once for each
member, without that member's fold, and the members are averaged. The model's score for a row is

    bias + the sum over the parts p of factor[p] * the score of p,

where stacking.py chooses the bias and the factors from the scores of the held-out rows. Every part ends as
trees with scores in their nodes, so their sum is one set of weighted rules.
"""

import math
from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np

from selearn.kernels.score_trees import ScoreTrees
from selearn.learners.self_tuning.additive import effect_trees, fit_additive
from selearn.learners.self_tuning.boosting import boosted_part, forest_part
from selearn.learners.self_tuning.fit_context import FitContext, Part
from selearn.learners.self_tuning.hyperparameters import AdditiveSettings
from selearn.learners.self_tuning.sampling import sampled_parts
from selearn.learners.self_tuning.stacking import Stack, stack
from selearn.models.boosted_rules import BoostedRules, column_votes, joined, scaled

Weigher = Callable[[list[np.ndarray]], Stack]  # from the parts' held-out scores

_NEGLIGIBLE_SHARE = 0.02  # of the stacking weight; such a part would only lengthen the list of rules
_NEGLIGIBLE_SCORE = 0.01  # changes no probability by more than 0.0025
_STACKED_CELLS = 400_000  # held-out rows times classes; enough to weigh a handful of parts


class Blend(NamedTuple):
    effects: np.ndarray  # of the additive part: [class, bin]
    parts: list[Part]
    stack: Stack

    def held_out_scores(self) -> np.ndarray:
        """[class, row] for the context's `validated` rows."""
        pairs = zip(self.stack.factors, self.parts, strict=True)
        return sum((factor * part.scores for factor, part in pairs), self.stack.bias[:, None])


def blend(context: FitContext) -> BoostedRules:
    return as_model(context, fit_blend(context))


def fit_blend(context: FitContext) -> Blend | None:
    """None if there is nothing to learn."""
    if np.count_nonzero(context.class_totals) < 2:
        return None
    weigh = _weigher(context)
    effects, parts = _fit_parts(context, weigh)
    if not parts:
        return None
    weighed = weigh([part.scores for part in parts])
    is_kept = weighed.shares >= _NEGLIGIBLE_SHARE
    is_kept[0] = True  # the effects, if there are any, are the first part's
    if weighed.shares[~is_kept].any():
        parts = list(compress(parts, is_kept))
        weighed = weigh([part.scores for part in parts])
    return Blend(effects, parts, weighed)


def as_model(context: FitContext, blended: Blend | None) -> BoostedRules:
    if blended is None:
        return _model(context, [], np.log(context.prior))
    effects, parts, weighed = blended
    pairs = zip(parts, weighed.factors, strict=True)
    trees = [scaled(part.trees, factor) for part, factor in pairs if factor and part.trees is not None]
    by_column = np.split(effects.T * weighed.factors[0], context.binning.n_bins.cumsum()[:-1])
    return _with_main_effects(context, trees, by_column, weighed.bias)


def _fit_parts(context: FitContext, weigh: Weigher) -> tuple[np.ndarray, list[Part]]:
    """The additive effects[class, bin], which become trees only at the end, and every part."""
    settings, rows, parts = context.settings, [context.new_rows(member) for member in context.members], []
    effects = np.zeros((context.n_classes, context.binning.n_bins.sum()))
    if settings.additive is not None:
        effects = fit_additive(context, settings.additive, rows)
        parts.append(Part(None, context.held_out_scores(each.odds for each in rows)))
        predicted = (parts[0].scores + np.log(context.start_odds)[:, None]).argmax(axis=0)
        mistaken = context.labels[context.validated][predicted != context.labels[context.validated]]
        # No part can be right about a class's only row, so without other errors more work could show no gain.
        if (np.bincount(context.labels)[mistaken] == 1).all():
            return effects, parts
    if settings.boosting is not None:
        parts.append(boosted_part(context, settings.boosting, rows))
    if settings.forest is not None:
        parts.append(forest_part(context, settings.forest))
    if settings.sampler is not None and not context.monotonic.any():  # a union of rules knows no direction
        others = [part.scores for part in parts]
        if settings.additive is None or weigh(others).shares[0] < settings.sampler.max_additive_share:
            shares_of = lambda scores: weigh(others + scores).shares[len(others) :]
            parts += sampled_parts(context, settings.sampler, shares_of)
    return effects, parts


def _weigher(context: FitContext) -> Weigher:
    step = math.ceil(len(context.validated) * context.n_classes / _STACKED_CELLS)
    rows = context.validated[::step]
    labels, weights = context.labels[rows], context.weights[rows].astype(np.float64)
    return lambda scores: stack(
        np.array([each[:, ::step] for each in scores], np.float64),
        labels,
        weights,
        context.prior,
        context.settings.stacking,
    )


def _with_main_effects(
    context: FitContext, trees: list[ScoreTrees], effects: list[np.ndarray], bias: np.ndarray
) -> BoostedRules:
    """Add a tree for each column's effects[bin, class]. A row without evidence gets the class shares.

    The bias becomes the log of those shares. What it held beyond them goes to the known values of the
    columns, by their importance, so no training row's scores change.
    """
    n_classes, counts = context.n_classes, []
    importance = column_votes(joined(trees, context.n_outputs), len(effects)) / len(context.labels)
    for column, own in enumerate(effects):
        pairs = context.bins[column].astype(np.intp) * n_classes + context.labels
        counts.append(np.bincount(pairs, minlength=own.size).reshape(own.shape))
        shares = counts[-1].sum(axis=1) / len(context.labels)
        level = shares @ own
        own -= level
        bias = bias + level
        importance[column] += (shares @ np.abs(own)).sum()
    log_prior = np.log(context.prior)
    surplus = bias - log_prior
    surplus -= surplus[0] if n_classes == 2 else surplus.mean()
    portions = importance**2 * (importance >= 0.1 * importance.max())
    portions /= portions.sum() or 1.0
    min_gain = (context.settings.additive or AdditiveSettings()).min_gain
    for column, own in enumerate(effects):
        own += portions[column] * surplus
        if np.abs(own[counts[column].any(axis=1)]).max() > _NEGLIGIBLE_SCORE:
            trees += effect_trees(context, column, own, counts[column], min_gain)
    return _model(context, trees, log_prior)


def _model(context: FitContext, trees: list[ScoreTrees], bias: np.ndarray) -> BoostedRules:
    budget, all_trees = context.budget, joined(trees, context.n_outputs)
    return BoostedRules(
        context.schema, context.binning, all_trees, bias - bias.mean(), context.class_totals,
        complete=not budget.cut_short, nodes_explored=budget.nodes,
    )  # fmt: skip
