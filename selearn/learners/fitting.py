"""Fitting a learner of the catalogue: checking its settings, sharing work, and reporting progress."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import numpy as np
from pydantic import TypeAdapter, ValidationError

from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.learners.catalogue import LEARNERS
from selearn.learners.row_weights import weighted
from selearn.learners.settings import Settings

if TYPE_CHECKING:  # importing the models would load numba
    from selearn.models.base import Model

Result = TypeVar("Result")

_KINDS = {learner.settings: kind for kind, learner in LEARNERS.items()}
_FIELDS = [field for declared in _KINDS for field in fields(declared)]
# One value of these is a list, so only a list of lists sweeps them.
LIST_SETTINGS = frozenset(field.name for field in _FIELDS if field.metadata["is_list"])
# One value of these is a learner, of one of the kinds whose settings its type names.
NESTED_LEARNERS = {
    field.name: tuple(kind for declared, kind in _KINDS.items() if declared in get_args(field.type))
    for field in _FIELDS
    if any(declared in get_args(field.type) for declared in _KINDS)
}
# Each thread has its own, so fits that run side by side report apart.
_LISTENER: ContextVar[Callable[[float], None]] = ContextVar("listener", default=lambda share: None)


class FitCache:
    """Use one cache for one training table. Whoever fits several learners to that table owns it."""

    def __init__(self) -> None:
        self._results: dict[tuple[type, str], Any] = {}

    def reuse(self, work: Callable[[], Result], settings: Settings, irrelevant: frozenset[str]) -> Result:
        """The result of `work`, which is run once for settings that differ only in the `irrelevant` ones.

        Listing what does not matter is the safe way round: a new setting keeps results apart by default.
        """
        key = type(settings), repr([item for item in vars(settings).items() if item[0] not in irrelevant])
        if key not in self._results:
            self._results[key] = work()
        return self._results[key]


def kind_of(settings: Settings) -> str:
    return _KINDS[type(settings)]


@cache
def setting_names(kind: str) -> tuple[str, ...]:
    if kind not in LEARNERS:
        raise InputError(f"there is no learner {kind!r}. {suggest(kind, LEARNERS)}", key="kind")
    return tuple(field.name for field in fields(LEARNERS[kind].settings))


def make_settings(kind: str, values: Mapping[str, Any]) -> Settings:
    """Check `values`. The key of an InputError is the setting at fault."""
    names = setting_names(kind)
    for name in values:
        if name not in names:
            raise InputError(f"{kind} has no such setting. {suggest(name, names) if names else ''}", key=name)
    plain = {name: plain_value(value) for name, value in values.items()}
    for name in NESTED_LEARNERS:
        if isinstance(plain.get(name), Mapping):
            plain[name] = _nested_settings(name, dict(plain[name]))
    try:
        settings = _validator(kind).validate_python(plain)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        reasons = dict.fromkeys(
            problem["msg"].removeprefix("Value error, ").removeprefix("Input should be ")
            for problem in error.errors()
            if problem["loc"][0] == name
        )
        wanted = _as_fraction(kind, name, plain[name]) or f"it should be {', or '.join(reasons)}"
        raise InputError(f"got {values[name]!r}, but {wanted}.", key=name) from None
    settings._check_together()
    return settings


def _as_fraction(kind: str, name: str, value: Any) -> str | None:
    """Advice for a percentage, if the setting would take it as a fraction."""
    if not (isinstance(value, str) and value.endswith("%")):
        return None
    try:
        share = float(f"{value[:-1].strip()}e-2")
        _validator(kind).validate_python({name: share})
    except ValueError:
        return None
    return f"a share is a fraction: write {share}"


def models_noise(settings: Settings, table: Table) -> bool:
    """Whether the fit learns the true classes."""
    return settings._models_noise(table)


def fit_model(settings: Settings, table: Table, cache: FitCache | None = None) -> "Model":
    kind = kind_of(settings)
    settings = settings._settled(table)
    if table.weights is not None and not settings._takes_weights:
        able = ", ".join(name for name, learner in LEARNERS.items() if learner.takes_weights)
        raise InputError(f"The learner {kind} cannot use row weights. These can: {able}.")
    table = weighted(table, settings._weight_of_labels(table))
    return LEARNERS[kind].fit(table, settings, cache or FitCache())


def plain_value(value: Any) -> Any:
    """Python's own numbers and lists, for numpy's scalars and for any array, series, set or range."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {plain_value(key): plain_value(item) for key, item in value.items()}
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        return [plain_value(item) for item in value]
    return value


def _nested_settings(name: str, values: dict[str, Any]) -> Settings:
    kind = values.pop("kind", "tree")
    if kind not in NESTED_LEARNERS[name]:
        raise InputError(
            f"got {kind!r}, but it should be {' or '.join(NESTED_LEARNERS[name])}.", key=f"{name}.kind"
        )
    if values.get("categorical_features") is not None:
        raise InputError(f"set this beside `{name}`, not inside it.", key=f"{name}.categorical_features")
    try:
        return make_settings(kind, values)
    except InputError as error:
        raise error.under(name) from None


@cache
def _validator(kind: str) -> TypeAdapter[Settings]:
    return TypeAdapter(LEARNERS[kind].settings)


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    """Within the block, a fit on this thread may tell the listener which share of it is done."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def report_progress(share: float) -> None:
    _LISTENER.get()(share)
