"""The columns and classes of a table, which give its encoded cells their meaning.

A numeric cell is its number, or NaN if missing. Dates, durations and ordered categories are numeric to
every learner. A categorical cell is a code: `MISSING`, then 1, 2, ... for the column's categories in
order, then one more for any value that training did not show.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np

from selearn.data.values.numbers import marker_numbers
from selearn.data.values.stored import restored
from selearn.data.values.times import DAY, SECOND, TimeKind, TimeScale, parse_time
from selearn.data.values.words import MISSING_NUMBERS, folded, folding, missing_words, number_text, tidy

MISSING = 0

_PERCENTAGE = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)) ?%", re.ASCII)
_DECIMAL = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)")
_GAPS_TO_PANDAS = frozenset({"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan", "#N/A", "<NA>"})
_ANSWERS = {"yes": True, "y": True, "t": True, "no": False, "n": False, "f": False}


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How a column's values were written in training, so that new values are read alike."""

    # selearn's reader read them, and so trimmed text, merged spellings and took markers for gaps.
    # The scikit-learn classes take a category as it is.
    is_lenient: bool = False
    keep_case: bool = False
    missing: tuple[str, ...] | None = None  # the markers of a gap, in place of the usual ones
    words: tuple[str, ...] = ()  # further text among numbers or times that was read as missing
    decimal: str | None = None
    unit: str = ""  # the text beside its numbers, which is dropped
    largest_percentage: float | None = None  # as a fraction, if percentages were read as fractions
    day_first: bool | None = None
    earliest_year: int | None = None  # that two digits can stand for
    misread: tuple[str, ...] = ()  # parts of a time that training would have read wrongly, and so get a note


