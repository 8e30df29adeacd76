"""One column of a data frame or array as cells: in training, and as a model's column says."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from selearn.data.cells import MISSING_NUMBERS, as_text, looks_numeric
from selearn.data.schema import MISSING, Column, reading
from selearn.data.stored_values import frame_cells, widened
from selearn.data.time_columns import TimeEncoder, Times, may_be_times, training_times
from selearn.errors import InputError

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}  # as pandas infers them
_TIMES = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}
_SHORT_COLUMN = 200  # up to here, finding a column's distinct values first does not pay
_FEW_WORDS, _FEW_NUMBERS = 3, 20  # with more words or no more numbers, a column may well be one of codes


def is_float32(dtype: Any) -> bool:
    return dtype.kind == "f" and getattr(dtype, "itemsize", 0) == 4


def holds_float32(dtype: Any) -> bool:
    return is_float32(dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype)


def frame_column(series: pd.Series, legacy: bool = False) -> Any:
    """A numpy array of numbers or objects, or else a pandas array."""
    dtype = series.dtype
    if is_float32(dtype) and not legacy:
        return widened(series.to_numpy(np.float32, na_value=np.nan))
    if isinstance(dtype, pd.ArrowDtype) and not legacy:
        kind = dtype.pyarrow_dtype
        if pa.types.is_dictionary(kind):
            return pa.array(series).to_pandas().array
        if dtype.kind not in "iufb" and not pa.types.is_decimal(kind):  # pandas cannot list views or lists
            return frame_cells(series.array).to_pandas().array
    return series.values if isinstance(dtype, np.dtype) and dtype.kind not in "mM" else series.array


def learn_float32_column(name: str, cells: Any, as_categories: bool) -> tuple[Column, np.ndarray]:
    """`learn_column` for what `frame_column` made of float32, which the column remembers."""
    if isinstance(cells, pd.Categorical):
        cells = cells.rename_categories(widened(cells.categories.to_numpy(np.float32)))
    column, encoded = learn_column(name, cells, as_categories)
    return replace(column, float32=True), encoded


def learn_column(name: str, cells: Any, as_categories: bool) -> tuple[Column, np.ndarray]:
    """Decide what kind of column this is, and encode it."""
    kind, is_declared = cells.dtype.kind, type(cells) is pd.Categorical
    if kind in "iuf" and isinstance(cells, np.ndarray) and not as_categories:
        return _number_column(name, cells)
    holds = pd.api.types.infer_dtype(cells) if kind == "O" and not is_declared else ""
    if kind == "c":
        raise InputError(f"Complex data not supported: column {name!r}.")
    are_times = (kind in "mM" or holds in _TIMES) and not (as_categories and holds == "period")
    if are_times and (times := training_times(frame_cells(cells), name)):
        if not as_categories:
            return _time_column(name, times)
        stamps = pa.array(times.values, pa.timestamp("us", "UTC") if times.has_zone else None)
        cells = as_text(stamps).to_numpy(zero_copy_only=False)
    elif (kind in "iuf" or holds in _NUMBERS) and not as_categories:
        return _number_column(name, known_cells(Column(name), cells))
    elif is_declared and cells.ordered and not as_categories:
        levels = tuple(map(stored_category, cells.categories.tolist()))
        if 0 < len(levels) == len(set(levels)):
            positions = np.where(cells.codes < 0, np.nan, cells.codes)
            return Column(name, levels=levels, had_gaps=bool(np.any(cells.codes < 0))), positions
    codes, categories = factorize(cells, stored_category)
    may_be_dates = not (as_categories or is_declared) and may_be_times(categories)
    if may_be_dates and (times := training_times(frame_cells(cells), name)):
        if word := next(iter(times.words), None):
            warnings.warn(f"{name!r} has text such as {word[:40]!r}, which counts as missing.", stacklevel=5)
        return _time_column(name, times)
    if not (as_categories or is_declared) and (word := _word_among_numbers(categories)) is not None:
        raise InputError(
            f"The column {name!r} holds numbers, but also {word[:40]!r}. Convert it with "
            "`pandas.to_numeric`, or name it in `categorical_features` if its numbers are codes."
        )
    return Column(name, categories, had_gaps=bool(np.count_nonzero(codes) < len(codes))), codes


def _word_among_numbers(values: tuple[Any, ...]) -> str | None:
    """Text such as "?" that alone keeps a column from being numeric, and so would cost it its order."""
    words = []
    for value in values:
        if isinstance(value, str) and not looks_numeric(value.strip()):
            words.append(value)
            if len(words) > _FEW_WORDS:
                return None
    return words[0] if words and len(values) - len(words) > _FEW_NUMBERS else None


def _time_column(name: str, times: Times) -> tuple[Column, np.ndarray]:
    scale = times.scale()
    return Column(name, time=scale, had_gaps=bool(np.isnat(times.values).any())), times.cells(scale)


def _number_column(name: str, numbers: np.ndarray) -> tuple[Column, np.ndarray]:
    highest = numbers.max(initial=0)
    if had_gaps := bool(highest != highest):
        if np.isnan(numbers).all():  # it may as well be text, so it takes any value later, and tells nothing
            return Column(name, (), had_gaps=True), np.full(len(numbers), MISSING, np.uint8)
        highest = np.nanmax(numbers)
    fractions = bool(highest <= 1 and np.fmin.reduce(numbers, initial=0) >= -1)
    return Column(name, had_gaps=had_gaps, fractions=fractions), numbers


def known_cells(column: Column, cells: Any) -> np.ndarray:
    """The cells that a model's column has for these values."""
    if column.time is not None:
        encoder = TimeEncoder(column, getattr(column, "gaps", MISSING_NUMBERS))
        encoded = encoder.encode(frame_cells(cells))
        for warning in encoder.warnings.values():
            warnings.warn(warning, stacklevel=5)
        return encoded
    if column.kind == "number" and cells.dtype.kind in "iuf":
        is_plain = isinstance(cells, np.ndarray)
        return column.from_numbers(cells if is_plain else cells.to_numpy(dtype=np.float64, na_value=np.nan))
    codes, values = _listed(cells, partial(_known_value, column))
    found = [column.code_of.get(value) or known_cell(column, value) for value in values]
    return np.array([*found, np.nan if column.categories is None else MISSING], float).take(codes)


