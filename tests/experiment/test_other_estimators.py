import sys

import numpy as np
import pytest
from run_helpers import SMALL
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import selearn
from selearn.data.schema import Column, Schema
from selearn.data.table import Table
from selearn.estimators.sklearn_adapter.features import OneHotFeatures
from selearn.problems.datasets import load_dataset
from selearn.stages.splits import Split

TREE = "sklearn.tree.DecisionTreeClassifier"


def test_errors_equal_scikit_learns_own_on_the_same_folds_and_seed(tmp_path):
    config = {
        "problem": {"kind": "dataset", "name": "wine"},
        "seeds": 2,
        "learners": {"T": {"estimator": TREE}},
    }
    trials = selearn.run(config, tmp_path, jobs=1).trials.query("learner == 'T' and seed == 1")
    frame, labels = load_dataset("wine")
    folds = PredefinedSplit(Split(folds=5).test_folds(labels.factorize(sort=True)[0], 1))
    scores = cross_val_score(DecisionTreeClassifier(random_state=1), frame, labels, cv=folds)
    assert trials.error.tolist() == pytest.approx(1 - scores)
    assert (trials["size"] > 2).all()


def test_features_are_learned_from_the_training_rows_alone():
    schema = Schema((Column("x"), Column("colour", tuple("bgry")), Column("bit", (0, 1))), (0, 1))
    cells = np.array([[1, 3, np.nan, 11], [1, 2, 3, 3], [1, 2, 2, 1]])
    train, test = Table(schema, cells, np.zeros(4, np.int32)), np.array([[np.nan, 4, 2], [100, 2, 1]])
    assert OneHotFeatures.learn(train, False).of(test).tolist() == [[3, 0, 0, 0, 1, 1], [100, 0, 1, 0, 0, 0]]
    assert np.isnan(OneHotFeatures.learn(train, True).of(test)[0, 0])


def test_estimators_cope_with_missing_cells_nesting_and_one_class(tmp_path):
    bagged = {"estimator": {"estimator": TREE, "params": {"max_depth": 1}}, "n_estimators": 3}
    learners = {
        "SVM": {"estimator": "sklearn.svm.SVC", "params": {"C": [1, 10]}},
        "bag": {"estimator": "sklearn.ensemble.BaggingClassifier", "params": bagged},
    }
    problems = [{"kind": "dataset", "name": "iris"}, {"kind": "formula", "formula": "a or b or not a"}]
    config = SMALL | {"problem": problems, "learners": learners, "noise_kind": "missing", "noisy_test": True}
    summary = selearn.run(config, tmp_path, jobs=1).summary.set_index(["problem", "learner"]).sort_index()
    assert summary.error["iris", "SVM"].max() < 0.35
    assert summary["size"]["iris", "SVM"].isna().all()
    assert (summary["size"]["iris", "bag"] <= 6).all()
    assert (summary.error["a or b or not a"] == 0).all()


class NotAClassifier:
    def __init__(self):
        pytest.fail("It was called.")


@pytest.mark.parametrize(
    "name",
    ["os.getcwd", "this.s", "sklearn.svm.SVR", "sklearn.svm", "sklearn.show_versions", "SVC", "mine.Class"],
)
def test_anything_but_a_classifier_class_is_refused_uncalled(tmp_path, monkeypatch, capsys, name):
    monkeypatch.setitem(sys.modules, "mine", type("Module", (), {"Class": NotAClassifier, "__spec__": None}))
    with pytest.raises(
        selearn.InputError, match=r"learners\.X\.estimator: .* is not a scikit-learn classifier"
    ):
        selearn.run(SMALL | {"learners": {"X": {"estimator": name}}}, tmp_path)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("params", "message"), [({"kernal": "rbf"}, "'kernel'"), ({"C": -1}, "'C' parameter")]
)
def test_a_wrong_parameter_is_refused_before_any_work(tmp_path, params, message):
    with pytest.raises(selearn.InputError, match=message):
        selearn.run(SMALL | {"learners": {"X": {"estimator": "sklearn.svm.SVC", "params": params}}}, tmp_path)
