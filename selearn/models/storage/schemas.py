"""The parts of a model file that describe its table: the schema, and how the training file was written."""

import math
from dataclasses import asdict, replace
from typing import Any, get_args

from selearn.data.reading import Conventions
from selearn.data.schema import Column, Notation, Schema, TimeKind, TimeScale
from selearn.data.values.times import EARLIEST_YEARS
from selearn.limits import MAX_CLASSES, MAX_COLUMNS, check_limit
from selearn.models.storage.arrays import require

Record = dict[str, Any]

_FLAGS = ("had_gaps", "fractions", "float32")  # written only where true
_PLAIN = asdict(Notation())


def schema_record(schema: Schema) -> Record:
    columns = list(map(_column_record, schema.columns))
    return {"columns": columns, "classes": schema.classes, "is_numbered": schema.is_numbered}


def _column_record(column: Column) -> Record:
    record: Record = {"name": column.name, "kind": column.kind, "categories": _strict(column.categories)}
    if column.levels is not None:
        record["levels"] = _strict(column.levels)
    if column.time is not None:
        record |= asdict(column.time)
    record |= {flag: True for flag in _FLAGS if getattr(column, flag)}
    notation = {key: value for key, value in vars(column.notation).items() if value != _PLAIN[key]}
    return record | {"notation": notation}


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
    return replace(schema, is_numbered=record["is_numbered"] is True)


def read_column(record: Record) -> Column:
    kind, time = record["kind"], None
    categories = None if record["categories"] is None else _values(record["categories"])
    if kind in get_args(TimeKind):
        time = TimeScale(kind, record["has_zone"])
        require(isinstance(time.has_zone, bool), "a column of times has the wrong form")
    levels = _values(record["levels"]) if kind == "ordinal" else None
    flags = {flag: record.get(flag) is True for flag in _FLAGS}
    notation = _read_notation(record["notation"])
    column = Column(record["name"], categories, time=time, levels=levels, notation=notation, **flags)
    require(column.kind == kind and levels != (), "a column's kind is unknown, or does not suit its values")
    return column


def _read_notation(record: Record) -> Notation:
    values: Record = {key: tuple(own) if isinstance(own, list) else own for key, own in record.items()}
    found = Notation(**values)
    lists = [() if found.missing is None else found.missing, found.words, found.misread, (found.unit,)]
    year = found.earliest_year
    require(
        all(isinstance(texts, tuple) and all(isinstance(text, str) for text in texts) for texts in lists)
        and isinstance(found.is_lenient, bool)
        and isinstance(found.keep_case, bool)
        and found.decimal in (None, ".", ",")
        and isinstance(found.largest_percentage, int | float | None)
        and isinstance(found.day_first, bool | None)
        and (year is None or (type(year) is int and year in EARLIEST_YEARS)),
        "its record of how a column was written has the wrong form",
    )
    return found


def _values(values: Any) -> tuple[Any, ...]:
    if isinstance(values, list) and dict in map(type, values):
        infinities = {"inf": math.inf, "-inf": -math.inf}
        values = [infinities[value["number"]] if isinstance(value, dict) else value for value in values]
    plain = isinstance(values, list) and set(map(type, values)) <= {str, int, float, bool}
    require(plain and len(set(values)) == len(values), "its names, categories or classes are not distinct")
    return tuple(values)


def read_conventions(record: dict[str, Any], features: list[str]) -> Conventions:
    found = Conventions(**record)
    lists = [found.columns, found.missing or []]
    require(
        all(isinstance(texts, list) and all(isinstance(text, str) for text in texts) for texts in lists)
        and isinstance(found.target, str | None)
        and isinstance(found.missing, list | None)
        and isinstance(found.header, bool)
        and isinstance(found.text_classes, bool)
        and found.decimal in (None, ".", ",")
        and (not found.columns or set(features) <= set(found.columns) - {found.target}),
        "its record of the training file has the wrong form",
    )
    return found
