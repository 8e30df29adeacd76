"""Combining several raters' votes, against crowd-kit's Dawid-Skene and cleanlab's CROWDLAB.

python experiments/bench_raters.py FOLDER [--draws 2] [--only tables|scale]

FOLDER holds Parquet tables with features, a `gold` class and columns named `rater_...`. Tables whose rows
have one vote each are passed over. Each is combined with all its votes, and with three for each row, drawn
at random. CROWDLAB gets LightGBM's out-of-fold probabilities of the majority's class. It gives only its own
class's probability, so the other classes share the rest equally.
"""

import argparse
import warnings
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from measuring import SELEARN, heading, row, times, whole_process
from scipy.stats import spearmanr
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from threadpoolctl import threadpool_limits

import selearn

FEWEST_RANKED_ROWS = 20  # of a rater, whose true accuracy is otherwise mostly chance
LEAST_PROBABILITY = 1e-6
CHECKED_SHARE = 0.2
METHODS = ("ours", "ours, votes alone", "Dawid–Skene", "CROWDLAB")


class Rated(NamedTuple):
    X: pd.DataFrame
    votes: pd.DataFrame  # the classes' numbers, and NaN
    gold: np.ndarray


class Combined(NamedTuple):
    labels: np.ndarray
    probabilities: np.ndarray
    accuracies: pd.Series  # by rater


def read(path: Path) -> Rated:
    frame = pd.read_parquet(path)
    answers, classes = frame.filter(regex="^rater_"), pd.Index(sorted(set(frame["gold"])))
    votes = pd.DataFrame(
        {at: classes.get_indexer(answers[name].astype(object)) for at, name in enumerate(answers)}
    )
    X = frame.drop(columns=["label", "gold", *answers], errors="ignore")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return Rated(X, votes.where(votes >= 0), classes.get_indexer(frame["gold"]))


def with_three_votes(rated: Rated, seed: int) -> Rated:
    draws = pd.DataFrame(np.random.default_rng(seed).random(rated.votes.shape)).where(rated.votes.notna())
    return rated._replace(votes=rated.votes.where(draws.rank(axis=1) <= 3).dropna(axis=1, how="all"))


def with_useless_raters(rated: Rated, are_random: bool) -> Rated:
    """Half as many again, each as busy as the average rater."""
    random, (n_rows, n_raters) = np.random.default_rng(0), rated.votes.shape
    shape = n_rows, n_raters // 2
    answers = random.integers(rated.gold.max() + 1, size=shape) * are_random
    added = pd.DataFrame(answers).where(random.random(shape) < rated.votes.notna().mean(axis=None))
    return rated._replace(votes=pd.concat([rated.votes, added], axis=1, ignore_index=True))


def ours(X: pd.DataFrame | None, votes: pd.DataFrame) -> Combined:
    rows = selearn.combine_labels(X, votes, probabilities=True)
    accuracies = selearn.rate_raters(X, votes).table["accuracy"]
    return Combined(rows["label"].to_numpy(), rows.filter(regex="^p_").to_numpy(), accuracies)


def dawid_skene(votes: pd.DataFrame) -> Combined:
    from crowdkit.aggregation import DawidSkene

    lines = votes.stack().dropna().astype(int).rename_axis(["task", "worker"]).reset_index(name="label")
    fitted = DawidSkene(n_iter=100).fit(lines)
    right = [
        fitted.errors_[label].xs(label, level="label") * share for label, share in fitted.priors_.items()
    ]
    probabilities = fitted.probas_.sort_index().sort_index(axis=1).to_numpy()
    return Combined(probabilities.argmax(axis=1), probabilities, pd.concat(right, axis=1).sum(axis=1))


def crowdlab(X: pd.DataFrame, votes: pd.DataFrame) -> Combined:
    from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label

    model = LGBMClassifier(n_estimators=100, num_leaves=10, learning_rate=0.05, n_jobs=1, verbose=-1)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    np.random.seed(0)  # cleanlab breaks ties with it
    predicted = cross_val_predict(model, X, get_majority_vote_label(votes), cv=folds, method="predict_proba")
    found = get_label_quality_multiannotator(votes, predicted, verbose=False)
    labels, quality = (
        found["label_quality"][f"consensus_{name}"].to_numpy() for name in ("label", "quality_score")
    )
    is_label = labels[:, None] == np.arange(predicted.shape[1])
    probabilities = np.where(is_label, quality[:, None], (1 - quality[:, None]) / (predicted.shape[1] - 1))
    return Combined(labels, probabilities, found["annotator_stats"]["annotator_quality"])


def true_accuracies(rated: Rated) -> pd.Series:
    counts = rated.votes.count()
    return (rated.votes.eq(rated.gold, axis=0).sum() / counts)[counts >= FEWEST_RANKED_ROWS]


