"""The filters by name, and from a learner's `filter` key to one that is ready to apply."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.stages.filters.built_in import (
    EditedNeighbours,
    EnsembleFilter,
    PartitioningFilter,
    SuspectsFilter,
)
from selearn.stages.filters.protocol import REMOVED, BuiltInFilter, FilterMethod
from selearn.stages.params import checked_params, with_settings
from selearn.stages.streams import Stream
from selearn.stages.user_code import Part, resolve_part
from selearn.stages.user_code.resolving import find_member

FILTER_KEYS = {  # beside a built-in filter's settings
    "kind": "A built-in filter, or your own function or sampler, by importable name or as `file.py:name`.",
    "params": "The keyword arguments of your own filter.",
}
FILTERS: dict[str, type[BuiltInFilter]] = {
    "enn": EditedNeighbours,
    "ensemble": EnsembleFilter,
    "ipf": PartitioningFilter,
    "suspects": SuspectsFilter,
}
# One value of these is a list, so only a list of lists sweeps them.
LIST_SETTINGS = frozenset({"learners"})


class Filtered(NamedTuple):
    """The masks are over the rows that the filter was given."""

    table: Table
    removed: np.ndarray
    relabelled: np.ndarray

    @property
    def flagged(self) -> np.ndarray:
        return self.removed | self.relabelled


@dataclass(frozen=True, eq=False)
class Filter:
    name: str
    method: FilterMethod
    identity: str | None  # None if a user's code has none, so that its trials are never reused

    def apply(self, table: Table, seed: int) -> Filtered:
        """The result depends on nothing else, so learners with the same filter can share it."""
        labels = self.method(table, Stream.FILTER.of(seed))
        if table.trusted is not None:
            labels = np.where(table.trusted, table.labels, labels)
        labels = np.where(_lost_classes(table, labels)[table.labels], table.labels, labels)
        removed = labels == REMOVED
        kept = table.with_labels(labels).take(np.flatnonzero(~removed))
        return Filtered(kept, removed, ~removed & (labels != table.labels))


def _lost_classes(table: Table, labels: np.ndarray) -> np.ndarray:
    """The classes that would keep none of their rows. The filter cannot judge those, so they are spared."""
    stays = labels == table.labels
    if table.weights is not None:
        stays &= table.weights > 0
    return np.bincount(table.labels[stays], minlength=len(table.schema.classes)) == 0


def make_filter(spec: Any, folder: Path) -> Filter:
    """The key of an InputError is the one at fault inside `filter`."""
    settings = dict(spec) if isinstance(spec, Mapping) else {"kind": spec}
    if (kind := settings.pop("kind", None)) is None:
        raise InputError(f"name the filter. {suggest('', FILTERS)}", key="kind")
    try:
        if isinstance(kind, str) and kind.isidentifier():
            member = find_member(kind, FILTERS, folder, "filter")
        else:  # unlike other parts, a sampler is not callable
            member = resolve_part(kind, folder, "filter")
    except InputError as error:
        raise error.under("kind") from None
    if isinstance(member, Part):
        return _user_filter(member, settings, folder)
    method = with_settings(kind, member, settings)
    return Filter(kind, method, repr(method))


def _user_filter(part: Part, settings: dict[str, Any], folder: Path) -> Filter:
    from selearn.stages.filters.user import UserFilter  # it loads pandas

    params = checked_params(settings.pop("params", None))
    if settings:
        raise InputError(f"the settings of {part.name} go under `params`.", key=next(iter(settings)))
    _check_arguments(part, params)
    # The values may be objects with code of their own, so they get an identity as a part does.
    given = resolve_part(params, folder, "filter's params")
    identities = [part.identity, given.identity]
    return Filter(part.name, UserFilter(part, given), None if None in identities else repr(identities))


def _check_arguments(part: Part, params: dict[str, Any]) -> None:
    from selearn.stages.filters.user import trusted_keyword

    given = part.load()
    is_sampler = hasattr(given, "fit_resample")
    if is_sampler and not isinstance(given, type):
        if params:
            raise InputError(f"{part.name} is already built, so set them on the object.", key="params")
        return
    if not callable(given):
        raise InputError(
            f"got {given!r:.60}, but a filter should be a name, a function or a sampler.", key="kind"
        )
    try:
        if is_sampler:
            inspect.signature(given).bind(**params)
        else:
            inspect.signature(given).bind("X", "y", "rng", **trusted_keyword(given, None) | params)
    except TypeError as error:
        call = "(**params)" if is_sampler else "(X, y, rng, **params)"
        raise InputError(f"{part.name} cannot be called with {call}: {error}.", key="kind") from None
