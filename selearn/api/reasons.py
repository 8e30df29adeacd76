"""A model's reasons for each row, short enough for one cell of a spreadsheet."""

from functools import cache

import numpy as np

from selearn.models.base import Model
from selearn.models.conditions import quoted
from selearn.models.explaining import fallback_reason, matching_votes
from selearn.models.rules import RuleSet
from selearn.models.tree import Tree

MOST_RULES = 3


class Explainer:
    def __init__(self, model: Model) -> None:
        self._rules = rules = model.as_rules()
        self._unseen = np.where(model.schema.is_numeric, np.nan, model.schema.n_codes)
        self._text = cache(lambda position: str(rules[position]))
        self._fallbacks: dict[int, str] = {}

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> list[str]:
        """The strongest matching rules for each row's predicted class, or what decided without them."""
        rules, texts = self._rules, []
        for row, (positions, votes) in enumerate(matching_votes(rules, rows)):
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
            for label, (positions, votes) in zip(
                labels.tolist(), matching_votes(self._rules, rows), strict=True
            )
        ]

    def _listed(self, positions: np.ndarray) -> str:
        shown = "; ".join(map(self._text, positions[:MOST_RULES].tolist()))
        return shown + (f"; and {len(positions) - MOST_RULES} more" if len(positions) > MOST_RULES else "")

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
