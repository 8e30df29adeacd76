"""How well `selearn fit --suspects` finds flipped labels, against a forest's out-of-fold probabilities.

In each CSV file of a folder, 20% of the labels become another class. The measure is the average
precision of each ranking of the rows; chance is 0.2.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import heading, row
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from selearn import read_table
from selearn.api.fit import fit

FLIPPED = 0.2
FEWEST_ROWS = 100
LEAF_SIZES = (1, 5)  # scikit-learn's default, and one that suits noisy labels better


def flip(labels: np.ndarray, seed: int) -> np.ndarray:
    random, n_classes = np.random.default_rng(seed), labels.max() + 1
    rows, noisy = random.permutation(len(labels))[: round(FLIPPED * len(labels))], labels.copy()
    noisy[rows] = (labels[rows] + random.integers(1, n_classes, len(rows))) % n_classes
    return noisy


def our_doubts(X: pd.DataFrame, labels: np.ndarray, seed: int, learner: str) -> np.ndarray:
    with TemporaryDirectory() as scratch:
        data, suspects = Path(scratch, "data.parquet"), Path(scratch, "suspects.csv")
        X.assign(noisy_label=labels).to_parquet(data, index=False)
        fit(data, "noisy_label", Path(scratch, "model.json"), learner=learner, seed=seed, suspects=suspects)
        return pd.read_csv(suspects).sort_values("row")["doubt"].to_numpy()


def forest_doubts(X: pd.DataFrame, labels: np.ndarray, seed: int, leaf: int) -> np.ndarray:
    forest = RandomForestClassifier(min_samples_leaf=leaf, random_state=seed)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    cells = pd.get_dummies(X, dummy_na=True).to_numpy(dtype=float)
    probabilities = cross_val_predict(forest, cells, labels, cv=folds, method="predict_proba")
    return 1 - probabilities[np.arange(len(labels)), labels]


def precisions(X: pd.DataFrame, labels: np.ndarray, seed: int, learner: str) -> list[float]:
    noisy = flip(labels, seed)
    doubts = [
        our_doubts(X, noisy, seed, learner),
        *(forest_doubts(X, noisy, seed, leaf) for leaf in LEAF_SIZES),
    ]
    return [average_precision_score(noisy != labels, doubt) for doubt in doubts]


def main(folder: Path, target: str, seeds: int, learner: str) -> None:
    forests = [f"Forest, leaves of {leaf}" for leaf in LEAF_SIZES]
    heading(
        f"Average precision at {FLIPPED:.0%} flipped labels, over {seeds} seeds", "Table", learner, *forests
    )
    means = []
    for path in sorted(folder.glob("*.csv")):
        reading = read_table(path, target)
        if len(reading.labels) >= FEWEST_ROWS:
            labels = np.unique(reading.labels, return_inverse=True)[1]
            means.append(
                np.mean([precisions(reading.features, labels, seed, learner) for seed in range(seeds)], 0)
            )
            row(path.stem, *(f"{mean:.3f}" for mean in means[-1]))
    if not means:
        raise SystemExit(f"{folder} has no CSV file of {FEWEST_ROWS} rows or more.")
    row("Mean", *(f"{mean:.3f}" for mean in np.mean(means, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of CSV files")
    parser.add_argument("--target", default="class")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--learner", default="se_tree_cv")
    main(**vars(parser.parse_args()))
