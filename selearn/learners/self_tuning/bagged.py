"""The leaves of randomised trees, which remember the small neighbourhoods that boosting smooths over."""

import math
from dataclasses import replace

import numpy as np

from selearn.learners.self_tuning.fit_context import FitContext, Part
from selearn.learners.self_tuning.recoding import Recoding
from selearn.learners.settings import GrowthSettings
from selearn.learners.trees.grower import Grower
from selearn.models.rules import join_rules
from selearn.models.tree import Tree

_N_TREES = 32
COARSE, FINE = 128, 2048  # rules from each tree


class Bags:
    """Each tree judges the rows that its sample left out, and sets how finely the next one splits."""

    def __init__(self, context: FitContext, rules_per_tree: int) -> None:
        # Tens of thousands of exact thresholds would make predicting slow, so fine trees share the study's.
        self.recoding = Recoding(context, binned=rules_per_tree == FINE)
        table, n_rows = self.recoding.table, len(context.table)
        judged = table.take(np.arange(context.n_judged)).matrix()
        settings = GrowthSettings(criterion="gini", max_depth=context.bounds.max_length)
        settings.min_samples_split = max(2, n_rows // (4 * rules_per_tree))
        # The square root of the study's columns, each of which may have become several.
        grower, n_tries = Grower(table, settings), int(len(table.columns) / math.sqrt(context.rows.shape[1]))
        votes, n_votes = np.zeros((context.n_classes, context.n_judged)), np.zeros(context.n_judged)
        self.no_rules = context.no_rules
        self.trees: list[tuple[Tree, np.ndarray]] = []
        while len(self.trees) < _N_TREES and context.bounds.allow(1, rules_per_tree):
            times_drawn = np.bincount(context.random.integers(n_rows, size=n_rows), minlength=n_rows)
            tree = grower.grow(times_drawn, max_features=n_tries, seed=int(context.random.integers(2**62)))
            least_support = max(settings.min_samples_split / 2, context.bounds.min_support)
            weight = _weights(tree, least_support, table.class_counts)
            left_out = np.flatnonzero(times_drawn[: context.n_judged] == 0)
            reached = tree.apply(judged)[left_out]
            votes[tree.nodes["label"][reached], left_out] += weight[reached]
            n_votes[left_out] += 1
            self.trees.append((tree, weight))
            excess = np.count_nonzero(weight) / rules_per_tree
            settings.min_samples_split = max(2, round(settings.min_samples_split * excess**0.7))
        self.votes = votes / np.maximum(n_votes, 1)

    def part(self) -> Part:
        found = [self.no_rules]
        for tree, weight in self.trees:
            leaves = tree.rules_to(np.flatnonzero(weight), self.recoding.original(tree.branch_conditions()))
            found.append(replace(leaves, weight=weight[weight > 0] / len(self.trees)))
        return Part(join_rules(found), self.votes)


def _weights(tree: Tree, least_support: float, class_counts: np.ndarray) -> np.ndarray:
    """Each leaf's confidence, or 0 for a node that makes no rule."""
    support = tree.counts.sum(axis=1)
    votes = tree.is_leaf & (support >= least_support)
    if len(class_counts) == 2:  # the other class's leaves would only say the same again
        votes &= tree.nodes["label"] == class_counts.argmin()
    return votes * tree.counts.max(axis=1) / support
