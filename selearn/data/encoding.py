"""From data frames and arrays to encoded tables, and to the rows that models predict from."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from selearn.data.schema import MISSING, Column, Schema
from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.limits import MAX_CLASSES, MAX_COLUMNS, check_limit

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}  # as pandas infers them
_TIMES = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}
_FEW_ROWS = 32  # up to here, looking up each cell is faster than a pass over each column
_SHORT_COLUMN = 200  # up to here, finding a column's distinct values first does not pay


def encode_table(X: Any, y: Any, categorical_features: str | Sequence[str | int] | None = None) -> Table:
    """Numbers stay numeric unless named in `categorical_features`; text, booleans and categories do not."""
    X = as_table(X)
    check_limit("Columns", X.shape[1], MAX_COLUMNS)
    if X.shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    names = _names(X)
    labels, classes = encode_labels(y)
    if len(labels) != len(X):
        raise InputError(f"X has {len(X)} rows, but y has {len(labels)} labels.")
    forced = _positions(categorical_features, names)
    if isinstance(X, np.ndarray) and X.dtype.kind in "iuf" and not forced:
        return Table(Schema(tuple(map(Column, names)), classes), X.T, labels)
    encoded = [_encode_column(names[i], cells, i in forced) for i, cells in enumerate(_columns(X))]
    schema = Schema(tuple(column for column, _ in encoded), classes)
    return Table(schema, [cells for _, cells in encoded], labels)


def encode_labels(y: Any) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Each label's position among the sorted classes, and those classes."""
    if not isinstance(y, pd.Series):
        y = np.asarray(y)
        if y.ndim != 1:
            raise InputError(f"y should be a 1d array, with one label a row, but its shape is {y.shape}.")
    codes, classes = _factorize(y.array if isinstance(y, pd.Series) else y)
    if not codes.all():
        raise InputError(
            f"y contains NaN or missing labels, first at position {codes.argmin()}. Drop those rows."
        )
    if any(isinstance(label, float) and not label.is_integer() for label in classes):
        raise InputError("Unknown label type: y holds continuous or infinite numbers, not classes.")
    check_limit("Classes in y", len(classes), MAX_CLASSES, "Is this a class column?")
    return codes.astype(np.int32) - 1, classes


def encode_rows(schema: Schema, X: Any, by_name: bool = True, model: str = "the model") -> np.ndarray:
    """Cells as the schema says.

    A data frame's columns are matched by name if it has all the schema's, or has names and `by_name` is true.
    """
    X = as_table(X)
    if isinstance(X, pd.DataFrame) and X.columns.tolist() != schema.names:
        names = _names(X)
        if (by_name and has_names(X)) or set(schema.names) <= set(names):
            X = X.iloc[:, _positions_of(schema, names)]
    if X.shape[1] != (expected := len(schema.columns)):
        raise InputError(
            f"X has {X.shape[1]} features, but {model} is expecting {expected} features as input."
        )
    if len(schema.numeric_columns) == len(schema.columns) and _is_plain_numbers(X):
        return X.to_numpy(np.float64) if isinstance(X, pd.DataFrame) else X.astype(np.float64, copy=False)
    if len(X) <= _FEW_ROWS:
        cells = X.to_numpy(dtype=object) if isinstance(X, pd.DataFrame) else X
        rows = [list(map(_encode_cell, schema.columns, row)) for row in cells.tolist()]
        return np.array(rows, dtype=np.float64).reshape(X.shape)
    matrix = np.empty(X.shape, order="F")
    for into, column, cells in zip(matrix.T, schema.columns, _columns(X), strict=True):
        into[:] = _encode_known(column, cells)
    return matrix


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
    return isinstance(X, pd.DataFrame) and X.columns.dtype.kind not in "iu"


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


