"""What a model file or a card holds beside its model, and the checks that both readers make of it.

That is the learner, the threshold, a fingerprint of the training rows, the schema, and how the training
file was written.
"""

import base64
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple, get_args

import numpy as np

from selearn.data.fingerprint import MOST_BYTES, PRECISIONS, UNRECORDED, Fingerprint, TrainingRows
from selearn.data.reading import Conventions
from selearn.data.schema import Column, Notation, Schema, TimeKind, TimeScale
from selearn.data.values.times import EARLIEST_YEARS
from selearn.errors import InputError
from selearn.limits import MAX_CLASSES, MAX_COLUMNS, check_limit
from selearn.models.base import Model
from selearn.models.prediction import OperatingPoint
from selearn.models.storage.arrays import require
from selearn.models.storage.records import Record

_FLAGS = ("had_gaps", "fractions", "float32")  # written only where true
_PLAIN = asdict(Notation())


class ModelFile(NamedTuple):
    model: Model
    learner: dict[str, Any]  # its `kind`, its `settings` and, if fitted in Python, its `class`
    feature_names: bool  # false if the columns' names were made up
    conventions: Conventions
    operating_point: OperatingPoint | None = None
    positive: int | None = None  # of two classes, the one that is looked for; older files may not say
    training_rows: TrainingRows = UNRECORDED


def failure_reason(error: Exception) -> str:
    """For an error that reading a record raised."""
    if isinstance(error, InputError):
        return str(error).rstrip(".")
    return f"it lacks {error}" if isinstance(error, KeyError) else "a part of it has the wrong form"


def learner_record(learner: Mapping[str, Any]) -> dict[str, Any]:
    return _settings_record({"class": None, "settings": {}, **learner})


def read_learner(learner: dict[str, Any]) -> dict[str, Any]:
    learner = _read_settings(learner)
    named = isinstance(learner["kind"], str) and isinstance(learner["class"], str | None)
    require(named and isinstance(learner["settings"], dict), "its learner has the wrong form")
    return learner


def point_record(point: OperatingPoint | None) -> dict[str, Any] | None:
    return None if point is None else {"positive": int(point.positive), "threshold": float(point.threshold)}


def read_point(record: dict[str, Any] | None, n_classes: int) -> OperatingPoint | None:
    if record is None:
        return None
    positive, threshold = record["positive"], record["threshold"]
    require(
        n_classes == 2 and type(positive) is int and positive in (0, 1),
        "its positive class is not one of two",
    )
    require(type(threshold) is float and 0 <= threshold <= 1, "its threshold is not a probability")
    return OperatingPoint(positive, threshold)


def read_positive(positive: Any, n_classes: int) -> int | None:
    is_sound = positive is None or (n_classes == 2 and type(positive) is int and positive in (0, 1))
    require(is_sound, "its positive class is not one of two")
    return positive


def training_rows_record(training_rows: TrainingRows) -> list[dict[str, Any] | None]:
    return [
        None if each is None else asdict(each) | {"bits": base64.b64encode(each.bits).decode()}
        for each in training_rows
    ]


def read_training_rows(records: list[dict[str, Any] | None]) -> TrainingRows:
    return tuple(None if record is None else _fingerprint(record) for record in records) or UNRECORDED


def _fingerprint(record: dict[str, Any]) -> Fingerprint:
    found = replace(Fingerprint(**record), bits=base64.b64decode(record["bits"], validate=True))
    is_sound = (
        type(found.columns) is type(found.precision) is type(found.whole) is int
        and found.precision in PRECISIONS
        and 0 < found.sampled <= 1
        and 0 <= found.chance <= 1
        and 0 < len(found.bits) <= MOST_BYTES
    )
    require(is_sound, "its fingerprint of the training rows has the wrong form")
    return found


def read_noise_matrix(rows: list[list[float]] | None, n_classes: int) -> np.ndarray | None:
    if rows is None:
        return None
    matrix = np.array(rows, np.float64)
    is_sound = matrix.shape == (n_classes, n_classes) and ((matrix >= 0) & (matrix <= 1)).all()
    require(is_sound, "its noise matrix is not a square of probabilities")
    return matrix


def _settings_record(value: Any) -> Any:
    """Settings as strict JSON, which has no infinity and only text keys."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    if isinstance(value, list | tuple):
        return list(map(_settings_record, value))
    if not isinstance(value, dict):
        return value
    if all(isinstance(key, str) for key in value):
        return {key: _settings_record(item) for key, item in value.items()}
    return {"pairs": _settings_record(list(value.items()))}


def _read_settings(record: Any) -> Any:
    """A user's own dict holds only numbers, so it cannot be taken for one of the two special forms."""
    match record:
        case {"number": str(text)}:
            return float(text)
        case {"pairs": list(pairs)}:
            return dict(_read_settings(pairs))
        case dict():
            return {key: _read_settings(item) for key, item in record.items()}
        case list():
            return list(map(_read_settings, record))
    return record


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
