"""A data frame as a source, so that it is read as the Parquet file of the same table would be."""

from typing import Any

import pandas as pd
import pyarrow as pa

from selearn.data.encoding import as_table
from selearn.data.reading.parquet import _numbers_or_text
from selearn.data.reading.source import Source


def open_frame(data: Any) -> Source:
    frame = pd.DataFrame(as_table(data))
    columns = [cells for _, cells in frame.items()]
    categorical = frozenset(i for i, cells in enumerate(columns) if cells.dtype == "category")
    batch = [_numbers_or_text(_arrow(cells)) for cells in columns]
    return Source("data frame", list(map(str, frame.columns)), iter([batch]), categorical=categorical)


def _arrow(cells: pd.Series) -> pa.Array:
    try:
        array = pa.array(cells)
    except (pa.ArrowException, OverflowError):  # values of several types
        array = pa.array(cells.map(str, na_action="ignore").astype(object), pa.string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
