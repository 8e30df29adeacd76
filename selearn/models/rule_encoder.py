"""Turning parsed rules, whose names and values are text, into a rule set over a table's schema."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from selearn.data.schema import MISSING, Column, Schema, reading
from selearn.errors import InputError, suggest
from selearn.kernels.cover import ABOVE, AT_MOST, EQUAL, IN, IS_MISSING, NOT_EQUAL, NOT_IN
from selearn.limits import MAX_KNOWN_RULES, check_limit
from selearn.models.conditions import (
    CategorySets,
    CodedCondition,
    canonical_conditions,
    make_conditions,
    starts_of,
)
from selearn.models.grammar import OR_MISSING, SET_OPERATORS, Condition
from selearn.models.rules import RuleSet

ORDER_OPERATORS = tuple(sign + ending for sign in ("<=", "<", ">=", ">") for ending in ("", OR_MISSING))
_FORMS = {
    "date": "Write year-month-day, as in 2024-01-31.",
    "datetime": "Write year-month-day and the time, as in 2024-01-31 09:30:00.",
    "duration": "Write it as in 09:30:00 or 3 days 04:05:06.",
}
_NEGATIONS = ("!=", "not in", "is present")


class NumberSet(NamedTuple):
    """The cells of a numeric column that meet some conditions."""

    intervals: list[tuple[float, float]]  # closed and disjoint
    has_missing: bool

    def intersection(self, other: "NumberSet") -> "NumberSet":
        pairs = ((max(a, c), min(b, d)) for (a, b), (c, d) in product(self.intervals, other.intervals))
        return NumberSet(
            [pair for pair in pairs if pair[0] <= pair[1]], self.has_missing and other.has_missing
        )


class RuleEncoder:
    """`add` each rule, then take `rules`. A category that the schema lacks is added to its column.

    A rule that no conjunction of bounds can express, such as one with `x != 3` on a numeric column, becomes
    several that share no row. With `as_written`, a bound on a date keeps its spelling, and does not move to
    the midpoint between two days.
    """

    def __init__(self, schema: Schema, as_written: bool = False) -> None:
        self.sources: list[int] = []  # for each of `rules`, the number of the added rule that it comes from
        self._schema, self._as_written = schema, as_written
        self._columns, self._classes = list(schema.columns), Column("class", schema.classes)
        self._position = {name: i for i, name in enumerate(schema.names)}
        self._conjunctions: list[list[CodedCondition]] = []
        self._labels: list[int] = []
        self._sets: list[set[int]] = []
        self._named: set[CodedCondition] = set()

    def add(self, conditions: Sequence[Condition], label: str) -> None:
        """The message of an InputError continues a sentence that quotes the rule."""
        by_column: dict[int, list[Condition]] = {}
        for condition in conditions:
            if (name := condition.column) not in self._position:
                raise InputError(f"there is no column {name!r}. {suggest(name, self._position)}")
            by_column.setdefault(self._position[name], []).append(condition)
        choices = [self._alternatives(index, own) for index, own in by_column.items()]
        if self._classes.code(label) == self._classes.unseen:
            raise InputError(f"there is no class {label!r}. {suggest(label, self._classes.code_of)}")
        if not (count := math.prod(map(len, choices))):
            raise InputError("one condition excludes another. It contradicts itself: no row can meet it.")
        if count > 1:
            advice = "Each range that `!=` or a set leaves of a numeric column counts as a rule."
            check_limit("Rules", len(self.sources) + count, MAX_KNOWN_RULES, advice)
        self._conjunctions += [list(chain(*choice)) for choice in product(*choices)]
        self.sources += [len(self._labels)] * count
        self._labels.append(self._classes.code(label) - 1)

    def rules(self, class_counts: np.ndarray) -> RuleSet:
        """Each has the weight 1 and no support."""
        tests = _as_array(list(chain(*self._conjunctions)))
        conditions, sets, members = canonical_conditions(tests, CategorySets.of(self._sets))
        starts = starts_of(np.array([len(each) for each in self._conjunctions], np.int64))
        schema = replace(self._schema, columns=tuple(self._columns))
        prediction = np.array(self._labels, np.int32)[self.sources]
        none, weight = np.zeros(len(prediction), np.int64), np.ones(len(prediction))
        return RuleSet(
            schema, conditions, starts, members, prediction, none, none, weight, class_counts, sets
        )

    def named(self) -> np.ndarray:
        """Every value and threshold that the rules name, as the conditions EQUAL and AT_MOST."""
        return _as_array(sorted(self._named))

    def _alternatives(self, index: int, conditions: list[Condition]) -> list[list[CodedCondition]]:
        """The conjunctions, none if there is no way, by which a cell meets all these conditions."""
        if self._columns[index].categories is not None:
            return self._category_tests(index, conditions)
        allowed = NumberSet([(-math.inf, math.inf)], True)
        for condition in conditions:
            allowed = allowed.intersection(self._numbers(index, condition))
        column, intervals = self._columns[index], allowed.intervals
        if self._as_written and column.kind == "date":
            intervals = [each for each in intervals if _whole_intervals(column, [each])]
        elif _is_discrete(column):
            intervals = _whole_intervals(column, intervals)
        present = [_interval_tests(index, low, high) for low, high in intervals]
        return present + [[CodedCondition(index, IS_MISSING, math.inf)]] * allowed.has_missing

    def _category_tests(self, index: int, conditions: list[Condition]) -> list[list[CodedCondition]]:
        included: set[int] | None = None
        excluded: set[int] = set()
        for condition in conditions:
            if condition.operator in ORDER_OPERATORS:
                raise InputError(
                    f"{condition.column!r} is categorical, so it takes no `{condition.operator}`. "
                    "Write `=`, `!=`, `in {a, b}` or `not in {a, b}`."
                )
            codes = {self._code(index, value) for value in values_of(condition)}
            self._named.update(CodedCondition(index, EQUAL, code) for code in codes)
            if condition.operator in _NEGATIONS:
                excluded |= codes
            else:
                included = codes if included is None else included & codes
        codes = excluded if included is None else included - excluded
        if not codes:
            return [[]] if included is None else []
        if len(codes) == 1:
            return [[CodedCondition(index, NOT_EQUAL if included is None else EQUAL, min(codes))]]
        self._sets.append(codes)
        return [[CodedCondition(index, NOT_IN if included is None else IN, len(self._sets) - 1)]]

    def _code(self, index: int, text: str | None) -> int:
        column = self._columns[index]
        if text is None:
            return MISSING
        if (code := column.code(text)) == column.unseen:
            categories = column.categories or ()
            if twins := [value for value in categories if str(value).lower() == text.lower()]:
                raise InputError(f"{column.name!r} has no value {text!r}. Did you mean {twins[0]!r}?")
            self._columns[index] = replace(column, categories=(*categories, value_like(text, categories)))
        return code

    def _numbers(self, index: int, condition: Condition) -> NumberSet:
        texts, operator = values_of(condition), condition.operator
        values = sorted({_number(self._columns[index], text) for text in texts if text is not None})
        if operator in ORDER_OPERATORS:
            threshold = _below(values[0]) if operator.removesuffix(OR_MISSING) in ("<", ">=") else values[0]
            self._name_threshold(index, threshold)
            interval = (-math.inf, threshold) if operator[0] == "<" else (_above(threshold), math.inf)
            if operator.endswith(OR_MISSING):
                self._named.add(CodedCondition(index, AT_MOST, math.inf))
            return NumberSet([interval], operator.endswith(OR_MISSING))
        if None in texts:
            self._named.add(CodedCondition(index, AT_MOST, math.inf))
        for value in values:
            if operator in _NEGATIONS or _is_discrete(self._columns[index]):
                self._name_threshold(index, _below(value))
                self._name_threshold(index, value)
            else:
                self._named.add(CodedCondition(index, EQUAL, value))
        if operator not in _NEGATIONS:
            return NumberSet([(value, value) for value in values], None in texts)
        gaps = zip([-math.inf, *map(_above, values)], [*map(_below, values), math.inf], strict=True)
        return NumberSet(list(gaps), None not in texts)

    def _name_threshold(self, index: int, threshold: float) -> None:
        column = self._columns[index]
        threshold = math.floor(threshold) + 0.5 if _is_discrete(column) else threshold
        if column.levels is None or 0 < threshold < len(column.levels) - 1:
            self._named.add(CodedCondition(index, AT_MOST, threshold))


def values_of(condition: Condition) -> tuple[Any, ...]:
    """The values that a condition names, with None for a missing one."""
    return condition.value if condition.operator in SET_OPERATORS else (condition.value,)


def value_like(text: str, others: Sequence[Any]) -> Any:
    """A new value is text where the others are, and otherwise what it spells."""
    value = reading(text)
    return text if value != value or any(isinstance(other, str) for other in others) else value


def _number(column: Column, text: str) -> float:
    try:
        value = column.number(text)
    except (ValueError, OverflowError):
        value = (
            float(truth) if isinstance(truth := reading(text), bool) and column.kind == "number" else math.nan
        )
    if abs(value) < 1e308:
        return value
    if column.levels is not None:
        raise InputError(f"{column.name!r} has no value {text!r}. {suggest(text, column.levels)}")
    if column.time is not None:
        raise InputError(
            f"{column.name!r} holds {column.kind}s, but {text!r} is not one. {_FORMS[column.kind]}"
        )
    raise InputError(f"{column.name!r} is numeric, but {text!r} is not a finite number.")


def _is_discrete(column: Column) -> bool:
    """Whether its cells are whole numbers, with no value between one and the next."""
    return column.kind in ("date", "ordinal")


def _whole_intervals(column: Column, intervals: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Those that hold a value of a discrete column, with their thresholds halfway between two values."""
    least, greatest = (-math.inf, math.inf) if column.levels is None else (0, len(column.levels) - 1)
    whole = [
        (max(float(np.ceil(low)), least), min(float(np.floor(high)), greatest)) for low, high in intervals
    ]
    return [
        (first, last)
        if first == last
        else (
            -math.inf if first == least else _above(first - 0.5),
            math.inf if last == greatest else last + 0.5,
        )
        for first, last in whole
        if first <= last
    ]


def _interval_tests(index: int, low: float, high: float) -> list[CodedCondition]:
    if low == high:
        return [CodedCondition(index, EQUAL, low)]
    if low == -math.inf:
        return [CodedCondition(index, AT_MOST, high)]
    return [CodedCondition(index, ABOVE, _below(low))] + [CodedCondition(index, AT_MOST, high)] * (
        high < math.inf
    )


def _below(value: float) -> float:
    return math.nextafter(value, -math.inf)


def _above(value: float) -> float:
    return math.nextafter(value, math.inf)


def _as_array(tests: list[CodedCondition]) -> np.ndarray:
    return make_conditions(*np.array(tests, np.float64).reshape(-1, 3).T)
