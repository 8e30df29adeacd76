"""The encoded table that every learner takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from selearn.data.schema import Schema
from selearn.data.votes import Votes


class TableSize(NamedTuple):
    """What learners choose their settings by."""

    rows: int  # that have any weight
    observations: int  # more than the rows only if the weights are counts


@dataclass(frozen=True, eq=False)
class Table:
    """Derive one table from another with `take` or `dataclasses.replace`, which keep every per-row field."""

    schema: Schema
    # One array per column, so that the user's numbers are not copied. A (columns, rows) array also serves.
    columns: Sequence[np.ndarray] | np.ndarray
    # Of the whole table, from which these rows may have been taken. `in_observations` sets it and `repeats`.
    size: TableSize | None = field(default=None, kw_only=True)
    # Every field from here on has one value for each row, or is None.
    labels: np.ndarray  # int32
    weights: np.ndarray | None = None  # float64; None gives every row the weight 1
    groups: np.ndarray | None = None  # whole numbers; rows of one group stay on one side of every split
    trusted: np.ndarray | None = None  # bool; whether the row's label was verified
    times: np.ndarray | None = None  # numbers that put the rows in order, for splits by time
    repeats: np.ndarray | None = None  # int64; the observations in each row, if the weights are counts
    votes: Votes | None = None  # several raters' answers, of which `labels` is only a summary

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def class_counts(self) -> np.ndarray:
        """The number of rows in each class, whatever their weights."""
        return np.bincount(self.labels, minlength=len(self.schema.classes))

    def take(self, rows: np.ndarray) -> "Table":
        """The rows at these positions."""
        if isinstance(self.columns, np.ndarray):
            columns: Sequence[np.ndarray] | np.ndarray = self.columns.take(rows, axis=1)
        else:
            columns = [column[rows] for column in self.columns]
        return Table(self.schema, columns, size=self.size, **self.row_fields(rows))

    def row_fields(self, rows: np.ndarray | slice = slice(None)) -> dict[str, Any]:
        """All that these rows have beside their cells, by the field's name."""
        return {name: values[rows] for name in ROW_FIELDS if (values := getattr(self, name)) is not None}

    def with_labels(self, labels: np.ndarray) -> "Table":
        return replace(self, labels=labels.astype(np.int32, copy=False))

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


ROW_FIELDS = tuple(each.name for each in fields(Table) if each.name not in ("schema", "columns", "size"))
