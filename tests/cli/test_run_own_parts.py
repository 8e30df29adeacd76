"""Users' own parts in worker processes: from a script, from files, and when they end the process."""

import sqlite3
import subprocess
import sys

import pytest
from run_helpers import SMALL, counts, environment, finish, start, write_config

import selearn

NOTEBOOK = """
import numpy as np, pandas as pd, selearn
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier
import helper

class Mine:
    def fit(self, X, y):
        print("fitting")
    def predict(self, X):
        return np.full(len(X), helper.ANSWER)

frame = pd.DataFrame({"id": np.arange(120.0) % 37, "colour": ["red", "blue", "blue"] * 40})
frame["y"] = frame.colour.map({"red": "yes", "blue": "no"})
results = selearn.run({
    "problem": {"kind": "table", "data": frame.drop(columns="id"), "target": "y"},
    "learners": {"mine": Mine, "lgb": LGBMClassifier(n_estimators=20), "xgb": XGBClassifier(n_estimators=9)},
    "noise": 0.1, "noise_kind": lambda X, y, rate, rng: y, "seeds": 1, "folds": 2,
}, jobs=2, name="study")
print(results.summary.error.round(2).tolist())
"""


def test_a_scripts_own_objects_run_in_workers_and_are_reused_until_a_helper_changes(tmp_path):
    (tmp_path / "notebook.py").write_text(NOTEBOOK)

    def run(answer):
        (tmp_path / "helper.py").write_text(f"ANSWER = {answer}")
        command, env = [sys.executable, "notebook.py"], environment(PYTHONDONTWRITEBYTECODE="1")
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), counts(tmp_path / "results/study")

    assert run(0) == ("[0.33, 0.0, 0.0, 0.33]", (8, 0))
    assert run(1) == ("[0.67, 0.0, 0.0, 0.33]", (2, 6))


def test_an_edit_between_two_runs_in_one_process_takes_effect(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import helper\n"
        "class Mine:\n"
        "    def fit(self, X, y): pass\n"
        "    def predict(self, X): return [helper.ANSWER] * len(X)\n"
    )
    config, errors = write_config(tmp_path, learners={"mine": {"estimator": "mine.py:Mine"}}), []
    for answer, expected in [(0, (16, 0)), (0, (0, 16)), (1, (8, 8))]:
        (tmp_path / "helper.py").write_text(f"ANSWER = {answer}")
        results = selearn.run(config, tmp_path / "results", jobs=1)
        errors.append(results.trials.query("learner == 'mine'").error.mean())
        assert counts(results.folder) == expected
    assert errors[0] == errors[1] == pytest.approx(1 - errors[2])


def test_a_part_that_ends_its_process_is_named_and_the_other_trials_are_kept(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, sys\n"
        "class Leaves:\n"
        "    def fit(self, X, y): sys.exit(0)\n"
        "    def predict(self, X): pass\n"
        "class Dies(Leaves):\n"
        "    def fit(self, X, y): os._exit(0)\n"
    )
    learners = {
        "DT": {"kind": "tree"},
        "A": {"estimator": "mine.py:Leaves"},
        "B": {"estimator": "mine.py:Dies"},
    }
    status, errors = finish(start(tmp_path, "run", write_config(tmp_path, learners=learners), "--jobs", 2))
    assert (status, "16 of 32 trials failed" in errors) == (1, True)
    assert "sys.exit(0) was called (in the learner mine.py:Leaves, line 3 of mine.py)" in errors
    assert "ended with status 0" in errors and "not run, since 3 trials of mine.py:Dies" in errors
    config = write_config(tmp_path, learners={"DT": {"kind": "tree"}})
    assert counts(selearn.run(config, tmp_path / "results", jobs=1).folder) == (0, 16)


def test_a_part_that_cannot_be_pickled_runs_here_and_is_never_reused(tmp_path, capsys):
    connection = sqlite3.connect(":memory:")
    config = SMALL | {"noise": 0.2, "noise_kind": lambda X, y, rate, rng: y if connection else None}
    for _ in range(2):
        assert counts(selearn.run(config, tmp_path, jobs=2).folder) == (12, 0)
    assert "The noise model lambda cannot be sent to a worker" in capsys.readouterr().err
    with pytest.raises(selearn.InputError, match="cannot be sent to a worker"):
        selearn.run(config, tmp_path, scheduler="tcp://127.0.0.1:port")
