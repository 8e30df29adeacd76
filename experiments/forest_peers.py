"""scikit-learn's and YDF's trees and forests, as they are given a data frame with text columns."""

import logging
from typing import Any

import numpy as np
import pandas as pd
import ydf
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

logging.getLogger("absl").setLevel(logging.ERROR)  # YDF warns of each column of codes that look like numbers


class Ydf:
    """YDF's random forest on one thread, without its out-of-bag estimate."""

    def __init__(self, n_trees: int, **settings: Any) -> None:
        self.settings = {
            "num_trees": n_trees,
            "num_threads": 1,
            "compute_oob_performances": False,
            **settings,
        }

    def fit(self, X: pd.DataFrame, y: pd.Series) -> "Ydf":
        learner = ydf.RandomForestLearner(label="class", **self.settings)
        self.model = learner.train(X.assign(**{"class": y}), verbose=0)
        self.classes = np.array(self.model.label_classes()).astype(y.to_numpy().dtype)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        shares = self.model.predict(X, num_threads=1)
        return self.classes[shares.argmax(axis=1) if shares.ndim == 2 else (shares > 0.5).astype(int)]


def with_ordinal_codes(X: pd.DataFrame, estimator: Any) -> Any:
    """Ordinal codes are scikit-learn's fastest encoding of text."""
    if not X.select_dtypes(exclude="number").shape[1]:
        return estimator
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    texts = make_column_selector(dtype_exclude="number")
    return make_pipeline(make_column_transformer((codes, texts), remainder="passthrough"), estimator)


def scikit_learn_forest(X: pd.DataFrame, n_trees: int, **settings: Any) -> Any:
    return with_ordinal_codes(X, RandomForestClassifier(n_trees, random_state=0, **settings))
