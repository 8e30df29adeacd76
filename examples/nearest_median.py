"""A classifier of one's own, for noise_study.yaml."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class NearestMedian(ClassifierMixin, BaseEstimator):
    """Predicts the class whose medians are nearest. A few wrong labels hardly move a median."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = np.asarray(X, dtype=float), np.asarray(y)
        self.classes_ = np.unique(y)
        self.medians_ = np.array([np.median(X[y == label], axis=0) for label in self.classes_])
        self.scales_ = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
        return self

    def predict(self, X: Any) -> np.ndarray:
        gaps = np.abs(np.asarray(X, dtype=float)[:, None] - self.medians_) / self.scales_
        return self.classes_[gaps.sum(axis=2).argmin(axis=1)]
