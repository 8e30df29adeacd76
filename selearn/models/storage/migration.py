"""Model files of earlier releases: reading them with the same predictions, and knowing them unedited."""

import hashlib
import re
from pathlib import Path

import numpy as np

from selearn.kernels.nodes import BY_VALUE, THRESHOLD
from selearn.models.storage.arrays import Unpacker, pack, require
from selearn.models.storage.records import Record

_DEEPEST = 4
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
    learner = content["learner"]
    learner = learner | {"settings": _settings(learner["kind"], learner["settings"])}
    return content | {"learner": learner, "model": _model(content["model"], Unpacker(), 1)}


def from_version_2(content: Record) -> Record:
    """Only a threshold or a scorecard named its positive class, and no file recorded its training rows."""
    model = content["model"]
    naming = content.get("operating_point") or (model["voting"] if model["type"] == "rules" else {})
    return content | {"positive": naming.get("positive"), "training_rows": [None]}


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


def _model(record: Record, arrays: Unpacker, depth: int) -> Record:
    require(depth <= _DEEPEST, "its models are nested too deeply")
    if record["type"] == "tree":  # a threshold of NaN meant a branch for each value
        kind = np.where(np.isnan(arrays.floats(record, "threshold", (None,))), BY_VALUE, THRESHOLD)
        return record | {"kind": pack(kind), "sets": None}
    if record["type"] == "ensemble":
        members = [_model(member, arrays, depth + 1) for member in record["members"]]
        return record | {"members": members, "voting": "hard"}
    require(record["type"] == "rules", "it holds an unknown type of model")
    fallback = None if record["fallback"] is None else _model(record["fallback"], arrays, depth + 1)
    return record | {"sets": None, "voting": {**_voting(record, arrays), "fallback": fallback}}


def _voting(record: Record, arrays: Unpacker) -> Record:
    if "bias" in record:
        return {"kind": "softmax", "bias": record["bias"]}
    if "tier" in record:  # each rule's length, negated if the longest rules vote
        return {"kind": "longest" if (arrays.floats(record, "tier", (None,)) < 0).any() else "shortest"}
    return {"kind": "plurality"}
