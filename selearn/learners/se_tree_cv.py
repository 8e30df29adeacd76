"""The self-tuning SE-tree: rules from three kinds of exploration, weighed by inner cross-validation."""

from selearn.data.table import Table
from selearn.learners.settings import SETreeCVSettings
from selearn.learners.weighted.blending import blend
from selearn.learners.weighted.few import few_rules
from selearn.learners.weighted.study import Bounds, Study
from selearn.models.rules import RuleSet


def fit_se_tree_cv(table: Table, settings: SETreeCVSettings) -> RuleSet:
    study = Study(table, settings.random_state, Bounds())
    # One class as a small union explains all the labels only if there is just one other class.
    rules = blend(study, boosting=True, bagging=True, sampling=study.n_classes == 2)
    return rules if settings.max_rules is None else few_rules(study, rules, settings.max_rules)
