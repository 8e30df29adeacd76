"""Gradient boosting libraries as people tune them, each on one thread, for the accuracy configs."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold

PATIENCE = 30  # rounds without a better validation loss


class _Averaged(ClassifierMixin, BaseEstimator):
    """The mean of `models_`, each fitted to a part of the rows."""

    takes_frame = True

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        text = X.select_dtypes(exclude="number")
        self.categories_ = {
            name: pd.CategoricalDtype(cells.dropna().unique()) for name, cells in text.items()
        }
        self.models_ = self._fit_models(self._prepared(X), labels)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        X = self._prepared(X)
        return np.mean([model.predict_proba(X) for model in self.models_], axis=0)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _prepared(self, X: pd.DataFrame) -> pd.DataFrame:
        """Text as categories, under names that every library takes."""
        return X.astype(self.categories_).set_axis([f"x{i}" for i in range(X.shape[1])], axis=1)

    def _fit_models(self, X: pd.DataFrame, y: np.ndarray) -> list[Any]:
        raise NotImplementedError

    def _folds(self, y: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Training and validation rows. Each class's first row always trains, so every model knows it."""
        firsts = np.unique(y, return_index=True)[1]
        folds = KFold(count, shuffle=True, random_state=self.random_state).split(y)
        return [(np.union1d(train, firsts), np.setdiff1d(valid, firsts)) for train, valid in folds]


class LightGBM(_Averaged):
    """63 leaves, stopped early on a tenth of the rows."""

    def _fit_models(self, X: pd.DataFrame, y: np.ndarray) -> list[Any]:
        return [_early_stopped(X, y, *self._folds(y, 10)[0], num_leaves=63)]


class TunedLightGBM(_Averaged):
    """Five early-stopped fold models at the rate 0.05, with the better of 4 and 16 leaves."""

    def _fit_models(self, X: pd.DataFrame, y: np.ndarray) -> list[Any]:
        candidates = [
            [_early_stopped(X, y, *fold, num_leaves=leaves, learning_rate=0.05) for fold in self._folds(y, 5)]
            for leaves in (4, 16)
        ]
        return min(candidates, key=lambda models: sum(min(m.best_score_["valid_0"].values()) for m in models))


class CatBoost(_Averaged):
    """Three early-stopped fold models."""

    def _fit_models(self, X: pd.DataFrame, y: np.ndarray) -> list[Any]:
        from catboost import CatBoostClassifier

        categorical = list(X.select_dtypes("integer"))
        settings = {"thread_count": 1, "verbose": False, "allow_writing_files": False, "learning_rate": 0.08}
        return [
            CatBoostClassifier(**settings, early_stopping_rounds=PATIENCE, cat_features=categorical).fit(
                X.iloc[train], y[train], eval_set=(X.iloc[valid], y[valid])
            )
            for train, valid in self._folds(y, 3)
        ]

    def _prepared(self, X: pd.DataFrame) -> pd.DataFrame:
        """Only categories are whole numbers, since CatBoost takes no missing category."""
        columns = super()._prepared(X).items()
        return pd.DataFrame(
            {k: v.cat.codes if v.dtype == "category" else v.astype(float) for k, v in columns}
        )


class ExplainableBoosting(_Averaged):
    """InterpretML's defaults."""

    def _fit_models(self, X: pd.DataFrame, y: np.ndarray) -> list[Any]:
        from interpret.glassbox import ExplainableBoostingClassifier

        return [ExplainableBoostingClassifier(n_jobs=1, random_state=self.random_state).fit(X, y)]


def _early_stopped(
    X: pd.DataFrame, y: np.ndarray, train: np.ndarray, valid: np.ndarray, **settings: Any
) -> Any:
    from lightgbm import LGBMClassifier, early_stopping

    model = LGBMClassifier(n_estimators=3000, n_jobs=1, verbose=-1, **settings)
    stopping = [early_stopping(PATIENCE, verbose=False)]
    return model.fit(X.iloc[train], y[train], eval_set=[(X.iloc[valid], y[valid])], callbacks=stopping)
