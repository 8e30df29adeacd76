"""The tables and peers of label_noise.yaml."""

import sys
import warnings
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from cleanlab.filter import find_label_issues
from lightgbm import LGBMClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from selearn.problems.datasets import load_dataset

sys.path.append(str(Path(__file__).parents[1]))
import applied_tables

MAX_ROWS = 3_000
_latest: dict[str, np.ndarray] = {}  # cleanlab's learner and its filter start from the same probabilities


def table(rng: object, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The same rows for every seed."""
    is_applied = name in applied_tables.SMALL | applied_tables.LARGE
    X, y = applied_tables.load(name) if is_applied else load_dataset(name)
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_ROWS]
    return X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)


def _lightgbm() -> LGBMClassifier:
    return LGBMClassifier(num_leaves=10, learning_rate=0.05, n_jobs=1, verbose=-1, random_state=0)


def one_hot(X: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(X).to_numpy(float)


def lightgbm_out_of_fold(cells: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if (key := joblib.hash((cells.tobytes(), labels.tolist()))) not in _latest:
        _latest.clear()
        with warnings.catch_warnings(action="ignore"):
            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            _latest[key] = cross_val_predict(_lightgbm(), cells, labels, cv=folds, method="predict_proba")
    return _latest[key]


def cleanlab_filter(X: pd.DataFrame, y: pd.Series, rng: object) -> np.ndarray:
    labels = np.unique(y, return_inverse=True)[1]
    return ~find_label_issues(labels, lightgbm_out_of_fold(one_hot(X), labels), n_jobs=1)


class LightGBM:
    """100 trees of 10 leaves at the rate 0.05."""

    takes_frame = True

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.columns = pd.get_dummies(X).columns
        self.model = self._fitted(one_hot(X), np.asarray(y))
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        cells = pd.get_dummies(X).reindex(columns=self.columns, fill_value=0).to_numpy(float)
        return self.model.predict_proba(cells)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)

    def _fitted(self, cells: np.ndarray, labels: np.ndarray) -> Any:
        return _lightgbm().fit(cells, labels)


class Cleanlab(LightGBM):
    """`CleanLearning` over that LightGBM."""

    def _fitted(self, cells: np.ndarray, labels: np.ndarray) -> Any:
        model = CleanLearning(_lightgbm(), find_label_issues_kwargs={"n_jobs": 1})
        return model.fit(cells, labels, pred_probs=lightgbm_out_of_fold(cells, labels))
