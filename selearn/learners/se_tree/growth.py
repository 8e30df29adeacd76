"""The SE-tree: its primary decision tree first, then as much of the rest as the budget allows.

The complete tree's leaves are the kernel rules: those that are pure in training, and that no longer are with
any condition dropped (Rymon, An SE-tree based characterization of the induction problem, 1993).
"""

import math
import time
from dataclasses import replace
from typing import Any, cast

import numpy as np

from selearn.data.table import Table
from selearn.errors import InputError
from selearn.learners.fitting import FitCache, fit_model
from selearn.learners.se_tree.enumerators import KernelRuleEnumerator, SignificantRuleEnumerator
from selearn.learners.se_tree.explorer import Explorer
from selearn.learners.se_tree.given_tree import GivenTree, carry_over
from selearn.learners.se_tree.knowledge import read_knowledge
from selearn.learners.se_tree.overlap import overlap_masks
from selearn.learners.se_tree.search import RuleSearch, SearchSpace, candidate_conditions, make_bitsets
from selearn.learners.settings import SETreeSettings, TreeSettings, is_weighted
from selearn.learners.trees.decision_tree import fit_tree
from selearn.learners.trees.pruning import count_reaching
from selearn.models.conditions import in_order, is_on_set
from selearn.models.rules import RuleSet, check_attribute_weights, join_rules, with_resolution
from selearn.models.tree import Tree
from selearn.models.voting import Plurality

_RULES_AT_ONCE = 1024  # when each needs a bitset over the primary tree's leaves
_NOT_FOR_KERNEL_RULES = frozenset(
    {"criterion", "primary_tree", "resolution", "attribute_weights", "random_state"}
)


def fit_se_tree(table: Table, settings: SETreeSettings, cache: FitCache) -> RuleSet:
    if is_weighted(settings.policy):
        # Only now, as the paper's experiments need none of it.
        from selearn.learners.se_tree.weighted_rules import fit_policy

        rules = fit_policy(table, settings)
    else:
        growth = SETreeGrowth(table, settings, cache=cache)
        growth.run(settings.max_nodes, settings.time_limit)
        rules = growth.rules(settings.resolution == "fitted")
    return with_resolution(rules, settings.resolution, settings.attribute_weights)


class SETreeGrowth:
    """`rules` gives a usable model at any moment, and `run` with a larger budget goes on."""

    def __init__(
        self,
        table: Table,
        settings: SETreeSettings,
        given_tree: GivenTree | None = None,
        cache: FitCache | None = None,
    ) -> None:
        cache = cache or FitCache()
        self.settings, self.started = settings, time.monotonic()
        check_attribute_weights(table.schema.names, settings.attribute_weights)
        self.knowledge = knowledge = read_knowledge(settings.knowledge, table)
        if knowledge is not None:
            table = knowledge.table.take(np.flatnonzero(~knowledge.contradicting))
        if given_tree is None:
            self.tree = _fit_primary_tree(table, settings, cache if knowledge is None else FitCache())
        else:
            self.tree = carry_over(given_tree, table)
        self.unfinished_enumeration: RuleSearch | None = None
        # Without thresholds the kernel rules do not depend on the tree, so learners that differ only in that,
        # or in how they vote, share one enumeration.
        is_plain = (
            settings.policy == "auto" and settings.significance is None and not table.schema.numeric_columns
        )
        is_shared = (
            is_plain and knowledge is None and settings.max_nodes is None and settings.time_limit is None
        )
        new_search = lambda: self._new_search(table)
        self.search = cache.reuse(new_search, settings, _NOT_FOR_KERNEL_RULES) if is_shared else new_search()
        self.space = self.search.space

    def _new_search(self, table: Table) -> RuleSearch:
        settings, knowledge = self.settings, self.knowledge
        given = [] if knowledge is None else [knowledge.conditions]
        if table.schema.numeric_columns:  # the search has a branch for each value, whatever the tree does
            branches = self.tree.branch_conditions()
            given.append(branches[~is_on_set(branches)])
        conditions = candidate_conditions(
            table, settings.max_thresholds, np.concatenate(given) if given else None
        )
        bitsets = make_bitsets(table, conditions, None if knowledge is None else knowledge.searched)
        space = SearchSpace(table, bitsets, settings.max_length, settings.min_support)
        if settings.significance is not None:
            return SignificantRuleEnumerator(space, settings.significance)
        if settings.policy == "auto":
            return KernelRuleEnumerator(space)
        return Explorer(space, settings.criterion, settings.policy, settings.beam_width)

    def run(self, max_nodes: int | None, time_limit: float | None) -> None:
        """The policy `auto` lists the complete SE-tree if the budget allows, and else explores a beam."""
        started, self.started = self.started or time.monotonic(), 0.0
        max_nodes = 2**62 if max_nodes is None else max_nodes
        seconds = math.inf if time_limit is None else time_limit
        enumeration = self.unfinished_enumeration or self.search
        if isinstance(enumeration, KernelRuleEnumerator):
            enumeration.run(max_nodes, started + seconds / 2)
            if enumeration.finished:
                self.search, self.unfinished_enumeration = enumeration, None
            elif self.search is enumeration:
                beam = Explorer(self.space, self.settings.criterion, "beam", self.settings.beam_width)
                self.search, self.unfinished_enumeration = beam, enumeration
        self.search.run(max_nodes, started + seconds)

    def rules(self, fit_their_weights: bool = False) -> RuleSet:
        rules, search = self.search.rules(), self.search
        if self.settings.significance is not None:
            rules = join_rules([rules, self._primary_rules()]).merged()
            rules.weight[:] = 1
        elif not search.finished:
            rules = _add_unless_subsumed(rules.trimmed(), self._primary_rules())
        elif len(rules.conditions) > 64:  # predicting makes a bitset for each condition, used or not
            rules = rules.trimmed()
        rules.voting = Plurality(fallback=self.tree)
        rules.complete, rules.nodes_explored = search.finished, search.nodes_explored
        if self.knowledge is not None:
            rules.voting = Plurality(fallback=self.knowledge.rules.with_voting(rules.voting))
            rules.rows_set_aside = int(self.knowledge.contradicting.sum())
        if fit_their_weights:
            from selearn.learners.se_tree.weighted_rules import fit_weights

            rules = fit_weights(rules, self.space.table)
            rules.voting = replace(rules.voting, fallback=self.tree)
        return rules

    def _primary_rules(self) -> RuleSet:
        """The primary tree's leaves that are within the limits, and pure unless it was pruned."""
        leaves = replace(self.tree, counts=count_reaching(self.tree, self.space.table)).as_rules()
        kept = (leaves.lengths <= self.space.max_length) & (leaves.support >= max(1, self.space.min_support))
        if self.settings.significance is None:
            kept &= leaves.correct == leaves.support
        if self.knowledge is not None:
            known = self.knowledge.rules
            for label in np.unique(known.prediction):
                kept &= (leaves.prediction == label) | ~_overlapping(leaves, known, known.prediction == label)
        return leaves.take(np.flatnonzero(kept))


