"""Running the table commands in the current folder, as a user would."""

import csv
import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from selearn.cli.main import main

EXACT = ["tree", "se_tree"]
EVERY = [*EXACT, "j48", "bagging", "forest", "se_tree_cv"]
every_learner = pytest.mark.parametrize("learner", EVERY)
exact_learners = pytest.mark.parametrize("learner", EXACT)


def command(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def write(name, table):
    if isinstance(table, str):
        Path(name).write_text(table, encoding="utf-8")
    else:
        pd.DataFrame(table).to_csv(name, index=False)


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def fit(table, learner="tree", options="", status=0):
    write("train.csv", table)
    trees = "--set n_estimators=15" if learner == "forest" else ""
    return command(f"fit train.csv --target y --out m.json --learner {learner} {trees} {options}", status)


def predict(table, options=""):
    write("new.csv", table)
    return records(command(f"predict m.json new.csv {options}").stdout)


def classes(table, options=""):
    return [row["prediction"] for row in predict(table, options)]


def rules():
    return records(command("rules m.json --format csv").stdout)


def noisy_table(rows=200, seed=0):
    draw = np.random.default_rng(seed)
    size, colour = draw.integers(0, 20, rows), draw.choice(["red", "blue"], rows)
    return pd.DataFrame(
        {"size": size, "colour": colour, "y": np.where((size > 7) & (colour == "red"), "hit", "miss")}
    )
