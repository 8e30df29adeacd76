"""What the harness costs beside its trials, and how it scales. Every figure is of a whole process."""

import json
import sys
import tempfile
from pathlib import Path

from measuring import SELEARN, Usage, duration, heading, row, times, whole_process

ROWS_PER_SEED = (
    99  # in vary_conj: three targets, eleven noise levels, and the tree, the SE-tree and the guess
)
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


def main(scratch: Path) -> None:
    heading("The harness", "", "Measured")
    run(scratch / "paper", 30)
    row("`selearn --help`", duration(min(whole_process([*SELEARN, "--help"]).seconds for _ in range(5))))
    row("Repeating the finished `vary_conj`", duration(run(scratch / "paper", 30).seconds))

    one, two = (run(scratch / f"jobs{jobs}", 1500, "--jobs", jobs) for jobs in (1, 2))
    bare = whole_process([sys.executable, "-c", BARE_TRIALS, scratch / "bare", 1500])
    timings = json.loads((scratch / "jobs1/vary_conj/run.json").read_text())["timings"]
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
        main(Path(folder))
