"""The complete SE-tree against pyfim, which lists a table's generators: a superset of its kernel rules."""

import argparse
import resource
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import fim
import pandas as pd
from generated import make_table
from measuring import duration, heading, row, side_by_side, times

from selearn import SETreeClassifier
from selearn.problems.datasets import load_dataset

WIDE = 25  # columns, from which on the rules are limited in length: pyfim would take many minutes


def tables(folder: Path | None) -> Iterator[tuple[str, pd.DataFrame, pd.Series, int | None]]:
    for max_length in (4, None):
        yield "generated, binary", *make_table(100, 0, 16, n_values=2), max_length
    yield "generated, binary", *make_table(1000, 0, 20, n_values=2), 4
    yield "generated, 6 values, 5 classes", *make_table(5000, 0, 10, n_classes=5), 4
    yield "Wisconsin", *load_dataset("breast_cancer_wisconsin"), None
    for path in sorted(folder.glob("*.csv")) if folder else ():
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        if (
            len(frame) > 100
            and frame.nunique().max() <= 12
            and not path.stem.endswith(("_test", "wisconsin"))
        ):
            yield path.stem, frame.iloc[:, :-1], frame.iloc[:, -1], 4 if frame.shape[1] > WIDE else None


def compare(name: str, X: pd.DataFrame, y: pd.Series, max_length: int | None) -> float:
    X = X.astype(str)
    # pyfim's input is made beforehand, and its time is only that of listing the sets.
    baskets = [[f"{column}={value}" for column, value in enumerate(cells)] for cells in X.to_numpy().tolist()]
    model = SETreeClassifier(max_nodes=None, max_length=max_length)
    model.fit(X, y).predict(X)  # loads the kernels
    took = side_by_side(
        {
            "fit": lambda: model.fit(X, y),
            "predict": lambda: model.predict(X),
            "pyfim": lambda: fim.fpgrowth(baskets, target="g", supp=-1, zmax=max_length or X.shape[1]),
        }
    )
    ratio, shape = took["pyfim"] / took["fit"], f"{len(X):,} × {X.shape[1]}"
    row(name, shape, max_length or "", f"{len(model.rules_):,}", *map(duration, took.values()), times(ratio))
    return ratio


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of CSV files whose last column is the class")
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (12 * 2**30, resource.RLIM_INFINITY))
    heading(
        "The complete SE-tree", "Table", "Shape", "`max_length`", "Rules", "Fit", "Predict", "pyfim", "Ratio"
    )
    ratios = [compare(*table) for table in tables(parser.parse_args().data)]
    row("Geometric mean", *[""] * 6, times(geometric_mean(ratios)))
