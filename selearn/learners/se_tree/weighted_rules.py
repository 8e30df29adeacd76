"""SE-trees whose rules have weights: a part of the self-tuning learner as a policy, or fitted weights.

For given rules, `fit_weights` minimises the following over a weight v[r] >= 0 for each rule and a bias b:

    - sum over rows of log softmax(b + the weights of the rules met, each at its class)[the row's label]
    + ridge * |v|² / 2 + _BIAS_RIDGE * |b|² / 2

There may be a million rules, whose Hessian would not fit in memory. So this is not the method of newton.py,
but coordinate descent, with a Newton step for one weight at a time (kernels/softmax.py).
"""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.table import Table
from selearn.kernels.softmax import Odds, descend
from selearn.kernels.voting import add_rule_votes
from selearn.learners.newton import softmax
from selearn.learners.self_tuning.blending import blend
from selearn.learners.self_tuning.fit_context import Budget, FitContext
from selearn.learners.self_tuning.hyperparameters import Hyperparameters, SamplerSettings, for_table
from selearn.learners.settings import SETreeSettings
from selearn.models.rules import RuleSet

_WORDS_PER_CALL = 1_000_000  # rules times words of rows; a fraction of a second, so that Ctrl-C is seen
_RULES_PER_CALL = 256  # too few to overflow the odds
_BIAS_RIDGE = 0.05
_UNCOVERED_SHARE = 0.02  # of the rows; fewer say too little about a row that meets no rule


def fit_policy(table: Table, settings: SETreeSettings) -> RuleSet:
    budget = Budget(
        max_nodes=math.inf if settings.max_nodes is None else settings.max_nodes,
        deadline=math.inf if settings.time_limit is None else time.monotonic() + settings.time_limit,
    )
    context = FitContext(
        table, lambda *shape: _one_part(settings, *shape), settings.random_state, budget=budget
    )
    rules = blend(context).as_rules()
    is_kept = rules.support >= (settings.min_support or 1)
    # The mean votes of the rules that are dropped go into the bias.
    lost = np.bincount(rules.prediction, rules.weight * rules.support * ~is_kept, context.n_classes)
    return rules.take(np.flatnonzero(is_kept)).with_bias(rules.bias + lost / len(table))


def _one_part(settings: SETreeSettings, n_rows: int, n_columns: int, n_classes: int) -> Hyperparameters:
    usual, small = for_table(n_rows, n_columns, n_classes), for_table(0, n_columns, 2)
    parts: dict[str, Any] = dict.fromkeys(("additive", "boosting", "forest", "sampler"))
    longest = settings.max_length or 2**31
    if settings.policy == "sampling":
        parts["sampler"] = SamplerSettings(
            promising_share=0, length_prior=SamplerSettings.length_prior[: longest + 1]
        )
    else:
        name, trees = (
            ("boosting", usual.boosting) if settings.policy == "boosting" else ("forest", small.forest)
        )
        assert trees is not None
        parts[name] = replace(trees, max_depth=min(trees.max_depth, longest))
    return replace(usual, max_bins=min(settings.max_thresholds + 1, usual.max_bins), **parts)


def fit_weights(rules: RuleSet, table: Table) -> RuleSet:
    """The same rules, with the bias and the non-negative weights of a ridge logistic regression.

    Where the rules cover nearly all rows, the bias is held, so a row that meets none gets the class shares.
    """
    labels, n_classes = table.labels, len(table.schema.classes)
    targets = np.zeros((n_classes, len(table)))
    targets[labels, np.arange(len(table))] = 1
    regression = Regression(rules.masks(table.matrix()), targets)
    # The more rules a row meets, the less each should weigh, or chance patterns would add up to certainty.
    ridge = 0.1 + 0.5 * rules.support.sum() / max(1, len(table))
    start = replace(rules, weight=np.zeros(len(rules))).with_bias(np.log(table.class_counts + 0.5))
    is_covered = replace(start, weight=np.ones(len(rules))).votes(table.matrix()).any(axis=1)
    return regression.refit(start, ridge, n_sweeps=100, fit_bias=1 - is_covered.mean() > _UNCOVERED_SHARE)


class Regression:
    """Cross-entropy to targets[class, row], on rows given as a mask for each of the rules' conditions."""

    def __init__(self, masks: np.ndarray, targets: np.ndarray) -> None:
        self.masks, self.targets, self.cover = masks, targets, np.empty(masks.shape[1], np.uint64)
        n_classes = len(targets)
        self.always = (
            np.zeros(n_classes + 1, np.int64),
            np.empty(0, np.int32),
            np.arange(n_classes, dtype=np.int32),
        )

    def refit(self, rules: RuleSet, ridge: float, n_sweeps: int, fit_bias: bool = True) -> RuleSet:
        """Coordinate descent from the rules' own weights."""
        weight, bias, n_rows = rules.weight.copy(), rules.bias.copy(), self.targets.shape[1]
        scores = np.zeros((len(bias), 64 * len(self.cover)))
        add_rule_votes(self.masks, rules.starts, rules.members, rules.prediction, weight, scores, self.cover)
        odds = Odds(softmax(scores[:, :n_rows] + bias[:, None]), np.ones(n_rows))
        state = self.targets, odds, self.cover
        at_once = max(1, min(_RULES_PER_CALL, _WORDS_PER_CALL // max(1, len(self.cover))))
        for _ in range(n_sweeps):
            fall = descend(self.masks, *self.always, bias, -np.inf, _BIAS_RIDGE, *state) if fit_bias else 0.0
            for start in range(0, len(rules), at_once):
                some = slice(start, start + at_once)
                given = rules.starts[start:], rules.members, rules.prediction[some], weight[some]
                fall += descend(self.masks, *given, 0.0, ridge, *state)
                odds.of_class.sum(axis=0, out=odds.total)  # rounding errors would pile up in a running total
            if fall < 1e-5 * n_rows:
                break
        return replace(rules, weight=weight).with_bias(bias)
