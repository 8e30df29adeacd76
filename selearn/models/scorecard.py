"""A scorecard: a few rules with whole points, which a person can add up by hand.

With two classes every rule adds or takes points for the positive class, and the other class stays at 0.
With more, each rule adds or takes points for one class. The class with the highest total wins, and a tie
goes to the commonest in training. The probability of class k is exp(scale * total_k) over the sum of the
same for all classes.
"""

import math
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.models.card_layout import (
    SCORECARD,
    heading,
    lines_by_class,
    rule_lines,
    shown_schema,
    subject_text,
)
from selearn.models.conditions import condition_masks
from selearn.models.grammar import CardRule, quoted
from selearn.models.number_text import count_text, fraction_text, percent_text, signed_text
from selearn.models.prediction import OperatingPoint
from selearn.models.rules import RuleSet
from selearn.models.voting import Softmax, Voters, Votes, shares, winners

if TYPE_CHECKING:
    import pandas as pd


MOST_POINTS = 1_000_000  # of a rule or a base, either way
MOST_SCALE = 100
Span = tuple[int, int]  # the lowest and highest total of a line

_MOST_OUTCOMES = 5_000
_MOST_RULES = 100  # beyond these, working out the possible totals would be slow
_MOST_LISTED = 1_000_000  # totals; only hand-edited points can span more
_SURE = math.log(99)  # the totals beyond these log odds share a line at each end
_TO = " to "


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

    def how_rules_decide(self, rules: Voters) -> str:
        return f"{rules.base_text}. Each matching rule adds its points to the score of its class."

    def least_total(self, class_counts: np.ndarray, point: OperatingPoint | None) -> int:
        """The total from which a scorecard for two classes predicts its positive one."""
        if point is None:
            return 0 if class_counts.argmax() == self.positive else 1
        least = math.ceil(self.least_lead(point, class_counts))
        return least if point.positive == self.positive else 1 - least


@dataclass(eq=False, repr=False)
class Scorecard(RuleSet):
    """Rules whose `weight` is their whole, signed points for the class `prediction`."""

    voting: Points = field(kw_only=True)
    _rule_type = CardRule
    class_heading = "points for"  # a rule predicts nothing, and its points may speak against its class
    share_heading = "rate"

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
        return "\n".join(self.card_lines())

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

        columns = self.totals_columns(None)
        table = pd.DataFrame(columns).to_html(index=False) if columns else ""
        return f"{super()._html_note()}<p>Log odds per point: {self.scale}</p>{table}"

    def leading(self) -> np.ndarray:
        """A card keeps its own order."""
        return np.arange(len(self))

    def shown_rules(self, most: int) -> "Scorecard":
        """A part of a card would mislead."""
        return self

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
            score = ranked[:, -1] - ranked[:, -min(2, n_classes)]
            is_hit = labels == winners(totals, class_counts)
        else:
            score, is_hit = totals[:, self.positive], labels == self.positive
        distinct, position = np.unique(score, return_inverse=True)
        n_rows, hits = (
            np.bincount(position, each).astype(weights.dtype) for each in (weights, weights * is_hit)
        )
        observed = Observed(distinct[n_rows > 0], n_rows[n_rows > 0], hits[n_rows > 0])
        voting = replace(self.voting, observed=observed)
        return replace(self, support=support, correct=correct, class_counts=class_counts, voting=voting)

    def number_columns(self) -> list[tuple[str, list[str]]]:
        points = list(map(signed_text, self.weight.tolist()))
        lifts = ["" if math.isnan(lift) else f"{lift:.2f}" for lift in self.lift.tolist()]
        return [("points", points), *self._count_columns(), ("lift", lifts)]

    def outcome_text(self, position: int) -> str:
        rule = self[position]
        return f"{rule.outcome} ({fraction_text(self.correct[position], rule.support)})"

    def threshold_text(self, point: OperatingPoint | None) -> str:
        if self.positive is None:
            return super().threshold_text(point)
        least = self.voting.least_total(self.class_counts, point)
        return f"{quoted(self.schema.classes[self.positive])} is predicted at a total of {least} or more."

    def card_lines(
        self, point: OperatingPoint | None = None, target: str | None = None, brief: bool = False
    ) -> list[str]:
        """The part of the card that people read. If `brief`, long sets are cut short."""
        shown = replace(self, schema=shown_schema(self.schema))
        if self.positive is None:
            lines = lines_by_class(shown, point, target, brief)
        else:
            lines = _lines_for_one_class(shown, self.positive, point, target, brief)
        return [heading(SCORECARD), *lines, "", *_probability_lines(shown, point)]

    def totals_columns(self, point: OperatingPoint | None, most_lines: int = 20) -> dict[str, list[str]]:
        """The table of totals as text, by heading. It is short, and yet has a line for every possible total.

        With more than two classes, the lines go by the winner's lead.
        """
        totals, rows, hits = self.voting.observed
        if self.positive is None:
            spans = _spans(totals, 0, math.inf, most_lines) if len(totals) else []
            columns = {"lead": [_between(*map(str, span)) for span in spans]} if spans else {}
        else:
            cut_off = self.voting.least_total(self.class_counts, point)
            possible = np.union1d(totals, _possible_totals(self))
            spans = _spans(possible, cut_off, _SURE / self.scale, most_lines)
            columns = {
                "total": [_between(*map(str, span)) for span in spans],
                "probability": [
                    _between(*map(percent_text, self.probability(np.array(span)))) for span in spans
                ],
            }
        if len(totals):
            within = [(low <= totals) & (totals <= high) for low, high in spans]
            counts = [(rows[own].sum().item(), hits[own].sum().item()) for own in within]
            columns["training rows"] = [count_text(size) for size, _ in counts]
            columns["observed"] = [percent_text(hit / size) if size else "" for size, hit in counts]
        return columns

    def totals_note(self, columns: dict[str, list[str]]) -> str:
        if not any(_TO in cell for cell in columns.get("total", ())):
            return ""
        scale = float(self.scale)
        return f"Within a range, a total's exact probability is 1 / (1 + exp(-{scale!r} * total))."


