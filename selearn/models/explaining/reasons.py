"""Why a model gave a row its class: the rules that match, or what decides when none does."""

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from selearn.models.base import Model
from selearn.models.category_sets import starts_of
from selearn.models.ensemble import Ensemble
from selearn.models.explaining.tree_paths import (
    MOST_RULES,
    divides,
    no_branch,
    node_text,
    rule_to,
    share_lines,
    shared_reason,
)
from selearn.models.fractional_tree import FractionalTree
from selearn.models.grammar import Rule
from selearn.models.operating_point import OperatingPoint
from selearn.models.predictor import Predictor
from selearn.models.rules import RuleSet
from selearn.models.tree import BLOCK_ROWS, Tree
from selearn.models.voting import ByLength, Delegated, Plurality

if TYPE_CHECKING:
    import pandas as pd

NO_RULE = "no rule matches"


def voting_frame(rules: RuleSet, row: np.ndarray) -> "pd.DataFrame":
    """The rules that match one encoded row, with their votes; if none votes, a line on what decides."""
    import pandas as pd

    if lines := share_lines(rules, row):
        columns = ["rule", "prediction", "support", "confidence", "length", "vote"]
        return pd.DataFrame(lines, columns=columns)
    positions, votes = next(matching_votes(rules, row[None]))
    frame = rules.take(positions).to_frame().drop(columns="weight", errors="ignore").assign(vote=votes)
    if votes.any():
        return frame
    reason, rule = fallback_reason(rules, row)
    text = f"{reason}: {rule.text}" if rule.conditions else reason
    line = (text, rule.prediction, rule.support, rule.confidence, rule.length, 0.0)
    return pd.DataFrame([*frame.itertuples(index=False), line], columns=frame.columns)


