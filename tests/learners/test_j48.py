"""C4.5 against trees that Weka 3.6.14 grew, and against a naive version."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from naive_j48 import NaiveJ48, random_table
from sklearn.datasets import load_iris

from selearn import J48Classifier
from selearn.learners.trees import j48 as fitting
from selearn.problems.datasets import load_dataset

IRIS = """\
x3 <= 0.6 -> 0 (50/50)
x3 > 0.6
|   x3 <= 1.7
|   |   x2 <= 4.9 -> 1 (47/48)
|   |   x2 > 4.9
|   |   |   x3 <= 1.5 -> 2 (3/3)
|   |   |   x3 > 1.5 -> 1 (2/3)
|   x3 > 1.7 -> 2 (45/46)"""
RAISED = """\
b = 0
|   y <= 6 -> 1 (8/10)
|   y > 6 -> 0 (9/15)
b = 1 -> 0 (11/19)
b = 2 -> 0 (10/16)"""
RAISED_WITH_MISSING_VALUES = """\
a = 0
|   y <= 13 -> 0 (7.47/15.29)
|   y > 13 -> 1 (9.55/17.54)
a = 1
|   y <= 12 -> 0 (5/9.52)
|   y > 12 -> 2 (11.2/17.65)"""
SETTINGS = [
    {},
    {"pruning": False},
    {"subtree_raising": False},
    {"min_samples_leaf": 1, "confidence_factor": 0.5},
    {"min_samples_leaf": 5, "confidence_factor": 0.1},
]


def test_wekas_tree_for_iris():
    assert J48Classifier().fit(*load_iris(return_X_y=True)).export_text() == IRIS


def test_wekas_size_and_training_error_for_pima():
    X, y = load_dataset("pima_diabetes")
    tree = J48Classifier().fit(X, y)
    assert (tree.get_n_leaves(), (tree.predict(X) == y).sum()) == (20, 646)


@pytest.mark.parametrize(
    ("seed", "missing", "text"), [(39, 0, RAISED), (68, 0.15, RAISED_WITH_MISSING_VALUES)]
)
def test_wekas_trees_that_need_subtree_raising(seed, missing, text):
    X, y = random_table(seed, 60, missing)
    assert J48Classifier().fit(X, y).export_text() == text
    assert J48Classifier(subtree_raising=False).fit(X, y).export_text() != text


@pytest.mark.parametrize("seed", range(30))
def test_probabilities_equal_the_naive_versions(seed):
    X, y = random_table(seed, 160, missing=[0, 0.15, 0, 0.35][seed % 4])
    train, settings = slice(120), SETTINGS[seed % 5]
    expected = NaiveJ48(X[train], y[train], **settings).predict_proba(X)
    tree = J48Classifier(**settings).fit(X[train], y[train])
    assert tree.predict_proba(X) == pytest.approx(expected, abs=1e-9)
    assert (tree.predict(X) == expected.round(9).argmax(axis=1)).all()


@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_kernels_can_return_after_any_step(missing, monkeypatch):
    """That is what lets Python see Ctrl-C. The tree also outgrows its first array."""
    X, y = random_table(5, 3000, missing)
    X, y = X.loc[X.index.repeat(3)], y.repeat(3)
    make_text = lambda: J48Classifier(confidence_factor=0.5).fit(X, y).export_text()
    expected, grow, calls = make_text(), fitting.grow, []
    monkeypatch.setattr(fitting, "_CELLS_PER_CALL", 1)
    monkeypatch.setattr(fitting, "grow", lambda *arguments: calls.append(1) or grow(*arguments))
    assert make_text() == expected
    assert len(calls) > expected.count("\n") > 256


@pytest.mark.parametrize("seed", range(6))
def test_whole_number_weights_equal_repeated_rows(seed):
    X, y = random_table(seed, 150, missing=0.2 * (seed % 2))
    weights = np.random.default_rng(seed).integers(4, size=len(y))
    repeated = J48Classifier().fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert J48Classifier().fit(X, y, weights).predict_proba(X) == pytest.approx(repeated.predict_proba(X))


@pytest.mark.parametrize("total", [1, 1e-200])
def test_light_weights_are_scaled_to_a_mean_of_one(total):
    X, y = random_table(1, 200, missing=0.1)
    weights = np.random.default_rng(0).exponential(size=len(y))
    expected = J48Classifier().fit(X, y, weights / weights.mean())
    assert expected.get_n_leaves() > 3
    assert J48Classifier().fit(X, y, weights / weights.sum() * total).export_text() == expected.export_text()


def test_extreme_weights_give_probabilities():
    X, y = random_table(1, 100, missing=0.2)
    tree = J48Classifier().fit(X, y, np.resize([1e200, 1e-300, 1e199], len(y)))
    assert tree.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert tree.score(X[::3], y[::3]) > 0.9


def test_a_column_with_a_value_for_every_few_rows_does_not_lift_the_average_gain():
    y = np.repeat([0, 1], 30)
    X = pd.DataFrame({"id": (np.arange(60) // 2).astype(str), "sign": np.roll(y, 3).astype(str)})
    assert J48Classifier().fit(X, y).export_text().startswith("sign = 0")
    assert J48Classifier(pruning=False).fit(X[["id"]], y).get_n_leaves() == 30


@pytest.mark.parametrize("values", [(16777216, 16777217), (1e-9, 2e-9), (-np.inf, np.inf), (1e308, 1.7e308)])
def test_close_and_extreme_numbers_are_separated(values):
    X, y = np.repeat(values, 3)[:, None], np.repeat([0, 1], 3)
    tree = J48Classifier().fit(X, y)
    assert (tree.predict(X) == y).all()
    assert tree.model_.nodes["threshold"][0] == values[0]


def test_no_threshold_falls_between_numbers_within_the_resolution():
    X, y = np.repeat([0, 1, 1.000001, 2], 5)[:, None], np.repeat([0, 1], 10)
    assert len(set(J48Classifier(pruning=False).fit(X, y).predict([[1], [1.000001]]))) == 1


def test_a_very_deep_tree_fits_prints_and_divides_a_row():
    X, y = np.arange(33_000.0)[:, None], np.arange(33_000) // 30 % 2
    tree = J48Classifier().fit(X, y)
    assert tree.get_depth() == 1099
    assert tree.export_text().count("->") == 1100
    assert tree.predict_proba([[np.nan]])[0] == pytest.approx([0.5, 0.5])


def test_rows_with_missing_values_are_not_copied_for_each_branch():
    codes = np.arange(8000) % 500
    X = pd.DataFrame({"shop": pd.Categorical(np.where(np.arange(8000) < 4000, codes, np.nan))})
    J48Classifier().fit(X[:10], codes[:10] % 2)  # compiles
    tracemalloc.start()
    tree = J48Classifier().fit(X, codes % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tree.get_n_leaves() == 500
    assert peak < 400 * len(X)  # copies would take 4,000 bytes a row
