"""The self-tuning SE-tree: rules from three kinds of exploration, weighed by inner cross-validation."""

from selearn.data.table import Table
from selearn.learners.fit_cache import FitCache
from selearn.learners.self_tuning.blending import blend
from selearn.learners.self_tuning.distillation import few_rules
from selearn.learners.self_tuning.fit_context import Bounds, FitContext
from selearn.learners.settings import SETreeCVSettings
from selearn.models.rules import RuleSet


def fit_se_tree_cv(table: Table, settings: SETreeCVSettings, cache: FitCache) -> RuleSet:
    context = FitContext(table, settings.random_state, Bounds())
    # One class as a small union explains all the labels only if there is just one other class.
    rules = blend(context, boosting=True, bagging=True, sampling=context.n_classes == 2)
    return rules if settings.max_rules is None else few_rules(context, rules, settings.max_rules)
