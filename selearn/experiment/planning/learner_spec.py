"""One learner of a config with one value for each of its settings."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, fields
from functools import cache
from types import NoneType
from typing import Any, get_args, get_type_hints

from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.learners.fit_cache import FitCache
from selearn.learners.registry import (
    LEARNERS,
    NESTED_LEARNERS,
    fit_model,
    kind_of,
    make_settings,
    setting_names,
)
from selearn.learners.settings import Settings
from selearn.stages.problems.population import Encoding

_FOREIGN_KEYS = ("estimator", "params", "categorical_features")
# These shared settings concern a learner as a whole, and do not go to one that is nested in it.
_OUTER = ("categorical_features", "random_state")


@dataclass(frozen=True, eq=False)
class BuiltIn:
    identity: str
    encoding: Encoding
    settings: Settings

    @property
    def kind(self) -> str:
        return " of ".join(map(kind_of, all_settings(self)))

    def fit(self, table: Table, seed: int, cache: FitCache) -> Any:
        settings: Any = self.settings
        if getattr(settings, "random_state", 0) is None:
            settings = copy(settings)
            settings.random_state = seed
        return fit_model(settings, table, cache)


@dataclass(frozen=True, eq=False)
class Foreign:
    identity: str
    encoding: Encoding
    estimator: str
    params: Mapping[str, Any]

    @property
    def kind(self) -> str:
        return self.estimator

    def fit(self, table: Table, seed: int, cache: FitCache) -> Any:
        from selearn.estimators.sklearn_adapter import FittedEstimator

        return FittedEstimator(self.estimator, self.params, table, seed)


Variant = BuiltIn | Foreign


def make_variant(name: str, own: Mapping[str, Any], shared: Mapping[str, Any], generated: bool) -> Variant:
    """`shared` is the config's `settings`. A learner's own value wins, even if it is null."""
    try:
        if own.get("estimator") is not None:
            return _foreign(own, generated)
        if own.get("kind") is None:
            raise InputError(f"kind: give one of {', '.join(LEARNERS)}, or else an `estimator`.")
        values = _values(own, shared, generated)
        settings = make_settings(str(values.pop("kind")), values)
    except InputError as error:
        key, _, reason = str(error).partition(":")
        advice = " For no value, write null." if "got 'none'" in str(error).lower() else ""
        raise InputError(f"{_where_written(key, name, own, shared)}:{reason}{advice}") from None
    return BuiltIn(_identity(settings), _encoding(settings, generated), settings)


def shared_names(own: Mapping[str, Any], shared: Mapping[str, Any]) -> list[str]:
    """The keys of the config's `settings` that may reach a learner. Both mappings still hold their axes."""
    kinds = map(str, own["kind"] if isinstance(own.get("kind"), list) else [own.get("kind")])
    names = {name for kind in kinds if kind in LEARNERS for name in setting_names(kind)}
    if any(name in own or name in shared for name in names & NESTED_LEARNERS.keys()):
        return list(shared)
    return [name for name in shared if name in names and name not in own]


def check_shared(shared: Mapping[str, Any], variants: list[Variant]) -> None:
    """A shared setting that no learner takes would be ignored without a word."""
    kinds = {kind_of(settings) for variant in variants for settings in all_settings(variant)}
    known = sorted({name for kind in kinds for name in setting_names(kind)})
    for name, value in shared.items():
        if name not in known and value is not None:
            advice = suggest(name, known) if known else "An estimator's settings go under its `params`."
            raise InputError(f"settings.{name}: none of this config's learners has this setting. {advice}")


def all_settings(variant: Variant) -> list[Settings]:
    """A built-in learner's settings, and those of the learners nested in it."""
    found = [] if isinstance(variant, Foreign) else [variant.settings]
    for settings in found:
        found += filter(None, (getattr(settings, name, None) for name in NESTED_LEARNERS))
    return found


def _where_written(key: str, name: str, own: Any, shared: Mapping[str, Any]) -> str:
    """The config's key for a learner's dotted setting, which may have come from `settings` at any depth."""
    parts = key.split(".")
    for depth, part in enumerate(parts):
        if not (isinstance(own, Mapping) and part in own):
            return ".".join(["settings", *parts[depth:]]) if part in shared else f"learners.{name}.{key}"
        own = own[part]
    return f"learners.{name}.{key}"


def _values(own: Mapping[str, Any], shared: Mapping[str, Any], generated: bool) -> dict[str, Any]:
    kind = str(own["kind"])
    names = setting_names(kind)
    values = {name: value for name, value in shared.items() if name in names} | dict(own)
    for key, kinds in NESTED_LEARNERS.items():
        if isinstance(nested := values.get(key), Mapping) and nested.get("kind", "tree") in kinds:
            inner = {name: value for name, value in shared.items() if name not in _OUTER}
            values[key] = _values({"kind": "tree", **nested}, inner, generated)
            if key == "base":  # it grows the members, so the ensemble has no use for the same settings
                for name in inner.keys() & set(names) - own.keys() & set(setting_names(values[key]["kind"])):
                    del values[name]
    if kind == "se_tree" and generated:
        values.setdefault("max_nodes", None)
    return {name: value for name, value in values.items() if value is not None or name in _nullable(kind)}


@cache
def _nullable(kind: str) -> set[str]:
    """The settings to which null means "no limit". For the others it means the default."""
    types = get_type_hints(LEARNERS[kind].settings)
    return {name for name, annotation in types.items() if NoneType in get_args(annotation)}


def _identity(settings: Any) -> str:
    """What differs from the defaults, so that spelling a default out changes nothing."""
    values = {field.name: (getattr(settings, field.name), field.default) for field in fields(settings)}
    changed = {
        name: _identity(value) if isinstance(value, Settings) else value
        for name, (value, default) in values.items()
        if value != default and name != "n_jobs"
    }
    return f"{kind_of(settings)} {sorted(changed.items())}"


def _encoding(settings: Settings, generated: bool) -> Encoding:
    features = None if generated else getattr(settings, "categorical_features", None)
    return tuple(features) if isinstance(features, list) else features


def _foreign(own: Mapping[str, Any], generated: bool) -> Foreign:
    from selearn.estimators.sklearn_adapter import check_estimator

    for key, value in own.items():
        if key not in _FOREIGN_KEYS and value is not None:
            advice = "Give `kind` or `estimator`." if key == "kind" else "Its settings go under `params`."
            raise InputError(f"{key}: an estimator has no such key. {advice}")
    name, params = own["estimator"], own.get("params") or {}
    code = check_estimator(name, params)
    columns = make_settings("tree", {"categorical_features": own.get("categorical_features")})
    encoding = _encoding(columns, generated)
    return Foreign(repr((name, sorted(params.items()), encoding, code)), encoding, name, params)
