"""Model files and cards of earlier releases, turned into the records that today's readers take.

Nothing else knows of those formats. A migrated model reads new rows by today's rules. Where its release
read a value otherwise, its columns are described so that the answer stays the same if that is possible.
If not, today's reader refuses the value or adds a note.
"""

import hashlib
import re
from pathlib import Path

import numpy as np

from selearn.data.values.stored import widened
from selearn.data.values.times import POSIX_EARLIEST_YEAR
from selearn.kernels.nodes import BY_VALUE, THRESHOLD
from selearn.models.storage.arrays import Unpacker, pack, require
from selearn.models.storage.records import Record

_DEEPEST = 4
# 0.2.0 passed over the first of these names, and added the others to an offset that followed them.
_MISREAD_ZONES = [
    *("hst", "akst", "akdt", "wat", "cat", "sast", "eat", "msk", "hkt", "sgt", "awst", "jst", "kst"),
    *("aest", "aedt", "nzst", "nzdt"),
    *(f"{zone}+" for zone in ("west", "bst", "cet", "cest", "eet", "eest")),
    *(f"{zone}-" for zone in ("edt", "est", "cdt", "cst", "mdt", "mst", "pdt", "pst")),
]
# Halfway between two float32 of like size lies a number of this many bits, which 0.1.0 rounded to 14 digits.
_MIDPOINT_BITS, _ROUNDING = 30, 2e-4
_HEAD = re.compile(rb'{"format": "selearn model", "version": \d+, "sha256": "(\w{64})",\n"content": ')


def is_as_saved(path: Path) -> bool:
    """Model files of 0.1.0 and 0.2.0 have no record beside them, but their own checksum covers them."""
    with path.open("rb") as stream:
        if not (head := _HEAD.match(stream.read(200))):
            return False
        stream.seek(head.end())
        rest = stream.read()
    return rest.endswith(b"}\n") and hashlib.sha256(rest[:-2]).hexdigest() == head[1].decode()


def from_version_1(content: Record) -> Record:
    """0.1.0 knew only numbers and categories, and gave Python a file's classes as text."""
    learner, schema, conventions = content["learner"], content["schema"], content["conventions"]
    learner = learner | {"settings": _settings(learner["kind"], learner["settings"])}
    thresholds = _Thresholds(schema["columns"], are_widened=bool(content["feature_names"]))
    model = _model(content["model"], Unpacker(), thresholds, 1)
    columns = [
        _column_of_version_1(column, conventions, largest)
        for column, largest in zip(schema["columns"], thresholds.largest.tolist(), strict=True)
    ]
    # A frame's numbers show only where they differ from an array's positions.
    is_numbered = any(column["name"] != f"x{position}" for position, column in enumerate(columns))
    return content | {
        "learner": learner,
        "schema": schema | {"columns": columns, "is_numbered": is_numbered},
        "conventions": conventions | {"text_classes": True},
        "model": model,
    }


def from_version_2(content: Record) -> Record:
    """Only a threshold or a scorecard named its positive class, and no file recorded its training rows."""
    model, schema, conventions = content["model"], content["schema"], content["conventions"]
    naming = content.get("operating_point") or (model["voting"] if model["type"] == "rules" else {})
    return content | {
        "schema": schema | {"columns": [current_column(own, conventions) for own in schema["columns"]]},
        "conventions": current_conventions(conventions),
        "positive": naming.get("positive"),
        "training_rows": [None],
    }


def current_column(record: Record, conventions: Record) -> Record:
    """A column of a model file or card. Up to 0.2.0, most of its notation was among the conventions."""
    if "notation" in record:
        return record
    name, notation = record["name"], {}
    if conventions.get("columns"):  # it was learned from a file
        notation = {
            "is_lenient": True,
            "keep_case": conventions.get("keep_case", False),
            "missing": conventions.get("missing"),
        }
    if record["kind"] == "number":
        notation |= {
            "decimal": conventions.get("decimal"),
            "unit": conventions.get("units", {}).get(name, ""),
            "words": conventions.get("words", {}).get(name, []),
            "largest_percentage": conventions.get("percentages", {}).get(name),
        }
    elif "has_zone" in record:
        notation |= {
            "words": record["gaps"],
            "day_first": record["day_first"],
            "earliest_year": POSIX_EARLIEST_YEAR,
            # Without a zone in training, today's reader refuses any time that has one.
            "misread": _MISREAD_ZONES if record["has_zone"] else [],
        }
    return record | {"notation": notation}


