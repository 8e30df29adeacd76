"""One column of a data frame or array as cells: in training, and as a model's column says.

In training its pandas type decides its kind, except that text may hold dates. Categories stay as they are.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from selearn.data.column_encoder import ColumnEncoder
from selearn.data.schema import MISSING, Column, Notation
from selearn.data.values.stored import as_text, frame_cells, widened
from selearn.data.values.time_columns import Times, may_be_times, training_times
from selearn.data.values.words import looks_numeric
from selearn.errors import InputError

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}  # as pandas infers them
_TIMES = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}
_SHORT_COLUMN = 200  # up to here, finding a column's distinct values first does not pay
_FEW_WORDS, _FEW_NUMBERS = 3, 20  # with more words or no more numbers, a column may well be one of codes


def is_float32(dtype: Any) -> bool:
    return dtype.kind == "f" and getattr(dtype, "itemsize", 0) == 4


def holds_float32(dtype: Any) -> bool:
    return is_float32(dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype)


def frame_column(series: pd.Series) -> Any:
    """A numpy array of numbers or objects, or else a pandas array."""
    dtype = series.dtype
    if is_float32(dtype):
        return widened(series.to_numpy(np.float32, na_value=np.nan))
    if isinstance(dtype, pd.ArrowDtype):
        kind = dtype.pyarrow_dtype
        if pa.types.is_dictionary(kind):
            return pa.array(series).to_pandas().array
        if dtype.kind not in "iufb" and not pa.types.is_decimal(kind):  # pandas cannot list views or lists
            return frame_cells(series.array).to_pandas().array
    return series.values if isinstance(dtype, np.dtype) and dtype.kind not in "mM" else series.array


def learn_float32_column(name: str, cells: Any, is_forced: bool) -> tuple[Column, np.ndarray]:
    """`learn_column` for what `frame_column` made of float32, which the column remembers."""
    if isinstance(cells, pd.Categorical):
        cells = cells.rename_categories(widened(cells.categories.to_numpy(np.float32)))
    column, encoded = learn_column(name, cells, is_forced)
    return replace(column, float32=True), encoded


def as_categories(column: Column, series: pd.Series) -> tuple[Column, np.ndarray]:
    """A column that was read as something else, with each of its values as a category."""
    learned, codes = learn_column(column.name, frame_column(series), is_forced=True)
    return replace(learned, float32=column.float32, notation=column.notation), codes


def learn_column(name: str, cells: Any, is_forced: bool) -> tuple[Column, np.ndarray]:
    """Decide what kind of column this is, and encode it. `is_forced`: it is to hold categories."""
    kind, is_declared = cells.dtype.kind, type(cells) is pd.Categorical
    if kind in "iuf" and isinstance(cells, np.ndarray) and not is_forced:
        return number_column(name, cells)
    holds = pd.api.types.infer_dtype(cells) if kind == "O" and not is_declared else ""
    if kind == "c":
        raise InputError(f"Complex data not supported: column {name!r}.")
    are_times = (kind in "mM" or holds in _TIMES) and not (is_forced and holds == "period")
    if are_times and (times := training_times(frame_cells(cells), name)):
        if not is_forced:
            return time_column(name, times)
        stamps = pa.array(times.values, pa.timestamp("us", "UTC") if times.has_zone else None)
        cells = as_text(stamps).to_numpy(zero_copy_only=False)
    elif (kind in "iuf" or holds in _NUMBERS) and not is_forced:
        return number_column(name, known_cells(ColumnEncoder(Column(name)), cells))
    elif is_declared and cells.ordered and not is_forced:
        levels = tuple(map(stored_category, cells.categories.tolist()))
        if 0 < len(levels) == len(set(levels)):
            return ordinal_column(name, levels, cells.codes)
    codes, categories = factorize(cells, stored_category)
    may_be_dates = not (is_forced or is_declared) and may_be_times(categories)
    if may_be_dates and (times := training_times(frame_cells(cells), name)):
        if word := next(iter(times.words), None):
            warnings.warn(f"{name!r} has text such as {word[:40]!r}, which counts as missing.", stacklevel=5)
        return time_column(name, times)
    if not (is_forced or is_declared) and (word := _word_among_numbers(categories)) is not None:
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


def ordinal_column(name: str, levels: tuple[Any, ...], positions: np.ndarray) -> tuple[Column, np.ndarray]:
    """A gap's position is -1."""
    is_gap = positions < 0
    if not levels:
        return number_column(name, np.full(len(positions), np.nan))
    return Column(name, levels=levels, had_gaps=bool(is_gap.any())), np.where(is_gap, np.nan, positions)


def time_column(name: str, times: Times) -> tuple[Column, np.ndarray]:
    scale, had_gaps = times.scale(), bool(np.isnat(times.values).any())
    notation = Notation(words=tuple(times.words), **times.spelling._asdict())
    return Column(name, time=scale, had_gaps=had_gaps, notation=notation), times.cells(scale)


def number_column(name: str, numbers: np.ndarray) -> tuple[Column, np.ndarray]:
    highest = numbers.max(initial=0)
    if had_gaps := bool(highest != highest):
        if np.isnan(numbers).all():  # it may as well be text, so it takes any value later, and tells nothing
            return Column(name, (), had_gaps=True), np.full(len(numbers), MISSING, np.uint8)
        highest = np.nanmax(numbers)
    fractions = bool(highest <= 1 and np.fmin.reduce(numbers, initial=0) >= -1)
    return Column(name, had_gaps=had_gaps, fractions=fractions), numbers


def known_cells(encoder: ColumnEncoder, cells: Any) -> np.ndarray:
    """Hand a numpy or pandas array to the encoder, in the form that costs least to make of it."""
    if encoder.column.time is not None:
        return encoder.encode(frame_cells(cells))
    if encoder.column.kind == "number" and cells.dtype.kind in "iuf":
        is_plain = isinstance(cells, np.ndarray)
        return encoder.encode_numbers(cells if is_plain else cells.to_numpy(np.float64, na_value=np.nan))
    positions, values = _listed(cells, new_value)
    return encoder.encode_values([*values, None]).take(positions)


def new_value(value: Any) -> Any:
    """A value as `ColumnEncoder.encode_values` takes it."""
    if pd.isna(value) is True:
        return None
    return value if isinstance(value, Decimal) else plain_value(value)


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
