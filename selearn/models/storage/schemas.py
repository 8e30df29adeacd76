"""The parts of a model file that describe its table: the schema, and how the training file was written."""

import math
from dataclasses import asdict, replace
from typing import Any, get_args

from selearn.data.reading import Conventions
from selearn.data.schema import Column, Schema, TimeKind, TimeScale
from selearn.data.times import EARLIEST_YEARS, POSIX_EARLIEST_YEAR
from selearn.limits import MAX_CLASSES, MAX_COLUMNS, check_limit
from selearn.models.storage.arrays import require

Record = dict[str, Any]

_FLAGS = ("had_gaps", "fractions", "float32", "legacy")  # written only where true
_AS_IN_VERSION_2: Record = {"earliest_year": POSIX_EARLIEST_YEAR, "guesses": True}


def schema_record(schema: Schema) -> Record:
    columns = list(map(_column_record, schema.columns))
    return {"columns": columns, "classes": schema.classes, "is_numbered": schema.is_numbered}


def _column_record(column: Column) -> Record:
    record: Record = {"name": column.name, "kind": column.kind, "categories": _strict(column.categories)}
    if column.levels is not None:
        record["levels"] = _strict(column.levels)
    if column.time is not None:
        record |= asdict(column.time)
    return record | {flag: True for flag in _FLAGS if getattr(column, flag)}


def _strict(values: tuple[Any, ...] | None) -> list[Any] | None:
    """JSON has no infinity."""
    if values is None:
        return None
    return [{"number": str(value)} if value in (math.inf, -math.inf) else value for value in values]


def read_schema(record: Record) -> Schema:
    check_limit("Columns", len(record["columns"]), MAX_COLUMNS)
    check_limit("Classes", len(record["classes"]), MAX_CLASSES)
    schema = Schema(tuple(map(read_column, record["columns"])), _values(record["classes"]))
    require(schema.columns and schema.classes, "it has no columns or no classes")
    require(all(isinstance(name, str) for name in _values(schema.names)), "a column's name is not text")
    # Format version 1 shows a frame's numbers only where they differ from an array's positions.
    is_numbered = schema.names != [f"x{position}" for position in range(len(schema.columns))]
    return replace(schema, is_numbered=record.get("is_numbered", is_numbered) is True)


def read_column(record: Record) -> Column:
    categories = None if record["categories"] is None else _values(record["categories"])
    if "kind" not in record:  # format version 1
        return Column(record["name"], categories, legacy=True)
    kind, time = record["kind"], None
    if kind in get_args(TimeKind):
        record = _AS_IN_VERSION_2 | record
        gaps, earliest_year = _values(record["gaps"]), record["earliest_year"]
        time = TimeScale(
            kind, record["has_zone"], record["day_first"], gaps, earliest_year, record["guesses"] is True
        )
        require(
            isinstance(time.has_zone, bool)
            and isinstance(time.day_first, bool | None)
            and (earliest_year is None or (type(earliest_year) is int and earliest_year in EARLIEST_YEARS))
            and all(isinstance(gap, str) for gap in time.gaps),
            "a column of times has the wrong form",
        )
    levels = _values(record["levels"]) if kind == "ordinal" else None
    flags = {flag: record.get(flag) is True for flag in _FLAGS}
    column = Column(record["name"], categories, time=time, levels=levels, **flags)
    require(column.kind == kind and levels != (), "a column's kind is unknown, or does not suit its values")
    return column


def _values(values: Any) -> tuple[Any, ...]:
    if isinstance(values, list) and dict in map(type, values):
        infinities = {"inf": math.inf, "-inf": -math.inf}
        values = [infinities[value["number"]] if isinstance(value, dict) else value for value in values]
    plain = isinstance(values, list) and set(map(type, values)) <= {str, int, float, bool}
    require(plain and len(set(values)) == len(values), "its names, categories or classes are not distinct")
    return tuple(values)


def read_conventions(record: dict[str, Any], features: list[str]) -> Conventions:
    found = Conventions(**{"guesses": True, **record})  # format version 2 lacks this key
    lists = [found.columns, found.missing or [], list(found.units.values()), *found.words.values()]
    require(
        all(isinstance(texts, list) and all(isinstance(text, str) for text in texts) for texts in lists)
        and isinstance(found.target, str | None)
        and isinstance(found.missing, list | None)
        and isinstance(found.header, bool)
        and isinstance(found.guesses, bool)
        and all(isinstance(largest, int | float) for largest in found.percentages.values())
        and found.decimal in (None, ".", ",")
        and (not found.columns or set(features) <= set(found.columns) - {found.target}),
        "its record of the training file has the wrong form",
    )
    return found
