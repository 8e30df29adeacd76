"""One learner of a config with one value for each of its settings, and the filter that goes before it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_type_hints

from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.experiment.config.objects import NamedObject, with_objects
from selearn.learners.catalogue import LEARNERS
from selearn.learners.fitting import (
    NESTED_LEARNERS,
    FitCache,
    fit_model,
    kind_of,
    make_settings,
    setting_names,
)
from selearn.learners.majority import MajorityGuess
from selearn.learners.row_weights import class_totals
from selearn.learners.settings import MajoritySettings, Settings
from selearn.stages.combining import DEFAULT_COMBINER, check_combiner
from selearn.stages.filters.spec import Filter, make_filter
from selearn.stages.given import GIVEN, Given, Told, as_label_noise, checked_given
from selearn.stages.sources.population import Encoding
from selearn.stages.streams import Stream, shuffled
from selearn.stages.user_code import Part, resolve_part

LEARNER_KEYS = {
    "kind": "The name of a built-in learner. Its settings stand beside this key.",
    "filter": "A filter, which removes or relabels suspect training rows before the learner is fitted.",
    "combine": "How raters' votes become labels: `majority` (the default), `dawid_skene` or `selearn`.",
    "given": "What the learner is told: any of `noise_rate`, `noise_matrix` and `trusted`.",
}
ESTIMATOR_KEYS = {
    "estimator": "In place of `kind`, any classifier: its importable name, `file.py:name`, or an object.",
    "params": "The estimator's keyword arguments.",
    "categorical_features": "`all`, or the numeric columns that this learner gets as categories.",
    "shuffle": "Whether the estimator gets its rows in a random order. All but selearn's own do by default.",
}
# These shared settings concern a learner as a whole, and do not go to one that is nested in it.
_OUTER = ("categorical_features", "random_state")


@dataclass(frozen=True, eq=False)
class LearnerSpec:
    """A built-in learner has `settings`, and any other has an `estimator`."""

    identity: str | None  # None if its code cannot be told from other code
    encoding: Encoding
    settings: Settings | None = None
    estimator: Any = None
    filter: Filter | None = None
    shuffle: bool = False  # whether it gets its training and test rows in a random order
    given: Given = ()
    combiner: str = DEFAULT_COMBINER

    @property
    def kind(self) -> str:
        return " of ".join(map(kind_of, all_settings(self))) or self.estimator.name

    @property
    def all_given(self) -> set[str]:
        """What it or its filter is given."""
        return {*self.given, *(self.filter.given if self.filter else ())}

    @property
    def uses_marks(self) -> bool:
        """Whether a table's own `trusted` column helps it unasked. Every filter spares those rows."""
        takes_them = self.estimator.trusted_keywords if self.estimator else _models_noise(self.settings)
        return bool(takes_them or self.filter or self.combiner == "selearn")

    def fit(self, table: Table, seed: int, cache: FitCache, told: Told | None = None) -> Any:
        settings: Any = self.settings
        if settings is None:
            shown = shuffled(table, Stream.ORDER.of(seed))[0] if self.shuffle else table
            return self.estimator.fit(shown, seed, told)
        if isinstance(settings, MajoritySettings):
            return MajorityGuess(class_totals(table))
        if getattr(settings, "random_state", 0) is None:
            settings = copy(settings)
            settings.random_state = seed
        if told and (label_noise := as_label_noise(told)) is not None:
            settings = copy(settings)
            settings.label_noise = label_noise
        return fit_model(settings, table, cache)


def make_learner(
    name: str, own: Mapping[str, Any], shared: Mapping[str, Any], generated: bool, folder: Path
) -> LearnerSpec:
    """`shared` is the config's `settings`. A learner's own value wins, even if it is null."""
    unfiltered = {key: value for key, value in own.items() if key not in ("filter", "given", "combine")}
    try:
        if own.get("estimator") is None:
            learner = _built_in(unfiltered, shared, generated, folder)
        else:
            learner = _estimator(with_objects(unfiltered), generated, folder)
        learner = _with_given(learner, checked_given(own.get("given")))
        learner = _with_combiner(learner, check_combiner(own.get("combine")))
    except InputError as error:
        key, written = _as_written(error.key, name, own, shared)
        advice = " For no value, write null." if written in ("none", "None", "NONE") else ""
        raise InputError(error.reason + advice, key=key) from None
    if own.get("filter") is None:
        return learner
    try:
        row_filter = make_filter(with_objects(own["filter"]), folder)
    except InputError as error:
        raise error.under(f"learners.{name}.filter") from None
    identity = learner.identity and row_filter.identity and f"{learner.identity} after {row_filter.identity}"
    return replace(learner, identity=identity, filter=row_filter)


def _with_combiner(learner: LearnerSpec, combiner: str) -> LearnerSpec:
    if combiner == DEFAULT_COMBINER:
        return learner
    return replace(
        learner, combiner=combiner, identity=learner.identity and f"{learner.identity} by {combiner}"
    )


