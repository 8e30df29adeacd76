"""Noise in the features. In each column, it hits the given share of the cells."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from selearn.data.schema import MISSING
from selearn.data.table import Table
from selearn.stages.feature_space import standard_deviation
from selearn.stages.noise.protocol import RandomStream, Rates


class CellNoise(ABC):
    """The class is the noise model, and an instance is its corruption. Only these may hit test rows."""

    def __init__(self, train: Table, random: np.random.Generator) -> None:
        self._is_numeric = train.schema.is_numeric

    def apply(self, table: Table, rates: Rates, stream: RandomStream) -> Table:
        # The draws are made again for each rate, since keeping them would take twice the table's memory.
        noisy, random = np.array(table.columns, dtype=np.float64), stream()
        for column, cells in enumerate(noisy):
            order, draws = random.permutation(len(table)), self._draws(random, len(table))
            rows = rates.rows_hit(self._eligible(column, cells, order), table)
            self._change(column, cells, rows, draws)
        return replace(table, columns=noisy)

    def _draws(self, random: np.random.Generator, n_rows: int) -> np.ndarray:
        return random.random(n_rows)

    def _eligible(self, column: int, cells: np.ndarray, order: np.ndarray) -> np.ndarray:
        return order

    @abstractmethod
    def _change(self, column: int, cells: np.ndarray, rows: np.ndarray, draws: np.ndarray) -> None:
        """Change the cells of these rows in place. There is a draw for every row of the table."""


class MissingNoise(CellNoise):
    """The cell is emptied."""

    def _change(self, column: int, cells: np.ndarray, rows: np.ndarray, draws: np.ndarray) -> None:
        cells[rows] = np.nan if self._is_numeric[column] else MISSING


class AttributeNoise(CellNoise):
    """The cell gets one of the column's distinct training values, all equally likely."""

    def __init__(self, train: Table, random: np.random.Generator) -> None:
        super().__init__(train, random)
        self._values = [
            np.unique(cells[~np.isnan(cells) if is_numeric else cells != MISSING])
            for cells, is_numeric in zip(train.columns, self._is_numeric, strict=True)
        ]

    def _change(self, column: int, cells: np.ndarray, rows: np.ndarray, draws: np.ndarray) -> None:
        if len(values := self._values[column]):
            cells[rows] = values[(draws[rows] * len(values)).astype(int)]


class GaussianNoise(CellNoise):
    """A finite number gets normal noise with the standard deviation of the column's training values."""

    def __init__(self, train: Table, random: np.random.Generator) -> None:
        super().__init__(train, random)
        self._deviations = [standard_deviation(cells) for cells in train.columns]

    def _draws(self, random: np.random.Generator, n_rows: int) -> np.ndarray:
        return random.standard_normal(n_rows)

    def _eligible(self, column: int, cells: np.ndarray, order: np.ndarray) -> np.ndarray:
        return order[np.isfinite(cells[order]) & self._is_numeric[column]]

    def _change(self, column: int, cells: np.ndarray, rows: np.ndarray, draws: np.ndarray) -> None:
        with np.errstate(over="ignore"):
            cells[rows] += self._deviations[column] * draws[rows]