def _lines_for_one_class(
    card: Scorecard, positive: int, point: OperatingPoint | None, target: str | None, brief: bool
) -> list[str]:
    classes, subject = list(map(quoted, card.schema.classes)), subject_text(target)
    otherwise = f"# Otherwise predict {classes[1 - positive]}."
    if point is not None:
        otherwise += (
            f" The threshold is a probability of {point.threshold:.6g} for {classes[point.positive]}."
        )
    least = card.voting.least_total(card.class_counts, point)
    return [
        f"# Predicts whether {subject} is {classes[positive]}. Add the points of every rule that holds.",
        "",
        f"Base points: {signed_text(card.bias[positive].item())}",
        *rule_lines(card, brief),
        "",
        f"Predict {classes[positive]} at a total of {least} or more",
        otherwise,
    ]


def _probability_lines(card: Scorecard, point: OperatingPoint | None) -> list[str]:
    columns, lines = card.totals_columns(point), [f"Log odds per point: {float(card.scale)!r}"]
    if card.positive is None:
        lines.append("# Each class's probability is in proportion to exp(log odds per point * its total).")
        names = {"lead": "lead over the next class", "observed": "predicted right"}
    else:
        names = {"observed": f"share {quoted(card.schema.classes[card.positive])}"}
    table = [[names.get(name, name), *cells] for name, cells in columns.items()]
    widths = [max(map(len, column)) for column in table]
    for cells in zip(*table, strict=True):
        lines.append(("# " + "  ".join(map(str.rjust, cells, widths))).rstrip())
    if note := card.totals_note(columns):
        lines.append(f"# {note}")
    if "observed" not in columns:
        lines.append("# No training rows have been counted for these rules and points.")
    return lines


def _between(low: str, high: str) -> str:
    return low if low == high else low + _TO + high


def _spans(totals: np.ndarray, cut_off: int, reach: float, most_lines: int) -> list[Span]:
    """Ascending totals, each alone if few, or else in equal ranges, of which one starts at the cut-off."""
    line = np.arange(len(totals))
    if len(totals) > most_lines:
        reach = max(reach, abs(cut_off) + 1)
        steps = np.floor(totals.clip(-reach, reach)) - cut_off
        line = steps // math.ceil((np.ptp(steps) + 1) / (most_lines - 1))
    parts = np.split(totals, np.flatnonzero(np.diff(line)) + 1)
    return [(int(part[0]), int(part[-1])) for part in parts]


def _possible_totals(card: Scorecard) -> np.ndarray:
    """Every total that a row can have. For an intricate card, every one between the extremes."""
    base, points = int(card.base_points[card.positive]), card.points
    outcomes = {frozenset(range(len(card)))}  # the sets of rules that one row can meet
    for column in np.unique(card.conditions["column"]).tolist():
        if len(outcomes) > _MOST_OUTCOMES or len(card) > _MOST_RULES:
            low, high = base + points.clip(max=0).sum(), base + points.clip(min=0).sum()
            between = np.linspace(low, high, min(high - low + 1, _MOST_LISTED))
            return np.unique(between.round()).astype(np.int64)
        outcomes = {met - failed for failed in _ways_to_fail(card, column) for met in outcomes}
    return np.array([base + points[list(met)].sum() for met in outcomes])


def _ways_to_fail(card: Scorecard, column: int) -> set[frozenset[int]]:
    """For each kind of value in the column, the rules that it rules out."""
    is_own = card.conditions["column"] == column
    own, thresholds = card.conditions[is_own], np.unique(card.conditions["value"][is_own])
    cells = np.arange(card.schema.n_codes[column] + 1.0)
    if card.schema.is_numeric[column]:
        cells = np.concatenate([thresholds, np.nextafter(thresholds, np.inf), [np.nan]])
    own["column"] = 0
    masks = condition_masks(own, cells[:, None], sets=card.sets)[:-1]
    holds = np.unpackbits(masks.view(np.uint8), axis=1, count=len(cells), bitorder="little")
    rule_of, fails = np.arange(len(card)).repeat(card.lengths), np.zeros(len(is_own), bool)
    ways = set()
    for outcome in np.unique(holds.T, axis=0):
        fails[is_own] = outcome == 0
        ways.add(frozenset(rule_of[fails[card.members]].tolist()))
    return ways
