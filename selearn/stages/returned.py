"""Checking the labels and cells that a user's noise model or filter returns."""

from typing import Any

import numpy as np
import pandas as pd

from selearn.data.encoding import encode_rows
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.stages.user_code import Part


def one_per_row(returned: Any, n_rows: int, what: str, part: Part) -> np.ndarray:
    """`what` names the values in messages, in the plural."""
    returned = _in_row_order(returned, n_rows)
    with part.running():
        values = np.asarray(returned, dtype=object if isinstance(returned, list | tuple) else None)
    if values.ndim == 0:
        raise part.error(f"returned {returned!r:.60}, not {what} for {n_rows:,} rows")
    if values.ndim > 1:
        raise part.error(f"returned {what} of shape {values.shape}, not one for each of {n_rows:,} rows")
    if len(values) != n_rows:
        raise part.error(f"returned {len(values):,} {what} for {n_rows:,} rows")
    return values


def returned_labels(returned: Any, classes: tuple[Any, ...], n_rows: int, part: Part) -> np.ndarray:
    """Each label's position among the classes."""
    values, label_of = one_per_row(returned, n_rows, "labels", part), {c: i for i, c in enumerate(classes)}
    with part.running():
        labels = np.array([label_of.get(value, -1) for value in values.tolist()], np.int32)
    if labels.min(initial=0) < 0:
        listed = ", ".join(map(repr, classes[:10])) + (", ..." if len(classes) > 10 else "")
        unknown = values.tolist()[labels.argmin()]
        raise part.error(f"returned the unknown class {unknown!r:.60}; the classes are {listed}")
    return labels


def returned_columns(returned: Any, table: Table, part: Part) -> np.ndarray:
    """The cells, encoded as (columns, rows)."""
    shape, found = (len(table), len(table.schema.columns)), getattr(returned, "shape", None)
    if found != shape:
        what = f"features of shape {found}" if found else f"a {type(returned).__name__} as features"
        raise part.error(f"returned {what}, where X has the shape {shape}")
    try:
        columns = np.ascontiguousarray(encode_rows(table.schema, _in_row_order(returned, len(table))).T)
    except InputError as error:
        raise part.error(f"returned features that do not match X: {error}") from None
    for column, cells, before in zip(table.schema.columns, columns, table.columns, strict=True):
        if column.categories is not None and ((cells == column.unseen) & (before != cells)).any():
            raise part.error(f"put a value into the column {column.name!r} that is none of its categories")
    return columns


def _in_row_order(returned: Any, n_rows: int) -> Any:
    """As everywhere in pandas, the index says which row a value belongs to, if it names every row."""
    if isinstance(returned, pd.Series | pd.DataFrame) and len(returned) == n_rows:
        rows = pd.RangeIndex(n_rows)
        if not returned.index.equals(rows) and rows.isin(returned.index).all():
            return returned.loc[rows]
    return returned
