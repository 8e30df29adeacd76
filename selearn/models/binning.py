"""From a table's cells to the small whole numbers that histogram trees test."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selearn.data.schema import Schema
from selearn.kernels.score_trees import N_THRESHOLDS, bin_numbers

MAX_CATEGORY_BINS = 60_000  # so that a bin, and a node for each, can be numbered in 16 bits


@dataclass(frozen=True, eq=False)
class Binning:
    """Bin 0 holds missing numbers, and categories that have no bin of their own.

    Bin b of a numeric column ends with edges[b - 1], and bin b of a categorical one is the code edges[b - 1].
    """

    schema: Schema
    edges: list[np.ndarray]  # ascending thresholds, or codes with the commonest first

    @cached_property
    def n_bins(self) -> np.ndarray:
        return np.array([len(edges) + 1 for edges in self.edges]) + self.schema.is_numeric

    @cached_property
    def _lookups(self) -> list[np.ndarray]:
        lookups = []
        for column, edges in zip(self.schema.columns, self.edges, strict=True):
            if column.categories is None:
                lookups.append(np.full(N_THRESHOLDS + 2, np.inf))
                lookups[-1][: len(edges)] = edges
            else:
                lookups.append(np.zeros(column.unseen + 1, np.uint16))
                lookups[-1][edges] = np.arange(1, len(edges) + 1)
        return lookups

    def bins(
        self, columns: Sequence[np.ndarray] | np.ndarray, for_each: Callable[..., Iterable[Any]] = map
    ) -> np.ndarray:
        """uint16 (columns, rows). `for_each` may be a thread pool's `map`."""
        bins, lookups = np.empty((len(columns), len(columns[0])), np.uint16), self._lookups

        def fill(column: int) -> None:
            if self.schema.is_numeric[column]:
                cells = np.ascontiguousarray(columns[column], np.float64).view()
                cells.flags.writeable = False  # or numba would compile for both kinds
                bin_numbers(cells, lookups[column], bins[column])
            else:
                lookups[column].take(columns[column].astype(np.intp), out=bins[column], mode="clip")

        list(for_each(fill, range(len(columns))))
        return bins
