"""What a worker needs to make a fresh estimator for each fit."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sklearn.base import clone

from selearn.estimators.sklearn_adapter.members import change, libraries_of
from selearn.estimators.sklearn_adapter.trial_settings import SEED_NAMES
from selearn.stages.user_code import Part


@dataclass(frozen=True, eq=False)
class Recipe:
    part: Part  # a class to call with `params`, or an object to copy and change by them
    params: dict[str, Any]  # plain values, parts and recipes, perhaps in lists and mappings

    @property
    def class_name(self) -> str:
        found = self.part.load()
        return found.__name__ if isinstance(found, type) else type(found).__name__

    def build(self, seed: int) -> Any:
        found = self.part.load()
        params = _mapped(self.params, lambda item: item.build(seed), lambda part: _copy(part.load()))
        if isinstance(found, type):
            return found(**params | {name: seed for name in self._seed_names if params.get(name) is None})
        estimator = _copy(found)
        change(estimator, params)
        return estimator

    def describe(self) -> Any:
        """Plain values that differ whenever the estimators would."""
        params = _mapped(
            dict(sorted(self.params.items())), Recipe.describe, lambda part: ("part", part.identity)
        )
        return "recipe", self.part.identity, params

    @cached_property
    def _seed_names(self) -> list[str]:
        """A plain class may use its seed at once, so setting it afterwards would be too late."""
        found = self.part.load()
        if hasattr(found, "get_params") or not hasattr(found, "fit"):
            return []
        parameters = inspect.signature(found).parameters
        return [name for name in SEED_NAMES if name in parameters and parameters[name].default is None]


def _mapped(value: Any, of_recipe: Callable[[Recipe], Any], of_part: Callable[[Part], Any]) -> Any:
    if isinstance(value, Recipe):
        return of_recipe(value)
    if isinstance(value, Part):
        return of_part(value)
    if isinstance(value, dict):
        return {key: _mapped(each, of_recipe, of_part) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_mapped(each, of_recipe, of_part) for each in value)
    return value


def _copy(value: Any) -> Any:
    """The user's own object is never fitted or changed."""
    if "catboost" in libraries_of(value):  # which `clone` refuses if a parameter is a list
        return type(value)(**deepcopy(value.get_params()))
    with suppress(AttributeError, RuntimeError, TypeError):  # its constructor may not keep to the conventions
        return clone(value, safe=False)
    with suppress(TypeError):  # it may hold a lock or a connection, which the copies then share
        return deepcopy(value)
    return copy(value)
