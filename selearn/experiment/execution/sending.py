"""Batches on their way to another process, and what that process does with them."""

import io
import pickle
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import Any

from selearn.errors import WorkError
from selearn.experiment.execution.trial import Batch, Group, Outcome, code_version, run_batch
from selearn.stages.user_code import Part

KEPT = "The finished trials are stored, and the same command goes on from them."
_latest_group: Any = None


def has_user_parts(groups: list[Group]) -> bool:
    """Whether these trials run any code but selearn's. Raises CannotSend if that code cannot be pickled."""
    found = []

    class Searcher(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, Part):
                found.append(value)
            return NotImplemented

    Searcher(io.BytesIO(), 5, buffer_callback=lambda array: None).dump(groups)  # which copies no array
    return bool(found)


def without_group(batch: Batch) -> Batch:
    nothing: Any = None
    return replace(batch, group=nothing)


def import_modules(names: Iterable[str]) -> None:
    for name in names:
        import_module(name)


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
