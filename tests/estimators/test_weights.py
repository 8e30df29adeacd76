"""Weights of rows and classes, the smallest leaf, and rows that belong together."""

from dataclasses import replace
from itertools import product

import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import recall_score
from sklearn.tree import DecisionTreeClassifier

from selearn import (
    BaggingClassifier,
    C45Classifier,
    ID3Classifier,
    J48Classifier,
    RandomForestClassifier,
    SETreeClassifier,
    load_model,
)
from selearn.errors import InputError
from selearn.learners.fitting import fit_model, make_settings

WEIGHTED = [
    ID3Classifier(),
    C45Classifier(criterion="chi_square", significance=0.2),
    C45Classifier(category_split="binary", min_samples_leaf=4, ccp_alpha=0.003),
    BaggingClassifier(max_samples=50, random_state=0),
    BaggingClassifier(J48Classifier(), n_estimators=3, random_state=0),
    BaggingClassifier(SETreeClassifier(max_length=2), n_estimators=3, random_state=0),
    RandomForestClassifier(n_estimators=12, oob_score=True, random_state=0),
]
SHAPES = [
    {"n_categorical": 3, "n_values": 2},  # repeats that chance explains
    {"n_categorical": 2, "n_numeric": 2, "n_values": 4, "missing": 0.1},
    {"n_categorical": 2, "n_numeric": 2, "n_values": 50, "n_classes": 3},  # repeats that are copies
]


def table(n_rows=150, **shape):
    rows, labels = naive.random_rows(0, n_rows, **shape or SHAPES[1])
    return naive.frame_of(rows), np.array(labels)


@pytest.mark.parametrize(("model", "shape"), list(product(WEIGHTED, SHAPES)), ids=repr)
def test_whole_number_weights_equal_repeated_rows_in_any_order(model, shape):
    (X, y), random = table(**shape), np.random.default_rng(0)
    weights = random.integers(4, size=len(X))
    listed = random.permutation(np.repeat(np.arange(len(X)), weights))
    weighted, repeated = clone(model).fit(X, y, weights), clone(model).fit(X.iloc[listed], y[listed])
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X))
    assert getattr(weighted, "oob_error_", None) == getattr(repeated, "oob_error_", None)


@pytest.mark.parametrize(("criterion", "scale"), [("gini", 1e-9), ("entropy", 1), ("entropy", 1e300)])
def test_fractional_weights_give_scikit_learns_tree_on_any_scale(criterion, scale):
    X, y = make_classification(1000, 6, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)
    X, weights = X.astype(np.float32), np.random.default_rng(0).lognormal(size=1000)
    ours = C45Classifier(criterion=criterion, max_depth=3).fit(X, y, weights * scale)
    theirs = DecisionTreeClassifier(criterion=criterion, max_depth=3, random_state=0).fit(X, y, weights)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)
    assert C45Classifier().fit(X, y, weights**4 * 1e-9).score(X, y) == 1


@pytest.mark.parametrize("model", WEIGHTED, ids=repr)
def test_equal_fractional_weights_change_nothing(model):
    X, y = table()
    expected = clone(model).fit(X, y).predict_proba(X)
    assert clone(model).fit(X, y, np.full(len(X), 0.25)).predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize("model", [WEIGHTED[2], WEIGHTED[-1]], ids=repr)
def test_class_weights_multiply_the_rows_weights(model, tmp_path):
    X, y = table()
    own = np.random.default_rng(0).uniform(1, 3, len(X))
    by_class = clone(model).set_params(class_weight={np.int64(1): 3}).fit(X, y, own)
    assert by_class.predict_proba(X) == pytest.approx(
        clone(model).fit(X, y, own * (1 + 2 * y)).predict_proba(X)
    )
    by_class.save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").class_weight == {1: 3}


@pytest.mark.parametrize(
    "model", [C45Classifier(max_depth=3), RandomForestClassifier(n_estimators=40, random_state=0)], ids=repr
)
def test_balanced_classes_find_more_of_a_rare_one(model):
    X, y = make_classification(6000, 6, weights=[0.95], flip_y=0.02, class_sep=0.5, random_state=0)
    recall = lambda fitted: recall_score(y[2000:], fitted.fit(X[:2000], y[:2000]).predict(X[2000:]))
    assert recall(clone(model).set_params(class_weight="balanced")) > recall(clone(model)) + 0.05


def test_one_heavy_row_does_not_crowd_the_others_out_of_the_bags():
    X, y = make_classification(200, 5, flip_y=0, class_sep=2, random_state=0)
    forest = RandomForestClassifier(n_estimators=20, random_state=0).fit(X, y, [2000] + [1] * 199)
    assert forest.score(X, y) > 0.97


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([1, -1, 1], "negative"), ([1, None, 1], "missing"), ([0, 0, 0], "all weights are zero"), ([1], "one")],
)
@pytest.mark.parametrize("model", [C45Classifier, BaggingClassifier, RandomForestClassifier])
def test_wrong_weights_are_named(model, weights, cause):
    with pytest.raises(InputError, match=f"sample_weight: .*{cause}"):
        model().fit([[0], [1], [2]], [0, 1, 1], sample_weight=weights)


