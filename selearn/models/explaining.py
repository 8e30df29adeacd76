"""Why a model gave a row its class: the rules that match, or what decides when none does."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from selearn.models.base import Model
from selearn.models.category_sets import starts_of
from selearn.models.ensemble import Ensemble
from selearn.models.fractional_tree import FractionalTree
from selearn.models.grammar import Rule, quoted
from selearn.models.predictor import Predictor
from selearn.models.rules import RuleSet, join_rules
from selearn.models.tree import BLOCK_ROWS, Tree
from selearn.models.voting import ByLength, Delegated, Plurality, Softmax

if TYPE_CHECKING:
    import pandas as pd

NO_RULE = "no rule matches"
MOST_RULES = 3  # in one cell of a spreadsheet


def explanation_frame(rules: RuleSet, row: np.ndarray) -> "pd.DataFrame":
    """The rules that match one encoded row, with their votes; if none votes, a line on what decides."""
    import pandas as pd

    if lines := _share_lines(rules, row):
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


def _share_lines(rules: RuleSet, row: np.ndarray) -> list[tuple[Any, ...]]:
    """Where trees vote with class shares, or divide the row: a line for each node reached and class there.

    A class's votes, over the number of trees, are then its probability. Other models get no lines.
    """
    model = rules.voting.model if isinstance(rules.voting, Delegated) else None
    members = model.members if isinstance(model, Ensemble) else [model]
    trees = [member for member in members if isinstance(member, Tree)]
    voting = model.voting if isinstance(model, Ensemble) else None
    if len(trees) < len(members) or not (voting == "soft" or any(_divides(tree, row) for tree in trees)):
        return []
    lines: dict[tuple[str, Any], tuple[Any, ...]] = {}
    for tree in trees:
        parts = _parts(tree, row)
        class_shares = np.array([tree.counts[node] / (tree.counts[node].sum() or 1) for node, _, _ in parts])
        votes = class_shares * np.array([[share] for _, share, _ in parts])
        if voting == "hard":  # the tree's whole vote is for its predicted class
            votes *= np.arange(votes.shape[1]) == tree.predict(row[None])
        for part, label in np.argwhere(votes > 0).tolist():
            node, _, remark = parts[part]
            rule, vote = _rule_to(tree, node), votes[part, label] / votes.sum()
            key = remark + rule.text, tree.schema.classes[label]
            *line, earlier = lines.get(key, (*key, rule.support, class_shares[part, label], rule.length, 0.0))
            lines[key] = (*line, earlier + vote)
    return sorted(lines.values(), key=lambda line: (-line[-1], -line[2]))


def _parts(tree: Tree, row: np.ndarray) -> list[tuple[int, float, str]]:
    """Each node where the row ends, its share of the row, and words to put before the node's rule."""
    if isinstance(tree, FractionalTree) and _divides(tree, row):
        nodes, shares, columns = tree.destinations(row)
        cause, pairs = _are_missing(tree, columns), zip(nodes.tolist(), shares.tolist(), strict=True)
        return [(node, share, f"{cause}, so {_percent(share)} of the row goes to: ") for node, share in pairs]
    node = int(tree.apply(row[None])[0])
    return [(node, 1.0, f"{_no_branch(tree, node)}: " if tree.nodes["n_children"][node] else "")]


def _divides(tree: Predictor | None, row: np.ndarray) -> bool:
    return isinstance(tree, FractionalTree) and bool(tree.is_divided(row[None])[0])


def _rule_to(tree: Tree, node: int) -> Rule:
    """The path to one node, at a cost that does not grow with the tree."""
    path = [node]
    while path[-1]:
        path.append(int(tree.nodes["parent"][path[-1]]))
    nodes = tree.nodes[path[::-1]]
    nodes["parent"] = np.arange(-1, len(path) - 1)
    return Tree(tree.schema, nodes, tree.counts[path[::-1]], tree.sets).rules_to(np.array([len(path) - 1]))[0]


def _no_branch(tree: Tree, node: int) -> str:
    column = tree.schema.names[tree.nodes["column"][node]]
    return f"the tree has no branch for this value of {column}, so that node's class decides"


def _are_missing(tree: Tree, columns: list[int]) -> str:
    names = " and ".join(quoted(tree.schema.names[column]) for column in columns)
    return f"{names} {'is' if len(columns) == 1 else 'are'} missing"


def _percent(share: float) -> str:
    return "under 1%" if share < 0.005 else f"{min(share, 0.99) if share < 1 else 1:.0%}"


def _shared_reason(tree: FractionalTree, row: np.ndarray, text_of: Callable[[int], str]) -> str:
    nodes, shares, columns = tree.destinations(row)
    largest = zip(nodes[:MOST_RULES].tolist(), shares.tolist(), strict=False)
    parts = [f"{_percent(share)} to {text_of(node)}" for node, share in largest]
    more = f"; and {len(nodes) - len(parts)} more" if len(nodes) > len(parts) else ""
    return f"{_are_missing(tree, columns)}, so the tree shares the row: {'; '.join(parts)}{more}"


