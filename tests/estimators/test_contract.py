"""One contract for every classifier, and the inputs that break other tools."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from selearn import (
    BaggingClassifier,
    C45Classifier,
    ID3Classifier,
    RandomForestClassifier,
    SETreeClassifier,
    SETreeClassifierCV,
    load_model,
)

EXACT = [ID3Classifier(), C45Classifier(), SETreeClassifier()]
ALL = [
    *EXACT,
    BaggingClassifier(random_state=0),
    BaggingClassifier(SETreeClassifier(max_length=2), n_estimators=5, random_state=0),
    RandomForestClassifier(n_estimators=15, random_state=0),
    SETreeClassifierCV(),
    SETreeClassifierCV(max_rules=5),
]
ODD_NAMES = ["class", "a=b", "größe", "<b>x</b>", "$x$", "[red]", "=1+1"]


@pytest.fixture(params=ALL, ids=repr)
def model(request):
    return clone(request.param)


@pytest.fixture(params=EXACT, ids=repr)
def exact(request):
    return clone(request.param)


def mixed(n_rows=120):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "tame": random.random(n_rows) < 0.5,
            "weight": random.choice([1.5, 2.5, 3.5, np.nan], n_rows),
            "colour": random.choice(np.array(["red", "blue", None]), n_rows),
        }
    )
    return frame, np.where(frame["tame"] & (frame["colour"] == "red") | (frame["weight"] > 3), "cat", "dog")


def test_scikit_learns_checks(model):
    if isinstance(model, SETreeClassifier):
        model.set_params(max_nodes=50_000)  # the default budget runs in test_se_trees.py
    check_estimator(model, on_skip=None)


def test_boolean_float_and_text_columns_fit_as_they_are(model):
    X, y = mixed()
    assert model.fit(X, y).score(X, y) > 0.95
    probabilities = model.predict_proba(X)
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(X)).all()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert list(model.rules_.to_frame())[:5] == ["rule", "prediction", "support", "confidence", "length"]
    assert len(set(map(str, model.rules_))) == len(model.rules_)
    assert (pickle.loads(pickle.dumps(model)).predict_proba(X) == probabilities).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(object),
        lambda X: X.convert_dtypes(),
        lambda X: X.astype({"colour": "category", "tame": "category"}),
        lambda X: X.to_numpy(),
        lambda X: X.to_numpy().tolist(),
    ],
)
def test_the_container_makes_no_difference(exact, convert):
    X, y = mixed()
    expected = clone(exact).fit(X, y)
    assert exact.fit(convert(X), y).rules_.support.tolist() == expected.rules_.support.tolist()
    for n_rows in (5, 120):
        assert (expected.predict(convert(X[:n_rows])) == y[:n_rows]).all()


def test_model_selection(model):
    X, y = mixed()
    assert cross_val_score(make_pipeline(FunctionTransformer(), model), X, y, cv=3).mean() > 0.9
    search = GridSearchCV(model, {"random_state": np.arange(2)}, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.85


def test_metadata_routing_hands_groups_to_the_splits_and_to_fit(model):
    (X, y), groups = mixed(), np.arange(120) // 4
    with config_context(enable_metadata_routing=True):
        done = cross_validate(model, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True)
    train, _ = next(GroupKFold(2).split(X, y, groups))
    by_hand = model.fit(X.iloc[train], y[train], groups=groups[train])
    assert done["estimator"][0].predict_proba(X) == pytest.approx(by_hand.predict_proba(X))


def test_an_unseen_category_gets_a_class_and_an_explanation(model):
    model.fit(pd.DataFrame({"colour": ["red"] * 30 + ["blue"] * 10}), ["stop"] * 30 + ["go"] * 10)
    green = pd.DataFrame({"colour": ["green"]})
    assert model.predict(green)[0] in (["stop"] if model.kind != "se_tree_cv" else ["stop", "go"])
    line = model.explain({"colour": "green"}).iloc[-1]
    splits_two_ways = (
        getattr(model, "category_split", "") == "binary" and getattr(model, "estimator", None) is None
    )
    assert line["rule"].startswith("colour != blue" if splits_two_ways else "no rule matches")
    assert line["prediction"] == model.predict(green)[0]


@pytest.mark.parametrize("classes", [["cat", "dog"], [False, True], [3, 7]])
def test_labels_come_back_as_they_went_in(model, classes):
    X = np.repeat([[0], [1]], 20, axis=0)
    predicted = model.fit(X, [classes[0]] * 20 + [classes[1]] * 20).predict([[0], [1]]).tolist()
    assert predicted == classes and type(predicted[0]) is type(classes[0])


def test_a_constant_target_gives_a_constant_model(model):
    X, _ = mixed()
    assert model.fit(X, ["same"] * len(X)).predict_proba(X).tolist() == [[1.0]] * len(X)


def test_five_rows_with_a_class_of_one(model):
    X = mixed()[0][:5]
    probabilities = model.fit(X, ["b", "b", "a", "c", "c"]).predict_proba(X)
    assert model.classes_.tolist() == ["a", "b", "c"] and probabilities.shape == (5, 3)
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_columns_are_matched_by_name(model):
    X, y = mixed()
    assert (
        model.fit(X, y).predict(X[["colour", "weight", "tame"]].assign(extra=1)) == model.predict(X)
    ).all()
    with pytest.raises(ValueError, match="'weight'"):
        model.predict(X.drop(columns="weight"))


@pytest.mark.parametrize("fitted_order", [[0, 1], [1, 0]])
def test_numbered_columns_are_matched_by_number(exact, fitted_order):
    X = pd.DataFrame({0: [1, 2, 3, 4], 1: [4, 3, 2, 1]})
    exact.fit(X[fitted_order], [0, 0, 1, 1])
    assert exact.predict(X).tolist() == exact.predict(X[[1, 0]]).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("chosen", [{"weight"}, range(1, 2), pd.Series(["weight"]), np.array([1])])
def test_any_collection_names_columns_and_can_be_saved(chosen, tmp_path):
    C45Classifier(categorical_features=chosen).fit(*mixed()).save(tmp_path / "model.json")
    assert "weight = 3.5" in load_model(tmp_path / "model.json").export_rules()


@pytest.mark.parametrize(
    "values", [[5, 5, np.nan, np.nan], [16777216] * 2 + [16777217] * 2, [-np.inf, 0, np.inf, np.inf]]
)
def test_awkward_numbers_are_learned_exactly(exact, values):
    X = pd.DataFrame({"x": values})
    assert exact.fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]


def test_the_printed_threshold_decides_as_the_model_does():
    model = C45Classifier().fit([[16777216], [16777217]], [0, 1])
    assert model.export_rules().splitlines() == ["x0 <= 16777216.5 -> 0", "x0 > 16777216.5 -> 1"]
    assert model.predict([[16777216.5], [np.nextafter(16777216.5, 1e9)]]).tolist() == [0, 1]


def test_values_outside_the_training_range_get_a_class(model):
    X = np.repeat(np.arange(1, 11), 4)[:, None]
    predicted = model.fit(X, X[:, 0] > 5).predict([[-5], [5.5], [99], [np.inf]]).tolist()
    assert (
        predicted == [False] * 4
        if isinstance(model, ID3Classifier)
        else predicted[::2] + predicted[3:] == [False, True, True]
    )


def test_a_row_gets_one_answer_alone_or_in_a_batch(model):
    X, y = mixed()
    batch = model.fit(X, np.roll(y, 1)).predict_proba(pd.concat([X, X]))
    assert (batch[:120] == batch[120:]).all()
    assert all((model.predict_proba(X[i : i + 1]) == batch[i]).all() for i in range(10))


def test_identical_rows_with_different_labels(model):
    assert model.fit([[1, "a"]] * 9, [0, 1, 1, 1, 1, 1, 1, 1, 0]).predict([[1, "a"]]).tolist() == [1]


def test_a_tighter_condition_replaces_a_looser_one():
    X = np.arange(1.0, 9)[:, None] - 0.5
    rules = C45Classifier().fit(X, list("aaabbccc")).export_rules().splitlines()
    assert sorted(rules) == ["x0 <= 3 -> a", "x0 > 3 and x0 <= 5 -> b", "x0 > 5 -> c"]


def test_max_length_allows_no_longer_rule():
    X = np.array(list(product([0, 1], repeat=3)))
    for max_nodes in (0, None):
        assert (
            SETreeClassifier(max_length=2, max_nodes=max_nodes).fit(X, X.all(axis=1)).rules_.lengths.max()
            <= 2
        )


def test_odd_column_names_stay_text(exact):
    X = pd.DataFrame(np.eye(8, 7), columns=ODD_NAMES)
    exact.fit(X, ["<i>"] * 7 + ['"\x1b[2J'])
    for text in (exact.export_rules(), exact.export_graphviz()):
        assert all(name in text for name in ODD_NAMES) and "\x1b" not in text


def test_a_tree_of_any_depth_fits_prints_and_pickles(exact):
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    assert (pickle.loads(pickle.dumps(exact.fit(X, y))).predict(X) == y).all()
    assert len(exact.export_rules().splitlines()) == 3000
    if exact.kind == "tree":
        assert exact.export_text().count(" -> ") == 3000


@pytest.mark.parametrize("n_repeats", [1, 20])
def test_codes_that_turn_into_numbers_are_read_as_the_schema_says(model, n_repeats):
    model.fit(pd.DataFrame({"code": ["01", "2", "x"] * 20}), list("abc") * 20)
    for codes in ([1, 2], [1.0, 2.0]):
        assert model.predict(pd.DataFrame({"code": codes * n_repeats})).tolist() == ["a", "b"] * n_repeats


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (C45Classifier(criterion="entropie"), "criterion"),
        (C45Classifier(max_depth=-1), "max_depth"),
        (C45Classifier(max_depth=2.5), "max_depth"),
        (C45Classifier(entropy_cutoff=np.nan), "entropy_cutoff"),
        (C45Classifier(categorical_features=["wieght"]), "Did you mean 'weight'"),
        (C45Classifier(categorical_features=[False, True, False]), "categorical_features"),
        (ID3Classifier(n_prune="many"), "n_prune"),
        (BaggingClassifier(max_samples=1.5), "max_samples"),
        (BaggingClassifier(max_samples=500), "max_samples"),
        (BaggingClassifier("tree"), "estimator"),
        (BaggingClassifier(C45Classifier(), max_depth=2), "max_depth"),
        (BaggingClassifier(SETreeClassifier(max_length=0)), "max_length"),
        (RandomForestClassifier(n_estimators=0), "n_estimators"),
        (RandomForestClassifier(max_features=4), "max_features"),
        (RandomForestClassifier(n_jobs=0), "n_jobs"),
        (SETreeClassifier(policy="best"), "policy"),
        (SETreeClassifier(policy=lambda node: "high"), "policy"),
        (SETreeClassifier(attribute_weights={"size": 1}), "attribute_weights"),
        (SETreeClassifier(primary_tree=RandomForestClassifier()), "primary_tree"),
        (SETreeClassifier(significance=0.05, policy="beam"), "significance"),
        (SETreeClassifierCV(max_rules=0), "max_rules"),
    ],
)
def test_a_wrong_parameter_is_named(estimator, named):
    with pytest.raises(ValueError, match=named):
        estimator.fit(*mixed())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda X, y: (X, y[1:]), "120 rows, but y has 119"),
        (lambda X, y: (X, np.c_[y, y]), "y should be a 1d array"),
        (lambda X, y: (X, [None, *y[1:]]), "missing labels"),
        (lambda X, y: (X, np.linspace(0, 1, 120)), "continuous"),
        (lambda X, y: (X["weight"], y), "2D"),
        (lambda X, y: (X.rename(columns={"tame": "colour"}), y), "more than one column named 'colour'"),
        (lambda X, y: (np.zeros((2000, 1)), np.arange(2000)), "limit of 1,000"),
        (lambda X, y: (np.zeros((1, 20_001)), [0]), "limit of 20,000"),
    ],
)
def test_a_wrong_table_is_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        C45Classifier().fit(*change(*mixed()))


@pytest.mark.parametrize("n_rows", [3, 120])
def test_text_in_a_numeric_column_is_named(n_rows):
    X, y = mixed()
    with pytest.raises(ValueError, match="'weight' is numeric in the model, but holds 'heavy'"):
        C45Classifier().fit(X, y).predict(X[:n_rows].assign(weight="heavy"))