def matching_votes(rules: RuleSet, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each row, the positions of the rules that it meets and their votes, the largest vote first."""
    tiers = rules.voting.tiers(rules.lengths) if isinstance(rules.voting, ByLength) else None
    for positions in rules.matching(rows):
        votes = rules.weight[positions]
        if tiers is not None and votes.any():
            votes = np.where(tiers[positions] == tiers[positions][votes != 0].min(), votes, 0.0)
        order = np.lexsort((-rules.correct[positions], -np.abs(votes)))
        yield positions[order], votes[order]


def fallback_of(rules: RuleSet) -> Predictor | None:
    """The model that answers for a row on which no rule votes, if it is not the default class."""
    if isinstance(rules.voting, Delegated):
        return rules.voting.model
    return rules.voting.fallback if isinstance(rules.voting, Plurality) else None


def fallback_reason(rules: RuleSet, row: np.ndarray) -> tuple[str, Rule]:
    """For one row that no rule votes on: what decides instead, in words and as a rule."""
    fallback, rows = fallback_of(rules), row[None]
    if isinstance(fallback, RuleSet):
        if len(known := next(fallback.matching(rows))):
            return f"{NO_RULE}; prior knowledge decides", fallback[known[0]]
        return fallback_reason(fallback, row)
    if isinstance(fallback, FractionalTree) and divides(fallback, row):
        shares = fallback.predict_proba(rows)[0]
        outcome = Rule((), rules.schema.classes[shares.argmax()], fallback.counts[0].sum(), shares.max(), 0.0)
        return f"{NO_RULE}; {shared_reason(fallback, row, partial(node_text, fallback))}", outcome
    if isinstance(fallback, Tree):
        node = int(fallback.apply(rows)[0])
        reason = (
            no_branch(fallback, node) if fallback.nodes["n_children"][node] else "the tree's leaf decides"
        )
        return f"{NO_RULE}; {reason}", rule_to(fallback, node)
    no_votes = lambda rows: np.zeros((len(rows), len(rules.class_counts)))
    label, size = rules.voting.predict(no_votes, rows, rules.class_counts)[0], rules.class_counts.sum().item()
    default = Rule((), rules.schema.classes[label], size, rules.class_counts[label] / (size or 1), 0.0)
    reason = "the default class decides" if fallback is None else "each member's fallback votes"
    if isinstance(fallback, Ensemble) and all(divides(member, row) for member in fallback.members):
        reason = "a value is missing, so each tree shares the row among its leaves"
    return f"{NO_RULE}; {reason}", default


class VotingReasons:
    """The reasons of trees, ensembles and rules that vote."""

    def __init__(self, model: Model, point: OperatingPoint | None) -> None:
        self._point = point
        members = model.members if isinstance(model, Ensemble) else [model]
        self._trees = [member for member in members if isinstance(member, Tree)]
        if len(self._trees) == len(members):  # a position is then a node, counted through all the trees
            self._rules = self._trees[0].rules_to(np.empty(0, np.int64)).with_voting(Delegated(model))
            self._rules.class_counts = getattr(model, "class_counts", self._rules.class_counts)
            self._prediction = np.concatenate([tree.nodes["label"] for tree in self._trees])
            self._correct = np.concatenate([tree.counts.max(axis=1) for tree in self._trees])
        else:
            self._trees, self._rules = [], model.as_rules()
            self._prediction, self._correct = self._rules.prediction, self._rules.correct
        self._has_fractional_trees = any(isinstance(tree, FractionalTree) for tree in self._trees)
        self._roots = starts_of(np.array([len(tree.nodes) for tree in self._trees], np.int64))
        self._paths = cache(lambda tree: tree.rules_to(np.arange(len(tree.nodes))))
        self._text = cache(self._spelled)
        self._node_text = cache(node_text)
        self._fallbacks: dict[int, str] = {}

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> list[str]:
        """The strongest matching rules for each row's predicted class, or what decided without them."""
        texts = []
        for row, (positions, votes) in enumerate(self._matching(rows)):
            voting = positions[votes > 0]
            agreeing = voting[self._prediction[voting] == predicted[row]]
            if len(agreeing):
                text = self._listed(agreeing)
            elif not votes.any():
                text = self._fallback(rows[row])
            elif self._point is not None:
                text = "no matching rule is for this class, but the threshold decides for it"
            else:
                text = "no matching rule is for this class, but it has the largest share of their rows"
            against = len(voting) - len(agreeing)
            texts.append(f"{text}; {against} for another class" if against else text)
        return texts

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> list[str]:
        """The strongest matching rules that vote for another class than each row's label."""
        prediction = self._prediction
        return [
            self._listed(positions[(votes > 0) & (prediction[positions] != label)])
            for label, (positions, votes) in zip(labels.tolist(), self._matching(rows), strict=True)
        ]

    def _matching(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As `matching_votes`. Trees are walked: trying every leaf on every row is quadratic."""
        if not self._trees:
            yield from matching_votes(self._rules, rows)
            return
        for start in range(0, len(rows), BLOCK_ROWS):
            block = rows[start : start + BLOCK_ROWS]
            stops = [tree.apply(block) for tree in self._trees]
            pairs = zip(self._trees, stops, strict=True)
            at_leaf = np.column_stack([tree.nodes["n_children"][stop] == 0 for tree, stop in pairs])
            reached = np.where(at_leaf, np.column_stack(stops) + self._roots[:-1], -1)
            order = np.argsort(-self._correct[reached], axis=1, kind="stable")
            for positions in np.take_along_axis(reached, order, axis=1):
                leaves = positions[positions >= 0]
                yield leaves, np.ones(len(leaves))

    def _spelled(self, position: int) -> str:
        if not self._trees:
            return self._rules[position].spelled(brief=True)
        tree = int(self._roots.searchsorted(position, "right")) - 1
        return self._paths(self._trees[tree])[position - self._roots[tree]].spelled(brief=True)

    def _listed(self, positions: np.ndarray) -> str:
        shown = dict.fromkeys(map(self._text, positions[:MOST_RULES].tolist()))
        more = len(positions) - len(shown)
        return "; ".join(shown) + (f"; and {more} more" if more else "")

    def _fallback(self, row: np.ndarray) -> str:
        """Rows that stop at one node of the fallback tree share their reason, which is slow to spell."""
        fallback = fallback_of(self._rules)
        if isinstance(fallback, FractionalTree) and divides(fallback, row):
            return shared_reason(fallback, row, lambda node: self._node_text(fallback, node))
        node = int(fallback.apply(row[None])[0]) if isinstance(fallback, Tree) else 0
        if (text := self._fallbacks.get(node)) is None:
            reason, rule = fallback_reason(self._rules, row)
            text = f"{reason}: {rule.spelled(brief=True)}" if rule.conditions else reason
            if not isinstance(fallback, RuleSet) and not self._has_fractional_trees:
                self._fallbacks[node] = text
        return text
