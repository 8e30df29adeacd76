"""A table with several columns of labels, each of which would give the others away."""

import numpy as np
import pandas as pd
import pytest

import selearn

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.choice(["no", "yes"], 100)
ROWS = pd.DataFrame({"x": RANDOM.normal(size=100), "a1": LABELS, "a2": LABELS, "a3": LABELS})
TARGETS = ["a1", "a2", "a3"]


def errors(tmp_path, problem):
    config = {"problem": problem, "learners": {"DT": {"kind": "tree"}}, "seeds": 1}
    summary = selearn.run(config, tmp_path, jobs=1, progress=False).summary
    return summary.error[summary.learner == "DT"].tolist()


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    "keys",
    [
        {"target": TARGETS},
        {"target": [2, 3, 4]},
        {"target": TARGETS, "drop": TARGETS},
        {"target": ["a1", "a2"], "drop": "a3"},
        {"target": ["a1", "a2"], "clean_target": "a3"},
        {"target": "a1", "clean_target": ["a2", "a3", None]},
    ],
    ids=str,
)
def test_the_other_label_columns_are_no_features(tmp_path, keys, listed):
    problem = {"kind": "table", "data": ROWS, **keys}
    found = errors(tmp_path, [{"kind": "parity"}, problem] if listed else problem)[listed:]
    assert set(found) == set(errors(tmp_path, {"kind": "table", "data": ROWS[["x", "a1"]], "target": "a1"}))


def test_a_test_set_needs_no_other_target(tmp_path):
    test = ROWS.assign(x=RANDOM.permutation(ROWS.x)).drop(columns="a3")
    problem = {"kind": "table", "data": ROWS, "test_data": test, "target": ["a1", "a2"], "drop": TARGETS}
    assert min(errors(tmp_path, problem)) > 0.3


def test_keep_makes_another_target_a_feature(tmp_path):
    found = errors(tmp_path, {"kind": "table", "data": ROWS, "target": TARGETS, "keep": "a1"})
    assert found[0] > 0.3 and found[1:] == [0, 0]
