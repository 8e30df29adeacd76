"""Parquet, whose columns have types of their own."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from selearn.data.reading.source import BATCH_CELLS, Source
from selearn.errors import InputError


def open_parquet(path: Path) -> Source:
    try:
        file = pq.ParquetFile(pa.OSFile(str(path)))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"This Parquet file cannot be read: {error}") from None
    fields = list(file.schema_arrow)
    pandas = file.schema_arrow.pandas_metadata or {}
    described = pandas.get("columns", [])
    # Parquet itself forgets that a column of integers was a pandas Categorical.
    coded = {column["field_name"] for column in described if column["pandas_type"] == "categorical"}
    categorical = frozenset(
        position
        for position, field in enumerate(fields)
        if field.name in coded or pa.types.is_dictionary(field.type)
    )
    names = [field.name for field in fields]
    index = frozenset(
        position for position, name in enumerate(names) if name in pandas.get("index_columns", [])
    )
    rows = file.metadata.num_rows
    return Source("Parquet", names, _batches(file), categorical=categorical, index=index, declared_rows=rows)


def _batches(file: pq.ParquetFile) -> Iterator[list[pa.Array]]:
    try:
        for batch in file.iter_batches(BATCH_CELLS // max(len(file.schema_arrow), 1)):
            yield [_numbers_or_text(cells) for cells in batch.columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"This Parquet file cannot be read: {error}") from None


def _numbers_or_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_integer(cells.type):
        return cells
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64())
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    try:
        return cells.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and bytes
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
