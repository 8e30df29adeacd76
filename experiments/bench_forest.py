"""The default forest against scikit-learn's and YDF's on tables with categories: error, time and memory.

All run on one thread, from a data frame, encoding included. YDF runs twice, with its defaults and at full
depth, and the best error and the best time of the three peers count. Give tables' names to run only those.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import applied_tables
import numpy as np
import pandas as pd
from forest_peers import Ydf, scikit_learn_forest
from generated import make_table, table_with_codes
from measuring import duration, heading, memory_added, row, times

from selearn import RandomForestClassifier

GENERATED = {
    "700 rows, categorical": partial(make_table, 875, 0, 12),
    "ten classes": partial(make_table, 6250, 10, 10, n_classes=10),
    "15% missing": partial(make_table, 6250, 10, 10, n_classes=3, missing=0.15),
    "30 categories a column": partial(make_table, 12_500, 2, 10, n_values=30),
    "5,000 categories": partial(table_with_codes, 62_500, 5000, n_classes=2, signal=1.5),
    "5,000 categories of noise": partial(table_with_codes, 62_500, 5000, n_classes=2, signal=0),
    "5,000 categories, ten classes": partial(table_with_codes, 62_500, 5000, n_classes=10, signal=1.5),
}
HELD_OUT = [*applied_tables.HELD_OUT, *list(GENERATED)[4:]]
TABLES = [*applied_tables.SMALL, *applied_tables.LARGE, *GENERATED]
MEMORY_TABLES = ("HealthInsurance", "ten classes", "diamonds", "movielens")
MANY_CATEGORIES = 300  # past this YDF tries random sets, which takes it seconds for each tree


class Outcome(NamedTuple):
    error: float
    fit: float
    predict: float


def load(name: str) -> tuple[pd.DataFrame, pd.Series]:
    X, y = GENERATED[name]() if name in GENERATED else applied_tables.load(name)
    return X, pd.Series(pd.factorize(y)[0])


def contenders(X: pd.DataFrame) -> tuple[int, dict[str, Callable[[], Any]]]:
    """Large tables get fewer trees, the same for all, so that the peers finish in minutes."""
    has_many = X.select_dtypes(exclude="number").nunique().to_numpy().max(initial=0) > MANY_CATEGORIES
    n_trees = 10 if has_many or len(X) > 100_000 else 30 if len(X) > 15_000 else 100
    ours = {"selearn": partial(RandomForestClassifier, n_trees, random_state=0)}
    peers = {"scikit-learn": partial(scikit_learn_forest, X, n_trees), "YDF": partial(Ydf, n_trees)}
    if not has_many:
        peers["YDF, full depth"] = partial(Ydf, n_trees, max_depth=-1, min_examples=1)
    return n_trees, ours | peers


def measure(make: Callable[[], Any], X: pd.DataFrame, y: pd.Series) -> Outcome:
    """Five folds of a small table are all tested, and of a larger one as many as give 2,500 test rows."""
    fold_of = np.random.default_rng(0).permutation(len(X)) % 5
    outcomes = []
    for fold in range(min(5, -(-12_500 // len(X)))):
        train, test, labels = X[fold_of != fold], X[fold_of == fold], y[fold_of != fold]
        model, started = make(), perf_counter()
        model.fit(train, labels)
        fitted = perf_counter()
        model.predict(test[:1])  # some prepare their trees for predicting on first use
        prepared = perf_counter()
        predicted = model.predict(test)
        took = perf_counter() - prepared
        outcomes.append((np.mean(predicted != y[fold_of == fold]), fitted - started, took))
    return Outcome(np.mean(outcomes, axis=0)[0], *np.median(outcomes, axis=0)[1:])


def compare(name: str) -> float:
    """Print a table's line, and return the points of error by which the best peer leads."""
    X, y = load(name)
    n_trees, makers = contenders(X)
    RandomForestClassifier(8).fit(X[:3000], y[:3000]).predict(X[:99])  # loads the kernels
    ours, *peers = (measure(make, X, y) for make in makers.values())
    best = Outcome(*np.min(peers, axis=0))
    row(
        name + (" (held out)" if name in HELD_OUT else ""),
        f"{len(X) * 4 // 5:,}",
        n_trees,
        " / ".join(f"{100 * outcome.error:.1f}" for outcome in (ours, *peers)),
        f"{100 * (ours.error - best.error):+.1f}",
        f"{duration(ours.fit)}, {times(best.fit / ours.fit)}",
        f"{duration(ours.predict)}, {times(best.predict / ours.predict)}",
    )
    return 100 * (ours.error - best.error)


def memory(name: str, contender: str) -> float:
    X, y = load(name)
    make = contenders(X)[1][contender]
    make().fit(X[:500], y[:500]).predict(X[:99])
    return memory_added(lambda: make().fit(X, y).predict(X[:1000]))


def main(names: list[str]) -> None:
    errors = "Error, %: ours / scikit-learn / YDF / YDF at full depth"
    heading("The default forest", "Table", "Rows", "Trees", errors, "Behind the best", "Fit", "Predict")
    gaps = pd.Series({name: compare(name) for name in names})
    for title, some in (("All tables", gaps), ("Held-out tables", gaps.filter(HELD_OUT))):
        print(f"\n{title}: {some.mean():+.2f} points behind on average, at most {some.max():+.1f}.")
    heading("Megabytes that fitting and predicting add", "Table", "selearn", "scikit-learn")
    # Without this, memory that the allocator already holds would hide some of what `fit` takes.
    command = ["env", "MALLOC_MMAP_THRESHOLD_=65536", sys.executable, __file__, "--memory"]
    for name in (name for name in MEMORY_TABLES if name in names and sys.platform == "linux"):
        added = (subprocess.check_output([*command, name, who]) for who in ("selearn", "scikit-learn"))
        row(name, *(f"{float(megabytes):.0f}" for megabytes in added))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--memory"]:
        print(memory(*sys.argv[2:]))
    else:
        main(sys.argv[1:] or TABLES)
