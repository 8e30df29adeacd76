"""A model's columns, reading new values as its training file's were read."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from selearn.data.cells import MISSING_NUMBERS, missing_words, tidy
from selearn.data.reading.categories import folded, folding
from selearn.data.reading.numbers import check_fractions, marker_numbers, parse_number
from selearn.data.reading.read_report import Conventions
from selearn.data.schema import MISSING, Column, Schema, reading

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)")


@dataclass(frozen=True, repr=False, kw_only=True)
class FileColumn(Column):
    """Finds a category in another letter case too, or if a spreadsheet made 07 a 7, and knows units."""

    keep_case: bool = False
    gaps: Collection[str] = ()
    decimal: str = "."
    unit: str = ""  # the one that its numbers may carry
    largest_percentage: float | None = None  # as a fraction, if training showed percentages
    gap_numbers: Sequence[float] = ()

    def code(self, value: Any) -> int:
        text = tidy(str(value))
        if found := self._exact.get(text) or self._loose.get(self._key(text)):
            return found
        if text in self.gaps:
            return MISSING
        return self.code_by_meaning(value if isinstance(value, bytes) else reading(text))

    def cell(self, value: Any) -> float:
        if self.kind != "number":
            return super().cell(value)
        if isinstance(value, str) and not self.legacy:
            if (text := tidy(value)) in self.gaps:
                return math.nan
            for mark in (self.decimal, ".", ","):
                number, unit = parse_number(text, mark)
                if unit and unit == self.unit:
                    return number
                if unit == "":
                    value = number
                    break
        number = super().cell(value)
        return number if self.takes_numbers_as_they_are else float(self.from_numbers(np.array([number]))[0])

    def from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        numbers = super().from_numbers(numbers)
        if self.gap_numbers:
            numbers = np.where(np.isin(numbers, self.gap_numbers), np.nan, numbers)
        if self.largest_percentage is not None:
            check_fractions(numbers, self.largest_percentage, self.name)
        return numbers

    @cached_property
    def takes_numbers_as_they_are(self) -> bool:
        is_plain = self.kind == "number" and not self.float32
        return is_plain and not self.gap_numbers and self.largest_percentage is None

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {tidy(str(category)): code for category, code in self.code_of.items()}

    @cached_property
    def _loose(self) -> dict[Any, int | None]:
        codes: dict[Any, int | None] = {}
        for text, code in self._exact.items():
            key = self._key(text)
            codes[key] = None if key in codes else code
        return codes

    @cached_property
    def _folds(self) -> Callable[[str], bool]:
        return folding(self._exact, self.keep_case)

    def _key(self, text: str) -> Any:
        if _NUMBER.fullmatch(text):
            return Decimal(text.replace(",", "."))
        return folded(text) if self._folds(text) else text


def file_column(column: Column, conventions: Conventions, more_gaps: Sequence[str] = ()) -> FileColumn:
    own = {field.name: getattr(column, field.name) for field in fields(Column)}
    if (values := column.categories or column.levels) is not None:
        gaps = {*missing_words(list(map(str, values)), conventions.missing), *more_gaps}
        return FileColumn(**own, keep_case=conventions.keep_case, gaps=gaps)
    markers = MISSING_NUMBERS if conventions.missing is None else conventions.missing
    largest = conventions.percentages.get(column.name)
    takes_percentages = largest is not None or column.fractions
    return FileColumn(
        **own,
        gaps={"", *markers, *more_gaps, *conventions.words.get(column.name, ())},
        decimal=conventions.decimal or ".",
        unit=conventions.units.get(column.name, "%" if takes_percentages else ""),
        largest_percentage=largest,
        gap_numbers=() if column.legacy else marker_numbers([*(conventions.missing or ()), *more_gaps]),
    )


def as_trained(schema: Schema, conventions: Conventions) -> Schema:
    return replace(schema, columns=tuple(file_column(column, conventions) for column in schema.columns))