def _with_given(learner: LearnerSpec, given: Given) -> LearnerSpec:
    if not given:
        return learner
    for name in given:
        if learner.estimator:
            if not learner.estimator.given_keywords[name]:
                raise InputError(
                    f"the `fit` of {learner.kind} cannot take {name}. Add that parameter, or take it out.",
                    key="given",
                )
        elif not _models_noise(learner.settings):
            raise InputError(
                f"{learner.kind} has no use for the {GIVEN[name]}. Of the built-in learners, only se_tree_cv "
                "has. A filter has a `given` of its own.",
                key="given",
            )
        elif name != "trusted" and getattr(learner.settings, "label_noise", None) is not None:
            raise InputError(f"{name} would take the place of `label_noise`. Keep one.", key="given")
    return replace(learner, given=given, identity=learner.identity and f"{learner.identity} given {given}")


def _models_noise(settings: Settings | None) -> bool:
    return hasattr(settings, "label_noise")


def shared_names(own: Mapping[str, Any], shared: Mapping[str, Any]) -> list[str]:
    """The keys of the config's `settings` that may reach a learner. Both mappings still hold their axes."""
    kinds = map(str, own["kind"] if isinstance(own.get("kind"), list) else [own.get("kind")])
    names = {name for kind in kinds if kind in LEARNERS for name in setting_names(kind)}
    if any(name in own or name in shared for name in names & NESTED_LEARNERS.keys()):
        return list(shared)
    return [name for name in shared if name in names and name not in own]


def check_shared(shared: Mapping[str, Any], learners: list[LearnerSpec]) -> None:
    """A shared setting that no learner takes would be ignored without a word."""
    kinds = {kind_of(settings) for learner in learners for settings in all_settings(learner)}
    known = sorted({name for kind in kinds for name in setting_names(kind)})
    for name, value in shared.items():
        if name not in known and value is not None:
            advice = suggest(name, known) if known else "An estimator's settings go under its `params`."
            raise InputError(
                f"none of this config's learners has this setting. {advice}", key=f"settings.{name}"
            )


def all_settings(learner: LearnerSpec) -> list[Settings]:
    """A built-in learner's settings, and those of the learners nested in it."""
    found = [] if learner.settings is None else [learner.settings]
    for settings in found:
        found += filter(None, (getattr(settings, name, None) for name in NESTED_LEARNERS))
    return found


def _as_written(key: str | None, name: str, own: Any, shared: Mapping[str, Any]) -> tuple[str, Any]:
    """The config's key and value for a learner's dotted setting. `settings` may supply it at any depth."""
    parts = [] if key is None else str(key).split(".")
    value = own
    for depth, part in enumerate(parts):
        if not (isinstance(value, Mapping) and part in value):
            if part in shared:
                return ".".join(["settings", *parts[depth:]]), _value_at(shared, parts[depth:])
            break
        value = value[part]
    return ".".join(["learners", name, *parts]), _value_at(own, parts)


def _value_at(section: Any, keys: list[str]) -> Any:
    for key in keys:
        section = section.get(key) if isinstance(section, Mapping) else None
    return section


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


def _built_in(
    own: Mapping[str, Any], shared: Mapping[str, Any], generated: bool, folder: Path
) -> LearnerSpec:
    kind = own.get("kind")
    if kind is None:
        raise InputError(f"give one of {', '.join(LEARNERS)}, or else an `estimator`.", key="kind")
    if isinstance(kind, NamedObject) or {".", ":"} & set(str(kind)):
        raise InputError(f"{kind} is no built-in learner. Give your own as `estimator`.", key="kind")
    values = _values(own, shared, generated)
    settings = make_settings(str(values.pop("kind")), _with_parts(values, folder))
    learner = LearnerSpec(_identity(settings), _encoding(settings, generated), settings)
    parts = [each for own in all_settings(learner) for each in vars(own).values() if isinstance(each, Part)]
    return learner if all(part.identity for part in parts) else replace(learner, identity=None)


def _with_parts(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A function among the settings, such as a `policy`, becomes a part, whose `repr` has its identity."""
    resolved = dict(values)
    for name, value in values.items():
        if isinstance(value, Mapping) and name in NESTED_LEARNERS:
            resolved[name] = _with_parts(value, folder)
        elif isinstance(value, NamedObject):
            if not callable(value.value):
                raise InputError(
                    f"got a {value}, but a setting should be plain data or a function.", key=name
                )
            resolved[name] = resolve_part(value.value, folder, name)
    return resolved


def _estimator(own: Mapping[str, Any], generated: bool, folder: Path) -> LearnerSpec:
    from selearn.estimators.sklearn_adapter import make_estimator

    for key, value in own.items():
        if key not in ESTIMATOR_KEYS and value is not None:
            advice = "Give `kind` or `estimator`." if key == "kind" else "Its settings go under `params`."
            raise InputError(f"an estimator has no such key. {advice}", key=key)
    estimator = make_estimator(own["estimator"], own.get("params") or {}, folder)
    columns = make_settings("tree", {"categorical_features": own.get("categorical_features")})
    encoding = _encoding(columns, generated)
    # selearn's own classifiers get the rows as the built-in learners do, and so give the same results.
    shuffle = not estimator.is_built_in if own.get("shuffle") is None else own["shuffle"]
    if not isinstance(shuffle, bool):
        raise InputError(f"got {shuffle!r}, but it should be true or false.", key="shuffle")
    identity = estimator.identity and f"{estimator.identity} {encoding} {shuffle}"
    return LearnerSpec(identity, encoding, estimator=estimator, shuffle=shuffle)
