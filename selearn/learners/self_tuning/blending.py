"""From the parts' rules to one rule set."""

from dataclasses import replace
from itertools import product

import numpy as np

from selearn.learners.self_tuning.bagged import COARSE, FINE, Bags
from selearn.learners.self_tuning.boosted import boosted_parts
from selearn.learners.self_tuning.fit_context import FitContext, Part, say_of
from selearn.learners.self_tuning.sampled import UnionSampler
from selearn.learners.self_tuning.stacking import Stack, stack
from selearn.learners.self_tuning.weights import Regression
from selearn.models.rules import RuleSet, join_rules

_SMALL_TABLE_RULES, _MOST_RULES = 3_000, 6_000
_NEGLIGIBLE_SAY = 0.03  # the weakest rules are dropped, as far as they have this share of the say together
_IMITATED_ROWS, _IMITATED_CELLS = 30_000, 4_000_000
_LARGE_TABLE = 4_000  # rows, from which fine trees have more to say than coarse ones
_PROMISING_SHARE = 0.15
_TRIAL_SWEEPS, _JUDGED_SWEEPS, _FINAL_SWEEPS = 60, 160, 240


def blend(
    context: FitContext, boosting: bool = False, bagging: bool = False, sampling: bool = False
) -> RuleSet:
    if not len(context.conditions) or np.count_nonzero(context.table.class_counts) < 2:
        return context.no_rules.with_bias(np.log(context.table.class_counts + 0.5))
    parts = [Bags(context, COARSE).part()] if bagging else []
    is_large = bagging and len(context.table) >= _LARGE_TABLE
    is_easy = is_large and not _weigh(context, parts).is_wrong.any()  # so that more work could show no gain
    parts += boosted_parts(context, briefly=is_easy) if boosting else ()
    weighed = _add_unions(context, parts) if sampling and not is_easy else _weigh(context, parts)
    most = min(max(_SMALL_TABLE_RULES, len(context.table) * context.n_classes), _MOST_RULES)
    if is_large and not is_easy:
        fine = Bags(context, FINE)
        with_fine = _weigh(context, [*parts, Part(context.no_rules, fine.votes)])
        if _is_clearly_better(with_fine, weighed):
            parts, weighed = [*parts, fine.part()], with_fine
            most = sum(len(part.rules) for part in parts)
    scaled = [
        replace(part.rules, weight=part.rules.weight * factor)
        for part, factor in zip(parts, weighed.factors, strict=True)
        if factor > 0
    ]
    rules = context.counted(_each_once(context.shortened(join_rules([context.no_rules, *scaled]))))
    rules = _without_weakest(context, rules.with_bias(weighed.bias), most)
    return replace(rules, complete=not context.bounds.cut_short, nodes_explored=context.bounds.nodes)


def _weigh(context: FitContext, parts: list[Part]) -> Stack:
    return stack(np.array([part.votes for part in parts]), context.judged_labels, context.table.class_counts)


def _is_clearly_better(new: Stack, old: Stack) -> bool:
    """Ten times the rules must mend 2% of the errors, and twice what chance would (McNemar's test)."""
    mended = int(old.is_wrong.sum() - new.is_wrong.sum())
    return mended > max(0.02 * old.is_wrong.sum(), 2 * np.sqrt(np.sum(old.is_wrong != new.is_wrong)))


def _add_unions(context: FitContext, parts: list[Part]) -> Stack:
    """Add a part for each class. Sampling is dear, so only those that earn a say in a short trial go on."""
    # With and without `!=`, which some targets need and which slows the chains on the others.
    kinds = product(sorted({len(context.splits.negation), len(context.conditions)}), range(context.n_classes))
    samplers = {at: UnionSampler(context, label, size) for at, (size, label) in enumerate(kinds, len(parts))}
    parts += [sampler.cross_validated(_TRIAL_SWEEPS) for sampler in samplers.values()]
    weighed = _weigh(context, parts)
    promising = [i for i in samplers if weighed.shares[i] > _PROMISING_SHARE]
    for i in promising:
        longer = samplers[i].cross_validated(_JUDGED_SWEEPS // len(promising))
        parts[i] = parts[i] if context.bounds.cut_short else longer
    weighed = _weigh(context, parts) if promising else weighed
    for i in promising:
        if weighed.shares[i] > _PROMISING_SHARE:
            rules = samplers[i].on_all_rows(_FINAL_SWEEPS // len(promising))
            parts[i] = parts[i] if context.bounds.cut_short else parts[i]._replace(rules=rules)
    return weighed


def _each_once(rules: RuleSet) -> RuleSet:
    """With two classes, votes of one conjunction for both of them also cancel."""
    if len(rules.schema.classes) != 2:
        return rules.merged()
    signed = np.where(rules.prediction == 1, rules.weight, -rules.weight)
    rules = replace(rules, weight=signed, prediction=np.zeros_like(rules.prediction)).merged()
    return replace(rules, weight=np.abs(rules.weight), prediction=(rules.weight > 0).astype(np.int32))


def _without_weakest(context: FitContext, rules: RuleSet, most: int) -> RuleSet:
    """The mean votes of those dropped go into the bias. If they mattered, the rest are refitted."""
    say = say_of(rules) * (rules.support >= context.bounds.min_support)
    order = say.argsort(kind="stable")
    n_negligible = int(say[order].cumsum().searchsorted(_NEGLIGIBLE_SAY * say.sum(), side="right"))
    dropped, kept = np.split(order, [max(n_negligible, len(rules) - most)])
    mean_votes = rules.weight * rules.support / len(context.table)
    bias = rules.bias + np.bincount(rules.prediction[dropped], mean_votes[dropped], context.n_classes)
    rest = rules.take(kept).with_bias(bias - bias.mean())
    if len(dropped) > n_negligible:
        rows = context.rows[: min(_IMITATED_ROWS, _IMITATED_CELLS // context.n_classes)]
        regression = Regression(rest.masks(rows), rules.predict_proba(rows).T.copy())
        rest, _ = regression.refit(rest, ridge=1e-3, n_sweeps=3)
        rest = rest.take(np.flatnonzero(rest.weight > 0))
    return rest.take(rest.leading())
