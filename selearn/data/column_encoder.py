"""The one encoder of new values: from what a file, frame, array or single row holds, to a model's cells.

A value's cell depends only on the value and the model's `Column`, and never on how the value arrived.
Whatever skips this module for speed must give the same cells, which tests/data/test_encoding.py checks.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.schema import MISSING, Column, reading
from selearn.data.values.numbers import NumberReader, check_fractions, mark_shown_by
from selearn.data.values.stored import Cells, distinct, restored
from selearn.data.values.time_columns import Spelling, Times, new_times
from selearn.errors import InputError


class NotANumberError(InputError):
    """Text in a column of numbers. A caller that knows its row can say more."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(f"Column {name!r} is numeric in the model, but holds {text!r}.")
        self.name, self.text = name, text

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, (self.reason,)  # so that it can come back from a worker process


class ColumnEncoder:
    """Encodes one of a model's columns, a batch at a time, and remembers what was odd."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self.warnings: dict[str, str] = {}  # by cause
        self.markers: set[str] = set()  # the spellings of a gap that occurred
        self.n_unseen, self.first_unseen = 0, ""  # categories that training did not show
        self._spelling = Spelling(column.notation.day_first, column.notation.earliest_year)

    def encode(self, cells: Cells, reader: NumberReader | None = None) -> np.ndarray:
        """`cells` have a type that `plain_cells` gives. `reader` is that of their file, if they have one."""
        if self.column.time is not None:
            return self._times(cells)
        if self.column.kind == "number":
            return self._numbers(cells, reader or self._own_reader(cells))
        texts, positions = distinct(cells)
        codes = self._codes(texts)
        self._remember_odd(texts, codes, positions)
        return self._category_cells(codes)[positions]

    def encode_values(self, values: Sequence[Any]) -> np.ndarray:
        """For Python's plain values, which may be of several types. None is missing."""
        if self.column.time is not None:
            return self.encode(_texts(values))
        if self.column.kind != "number":
            return self._category_cells(self._codes(values))
        is_bare = np.array([isinstance(value, int | float | Decimal) for value in values], bool)
        objects, encoded = np.array(values, object), np.empty(len(values))
        try:
            encoded[is_bare] = self.encode_numbers(objects[is_bare].astype(np.float64))
        except OverflowError:
            raise InputError(f"Column {self.column.name!r} holds a number that is too large.") from None
        if any(others := [value is not None for value in objects[~is_bare]]):
            encoded[~is_bare] = self.encode(_texts(objects[~is_bare].tolist()))
        elif others:
            encoded[~is_bare] = np.nan
        return encoded

    def encode_numbers(self, numbers: np.ndarray, bare_rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The last step for a column of numbers. `bare_rows` are those that came without a unit."""
        column, notation = self.column, self.column.notation
        if column.float32:
            numbers = restored(numbers)
        if column.gap_numbers:
            numbers = np.where(np.isin(numbers, column.gap_numbers), np.nan, numbers)
        if notation.largest_percentage is not None:
            check_fractions(numbers[bare_rows], notation.largest_percentage, column.name)
        elif notation.unit == "%" and _are_fractions(numbers[bare_rows]):
            self.warnings["fractions"] = (
                f"{column.name!r} seems to hold fractions, but the model reads 57% as 57. Fit it again."
            )
        return numbers

    def _own_reader(self, cells: Cells) -> NumberReader:
        """Without a file around them, text that leaves the decimal mark open has that of training."""
        notation, mark = self.column.notation, None
        if pa.types.is_string(cells.type):
            mark = mark_shown_by(cells) or notation.decimal or ("." if notation.is_lenient else None)
        return NumberReader([cells], decimal=mark, missing=notation.missing)

    def _numbers(self, cells: Cells, reader: NumberReader) -> np.ndarray:
        column = self.column
        numbers = reader.read(cells, column.name, column.unit, as_fractions=column.notation.unit != "%")
        if word := next((word for word in numbers.words if word not in column.gap_texts), None):
            raise NotANumberError(column.name, word)
        self.markers.update(numbers.markers)
        return self.encode_numbers(numbers.values, numbers.bare_rows if numbers.unit else slice(None))

    def _codes(self, values: Sequence[Any]) -> np.ndarray:
        column = self.column if self.column.levels is None else self.column.unordered
        exact = column.code_of.get  # by far the commonest case
        return np.array([exact(value) or _code(column, value) for value in values])

    def _category_cells(self, codes: np.ndarray) -> np.ndarray:
        """An ordered category's cell is its position, and an unknown one counts as missing."""
        if (levels := self.column.levels) is None:
            return codes
        return np.where((codes > MISSING) & (codes <= len(levels)), codes - 1, np.nan)

    def _remember_odd(self, texts: list[str], codes: np.ndarray, positions: np.ndarray) -> None:
        self.markers.update(texts[at] for at in np.flatnonzero(codes == MISSING))
        known = self.column.categories or self.column.levels
        if known and (is_unseen := codes > len(known)).any():
            if not self.n_unseen:
                self.first_unseen = texts[is_unseen.argmax()]
            self.n_unseen += int(np.count_nonzero(is_unseen[positions]))

    def _times(self, cells: Cells) -> np.ndarray:
        column, scale = self.column, self.column.time
        assert scale is not None
        times = new_times(cells, column.name, scale, self._spelling, column.gap_texts)
        self._spelling = times.spelling  # an order of day and month that one batch proves holds for the next
        if word := next(iter(times.words), None):
            self.warnings.setdefault(
                "word", f"{column.name!r} has text such as {word[:40]!r}, which counts as missing."
            )
        if times.has_zone != scale.has_zone and not np.isnat(times.values).all():
            self._check_zone(times)
        if column.notation.misread and pa.types.is_string(cells.type):
            self._look_for_misread(cells)
        return times.cells(scale)

    def _check_zone(self, times: Times) -> None:
        """Of times that differ from training in having a zone, only plain dates can be placed."""
        if times.has_zone:
            mismatch = f"{self.column.name!r} has a time zone, but had none in training."
            advice = "in its local time, without an offset"
        else:
            mismatch = f"{self.column.name!r} has no time zone, but had one in training."
            advice = "with their offset, such as +02:00"
        if times.has_zone or times.scale().kind == "datetime":
            raise InputError(
                f"{mismatch} Write the times as in training: {advice}. "
                "In a data frame, use Series.dt.tz_localize."
            )
        self.warnings["zone"] = f"{mismatch} Times without one count as UTC."

    def _look_for_misread(self, cells: Cells) -> None:
        pattern = "|".join(map(re.escape, self.column.notation.misread))
        if len(found := cells.filter(pc.match_substring_regex(cells, pattern, ignore_case=True))):
            self.warnings.setdefault(
                "misread",
                f"{self.column.name!r} has times such as {found[0].as_py()[:40]!r}, which were read "
                "otherwise when the model was fitted. If its training file had such times, fit it again.",
            )


def _code(column: Column, value: Any) -> int:
    if value is None:
        return MISSING
    if isinstance(value, Decimal):  # a number and not its text, so that 7.50 finds the category 7.5
        value = str(value) if str(value) in column.code_of else reading(str(value))
    return column.new_code(value)


def _texts(values: Sequence[Any]) -> pa.Array:
    decoded = (
        value.decode(errors="backslashreplace") if isinstance(value, bytes) else value for value in values
    )
    return pa.array([None if value is None else str(value) for value in decoded], pa.string())


def _are_fractions(numbers: np.ndarray) -> bool:
    return bool(0 < np.fmax.reduce(np.abs(numbers), initial=0) <= 1)
