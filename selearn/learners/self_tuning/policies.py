"""The self-tuning learner's parts, each alone, as policies of the SE-tree."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.table import Table
from selearn.learners.self_tuning.blending import blend
from selearn.learners.self_tuning.fit_context import Budget, FitContext
from selearn.learners.self_tuning.hyperparameters import Hyperparameters, SamplerSettings, for_table
from selearn.learners.settings import SETreeSettings
from selearn.models.rules import RuleSet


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
