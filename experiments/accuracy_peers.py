"""The peers of the accuracy benchmark. Each fits on one thread and returns (predict_proba, size)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from accuracy_cases import Case
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

Fitted = tuple[Callable[[], np.ndarray], float]
RULES = 10
_INNER = KFold(3, shuffle=True, random_state=0)


def forest(case: Case) -> Fitted:
    train, test = _one_hot(case)
    forests = [
        RandomForestClassifier(min_samples_leaf=leaf, oob_score=True, random_state=0).fit(train, case.labels)
        for leaf in (1, 3, 10)
    ]
    best = max(forests, key=lambda model: model.oob_score_)
    return _probabilities(best, test, case), sum(tree.get_n_leaves() for tree in best)


def svm(case: Case) -> Fitted:
    train, test = _one_hot(case)
    grid = {"C": [0.3, 1, 3, 30], "gamma": np.array([0.5, 2, 4]) / train.shape[1]}
    model = GridSearchCV(SVC(), grid, cv=_INNER).fit(train, case.labels)
    return lambda: np.eye(case.n_classes)[model.predict(test)], np.nan


def lightgbm(case: Case) -> Fitted:
    from lightgbm import LGBMClassifier

    train, test = _one_hot(case)
    grid = {"num_leaves": [4, 16], "min_child_samples": [3, 10], "n_estimators": [25, 150]}
    search = GridSearchCV(LGBMClassifier(n_jobs=1, verbose=-1, random_state=0), grid, cv=_INNER)
    return _probabilities(search.fit(train, case.labels), test, case), np.nan


def cart(case: Case) -> Fitted:
    train, test = _one_hot(case)
    model = DecisionTreeClassifier(max_leaf_nodes=RULES + 1, random_state=0).fit(train, case.labels)
    return _probabilities(model, test, case), model.get_n_leaves() - 1


def figs(case: Case) -> Fitted:
    from imodels import FIGSClassifier

    train, test = _one_hot(case)
    model = FIGSClassifier(max_rules=RULES, random_state=0).fit(train, case.labels)
    return _probabilities(model, test, case), model.complexity_


def ripper(case: Case) -> Fitted:
    """wittgenstein learns one class against the rest, so classes take turns from the rarest, as in RIPPER.

    The commonest class is the default, and the others share the rules by their size.
    """
    from wittgenstein import RIPPER

    train, test = (_as_text(frame) for frame in (case.train, case.test))
    counts = np.bincount(case.labels, minlength=case.n_classes)
    *classes, default = np.argsort(counts, kind="stable")
    left, rules_left, models = np.ones(len(train), dtype=bool), RULES, []
    for position, label in enumerate(classes):
        budget = round(rules_left * counts[label] / max(counts[classes[position:]].sum(), 1))
        if budget:
            model = RIPPER(max_rules=budget, random_state=0)
            model.fit(train[left], (case.labels[left] == label).astype(int), pos_class=1)
            models.append((label, model))
            rules_left -= len(model.ruleset_.rules)
        left &= case.labels != label

    def predict() -> np.ndarray:
        predicted = np.full(len(test), default)
        for label, model in reversed(models):
            predicted[np.array(model.predict(test), dtype=bool)] = label
        return np.eye(case.n_classes)[predicted]

    return predict, RULES - rules_left


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    text = frame.select_dtypes(exclude="number").columns
    return frame.assign(**{name: frame[name].fillna("?").astype(str).astype(object) for name in text})


def _one_hot(case: Case) -> tuple[np.ndarray, np.ndarray]:
    train = pd.get_dummies(case.train)
    test = pd.get_dummies(case.test).reindex(columns=train.columns, fill_value=0)
    return train.to_numpy(dtype=float), test.to_numpy(dtype=float)


def _probabilities(model: Any, test: np.ndarray, case: Case) -> Callable[[], np.ndarray]:
    """Columns for all classes, also those that the training rows lack."""
    return lambda: model.predict_proba(test) @ np.eye(case.n_classes)[np.unique(case.labels)]
