"""From a config's `estimator` and `params` to a recipe for that classifier. Mistakes are found here."""

import hashlib
import inspect
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from sklearn import get_config
from sklearn.base import ClusterMixin, DensityMixin, OutlierMixin, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from selearn.errors import InputError, suggest
from selearn.estimators.sklearn_adapter.fitting import AdaptedEstimator
from selearn.estimators.sklearn_adapter.members import final_estimator, grids_of, members
from selearn.estimators.sklearn_adapter.recipe import Recipe, isolated
from selearn.stages.user_code import CannotLoad, Part, PartError, resolve_part
from selearn.stages.user_code.modules import versions_of

_EXAMPLE = "such as sklearn.svm.SVC or mine.py:Mine"
_NAMED_LISTS = ("steps", "estimators", "transformers", "transformer_list")
_PLACEHOLDERS = ("passthrough", "drop")
_FILE_REFERENCE = re.compile(r".+\.py:[\w.]+")
_NO_CLASSIFIERS = (RegressorMixin, ClusterMixin, OutlierMixin, DensityMixin)


def make_estimator(
    reference: Any, params: Mapping[str, Any], folder: str | PathLike[str]
) -> AdaptedEstimator:
    """`reference` is a name, a class or an object."""
    if isinstance(reference, Mapping) and not params:
        reference, params = _unpacked(reference, "estimator")
    reader = _Reader(folder)
    recipe = reader.recipe(reference, params, "", is_nested=False)
    output = get_config()["transform_output"]
    estimator = _checked(recipe, reference, output)
    # scipy does much of scikit-learn's arithmetic, and this adapter is part of selearn.
    packages = versions_of(["selearn", "sklearn", "scipy"])
    for part in reader.parts:
        packages |= part.packages
    recipe = Recipe(recipe.part.needing(packages), recipe.params)
    identity = None
    if all(part.identity for part in reader.parts):
        # A trial's key covers the adapter, and a part's identity whatever else of selearn it can run.
        libraries = sorted(pair for pair in packages.items() if pair[0] != "selearn")
        identity = hashlib.sha256(repr((recipe.describe(), output, libraries)).encode()).hexdigest()[:32]
    return AdaptedEstimator.of(recipe, estimator, identity, output)


@dataclass
class _Reader:
    folder: str | PathLike[str]
    parts: list[Part] = field(default_factory=list)

    def recipe(self, reference: Any, params: Any, where: str, is_nested: bool = True) -> Recipe:
        """`where` is the dotted key so far. Nothing is called before its class has been checked."""
        if not isinstance(params, Mapping):
            raise InputError(
                f"got {params!r}, but it should be a mapping, such as {{C: 1}}.", key=f"{where}params"
            )
        try:
            part = self._part(reference)
        except CannotLoad as error:
            raise error.under(f"{where}estimator") from None
        except InputError:
            raise _refusal(reference, where, is_nested) from None
        if not (_can_be_nested if is_nested else _may_classify)(part.load()):
            raise _refusal(reference, where, is_nested)
        _check_names(part, params, where)
        return Recipe(
            part, {key: self._value(each, key, f"{where}params.{key}") for key, each in params.items()}
        )

    def _value(self, value: Any, key: Any, where: str) -> Any:
        if (isinstance(value, str) and str(key).endswith("estimator") and "." in value) or _is_spec(value):
            return self._nested(value, where)
        if isinstance(value, str) and _FILE_REFERENCE.fullmatch(value):
            try:
                return self._part(value)
            except InputError as error:
                raise error.under(where) from None
        if key in _NAMED_LISTS and isinstance(value, list):
            return self._named(value, where)
        if type(value) is dict:
            return {name: self._value(each, name, f"{where}.{name}") for name, each in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self._value(each, key, where) for each in value)
        return value if value is None or type(value) in (str, int, float, bool) else self._part(value)

    def _nested(self, value: Any, where: str) -> Any:
        if value is None or (isinstance(value, str) and value in _PLACEHOLDERS):
            return value
        reference, params = _unpacked(value, where) if isinstance(value, Mapping) else (value, {})
        return self.recipe(reference, params, f"{where}.")

    def _named(self, items: list[Any], where: str) -> list[tuple[Any, ...]]:
        """Each item is [name, estimator, ...], or an estimator that is named as `make_pipeline` would."""
        entries = []
        for at, item in enumerate(items):
            name, value, *rest = item if isinstance(item, list | tuple) and len(item) > 1 else (None, item)
            value = self._nested(value, f"{where}[{at}]")
            name = name or (value.class_name.lower() if isinstance(value, Recipe) else str(value))
            entries.append((name, value, *self._value(rest, None, f"{where}[{at}]")))
        uses, so_far = Counter(name for name, *_ in entries), Counter[str]()
        for at, (name, *rest) in enumerate(entries):
            so_far[name] += 1
            entries[at] = (f"{name}-{so_far[name]}" if uses[name] > 1 else name, *rest)
        return entries

    def _part(self, reference: Any) -> Part:
        self.parts.append(resolve_part(reference, self.folder, "learner"))
        return self.parts[-1]


