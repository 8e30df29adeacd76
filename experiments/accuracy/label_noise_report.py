"""For finished runs of label_noise.yaml: the means over the tables, for each kind of noise.

python experiments/accuracy/label_noise_report.py RUN_FOLDER...

A run records which rows a filter flags, but no ranking. So the rankings are made here, from the run's own
training rows and noisy labels.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from label_noise_parts import lightgbm_out_of_fold, one_hot, table
from sklearn.metrics import average_precision_score

from selearn.data.encoding import encode_table
from selearn.learners.label_noise.review import out_of_fold_probabilities, review_labels

CASE = ["kind", "name", "seed"]


def read(folders: list[Path], name: str) -> pd.DataFrame:
    """The runs' rows, with the noise-free ones once, as the kind "clean"."""
    frames = []
    for folder in folders:
        frame = (pd.read_csv if name.endswith(".csv") else pd.read_parquet)(folder / name)
        kinds = frame["noise_kind"].astype(str)
        is_clean = frame["noise"].astype(float) == 0
        frame = frame.assign(kind=kinds.mask(is_clean, "clean"), name=frame["name"].astype(str))
        frames.append(frame[~is_clean | ((kinds == kinds.min()) & (folder == folders[0]))])
    return pd.concat(frames)


def findings(predictions: pd.DataFrame, changed: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for case, tested in predictions.query("learner == 'plain'").groupby(CASE):
        X, truth = table(None, case[1])
        X, truth = X.drop(tested["row"]), truth.drop(tested["row"]).astype(str)
        changes = changed[changed[CASE].eq(list(case)).all(axis=1)]
        y, given = truth.copy(), changes.query("learner == 'plain'")
        y[given["row"]] = given["label"].astype(str).to_numpy()
        wrong, rows = (y != truth).to_numpy(), encode_table(X, y, None)
        ours = out_of_fold_probabilities(rows, 0)
        doubt, own = review_labels(rows, ours).doubt, (np.arange(len(y)), rows.labels)
        found = dict(zip(CASE, case, strict=True))
        for learner, flags in changes[changes["flagged"]].groupby("learner", observed=True):
            hits = (flags["label"].astype(str) != flags["truth"].astype(str)).sum()
            found[f"{learner}: share"] = len(flags) / len(y)
            found[f"{learner}: F1"] = 2 * hits / (len(flags) + wrong.sum())
        if wrong.any():
            theirs = lightgbm_out_of_fold(one_hot(X), rows.labels)
            rankings = {"ours": doubt, "without the matrix": -ours[own], "cleanlab": -theirs[own]}
            found |= {f"AP: {name}": average_precision_score(wrong, each) for name, each in rankings.items()}
        yield found


def main(folders: list[Path]) -> None:
    show = lambda title, frame: print(f"\n{title}\n{frame.to_string(float_format='{:.4f}'.format)}")
    trials = read(folders, "trials.csv").query("learner in ['auto', 'plain', 'LightGBM', 'cleanlab']")
    for metric in ("error", "log_loss"):
        means = trials.pivot_table(metric, "kind", "learner")
        show(metric, means)
        show(f"{metric} that the noise adds", means - means.loc["clean"])
    changed = read(folders, "changed_labels.parquet")
    found = pd.DataFrame(findings(read(folders, "predictions.parquet"), changed)).fillna(0)
    show(
        "Finding the wrong labels", found.drop(columns=["name", "seed"]).groupby("kind").mean().T.sort_index()
    )


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