def known_cell(column: Column, value: Any) -> float:
    if type(value) is not str:
        if pd.isna(value) is True:
            return np.nan if column.categories is None else MISSING
        value = _known_value(column, value)
    return column.cell(value)


def _known_value(column: Column, value: Any) -> Any:
    """A decimal is a number and not its text, so that 7.50 finds the category 7.5."""
    if isinstance(value, Decimal) and not column.legacy and str(value) not in column.code_of:
        return reading(str(value))
    return plain_value(value)


def factorize(cells: Any, convert: Callable[[Any], Any]) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Each cell's code, and the sorted categories."""
    codes, values = _listed(cells, convert)
    categories = tuple(sorted(set(values) - {None}, key=lambda value: (isinstance(value, str), value)))
    code_of = {category: code for code, category in enumerate((None, *categories))}
    recoded = [*map(code_of.__getitem__, values), MISSING]
    return np.array(recoded, dtype=np.min_scalar_type(len(categories) + 1)).take(codes), categories


def _listed(cells: Any, convert: Callable[[Any], Any]) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position in a list of converted values. A missing one is at -1, or is None."""
    if type(cells) is pd.Categorical:  # its own factorize takes five times as long
        is_used = np.zeros(len(cells.categories) + 1, bool)
        is_used[cells.codes] = True
        pairs = zip(cells.categories.tolist(), is_used.tolist(), strict=False)
        return cells.codes, [convert(value) if used else None for value, used in pairs]
    if isinstance(cells, pd.arrays.ArrowStringArray):  # pandas' own wrapping would triple the time
        texts = cells.__arrow_array__()
        if len(texts) <= _SHORT_COLUMN:
            return np.arange(len(texts)), texts.to_pylist()
        coded = (texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()).dictionary_encode()
        codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
        return codes.to_numpy(), coded.dictionary.to_pylist()
    try:
        codes, values = pd.factorize(cells) if isinstance(cells, np.ndarray) else cells.factorize()
    except TypeError:  # a cell such as a list has no hash
        is_gap = pd.isna(cells).tolist()
        plain = [None if gap else convert(cell) for cell, gap in zip(cells, is_gap, strict=True)]
        codes, values = pd.factorize(np.array(plain, dtype=object))
    found = np.asarray(values, dtype=object).tolist()
    return codes, [value if type(value) is str else convert(value) for value in found]


def plain_value(value: Any) -> Any:
    """Text, bytes, a number or a boolean. Anything else is known by its text."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or type(value) in (str, bytes, int, float, bool) else str(value)


def stored_category(value: Any) -> Any:
    """A value that a model file can hold."""
    value = plain_value(value)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
