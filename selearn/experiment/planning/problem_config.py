"""From a config's `problem`, split and noise keys to the things that they name."""

from collections.abc import Mapping
from math import ceil
from typing import Any

from pydantic import BaseModel, ValidationError

from selearn.data.schema import Schema
from selearn.errors import InputError, suggest
from selearn.experiment.config.schema import explain
from selearn.experiment.planning.learner_spec import BuiltIn, Variant
from selearn.stages.noise.source import Noise
from selearn.stages.problems.tables import LIST_OPTIONS, READ_OPTIONS, Dataset, TableFile
from selearn.stages.problems.targets import TARGETS, Target
from selearn.stages.splits import Split

_KINDS: dict[str, type[BaseModel]] = {**TARGETS, "table": TableFile, "dataset": Dataset}
_KEYS = {kind: list(model.model_fields) for kind, model in _KINDS.items()}
_KEYS["table"] = ["path", "target", *READ_OPTIONS]
_GENERATED_SPLIT, _TABLE_SPLIT = Split(train_fraction=0.25), Split(folds=5)

Source = Target | TableFile | Dataset


def check_problem(values: Mapping[str, Any]) -> Source:
    kind = str(values.get("kind"))
    if kind not in _KINDS:
        fault = "this key is required" if values.get("kind") is None else f"there is no problem {kind!r}"
        raise InputError(f"problem.kind: {fault}. {suggest(kind, _KINDS)}")
    given = {
        key: value for key, value in values.items() if value is not None and key not in ("kind", "label")
    }
    for key in given:
        if key not in _KEYS[kind]:
            raise InputError(f"problem.{key}: a {kind} problem has no such key. {suggest(key, _KEYS[kind])}")
    if kind == "table":
        options = {key: given.pop(key) for key in READ_OPTIONS if key in given}
        for key, value in options.items():
            options[key] = [value] if key in LIST_OPTIONS and not isinstance(value, list) else value
        given["options"] = options
    try:
        return _KINDS[kind].model_validate(given)  # type: ignore[return-value]
    except ValidationError as error:
        reason = explain(error, given).removeprefix("options").removeprefix(".").removeprefix(": ")
        raise InputError(f"problem.{reason}") from None


def make_split(values: Mapping[str, Any], generated: bool) -> Split:
    given = {key: values[key] for key in ("train_fraction", "folds") if values[key] is not None}
    return Split(**given) if given else _GENERATED_SPLIT if generated else _TABLE_SPLIT


def check_split(split: Split, n_rows: int, variants: list[Variant]) -> None:
    if (share := split.train_fraction) is not None and not 0 < round(share * n_rows) < n_rows:
        raise InputError(f"train_fraction: {share} of {n_rows:,} rows leaves none to train or to test on.")
    if split.folds > n_rows:
        raise InputError(f"folds: {split.folds} is more than the {n_rows:,} rows. Lower it.")
    fewest = n_rows - ceil(n_rows / split.folds) if share is None else round(share * n_rows)
    for variant in variants:
        wanted = getattr(variant.settings, "max_samples", None) if isinstance(variant, BuiltIn) else None
        if isinstance(wanted, int) and wanted > fewest:
            raise InputError(f"max_samples: {wanted} is more than the {fewest:,} training rows. Lower it.")


def make_noise(values: Mapping[str, Any], schema: Schema) -> Noise:
    classes = [str(name) for name in schema.classes]
    for name in values["class_noise"]:
        if name not in classes:
            raise InputError(f"class_noise.{name}: the problem has no such class. {suggest(name, classes)}")
    rates = tuple((classes.index(name), rate) for name, rate in values["class_noise"].items())
    return Noise(values["noise_kind"], values["noise"], rates, values["noisy_test"]).simplest()
