"""A model's reasons for each row, short enough for one cell of a spreadsheet."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from selearn.models.base import Model
from selearn.models.conditions import quoted
from selearn.models.ensemble import Ensemble
from selearn.models.explaining import fallback_reason, matching_votes
from selearn.models.rules import RuleSet, join_rules, starts_of
from selearn.models.tree import BLOCK_ROWS, Tree

MOST_RULES = 3


class Explainer:
    def __init__(self, model: Model) -> None:
        members = model.members if isinstance(model, Ensemble) else [model]
        self._trees = [member for member in members if isinstance(member, Tree)]
        if len(self._trees) == len(members):  # a rule for each leaf, in order and with repeats
            leaves = join_rules([tree.as_rules() for tree in self._trees])
            rules = replace(leaves, fallback=model)
        else:
            self._trees, rules = [], model.as_rules()
        self._rules = rules
        ends = starts_of(np.array([tree.size for tree in self._trees], dtype=np.int64))
        self._rule_at = [  # by tree and node; -1 where it is no leaf
            np.where(tree.is_leaf, first + np.cumsum(tree.is_leaf) - 1, -1)
            for tree, first in zip(self._trees, ends, strict=False)
        ]
        self._unseen = np.where(model.schema.is_numeric, np.nan, model.schema.n_codes)
        self._text = cache(lambda position: str(rules[position]))
        self._fallbacks: dict[int, str] = {}

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> list[str]:
        """The strongest matching rules for each row's predicted class, or what decided without them."""
        rules, texts = self._rules, []
        for row, (positions, votes) in enumerate(self._matching(rows)):
            voting = positions[votes > 0]
            agreeing = voting[rules.prediction[voting] == predicted[row]]
            if len(agreeing):
                text = self._listed(agreeing)
            else:
                text = "the default class outweighs the rules" if votes.any() else self._fallback(rows[row])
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
        fallback = self._rules.fallback
        node = int(fallback.apply(row[None])[0]) if isinstance(fallback, Tree) else 0
        if (text := self._fallbacks.get(node)) is None:
            reason, rule = fallback_reason(self._rules, row)
            text = f"{reason}: {rule}" if rule.conditions else reason
            if not isinstance(fallback, RuleSet):
                self._fallbacks[node] = text
        return text
