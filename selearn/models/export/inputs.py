"""What an export needs of each column: the type of its values, and the values that find each category.

An export takes typed values. Where only selearn's reader could say what a text means, it gives no answer.
"""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from selearn.data.schema import MISSING, Column, Schema, reading
from selearn.data.values.numbers import largest_fraction
from selearn.data.values.times import SECOND, parse_time
from selearn.data.values.words import folded, tidy
from selearn.errors import InputError
from selearn.models.grammar import SET_OPERATORS, Condition

UNCLEAR = -1  # in place of a code, for a value that gets no answer
_EXACT_INTEGERS = 2**53  # from here on, several whole numbers share a float


@dataclass
class Input:
    """A column that the model tests."""

    column: Column
    widens: bool  # whether the model reads a float32 as the decimal that was stored
    thresholds: set[float] = field(default_factory=set)
    codes: set[int] = field(default_factory=set)  # any other category decides as an unseen one does

    @property
    def is_from_file(self) -> bool:
        return self.column.notation.is_lenient

    @property
    def gap_numbers(self) -> list[float]:
        return [marker for marker in self.column.gap_numbers if math.isfinite(marker)]

    @property
    def largest(self) -> float | None:
        """In a column of percentages, the model refuses a larger number, such as 57 for 57%."""
        percentage = self.column.notation.largest_percentage
        return None if percentage is None else largest_fraction(percentage)

    @property
    def has_zone(self) -> bool | None:
        """Whether times must have a zone, or must have none."""
        time = self.column.time
        return None if time is None else time.has_zone

    def needed_type(self, duration: str) -> str:
        """`duration` is the language's name for that type."""
        column = self.column
        if column.kind == "number":
            if self.largest is not None:
                return "a number, with 57% as 0.57"
            unit = column.notation.unit
            return f"a number, without the unit {unit!r}" if unit else "a number"
        if column.time is not None and column.time.has_zone:
            return "a date and time with a zone, or ISO text such as 2024-01-31 09:30:00+01:00"
        if column.kind == "date":
            return "a date, or ISO text such as 2024-01-31"
        if column.kind == "datetime":
            return "a date and time without a zone, or ISO text such as 2024-01-31 09:30:00"
        if column.kind == "duration":
            return duration
        examples = ", ".join(repr(value)[:40] for value in (column.categories or column.levels or ())[:3])
        return f"a category, such as {examples}" if examples else "anything"

    @cached_property
    def categories(self) -> "Categories":
        if self.column.levels is not None:
            return Categories(self.column.unordered, range(1, len(self.column.levels) + 1))
        return Categories(self.column, self.codes)


def inputs_of(schema: Schema, tests: Iterable[Condition], is_from_array: bool) -> dict[str, Input]:
    """In the schema's order. An array's float32 is used as it is."""
    by_name: dict[str, list[Condition]] = {}
    for test in tests:
        by_name.setdefault(test.column, []).append(test)
    inputs = {}
    for column in schema.columns:
        if (own := by_name.get(column.name)) is None:
            continue
        given = inputs[column.name] = Input(column, widens=not is_from_array)
        if column.categories is None:
            given.thresholds = {test.value for test in own if test.value is not None}
        else:
            named = {value for test in own if test.operator in SET_OPERATORS for value in test.value}
            given.codes = {code for code, value in enumerate((None, *column.categories)) if value in named}
    return inputs


class Categories:
    """Tables from values to codes. The column itself is asked for each code, so they agree with the model."""

    def __init__(self, column: Column, tested: Iterable[int]) -> None:
        self.column, self.tested = column, sorted(set(tested) - {MISSING})
        self._told_apart = {MISSING, *self.tested}
        is_from_file = column.notation.is_lenient
        texts = [tidy(str(value)) if is_from_file else str(value) for value in column.categories or ()]
        self._check_distinct(texts)
        known = [*texts, *sorted(column.gap_texts)]
        self.numbers = self._numbers(known if any(map(_numbers_in, texts)) else [])
        self.moments, self.durations = (self._times(texts, is_duration) for is_duration in (False, True))
        # The model might find a category for other text of these kinds, by rules that an export lacks.
        self.needs_ascii = is_from_file or bool(self.numbers)
        self.has_times = bool(self.moments or self.durations)

        self.exact = {text: self._code(text) for text in known}
        # Databases change the case of ASCII letters alike, but not that of others.
        cased = (own for text in texts if not text.isascii() for own in _cases(text))
        self.exact |= {text: self._code(text) for text in cased if is_from_file}
        self.lowered = self._lowered(texts)

    def _code(self, value: object) -> int:
        code = self.column.new_code(value)
        return code if code in self._told_apart else self.column.unseen

    def _check_distinct(self, texts: list[str]) -> None:
        taken = Counter(texts)
        if twins := [texts[code - 1] for code in self.tested if taken[texts[code - 1]] > 1]:
            raise InputError(
                f"{self.column.name!r} has two categories that are both written {twins[0]!r}, such as a "
                "number and its text, and an export cannot tell them apart. "
                "Convert the column to one type, and fit again."
            )

    def _numbers(self, texts: list[str]) -> dict[float, int]:
        """A boolean is 1 or 0 here."""
        codes = {}
        for number in (number for text in texts for number in _numbers_in(text)):
            code = self._code(int(number) if number.is_integer() else number)
            if code == self.column.unseen and number in (0, 1):
                code = self._code(bool(number))
            codes[number] = code if abs(number) < _EXACT_INTEGERS else UNCLEAR
        return codes

    def _times(self, texts: list[str], is_duration: bool) -> dict[float, int]:
        """By seconds. Two categories that are the same time can be told apart only by their text."""
        codes: dict[float, int] = {}
        for text in texts:
            if (time := parse_time(text)) and not time.doubt and time.is_duration == is_duration:
                seconds = time.microseconds / float(SECOND)
                codes[seconds] = UNCLEAR if seconds in codes else self._code(text)
        return codes

    def _lowered(self, texts: list[str]) -> dict[str, int]:
        """For ASCII text in lower case, where the model ignores case and a last full stop."""
        codes = {}
        for key in ("true", "false", *(folded(text) + stop for text in texts for stop in ("", "."))):
            other = next((text for text in _cases(key) if text not in self.exact), None)
            if key.isascii() and other is not None and self._code(other) != self.column.unseen:
                codes[key] = self._code(other)
        return codes


def _cases(text: str) -> list[str]:
    return [text.lower(), text.upper(), text.title(), text.title().swapcase()]


def _numbers_in(text: str) -> list[float]:
    """The number that a category stands for, if it is one such as 07, 7,5, 57% or True."""
    with suppress(ValueError, OverflowError):
        number = float(reading(text.replace(",", ".").replace(" %", "%").replace("%", "e-2")))
        return [number] * math.isfinite(number)
    return []
