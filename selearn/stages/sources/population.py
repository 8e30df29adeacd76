"""All the rows of a problem, from which a trial takes its training and test rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import prod
from typing import Any, Protocol, Self

import numpy as np

from selearn.data.recoding import Recoding
from selearn.data.schema import Schema
from selearn.data.table import Table

# A learner's `categorical_features`, with a tuple in place of a list.
Encoding = Hashable
NO_TRUTH = -1  # in place of a class, for a row without a clean label
_LISTED_ROWS = 2**16


@dataclass(frozen=True, eq=False, kw_only=True)
class Population:
    # Its labels are as training rows are given them, before any noise.
    # Its groups are numbered from 0, and joined with copied rows.
    table: Table
    truth: np.ndarray  # what predictions are scored against, as positions in `classes` or NO_TRUTH
    classes: tuple[Any, ...]  # the schema's, and then those that no training row can have
    test: "Population | None" = None  # a fixed test set
    row_numbers: np.ndarray | None = None  # each row's position in its file, if the reader set some aside
    recodings: Mapping[Encoding, Recoding] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, **more: Any) -> Self:
        """The table's labels are the truth, unless `more` says otherwise."""
        return cls(table=table, **{"truth": table.labels, "classes": table.schema.classes, **more})

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def labels(self) -> np.ndarray:
        return self.table.labels

    @property
    def weights(self) -> np.ndarray | None:
        return self.table.weights

    @cached_property
    def has_truth(self) -> np.ndarray | None:
        """Which rows can be scored, or None if all can."""
        return self.truth != NO_TRUTH if self.truth.min(initial=0) == NO_TRUTH else None

    @property
    def tested(self) -> "Population":
        """Where test rows come from."""
        return self.test or self

    def take(self, rows: np.ndarray) -> Table:
        return self.table.take(rows)

    def recode(self, table: Table, encoding: Encoding, nearest: bool = True) -> Table:
        """Some of these rows, as a learner with `categorical_features` takes them."""
        return table if encoding is None else self.recodings[encoding].apply(table, nearest)


class Problem(Protocol):
    """The first stage of a trial. It holds all that a worker needs, so workers need no file."""

    @property
    def identity(self) -> str | None:
        """Equal for two problems only if every seed gives them the same rows. None if that cannot be told."""

    @property
    def table_schema(self) -> Schema: ...
    @property
    def classes(self) -> tuple[Any, ...]: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def remarks(self) -> Sequence[str]:
        """What the user should be told as the run starts."""

    @property
    def fixed(self) -> Population | None:
        """The population, if every seed has the same one."""

    def population(self, seed: int) -> Population: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Domain(Population):
    """Every combination of the columns' values. A row's number is its codes, read as digits.

    The cells are therefore worked out when rows are taken, and `table` holds none.
    """

    sizes: tuple[int, ...]  # of each column
    strides: tuple[int, ...]  # each column's place value in a row's number

    def take(self, rows: np.ndarray) -> Table:
        if len(self.labels) <= _LISTED_ROWS:
            cells = _all_cells(self.sizes, self.strides).take(rows, axis=1)
        else:
            cells = _cells(self.sizes, self.strides, rows)
        return Table(self.schema, cells, **self.table.row_fields(rows))


@dataclass(frozen=True, eq=False)
class TableProblem:
    """A real table, which every seed splits anew."""

    identity: str
    fixed: Population
    remarks: Sequence[str]

    @property
    def table_schema(self) -> Schema:
        return self.fixed.schema

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.fixed.classes

    @property
    def n_rows(self) -> int:
        return len(self.fixed.labels)

    def population(self, seed: int) -> Population:
        return self.fixed


def _cells(sizes: tuple[int, ...], strides: tuple[int, ...], rows: np.ndarray) -> np.ndarray:
    cells = np.empty((len(sizes), len(rows)))
    rows = rows.astype(np.int32)
    for column, size, stride in zip(cells, sizes, strides, strict=True):
        above = rows // stride
        column[:] = above - above // size * size + 1  # numpy vectorises division, but not the remainder
    return cells


@lru_cache(maxsize=4)
def _all_cells(sizes: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    return _cells(sizes, strides, np.arange(prod(sizes)))
