"""The tutorial's commands, and the example on wrong labels, run as written."""

from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from doc_examples import DOCS, blocks, commands
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import f1_score, log_loss

import selearn
from selearn.cli.main import main


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for program, *arguments in commands("tutorial.md"):
        if program == "python":
            exec(arguments[1], {})
        else:
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert (program, result.exit_code) == ("selearn", 0), result.output
    truth = load_breast_cancer().target[np.arange(569) % 3 > 0] == 0
    missed = truth & (pd.read_csv("biopsies.csv")["diagnosis"] == "benign")
    flagged = pd.read_csv("suspects.csv").sort_values("row")["flagged"].to_numpy()
    assert f"In fact, {missed.sum()} labels" in (DOCS / "tutorial.md").read_text(encoding="utf-8")
    assert f1_score(missed, flagged) > 0.7
    checked = pd.read_csv("checked.csv")
    diagnosis = checked.pop("diagnosis")
    recorded, corrected = (selearn.load_model(f"{name}.json") for name in ("recorded", "corrected"))
    assert (corrected.predict(checked) == "malignant").sum() > (
        recorded.predict(checked) == "malignant"
    ).sum()
    losses = [log_loss(diagnosis, model.predict_proba(checked)) for model in (corrected, recorded)]
    assert losses[0] < losses[1]
    assert (pd.read_csv("predictions.csv")["prediction"] == diagnosis).mean() > 0.85
    assert set(pd.read_csv("results/checked/trials.csv")["seed"]) == {0, 1, 2}
    assert Path("results/checked/report.html").exists()


def test_the_example_of_wrong_labels(capsys):
    (example,), names = blocks("label-noise.md", "python"), {}
    exec(example, names)
    assert abs(names["model"].noise_matrix_[0, 1] - 0.3) < 0.08
    assert "flagged" in capsys.readouterr().out


def test_trusted_rows_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.arange(400)
    is_verified = rows % 7 == 0
    is_missed = (rows >= 250) & (rows % 10 < 3) & ~is_verified
    x = rows + np.random.default_rng(0).normal(0, 5, 400)
    labels = np.where((rows >= 250) & ~is_missed, "ill", "well")
    pd.DataFrame({"x": x, "y": labels, "seen": np.where(is_verified, "Yes", "")}).to_csv("t.csv", index=False)
    fit = lambda options: CliRunner().invoke(main, f"fit t.csv --target y --out m.json {options}".split())
    assert "Trusted rows (58) are taken as right" in fit("--trusted seen --suspects s.csv").output
    assert list(selearn.load_model("m.json").feature_names_in_) == ["x"]
    assert not pd.read_csv("s.csv").sort_values("row")["doubt"][is_verified].any()
    assert "Labels alone cannot tell" in fit("--label-noise auto --folds 0").output
    assert "should hold yes or no" in fit("--trusted x").output
