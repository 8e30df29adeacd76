"""The pandas and scikit-learn script that `selearn fit` and `selearn predict` are timed against.

forest_script.py fit DATA.csv MODEL.joblib [FOLDS]
forest_script.py predict MODEL.joblib DATA.csv OUT.csv
"""

import sys

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold


def tuned_forest(X: pd.DataFrame, y: pd.Series) -> RandomForestClassifier:
    """100 trees on all cores, with `min_samples_leaf` picked out of bag."""
    forests = (
        RandomForestClassifier(min_samples_leaf=leaf, oob_score=True, n_jobs=-1, random_state=0).fit(X, y)
        for leaf in (1, 3, 10)
    )
    return max(forests, key=lambda forest: forest.oob_score_)


def fit(data: str, out: str, folds: str = "5") -> None:
    X = pd.read_csv(data)
    y = X.pop("class")
    X = pd.get_dummies(X)
    if int(folds):
        errors = [
            1 - tuned_forest(X.iloc[train], y.iloc[train]).score(X.iloc[test], y.iloc[test])
            for train, test in StratifiedKFold(int(folds), shuffle=True, random_state=0).split(X, y)
        ]
        print(f"Cross-validated error: {np.mean(errors):.1%}")
    joblib.dump(tuned_forest(X, y), out)


def predict(model: str, data: str, out: str) -> None:
    forest = joblib.load(model)
    X = pd.get_dummies(pd.read_csv(data)).reindex(columns=forest.feature_names_in_, fill_value=False)
    probabilities = forest.predict_proba(X)
    answers = pd.DataFrame(probabilities.round(6), columns=forest.classes_).add_prefix("probability_")
    answers.insert(0, "prediction", forest.classes_[probabilities.argmax(axis=1)])
    answers.to_csv(out, index=False)


if __name__ == "__main__":
    fit(*sys.argv[2:]) if sys.argv[1] == "fit" else predict(*sys.argv[2:])
