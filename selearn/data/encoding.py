"""From data frames and arrays to encoded tables, and to the rows that models predict from.

New values get the cells that `ColumnEncoder` gives. Two short cuts skip it where it would change nothing:
a table of plain numbers goes whole, and in a few rows each plain value is looked up by itself.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from selearn.data.column_encoder import ColumnEncoder
from selearn.data.frame_columns import (
    factorize,
    frame_column,
    holds_float32,
    is_float32,
    known_cells,
    learn_column,
    learn_float32_column,
    new_value,
    plain_value,
)
from selearn.data.schema import Column, Schema
from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.limits import MAX_CLASSES, MAX_COLUMNS, check_limit

_FEW_ROWS = 32  # up to here, looking up each cell is faster than a pass over each column
_LARGEST_NUMBER = 1e308  # a larger whole number has no float
_PLAIN_TYPES = {str, int, float, bool}
_SHORT_TABLE = 5000  # up to here, copying a column is faster than making a Series of it
_WHOLE_ARRAY_DTYPES = [np.dtype(kind) for kind in (np.float64, np.int64, np.bool_, np.object_)]


def encode_table(X: Any, y: Any, categorical_features: str | Sequence[str | int] | None = None) -> Table:
    """Numbers, times and ordered categories are numeric, unless named in `categorical_features`."""
    X = as_table(X)
    check_limit("Columns", X.shape[1], MAX_COLUMNS)
    if X.shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    names = _names(X)
    labels, classes = encode_labels(y)
    if len(labels) != len(X):
        raise InputError(f"X has {len(X)} rows, but y has {len(labels)} labels.")
    forced = chosen_positions(categorical_features, names)
    if isinstance(X, np.ndarray) and X.dtype.kind in "iuf" and not forced:
        has_gaps = np.isnan(X.max(axis=0)).tolist() if np.isnan(X.max(initial=0)) else [False] * len(names)
        columns = (Column(name, had_gaps=gaps) for name, gaps in zip(names, has_gaps, strict=True))
        return Table(Schema(tuple(columns), classes), X.T, labels)
    dtypes, encoded = _dtypes(X), []
    narrow = _float32_positions(X, dtypes)
    for i, cells in enumerate(_columns(X, dtypes)):
        encoded.append((learn_float32_column if i in narrow else learn_column)(names[i], cells, i in forced))
    is_numbered = isinstance(X, pd.DataFrame) and not has_names(X)
    schema = Schema(tuple(column for column, _ in encoded), classes, is_numbered)
    return Table(schema, [cells for _, cells in encoded], labels)


def encode_labels(y: Any) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Each label's position among the sorted classes, and those classes."""
    if not isinstance(y, pd.Series):
        y = np.asarray(y)
        if y.ndim != 1:
            raise InputError(f"y should be a 1d array, with one label a row, but its shape is {y.shape}.")
    codes, classes = factorize(frame_column(y) if isinstance(y, pd.Series) else y, _label)
    if not codes.all():
        raise InputError(
            f"y contains NaN or missing labels, first at position {codes.argmin()}. Drop those rows."
        )
    if any(isinstance(label, float) and not label.is_integer() for label in classes):
        raise InputError("Unknown label type: y holds continuous or infinite numbers, not classes.")
    check_limit("Classes in y", len(classes), MAX_CLASSES, "Is this a class column?")
    return codes.astype(np.int32) - 1, classes


def _label(value: Any) -> Any:
    """Predictions must equal the labels, so a label is never replaced by its text."""
    if isinstance(value, complex):
        raise InputError("Complex data not supported: y.")
    plain = plain_value(value)
    if isinstance(plain, bytes) or (isinstance(plain, str) and plain != value):
        fix = "y.str.decode('utf-8')" if isinstance(plain, bytes) else "y.astype(str)"
        raise InputError(
            f"Unknown label type: y holds {value!r}, but labels must be text, whole numbers or booleans. "
            f"Convert them first, as with {fix}."
        )
    return plain


def encode_rows(schema: Schema, X: Any, by_name: bool = True, model: str = "the model") -> np.ndarray:
    """Cells as the schema says.

    A data frame's columns are matched by name if `by_name` is true, and by number if the training frame's
    were numbered too. Otherwise they go by position, since the names of an array's columns are made up.
    """
    X = as_table(X)
    if isinstance(X, pd.DataFrame) and (labels := X.columns.tolist()) != schema.names:
        if by_name and has_names(X):
            X = X.iloc[:, _positions_of(schema, _names(X))]
        elif by_name or schema.is_numbered:
            names = list(map(str, labels)) if by_name else _names(X)
            if names != schema.names and set(schema.names) <= set(names):
                X = X.iloc[:, _positions_of(schema, names)]
    if X.shape[1] != (expected := len(schema.columns)):
        raise InputError(
            f"X has {X.shape[1]} features, but {model} is expecting {expected} features as input."
        )
    odd: list[str] = []
    rows = _encoded_rows(schema, X, odd)
    for warning in odd:
        warnings.warn(warning, stacklevel=4)
    if len(rows) > 1 and (empty := schema.empty_columns(rows)):  # in a lone row, a gap is just a gap
        warnings.warn(schema.empty_warning(empty), stacklevel=4)
    for column, warning in schema.lost_category_warnings(rows).items():
        if not schema.columns[column].had_gaps:  # or else any small batch with a gap would warn
            warnings.warn(warning, stacklevel=4)
    return rows


