"""Parquet, whose columns have types of their own: one file, or a folder of them.

A value means what it would in any other format, however it was stored. Categories and their order are kept.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from selearn.data.reading.source import BATCH_CELLS, Source
from selearn.data.values.stored import as_text, frame_cells, plain_cells
from selearn.errors import InputError

Stored = tuple[pa.Schema, int, Iterable[pa.RecordBatch]]  # with the number of rows

_INT96_UNIT = "us"  # Spark's INT96 timestamps overflow in Arrow's default unit, which ends in the year 2262
# Folders whose files also hold deleted rows, by the log that says which rows count.
_LOGGED_TABLES = {
    "_delta_log": "a Delta Lake table",
    "metadata/*.metadata.json*": "an Apache Iceberg table",
    ".hoodie/hoodie.properties": "an Apache Hudi table",
    "snapshot/snapshot-[0-9]*": "an Apache Paimon table",
    "_spark_metadata": "the output of a Spark stream",
}


def open_parquet(path: Path) -> Source:
    with _refusing():
        schema, n_rows, batches = (_folder if path.is_dir() else _file)(path)
    pandas = schema.pandas_metadata or {}
    described = {column.get("field_name"): column for column in pandas.get("columns", [])}
    source = Source("Parquet", schema.names, iter(()), declared_rows=n_rows)
    periods = {}
    for position, field in enumerate(schema):
        column = described.get(field.name, {})
        # Parquet itself forgets that a column of numbers was a pandas Categorical.
        if pa.types.is_dictionary(field.type) or column.get("pandas_type") == "categorical":
            source.categorical |= {position}
            if getattr(field.type, "ordered", False) or (column.get("metadata") or {}).get("ordered"):
                source.levels[position] = []
        elif str(column.get("numpy_type")).startswith("period["):
            periods[position] = column["numpy_type"]
        if pa.types.is_float32(getattr(field.type, "value_type", field.type)):
            source.float32 |= {position}
        if field.name in pandas.get("index_columns", []):
            source.index |= {position}
    source.batches = _batches(batches, source.levels, periods)
    return source


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"This Parquet file cannot be read: {error}") from None


def _file(path: Path) -> Stored:
    file = pq.ParquetFile(pa.OSFile(str(path)), coerce_int96_timestamp_unit=_INT96_UNIT)
    return file.schema_arrow, file.metadata.num_rows, file.iter_batches(_batch_rows(file.schema_arrow))


def _folder(path: Path) -> Stored:
    """The files' rows in the order of their paths. A subfolder such as year=2024 adds a column."""
    import pyarrow.dataset as ds

    _check_no_log(path.resolve())
    parquet = ds.ParquetFileFormat(coerce_int96_timestamp_unit=_INT96_UNIT)
    try:
        dataset = ds.dataset(path, format=parquet, partitioning="hive")
        stored = [fragment.physical_schema for fragment in dataset.get_fragments()]
    except pa.ArrowInvalid as error:
        raise InputError(f"A folder is read only if it holds nothing but Parquet files. {error}") from None
    if not stored:
        raise InputError("This folder holds no Parquet file.")
    schema = pa.unify_schemas(stored, promote_options="permissive")  # or else the first file would decide
    for name in dataset.schema.names:
        if name not in schema.names:  # as text, which keeps the zeros of postcode=01056
            schema = schema.append(pa.field(name, pa.string()))
    keys = pa.schema([schema.field(name) for name in dataset.partitioning.schema.names])
    dataset = ds.dataset(path, schema, format=parquet, partitioning=ds.partitioning(keys, flavor="hive"))
    batches = dataset.to_batches(batch_size=_batch_rows(schema), batch_readahead=1, fragment_readahead=1)
    return schema, dataset.count_rows(), batches


def _check_no_log(folder: Path) -> None:
    """The folder may be such a table, hold one, or be a part of one."""
    for log, what in _LOGGED_TABLES.items():
        if any(folder.rglob(log)) or any(any(parent.glob(log)) for parent in folder.parents):
            raise InputError(
                f"These files belong to {what}, which is not supported: they may hold rows that were deleted "
                "or replaced. Open the table with its own tools, and save it as plain Parquet."
            )


def _batch_rows(schema: pa.Schema) -> int:
    return BATCH_CELLS // max(len(schema), 1)


def _batches(
    batches: Iterable[pa.RecordBatch], levels: dict[int, list[str]], periods: dict[int, str]
) -> Iterator[list[pa.Array]]:
    """Also fills in the `levels` of ordered columns."""
    # Parquet keeps the order only of text, so other values are sorted.
    unlisted: dict[int, list[pa.Array]] = {}
    with _refusing():
        for batch in batches:
            columns = batch.columns
            for position, known in levels.items():
                if pa.types.is_dictionary(columns[position].type):
                    found = as_text(plain_cells(columns[position].dictionary)).to_pylist()
                    known[:] = dict.fromkeys([*known, *found])
                else:
                    unlisted.setdefault(position, []).append(columns[position].unique().drop_null())
            yield [
                _period_starts(cells, periods[position]) if position in periods else plain_cells(cells)
                for position, cells in enumerate(columns)
            ]
        for position, parts in unlisted.items():
            values = pa.concat_arrays(parts)
            levels[position] = as_text(plain_cells(getattr(values, "storage", values).sort())).to_pylist()


def _period_starts(cells: pa.Array, dtype: str) -> pa.Array:
    """pandas stores a period, such as a month, as its number."""
    import pandas as pd

    numbers = getattr(cells, "storage", cells).fill_null(pd.NaT.value).to_numpy()
    return frame_cells(pd.arrays.PeriodArray(numbers, dtype=pd.api.types.pandas_dtype(dtype)))
