"""Finding real wrong labels, from the labels alone and in an audit, against cleanlab and LightGBM.

python experiments/bench_audit.py FOLDER [--seeds 10]

FOLDER holds Parquet tables with features, a recorded `label` and a `gold` one. Columns named `rater_...` are
left out. An audit checks a fifth of up to 3,000 rows in five batches, and 30% of each table stays aside to
test the models. The peer is the loop that a user of cleanlab writes: correct the labels that were checked,
compute LightGBM's out-of-fold probabilities again, and take the rows whose labels are least likely.
"""

import argparse
import warnings
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from measuring import heading, row
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import selearn
from selearn.analysis.audit_sampling import Z

MOST_ROWS, TRAINING_SHARE, N_BATCHES, CHECKED_SHARE = 3_000, 0.7, 5, 0.2
FEWEST_AUDITED_ROWS = 300


class Rows(NamedTuple):
    X: pd.DataFrame
    labels: np.ndarray
    gold: np.ndarray


def split(path: Path, seed: int, share: float) -> tuple[Rows, Rows]:
    frame = pd.read_parquet(path).sample(frac=1, random_state=seed, ignore_index=True)
    classes = pd.Index(sorted({*frame["label"], *frame["gold"]}))
    labels, gold = (classes.get_indexer(frame.pop(name)) for name in ("label", "gold"))
    X = frame.loc[:, ~frame.columns.str.startswith("rater_")]
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    end = min(MOST_ROWS, int(share * len(X)))
    return Rows(X[:end], labels[:end], gold[:end]), Rows(X[end:], labels[end:], gold[end:])


def lightgbm(n_trees: int = 100, rate: float = 0.05) -> LGBMClassifier:
    return LGBMClassifier(n_estimators=n_trees, num_leaves=10, learning_rate=rate, n_jobs=1, verbose=-1)


