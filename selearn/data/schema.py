"""The columns and classes of a table, which give its encoded cells their meaning.

A numeric cell is its number, or NaN if missing. Dates, durations and ordered categories are numeric to
every learner. A categorical cell is a code: `MISSING`, then 1, 2, ... for the column's categories in
order, then one more for any value that training did not show.
"""

import math
import re
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from selearn.data.stored_values import restored
from selearn.data.times import DAY, SECOND, duration_text, moment_text, parse_time
from selearn.errors import InputError

MISSING = 0

TimeKind = Literal["date", "datetime", "duration"]

_PERCENTAGE = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)) ?%", re.ASCII)
_GAPS_TO_PANDAS = frozenset({"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan", "#N/A", "<NA>"})
_ANSWERS = {"yes": True, "y": True, "t": True, "no": False, "n": False, "f": False}


@dataclass(frozen=True)
class TimeScale:
    """A date's cell counts whole days from 1970, a datetime's seconds from 1970, and a duration's seconds."""

    kind: TimeKind
    has_zone: bool = False  # the cells are in UTC
    day_first: bool | None = field(default=None, compare=False, repr=False)  # of the training text
    gaps: tuple[str, ...] = field(default=(), compare=False, repr=False)  # text that training read as missing
    earliest_year: int | None = field(default=None, compare=False, repr=False)  # for two-digit years
    guesses: bool = field(default=False, compare=False, repr=False)  # learned by selearn 0.2.0, and read so

    def cells(self, microseconds: Any) -> Any:
        """For a whole number or an array of them. A date stands for its whole day."""
        return (microseconds // DAY) * 1.0 if self.kind == "date" else microseconds / float(SECOND)

    def text(self, cell: float) -> str:
        """The latest time whose cell is at most this one."""
        if self.kind == "date":
            return moment_text(math.floor(cell) * DAY)
        numerator, denominator = float(cell).as_integer_ratio()
        microseconds = numerator * SECOND // denominator
        # Cells are rounded, so the exact time may lie a few steps to either side.
        steps = [step for step in range(-64, 65) if self.cells(microseconds + step) <= cell]
        microseconds += max(steps, default=0)
        if self.kind == "duration":
            return duration_text(microseconds)
        return moment_text(microseconds, with_clock=True, has_zone=self.has_zone)


@dataclass(frozen=True, repr=False)
class Column:
    name: str
    categories: tuple[Any, ...] | None = None  # None for a numeric column
    _: KW_ONLY
    time: TimeScale | None = None
    levels: tuple[Any, ...] | None = None  # of ordered categories; a cell is a position in here
    had_gaps: bool = field(default=False, compare=False)  # in training
    fractions: bool = field(default=False, compare=False)  # it lay within -1 and 1, so 57% can only be 0.57
    float32: bool = field(default=False, compare=False)  # in training, so 0.30000001192092896 is its 0.3
    legacy: bool = field(default=False, compare=False)  # learned by selearn 0.1.0, and still read as it was

    def __repr__(self) -> str:
        """Stored trials know their table by this text, so a plain column's must stay as it is."""
        scale = "" if (self.time or self.levels) is None else f", {self.time or self.levels!r}"
        return f"Column(name={self.name!r}, categories={self.categories!r}{scale})"

    @cached_property
    def kind(self) -> Literal["categorical", "number", "ordinal"] | TimeKind:
        if self.categories is not None:
            return "categorical"
        return self.time.kind if self.time else "number" if self.levels is None else "ordinal"

    @cached_property
    def code_of(self) -> dict[Any, int]:
        return {category: code for code, category in enumerate(self.categories or (), 1)}

    @cached_property
    def lost_by_pandas(self) -> dict[str, int]:
        """The categories that `pandas.read_csv` turns into missing values, and their codes."""
        return {word: self.code_of[word] for word in sorted(_GAPS_TO_PANDAS.intersection(self.code_of))}

    @property
    def unseen(self) -> int:
        return len(self.categories or ()) + 1

    @cached_property
    def unordered(self) -> "Column":
        """An ordinal column's levels as categories, whose codes are one above its cells."""
        return replace(self, categories=self.levels, levels=None)

    def code(self, value: Any) -> int:
        """A value's code, also if it changed type on the way here, as "01" does when read as a number."""
        if value in self.code_of:
            return self.code_of[value]
        code = self.code_of.get(str(value)) or self._code_of_reading.get(reading(value), self.unseen)
        # Two texts are compared as texts: "01" is not the category "1".
        both_text = isinstance(value, str) and code < self.unseen and isinstance(self._category(code), str)
        return self.code_by_meaning(value) if both_text or code == self.unseen else code

    def code_by_meaning(self, value: Any) -> int:
        """The code of the category that is the same time, percentage or answer, or the same bytes as text."""
        if self.float32 and isinstance(value, float):
            value = restored(np.array([value])).item()
        if self.code_of_answer and (word := str(value).lower()) in ("true", "false"):
            return self.code_of_answer.get(word == "true", self.unseen)
        if isinstance(value, str) and not (value.endswith("%") or self._has_times):
            return self.unseen
        if self.legacy or ((meaning := _meaning(value)) is value and isinstance(value, str)):
            return self.unseen
        return self.code_of.get(meaning) or self._code_of_meaning.get(meaning, self.unseen)

    def cell(self, value: Any) -> float:
        """The cell for one value that is not missing. An unknown level counts as missing."""
        if self.categories is not None:
            return self.code(value)
        if self.levels is not None:
            code = self.unordered.code(value)
            return code - 1 if MISSING < code <= len(self.levels) else math.nan
        try:
            number = self.number(value if self.time is None else str(value))
        except (TypeError, ValueError, OverflowError):
            holds = "numeric" if self.time is None else f"a {self.time.kind}"
            raise InputError(f"Column {self.name!r} is {holds} in the model, but holds {value!r}.") from None
        return restored(np.array([number])).item() if self.float32 else number

    def from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        """The cells for values that arrive as bare numbers."""
        return restored(numbers) if self.float32 else numbers

    @property
    def takes_numbers_as_they_are(self) -> bool:
        return self.kind == "number" and not self.float32

    def shown(self, threshold: float) -> Any:
        """A numeric column's threshold as a rule prints it. `x <= shown` decides as `x <= threshold` does."""
        if not math.isfinite(threshold):
            return threshold
        if self.levels is not None:
            return self.levels[min(max(math.floor(threshold), 0), len(self.levels) - 1)]
        return threshold if self.time is None else self.time.text(threshold)

    def number(self, text: str) -> float:
        """The cell that a numeric column has for a value as a rule prints it. Raises ValueError."""
        if self.levels is not None:
            if math.isnan(position := self.cell(text)):
                raise ValueError(f"{text!r} is not a level of {self.name!r}")
            return float(position)
        if self.time is not None:
            time = parse_time(text, self.time.day_first, self.time.earliest_year, self.time.guesses)
            if time is None or time.doubt or time.is_duration != (self.time.kind == "duration"):
                raise ValueError(f"{text!r} is not a {self.time.kind}")
            return self.time.cells(time.microseconds)
        is_percentage = self.fractions and isinstance(text, str) and _PERCENTAGE.fullmatch(text)
        return float(_meaning(text) if is_percentage else text)

    def decoded(self, cells: np.ndarray) -> Any:
        """A numeric column's values as a data frame holds them. Other cells go to the nearest value."""
        if self.kind == "number":
            return cells
        import pandas as pd

        if self.time is None:
            positions = np.nan_to_num(np.rint(cells).clip(0, len(self.levels or ()) - 1), nan=-1)
            return pd.Categorical.from_codes(positions.astype(int), list(self.levels or ()), ordered=True)
        microseconds = np.rint(cells) * DAY if self.kind == "date" else np.rint(cells * SECOND)
        values = pd.array(microseconds.astype("m8[us]" if self.kind == "duration" else "M8[us]"))
        return values.tz_localize("UTC") if self.time.has_zone else values

    @cached_property
    def _code_of_reading(self) -> dict[Any, int]:
        return self._codes_by([reading(category) for category in self.code_of])

    @cached_property
    def code_of_answer(self) -> dict[bool, int]:
        """For True and False, the category such as `yes` or `N` that a CSV reader may have made it from."""
        codes = self._codes_by([_ANSWERS.get(str(category).lower()) for category in self.code_of])
        return {} if self.legacy else {answer: code for answer, code in codes.items() if answer is not None}

    @cached_property
    def _has_times(self) -> bool:
        return any(isinstance(category, str) and parse_time(category) for category in self.code_of)

    @cached_property
    def _code_of_meaning(self) -> dict[Any, int]:
        return self._codes_by([reading(_meaning(category)) for category in self.code_of])

    def _codes_by(self, keys: list[Any]) -> dict[Any, int]:
        """A key that two categories share finds neither."""
        codes: dict[Any, int] = {}
        for code, key in enumerate(keys, 1):
            codes[key] = self.unseen if key in codes else code
        return codes

    def _category(self, code: int) -> Any:
        return (self.categories or ())[code - 1]


def reading(value: Any) -> Any:
    """What a CSV reader would make of the value."""
    if not isinstance(value, str):
        return value
    for convert in (int, float):
        try:
            return convert(value)
        except ValueError:  # contextlib.suppress would double the time for an unseen category
            continue
    return {"true": True, "false": False}.get(value.lower(), value)


def _meaning(value: Any) -> Any:
    """The value apart from its spelling, or else the very same object."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, str):
        return value
    if percentage := _PERCENTAGE.fullmatch(value):
        return float(f"{percentage[1]}e-2")
    time = parse_time(value)
    return (time.microseconds, time.is_duration) if time and not time.doubt else value


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    classes: tuple[Any, ...]  # sorted; a label is a position in here
    # The training frame had numbers for column labels, such as 3 and 7, so the names are x3 and x7.
    is_numbered: bool = field(default=False, compare=False, repr=False)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def is_numeric(self) -> np.ndarray:
        return np.array([column.categories is None for column in self.columns], dtype=bool)

    @cached_property
    def numeric_columns(self) -> list[int]:
        return np.flatnonzero(self.is_numeric).tolist()

    @cached_property
    def n_codes(self) -> np.ndarray:
        """How many codes a training cell of each categorical column can take."""
        return np.array([column.unseen for column in self.columns], dtype=np.int64)

    @cached_property
    def takes_numbers_as_they_are(self) -> bool:
        return all(column.takes_numbers_as_they_are for column in self.columns)

    @cached_property
    def has_times(self) -> bool:
        return any(column.time for column in self.columns)

    @cached_property
    def legacy(self) -> bool:
        return any(column.legacy for column in self.columns)

    def empty_columns(self, rows: np.ndarray) -> set[int]:
        """The columns that have no value in these encoded rows, although training showed no gap in them."""
        if not len(rows):
            return set()
        suspects = np.flatnonzero(np.where(self.is_numeric, np.isnan(rows[0]), rows[0] == MISSING)).tolist()
        return {
            i
            for i in suspects
            if not self.columns[i].had_gaps
            and (np.isnan(rows[:, i]) if self.is_numeric[i] else rows[:, i] == MISSING).all()
        }

    @cached_property
    def _columns_at_risk(self) -> list[int]:
        return [i for i, column in enumerate(self.columns) if column.lost_by_pandas]

    def lost_category_warnings(self, rows: np.ndarray) -> dict[int, str]:
        """By column, where these encoded rows have gaps that may have been a category such as None."""
        found = {}
        for i in self._columns_at_risk:
            column, cells = self.columns[i], rows[:, i]
            absent = [word for word, code in column.lost_by_pandas.items() if code not in cells]
            if absent and MISSING in cells:
                training = (
                    "" if column.had_gaps or column.legacy else ", but had no missing values in training"
                )
                found[i] = (
                    f"{column.name!r} has missing values{training}. They may be its category {absent[0]!r}, "
                    "which pandas reads as missing unless it is given keep_default_na=False."
                )
        return found

    def empty_warning(self, columns: set[int]) -> str:
        names = ", ".join(repr(self.names[i]) for i in sorted(columns)[:10]) + ", ..." * (len(columns) > 10)
        verb = "is" if len(columns) == 1 else "are"
        training = "" if self.legacy else ", but had no gaps in training"
        return f"{names} {verb} empty in every row{training}. The predictions may be wrong."
