"""The learners by name: checking their settings, and fitting one."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.learners import settings as declared
from selearn.learners.fit_cache import FitCache
from selearn.learners.positive_class import positive_class
from selearn.learners.row_weights import weighted
from selearn.learners.settings import Settings, WeightSettings

if TYPE_CHECKING:  # importing the models would load numba
    from selearn.models.base import Model


class Learner(NamedTuple):
    settings: type[Settings]
    module: str  # imported on first use, so that checking a config does not load numba
    function: str

    @property
    def takes_weights(self) -> bool:
        return self.settings._takes_weights


LEARNERS = {
    "tree": Learner(declared.TreeSettings, "trees.decision_tree", "fit_tree"),
    "j48": Learner(declared.J48Settings, "trees.j48", "fit_j48"),
    "se_tree": Learner(declared.SETreeSettings, "se_tree.growth", "fit_se_tree"),
    "se_tree_cv": Learner(declared.SETreeCVSettings, "se_tree_cv", "fit_se_tree_cv"),
    "bagging": Learner(declared.BaggingSettings, "trees.ensemble", "fit_bagging"),
    "forest": Learner(declared.ForestSettings, "trees.ensemble", "fit_forest"),
    "majority": Learner(declared.MajoritySettings, "trees.decision_tree", "fit_majority"),
}
# One value of these is a list, so only a list of lists sweeps them.
LIST_SETTINGS = frozenset({"categorical_features", "knowledge", "monotonic_cst", "start_rules"})
# One value of these is a learner of one of the listed kinds.
NESTED_LEARNERS = {"base": ("tree", "j48", "se_tree"), "primary_tree": ("tree", "j48")}
_KINDS = {learner.settings: kind for kind, learner in LEARNERS.items()}


def kind_of(settings: Settings) -> str:
    return _KINDS[type(settings)]


@cache
def setting_names(kind: str) -> tuple[str, ...]:
    if kind not in LEARNERS:
        raise InputError(f"kind: there is no learner {kind!r}. {suggest(kind, LEARNERS)}")
    return tuple(field.name for field in fields(LEARNERS[kind].settings))


def make_settings(kind: str, values: Mapping[str, Any]) -> Settings:
    """Check `values`. The message of an InputError starts with the name of the setting at fault."""
    names = setting_names(kind)
    for name in values:
        if name not in names:
            raise InputError(f"{name}: {kind} has no such setting. {suggest(name, names) if names else ''}")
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
        raise InputError(f"{name}: got {values[name]!r}, but {wanted}.") from None
    if conflict := settings._conflict():
        raise InputError(conflict)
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
    """Whether the fit learns the true classes. Marking rows as trusted asks for that too."""
    if not isinstance(settings, declared.SETreeCVSettings):
        return False
    return settings.label_noise is not None or table.trusted is not None


def fit_model(settings: Settings, table: Table, cache: FitCache | None = None) -> "Model":
    kind = kind_of(settings)
    if isinstance(settings, declared.SETreeCVSettings):  # before weights change what the table's rows are
        positive = positive_class(table, settings.positive)
        settings = (
            settings if positive is None else replace(settings, positive=table.schema.classes[positive])
        )
    if table.weights is not None and not settings._takes_weights:
        able = ", ".join(name for name, learner in LEARNERS.items() if learner.takes_weights)
        raise InputError(f"The learner {kind} cannot use row weights. These can: {able}.")
    # With label noise, class weights are for the true classes, which only the learner knows.
    weighs_classes = isinstance(settings, WeightSettings) and not models_noise(settings, table)
    table = weighted(table, getattr(settings, "class_weight", None) if weighs_classes else None)
    return _fit_function(kind)(table, settings, cache or FitCache())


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
        raise InputError(f"{name}.kind: got {kind!r}, but it should be {' or '.join(NESTED_LEARNERS[name])}.")
    if values.get("categorical_features") is not None:
        raise InputError(f"{name}.categorical_features: set this beside `{name}`, not inside it.")
    try:
        return make_settings(kind, values)
    except InputError as error:
        raise InputError(f"{name}.{error}") from None


@cache
def _validator(kind: str) -> TypeAdapter[Settings]:
    return TypeAdapter(LEARNERS[kind].settings)


@cache
def _fit_function(kind: str) -> Any:
    learner = LEARNERS[kind]
    return getattr(import_module(f"selearn.learners.{learner.module}"), learner.function)
