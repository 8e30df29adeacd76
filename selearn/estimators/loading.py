"""From a model file to a fitted estimator."""

from importlib import import_module
from inspect import signature
from os import PathLike
from typing import Any

import numpy as np

from selearn.errors import InputError
from selearn.estimators.base import Classifier
from selearn.learners.catalogue import LEARNERS
from selearn.models.storage.model_file import read_model

_NESTED = {"base": "estimator", "primary_tree": "primary_tree"}  # settings that are parameters' estimators


def load_model(path: str | PathLike[str]) -> Classifier:
    """The estimator that `save` or `selearn fit` wrote. It predicts exactly as the fitted one did."""
    file = read_model(path)
    kind, settings = file.learner["kind"], file.learner["settings"]
    try:
        estimator = _estimator(kind, settings, file.learner["class"])
        if not isinstance(file.model, estimator._model_types):
            raise TypeError(kind)
        estimator._adopt(file.model, file.feature_names, file.positive)
        estimator._operating_point, estimator._training_rows = file.operating_point, file.training_rows
        if file.conventions.columns:  # it was learned from a file
            estimator._conventions = file.conventions
            schema = file.model.schema
            if (classes := file.conventions.python_classes(schema.classes)) != schema.classes:
                estimator.classes_ = np.array(classes)
        return estimator
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{path}: This model file is not valid: its learner does not suit its model."
        ) from None


def _estimator(kind: str, settings: dict[str, Any], class_name: str | None = None) -> Classifier:
    """Of the learner's usual class, unless the file names another of its classes."""
    classes = LEARNERS[kind].classes
    name = class_name if class_name in classes else next(iter(classes))
    chosen = getattr(import_module(f"selearn.{classes[name]}"), name)
    # The majority guess has no class of its own. It is a tree of depth 0.
    values = settings | ({"max_depth": 0} if kind == "majority" else {})
    for setting, parameter in _NESTED.items():
        if isinstance(nested := values.pop(setting, None), dict):
            values[parameter] = _estimator(nested.get("kind", "tree"), nested)
    return chosen(**{name: value for name, value in values.items() if name in signature(chosen).parameters})
