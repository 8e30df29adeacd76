"""From a table's plain encoding to one that treats some of its numeric columns as categories."""

from dataclasses import replace

import numpy as np

from selearn.data.schema import MISSING
from selearn.data.table import Table


class Recoding:
    """Learned from the same rows in both encodings."""

    def __init__(self, plain: Table, encoded: Table) -> None:
        self._schema = encoded.schema
        self._known: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for column in np.flatnonzero(plain.schema.is_numeric & ~encoded.schema.is_numeric).tolist():
            numbers, first = np.unique(np.asarray(plain.columns[column], np.float64), return_index=True)
            present = ~np.isnan(numbers)
            self._known[column] = numbers[present], encoded.columns[column][first[present]]

    def apply(self, table: Table, nearest: bool = True) -> Table:
        """Other rows in the second encoding. A new number counts as the `nearest` known one, or as unseen."""
        columns = np.array(table.columns, dtype=np.float64)
        for column, (numbers, codes) in self._known.items():
            cells, unseen = columns[column], self._schema.columns[column].unseen
            found = np.full(len(cells), MISSING if nearest else unseen)
            if len(numbers):
                at = _nearest(numbers, cells)
                found = np.where(nearest | (numbers[at] == cells), codes[at], unseen)
            columns[column] = np.where(np.isnan(cells), MISSING, found)
        return replace(table, schema=self._schema, columns=columns)


def _nearest(numbers: np.ndarray, cells: np.ndarray) -> np.ndarray:
    above = np.minimum(np.searchsorted(numbers, cells), len(numbers) - 1)
    below = np.maximum(above - 1, 0)
    with np.errstate(invalid="ignore", over="ignore"):  # an infinite cell compares false, and so stays itself
        return np.where(cells - numbers[below] < numbers[above] - cells, below, above)
