"""The encoded table that every learner takes, and the schema that gives its codes their meaning.

A numeric cell is its number, or NaN if missing. A categorical cell is a code: `MISSING`, then 1, 2, ...
for the column's categories in order, then one more for any value that training did not show.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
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


@dataclass(frozen=True, eq=False)
class Table:
    schema: Schema
    # One array per column, so that the user's numbers are not copied. A (columns, rows) array also serves.
    columns: Sequence[np.ndarray] | np.ndarray
    labels: np.ndarray  # int32
    # Learners keep here what others of the same trial would grow again, such as the primary tree.
    grown: dict[Any, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.schema.classes))

    def without_grown(self) -> "Table":
        """The same rows, for what is kept in `grown`: pointing back at this table would make a cycle."""
        twin = Table(self.schema, self.columns, self.labels)
        twin.__dict__["class_counts"] = self.class_counts
        return twin

    def take(self, rows: np.ndarray) -> "Table":
        """The rows at these positions."""
        if isinstance(self.columns, np.ndarray):
            return Table(self.schema, self.columns.take(rows, axis=1), self.labels[rows])
        return Table(self.schema, [column[rows] for column in self.columns], self.labels[rows])

    def with_labels(self, labels: np.ndarray) -> "Table":
        return Table(self.schema, self.columns, labels.astype(np.int32, copy=False))

    def cells(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each i, the cells of column columns[i] in the rows rows[i], as float64."""
        if isinstance(self.columns, np.ndarray):
            return self.columns[columns[:, None], rows].astype(np.float64, copy=False)
        order = columns.argsort()
        sizes = np.bincount(columns).tolist()
        rows, cells, stop = rows[order], np.empty(rows.shape), 0
        for column, size in enumerate(sizes):
            if size:
                start, stop = stop, stop + size
                cells[order[start:stop]] = self.columns[column][rows[start:stop]]
        return cells

    def matrix(self) -> np.ndarray:
        """The cells as models predict from them: float64, (rows, columns), perhaps not a copy."""
        return np.asarray(self.columns, np.float64).T
