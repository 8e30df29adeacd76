"""What a noise model is.

A noise model looks at a fold's training rows once, and returns a corruption that then serves every rate.
That is why a row that is hit at 20% is hit alike at 30%, and why a costly ordering is computed only once.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from selearn.data.table import Table

# Each call gives a new generator in the same state.
RandomStream = Callable[[], np.random.Generator]


@dataclass(frozen=True)
class Rates:
    """The share of the eligible rows that noise hits."""

    rate: float = 0.0
    class_rates: tuple[tuple[int, float], ...] = ()  # true classes with a rate of their own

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


@dataclass(frozen=True, eq=False)
class Relabelling:
    """The corruption of every built-in label noise."""

    order: np.ndarray  # the eligible training rows, in the order in which a rising rate hits them
    labels: np.ndarray  # what each training row gets if it is hit

    @classmethod
    def of_no_row(cls, train: Table) -> "Relabelling":
        return cls(np.empty(0, np.intp), train.labels)

    def apply(self, table: Table, rates: Rates, stream: RandomStream) -> Table:
        labels = table.labels.copy()
        rows = rates.rows_hit(self.order, table)
        labels[rows] = self.labels[rows]
        return table.with_labels(labels)


def best_other_class(
    labels: np.ndarray, scores: Iterable[tuple[int, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the best class other than its own, and the margin by which that beats its own.

    `scores` gives one class at a time with its score for every row, so many classes take no more memory.
    A row keeps its label if there is no other class.
    """
    best, best_score, own_score = labels.copy(), np.full(len(labels), -np.inf), np.zeros(len(labels))
    for label, score in scores:
        is_own = labels == label
        is_better = (score > best_score) & ~is_own
        best[is_better], best_score[is_better], own_score[is_own] = label, score[is_better], score[is_own]
    return best, best_score - own_score