@dataclass(frozen=True, repr=False)
class Column:
    """All that a model knows of one column. Two are equal if their cells have the same meaning."""

    name: str
    categories: tuple[Any, ...] | None = None  # None for a numeric column
    _: KW_ONLY
    time: TimeScale | None = None
    levels: tuple[Any, ...] | None = None  # of ordered categories; a cell is a position in here
    had_gaps: bool = field(default=False, compare=False)  # in training
    fractions: bool = field(default=False, compare=False)  # it lay within -1 and 1, so 57% can only be 0.57
    float32: bool = field(default=False, compare=False)  # in training, so 0.30000001192092896 is its 0.3
    notation: Notation = field(default=Notation(), compare=False)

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

    @property
    def gap(self) -> float:
        """The cell of a missing value."""
        return math.nan if self.categories is None else MISSING

    @cached_property
    def gap_texts(self) -> frozenset[str]:
        """The spellings of a missing value."""
        notation = self.notation
        if self.kind in ("categorical", "ordinal"):
            values = list(map(str, self.categories or self.levels or ()))
            return missing_words(values, notation.missing) if notation.is_lenient else frozenset()
        markers = MISSING_NUMBERS if notation.missing is None else notation.missing
        return frozenset({"", *markers, *notation.words})

    @cached_property
    def gap_numbers(self) -> list[float]:
        """The numbers that mark a missing value, such as -99."""
        return marker_numbers(self.notation.missing or ())

    @property
    def unit(self) -> str:
        """The one that a new number may carry."""
        takes_percentages = self.fractions or self.notation.largest_percentage is not None
        return self.notation.unit or ("%" if takes_percentages else "")

    @cached_property
    def takes_numbers_as_they_are(self) -> bool:
        notation = self.notation
        is_checked = self.gap_numbers or notation.largest_percentage is not None or notation.unit == "%"
        return self.kind == "number" and not self.float32 and not is_checked

    def for_reader(
        self, markers: Sequence[str] = (), day_first: bool | None = None, earliest_year: int | None = None
    ) -> "Column":
        """The column as selearn's reader takes it, with these further markers and this spelling of dates."""
        notation = replace(
            self.notation,
            is_lenient=True,
            day_first=self.notation.day_first if day_first is None else day_first,
            earliest_year=earliest_year or self.notation.earliest_year,
        )
        if markers:
            trained = replace(self, notation=replace(notation, words=())).gap_texts
            notation = replace(notation, missing=(*sorted(trained), *markers))
        return replace(self, notation=notation)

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
        return self._code_by_meaning(value) if both_text or code == self.unseen else code

    def new_code(self, value: Any) -> int:
        """The code of a value in a new row. A lenient column also knows YES for yes, 7 for 07, and gaps."""
        if not self.notation.is_lenient:
            return self.code(value)
        text = number_text(value) if type(value) is float else tidy(str(value))
        if found := self._code_of_text.get(text) or self._code_of_spelling.get(self._spelling_key(text)):
            return found
        if text in self.gap_texts:
            return MISSING
        return self._code_by_meaning(value if isinstance(value, bytes) else reading(text))

    def _code_by_meaning(self, value: Any) -> int:
        """The code of the category that is the same time, percentage or answer, or the same bytes as text."""
        if self.float32 and isinstance(value, float):
            value = restored(np.array([value])).item()
        if self.code_of_answer and (word := str(value).lower()) in ("true", "false"):
            return self.code_of_answer.get(word == "true", self.unseen)
        if isinstance(value, str) and not (value.endswith("%") or self._has_times):
            return self.unseen
        if (meaning := _meaning(value)) is value and isinstance(value, str):
            return self.unseen
        return self.code_of.get(meaning) or self._code_of_meaning.get(meaning, self.unseen)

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
            if (code := self.unordered.code(text)) == self.unordered.unseen:
                raise ValueError(f"{text!r} is not a level of {self.name!r}")
            return float(code - 1)
        if self.time is not None:
            time = parse_time(text, self.notation.day_first, self.notation.earliest_year)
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
        return {answer: code for answer, code in codes.items() if answer is not None}

    @cached_property
    def _has_times(self) -> bool:
        return any(isinstance(category, str) and parse_time(category) for category in self.code_of)

    @cached_property
    def _code_of_meaning(self) -> dict[Any, int]:
        return self._codes_by([reading(_meaning(category)) for category in self.code_of])

    @cached_property
    def _code_of_text(self) -> dict[str, int]:
        return {tidy(str(category)): code for category, code in self.code_of.items()}

    @cached_property
    def _code_of_spelling(self) -> dict[Any, int | None]:
        """None where two categories share the key."""
        codes: dict[Any, int | None] = {}
        for text, code in self._code_of_text.items():
            key = self._spelling_key(text)
            codes[key] = None if key in codes else code
        return codes

    @cached_property
    def _ignores_case_of(self) -> Callable[[str], bool]:
        return folding(self._code_of_text, self.notation.keep_case)

    def _spelling_key(self, text: str) -> Any:
        if _DECIMAL.fullmatch(text):
            return Decimal(text.replace(",", "."))
        return folded(text) if self._ignores_case_of(text) else text

    def _codes_by(self, keys: list[Any]) -> dict[Any, int]:
        """A key that two categories share finds neither."""
        codes: dict[Any, int] = {}
        for code, key in enumerate(keys, 1):
            codes[key] = self.unseen if key in codes else code
        return codes

    def _category(self, code: int) -> Any:
        return (self.categories or ())[code - 1]


def class_column(classes: tuple[Any, ...], notation: Notation | None = None) -> Column:
    """A column whose `new_code` finds a class as a user or a file may spell it."""
    return Column("class", classes, notation=notation or Notation(is_lenient=True))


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
                training = "" if column.had_gaps else ", but had no missing values in training"
                found[i] = (
                    f"{column.name!r} has missing values{training}. They may be its category {absent[0]!r}, "
                    "which pandas reads as missing unless it is given keep_default_na=False."
                )
        return found

    def empty_warning(self, columns: set[int]) -> str:
        names = ", ".join(repr(self.names[i]) for i in sorted(columns)[:10]) + ", ..." * (len(columns) > 10)
        verb = "is" if len(columns) == 1 else "are"
        return (
            f"{names} {verb} empty in every row, but had no gaps in training. The predictions may be wrong."
        )
