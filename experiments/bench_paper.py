"""Rymon's experiments against scikit-learn, which grows only the one decision tree of each trial."""

import sys
import tempfile
from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np
from measuring import SELEARN, duration, heading, row, side_by_side, times, whole_process

CONFIGS = ["vary_conj", "vary_lits", "vary_criterion", "vary_train_size", "vary_pruning"]
# conj, lits and training fraction of the fifteen series in those configs
SERIES = [(5, 5, 0.25), (50, 5, 0.25), (20, 3, 0.25), (20, 7, 0.25), (20, 5, 0.05), (20, 5, 0.5)] + 9 * [
    (20, 5, 0.25)
]
DOMAIN = (np.arange(1024)[:, None] >> np.arange(10) & 1).astype(np.float32)


def problems(conj: int, lits: int, fraction: float, seed: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Training rows, their labels and test rows, at the eleven noise levels."""
    random = np.random.default_rng(seed)
    columns = random.random((conj, 10)).argsort(axis=1)[:, :lits]
    truth = (DOMAIN[:, columns] == random.integers(2, size=columns.shape)).all(axis=2).any(axis=1)
    train, test = np.split(random.permutation(1024), [round(1024 * fraction)])
    noisy, rows = random.integers(2, size=len(train)), (DOMAIN[train], DOMAIN[test])
    for tenths in range(11):
        yield (
            rows[0],
            np.where(np.arange(len(train)) < len(train) * tenths / 10, noisy, truth[train]),
            rows[1],
        )


def scikit_learn_trials(trials: Any) -> None:
    from sklearn.tree import DecisionTreeClassifier

    for train, labels, test in trials:
        DecisionTreeClassifier(criterion="entropy").fit(train, labels).predict(test)


def one_trial() -> None:
    from selearn.data.schema import Column, Schema
    from selearn.data.table import Table
    from selearn.learners.fitting import FitCache, fit_model, make_settings

    schema = Schema(tuple(Column(f"x{i}", (0, 1)) for i in range(10)), (0, 1))
    learners = [make_settings("tree", {}), make_settings("se_tree", {"max_nodes": None})]
    trials = [trial for seed in range(5) for trial in problems(20, 5, 0.25, seed)]
    coded = [
        (train.T.astype(float, "C") + 1, y.astype(np.int32), test.astype(float) + 1)
        for train, y, test in trials
    ]

    def ours() -> None:
        for columns, labels, test in coded:
            table, cache = Table(schema, columns, labels), FitCache()
            for settings in learners:
                fit_model(settings, table, cache).predict(test)

    ours(), scikit_learn_trials(trials)
    took = side_by_side({"ours": ours, "peer": lambda: scikit_learn_trials(trials)}, 5)
    mine, theirs = (seconds / len(trials) for seconds in took.values())
    row("One trial: fit and predict", duration(mine), duration(theirs), times(theirs / mine), "")


def five_configs() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = lambda out, *more: whole_process(
            [*SELEARN, "run", *CONFIGS, "--out", f"{scratch}/{out}", *more], NUMBA_CACHE_DIR=scratch
        )
        first = run("first")
        rounds = [
            (run(i), run(f"one{i}", "--jobs", 1), whole_process([sys.executable, __file__, "peer"]))
            for i in range(3)
        ]
    ours, one_job, peer = (median(usage.seconds for usage in usages) for usages in zip(*rounds, strict=True))
    memory = f"{rounds[0][0].megabytes:.0f} MB"
    row("All five configs, whole process", duration(ours), duration(peer), times(peer / ours), memory)
    row("The same with `--jobs 1`", duration(one_job), duration(peer), times(peer / one_job), "")
    row("The first run, compiling included", duration(first.seconds), "", "", f"{first.megabytes:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:] == ["peer"]:
        scikit_learn_trials(
            trial for series in SERIES for seed in range(30) for trial in problems(*series, seed)
        )
    else:
        heading(
            "Rymon's experiments",
            "",
            "selearn: tree and SE-tree",
            "scikit-learn: tree",
            "Ratio",
            "Peak memory",
        )
        five_configs()
        one_trial()