def current_conventions(record: Record) -> Record:
    """Of a model file or card, without what `current_column` takes from them."""
    return {key: value for key, value in record.items() if key not in ("units", "words", "percentages")}


def _column_of_version_1(record: Record, conventions: Record, largest_threshold: float) -> Record:
    """Whether it had gaps was not recorded, so it may have had.

    Text such as 57% was 57, which the unit % among the conventions still says. A workbook's 57% was 0.57,
    and only the thresholds still show that a column held such fractions.
    """
    if record["categories"] is not None:
        return record | {"kind": "categorical", "had_gaps": True}
    has_unit = record["name"] in conventions.get("units", {})
    return record | {"kind": "number", "had_gaps": True, "fractions": largest_threshold <= 1 and not has_unit}


class _Thresholds:
    """Migrates the thresholds of a model of version 1, and notes the largest of each column."""

    def __init__(self, columns: list[Record], are_widened: bool) -> None:
        """`are_widened`: today, the model's float32 is read as the decimal that was stored."""
        self._is_numeric = np.array([column["categories"] is None for column in columns], bool)
        self._are_widened = are_widened
        self.largest = np.zeros(len(columns))  # in size

    def migrated(self, record: Record, name: str, arrays: Unpacker) -> Record:
        values = arrays.floats(record, name, (None,))
        columns = arrays.integers(record, "column", values.shape, 0, len(self.largest))
        is_threshold = self._is_numeric[columns] & (np.abs(values) < np.finfo(np.float32).max)
        np.maximum.at(self.largest, columns[is_threshold], np.abs(values[is_threshold]))
        if self._are_widened:
            steps = np.frexp(np.where(is_threshold, values, 0))[0] * 2**_MIDPOINT_BITS
            is_of_float32 = is_threshold & (np.abs(steps - steps.round()) < _ROUNDING)
            values[is_of_float32] = _for_widened(values[is_of_float32])
        return record | {name: pack(values)}


def _for_widened(thresholds: np.ndarray) -> np.ndarray:
    """The nearest thresholds that keep each float32 on its side, although 0.34999999 is now read as 0.35."""
    nearest = thresholds.astype(np.float32)
    below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    above = np.nextafter(below, np.float32(np.inf))
    return thresholds.clip(widened(below), np.nextafter(widened(above), -np.inf))


def _settings(kind: str, given: Record) -> Record:
    """With the defaults of that time, so that a loaded estimator refits as it was first fitted."""
    defaults: Record = {}
    if kind in ("forest", "bagging"):
        defaults = {"voting": "hard", "sampling": "plain"}
        if given.get("base") is None:
            defaults |= {"category_split": "multiway", "missing_values": "branch", "min_samples_split": 2}
    elif kind == "tree" and given.get("validation_fraction") is not None:
        defaults = {"sampling": "plain"}
    nested = {name: own for name in ("base", "primary_tree") if (own := given.get(name)) is not None}
    return defaults | given | {name: _settings(own.get("kind", "tree"), own) for name, own in nested.items()}


def _model(record: Record, arrays: Unpacker, thresholds: _Thresholds, depth: int) -> Record:
    require(depth <= _DEEPEST, "its models are nested too deeply")
    if record["type"] == "tree":  # a threshold of NaN meant a branch for each value
        kind = np.where(np.isnan(arrays.floats(record, "threshold", (None,))), BY_VALUE, THRESHOLD)
        return thresholds.migrated(record, "threshold", arrays) | {"kind": pack(kind), "sets": None}
    if record["type"] == "ensemble":
        members = [_model(member, arrays, thresholds, depth + 1) for member in record["members"]]
        return record | {"members": members, "voting": "hard"}
    require(record["type"] == "rules", "it holds an unknown type of model")
    fallback = (
        None if record["fallback"] is None else _model(record["fallback"], arrays, thresholds, depth + 1)
    )
    record = thresholds.migrated(record, "value", arrays)
    return record | {"sets": None, "voting": {**_voting(record, arrays), "fallback": fallback}}


def _voting(record: Record, arrays: Unpacker) -> Record:
    if "bias" in record:
        return {"kind": "softmax", "bias": record["bias"]}
    if "tier" in record:  # each rule's length, negated if the longest rules vote
        return {"kind": "longest" if (arrays.floats(record, "tier", (None,)) < 0).any() else "shortest"}
    return {"kind": "plurality"}
