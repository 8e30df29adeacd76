"""Trees and forests against scikit-learn and YDF, on one thread, from a data frame, encoding included."""

import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from forest_peers import Ydf, scikit_learn_forest, with_ordinal_codes
from generated import make_table
from measuring import duration, heading, memory_added, row, side_by_side, times
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from selearn import C45Classifier, RandomForestClassifier
from selearn.problems.datasets import load_dataset

COLUMNS = ("Table", "Trees", "Fit", "Predict", "Predict one row", "Accuracy: ours / scikit-learn / YDF")


def contenders(X: pd.DataFrame, n_trees: int, criterion: str = "gain") -> dict[str, Any]:
    """All do the same job: full depth, and leaves of one row."""
    full = {"max_depth": -1, "min_examples": 1}
    if n_trees == 1:
        return {
            "selearn": C45Classifier(criterion=criterion),
            "scikit-learn": with_ordinal_codes(
                X, DecisionTreeClassifier(criterion="entropy", random_state=0)
            ),
            "YDF": Ydf(1, bootstrap_training_dataset=False, num_candidate_attributes=-1, **full),
        }
    return {
        "selearn": RandomForestClassifier(n_trees, criterion=criterion, min_samples_split=2, random_state=0),
        "scikit-learn": scikit_learn_forest(X, n_trees, criterion="entropy"),
        "YDF": Ydf(n_trees, **full),
    }


def compare(name: str, X: pd.DataFrame, y: pd.Series, n_trees: int, criterion: str = "gain") -> None:
    """A fifth of the rows test accuracy. Predicting is timed on all rows."""
    train, test, labels, truth = train_test_split(X, y, test_size=0.2, random_state=0)
    models, one = contenders(X, n_trees, criterion), X[:1]
    models["selearn"].fit(train[:99], labels[:99]).predict(one)  # loads the kernels
    cells = [_versus(side_by_side({key: lambda m=m: m.fit(train, labels) for key, m in models.items()}, 1.2))]
    accuracy = " / ".join(f"{np.mean(model.predict(test) == truth):.3f}" for model in models.values())
    for rows in (X, one):
        cells.append(
            _versus(side_by_side({key: lambda m=m, r=rows: m.predict(r) for key, m in models.items()}, 0.7))
        )
    row(name, n_trees, *cells, accuracy)


def _versus(took: dict[str, float]) -> str:
    ours = took.pop("selearn")
    peer = min(took, key=took.__getitem__)
    return f"{duration(ours)}, {times(took[peer] / ours)} {peer}"


def tables() -> Iterator[tuple[str, pd.DataFrame, pd.Series, tuple[int, ...]]]:
    yield "Pima, 614 × 8 numeric", *load_dataset("pima_diabetes"), (1, 10, 100)
    yield "Splice, 2,552 × 60 categorical, 3 classes", *load_dataset("splice"), (1, 100)
    yield "700 × 12 categorical", *make_table(875, 0, 12), (1, 10, 100)
    yield "5,000 × 20 mixed, 10 classes", *make_table(6250, 10, 10, n_classes=10), (1, 10, 100)
    yield "100,000 × 20 numeric", *make_table(125_000, 20), (1, 10)
    yield "100,000 × 20 categorical", *make_table(125_000, 0, 20), (1, 10)
    yield "100,000 × 20 mixed, 10 classes", *make_table(125_000, 10, 10, n_classes=10), (1, 10)


def memory_to_fit(name: str, n_trees: int) -> float:
    """In a process of its own."""
    X, y = make_table(100_000, 20)
    contenders(X, n_trees)[name].fit(X[:99], y[:99])
    model = contenders(X, n_trees)[name]
    return memory_added(lambda: model.fit(X, y))


def threads_and_memory() -> None:
    heading("Threads and memory, at 100,000 × 20 numeric", "", "Measured")
    X, y = make_table(100_000, 20)
    forests = {str(n): RandomForestClassifier(n_estimators=40, n_jobs=n) for n in (1, 2)}
    took = side_by_side({n: lambda forest=forest: forest.fit(X, y) for n, forest in forests.items()}, 12)
    row("Two threads against one, 40 trees", times(took["1"] / took["2"]))
    for n_trees in (1, 10) if sys.platform == "linux" else ():
        # Without this, memory that the allocator already holds would hide some of what `fit` takes.
        prefix = ["env", "MALLOC_MMAP_THRESHOLD_=65536", sys.executable, __file__]
        added = [
            float(subprocess.check_output([*prefix, name, str(n_trees)]))
            for name in ("selearn", "scikit-learn")
        ]
        row(f"Memory that fitting {n_trees} adds", f"{added[0]:.1f} MB; scikit-learn {added[1]:.1f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(memory_to_fit(sys.argv[1], int(sys.argv[2])))
    else:
        heading("Trees and forests: our time, and the ratio to the faster peer", *COLUMNS)
        for name, X, y, sizes in tables():
            for n_trees in sizes:
                compare(name, X, y, n_trees)
        mixed = make_table(6250, 10, 10, n_classes=10)
        compare("5,000 × 20 mixed, 10 classes, ours with `chi_square`", *mixed, 100, "chi_square")
        threads_and_memory()