def measure(rated: Rated) -> dict[tuple[str, str], float]:
    X, votes, gold = rated
    combined = ours(X, votes), ours(None, votes), dawid_skene(votes), crowdlab(X, votes)
    actual, found = true_accuracies(rated), {}
    for name, (labels, probabilities, accuracies) in zip(METHODS, combined, strict=True):
        found["error", name] = np.mean(labels != gold)
        found["doubt", name] = 1 - probabilities[np.arange(len(gold)), labels].mean()
        found["log loss", name] = -np.log(
            probabilities[np.arange(len(gold)), gold].clip(LEAST_PROBABILITY)
        ).mean()
        found["rank", name] = spearmanr(accuracies.loc[actual.index], actual).statistic
    for name, are_random in ("at random", True), ("always alike", False):
        labels = selearn.combine_labels(X, with_useless_raters(rated, are_random).votes)["label"]
        found["useless", name] = np.mean(labels != gold) - found["error", "ours"]
    audit = selearn.Audit(X, votes)
    for name in "no verdicts", "a fifth checked":
        while name != "no verdicts" and audit.verdicts.notna().mean() < CHECKED_SHARE:
            batch = audit.next_batch(int(np.ceil(CHECKED_SHARE * len(gold) / 2)))
            audit.record(pd.Series(gold)[batch.index])
        scores = audit.raters.table.loc[actual.index]
        found["coverage", name] = actual.between(scores["low"], scores["high"]).mean()
        found["distance", name] = (scores["accuracy"] - actual).abs().mean()
    return found


def bench_tables(folder: Path, n_draws: int) -> None:
    cases = {}
    for path in sorted(folder.glob("*.parquet")):
        rated = read(path)
        if rated.votes.count(axis=1).max() > 1:
            cases[f"{path.stem}, all votes"] = pd.Series(measure(rated))
            draws = [measure(with_three_votes(rated, seed)) for seed in range(1, n_draws + 1)]
            cases[f"{path.stem}, three"] = pd.DataFrame(draws).mean()
    results = pd.DataFrame(cases).T
    titles = {
        "error": "Error against gold",
        "doubt": "The error that each method expects",
        "log loss": "Log loss against gold",
        "rank": "Spearman's correlation of the raters' estimated and true accuracies",
        "useless": "Our rise in error with half as many raters again, who answer",
        "coverage": "The share of raters whose range holds their true accuracy",
        "distance": "The mean distance between a rater's estimated and true accuracy",
    }
    for key, title in titles.items():
        heading(title, "Table", *results[key])
        for name, values in [*results[key].iterrows(), ("Mean", results[key].mean())]:
            row(name, *(f"{value:.3f}" for value in values))
    error, peer = results["error"]["ours"], results["error"][list(METHODS[2:])].min(axis=1)
    print(
        f"\nOur error is {geometric_mean(error / peer):.3f} of the better peer's as a geometric mean, "
        f"and at worst {100 * (error - peer).max():+.1f} points from it."
    )


def bench_scale(n_items: int = 200_000, n_raters: int = 5_000, n_votes: int = 5, n_classes: int = 4) -> None:
    from crowdkit.aggregation import DawidSkene

    from selearn import combine_labels  # here, so that neither import is timed

    random = np.random.default_rng(0)
    gold, skills = random.integers(n_classes, size=n_items), random.uniform(0.4, 0.9, n_raters)
    items = np.arange(n_items).repeat(n_votes)
    raters = random.integers(n_raters, size=len(items))
    slips = random.integers(1, n_classes, len(items)) * (random.random(len(items)) > skills[raters])
    lines = pd.DataFrame({"task": items, "worker": raters, "label": (gold[items] + slips) % n_classes})
    calls = {
        "combine_labels": lambda: combine_labels(None, lines, item="task", rater="worker", answer="label")[
            "label"
        ],
        "crowd-kit": lambda: DawidSkene(n_iter=100).fit_predict(lines),
    }
    heading(f"{len(lines):,} simulated answers from {n_raters:,} raters", "Method", "Error", "CPU seconds")
    seconds = []
    for name, call in calls.items():
        started = process_time()
        labels = call()
        seconds.append(process_time() - started)
        row(name, f"{np.mean(labels.sort_index() != gold):.4f}", f"{seconds[-1]:.1f}")
    with TemporaryDirectory() as folder:
        lines.to_csv(data := Path(folder, "answers.csv"), index=False)
        options = [
            "--target",
            "label",
            "--item",
            "task",
            "--rater",
            "worker",
            "--corrected",
            Path(folder, "out.csv"),
        ]
        usage = whole_process([*SELEARN, "audit", data, *options])
    print(
        f"\nWe are {times(seconds[1] / seconds[0])} as fast. `selearn audit` takes {usage.megabytes:,.0f} MB."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=2, help="of three votes for each row")
    parser.add_argument("--only", choices=["tables", "scale"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        if arguments.only != "scale":
            bench_tables(arguments.folder, arguments.draws)
        if arguments.only != "tables":
            bench_scale()
