"""A mixed table as points, for the noise models and filters that need distances or linear functions."""

from dataclasses import dataclass

import numpy as np

from selearn.data.table import Table


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Numbers in standard deviations from their median, and categories as if they were one-hot encoded.

    A missing number is the median, and an infinite one is the column's largest or smallest finite value.
    A missing category is a category of its own.
    """

    numbers: np.ndarray  # float32, (numeric columns, rows)
    codes: np.ndarray  # int32, (categorical columns, rows)

    @classmethod
    def of(cls, table: Table) -> "FeatureSpace":
        is_numeric = table.schema.is_numeric
        numbers = np.empty((is_numeric.sum(), len(table)), np.float32)
        for into, column in zip(numbers, table.schema.numeric_columns, strict=True):
            into[:] = _standardised(table.columns[column])
        categorical = np.flatnonzero(~is_numeric).tolist()
        codes = np.array([table.columns[column] for column in categorical], np.int32)
        return cls(numbers, codes.reshape(len(codes), len(table)))

    @property
    def n_rows(self) -> int:
        return self.numbers.shape[1]

    def take(self, rows: np.ndarray) -> "FeatureSpace":
        return FeatureSpace(self.numbers.take(rows, axis=1), self.codes.take(rows, axis=1))


def standard_deviation(cells: np.ndarray) -> float:
    """That of the finite cells, or 0 if there are none."""
    finite = cells[np.isfinite(cells)].astype(np.float64)
    largest = np.abs(finite).max(initial=0)  # dividing by it first keeps the squares in range
    return float((finite / largest).std() * largest) if largest else 0.0


def _standardised(cells: np.ndarray) -> np.ndarray:
    if not (deviation := standard_deviation(cells)):
        return np.zeros(len(cells))
    scaled = cells.astype(np.float64) / deviation
    finite = scaled[np.isfinite(scaled)]
    # Unlike the mean, the median leaves ordinary values near 0, where float32 is precise, beside an outlier.
    return np.nan_to_num(scaled.clip(finite.min(), finite.max()) - np.median(finite))
