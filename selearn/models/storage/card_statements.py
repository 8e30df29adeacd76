"""Reading the lines of a card that people edit: base points, rules, the scale and the decision."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selearn import __version__
from selearn.data.reading.formats import encoding_of
from selearn.data.schema import Column, Schema
from selearn.errors import InputError, suggest
from selearn.limits import MAX_CARD_BYTES, MAX_CARD_RULES, check_limit
from selearn.models.card_layout import SCORECARD, VERSION, WEIGHTED, shown_schema
from selearn.models.grammar import Condition, parse_line, parse_name
from selearn.models.prediction import OperatingPoint
from selearn.models.rule_encoder import RuleEncoder, values_of
from selearn.models.rules import RuleSet
from selearn.models.scorecard import MOST_POINTS, MOST_SCALE, Points

Line = tuple[int, str]  # its number from 1, and its text

_HEADING = re.compile(rf"({SCORECARD}|{WEIGHTED}),?\s+format\s+(\d{{1,9}})", re.IGNORECASE)
_SIGN = re.compile(
    rf"^\s*({SCORECARD}|{WEIGHTED}|base points|log odds per point:)", re.IGNORECASE | re.MULTILINE
)
_QUOTED_OR_REMARK = re.compile(r'"[^"]*"|(?<!\S)#(?!\S)')
# What a word processor makes of double quotes, single quotes, and minus signs and spaces.
_TYPOGRAPHY = [
    str.maketrans("“”„‟", '""""'),
    str.maketrans("‘’‚‛", "''''"),
    str.maketrans("−–—‐‑\xa0\u202f", "-----  "),
]
_HEAD_BYTES = 2**16
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?|-inf", re.ASCII | re.IGNORECASE)
_RULE = re.compile(r"([+-]\s?)?([\d.]\S*)\s+(\S.*)")
_BASE = re.compile(r"base points(?: for (.+))?:([^:]*)", re.IGNORECASE)
_SCALE = re.compile(r"log odds per point:(.*)", re.IGNORECASE)
_DECISION = re.compile(r"predict (.+) at a (total|probability) of (\S+) or more\.?", re.IGNORECASE)
_KINDS_OF_LINE = (
    "this is no line of a card. A rule starts with its points, as in `+3  age > 60`. Other lines start with "
    "`Base points`, `Log odds per point:` or `Predict`, and a remark starts with `#`."
)


def is_card(path: Path) -> bool:
    """Also if its first line is damaged, so that the error can name that line."""
    with path.open("rb") as stream:
        return _SIGN.search(_decoded(stream.read(_HEAD_BYTES)).replace("\r", "\n")) is not None


def card_statements(path: Path) -> tuple[bool, list[Line]]:
    """Whether it is a scorecard, and its lines after the heading that are neither blank nor only remarks."""
    check_limit("Bytes in the card", path.stat().st_size, MAX_CARD_BYTES)
    numbered = enumerate(map(str.strip, re.split(r"\r\n|\r|\n", _decoded(path.read_bytes()))), 1)
    (number, first), *lines = [line for line in numbered if line[1] and line[1][0] != "#"]
    with at_line(number):
        if not (heading := _HEADING.fullmatch(without_remark(first))):
            raise InputError(f"a card starts with `{SCORECARD}, format {VERSION}`, or `{WEIGHTED}, ...`.")
        if not 1 <= int(heading[2]) <= VERSION:
            raise InputError(
                f"this card has format {heading[2]}, and selearn {__version__} reads formats 1 to {VERSION}."
                + " Upgrade selearn." * (int(heading[2]) > VERSION)
            )
    return heading[1].lower() == SCORECARD, lines


@contextmanager
def at_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None


def without_remark(text: str) -> str:
    remark = next((found for found in _QUOTED_OR_REMARK.finditer(text) if found[0] == "#"), None)
    return text if remark is None else text[: remark.start()].rstrip()


def readings(text: str) -> list[str]:
    """As it stands first, since a name may really hold such marks. The last has none of them left."""
    found = [text]
    for table in _TYPOGRAPHY if not text.isascii() else ():
        found += [earlier.translate(table) for earlier in found]
    return [*dict.fromkeys(each for each in found if each != found[-1]), found[-1]]


def _decoded(data: bytes) -> str:
    """An editor may have saved it in any encoding that a table can have, and with a byte order mark."""
    return data.decode(encoding_of(data), errors="replace").removeprefix("\ufeff")


