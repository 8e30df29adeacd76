"""Batches on their way to another process, and what that process does with them."""

import io
import pickle
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.errors import WorkError
from selearn.experiment.execution.trial import Batch, Group, Outcome, code_version, run_batch
from selearn.stages.user_code import Part

_latest_group: Any = None


def find_parts(groups: list[Group]) -> list[Part]:
    """All the code in these trials that is not selearn's: users' parts, and other libraries' estimators."""
    found = []

    class Searcher(pickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            if isinstance(value, Part):
                found.append(value)
            return "skipped" if isinstance(value, Part | np.ndarray) else None

    Searcher(io.BytesIO()).dump(groups)
    return list(dict.fromkeys(found))


def without_group(batch: Batch) -> Batch:
    nothing: Any = None
    return replace(batch, group=nothing)


def run_with_latest_group(batch: Batch) -> Outcome:
    """In a local worker, which gets each group and its table only once."""
    global _latest_group
    _latest_group = batch.group or _latest_group
    return run_batch(replace(batch, group=_latest_group))


def run_pickled(version: str, batch: bytes) -> Outcome:
    """On a cluster. Unpickling checks the versions of users' packages, and a refusal must come back whole."""
    if version != code_version():
        raise WorkError("A worker has another version of selearn or numpy. Install the same ones everywhere.")
    return run_batch(pickle.loads(batch))
