"""The tutorial's commands, and the example on wrong labels, run as written."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from doc_examples import DOCS, blocks, commands
from sklearn.metrics import log_loss

import selearn
from selearn.cli.main import main


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs = []
    for program, *arguments in commands("tutorial.md"):
        if program == "python":
            exec(arguments[1], {})
        else:
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert (program, result.exit_code) == ("selearn", 0), result.output
            outputs += [result.output] * (arguments[0] == "audit")
    truth, table = pd.read_csv("truth.csv")["diagnosis"], pd.read_csv("biopsies.csv")
    n_wrong, n_left = (
        (pd.read_csv(name)["diagnosis"] != truth).sum() for name in ("biopsies.csv", "corrected.csv")
    )
    assert f"In fact, {n_wrong} labels" in (DOCS / "tutorial.md").read_text(encoding="utf-8")
    assert (
        n_left < n_wrong / 4
        and f"Checking 80 of {len(table)} rows has found {n_wrong - n_left} " in outputs[-1]
    )
    without_numbers = lambda text: " ".join(re.sub(r"[\d.]+|--+", "", text).split())
    for line in "".join(blocks("tutorial.md", "text")).splitlines():
        assert without_numbers(line) in without_numbers(outputs[-1])
    later = pd.read_csv("later.csv")
    diagnosis = later.pop("diagnosis")
    recorded, true = (selearn.load_model(f"{name}.json") for name in ("recorded", "true"))
    assert (true.predict(later) == "malignant").sum() > (recorded.predict(later) == "malignant").sum()
    losses = [log_loss(diagnosis, model.predict_proba(later)) for model in (true, recorded)]
    assert losses[0] < losses[1]
    assert (pd.read_csv("predictions.csv")["prediction"] == diagnosis).mean() > 0.85
    assert set(pd.read_csv("results/later/trials.csv")["seed"]) == {0, 1, 2}
    assert Path("results/later/report.html").exists() and Path("audit.html").exists()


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
