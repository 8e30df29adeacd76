"""A scorecard: a few rules with whole points, which a person can add up by hand.

With two classes every rule adds or takes points for the positive class, and the other class stays at 0.
With more, each rule adds or takes points for one class. The class with the highest total wins, and a tie
goes to the commonest in training.
"""

from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.models.grammar import CardRule, quoted
from selearn.models.rules import RuleSet
from selearn.models.votes import shares, winners
from selearn.models.voting import Softmax, Votes

if TYPE_CHECKING:
    import pandas as pd


MOST_POINTS = 1_000_000  # of a rule or a base, either way
MOST_SCALE = 100


class Observed(NamedTuple):
    """The training rows at each total. With many classes, at each lead of the winner over the runner-up."""

    totals: np.ndarray  # int64, ascending
    rows: np.ndarray  # their number, or their weight
    hits: np.ndarray  # those of the positive class, or with many classes those of the winner


UNOBSERVED = Observed(np.empty(0, np.int64), np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False, kw_only=True)
class Points(Softmax):
    """`bias` holds the base points, and the probabilities are the softmax of `scale` times the totals."""

    scale: float  # the log odds that one point is worth
    positive: int | None  # a position in the classes; None unless there are two
    observed: Observed = UNOBSERVED

    def predict_proba(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        totals = votes_of(rows) + self.bias
        odds = np.exp(self.scale * (totals - totals.max(axis=1, keepdims=True)))
        return shares(odds, winners(totals, class_counts))


@dataclass(eq=False, repr=False)
class Scorecard(RuleSet):
    """Rules whose `weight` is their whole, signed points for the class `prediction`."""

    voting: Points = field(kw_only=True)
    _rule_type = CardRule

    @classmethod
    def of(cls, rules: RuleSet, voting: Points) -> "Scorecard":
        given = {each.name: getattr(rules, each.name) for each in fields(RuleSet)}
        given["voting"] = voting
        return cls(**given)

    @property
    def points(self) -> np.ndarray:
        return self.weight.astype(np.int64)

    @property
    def base_points(self) -> np.ndarray:
        """For each class."""
        return self.bias.astype(np.int64)

    @property
    def positive(self) -> int | None:
        return self.voting.positive

    @property
    def scale(self) -> float:
        return self.voting.scale

    def __str__(self) -> str:
        from selearn.models.cards.writer import card_lines

        return "\n".join(card_lines(self))

    __repr__ = __str__

    @property
    def bases(self) -> dict[str, float]:
        return super().bases if self.positive is None else {"base": self.bias[self.positive].item()}

    @property
    def base_text(self) -> str:
        labels = range(len(self.schema.classes)) if self.positive is None else [self.positive]
        bases = (f"{self.base_points[label]:+} for {quoted(self.schema.classes[label])}" for label in labels)
        return f"Base points: {', '.join(bases)}"

    def _html_note(self) -> str:
        import pandas as pd

        from selearn.models.cards.totals import totals_columns

        table = pd.DataFrame(columns).to_html(index=False) if (columns := totals_columns(self, None)) else ""
        return f"{super()._html_note()}<p>Log odds per point: {self.scale}</p>{table}"

    def leading(self) -> np.ndarray:
        """A card keeps its own order."""
        return np.arange(len(self))

    def totals(self, rows: np.ndarray) -> np.ndarray:
        """totals[row, class]: the base points plus those of the rules that the row meets."""
        return (self.votes(rows) + self.bias).astype(np.int64)

    def probability(self, totals: np.ndarray) -> np.ndarray:
        """Of the positive class, at these totals."""
        return np.exp(-np.logaddexp(0, -self.scale * np.asarray(totals)))

    def to_frame(self) -> "pd.DataFrame":
        return super().to_frame().assign(weight=self.weight, points=self.points, lift=self.lift)

    def totals_frame(self) -> "pd.DataFrame":
        """The table from total points to probability, with the training rows observed there."""
        import pandas as pd

        totals, rows, hits = self.voting.observed
        if self.positive is None:
            return pd.DataFrame({"lead": totals, "rows": rows, "observed": hits / rows})
        return pd.DataFrame(
            {"total": totals, "probability": self.probability(totals), "rows": rows, "observed": hits / rows}
        )

    def counted(self, table: Table) -> "Scorecard":
        """The same card, with its support, lift and table of totals taken from these rows."""
        rows, labels, n_classes = table.matrix(), table.labels, len(self.schema.classes)
        weights = np.ones(len(table), np.int64) if table.weights is None else table.weights
        support, correct = np.zeros((2, len(self)), weights.dtype)
        for rule, cover in enumerate(self.covers(self.masks(rows))):
            met = np.unpackbits(cover.view(np.uint8), count=len(table), bitorder="little").view(bool)
            support[rule], correct[rule] = weights @ met, weights @ (met & (labels == self.prediction[rule]))
        class_counts = np.bincount(labels, table.weights, n_classes)
        totals = self.totals(rows)
        if self.positive is None:
            ranked = np.sort(totals, axis=1)
            score, is_hit = (
                ranked[:, -1] - ranked[:, -min(2, n_classes)],
                labels == winners(totals, class_counts),
            )
        else:
            score, is_hit = totals[:, self.positive], labels == self.positive
        distinct, position = np.unique(score, return_inverse=True)
        n_rows, hits = (
            np.bincount(position, each).astype(weights.dtype) for each in (weights, weights * is_hit)
        )
        observed = Observed(distinct[n_rows > 0], n_rows[n_rows > 0], hits[n_rows > 0])
        voting = replace(self.voting, observed=observed)
        return replace(self, support=support, correct=correct, class_counts=class_counts, voting=voting)
