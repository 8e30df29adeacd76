"""How often each kind of 95% interval covers the truth, and how often chance alone decides a verdict.

    python experiments/calibration.py

Real learners are run on many seeds or tables. That pool is the population, so its values are the truth, and
studies of 10, 30 and 100 seeds are drawn from it and judged as `selearn check` would judge them.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from measuring import heading, row

import selearn
from selearn.analysis.bias_variance import PARTS, decompose
from selearn.analysis.claims import Case, judge_claims
from selearn.analysis.within_dataset import Domain, interval, mean_draws
from selearn.experiment.config.claims import Claim
from selearn.experiment.storage.run_folder import Run
from selearn.experiment.trials.predictions import Predictions

SEEDS = (10, 30, 100)
POOL, STUDIES, TABLES = 2_000, 500, 300
PAIR = {"DT": {"kind": "tree"}, "SE": {"kind": "se_tree"}}
ON_TABLES = {  # the first is the baseline
    "shallow": {"kind": "tree", "max_depth": 2},
    "full": {"kind": "tree"},
    "stump": {"kind": "tree", "max_depth": 1},
    "majority": {"kind": "majority"},
}
AT_EACH_POINT = {"for_each": ["conj", "noise"]}
OF_EACH_LEARNER = {"where": {"learner": list(PAIR)}, "for_each": ["conj", "noise", "learner"]}
KINDS: dict[str, dict[str, Any]] = {
    **{name: {"measure": name, **OF_EACH_LEARNER} for name in ("error", "error_std", "size")},
    **{
        name: {"measure": name, **AT_EACH_POINT}
        for name in (
            "error_improvement",
            "error_reduction",
            "balanced_error_reduction",
            "std_reduction",
            "size_ratio",
        )
    },
    "a mean over points, minus another": {
        "measure": "error_reduction",
        "where": {"noise": [0.3, 0.6]},
        "minus": {"noise": 0},
        "for_each": ["conj"],
    },
    "`divided_by`": {
        "measure": "size_ratio",
        "where": {"noise": 0.6},
        "divided_by": {"noise": 0},
        "for_each": ["conj"],
    },
    **{
        f"`take: std` of {name}": {"measure": name, "take": "std", "for_each": ["conj"]}
        for name in ("error_reduction", "std_reduction")
    },
    "`take: share_positive`": {"measure": "error_reduction", "take": "share_positive", "for_each": ["conj"]},
}
rng = np.random.default_rng(0)


def cases_of(run: Run, claims: list[dict[str, Any]], trials: pd.DataFrame | None = None) -> list[list[Case]]:
    config = run.config.model_copy(update={"claims": [Claim(says="", above=0, **each) for each in claims]})
    study = replace(run, config=config, trials=run.trials if trials is None else trials)
    return [judged.cases for judged in judge_claims(study)]


def resampled(run: Run, seeds: int) -> pd.DataFrame:
    rows = np.argsort(run.trials["seed"].to_numpy(), kind="stable").reshape(run.config.seeds, -1)
    drawn = rows[rng.integers(len(rows), size=seeds)]
    return run.trials.iloc[drawn.ravel()].assign(seed=np.repeat(np.arange(seeds), rows.shape[1]))


def percent(outcomes: Any) -> str:
    return f"{100 * np.mean(outcomes):.1f}"


def generated_problems(out: Path) -> None:
    config = {"problem": {"kind": "dnf", "conj": [5, 20]}, "noise": [0, 0.3, 0.6], "learners": PAIR}
    run = selearn.run(config | {"seeds": POOL}, out, name="pool", progress=False).run
    truths = cases_of(run, list(KINDS.values()))
    studies = [
        [cases_of(run, list(KINDS.values()), resampled(run, n)) for _ in range(STUDIES)] for n in SEEDS
    ]
    for at, (name, truth) in enumerate(zip(KINDS, truths, strict=True)):
        covered = [
            [
                [case.low <= true.value <= case.high for case, true in zip(one[at], truth, strict=True)]
                for one in some
            ]
            for some in studies
        ]
        row(name, *map(percent, covered))


def bias_and_variance(out: Path) -> None:
    """The truth is what studies of that many seeds give on average, since a vote of few trials differs."""
    config = {"problem": {"kind": "dnf"}, "noise": [0, 0.4], "learners": PAIR, "seeds": POOL}
    config |= {"bias_variance": True, "keep_predictions": True}
    kept = selearn.run(config, out, name="one_target", progress=False).predictions.query(
        "learner != 'majority'"
    )
    covered: dict[tuple[str, int], list[np.ndarray]] = {}
    for _, cell in kept.groupby(["noise", "learner"], observed=True):
        columns = (
            cell[name].astype(int).to_numpy().reshape(POOL, -1) for name in ("row", "truth", "prediction")
        )
        pool = [Predictions(*trial) for trial in zip(*columns, strict=True)]
        for seeds in SEEDS:
            studies = ([pool[at] for at in rng.integers(POOL, size=seeds)] for _ in range(STUDIES))
            parts = np.array([decompose(study.copy, 1024, 2) for study in studies])
            bias = parts[..., len(PARTS)]
            for name, values in {"bias": bias, "variance": parts[..., PARTS.index("loss")] - bias}.items():
                _, low, high = interval(mean_draws(values), seeds, Domain())
                covered.setdefault((name, seeds), []).append((low <= values.mean()) & (values.mean() <= high))
    for name in ("bias", "variance"):
        row(name, *(percent(covered[name, seeds]) for seeds in SEEDS))


def on_tables(out: Path, signal: float, split: dict[str, Any]) -> Run:
    """Tables of 200 rows from one source, whose labels are random if there is no signal."""
    tables = []
    for _ in range(TABLES):
        table = pd.DataFrame(rng.normal(size=(200, 5)), columns=list("abcde"))
        tables.append(table.assign(y=signal * (table["a"] + table["b"] * table["c"]) > rng.normal(size=200)))
    config = {"problem": {"kind": "table", "data": tables, "target": "y"}, "learners": ON_TABLES}
    return selearn.run(config | split | {"seeds": max(SEEDS)}, out, name="tables", progress=False).run


def by_table(run: Run, seeds: int, learners: tuple[str, ...] = ("full", "stump")) -> list[Case]:
    claim = {"measure": "error_improvement", "where": {"learner": list(learners)}}
    claim["for_each"] = [run.dataset_axis, "learner"]
    return cases_of(run, [claim], run.trials[run.trials["seed"] < seeds])[0]


def is_decided(case: Case) -> bool:
    return case.low > 0 or case.high <= 0


def main(out: Path) -> None:
    splits = {"5 folds": {"folds": 5}, "a 70/30 split": {"train_fraction": 0.7}}
    heading("Intervals that cover the truth, %", "Interval", *(f"{seeds} seeds" for seeds in SEEDS))
    generated_problems(out)
    bias_and_variance(out)
    for name, split in splits.items():
        run = on_tables(out, 1.5, split)
        for learner in ("full", "majority"):
            cases = [by_table(run, seeds, (learner,)) for seeds in SEEDS]
            truth = np.mean([case.value for case in cases[-1]])
            covered = ([case.low <= truth <= case.high for case in some] for some in cases)
            row(f"new rows, {name}: shallow tree against {learner}", *map(percent, covered))

    heading("Verdicts decided with no true difference, %", "Study", *(f"{seeds} seeds" for seeds in SEEDS))
    # With all labels random, every learner's expected error is a half.
    config = {"problem": {"kind": "dnf"}, "noise": 1, "learners": PAIR, "seeds": 10 * POOL}
    run = selearn.run(config, out, name="random_labels", progress=False).run
    claim = {"measure": "error_reduction"}
    decided = (
        [is_decided(cases_of(run, [claim], resampled(run, n))[0][0]) for _ in range(POOL)] for n in SEEDS
    )
    row("generated problems", *map(percent, decided))
    for name, split in splits.items():
        run = on_tables(out, 0, split)
        row(f"tables, {name}", *(percent(list(map(is_decided, by_table(run, seeds)))) for seeds in SEEDS))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
