"""The columns and classes of a table, which give its encoded cells their meaning.

A numeric cell is its number, or NaN if missing. A categorical cell is a code: `MISSING`, then 1, 2, ...
for the column's categories in order, then one more for any value that training did not show.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MISSING = 0


@dataclass(frozen=True)
class Column:
    name: str
    categories: tuple[Any, ...] | None = None  # None for a numeric column

    @cached_property
    def code_of(self) -> dict[Any, int]:
        return {category: code for code, category in enumerate(self.categories or (), 1)}

    @cached_property
    def _code_of_reading(self) -> dict[Any, int]:
        codes: dict[Any, int] = {}
        for category, code in self.code_of.items():
            key = reading(category)
            codes[key] = self.unseen if key in codes else code
        return codes

    @property
    def unseen(self) -> int:
        return len(self.categories or ()) + 1

    def code(self, value: Any) -> int:
        """A value's code, also if it changed type on the way here, as "01" does when read as a number."""
        if value in self.code_of:
            return self.code_of[value]
        code = self.code_of.get(str(value)) or self._code_of_reading.get(reading(value), self.unseen)
        # Two texts are compared as texts: "01" is not the category "1".
        both_text = isinstance(value, str) and code < self.unseen and isinstance(self._category(code), str)
        return self.unseen if both_text else code

    def shown(self, threshold: float) -> Any:
        """A numeric column's threshold as a rule prints it. `x <= shown` decides as `x <= threshold` does."""
        return threshold

    def number(self, text: str) -> float:
        """The cell that a numeric column has for a value as a rule prints it. Raises ValueError."""
        return float(text)

    def _category(self, code: int) -> Any:
        return (self.categories or ())[code - 1]


def reading(value: Any) -> Any:
    """What a CSV reader would make of the value."""
    if not isinstance(value, str):
        return value
    for convert in (int, float):
        with suppress(ValueError):
            return convert(value)
    return {"true": True, "false": False}.get(value.lower(), value)


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    classes: tuple[Any, ...]  # sorted; a label is a position in here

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
