"""The self-tuning SE-tree against its peers, on paired splits with noise in the training labels only.

python experiments/bench_accuracy.py tables --half held-out --data FOLDER
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import accuracy_peers as peers
import click
import numpy as np
import pandas as pd
from accuracy_cases import HALVES, Case, dnf_cases, table_cases
from threadpoolctl import threadpool_limits

Learner = Callable[[Case], peers.Fitted]
OURS = "se_tree_cv"
PEERS: dict[str, list[Learner]] = {
    "tables": [peers.forest],
    "dnf": [peers.forest, peers.svm, peers.lightgbm],
    "rules": [peers.cart, peers.figs, peers.ripper],
}
NO_PROBABILITIES = ("svm", "ripper")
LEAST_PROBABILITY = 1e-3  # so that one confident mistake does not make a log loss infinite


def se_tree_cv(case: Case, max_rules: int | None = None) -> peers.Fitted:
    from selearn import SETreeClassifierCV

    model = SETreeClassifierCV(max_rules=max_rules).fit(case.train, case.labels)
    return lambda: model.predict_proba(case.test) @ np.eye(case.n_classes)[model.classes_], len(model.rules_)


def measure(learner: Learner, case: Case) -> dict[str, float]:
    start = time.process_time()
    predict, size = learner(case)
    seconds = time.process_time() - start
    probabilities = predict()
    of_truth = probabilities[np.arange(len(case.truth)), case.truth]
    return {
        "error": np.mean(probabilities.argmax(axis=1) != case.truth),
        "log_loss": -np.log(np.maximum(of_truth, LEAST_PROBABILITY)).mean(),
        "rules": size,
        "seconds": seconds,
    }


def run(cases: list[Case], learners: dict[str, Learner], cache: Path | None) -> pd.DataFrame:
    rows = []
    for case in cases:
        for name, learner in learners.items():
            if cache is None or name == OURS:
                result = measure(learner, case)
            else:
                result = _cached(learner, case, cache / f"{name} {case.name} {case.split} {case.noise}.json")
            rows.append(
                {"name": case.name, "split": case.split, "noise": case.noise, "learner": name} | result
            )
    trials = pd.DataFrame(rows)
    trials.loc[trials.learner.isin(NO_PROBABILITIES), "log_loss"] = np.nan
    return trials


def _cached(learner: Learner, case: Case, path: Path) -> dict[str, float]:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.Series(measure(learner, case)).drop("seconds").to_json(path)  # an old time compares with nothing
    return pd.read_json(path, typ="series").to_dict()


def report(trials: pd.DataFrame) -> str:
    """Each problem's errors, then means in which every problem counts the same."""
    means = trials.drop(columns="split").groupby(["noise", "name", "learner"]).mean()
    errors = means.error.unstack()
    paired = trials.pivot(index=["noise", "name", "split"], columns="learner", values="error")
    errors["best_peer"] = (best := errors.drop(columns=OURS).idxmin(axis=1)).map(str)
    gaps = {point: paired.loc[point][OURS] - paired.loc[point][peer] for point, peer in best.items()}
    errors["gap"] = [gap.mean() for gap in gaps.values()]
    errors["gap_sem"] = [gap.sem() for gap in gaps.values()]
    overall = means.groupby(["noise", "learner"]).mean()
    error = overall.error.unstack()
    ours = error.pop(OURS)
    ratios = {
        "error / best peer": ours / error.min(axis=1),
        "error / each problem's best peer": ours / (ours - errors.gap.groupby("noise").mean()),
    }
    seconds = means.seconds.unstack()
    if "forest" in seconds:
        share = (seconds[OURS] / seconds.forest).groupby("noise")
        ratios |= {"time / forest, median": share.median(), "time / forest, worst": share.max()}
    parts = errors, overall, pd.DataFrame(ratios).dropna(axis=1)
    return "\n\n".join(part.to_string(float_format="{:.3f}".format) for part in parts)


@click.command(help=__doc__)
@click.argument("suite", type=click.Choice(list(PEERS)))
@click.option("--half", type=click.Choice(HALVES), default=HALVES[0], show_default=True)
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="A folder with the UCI CSV files.")
@click.option("--cache", type=click.Path(path_type=Path), help="Keep peers' results here, without times.")
@click.option("--repeats", default=1, show_default=True, help="Rounds of five folds, or of eight targets.")
@click.option("--out", type=click.Path(path_type=Path), help="A CSV file for every trial.")
def main(
    suite: str, half: str, data: Path | None, cache: Path | None, repeats: int, out: Path | None
) -> None:
    warnings.simplefilter("ignore")
    if suite == "dnf":
        cases = list(dnf_cases(half, [0.0, 0.2, 0.5], 8 * repeats))
    else:
        cases = list(table_cases(half, [0.0, 0.4], data, repeats))
    ours = partial(se_tree_cv, max_rules=peers.RULES if suite == "rules" else None)
    with threadpool_limits(1):
        ours(cases[0])  # loads or compiles the kernels
        trials = run(cases, {OURS: ours} | {peer.__name__: peer for peer in PEERS[suite]}, cache)
    if out:
        trials.to_csv(out, index=False)
    click.echo(report(trials))


if __name__ == "__main__":
    main()
