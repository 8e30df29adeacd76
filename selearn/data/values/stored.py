"""Taking values out of their storage types, so that a value does not depend on how it was stored.

Whatever a file or data frame holds becomes an Arrow array of text, whole numbers, float64, or
timestamps or durations in microseconds.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.values.times import duration_text, moment_text
from selearn.data.values.words import number_text, tidy

Cells: TypeAlias = pa.Array | pa.ChunkedArray

# By float32 exponent: the finest power of ten whose steps are no finer than that exponent's own.
_DECIMAL_SCALES = 10.0 ** np.floor((150 - np.arange(256)) * np.log10(2)).clip(0, 22)
_BLOCK = 2**14  # cells, which stay in the processor's cache from one step to the next


def plain_cells(cells: pa.Array) -> pa.Array:
    """Any Arrow array, as one of the types that the rest of the reader takes."""
    if pa.types.is_dictionary(cells.type):
        return plain_cells(cells.dictionary).take(cells.indices)
    kind = cells.type
    if pa.types.is_integer(kind):
        return cells
    if pa.types.is_boolean(kind):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_float32(kind):
        return pa.array(widened(cells.to_numpy(zero_copy_only=False)))
    if pa.types.is_decimal(kind):  # Arrow's direct cast makes 0.35000000000000003 of 0.35
        return cells.cast(pa.string()).cast(pa.float64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us", "UTC" if getattr(kind, "tz", None) else None), safe=False)
    if pa.types.is_duration(kind):
        return cells.cast(pa.duration("us"), safe=False)
    if pa.types.is_time(kind):
        return cells.cast(pa.time64("us"), safe=False).view(pa.duration("us"))
    if pa.types.is_floating(kind):
        return cells.cast(pa.float64())
    try:
        return cells.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and bytes that are no text
        return _as_text(cells.to_pylist())


def frame_cells(cells: Any) -> pa.Array:
    """`plain_cells` of a numpy or pandas array."""
    import pandas as pd

    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.to_timestamp()
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.to_dense()
    if isinstance(cells, pd.Categorical):
        return frame_cells(cells.categories.array).take(pa.array(cells.codes, mask=cells.codes < 0))
    if isinstance(cells, pd.arrays.NumpyExtensionArray) and not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.to_numpy()
    # Arrow would give Python objects the type of the first, and so cut the clock or the zone off others.
    if cells.dtype.kind == "O" and not isinstance(cells.dtype, pd.StringDtype | pd.ArrowDtype):
        cells = np.asarray(cells, dtype=object)
        if pd.api.types.infer_dtype(cells) not in ("string", "bytes"):
            return _as_text([None if gap else cell for cell, gap in zip(cells, pd.isna(cells), strict=True)])
    array = pa.array(cells, from_pandas=True)
    return plain_cells(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)


def _as_text(values: list[Any]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def restored(numbers: np.ndarray) -> np.ndarray:
    """`widened` for every number that is exactly a float32, although it may have been copied to a float64."""
    if numbers.dtype == np.float32:
        return widened(numbers)
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32)
    is_narrow, wide = narrow == numbers, numbers.astype(np.float64)
    wide[is_narrow] = widened(narrow[is_narrow])
    return wide


def widened(numbers: np.ndarray) -> np.ndarray:
    """float32 as float64, with the short decimal that was stored: 0.35, and not 0.3499999940395355."""
    flat = numbers.ravel()
    wide = flat.astype(np.float64)
    for start in range(0, len(flat), _BLOCK):
        narrow, into = flat[start : start + _BLOCK], wide[start : start + _BLOCK]
        scales = _DECIMAL_SCALES.take((narrow.view(np.uint32) >> 23).astype(np.uint8))
        short = np.rint(into * scales) / scales
        into[:] = np.where(short.astype(np.float32) == narrow, short, into)
    return wide.reshape(numbers.shape)


def is_time(cells: Cells) -> bool:
    return pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type)


def chunks_of(cells: Cells) -> list[pa.Array]:
    return cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]


def as_text(cells: Cells) -> Cells:
    if not is_time(cells) and not pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    texts, codes = distinct(cells)
    return pa.array([text or None for text in texts], pa.string()).take(codes)


def distinct(cells: Cells) -> tuple[list[str], np.ndarray]:
    """The column's tidy values in order of appearance, and each cell's position among them."""
    spell: Callable[[Any], str] = number_text if pa.types.is_floating(cells.type) else str
    if is_time(cells):
        is_duration = pa.types.is_duration(cells.type)
        spell = duration_text if is_duration else partial(moment_text, has_zone=cells.type.tz is not None)
        cells = cells.cast(pa.int64())
    coded = pc.dictionary_encode(cells, null_encoding="encode")
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    positions: dict[str, int] = {}
    merged = [
        positions.setdefault("" if value is None else tidy(spell(value)), len(positions))
        for value in coded.dictionary.to_pylist()
    ]
    codes = coded.indices.to_numpy()
    return list(positions), codes if len(positions) == len(merged) else np.array(merged, np.int32).take(codes)
