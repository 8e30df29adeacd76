"""Bagging and the random forest as scikit-learn classifiers."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from selearn.errors import InputError
from selearn.estimators.base import Classifier, WeightedClassifier, nested_values
from selearn.learners.registry import NESTED_LEARNERS
from selearn.learners.settings import EnsembleSettings, ForestSettings

_FOR_OWN_TREES = (
    "criterion", "max_depth", "entropy_cutoff", "min_samples_split", "min_samples_leaf", "category_split",
)  # fmt: skip


class _Ensemble(WeightedClassifier):
    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the members' importances."""
        criterion = getattr(getattr(self, "estimator", None) or self, "criterion", "gain")
        total = np.sum([member.importances(criterion) for member in self.model_.members], axis=0)
        return total / (total.sum() or 1.0)

    @property
    def oob_error_(self) -> float:
        """The error on each training row of the members that did not draw it."""
        if self.model_.oob_error is None:
            raise AttributeError("The out-of-bag error needs oob_score=True before `fit`.")
        return self.model_.oob_error

    @property
    def oob_score_(self) -> float:
        return 1 - self.oob_error_

    def _draws_rows(self) -> bool:
        return True


@dataclass(kw_only=True, repr=False, eq=False)
class BaggingClassifier(EnsembleSettings, _Ensemble):
    """The vote of models fitted to rows drawn with replacement.

    Parameters
    ----------
    estimator : an `ID3Classifier`, `C45Classifier`, `J48Classifier` or `SETreeClassifier`
        By default a tree with this class's `criterion`, `max_depth`, `entropy_cutoff`, `min_samples_split`,
        `min_samples_leaf`, `category_split` and `missing_values`.
    category_split : "binary" splits on a set of categories, and "multiway" gives each a branch
    missing_values : missing numbers "join" the better side of a threshold, or get a "branch" of their own
    voting : "soft" is the mean of the members' class shares, and "hard" their majority vote
    sampling : "grouped" draws groups and copies of a row as one, and "plain" draws rows by position
    class_weight : "balanced", or {class: weight}; rows are drawn in proportion to their weights
    n_estimators : the number of members
    max_samples : rows in each bag, as a count or a share; by default as many as there are
    oob_score : also measure `oob_error_` and `oob_score_`
    n_jobs : threads for fitting; the model is the same for any number
    """

    kind: ClassVar[str] = "bagging"
    estimator: Any = field(default=None, kw_only=False)

    def _values(self) -> dict[str, Any]:
        values, base = super()._values(), self.estimator
        if base is None:
            return values
        if not isinstance(base, Classifier) or base.kind not in NESTED_LEARNERS["base"]:
            raise InputError(
                f"estimator: got {base!r}, but it should be selearn's ID3, C4.5, J48 or SE-tree classifier."
            )
        for name in _FOR_OWN_TREES:
            if values[name] not in (getattr(EnsembleSettings, name), getattr(base, name, object())):
                raise InputError(f"{name}: with an `estimator`, set this on the estimator instead.")
        if values["categorical_features"] is None:
            values["categorical_features"] = base._values()["categorical_features"]
        return values | {"base": nested_values(base)}


@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestClassifier(ForestSettings, _Ensemble):
    """Bagged trees that each see only some of the columns.

    Parameters
    ----------
    max_features : "sqrt", "log2", a count, a share, or None for all columns
    features_per : draw them for each "split", or once for each "tree"
    min_samples_split : "auto" chooses 2, 8, 16 or 32 by the out-of-bag votes of the first few trees

    The others are those of `BaggingClassifier`.
    """

    kind: ClassVar[str] = "forest"
    n_estimators: int = field(default=ForestSettings.n_estimators, kw_only=False)