def _node_text(tree: Tree, node: int) -> str:
    return _rule_to(tree, node).spelled(brief=True)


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
    if isinstance(fallback, FractionalTree) and _divides(fallback, row):
        shares = fallback.predict_proba(rows)[0]
        outcome = Rule((), rules.schema.classes[shares.argmax()], fallback.counts[0].sum(), shares.max(), 0.0)
        return f"{NO_RULE}; {_shared_reason(fallback, row, partial(_node_text, fallback))}", outcome
    if isinstance(fallback, Tree):
        node = int(fallback.apply(rows)[0])
        reason = (
            _no_branch(fallback, node) if fallback.nodes["n_children"][node] else "the tree's leaf decides"
        )
        return f"{NO_RULE}; {reason}", _rule_to(fallback, node)
    no_votes = lambda rows: np.zeros((len(rows), len(rules.class_counts)))
    label, size = rules.voting.predict(no_votes, rows, rules.class_counts)[0], rules.class_counts.sum().item()
    default = Rule((), rules.schema.classes[label], size, rules.class_counts[label] / (size or 1), 0.0)
    reason = "the default class decides" if fallback is None else "each member's fallback votes"
    if isinstance(fallback, Ensemble) and all(_divides(member, row) for member in fallback.members):
        reason = "a value is missing, so each tree shares the row among its leaves"
    return f"{NO_RULE}; {reason}", default


class Explainer:
    """A model's reasons for many rows, each short enough for one cell of a spreadsheet."""

    def __init__(self, model: Model) -> None:
        members = model.members if isinstance(model, Ensemble) else [model]
        self._trees = [member for member in members if isinstance(member, Tree)]
        if len(self._trees) == len(members):  # a rule for each leaf, in order and with repeats
            rules = join_rules([tree.as_rules() for tree in self._trees]).with_voting(Delegated(model))
        else:
            self._trees, rules = [], model.as_rules()
        self._rules = rules
        self._has_fractional_trees = any(isinstance(tree, FractionalTree) for tree in self._trees)
        ends = starts_of(np.array([tree.size for tree in self._trees], dtype=np.int64))
        self._rule_at = [  # by tree and node; -1 where it is no leaf
            np.where(tree.is_leaf, first + np.cumsum(tree.is_leaf) - 1, -1)
            for tree, first in zip(self._trees, ends, strict=False)
        ]
        self._unseen = np.where(model.schema.is_numeric, np.nan, model.schema.n_codes)
        self._text = cache(lambda position: rules[position].spelled(brief=True))
        self._node_text = cache(_node_text)
        self._fallbacks: dict[int, str] = {}

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> list[str]:
        """The strongest matching rules for each row's predicted class, or what decided without them."""
        rules, texts = self._rules, []
        for row, (positions, votes) in enumerate(self._matching(rows)):
            voting = positions[votes > 0]
            agreeing = voting[rules.prediction[voting] == predicted[row]]
            if len(agreeing):
                text = self._listed(agreeing)
            elif not votes.any():
                text = self._fallback(rows[row])
            elif isinstance(rules.voting, Softmax):
                text = "the default class outweighs the rules"
            else:
                text = "no matching rule is for this class, but it has the largest share of their rows"
            against = len(voting) - len(agreeing)
            texts.append(f"{text}; {against} for another class" if against else text)
        for row, column in np.argwhere(rows == self._unseen).tolist():
            texts[row] += f"; {quoted(rules.schema.names[column])} has a value not seen in training"
        return texts

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> list[str]:
        """The strongest matching rules that vote for another class than each row's label."""
        prediction = self._rules.prediction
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
            pairs = zip(self._trees, self._rule_at, strict=True)
            reached = np.column_stack([rule_at[tree.apply(block)] for tree, rule_at in pairs])
            order = np.argsort(-self._rules.correct[reached], axis=1, kind="stable")
            for positions in np.take_along_axis(reached, order, axis=1):
                leaves = positions[positions >= 0]
                yield leaves, self._rules.weight[leaves]

    def _listed(self, positions: np.ndarray) -> str:
        shown = dict.fromkeys(map(self._text, positions[:MOST_RULES].tolist()))
        more = len(positions) - len(shown)
        return "; ".join(shown) + (f"; and {more} more" if more else "")

    def _fallback(self, row: np.ndarray) -> str:
        """Rows that stop at one node of the fallback tree share their reason, which is slow to spell."""
        fallback = fallback_of(self._rules)
        if isinstance(fallback, FractionalTree) and _divides(fallback, row):
            return _shared_reason(fallback, row, lambda node: self._node_text(fallback, node))
        node = int(fallback.apply(row[None])[0]) if isinstance(fallback, Tree) else 0
        if (text := self._fallbacks.get(node)) is None:
            reason, rule = fallback_reason(self._rules, row)
            text = f"{reason}: {rule.spelled(brief=True)}" if rule.conditions else reason
            if not isinstance(fallback, RuleSet) and not self._has_fractional_trees:
                self._fallbacks[node] = text
        return text
