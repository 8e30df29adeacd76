"""A model as a card, a query or a module, each of which gives its predictions on its own."""

from collections.abc import Sequence

from selearn.errors import InputError, suggest
from selearn.models.export.formulas import answer_of
from selearn.models.export.python import python_module
from selearn.models.export.sql import sql_query
from selearn.models.storage.card_file import card_text
from selearn.models.storage.model_file import ModelFile

FORMATS = ("text", "sql", "python")


def exported(file: ModelFile, format: str, table: str | None = None, id: str | Sequence[str] = ()) -> str:
    """`table` and `id` are for SQL: the table to read, `data` by default, and its columns to keep."""
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    ids = [id] if isinstance(id, str) else list(id)
    if format != "sql" and (table is not None or ids):
        raise InputError("A table and its id columns belong to the format sql.")
    if format == "text":
        return card_text(file)
    answer, schema = answer_of(file.model, file.operating_point), file.model.schema
    is_from_array = not (file.feature_names or schema.is_numbered or file.conventions.columns)
    if format == "python":
        return python_module(schema, answer, is_from_array)
    table = "data" if table is None else table
    return sql_query(schema, answer, is_from_array, table, ids, file.conventions.columns)
