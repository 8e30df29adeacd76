"""From encoded tables back to data frames, for code that expects the user's own names and values."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from selearn.data.schema import Column, Schema
from selearn.data.table import Table


def to_frame(table: Table, categorical: bool = False) -> pd.DataFrame:
    """The table's features. The frame is a copy, so changing it leaves the table as it was.

    With `categorical`, a column of categories is a pandas Categorical with all of the schema's categories.
    """
    return _frame(table.schema, table.columns, categorical)


def rows_to_frame(schema: Schema, rows: np.ndarray, categorical: bool = False) -> pd.DataFrame:
    """As `to_frame`, for the (rows, columns) array that models predict from. Unseen values become missing."""
    return _frame(schema, rows.T, categorical)


def label_series(table: Table) -> pd.Series:
    """Each row's class, as a copy."""
    return pd.Series(pd.Index(table.schema.classes).take(table.labels))


def _frame(schema: Schema, columns: Iterable[np.ndarray], categorical: bool) -> pd.DataFrame:
    pairs = zip(schema.columns, columns, strict=True)
    return pd.DataFrame({column.name: _values(column, cells, categorical) for column, cells in pairs})


def _values(column: Column, cells: np.ndarray, categorical: bool) -> Any:
    if column.categories is None:
        return column.decoded(cells)
    positions = np.where(cells < column.unseen, cells, 0).astype(np.intp) - 1
    categories = pd.Index(column.categories)
    if categorical:
        return pd.Categorical.from_codes(positions, categories)
    return pd.api.extensions.take(categories.values, positions, allow_fill=True)
