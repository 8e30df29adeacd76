"""Boosted C4.5, as the bundled study of Dietterich's paper uses it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from selearn.data.encoding import as_table, has_names
from selearn.data.weights import in_observations
from selearn.errors import InputError
from selearn.estimators.trees import J48Classifier
from selearn.learners.fitting import fit_model


class BoostedJ48(ClassifierMixin, BaseEstimator):
    """Freund and Schapire's AdaBoost.M1 over C4.5 trees, by weighting the rows.

    scikit-learn's `AdaBoostClassifier` is a different algorithm when there are more than two classes
    (SAMME), and in a config it gets one-hot columns. Here categories and missing values reach the trees
    as they are.

    Parameters
    ----------
    estimator : the `J48Classifier` whose settings every tree has; by default, Weka's defaults
    n_estimators : the most trees. Boosting stops at a tree whose weighted error is 0, or at least one half,
        and leaves that tree out unless it is the first.
    """

    def __init__(self, estimator: J48Classifier | None = None, n_estimators: int = 100) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators

    def fit(self, X: Any, y: Any) -> Self:
        base = J48Classifier() if self.estimator is None else self.estimator
        if not isinstance(base, J48Classifier):
            raise InputError(f"got {base!r}, but it should be selearn's J48Classifier.", key="estimator")
        if not isinstance(self.n_estimators, int | np.integer) or self.n_estimators < 1:
            raise InputError(f"got {self.n_estimators!r}, but it should be 1 or more.", key="n_estimators")
        settings, X = base._settings(), as_table(X)
        # Encoded once, since that takes longer than fitting a small tree.
        table = in_observations(base._encode(X, y, settings))
        rows = table.matrix()
        weights = np.ones(len(table))  # their mean stays 1, because C4.5 counts weight as rows
        self.estimators_: list[J48Classifier] = []
        self.estimator_weights_: list[float] = []
        for _ in range(self.n_estimators):
            tree = fit_model(settings, replace(table, weights=weights))
            is_wrong = tree.predict(rows) != table.labels
            error = float(np.average(is_wrong, weights=weights))
            can_go_on = 0 < error < 0.5 - 1e-9  # a repeat of the last tree errs one half, but for rounding
            if can_go_on or not self.estimators_:
                self.estimators_.append(clone(base)._adopt(tree, has_names(X)))
                self.estimator_weights_.append(float(np.log((1 - error) / error)) if can_go_on else 1.0)
            if not can_go_on:
                break
            weights = weights / np.where(is_wrong, 2 * error, 2 * (1 - error))
        self.classes_ = self.estimators_[0].classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the weighted vote, which is not a calibrated probability."""
        check_is_fitted(self)
        rows = self.estimators_[0]._rows(X)
        votes = np.zeros((len(rows), len(self.classes_)))
        for tree, weight in zip(self.estimators_, self.estimator_weights_, strict=True):
            votes[np.arange(len(rows)), tree.model_.predict(rows)] += weight
        return votes / sum(self.estimator_weights_)

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]
