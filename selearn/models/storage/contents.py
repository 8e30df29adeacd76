"""What a model file or a card holds beside its model, and the checks that both readers make of it."""

import base64
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from selearn.data.fingerprint import MOST_BYTES, PRECISIONS, UNRECORDED, Fingerprint, TrainingRows
from selearn.data.reading import Conventions
from selearn.errors import InputError
from selearn.models.base import Model
from selearn.models.prediction import OperatingPoint
from selearn.models.storage.arrays import require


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