def _is_spec(value: Any) -> bool:
    """A search's grid may have these keys too, but with a list of candidates."""
    if not isinstance(value, Mapping):
        return False
    return value.keys() == {"steps"} or not isinstance(value.get("estimator", []), list | tuple)


def _unpacked(spec: Mapping[str, Any], where: str) -> tuple[Any, Any]:
    if spec.keys() == {"steps"}:
        return Pipeline, spec
    if others := [key for key in spec if key not in ("estimator", "params")]:
        raise InputError("an estimator's settings go under its `params`.", key=f"{where}.{others[0]}")
    return spec.get("estimator"), spec.get("params") or {}


def _may_classify(found: Any) -> bool:
    kind = found if isinstance(found, type) else type(found)
    if not (hasattr(kind, "fit") and hasattr(kind, "predict")) or issubclass(kind, _NO_CLASSIFIERS):
        return False
    declared = getattr(kind, "_estimator_type", None)  # how classes from before tags say what they are
    is_other = isinstance(declared, str) and declared != "classifier"
    return not is_other and not kind.__name__.endswith("Ranker")


def _can_be_nested(found: Any) -> bool:
    kind = found if isinstance(found, type) else type(found)
    return any(hasattr(kind, method) for method in ("fit", "get_params", "get_n_splits"))


def _refusal(reference: Any, where: str, is_nested: bool) -> InputError:
    shown = getattr(reference, "__name__", None) or repr(reference)[:200]
    if is_nested:
        return InputError(
            f"{shown} is not an estimator, a transformer or a splitter.", key=f"{where}estimator"
        )
    wanted = "nor another classifier with `fit` and `predict`"
    return InputError(f"{shown} is not a scikit-learn classifier, {wanted}, {_EXAMPLE}.", key="estimator")


def _check_names(part: Part, params: Mapping[str, Any], where: str) -> None:
    found = part.load()
    if isinstance(found, type):
        parameters = inspect.signature(found).parameters
        if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            return
        known = list(parameters)
    elif hasattr(found, "get_params"):
        return  # `set_params` knows best
    else:
        known = list(getattr(found, "__dict__", ()))
    if unknown := [key for key in params if key not in known]:
        advice = suggest(unknown[0], known) if known else ""
        raise InputError(f"{part.name} has none. {advice}".strip(), key=f"{where}params.{unknown[0]}")


def _checked(recipe: Recipe, reference: Any, transform_output: str) -> Any:
    """Build the estimator once, so that a wrong value shows before any work."""
    try:
        with recipe.part.running(), isolated(0, transform_output):
            estimator = recipe.build(0)
            for member in members(estimator):
                # Private, but nothing public checks before a fit.
                if hasattr(member, "_parameter_constraints"):
                    member._validate_params()
                for grid in grids_of(member):
                    _check_grid(member.estimator, grid)
    except PartError as error:
        raise InputError(str(error), key="params" if recipe.params else "estimator") from None
    last = final_estimator(estimator)
    kind = None
    with suppress(AttributeError):  # a plain class has no tags
        kind = get_tags(last).estimator_type
    # A pipeline may end in a placeholder that its search's grid replaces.
    is_open = any(True for member in members(estimator) for grid in grids_of(member) for _ in members(grid))
    if not is_open and (kind not in (None, "classifier") or not _may_classify(last)):
        raise _refusal(reference, "", is_nested=False)
    return estimator


def _check_grid(estimator: Any, grid: Mapping[str, Any]) -> None:
    first = {name: values[0] for name, values in grid.items() if isinstance(values, list) and values}
    clone(estimator).set_params(**clone(first, safe=False))
