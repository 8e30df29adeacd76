"""Other small models, each within a budget of conditions. Each fits on one thread, on two classes.

A split of a tree counts as one condition, however many leaves lie below it, which favours FIGS and CART.
"""

import inspect
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

Fitted = tuple[Callable[[], np.ndarray], int]  # gives the test rows' scores; the conditions used


def fasterrisk(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame, budget: int) -> Fitted:
    """With its defaults, on flags for each decile of a number and for each category."""
    numbers, new_numbers = _one_hot(train, test)
    cuts = [
        (column, cut)
        for column, cells in enumerate(numbers.T)
        for cut in np.unique(np.quantile(cells, np.arange(10) / 10, method="lower"))
        if cut < cells.max() and (cut > cells.min() or np.mean(cells == cut) >= 0.1 or len(set(cells)) == 2)
    ]
    columns, thresholds = map(np.array, zip(*cuts, strict=True))
    flags = (numbers[:, columns] <= thresholds).astype(float)
    optimizer = _risk_score_optimizer()(flags, 2.0 * labels - 1, min(budget, len(cuts)))
    optimizer.optimize()
    points = optimizer.get_models(0)[2]
    return lambda: (new_numbers[:, columns] <= thresholds) @ points, np.count_nonzero(points)


@cache
def _risk_score_optimizer() -> type:
    """FasterRisk 0.1.10 calls `tostring`, which numpy 2 names `tobytes`."""
    from fasterrisk import rounding

    exec(inspect.getsource(rounding).replace(".tostring()", ".tobytes()"), vars(rounding))
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    return RiskScoreOptimizer


def sirus(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame, budget: int) -> Fitted:
    """The leading rules that fit the budget, averaged as SIRUS does. It grows 1,000 trees, to save time."""
    from sirus import SirusClassifier

    rows, new_rows = _one_hot(train, test)
    model = SirusClassifier(num_rules=budget, num_rules_max=budget, num_trees=1000, random_state=0)
    used = np.cumsum([len(rule.conditions) for rule in model.fit(rows, labels).rules_])
    model.rule_weights_ = model.rule_weights_ * (used <= budget)
    return lambda: model.predict_proba(new_rows)[:, 1], int(used[used <= budget].max(initial=0))


def figs(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame, budget: int) -> Fitted:
    from imodels import FIGSClassifier

    rows, new_rows = _one_hot(train, test)
    model = FIGSClassifier(max_rules=budget, random_state=0).fit(rows, labels)
    return lambda: model.predict_proba(new_rows)[:, 1], model.complexity_


def cart(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame, budget: int) -> Fitted:
    rows, new_rows = _one_hot(train, test)
    model = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=budget + 1, min_samples_leaf=10, random_state=0
    )
    model.fit(rows, labels)
    return lambda: model.predict_proba(new_rows)[:, 1], model.get_n_leaves() - 1


def _one_hot(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A missing number becomes the training median."""
    rows = pd.get_dummies(train, dtype=float)
    new_rows, medians = (
        pd.get_dummies(test, dtype=float).reindex(columns=rows.columns, fill_value=0),
        rows.median(),
    )
    return rows.fillna(medians).to_numpy(float), new_rows.fillna(medians).to_numpy(float)
