"""What the harness costs beside its trials, and how it scales. Every figure is of a whole process.

bench_harness.py [loop | ctrl-c | scaling]
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import yaml
from measuring import SELEARN, Usage, duration, heading, row, times, whole_process, whole_processes
from sklearn.datasets import load_breast_cancer, make_classification
from study_script import NOISE

ROWS_PER_SEED = (
    99  # in vary_conj: three targets, eleven noise levels, and the tree, the SE-tree and the guess
)
LEARNERS = {
    "theirs": {
        "tree": {"estimator": "sklearn.tree.DecisionTreeClassifier"},
        "forest": {"estimator": "sklearn.ensemble.RandomForestClassifier"},
    },
    "ours": {
        "tree": {"kind": "tree", "criterion": "gini"},
        "forest": {"kind": "forest", "criterion": "gini", "n_estimators": 100},
    },
}
BARE_TRIALS = """
import sys, numpy as np
from selearn.api.run import prepare
from selearn.experiment.execution.trial import Batch, code_version, run_batch
plan = prepare("vary_conj", sys.argv[1], {"seeds": int(sys.argv[2])}).plan
for group, first, stop in zip(plan.groups, plan.starts, plan.starts[1:]):
    run_batch(Batch(group, first, np.arange(first, stop), np.inf, code_version()))
"""


def run(out: Path, seeds: int, *more: object) -> Usage:
    return whole_process([*SELEARN, "run", "vary_conj", "--out", out, "--set", f"seeds={seeds}", *more])


def against_a_loop(scratch: Path) -> None:
    """A tree and a forest of 100, under three levels of noise, in five folds, on all cores."""
    features, labels = make_classification(5000, 20, n_informative=10, random_state=0)
    studies = {
        "breast_cancer, 569 × 30, 10 seeds": (load_breast_cancer(as_frame=True).frame, 10),
        "Generated, 5,000 × 20, 1 seed": (pd.DataFrame(features).add_prefix("x").assign(target=labels), 1),
    }
    data, out = scratch / "table.csv", scratch / "studies"
    columns = ("joblib loop", "selearn, same estimators", "selearn, own tree and forest")
    heading("A study of a tree and a forest: time, its share of the loop's, and errors", "", *columns)
    for name, (frame, seeds) in studies.items():
        frame.to_csv(data, index=False)
        script = [sys.executable, Path(__file__).with_name("study_script.py"), data, seeds, out / "loop"]
        commands = [script]
        for side, learners in LEARNERS.items():
            problem = {"kind": "table", "path": data.name, "target": "target"}
            config = {"problem": problem, "noise": NOISE, "noise_kind": "flip", "seeds": seeds}
            (scratch / f"{side}.yaml").write_text(yaml.safe_dump(config | {"learners": learners}))
            commands.append([*SELEARN, "run", scratch / f"{side}.yaml", "--out", out])
        usages = whole_processes(*commands, before=lambda: shutil.rmtree(out, ignore_errors=True))
        cells = []
        for side, usage in zip(["loop", *LEARNERS], usages, strict=True):
            errors = pd.read_csv(out / side / "trials.csv").groupby("learner").error.mean()
            share = usage.seconds / usages[0].seconds
            cells.append(
                f"{duration(usage.seconds)}, {share:.2f}; {errors['tree']:.1%}, {errors['forest']:.1%}"
            )
        row(name, *cells)


def ctrl_c(scratch: Path) -> None:
    """Pressed at several moments of a long run: while it starts, compiles and works."""
    heading("From Ctrl-C to the end of every process", "", "Longest of 6")
    for name, config, cache in [
        ("Built-in learners, while compiling", "vary_conj", {"NUMBA_CACHE_DIR": str(scratch / "empty")}),
        ("Built-in learners", "vary_conj", {}),
        ("With scikit-learn's estimators", "george_7_forest_pima", {}),
    ]:
        waits = []
        for seconds in (0.3, 0.7, 1.5, 2.5, 4, 6):
            command = [*SELEARN, "run", config, "--out", str(scratch / "stopped"), "--set", "seeds=2000"]
            process = subprocess.Popen(command, env=os.environ | cache, stderr=subprocess.PIPE)
            time.sleep(seconds)
            pressed = time.perf_counter()
            process.send_signal(signal.SIGINT)
            process.communicate()  # the workers hold the pipe too
            waits.append(time.perf_counter() - pressed)
        row(name, duration(max(waits)))


def scaling(scratch: Path) -> None:
    heading("The harness", "", "Measured")
    run(scratch / "paper", 30)
    row("`selearn --help`", duration(min(whole_process([*SELEARN, "--help"]).seconds for _ in range(5))))
    row("Repeating the finished `vary_conj`", duration(run(scratch / "paper", 30).seconds))

    one, two = (run(scratch / f"jobs{jobs}", 1500, "--jobs", jobs) for jobs in (1, 2))
    bare = whole_process([sys.executable, "-c", BARE_TRIALS, scratch / "bare", 1500])
    timings = json.loads((scratch / "jobs1/vary_conj/environment.json").read_text())["timings"]
    row(
        "Store and runner, over the trials' own time",
        f"{timings['seconds'] / timings['trial_seconds'] - 1:.1%}",
    )
    row("The whole command, over a bare loop of its trials", f"{one.seconds / bare.seconds - 1:.1%}")
    row(f"Two workers against one, on a run of {duration(one.seconds)}", times(one.seconds / two.seconds))

    heading("From ten thousand trials to a million", "Trials", "`run`", "`plot`", "`check`")
    for n_trials in (10_000, 100_000, 1_000_000):
        out = scratch / str(n_trials)
        usages = [run(out, n_trials // ROWS_PER_SEED), whole_process([*SELEARN, "plot", out])]
        usages.append(
            whole_process([*SELEARN, "check", out], allowed=(0, 1))
        )  # more seeds settle more claims
        row(f"{n_trials:,}", *(f"{duration(usage.seconds)}, {usage.megabytes:.0f} MB" for usage in usages))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, measure in {"loop": against_a_loop, "ctrl-c": ctrl_c, "scaling": scaling}.items():
            if sys.argv[1:] in ([], [name]):
                measure(Path(folder))
