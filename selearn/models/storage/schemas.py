"""The parts of a model file that describe its table: the schema, and how the training file was written."""

from typing import Any

from selearn.data.reading import Conventions
from selearn.data.schema import Column, Schema
from selearn.limits import MAX_CLASSES, MAX_COLUMNS, check_limit
from selearn.models.storage.arrays import require

Record = dict[str, Any]


def schema_record(schema: Schema) -> Record:
    columns = [{"name": column.name, "categories": column.categories} for column in schema.columns]
    return {"columns": columns, "classes": schema.classes}


def read_schema(record: Record) -> Schema:
    check_limit("Columns", len(record["columns"]), MAX_COLUMNS)
    check_limit("Classes", len(record["classes"]), MAX_CLASSES)
    columns = tuple(
        Column(column["name"], None if column["categories"] is None else _values(column["categories"]))
        for column in record["columns"]
    )
    schema = Schema(columns, _values(record["classes"]))
    require(columns and schema.classes, "it has no columns or no classes")
    require(all(isinstance(name, str) for name in _values(schema.names)), "a column's name is not text")
    return schema


def _values(values: Any) -> tuple[Any, ...]:
    plain = isinstance(values, list) and set(map(type, values)) <= {str, int, float, bool}
    require(plain and len(set(values)) == len(values), "its names, categories or classes are not distinct")
    return tuple(values)


def read_conventions(record: dict[str, Any], features: list[str]) -> Conventions:
    found = Conventions(**record)
    lists = [found.columns, found.missing or [], list(found.units.values()), *found.words.values()]
    require(
        all(isinstance(texts, list) and all(isinstance(text, str) for text in texts) for texts in lists)
        and isinstance(found.target, str | None)
        and isinstance(found.missing, list | None)
        and isinstance(found.header, bool)
        and found.decimal in (None, ".", ",")
        and (not found.columns or set(features) <= set(found.columns) - {found.target}),
        "its account of the training file has the wrong form",
    )
    return found
