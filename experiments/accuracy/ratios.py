"""For finished runs: each problem's figures, and each other learner's figures over the first learner's.

python experiments/accuracy/ratios.py RUN_FOLDER...
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

# Added to both sides of a ratio, so that one problem with an error near 0 cannot decide a mean.
FLOORS = {"error": 0.005, "log_loss": 0.01, "fit_seconds": 0, "predict_seconds": 0}


def report(folder: Path) -> None:
    trials, times = pd.read_csv(folder / "trials.csv"), pd.read_csv(folder / "times.csv")
    rows = trials.merge(times).query("learner != 'majority'")
    rows = rows.assign(noise=rows.get("noise", 0))
    measures = [name for name in FLOORS if name in rows]
    means = rows.groupby(["noise", "problem", "learner"], sort=False)[measures].mean()
    floored = means + pd.Series(FLOORS)[measures]
    ratios = floored / floored.xs(rows["learner"].iloc[0], level="learner")
    by_learner = np.log(ratios).groupby(["noise", "learner"], sort=False)
    print(f"\n# {folder.name}\n\n{means.unstack().to_string(float_format='{:.4f}'.format)}")
    for title, logs in (
        ("Geometric mean", by_learner.mean()),
        ("Least", by_learner.min()),
        ("Most", by_learner.max()),
    ):
        print(f"\n{title} of the ratios\n{np.exp(logs).to_string(float_format='{:.3f}'.format)}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        report(Path(argument))
