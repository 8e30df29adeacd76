"""Rewriting the content of a version 1 model file as version 2, with the same predictions."""

import numpy as np

from selearn.kernels.nodes import BY_VALUE, THRESHOLD
from selearn.models.storage.arrays import Unpacker, pack, require
from selearn.models.storage.records import Record

# Version 1 had no such settings. These values make a loaded estimator refit as it was first fitted.
_ENSEMBLE_SETTINGS = {"category_split": "multiway", "voting": "hard", "sampling": "plain"}
_DEEPEST = 4


def from_version_1(content: Record) -> Record:
    learner = content["learner"]
    if learner["kind"] in ("forest", "bagging"):
        learner = learner | {"settings": _ENSEMBLE_SETTINGS | learner["settings"]}
    return content | {"learner": learner, "model": _model(content["model"], Unpacker(), 1)}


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
