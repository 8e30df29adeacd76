"""The leaves of randomised trees, which remember the small neighbourhoods that boosting smooths over."""

import math
from dataclasses import replace

import numpy as np

from selearn.learners.grower import Grower
from selearn.learners.settings import GrowthSettings
from selearn.learners.weighted.study import Part, Study
from selearn.models.rules import join_rules
from selearn.models.tree import Tree

_N_TREES = 32
_RULES_PER_TREE = 128


def bagged_part(study: Study) -> Part:
    """Each tree judges the rows that its sample left out, and sets how finely the next one splits."""
    table, n_rows = study.table, len(study.table)
    settings = GrowthSettings(criterion="gini", max_depth=study.bounds.max_length)
    settings.min_samples_split = max(2, n_rows // (4 * _RULES_PER_TREE))
    grower, n_tries = Grower(table, settings), math.isqrt(len(table.schema.columns))
    votes, n_votes = np.zeros((study.n_classes, study.n_judged)), np.zeros(study.n_judged)
    found = [study.no_rules]
    while len(found) <= _N_TREES and study.bounds.allow(1, _RULES_PER_TREE):
        times_drawn = np.bincount(study.random.integers(n_rows, size=n_rows), minlength=n_rows)
        tree = grower.grow(times_drawn, max_features=n_tries, seed=int(study.random.integers(2**62)))
        weight = _weights(
            tree, max(settings.min_samples_split / 2, study.bounds.min_support), table.class_counts
        )
        left_out = np.flatnonzero(times_drawn[: study.n_judged] == 0)
        reached = tree.apply(study.rows[left_out])
        votes[tree.nodes["label"][reached], left_out] += weight[reached]
        n_votes[left_out] += 1
        ends = np.flatnonzero(weight)
        found.append(replace(tree.rules_to(ends), weight=weight[ends]))
        excess = len(ends) / _RULES_PER_TREE
        settings.min_samples_split = max(2, round(settings.min_samples_split * excess**0.7))
    rules = join_rules(found)
    return Part(replace(rules, weight=rules.weight / max(1, len(found) - 1)), votes / np.maximum(n_votes, 1))


def _weights(tree: Tree, least_support: float, class_counts: np.ndarray) -> np.ndarray:
    """Each leaf's confidence, or 0 for a node that makes no rule."""
    support = tree.counts.sum(axis=1)
    votes = tree.is_leaf & (support >= least_support)
    if len(class_counts) == 2:  # the other class's leaves would only say the same again
        votes &= tree.nodes["label"] == class_counts.argmin()
    return votes * tree.counts.max(axis=1) / support
