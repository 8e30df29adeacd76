"""Bagging and the random forest as scikit-learn classifiers."""

from typing import Any, ClassVar

import numpy as np

from selearn.errors import InputError
from selearn.estimators.base import Classifier, WeightedClassifier, nested_values, with_parameters
from selearn.learners.fitting import NESTED_LEARNERS
from selearn.learners.settings import EnsembleSettings, ForestSettings, setting
from selearn.models.ensemble import Ensemble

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


@with_parameters
class BaggingClassifier(EnsembleSettings, _Ensemble):
    """The vote of models fitted to rows drawn with replacement."""

    kind: ClassVar[str] = "bagging"
    _model_types = (Ensemble,)
    estimator: Any = setting(
        None,
        "An `ID3Classifier`, `C45Classifier`, `J48Classifier` or `SETreeClassifier`. "
        "By default, a tree that grows by this class's own parameters.",
        kw_only=False,
    )

    def _values(self) -> dict[str, Any]:
        values, base = super()._values(), self.estimator
        if base is None:
            return values
        if not isinstance(base, Classifier) or base.kind not in NESTED_LEARNERS["base"]:
            raise InputError(
                f"got {base!r}, but it should be selearn's ID3, C4.5, J48 or SE-tree classifier.",
                key="estimator",
            )
        for name in _FOR_OWN_TREES:
            if values[name] not in (getattr(EnsembleSettings, name), getattr(base, name, object())):
                raise InputError("with an `estimator`, set this on the estimator instead.", key=name)
        if values["categorical_features"] is None:
            values["categorical_features"] = base._values()["categorical_features"]
        return values | {"base": nested_values(base)}


@with_parameters
class RandomForestClassifier(ForestSettings, _Ensemble):
    """Bagged trees that each see only some of the columns."""

    kind: ClassVar[str] = "forest"
    _model_types = (Ensemble,)
    n_estimators: int = setting(ForestSettings.n_estimators, "The number of trees.", kw_only=False)
