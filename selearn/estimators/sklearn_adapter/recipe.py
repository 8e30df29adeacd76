"""Making a fresh estimator for each fit, held to the trial's seed, one thread, no output and no files."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from selearn.estimators.sklearn_adapter.members import change, grids_of, libraries_of, members, settings_of
from selearn.stages.user_code import Part

SEED_NAMES = ("random_state", "random_seed", "seed")
_THREAD_NAMES = ("n_jobs", "thread_count", "nthread", "nthreads", "n_threads", "num_thread", "num_threads")
_LOG_NAMES = ("verbose", "verbosity", "silent", "logging_level")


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


@contextmanager
def isolated(seed: int, transform_output: str) -> Iterator[None]:
    """For code that has no parameter for its seed, its threads or its output."""
    states = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        with (
            _thread_pools(len(sys.modules)).limit(limits=1),
            # The same in every process, whatever `sklearn.set_config` has changed in one of them.
            config_context(transform_output=transform_output, enable_metadata_routing=False),
            redirect_stdout(sys.stderr),  # standard output is for the tables
        ):
            yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def configure(estimator: Any, seed: int, label_of: Mapping[Any, Any], categorical: list[str] | None) -> None:
    """Change a fresh estimator, and all that it holds, for one fit.

    label_of: what each class is called in this fit, or None if no training row has it.
    categorical: the columns that come as pandas categories, or None if the rows come in another form.
    """
    for member in members(estimator):
        settings, libraries = settings_of(member), libraries_of(member)
        changes = _common(member, settings, seed) | _for_library(libraries, settings, seed, categorical)
        for name, value in settings.items():
            if (renamed := _with_labels(name, value, label_of)) is not value:
                changes[name] = renamed
        change(member, changes)
        for grid in grids_of(member):
            for name, values in grid.items():
                if isinstance(values, list | tuple):
                    grid[name] = [_with_labels(name.rpartition("__")[2], each, label_of) for each in values]


def _common(member: Any, settings: Mapping[str, Any], seed: int) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    seeds = [name for name in SEED_NAMES if name in settings]
    if all(settings[name] is None for name in seeds):
        changes |= dict.fromkeys(seeds, seed)
    # To scikit-learn None means one thread, and some of its estimators deprecate any other value.
    one = (1, None) if type(member).__module__.startswith("sklearn.") else (1,)
    changes |= {name: 1 for name in _THREAD_NAMES if settings.get(name, 1) not in one}
    if isinstance(verbose := settings.get("verbose"), int) and verbose > 0:
        changes["verbose"] = type(verbose)(0)
    return changes


def _for_library(
    libraries: set[str], settings: Mapping[str, Any], seed: int, categorical: list[str] | None
) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    has_log_level = any(settings.get(name) is not None for name in _LOG_NAMES)
    if "lightgbm" in libraries and not has_log_level:
        changes["verbose"] = -1
    if "xgboost" in libraries and categorical:
        changes["enable_categorical"] = True
    if "catboost" in libraries:  # whose `get_params` lists only what was given
        changes |= {"thread_count": 1, "allow_writing_files": False}
        changes |= {} if has_log_level else {"logging_level": "Silent"}
        changes |= {} if settings.keys() & SEED_NAMES else {"random_seed": seed}
        if columns := settings.get("cat_features") or categorical:
            changes["cat_features"] = tuple(columns)  # a search could not clone a list
    if "cleanlab" in libraries and "find_label_issues_kwargs" in settings:
        changes["find_label_issues_kwargs"] = {**settings["find_label_issues_kwargs"], "n_jobs": 1}
    return changes


def _with_labels(name: str, value: Any, label_of: Mapping[Any, Any]) -> Any:
    """A parameter that names classes, with the labels that they have in this fit."""
    if name in ("class_weight", "class_weights", "sampling_strategy") and isinstance(value, Mapping):
        labels = {key: _label(key, name, label_of) for key in value}
        weights = {
            label: 1 for label in label_of.values() if label is not None and name != "sampling_strategy"
        }
        return weights | {labels[key]: weight for key, weight in value.items() if labels[key] is not None}
    if name in ("constant", "pos_label") and isinstance(value, str | int | float):
        return label_of.get(value, value)
    if name == "scoring" and isinstance(value, Mapping):
        return {metric: _with_labels(name, scorer, label_of) for metric, scorer in value.items()}
    # Nothing public shows the arguments of `make_scorer`.
    if name == "scoring" and "pos_label" in getattr(value, "_kwargs", ()):
        scorer, positive = copy(value), _with_labels("pos_label", value._kwargs["pos_label"], label_of)
        scorer._kwargs = value._kwargs | {"pos_label": positive}
        return scorer
    return value


def _label(key: Any, name: str, label_of: Mapping[Any, Any]) -> Any:
    if key in label_of:
        return label_of[key]
    by_text = {str(each): label for each, label in label_of.items()}  # YAML's keys are often text
    if str(key) not in by_text:
        raise ValueError(f"{name} names {key!r}, but the classes are {', '.join(map(repr, label_of))}.")
    return by_text[str(key)]