def _fit_primary_tree(table: Table, settings: SETreeSettings, cache: FitCache) -> Tree:
    own = settings.primary_tree
    if own is None or not len(table):  # knowledge alone leaves nothing to grow a tree on
        return fit_tree(
            table, TreeSettings(criterion=settings.criterion, significance=settings.significance), cache
        )
    if isinstance(own, TreeSettings) and own.random_state is None:
        own = replace(own, random_state=settings.random_state)
    return cast(Tree, fit_model(own, table, cache))


def _add_unless_subsumed(rules: RuleSet, leaves: RuleSet) -> RuleSet:
    """A leaf stays a rule until the search finds one that it implies. Both are pure, so they agree."""
    subsumed = _overlapping(leaves, rules, np.ones(len(rules), bool), implied=True)
    return join_rules([leaves.take(np.flatnonzero(~subsumed)), rules])


def _overlapping(leaves: RuleSet, rules: RuleSet, chosen: np.ndarray, implied: bool = False) -> np.ndarray:
    """Which leaves overlap one of the chosen rules, or else imply one."""
    masks = overlap_masks(rules.conditions, rules.sets, leaves, in_order(len(leaves)), implied)
    found, positions = np.zeros(masks.shape[1], np.uint64), np.flatnonzero(chosen)
    for start in range(0, len(positions), _RULES_AT_ONCE):
        found |= np.bitwise_or.reduce(rules.covers(masks, positions[start : start + _RULES_AT_ONCE]), axis=0)
    return np.unpackbits(found.view(np.uint8), count=len(leaves), bitorder="little").astype(bool)


def prime_implicants(inputs: Any, outputs: Any) -> RuleSet:
    """The prime implicants of each output value. A row that the table leaves out is a don't-care."""
    from selearn.data.encoding import encode_table  # it loads pandas, which a run's workers do without

    table = encode_table(inputs, outputs, categorical_features="all")
    if not len(table):
        raise InputError("The truth table has no rows.")
    rules = fit_se_tree(table, SETreeSettings(max_nodes=None), FitCache())
    if not (covered := rules.votes(table.matrix()).any(axis=1)).all():
        raise InputError(f"The truth table gives the inputs of row {covered.argmin()} more than one output.")
    return rules
