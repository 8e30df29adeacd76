"""The filters by name, and from a learner's `filter` key to one that is ready to apply."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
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
from selearn.stages.given import Given, Told, checked_given, takes_keyword
from selearn.stages.params import checked_params, with_settings
from selearn.stages.streams import Stream
from selearn.stages.user_code import Part, resolve_part
from selearn.stages.user_code.resolving import find_member

FILTER_KEYS = {  # beside a built-in filter's settings
    "kind": "A built-in filter, or your own function or sampler, by importable name or as `file.py:name`.",
    "params": "The keyword arguments of your own filter.",
    "remove": "For a filter that scores the rows, the share of them to remove, the highest scores first.",
    "given": "What the filter is told: any of `noise_rate`, `noise_matrix` and `trusted`.",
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
    scores: np.ndarray | None

    @property
    def flagged(self) -> np.ndarray:
        return self.removed | self.relabelled


@dataclass(frozen=True, eq=False)
class Filter:
    name: str
    method: FilterMethod
    identity: str | None  # None if a user's code has none, so that its trials are never reused
    given: Given
    remove: float | None  # a share of the untrusted rows

    def apply(self, table: Table, seed: int, told: Told | None = None) -> Filtered:
        """The result depends on nothing else, so learners with the same filter can share it."""
        random = Stream.FILTER.of(seed)
        labels, scores = self.method(table, random, told or {})
        if self.remove is not None and scores is not None:
            labels = table.labels.copy()
            labels[_most_doubted(table, scores, self.remove, random)] = REMOVED
        if table.trusted is not None:
            labels = np.where(table.trusted, table.labels, labels)
        labels = np.where(_lost_classes(table, labels)[table.labels], table.labels, labels)
        removed = labels == REMOVED
        kept = table.with_labels(labels).take(np.flatnonzero(~removed))
        return Filtered(kept, removed, ~removed & (labels != table.labels), scores)


def _most_doubted(table: Table, scores: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """Ties are broken at random, since a file is often sorted by its true class."""
    order = random.permutation(len(table))
    if table.trusted is not None:
        order = order[~table.trusted[order]]
    return order[np.argsort(-scores[order], kind="stable")][: round(share * len(order))]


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
    given, remove = checked_given(settings.pop("given", None)), _checked_share(settings.pop("remove", None))
    if isinstance(member, Part):
        name, (method, code) = member.name, _user_filter(member, settings, folder, given, remove is not None)
    else:
        method = _built_in_filter(kind, member, settings, given, remove is not None)
        name, code = kind, repr(method)
    return Filter(name, method, code and f"{code} {given} {remove}", given, remove)


def _checked_share(share: Any) -> float | None:
    if share is None:
        return None
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) < 1:
        raise InputError(f"got {share!r}, but it should be a share below 1, such as 0.2.", key="remove")
    return float(share)


def _built_in_filter(
    kind: str, member: type[BuiltInFilter], settings: dict[str, Any], given: Given, by_score: bool
) -> FilterMethod:
    method = with_settings(kind, member, settings)
    if unused := [name for name in given if name not in member.can_be_given]:
        raise InputError(f"{kind} has no use for {unused[0]}. Take it out.", key="given")
    if by_score and not member.gives_scores:
        raise InputError(f"{kind} gives no scores, and decides itself how many rows go.", key="remove")
    if by_score and method.action != "remove":
        raise InputError(f"it cannot go with `action: {method.action}`. Give one of them.", key="remove")
    return method


def _user_filter(
    part: Part, settings: dict[str, Any], folder: Path, given: Given, by_score: bool
) -> tuple[FilterMethod, str | None]:
    """The method, and its identity."""
    from selearn.stages.filters.user import UserFilter  # it loads pandas

    params = checked_params(settings.pop("params", None))
    if settings:
        raise InputError(f"the settings of {part.name} go under `params`.", key=next(iter(settings)))
    function = getattr(part.load(), "fit_resample", part.load())
    if by_score and function is not part.load():
        raise InputError(f"{part.name} is a sampler, which gives no scores.", key="remove")
    for name in given:
        if callable(function) and not takes_keyword(function, name):
            raise InputError(f"{part.name} has no parameter {name}. Add one, or take it out.", key="given")
        if name in params:
            raise InputError(f"{name} is under `params` too. Keep one.", key="given")
    _check_arguments(part, params, given)
    # The values may be objects with code of their own, so they get an identity as a part does.
    own = resolve_part(params, folder, "filter's params")
    identities = [part.identity, own.identity]
    return UserFilter(part, own, by_score), None if None in identities else repr(identities)


def _check_arguments(part: Part, params: dict[str, Any], told: Given) -> None:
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
            inspect.signature(given).bind(
                "X", "y", "rng", **trusted_keyword(given, None) | params | dict.fromkeys(told)
            )
    except TypeError as error:
        call = "(**params)" if is_sampler else "(X, y, rng, **params)"
        raise InputError(f"{part.name} cannot be called with {call}: {error}.", key="kind") from None