def rule_key(conditions: Sequence[Condition], label: int) -> str:
    """The same for a rule whose points, place or spacing has changed, since its support has not."""
    return _digest([sorted(map(repr, conditions)), label])


def card_key(rule_keys: Sequence[str], points: Sequence[float], base: np.ndarray) -> str:
    """The same as long as every row keeps its total."""
    return _digest([sorted(zip(rule_keys, map(float, points), strict=True)), (base + 0.0).tolist()])


def _digest(content: Any) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:12]


class _Threshold(NamedTuple):
    """The line that says what to predict."""

    line: int
    label: int
    kind: str  # "total" or "probability"
    value: float


class Statements:
    """`read` each line, and then take the parts."""

    def __init__(self, schema: Schema, is_scorecard: bool, positive: int | None) -> None:
        self.keys: list[str] = []  # by rule
        self.points: list[float] = []
        self._schema, self._is_scorecard, self._positive = schema, is_scorecard, positive
        self._shown = shown_schema(schema)
        self._columns = {column.name: column for column in self._shown.columns}
        self._classes = Column("class", self._shown.classes)
        self._encoder = RuleEncoder(self._shown, as_written=True)
        self._base: dict[int, float] = {} if positive is None else {1 - positive: 0.0}
        self._scale: float | None = None
        self._decision: _Threshold | None = None
        self._first_line = 0

    def read(self, number: int, text: str) -> None:
        self._first_line = self._first_line or number
        with at_line(number):
            *typed, plain = map(without_remark, readings(text))
            for reading in typed:
                try:
                    return self._statement(number, reading)
                except InputError:
                    continue
            self._statement(number, plain)

    def base(self) -> np.ndarray:
        for label, name in enumerate(self._shown.classes):
            if label not in self._base:
                start = "Base points" if self._positive is not None else f"Base points for {name}"
                raise InputError(f"line {self._first_line}: the card lacks a line such as `{start}: 0`.")
        base = np.array([self._base[label] for label in range(len(self._base))])
        if not np.isfinite(base.max()):
            raise InputError(f"line {self._first_line}: the base points rule out every class.")
        return base

    def scale(self) -> float:
        if self._scale is None:
            raise InputError(f"line {self._first_line}: the card lacks its line `Log odds per point: ...`.")
        return self._scale

    def rules(self, class_counts: np.ndarray, counts: dict[str, tuple[float, float]]) -> RuleSet:
        """Only a rule that is as it was written keeps its support, which `counts` has by `rule_key`."""
        rules, sources = self._encoder.rules(class_counts).with_schema(self._schema), self._encoder.sources
        n_parts = np.bincount(sources, minlength=1)  # `x != 3` becomes several rules
        own = [counts.get(self.keys[i], (0, 0)) if n_parts[i] == 1 else (0, 0) for i in sources]
        rules.support, rules.correct = np.array(own or np.empty((0, 2), np.int64)).T.copy()
        rules.weight = np.array(self.points, np.float64)[sources]
        return rules

    def operating_point(self, rules: RuleSet, saved: OperatingPoint | None) -> OperatingPoint | None:
        """The `saved` one stands as long as the card's total is the one that it implies."""
        if self._decision is None:
            if self._positive is not None:
                example = f"Predict {self._shown.classes[self._positive]} at a total of 1 or more"
                raise InputError(f"line {self._first_line}: the card lacks a line such as `{example}`.")
            return None
        number, label, kind, value = self._decision
        if kind == "probability":
            return OperatingPoint(label, value)
        voting, counts = rules.voting, rules.class_counts
        assert isinstance(voting, Points)
        for point in (saved, None, *_thresholds_at(voting, counts, label, value)):
            if voting.least_total(counts, point) == value:
                return point
        raise InputError(
            f"line {number}: a total of {value:g} is too far out to have a probability of its own."
        )

    def _statement(self, number: int, text: str) -> None:
        if found := _RULE.fullmatch(text):
            self._rule(self._points((found[1] or "").strip() + found[2]), found[3])
        elif found := _BASE.fullmatch(text):
            label = self._own_class(found[1] and parse_name(found[1]), "`Base points for CLASS: 0`")
            _refuse_second(label in self._base, "these base points")
            self._base[label] = self._points(found[2].strip(), is_base=True)
        elif found := _SCALE.fullmatch(text):
            _refuse_second(self._scale is not None, "the log odds per point")
            if not self._is_scorecard:
                raise InputError("the points of weighted rules are log odds already, so they take no scale.")
            if not 0 < (scale := _number(found[1].strip())) <= MOST_SCALE:
                raise InputError(f"the log odds per point must be above 0, and at most {MOST_SCALE}.")
            self._scale = scale
        elif found := _DECISION.fullmatch(text):
            self._decide(number, parse_name(found[1]), found[2].lower(), found[3])
        elif text.lower().startswith("predict"):
            raise InputError(
                "write `Predict CLASS at a total of 1 or more`, or `... at a probability of 0.2 or more`."
            )
        else:
            raise InputError(_KINDS_OF_LINE)

    def _rule(self, points: float, text: str) -> None:
        check_limit("Rules in the card", len(self.keys) + 1, MAX_CARD_RULES)
        conditions, name = parse_line(text)
        label = self._own_class(name, "`+3  age > 60 -> CLASS`")
        for condition in conditions:
            self._check_values(condition)
        self._encoder.add(conditions, str(self._shown.classes[label]))
        self.keys.append(rule_key(conditions, label))
        self.points.append(points)

    def _check_values(self, condition: Condition) -> None:
        """A misspelt category would match no row, and nobody would notice."""
        if (column := self._columns.get(condition.column)) is None:
            return
        for value in values_of(condition) if column.categories is not None else ():
            if (
                value is not None
                and column.code(value) == column.unseen
                and condition.operator[0] not in "<>"
            ):
                raise InputError(
                    f"{column.name!r} has no value {value!r}. {suggest(value, column.categories or ())} "
                    "For a new one, add it to the column's categories at the end of the card."
                )

    def _decide(self, number: int, name: str, kind: str, text: str) -> None:
        _refuse_second(self._decision is not None, "what to predict")
        if len(self._shown.classes) != 2:
            raise InputError("only a card for two classes takes a threshold.")
        if kind == "probability":
            label, value = self._class(name), _number(text.removesuffix("%")) / (100 if "%" in text else 1)
            if not 0 < value < 1:
                raise InputError("the probability must lie between 0 and 1.")
        elif self._positive is None:
            raise InputError("each class has its own total here, so write `at a probability of 0.2 or more`.")
        else:
            label, value = self._own_class(name, ""), self._points(text)
        self._decision = _Threshold(number, label, kind, value)

    def _class(self, name: str) -> int:
        if (code := self._classes.code(name)) == self._classes.unseen:
            raise InputError(f"there is no class {name!r}. {suggest(name, self._shown.classes)}")
        return code - 1

    def _own_class(self, name: str | None, example: str) -> int:
        if self._positive is None:
            if name is None:
                raise InputError(f"name the class that gets these points, as in {example}.")
            return self._class(name)
        if name is not None and self._class(name) != self._positive:
            positive = self._shown.classes[self._positive]
            raise InputError(
                f"this card counts points for {positive!r} only. Negative ones speak against it."
            )
        return self._positive

    def _points(self, text: str, is_base: bool = False) -> float:
        points = _number(text)
        if points == -math.inf and is_base and not self._is_scorecard:  # a class that training lacked
            return points
        if abs(points) > MOST_POINTS:
            raise InputError(f"points must lie between -{MOST_POINTS:,} and {MOST_POINTS:,}.")
        if self._is_scorecard and not points.is_integer():
            raise InputError(f"a scorecard's points are whole numbers, but {text} is not.")
        return points + 0.0


def _number(text: str) -> float:
    if not _NUMBER.fullmatch(text) or re.fullmatch(r"[+-]?[1-9]\d*,\d{3}", text):
        raise InputError(f"{text[:40]!r} is not a plain number.")
    return float(text.replace(",", "."))


def _refuse_second(is_second: bool, what: str) -> None:
    if is_second:
        raise InputError(f"an earlier line already gives {what}.")


def _thresholds_at(voting: Points, counts: np.ndarray, label: int, total: float) -> Iterator[OperatingPoint]:
    """Probabilities between this total's and the one below, the roundest first."""
    low, high = (voting.probability_at(each, label, counts) for each in (total - 1, total))
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return (OperatingPoint(label, each) for each in rounded if low < each <= high and each < 1)