def out_of_fold(model: LGBMClassifier, X: pd.DataFrame, labels: np.ndarray, n_folds: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        folds = StratifiedKFold(n_folds, shuffle=True, random_state=0)
        return cross_val_predict(model, X, labels, cv=folds, method="predict_proba")


def from_labels_alone(path: Path) -> list[float]:
    X, labels, gold = split(path, 0, 1.0)[0]
    is_wrong, ours, theirs = (
        labels != gold,
        selearn.find_suspects(X, labels),
        out_of_fold(lightgbm(), X, labels, 5),
    )
    their_flags_if_clean = find_label_issues(gold, out_of_fold(lightgbm(), X, gold, 5), n_jobs=1)
    return [
        is_wrong.mean(),
        *np.array(ours.attrs["interval"]) / len(X),
        average_precision_score(is_wrong, ours["doubt"]),
        average_precision_score(is_wrong, -theirs[np.arange(len(X)), labels]),
        f1_score(is_wrong, ours["flagged"]),
        f1_score(is_wrong, find_label_issues(labels, theirs, n_jobs=1)),
        selearn.find_suspects(X, gold)["flagged"].mean(),
        their_flags_if_clean.mean(),
    ]


def peer_loop(train: Rows, size: int) -> tuple[int, LGBMClassifier]:
    labels, is_checked = train.labels.copy(), np.zeros(len(train.X), bool)
    for _ in range(N_BATCHES):
        likelihood = out_of_fold(lightgbm(50, 0.1), train.X, labels, 3)[np.arange(len(labels)), labels]
        is_checked[np.argsort(likelihood + is_checked, kind="stable")[:size]] = True
        labels[is_checked] = train.gold[is_checked]
    return int((labels != train.labels).sum()), lightgbm().fit(train.X, labels)


def wilson_width(share: float, n_rows: int) -> float:
    return 2 * Z * np.sqrt(share * (1 - share) / n_rows + (Z / n_rows) ** 2 / 4) / (1 + Z**2 / n_rows)


def one_audit(path: Path, seed: int) -> dict[str, float]:
    train, test = split(path, seed, TRAINING_SHARE)
    size, n_wrong = int(len(train.X) * CHECKED_SHARE / N_BATCHES), (train.labels != train.gold).sum()
    gold, error = pd.Series(train.gold), lambda model: (model.predict(test.X) != test.gold).mean()
    found, peer = peer_loop(train, size)
    result = {"peer found": found, "peer error": error(peer)}
    result["gold error"] = error(selearn.SETreeClassifierCV().fit(train.X, train.gold))
    audit = selearn.Audit(train.X, train.labels, random_state=seed)
    greedy = selearn.Audit(train.X, train.labels, random_state=seed, sample_share=0)
    for batch in range(1, N_BATCHES + 1):
        for each in (audit, greedy):
            each.record(gold[each.next_batch(size).index])
        if batch in (1, N_BATCHES):
            left, n_unchecked = n_wrong - audit.found, len(gold) - batch * size
            n_sampled, (_, low, high) = np.isfinite(audit.checks.stands_for).sum(), audit.remaining
            result["error"] = error(audit.model())
            result |= {
                f"count covered {batch}": low <= left <= high,
                f"error covered {batch}": audit.true_error.low <= result["error"] <= audit.true_error.high,
                f"of table {batch}": (high - low) / len(gold) / wilson_width(n_wrong / len(gold), n_sampled),
                f"of unchecked {batch}": (high - low)
                / n_unchecked
                / wilson_width(left / n_unchecked, n_sampled),
            }
    return result | {"found": audit.found, "greedy found": greedy.found}


def show(title: str, frame: pd.DataFrame, ratios: list[str]) -> None:
    heading(title, "Table", *frame.columns)
    means = [
        geometric_mean(frame[name].clip(1e-3)) if name in ratios else frame[name].mean() for name in frame
    ]
    for name, values in [*frame.iterrows(), ("Mean, geometric for ratios", means)]:
        row(name, *(f"{value:.3f}" for value in values))


def main(folder: Path, n_seeds: int) -> None:
    paths, run = sorted(folder.glob("*.parquet")), Parallel(-1)
    names = ["Wrong", "Range from", "to", "AP", "cleanlab's AP", "F1", "cleanlab's F1"]
    alone = pd.DataFrame(
        run(map(delayed(from_labels_alone), paths)),
        [path.stem for path in paths],
        [*names, "Flagged with gold labels", "By cleanlab"],
    )
    alone = alone.assign(
        **{f"{name} ratio": alone[name] / alone[f"cleanlab's {name}"] for name in ("AP", "F1")}
    )
    show("From the labels alone", alone, ["AP ratio", "F1 ratio"])

    cases = [
        (path, seed)
        for path in paths
        for seed in range(n_seeds)
        if len(split(path, 0, 1)[0].X) >= FEWEST_AUDITED_ROWS
    ]
    audits = pd.DataFrame(run(delayed(one_audit)(*case) for case in cases), [path.stem for path, _ in cases])
    means = audits.groupby(level=0).mean()
    finds = {
        "Found, over the peer's": means["found"] / means["peer found"],
        "With no sample": means["greedy found"] / means["peer found"],
    }
    errors = {
        "Error": means["error"],
        "The peer's": means["peer error"],
        "With gold labels": means["gold error"],
    }
    show(f"An audit of a fifth of the rows, {n_seeds} seeds", pd.DataFrame(finds | errors), list(finds))
    for batch in (1, N_BATCHES):
        headings = {
            f"count covered {batch}": "Covers the number left",
            f"error covered {batch}": "Covers the test error",
            f"of table {batch}": "Width over a sample of the table",
            f"of unchecked {batch}": "Over a sample of the unchecked rows",
        }
        frame = means[list(headings)].rename(columns=headings)
        show(f"The 90% intervals after batch {batch}", frame, list(frame.columns[2:]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    main(arguments.folder, arguments.seeds)
