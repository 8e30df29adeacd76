"""The reasons of trees, ensembles and rules that vote: the rules that match, or what decides if none does."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from selearn.models.base import Model
from selearn.models.conditions import starts_of
from selearn.models.explaining.wording import MOST_TERMS, Lines, RuleLine, Tally, rule_lines
from selearn.models.grammar import Rule
from selearn.models.prediction import NO_RULE, Decision
from selearn.models.rules import RuleSet
from selearn.models.tree import BLOCK_ROWS, Tree

Matches = Iterator[tuple[np.ndarray, np.ndarray]]  # by row: its rules and their votes, the largest first


class VoteReasons:
    digits = 0

    def __init__(self, as_rules: Callable[[], RuleSet]) -> None:
        self._as_rules = cache(as_rules)
        self._text = cache(self._spelled)

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> Iterator[Tally]:
        for row, (positions, votes) in enumerate(self._matches(rows)):
            voting = positions[votes > 0]
            if len(voting):
                agreeing = voting[self._prediction[voting] == predicted[row]]
                yield self._tally(agreeing, against=len(voting) - len(agreeing))
            else:
                yield Tally((), 0, decision=self._decision(rows[row]))

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> Iterator[Tally]:
        for label, (positions, votes) in zip(labels.tolist(), self._matches(rows), strict=True):
            yield self._tally(positions[(votes > 0) & (self._prediction[positions] != label)])

    def lines(self, row: np.ndarray) -> Lines:
        """The rules that match, with their votes. If none votes, a last line says what decides."""
        rules = self._as_rules()
        positions, votes = next(_matches(rules, row[None]))
        lines = rule_lines(rules, positions, votes)
        if not votes.any():
            decision = self._decision(row)
            rule = decision.rule or _default_rule(rules, row)
            text = f"{NO_RULE}; {decision.reason}" + (f": {rule.text}" if rule.conditions else "")
            lines.append(RuleLine(text, rule.prediction, rule.support, rule.confidence, rule.length, 0.0))
        return Lines(lines)

    def _tally(self, positions: np.ndarray, against: int = 0) -> Tally:
        return Tally(tuple(map(self._text, positions[:MOST_TERMS].tolist())), len(positions), against)

    @cached_property
    def _prediction(self) -> np.ndarray:
        return self._as_rules().prediction

    def _matches(self, rows: np.ndarray) -> Matches:
        return _matches(self._as_rules(), rows)

    def _decision(self, row: np.ndarray) -> Decision:
        return self._as_rules().voting.decision(row)

    def _spelled(self, position: int) -> str:
        return self._as_rules()[position].spelled(brief=True)


class TreeReasons(VoteReasons):
    """Trees are walked, since trying every leaf on every row is quadratic.

    A rule's position is then that of its node, counted through all the trees.
    """

    def __init__(
        self, as_rules: Callable[[], RuleSet], model: Model, trees: Sequence[Tree], voting: str | None
    ) -> None:
        """`voting` is that of an ensemble, and None for a single tree."""
        super().__init__(as_rules)
        self._model, self._trees, self._voting = model, trees, voting
        self._roots = starts_of(np.array([len(tree.nodes) for tree in trees], np.int64))
        self._paths = cache(lambda tree: tree.rules_to(np.arange(len(tree.nodes))))

    def lines(self, row: np.ndarray) -> Lines:
        """Where trees vote with class shares, or divide the row, each node reached has a line for each class.

        A class's votes, over the number of trees, are then its probability.
        """
        if self._voting != "soft" and not any(tree.divides(row) for tree in self._trees):
            return super().lines(row)
        merged: dict[tuple[str, Any], RuleLine] = {}
        for tree in self._trees:
            for line in self._share_lines(tree, row):
                key = line.rule, line.prediction
                earlier = merged.get(key)
                merged[key] = line if earlier is None else earlier._replace(vote=earlier.vote + line.vote)
        return Lines(sorted(merged.values(), key=lambda line: (-line.vote, -line.support)))

    def _share_lines(self, tree: Tree, row: np.ndarray) -> Iterator[RuleLine]:
        ends = tree.ends(row)
        class_shares = np.array([tree.counts[end.node] / (tree.counts[end.node].sum() or 1) for end in ends])
        votes = class_shares * np.array([[end.share] for end in ends])
        if self._voting == "hard":  # the tree's whole vote is for its predicted class
            votes *= np.arange(votes.shape[1]) == tree.predict(row[None])
        for i, label in np.argwhere(votes > 0).tolist():
            rule = tree.rule_to(ends[i].node)
            yield RuleLine(
                rule=ends[i].remark + rule.text,
                prediction=tree.schema.classes[label],
                support=rule.support,
                confidence=class_shares[i, label],
                length=rule.length,
                vote=votes[i, label] / votes.sum(),
            )

    @cached_property
    def _prediction(self) -> np.ndarray:
        return np.concatenate([tree.nodes["label"] for tree in self._trees])

    @cached_property
    def _correct(self) -> np.ndarray:
        return np.concatenate([tree.counts.max(axis=1) for tree in self._trees])

    def _matches(self, rows: np.ndarray) -> Matches:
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

    def _decision(self, row: np.ndarray) -> Decision:
        return self._model.decision(row)

    def _spelled(self, position: int) -> str:
        tree = int(self._roots.searchsorted(position, "right")) - 1
        return self._paths(self._trees[tree])[position - self._roots[tree]].spelled(brief=True)


def _matches(rules: RuleSet, rows: np.ndarray) -> Matches:
    tiers = rules.voting.tiers(rules)
    for positions in rules.matching(rows):
        votes = rules.weight[positions]
        if tiers is not None and votes.any():
            votes = np.where(tiers[positions] == tiers[positions][votes != 0].min(), votes, 0.0)
        order = np.lexsort((-rules.correct[positions], -np.abs(votes)))
        yield positions[order], votes[order]


def _default_rule(rules: RuleSet, row: np.ndarray) -> Rule:
    """The row's class as a rule without conditions, which covers all the training rows."""
    label, n_rows = rules.predict(row[None])[0], rules.class_counts.sum().item()
    return Rule((), rules.schema.classes[label], n_rows, rules.class_counts[label] / (n_rows or 1), 0.0)
