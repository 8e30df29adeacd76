"""What a noise model is.

A noise model looks at a fold's training rows once, and returns a corruption that then serves every rate.
That is why a row that is hit at 20% is hit alike at 30%, and why a costly ordering is computed only once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict

from selearn.data.table import Table

# Each call gives a new generator in the same state.
RandomStream = Callable[[], np.random.Generator]


@dataclass(frozen=True)
class Rates:
    """The share of the eligible rows that noise hits."""

    rate: float = 0.0
    class_rates: tuple[tuple[int, float], ...] = ()  # true classes with a rate of their own

    def of_rows(self, table: Table) -> np.ndarray:
        """Each row's rate, which is 0 if it is trusted."""
        rates = self.of_classes(len(table.schema.classes))[table.labels]
        return rates if table.trusted is None else np.where(table.trusted, 0, rates)

    def of_classes(self, n_classes: int) -> np.ndarray:
        rates = np.full(n_classes, self.rate, np.float64)
        for label, rate in self.class_rates:
            rates[label] = rate
        return rates

    def rows_hit(self, order: np.ndarray, table: Table) -> np.ndarray:
        """The first rows in `order`: round(rate x rows) of each class with its own rate, and of the rest.

        Trusted rows are not eligible.
        """
        if table.trusted is not None:
            order = order[~table.trusted[order]]
        chosen = []
        for label, rate in self.class_rates:
            is_own = table.labels[order] == label
            chosen.append(order[is_own][: round(rate * int(is_own.sum()))])
            order = order[~is_own]
        rest = order[: round(self.rate * len(order))]
        return np.concatenate([*chosen, rest]) if chosen else rest


class Corruption(Protocol):
    def apply(self, table: Table, rates: Rates, stream: RandomStream) -> Table:
        """A noisy copy of the training rows or, for attribute noise, of test rows."""


class NoiseModel(Protocol):
    def __call__(self, train: Table, random: np.random.Generator, /) -> Corruption: ...


class NoiseSettings(BaseModel):
    """The base of a built-in noise model whose fields are its `params`. Its repr is its identity."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