@pytest.mark.parametrize("class_weight", [{0: -1}, {0: np.nan}, {0: 0, 1: 0}, {"yes": 2}, "even"])
def test_wrong_class_weights_are_named(class_weight):
    with pytest.raises(InputError, match="class_weight: "):
        C45Classifier(class_weight=class_weight).fit([[0], [1], [2]], [0, 1, 1])


def test_a_learner_that_cannot_use_weights_refuses_them():
    weighted = replace(naive.table_of(*naive.random_rows(0, 20, 2)), weights=np.arange(20.0))
    with pytest.raises(InputError, match="se_tree cannot use row weights"):
        fit_model(make_settings("se_tree", {}), weighted)


@pytest.mark.parametrize("limit", [{"min_samples_leaf": 25}, {"min_weight_fraction_leaf": 0.03}])
def test_the_smallest_leaf_is_as_in_scikit_learn(limit):
    X, y = make_classification(1000, 6, n_informative=4, n_classes=3, flip_y=0.3, random_state=0)
    X = X.astype(np.float32)
    ours = C45Classifier(**limit).fit(X, y).predict_proba(X)
    # Its seed decides between splits that tie.
    theirs = (DecisionTreeClassifier(criterion="entropy", random_state=seed, **limit) for seed in range(5))
    assert any(np.allclose(tree.fit(X, y).predict_proba(X), ours) for tree in theirs)


@pytest.mark.parametrize("category_split", ["binary", "multiway"])
def test_no_leaf_is_smaller_than_asked_whatever_is_rare_or_missing(category_split):
    X, y = table(400, n_categorical=2, n_numeric=2, n_values=9, missing=0.02)
    settings = {"category_split": category_split, "min_samples_leaf": 7}
    forest = RandomForestClassifier(n_estimators=5, random_state=0, **settings).fit(X, y)
    for tree in [C45Classifier(**settings).fit(X, y).model_, *forest.model_.members]:
        assert tree.size > 8 and tree.counts.sum(axis=1).min() == 7


def test_a_category_too_rare_for_a_leaf_gets_the_class_of_its_node():
    X, y = pd.DataFrame({"colour": ["red"] * 6 + ["blue"] * 5 + ["green"]}), list("aaaaaabbbbbc")
    tree = C45Classifier(min_samples_leaf=2).fit(X, y)
    assert tree.get_n_leaves() == 2 and "".join(tree.predict(X)) == "aaaaaabbbbba"


def random_labels(n_subjects, n_visits, jitter, seed=0):
    random = np.random.default_rng(seed)
    subject = random.permutation(np.repeat(np.arange(n_subjects), n_visits))
    X = random.normal(size=(n_subjects, 5))[subject] + jitter * random.normal(size=(len(subject), 5))
    return X, random.integers(2, size=n_subjects)[subject], subject


@pytest.mark.parametrize("ensemble", [RandomForestClassifier, BaggingClassifier])
@pytest.mark.parametrize(("n_visits", "jitter"), [(3, 0), (10, 0), (10, 0.01)])
def test_copies_and_groups_do_not_flatter_the_out_of_bag_error(ensemble, n_visits, jitter):
    model, errors = ensemble(n_estimators=30, oob_score=True, random_state=0), []
    for seed in range(6):  # on one table of 100 subjects, the error varies by 7 points
        X, y, subject = random_labels(100, n_visits, jitter, seed)
        groups = subject if jitter else None
        errors.append(model.fit(X, y, groups=groups).oob_error_)
    assert np.mean(errors) == pytest.approx(0.5, abs=0.08)
    assert model.set_params(sampling="plain").fit(X, y, groups=groups).oob_error_ < 0.1


def test_a_few_cases_that_recur_are_no_copies():
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    assert RandomForestClassifier(oob_score=True, random_state=0).fit(X, X.sum(axis=1) % 2).oob_error_ == 0


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_validation_rows_are_no_copies_of_those_that_grew_the_tree(jitter):
    X, y, subject = random_labels(200, 10, jitter)
    tree, groups = C45Classifier(validation_fraction=0.3, random_state=0), subject if jitter else None
    assert tree.fit(X, y, groups=groups).model_.counts[0].sum() == 1400
    assert tree.score(X, y) < 0.85 < 0.95 < tree.set_params(sampling="plain").fit(X, y).score(X, y)


@pytest.mark.parametrize(
    "make",
    [
        lambda: RandomForestClassifier(n_estimators=3),
        lambda: RandomForestClassifier(n_estimators=3, random_state=np.random.RandomState(0)),
        lambda: SETreeClassifier(
            max_nodes=0,
            primary_tree=C45Classifier(validation_fraction=0.5, random_state=np.random.RandomState(0)),
        ),
    ],
)
def test_the_saved_seed_is_the_one_that_was_used(make, tmp_path):
    X, y = table()
    model = make().fit(X, y)
    model.save(tmp_path / "model.json")
    assert (
        clone(load_model(tmp_path / "model.json")).fit(X, y).predict_proba(X) == model.predict_proba(X)
    ).all()
