"""What a trial records of a search's choice, and of a learner's own outputs."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from run_helpers import counts
from sklearn.dummy import DummyClassifier

import selearn


class Counting(DummyClassifier):
    def fit(self, X, y):
        self.outputs_ = {"rows": np.int64(len(y)), "counts": np.bincount(y), "note": "=1+1"}
        return super().fit(X, y)


class Mistaken(DummyClassifier):
    outputs_ = (1, 2)


SEARCH = {
    "estimator": "sklearn.model_selection.GridSearchCV",
    "params": {
        "estimator": {"steps": [["tree", "sklearn.tree.DecisionTreeClassifier"]]},
        "param_grid": {"tree__max_depth": [1, 3]},
        "cv": 2,
    },
}


def run(folder, **learners):
    config = {"problem": {"kind": "dataset", "name": "iris"}, "folds": 2, "seeds": 1, "learners": learners}
    return selearn.run(config, folder, jobs=1, progress=False)


def test_choices_and_outputs_are_written_stored_and_made_again_if_lost(tmp_path):
    folder = run(tmp_path, search=SEARCH, own=Counting).folder
    text = (folder / "outputs.csv").read_text()
    written = pd.read_csv(folder / "outputs.csv").set_index("learner")
    assert written.loc["search", "chosen.tree__max_depth"].tolist() == [
        3,
        3,
    ]  # one split cannot tell three apart
    assert written.loc["own", "output.rows"].tolist() == [75, 75]
    assert json.loads(written.loc["own", "output.counts"].iloc[0]) == [25, 25, 25]
    assert set(written.loc["own", "output.note"]) == {"'=1+1"}
    assert written.loc["majority"].iloc[:, 2:].isna().all(axis=None)

    again = run(tmp_path, search=SEARCH, own=Counting)
    assert counts(folder) == (0, 6) and again.outputs["output.counts"][1] == [25, 25, 25]

    with closing(sqlite3.connect(folder / "trials.sqlite")) as store, store:
        store.execute("DELETE FROM predictions")
    run(tmp_path, search=SEARCH, own=Counting)
    assert counts(folder) == (4, 2) and (folder / "outputs.csv").read_text() == text

    run(tmp_path, tree={"kind": "tree"})
    assert not (folder / "outputs.csv").exists()


def test_outputs_that_are_no_dict_fail_the_trial(tmp_path):
    with pytest.raises(selearn.WorkError, match="has a tuple as its outputs_"):
        run(tmp_path, own=Mistaken)
