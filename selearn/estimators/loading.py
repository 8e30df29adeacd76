"""From a model file to a fitted estimator."""

from inspect import signature
from os import PathLike
from typing import Any

import numpy as np

from selearn.data.reading.file_columns import as_trained
from selearn.data.reading.read_report import typed_classes
from selearn.errors import InputError
from selearn.estimators.base import Classifier
from selearn.estimators.ensembles import BaggingClassifier, RandomForestClassifier
from selearn.estimators.se_trees import SETreeClassifier, SETreeClassifierCV
from selearn.estimators.trees import C45Classifier, ID3Classifier, J48Classifier
from selearn.models.boosted_rules import BoostedRules
from selearn.models.ensemble import Ensemble
from selearn.models.fractional_tree import FractionalTree
from selearn.models.rules import RuleSet
from selearn.models.storage.model_file import read_model
from selearn.models.tree import Tree

# By learner: its estimator, and the model that it grows. The majority guess is a tree of depth 0.
_CLASSES: dict[str, tuple[type[Classifier], type | tuple[type, ...]]] = {
    "tree": (C45Classifier, Tree),
    "majority": (C45Classifier, Tree),
    "j48": (J48Classifier, FractionalTree),
    "bagging": (BaggingClassifier, Ensemble),
    "forest": (RandomForestClassifier, Ensemble),
    "se_tree": (SETreeClassifier, RuleSet),
    "se_tree_cv": (SETreeClassifierCV, (BoostedRules, RuleSet)),
}
_NESTED = {"base": "estimator", "primary_tree": "primary_tree"}  # settings that are parameters' estimators


def load_model(path: str | PathLike[str]) -> Classifier:
    """The estimator that `save` or `selearn fit` wrote. It predicts exactly as the fitted one did."""
    file = read_model(path)
    kind, settings = file.learner["kind"], file.learner["settings"]
    try:
        if not isinstance(file.model, _CLASSES[kind][1]):
            raise TypeError(kind)
        estimator = _estimator(kind, settings, is_id3=file.learner["class"] == ID3Classifier.__name__)
        estimator._adopt(file.model, file.feature_names, file.positive)
        estimator._operating_point, estimator._training_rows = file.operating_point, file.training_rows
        if file.conventions.columns:  # it was learned from a file, whose reader merged spellings
            estimator._schema = as_trained(file.model.schema, file.conventions)
            estimator._conventions = file.conventions
            schema = file.model.schema
            if (classes := typed_classes(schema.classes)) != schema.classes and not schema.legacy:
                estimator.classes_ = np.array(classes)
        return estimator
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{path}: This model file is not valid: its learner does not suit its model."
        ) from None


def _estimator(kind: str, settings: dict[str, Any], is_id3: bool = False) -> Classifier:
    chosen = ID3Classifier if is_id3 and kind == "tree" else _CLASSES[kind][0]
    values = settings | ({"max_depth": 0} if kind == "majority" else {})
    for setting, parameter in _NESTED.items():
        if isinstance(nested := values.pop(setting, None), dict):
            values[parameter] = _estimator(nested.get("kind", "tree"), nested)
    return chosen(**{name: value for name, value in values.items() if name in signature(chosen).parameters})
