"""J48Classifier as users meet it: alone, in ensembles, in files and on the command line."""

import numpy as np
import pandas as pd
import pytest
import sklearn
import table_commands
from naive_j48 import random_table
from sklearn.datasets import load_digits
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.estimator_checks import check_estimator

import selearn
from selearn import BaggingClassifier, InputError, J48Classifier, SETreeClassifier, load_model

# Red things are hits. Of the blue ones, which are three quarters, the small ones are misses.
THINGS = pd.DataFrame(
    [("red", 1, "hit")] * 10 + [("blue", 1, "miss")] * 24 + [("blue", 9, "odd")] * 6,
    columns=["colour", "size", "y"],
)
NEW_THINGS = pd.DataFrame({"colour": [None, "green", "red", None], "size": [1, 1, np.nan, np.nan]})


@pytest.fixture
def things():
    return J48Classifier().fit(THINGS[["colour", "size"]], THINGS["y"])


def test_scikit_learns_checks():
    check_estimator(J48Classifier(), on_skip=None)


def test_a_missing_value_takes_every_branch_and_an_unseen_category_stops(things):
    expected = [[0.25, 0.75, 0], [0.25, 0.6, 0.15], [1, 0, 0], [0.25, 0.6, 0.15]]
    assert things.predict_proba(NEW_THINGS) == pytest.approx(np.array(expected))
    assert things.predict(NEW_THINGS).tolist() == ["miss", "miss", "hit", "miss"]


def test_explain_lists_the_parts_of_a_divided_row(things):
    reasons = things.explain(NEW_THINGS[:1])
    assert reasons[["prediction", "vote"]].to_numpy().tolist() == [["miss", 0.75], ["hit", 0.25]]
    assert reasons["rule"].str.contains("colour is missing").all()
    assert "no branch for this value of colour" in things.explain(NEW_THINGS[1:2])["rule"].iloc[-1]


def test_destinations_mix_to_the_probabilities():
    X, y = random_table(2, 400, missing=0.25)
    tree = J48Classifier().fit(X, y)
    model, rows = tree.model_, tree._rows(X)
    class_shares = model.counts / model.counts.sum(axis=1, keepdims=True)
    for row, is_divided, expected in zip(rows, map(model.divides, rows), tree.predict_proba(X), strict=True):
        nodes, shares, missing_columns = model.destinations(row)
        assert shares @ class_shares[nodes] == pytest.approx(expected)
        assert is_divided == (len(nodes) > 1) == bool(missing_columns)


def test_importances_and_drawings(things):
    assert things.feature_importances_ == pytest.approx([0.6, 0.4], abs=0.001)
    assert len(things.rules_) == things.export_graphviz().count("rounded") == 3


@pytest.mark.parametrize("labels", [("cat", "dog"), (False, True), (3, 7)])
def test_the_same_labels_come_back(labels):
    X = pd.DataFrame({"tame": [True, False] * 4, "weight": [1.5, np.nan] * 4, "colour": ["red"] * 8})
    assert J48Classifier().fit(X, list(labels) * 4).predict(X).tolist() == list(labels) * 4


@pytest.mark.parametrize("y", [["a"], ["a"] * 6, ["a", "b"] * 3])
@pytest.mark.parametrize("cell", [5.0, np.nan])
def test_rows_that_cannot_be_told_apart_give_one_leaf(y, cell):
    tree = J48Classifier().fit([[cell]] * len(y), y)
    assert tree.get_n_leaves() == 1
    assert tree.predict([[-5], [np.inf], [np.nan]]).tolist() == ["a"] * 3


def test_a_row_gets_the_same_answer_alone_and_in_a_batch():
    X, y = random_table(4, 200, missing=0.3)
    tree = J48Classifier().fit(X, y)
    assert (
        np.vstack([tree.predict_proba(X[i : i + 1]) for i in range(40)]) == tree.predict_proba(X)[:40]
    ).all()


@pytest.mark.parametrize(
    "setting", [{"confidence_factor": 0.6}, {"min_samples_leaf": 0}, {"pruning": "some"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        J48Classifier(**setting).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("missing", [0, 0.1])
def test_boosting_and_bagging_beat_one_tree(missing):
    X, y = load_digits(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
    error = lambda model: 1 - model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    alone = error(J48Classifier())
    with sklearn.config_context(assume_finite=True):  # or AdaBoost itself refuses NaN
        assert error(AdaBoostClassifier(J48Classifier(), n_estimators=15)) < 0.6 * alone
    assert error(BaggingClassifier(J48Classifier(), random_state=0)) < 0.8 * alone


def test_bagged_trees_divide_rows_too():
    X, y = random_table(3, 200, missing=0.2)
    bagged = BaggingClassifier(J48Classifier(), n_estimators=3, random_state=0).fit(X, y)
    members = [member.predict_proba(bagged._rows(X)) for member in bagged.model_.members]
    assert bagged.predict_proba(X) == pytest.approx(np.mean(members, axis=0))
    assert bagged.feature_importances_.sum() == pytest.approx(1)


def test_as_a_primary_tree_it_answers_where_no_rule_matches(things):
    around = SETreeClassifier(primary_tree=J48Classifier(), max_nodes=0).fit(
        THINGS[["colour", "size"]], THINGS["y"]
    )
    assert around.predict_proba(NEW_THINGS) == pytest.approx(things.predict_proba(NEW_THINGS))


@pytest.mark.parametrize("bagged", [False, True])
def test_a_saved_model_predicts_the_same(bagged, tmp_path):
    X, y = random_table(1, 300, missing=0.2)
    tree = J48Classifier(confidence_factor=0.4)
    model = (BaggingClassifier(tree, n_estimators=3) if bagged else tree).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert repr(loaded.estimator if bagged else loaded) == repr(tree)
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table_commands.fit(THINGS, "j48")
    assert len(table_commands.rules()) == 3
    divided, unseen, plain, _ = table_commands.predict(NEW_THINGS, "--explain")
    assert "colour is missing" in divided["explanation"]
    assert "25% to colour = red" in divided["explanation"]
    assert "not seen in training" in unseen["explanation"]
    assert plain["explanation"] == "colour = red -> hit"


def test_a_run_with_the_tree_alone_and_bagged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learners = {"alone": {"kind": "j48"}, "bagged": {"kind": "bagging", "base": {"kind": "j48"}}}
    problem = {"kind": "table", "data": table_commands.noisy_table(), "target": "y"}
    trials = selearn.run({"problem": problem, "learners": learners, "seeds": 1}, name="j48").trials
    errors = trials.groupby("learner")["error"].mean()
    assert (errors[list(learners)] < 0.02).all()