def _positions(chosen: str | Sequence[str | int] | None, names: list[str]) -> set[int]:
    if chosen == "all":
        return set(range(len(names)))
    position: dict[str | int, int] = {key: i for i, name in enumerate(names) for key in (name, i)}
    for column in chosen or ():
        if column not in position:
            raise InputError(f"categorical_features: X has no column {column!r}. {suggest(column, names)}")
    return {position[column] for column in chosen or ()}


def _columns(X: pd.DataFrame | np.ndarray) -> list[Any]:
    if isinstance(X, np.ndarray):
        return list(X.T)
    if hasattr(X, "_iter_column_arrays"):  # private, but a Series for each column costs more than encoding it
        return list(X._iter_column_arrays())
    return [cells.values if isinstance(cells.dtype, np.dtype) else cells.array for _, cells in X.items()]


def _is_plain_numbers(X: pd.DataFrame | np.ndarray) -> bool:
    dtypes = [X.dtype] if isinstance(X, np.ndarray) else set(X.dtypes.tolist())
    return all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes)


def _encode_column(name: str, cells: Any, as_categories: bool) -> tuple[Column, np.ndarray]:
    kind = cells.dtype.kind
    holds = pd.api.types.infer_dtype(cells) if kind == "O" and not isinstance(cells, pd.Categorical) else ""
    if kind == "c":
        raise InputError(f"Complex data not supported: column {name!r}.")
    if kind in "mM" or holds in _TIMES:
        raise InputError(f"Column {name!r} holds dates or times. Convert it to numbers or to text.")
    if (kind in "iuf" or holds in _NUMBERS) and not as_categories:
        return Column(name), _numbers(name, cells)
    codes, categories = _factorize(cells)
    return Column(name, categories), codes


def _numbers(name: str, cells: Any) -> np.ndarray:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        return cells
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    codes, values = _listed(cells)
    return np.array([np.nan if value is None else _number(name, value) for value in (*values, None)])[codes]


def _listed(cells: Any) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position in a list of plain Python values. A missing one is at -1, or is None."""
    if isinstance(cells, pd.arrays.ArrowStringArray):  # pandas' own wrapping would triple the time
        texts = cells.__arrow_array__()
        if len(texts) <= _SHORT_COLUMN:
            return np.arange(len(texts)), texts.to_pylist()
        coded = texts.combine_chunks().dictionary_encode()
        codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
        return codes.to_numpy(), coded.dictionary.to_pylist()
    try:
        codes, values = pd.factorize(cells) if isinstance(cells, np.ndarray) else cells.factorize()
    except TypeError:  # a cell such as a list has no hash
        codes, values = pd.factorize(np.array([_plain(cell) for cell in cells], dtype=object))
    found = np.asarray(values, dtype=object).tolist()
    return codes, [value if type(value) is str else _plain(value) for value in found]


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or type(value) in (str, int, float, bool) else str(value)


def _factorize(cells: Any) -> tuple[np.ndarray, tuple[Any, ...]]:
    codes, values = _listed(cells)
    categories = tuple(sorted(set(values) - {None}, key=lambda value: (isinstance(value, str), value)))
    code_of = {category: code for code, category in enumerate((None, *categories))}
    recoded = [*map(code_of.__getitem__, values), MISSING]
    return np.array(recoded, dtype=np.min_scalar_type(len(categories) + 1))[codes], categories


def _encode_known(column: Column, cells: Any) -> np.ndarray:
    if column.categories is None:
        return _numbers(column.name, cells)
    codes, values = _listed(cells)
    encoded = [column.code_of.get(value) or _encode_cell(column, value) for value in values]
    return np.array([*encoded, MISSING], float)[codes]


def _encode_cell(column: Column, cell: Any) -> float:
    if type(cell) is not str and pd.isna(cell) is True:
        return np.nan if column.categories is None else MISSING
    return _number(column.name, cell) if column.categories is None else column.code(_plain(cell))


def _number(name: str, cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"Column {name!r} is numeric in the model, but holds {cell!r}.") from None
