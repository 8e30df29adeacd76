"""A data frame as a source, so that it is read as the Parquet file of the same table would be."""

from typing import Any

import pandas as pd

from selearn.data.encoding import as_table
from selearn.data.frame_columns import holds_float32
from selearn.data.reading.source import Source
from selearn.data.values.stored import as_text, frame_cells
from selearn.errors import InputError


def open_frame(data: Any) -> Source:
    frame = pd.DataFrame(as_table(data))
    source = Source("data frame", list(map(str, frame.columns)), iter(()))
    batch = []
    for position, (name, series) in enumerate(frame.items()):
        if series.dtype.kind == "c":
            raise InputError(f"Complex data not supported: column {name!r}.")
        batch.append(frame_cells(series.array))
        if holds_float32(series.dtype):
            source.float32 |= {position}
        if isinstance(series.dtype, pd.CategoricalDtype):
            source.categorical |= {position}
            if series.cat.ordered:
                source.levels[position] = as_text(frame_cells(series.cat.categories.array)).to_pylist()
    source.batches = iter([batch])
    return source
