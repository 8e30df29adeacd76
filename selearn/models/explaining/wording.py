"""The terms in which every kind of model gives its reasons, and their one wording as text and as a frame."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from selearn.data.schema import Schema
from selearn.models.grammar import quoted
from selearn.models.prediction import NO_RULE, Decision, OperatingPoint
from selearn.models.rules import RuleSet

if TYPE_CHECKING:
    import pandas as pd

BASE, NOT_MET = "base", "not met"
MOST_TERMS = 3  # on each side, in one cell of a spreadsheet
NO_RIVAL = -1  # in place of a class, for a model that has only one


class Term(NamedTuple):
    text: str  # a rule, or a column and its value
    amount: float  # what it adds to a score, or would add
    is_met: bool = True


# These two are hashed by identity, so that rows which share one also share its text at little cost.
@dataclass(eq=False, slots=True)
class Sum:
    """The lead of the favoured class's score over its rival's: a base, and the terms that move it most."""

    favoured: int
    rival: int
    predicted: int
    raising: Sequence[Term]
    lowering: Sequence[Term]
    base: float
    total: float  # with the terms that are not listed
    meets_a_rule: bool
    unmet: Sequence[Term] = ()  # rules that most rows meet, and this one does not


@dataclass(eq=False, slots=True)
class Objection:
    """The terms that raise a rival's score over that of the row's label."""

    rival: int
    terms: Sequence[Term]


class Tally(NamedTuple):
    """The rules that vote on one side."""

    strongest: tuple[str, ...]
    n_rules: int  # with those that are not listed
    against: int = 0  # the rules that vote on the other side
    decision: Decision | None = None  # if no rule votes at all


class RuleLine(NamedTuple):
    """A line of the frame that explains one row."""

    rule: str
    prediction: Any
    support: float
    confidence: float
    length: int
    vote: float


class ColumnLine(NamedTuple):
    """The same, where the rules are summed by column."""

    rule: str
    prediction: Any
    vote: float
    column: str | None
    value: Any


class Lines(NamedTuple):
    lines: Sequence[RuleLine] | Sequence[ColumnLine]
    only_base: bool = False  # whether a score is its base alone


class Reasons(Protocol):
    """One way to account for a model's answers."""

    @property
    def digits(self) -> int:
        """The decimals that an amount needs."""

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> Iterable[Sum | Tally]: ...

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> Iterable[Objection | Tally]: ...

    def lines(self, row: np.ndarray) -> Lines: ...


class Wording:
    def __init__(self, schema: Schema, point: OperatingPoint | None, digits: int) -> None:
        self._schema, self._point, self._digits = schema, point, digits
        self._classes = list(map(quoted, schema.classes))
        self.text = lru_cache(2**10)(self._text)

    def with_remarks(self, texts: list[str], rows: np.ndarray) -> list[str]:
        """With the threshold, and with the columns in which a row has a value that training lacked."""
        schema, point = self._schema, self._point
        if point is not None:
            threshold = f"; the threshold for {self._classes[point.positive]} is {point.threshold:.6g}"
            texts = [text + threshold for text in texts]
        unseen_codes = np.where(schema.is_numeric, np.nan, schema.n_codes)
        for row, column in np.argwhere(rows == unseen_codes).tolist():
            texts[row] += f"; {quoted(schema.names[column])} has a value not seen in training"
        return texts

    def _text(self, reasons: Sum | Objection | Tally) -> str:
        match reasons:
            case Sum():
                return self._sum_text(reasons)
            case Tally():
                return self._tally_text(reasons)
        if not reasons.terms or reasons.rival == NO_RIVAL:
            return ""
        return f"{self._listed(reasons.terms)} -> {self._classes[reasons.rival]}"

    def _sum_text(self, found: Sum) -> str:
        """The printed numbers add up exactly, because `the rest` also takes up their rounding."""
        classes, digits = self._classes, self._digits
        subject = classes[found.favoured] + (f" over {classes[found.rival]}" if len(classes) > 2 else "")
        parts = [] if found.meets_a_rule else [NO_RULE]
        parts.append(f"for {subject}: {self._listed(found.raising) or 'nothing'}")
        if found.lowering:
            parts.append(f"against: {self._listed(found.lowering)}")
        shown = sum([round(term.amount, digits) for term in (*found.raising, *found.lowering)])
        rest = round(round(found.total, digits) - round(found.base, digits) - shown, digits)
        if rest and not math.isnan(rest):  # it is NaN beside a class that training lacked
            parts.append(f"the rest {rest:+.{digits}f}")
        parts.append(f"{BASE} {found.base:+.{digits}f}")
        parts.append(f"total {found.total:+.{digits}f} -> {classes[found.predicted]}")
        if found.unmet:
            parts.append(f"{NOT_MET}: {self._listed(found.unmet)}")
        return "; ".join(parts)

    def _listed(self, terms: Sequence[Term]) -> str:
        signed = f"+.{self._digits}f"
        return ", ".join(
            [
                f"{text} ({amount:{signed}})" if is_met else f"{NOT_MET}: {text} ({amount:{signed}})"
                for text, amount, is_met in terms
            ]
        )

    def _tally_text(self, tally: Tally) -> str:
        if tally.decision is not None:
            return _decision_text(tally.decision)
        parts = list(dict.fromkeys(tally.strongest))
        if tally.n_rules > len(parts):
            parts.append(f"and {tally.n_rules - len(parts)} more")
        if tally.against and not parts:
            cause = "it has the largest share of their rows"
            if self._point is not None:
                cause = "the threshold decides for it"
            parts.append(f"no matching rule is for this class, but {cause}")
        if tally.against:
            parts.append(f"{tally.against} for another class")
        return "; ".join(parts)


def _decision_text(decision: Decision) -> str:
    reason, rule, shares_row = decision
    text = reason if shares_row else f"{NO_RULE}; {reason}"
    return f"{text}: {rule.spelled(brief=True)}" if rule and rule.conditions else text


def frame_of(lines: Sequence[RuleLine] | Sequence[ColumnLine]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(lines)
    if "value" in frame:  # each keeps its own type, and None stays None
        frame["value"] = pd.Series([line[-1] for line in lines], dtype=object)
    return frame


def with_base_deciding(frame: "pd.DataFrame", label: Any) -> "pd.DataFrame":
    import pandas as pd

    last = {"rule": f"{NO_RULE}; the base decides", "prediction": label, "vote": 0.0, "length": 0}
    return pd.DataFrame([*frame.to_dict("records"), last], columns=frame.columns)


def rule_lines(rules: RuleSet, positions: np.ndarray, votes: np.ndarray) -> list[RuleLine]:
    chosen = rules.take(positions)
    classes = [rules.schema.classes[label] for label in chosen.prediction.tolist()]
    numbers = (each.tolist() for each in (chosen.support, chosen.confidence, chosen.lengths, votes))
    return list(map(RuleLine, chosen.texts(), classes, *numbers))
