"""Runs whose trials come from a formula, for testing what follows the trials."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from selearn.experiment.config.claims import check_measures
from selearn.experiment.config.schema import make_config
from selearn.experiment.storage.run_folder import Run, with_levels
from selearn.stages.metrics import make_metrics


def made_up_run(
    axes=None,
    learners=("DT", "SE"),
    *,
    seeds=12,
    folds=1,
    trial=None,
    dataset_axis=None,
    metrics=(),
    **config,
):
    """`trial(learner, seed, point)` returns the columns that should not be random, or None to fail."""
    axes = axes or {}
    config = make_config(
        {
            "problem": {"kind": "dnf"},
            "learners": {name: {"kind": "tree"} for name in learners},
            "seeds": seeds,
        }
        | config
    )
    columns = make_metrics(metrics, ("no", "yes")).columns
    check_measures(config.claims, columns)
    levels = axes | {"learner": list(config.all_learners)}
    rng, other_rng = np.random.default_rng(0), np.random.default_rng(1)
    rows = []
    for at in itertools.product(*(range(len(values)) for values in axes.values())):
        point = {axis: axes[axis][position] for axis, position in zip(axes, at, strict=True)}
        for seed, fold, (index, name) in itertools.product(
            range(seeds), range(folds), enumerate(levels["learner"])
        ):
            own = trial(name, seed, point) if trial else {}
            if own is not None:
                rows.append(
                    dict(zip(axes, at, strict=True))
                    | {"seed": seed, "fold": fold, "learner": index, "error": rng.integers(10, 40) / 100}
                    | {"size": float(rng.integers(5, 50)), "complete": True, "nodes": 0}
                    | {"n_train": 400, "n_test": 100}
                    | {column.name: other_rng.random() for column in columns if column.name != "error"}
                    | own
                )
    trials = with_levels(pd.DataFrame(rows), levels)
    info = {"axes": axes, "dataset_axis": dataset_axis, "metrics": [column._asdict() for column in columns]}
    return Run("made_up", Path("made_up"), config, list(axes), levels["learner"], trials, info)
