"""Model files: versioned JSON with a checksum. docs/formats.md describes the format."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from selearn import __version__
from selearn.data.files import Output, check_suffix
from selearn.data.fingerprint import UNRECORDED, TrainingRows
from selearn.data.reading import Conventions
from selearn.errors import InputError
from selearn.limits import MAX_MODEL_BYTES, check_limit
from selearn.models.base import Model
from selearn.models.prediction import OperatingPoint
from selearn.models.storage.arrays import require
from selearn.models.storage.card_file import read_card
from selearn.models.storage.card_statements import is_card
from selearn.models.storage.contents import (
    ModelFile,
    failure_reason,
    learner_record,
    point_record,
    read_conventions,
    read_learner,
    read_noise_matrix,
    read_point,
    read_positive,
    read_schema,
    read_training_rows,
    schema_record,
    training_rows_record,
)
from selearn.models.storage.migration import from_version_1, from_version_2, is_as_saved
from selearn.models.storage.records import ModelReader, model_record

__all__ = ["ModelFile", "model_output", "read_model", "save_model"]

FORMAT, VERSION = "selearn model", 3
_SIGNATURE = re.compile(rf'"format"\s*:\s*"{FORMAT}"'.encode())
_CONTENT = b'\n"content": '


def model_output(path: Path, overwrite: bool) -> Output:
    check_suffix(path, "A model file is JSON", (".json",))
    return Output(path, "model file", overwrite, proof=is_as_saved)


def save_model(
    model: Model,
    path: str | os.PathLike[str],
    *,
    learner: Mapping[str, Any],
    feature_names: bool = True,
    conventions: Conventions | None = None,
    operating_point: OperatingPoint | None = None,
    positive: int | None = None,
    training_rows: TrainingRows = UNRECORDED,
    overwrite: bool = False,
) -> None:
    """Write the file whole, or leave an earlier one as it was. Without `overwrite`, that must be unedited."""
    path = Path(path)
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path}: {'this is a folder' if path.is_dir() else 'there is no such folder'}.")
    output = model_output(path, overwrite)
    output.check()
    content = {
        "written_by": __version__,
        "learner": learner_record(learner),
        "feature_names": bool(feature_names),
        "conventions": asdict(conventions or Conventions()),
        "schema": schema_record(model.schema),
        "noise_matrix": None if model.noise_matrix is None else model.noise_matrix.tolist(),
        "operating_point": point_record(operating_point),
        "positive": positive,
        "training_rows": training_rows_record(training_rows),
        "model": model_record(model),
    }
    body = _compact(content, allow_nan=False)
    check_limit("Bytes in the model file", len(body), MAX_MODEL_BYTES, "Fit a smaller model.")
    head = f'{{"format": "{FORMAT}", "version": {VERSION}, "sha256": "{_digest(body)}",'
    with output.open() as stream:
        stream.writelines([head.encode(), _CONTENT, body, b"}\n"])
        stream.flush()
        os.fsync(stream.fileno())


def read_model(path: str | os.PathLike[str]) -> ModelFile:
    """Raises InputError, with the reason, unless the file is whole, unedited and safe for the kernels.

    The file may also be a card, which may have been edited.
    """
    try:
        if Path(path).is_file() and not is_model_file(Path(path)) and is_card(Path(path)):
            return read_card(Path(path))
        version, content = _verified_content(Path(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    try:
        content = from_version_1(content) if version == 1 else content
        content = from_version_2(content) if version <= 2 else content
        model = ModelReader(read_schema(content["schema"])).read(content["model"])
        conventions = read_conventions(content["conventions"], model.schema.names)
        model.noise_matrix = read_noise_matrix(content.get("noise_matrix"), len(model.schema.classes))
        point = read_point(content.get("operating_point"), len(model.schema.classes))
        positive = read_positive(content["positive"], len(model.schema.classes))
        learner, has_names = read_learner(content["learner"]), bool(content["feature_names"])
        training_rows = read_training_rows(content["training_rows"])
        return ModelFile(model, learner, has_names, conventions, point, positive, training_rows)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: This model file is not valid: {failure_reason(error)}.") from None


def is_model_file(path: Path) -> bool:
    with path.open("rb") as stream:
        return _SIGNATURE.search(stream.read(200)) is not None


def _compact(content: Any, allow_nan: bool = True) -> bytes:
    """A file of version 1 may hold a bare Infinity."""
    return json.dumps(content, separators=(",", ":"), allow_nan=allow_nan).encode()


def _digest(body: bytes | memoryview) -> str:
    return hashlib.sha256(body).hexdigest()


def _verified_content(path: Path) -> tuple[int, Any]:
    """The format version and the content."""
    require(path.is_file(), "This is not a file." if path.exists() else "There is no such file.")
    require(path.stat().st_size, "This model file is empty. Copy or fit it again.")
    check_limit("Bytes in the model file", path.stat().st_size, MAX_MODEL_BYTES)
    not_ours = "This is not a model file from `selearn fit` or `save`, nor a card."
    require(is_model_file(path), not_ours)
    text = path.read_bytes()
    try:
        file = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("This model file is cut short or damaged. Copy or fit it again.") from None
    require(isinstance(file, dict) and file.get("format") == FORMAT, not_ours)
    version = file.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"This model file has the newer format version {version}, and selearn {__version__} reads "
            f"versions up to {VERSION}. Upgrade selearn."
        )
    # The checksum is of the compact text, which a file that was laid out anew no longer holds.
    as_written = file.get("sha256") == _digest(memoryview(text)[text.find(_CONTENT) + len(_CONTENT) : -2])
    require(
        version in range(1, VERSION + 1)
        and (as_written or file.get("sha256") == _digest(_compact(file.get("content")))),
        "This model file was edited or damaged: it does not match its checksum. Copy or fit it again.",
    )
    return version, file.get("content")
