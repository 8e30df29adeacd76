"""Any scikit-learn classifier as a learner. Only configs that name one import this file."""

import hashlib
import inspect
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import get_tags

from selearn.data.schema import MISSING
from selearn.data.table import Table
from selearn.errors import InputError, suggest

_ONE_HOT_COLUMNS = 256  # for one attribute; its rarer values share the all-zero code
_EXAMPLE = "such as sklearn.svm.SVC"


def check_estimator(name: Any, params: Mapping[str, Any]) -> str:
    """Refuse a wrong class or parameter, and return a text that changes with the estimator's code."""
    estimator = _build(name, params)
    # Without this private method, a wrong value would show only at the first fit.
    if hasattr(estimator, "_parameter_constraints"):
        try:
            estimator._validate_params()
        except ValueError as error:
            raise InputError(f"params: {error}") from None
    parts: list[BaseEstimator] = [
        estimator,
        *(part for part in estimator.get_params().values() if isinstance(part, BaseEstimator)),
    ]
    return repr([sklearn.__version__, *(_code_of(part.__class__) for part in parts)])


class FittedEstimator:
    """A fitted classifier, with what a trial reads from a model."""

    complete = True
    nodes_explored = 0

    def __init__(self, name: str, params: Mapping[str, Any], table: Table, seed: int) -> None:
        self._classes = table.schema.classes
        self._estimator = None
        self._only_label = table.labels[0]
        if np.count_nonzero(table.class_counts) == 1:
            return  # many estimators refuse a single class
        self._estimator = estimator = _build(name, params)
        unseeded = [key for key, value in estimator.get_params().items() if value is None]
        estimator.set_params(**{key: seed for key in unseeded if key.rpartition("__")[2] == "random_state"})
        self._features = Features.learn(table, get_tags(estimator).input_tags.allow_nan)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # or each of thousands of fits would repeat its warning
            estimator.fit(self._features.of(table.matrix()), np.array(self._classes)[table.labels])

    @property
    def size(self) -> float:
        """The leaves of a tree, or of all the trees in an ensemble. NaN for any other estimator."""
        if self._estimator is None:
            return np.nan
        members = getattr(self._estimator, "estimators_", [self._estimator])
        members = members.ravel() if isinstance(members, np.ndarray) else members
        return sum(each.get_n_leaves() if hasattr(each, "get_n_leaves") else np.nan for each in members)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        if self._estimator is None:
            return np.full(len(rows), self._only_label)
        found, places = np.unique(self._estimator.predict(self._features.of(rows)), return_inverse=True)
        label_of = {name: label for label, name in enumerate(np.array(self._classes).tolist())}
        return np.array([label_of[name] for name in found.tolist()])[places.reshape(len(rows))]


@dataclass(frozen=True)
class Features:
    """Cells as numbers that any estimator takes. Everything here is learned from the training rows alone."""

    columns: np.ndarray  # the column behind each feature
    codes: np.ndarray  # the category that a feature marks, or NaN if it is the column's own number
    medians: np.ndarray  # what stands in for a missing number; NaN if the estimator takes those itself
    flagged: list[int]  # numeric columns with a further feature that says "missing"

    @classmethod
    def learn(cls, table: Table, allow_nan: bool) -> "Features":
        features: list[tuple[int, float, float]] = []
        flagged = []
        for column, cells in enumerate(table.columns):
            if table.schema.is_numeric[column]:
                present = cells[~np.isnan(cells)]
                median = np.nan if allow_nan else np.median(present) if len(present) else 0.0
                features.append((column, np.nan, median))
                flagged += [column] if len(present) < len(cells) and not allow_nan else []
            else:
                counts = np.bincount(cells.astype(np.intp))
                commonest = np.argsort(-counts, kind="stable")[:_ONE_HOT_COLUMNS]
                codes = np.sort(commonest[counts[commonest] > 0])
                is_binary = len(codes) == 2 and codes[0] != MISSING
                features += [(column, code, np.nan) for code in (codes[1:] if is_binary else codes)]
        columns, codes, medians = np.array(features).T
        return cls(columns.astype(np.intp), codes, medians, flagged)

    def of(self, rows: np.ndarray) -> np.ndarray:
        features = rows[:, self.columns]
        np.copyto(features, features == self.codes, where=~np.isnan(self.codes))
        np.copyto(features, self.medians, where=np.isnan(features))
        return np.hstack([features, np.isnan(rows[:, self.flagged])]) if self.flagged else features


def _build(name: Any, params: Mapping[str, Any]) -> Any:
    if not isinstance(name, str):
        raise InputError(f"estimator: got {name!r}, but it should be a class's full name, {_EXAMPLE}.")
    if not isinstance(params, Mapping):
        raise InputError(f"params: got {params!r}, but it should be a mapping, such as {{C: 1}}.")
    built = {}
    for key, value in params.items():
        is_estimator = isinstance(value, Mapping) and "estimator" in value
        if is_estimator and (others := value.keys() - {"estimator", "params"}):
            raise InputError(f"params.{key}.{others.pop()}: an estimator's settings go under its `params`.")
        built[key] = _build(value["estimator"], value.get("params") or {}) if is_estimator else value
    classifier = _classifier_class(name)
    try:
        return classifier(**built)
    except TypeError as error:
        known = inspect.signature(classifier).parameters
        if unknown := [key for key in params if key not in known]:
            raise InputError(f"params.{unknown[0]}: {name} has none. {suggest(unknown[0], known)}") from None
        raise InputError(f"params: {error}.") from None


@cache
def _classifier_class(name: str) -> type:
    """Nothing is called here, and no script or standard module is imported: some act when they are."""
    refusal = InputError(f"estimator: {name!r} is not a scikit-learn classifier class, {_EXAMPLE}.")
    *modules, last = parts = name.split(".")
    if not modules or modules[0] in sys.stdlib_module_names:
        raise refusal
    if not all(part.isidentifier() and not part.startswith("__") for part in parts):
        raise refusal
    try:
        found = getattr(import_module(".".join(modules)), last, None)
    except ImportError as error:
        raise InputError(f"estimator: cannot import {name!r}: {error}. Is it installed?") from None
    if not (
        isinstance(found, type) and issubclass(found, BaseEstimator) and issubclass(found, ClassifierMixin)
    ):
        raise refusal
    return found


@cache
def _code_of(estimator: type) -> str:
    """Its package's version and its own source, since a user's estimator changes without a version."""
    digest = hashlib.sha256()
    for ancestor in estimator.__mro__:
        package = sys.modules[ancestor.__module__.partition(".")[0]]
        digest.update(str(getattr(package, "__version__", "")).encode())
        with suppress(TypeError, OSError):  # built in, or without a file
            digest.update(Path(inspect.getfile(ancestor)).read_bytes())
    return digest.hexdigest()