def _encoded_rows(schema: Schema, X: pd.DataFrame | np.ndarray, odd: list[str]) -> np.ndarray:
    """The encoders' warnings are added to `odd`."""
    dtypes = _dtypes(X)
    are_numbers = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes)
    may_go_whole = are_numbers or len(X) <= _FEW_ROWS
    as_stored = may_go_whole and (isinstance(X, np.ndarray) or all(map(_is_as_stored, dtypes)))
    if as_stored and are_numbers and schema.takes_numbers_as_they_are:
        return X.to_numpy(np.float64) if isinstance(X, pd.DataFrame) else X.astype(np.float64, copy=False)
    if as_stored and len(X) <= _FEW_ROWS and not schema.has_times:
        values = X.to_numpy(dtype=object) if isinstance(X, pd.DataFrame) else X
        rows = [
            [_one_cell(column, value, odd) for column, value in zip(schema.columns, row, strict=True)]
            for row in values.tolist()
        ]
        return np.array(rows, dtype=np.float64).reshape(X.shape)
    matrix = np.empty(X.shape, order="F")
    for into, column, cells in zip(matrix.T, schema.columns, _columns(X, dtypes, schema), strict=True):
        encoder = ColumnEncoder(column)
        into[:] = known_cells(encoder, cells)
        odd += encoder.warnings.values()
    return matrix


def _one_cell(column: Column, value: Any, odd: list[str]) -> float:
    """A category as training spelt it, a plain number and a gap need no encoder."""
    if (kind := type(value)) in _PLAIN_TYPES and (code := column.code_of.get(value)):
        return code
    if column.takes_numbers_as_they_are and (kind is float or (kind is int and abs(value) < _LARGEST_NUMBER)):
        return value
    if (value := new_value(value)) is None:
        return column.gap
    encoder = ColumnEncoder(column)
    (cell,) = encoder.encode_values([value])
    odd += encoder.warnings.values()
    return cell


def as_table(X: Any) -> pd.DataFrame | np.ndarray:
    if isinstance(X, pd.DataFrame):
        return X
    if X is None:
        raise InputError("X is None, but it should be a table.")
    if hasattr(X, "toarray"):
        raise InputError("X is sparse, and sparse input is not supported. Pass X.toarray().")
    if hasattr(X, "to_pandas"):  # Polars and Arrow tables keep their names and types this way
        return as_table(X.to_pandas())
    if isinstance(X, np.ma.MaskedArray):
        return pd.DataFrame(X).to_numpy()
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim != 2:
        raise InputError(
            f"X should be a 2D table with rows of one length, but its shape is {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    return array


def has_names(X: pd.DataFrame | np.ndarray) -> bool:
    """Whether the columns have names, as opposed to the numbers that pandas makes up."""
    return isinstance(X, pd.DataFrame) and X.columns.inferred_type != "integer"


def _names(X: pd.DataFrame | np.ndarray) -> list[str]:
    labels = range(X.shape[1]) if isinstance(X, np.ndarray) else X.columns.tolist()
    names = list(map(str if has_names(X) else "x{}".format, labels))
    if len(set(names)) < len(names):
        raise InputError(f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}.")
    return names


def _positions_of(schema: Schema, names: list[str]) -> list[int]:
    position = {name: i for i, name in enumerate(names)}
    if absent := [name for name in schema.names if name not in position]:
        listed = ", ".join(map(repr, absent[:10])) + (", ..." if len(absent) > 10 else "")
        raise InputError(f"X lacks columns that the model was fitted on: {listed}.")
    return [position[name] for name in schema.names]


def chosen_positions(chosen: str | Sequence[str | int] | None, names: list[str]) -> set[int]:
    if chosen == "all":
        return set(range(len(names)))
    position: dict[str | int, int] = {key: i for i, name in enumerate(names) for key in (name, i)}
    for column in chosen or ():
        if column not in position:
            raise InputError(
                f"X has no column {column!r}. {suggest(column, names)}", key="categorical_features"
            )
    return {position[column] for column in chosen or ()}


def _dtypes(X: pd.DataFrame | np.ndarray) -> list[Any]:
    dtypes = [X.dtype] if isinstance(X, np.ndarray) else X.dtypes.tolist()
    return list({id(dtype): dtype for dtype in dtypes}.values())  # pandas' types are slow to hash


def _float32_positions(X: pd.DataFrame | np.ndarray, dtypes: list[Any]) -> set[int]:
    """Only in a data frame, since an array's float32 is used as it is."""
    if isinstance(X, np.ndarray) or not any(map(holds_float32, dtypes)):
        return set()
    return {position for position, dtype in enumerate(X.dtypes) if holds_float32(dtype)}


def _columns(X: pd.DataFrame | np.ndarray, dtypes: list[Any], schema: Schema | None = None) -> list[Any]:
    """`schema` is that of a fitted model."""
    if isinstance(X, np.ndarray):
        return [pd.array(cells) for cells in X.T] if X.dtype.kind in "mM" else list(X.T)
    # Making a Series of each column can cost more than encoding it.
    if (
        len(X) <= _SHORT_TABLE
        and len(dtypes) == 1
        and any(dtypes[0] is dtype for dtype in _WHOLE_ARRAY_DTYPES)
    ):
        return list(np.ascontiguousarray(X.to_numpy().T))
    if schema is None:
        return [frame_column(series) for _, series in X.items()]
    # A column that knows of float32 widens it itself, and once is enough.
    return [
        series.values if own.float32 and series.dtype == np.float32 else frame_column(series)
        for own, (_, series) in zip(schema.columns, X.items(), strict=True)
    ]


def _is_as_stored(dtype: Any) -> bool:
    """Whether the values need no conversion. An array's float32 gets none, so that it is never copied."""
    return not is_float32(dtype) and type(dtype) is not pd.ArrowDtype
