"""All the rows of a problem, from which a trial takes its training and test rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Protocol

import numpy as np

from selearn.data.schema import Schema
from selearn.data.table import Table

# A learner's `categorical_features`, with a tuple in place of a list.
Encoding = Hashable
_LISTED_ROWS = 2**16


class Population(Protocol):
    @property
    def schema(self) -> Schema: ...
    @property
    def labels(self) -> np.ndarray: ...
    def take(self, rows: np.ndarray) -> Table: ...


class Problem(Protocol):
    @property
    def generated(self) -> bool: ...
    @property
    def identity(self) -> str:
        """Equal for two problems only if every seed gives them the same rows."""

    def population(self, seed: int, encoding: Encoding = None) -> Population: ...


@dataclass(frozen=True, eq=False)
class Domain:
    """Every combination of the columns' values. A row's number is its codes, read as digits."""

    schema: Schema
    labels: np.ndarray
    sizes: tuple[int, ...]  # of each column
    strides: tuple[int, ...]  # each column's place value in a row's number

    def take(self, rows: np.ndarray) -> Table:
        if len(self.labels) <= _LISTED_ROWS:
            cells = _all_cells(self.sizes, self.strides).take(rows, axis=1)
        else:
            cells = _cells(self.sizes, self.strides, rows)
        return Table(self.schema, cells, self.labels[rows])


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
