"""What another library's classifier is given in a trial, and what is made of its answers."""

import pickle
import sys
import threading
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import yaml
from lightgbm import LGBMClassifier
from scipy.stats import loguniform
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info, threadpool_limits
from xgboost import XGBClassifier

import selearn
from selearn.data.encoding import encode_table
from selearn.estimators.sklearn_adapter import make_estimator
from selearn.stages.user_code import PartError

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age [years]": np.where(RANDOM.random(240) < 0.1, np.nan, RANDOM.normal(50, 10, 240)),
        "colour": RANDOM.choice(["red", "green", "blue", "grey"], 240),
        'a "flag"': RANDOM.choice(np.array([True, False, None]), 240),
    }
)
CLASSES = FRAME.colour.map({"red": "apple", "green": "lime", "blue": "plum", "grey": "plum"})
TABLE = encode_table(FRAME, CLASSES, None)
WITHOUT_LIME = TABLE.take(np.flatnonzero(CLASSES != "lime"))


def fit(reference, table=TABLE, seed=3, **params):
    return make_estimator(reference, params, ".").fit(table, seed)


def error(model, table=TABLE):
    return np.mean(model.predict(table.matrix()) != table.labels)


class Spy(BaseEstimator):
    fits: ClassVar[list] = []

    def __init__(self, k=0, n_jobs=None, random_state=None):
        self.k, self.n_jobs, self.random_state = k, n_jobs, random_state

    def fit(self, X, y, sample_weight=None):
        threads = {pool["num_threads"] for pool in threadpool_info()}
        self.fits.append({"X": X, "y": y, "weights": sample_weight, "threads": threads} | self.get_params())
        print("chatter")
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)

    def score(self, X, y, sample_weight=None):
        return 0


@pytest.fixture
def fits():
    yield Spy.fits
    Spy.fits.clear()


def booster(name):
    if name == "catboost":
        return pytest.importorskip("catboost").CatBoostClassifier(iterations=20)
    kinds = {"lightgbm": LGBMClassifier, "xgboost": XGBClassifier}
    return kinds[name](n_estimators=20) if name in kinds else HistGradientBoostingClassifier(max_iter=20)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost", "sklearn"])
@pytest.mark.parametrize("tuned", [False, True])
def test_boosters_get_native_categories_and_leave_no_trace(name, tuned, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    estimator = GridSearchCV(booster(name), {"learning_rate": [0.3]}, cv=2) if tuned else booster(name)
    model = fit(estimator, WITHOUT_LIME)
    assert error(model, WITHOUT_LIME) == 0
    frame = model._features.of(TABLE.matrix())
    assert (list(frame)[1], frame.shape[1]) == ("colour", 3)
    codes = frame.colour.cat.codes.groupby(FRAME.colour).unique().map(list).to_dict()
    assert codes == {"blue": [0], "grey": [1], "red": [2], "green": [3 if name == "catboost" else -1]}

    probabilities = model.predict_proba(TABLE.matrix())
    assert (probabilities[:, 1] == 0).all() and np.allclose(probabilities.sum(axis=1), 1)
    assert (probabilities.argmax(axis=1) == model.predict(TABLE.matrix())).all()
    settings = getattr(model._estimator, "best_estimator_", model._estimator).get_params()
    assert settings.get("n_jobs", settings.get("thread_count", 1)) == 1
    assert settings.get("random_state", settings.get("random_seed")) == 3
    assert (capfd.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost", "sklearn"])
@pytest.mark.parametrize("columns", [("北京", "北海"), ("é", "e\u0301"), ("a\0b", "a\0c"), ("a b", "a_b")])
def test_boosters_tell_all_categories_and_columns_apart_whatever_their_names(name, columns):
    cities = np.random.default_rng(0).choice(["北京", "北海", "南京", "南宁"], (2, 1000))
    labels = np.isin(cities[0], ["北京", "南宁"]) & np.isin(cities[1], ["北京", "北海", "南京"])
    table = encode_table(pd.DataFrame(dict(zip(columns, cities, strict=True))), labels)
    assert error(fit(booster(name), table), table) == 0


def test_nested_estimators_get_encoded_labels_the_seed_and_one_thread(fits, capsys):
    search = GridSearchCV(make_pipeline(StandardScaler(), Spy(n_jobs=-1)), {"spy__k": [1]}, cv=2, n_jobs=2)
    with threadpool_limits(2):
        fit(search, WITHOUT_LIME)
    assert [(set(each["y"]), each["n_jobs"], each["random_state"], each["threads"]) for each in fits] == 3 * [
        ({0, 1}, 1, 3, {1})
    ]
    assert capsys.readouterr().out == ""
    assert (search.n_jobs, search.estimator[-1].random_state, hasattr(search, "cv_results_")) == (
        2,
        None,
        False,
    )
    fit(Spy(random_state=8))
    assert fits[-1]["random_state"] == 8


def test_parameters_may_name_classes():
    weights = {"apple": 1e-9, "lime": 5}
    logistic = LogisticRegression(class_weight=weights)
    for estimator in (logistic, GridSearchCV(LogisticRegression(), {"class_weight": [weights]}, cv=2)):
        assert set(fit(estimator, WITHOUT_LIME).predict(TABLE.matrix())) == {2}
    assert set(fit(DummyClassifier(strategy="constant", constant="lime")).predict(TABLE.matrix())) == {1}
    with pytest.raises(PartError, match="class_weight names 'pear', but the classes are 'apple'"):
        fit(LogisticRegression(class_weight={"pear": 2}))


def test_a_pipeline_that_picks_or_imputes_columns_gets_them_as_they_were(fits):
    columns = make_column_transformer(
        (OneHotEncoder(categories=[["red", "green", "blue", "grey"]]), ["colour"])
    )
    assert error(fit(make_pipeline(columns, DecisionTreeClassifier()))) == 0
    fit(make_pipeline(FunctionTransformer(lambda frame: frame[["colour"]]), Spy()))
    assert fits[-1]["X"].colour.tolist() == FRAME.colour.tolist()
    fit(make_pipeline(SimpleImputer(strategy="constant", fill_value=-1), Spy()))
    assert ((fits[-1]["X"][:, 0] == -1) == FRAME.iloc[:, 0].isna()).all()
    fit(make_pipeline(StandardScaler(), Spy()))
    assert not np.isnan(fits[-1]["X"]).any()
    fit(type("WantsFrame", (Spy,), {"takes_frame": True}))
    assert list(fits[-1]["X"]) == list(FRAME)


def test_scikit_learns_output_setting_goes_with_the_estimator(fits):
    pipeline = make_pipeline(StandardScaler(), Spy())
    with config_context(transform_output="pandas"):
        adapted = make_estimator(pipeline, {}, ".")
    assert adapted.identity != make_estimator(pipeline, {}, ".").identity
    adapted.fit(TABLE, 0)
    assert isinstance(fits[0]["X"], pd.DataFrame)


def test_our_own_classifiers_see_the_columns_and_classes_by_name():
    model = fit(selearn.ID3Classifier())
    assert (error(model), model.size) == (0, selearn.ID3Classifier().fit(FRAME, CLASSES).model_.size)
    informed = selearn.SETreeClassifier(knowledge=["colour = red -> apple"], max_length=1)
    assert error(fit(GridSearchCV(informed, {"max_length": [1]}, cv=2))) == 0
    assert error(fit(VotingClassifier([("a", selearn.ID3Classifier()), ("b", "drop")]))) == 0


def test_a_plain_class_is_seeded_even_if_it_uses_the_global_generator():
    class Plain:
        def __init__(self, seed=None):
            self.shift = np.random.default_rng(seed).integers(1000)

        def fit(self, X, y):
            pass

        def predict(self, X):
            return (self.shift + np.random.randint(3, size=len(X))) % 3

    state = np.random.get_state()[1].copy()
    one, same, other = (fit(Plain, seed=seed).predict(TABLE.matrix()).tolist() for seed in (1, 1, 2))
    assert one == same != other
    assert (np.random.get_state()[1] == state).all()
    assert fit(Plain()).predict_proba(TABLE.matrix()) is None


def test_an_object_that_cannot_be_cloned_is_still_fitted_as_a_copy(fits):
    class Unconventional(Spy):
        def __init__(self, depth=1):
            self.lock = threading.Lock()

        def get_params(self, deep=True):
            return {"depth": object()}

    assert set(fit(mine := Unconventional()).predict(TABLE.matrix())) == {0}
    assert not hasattr(mine, "classes_")


@pytest.mark.parametrize("cv", [3, StratifiedKFold(3, shuffle=True), GroupKFold(3)])
def test_weights_and_groups_reach_an_inner_search(fits, cv):
    groups = np.arange(240) % 20 * 7
    table = replace(TABLE, weights=groups + 1.0, groups=groups)
    fit(GridSearchCV(make_pipeline(StandardScaler(), Spy()), {"spy__k": [1]}, cv=cv), table)
    *inner, final = (each["weights"] for each in fits)
    assert (final == table.weights).all() and len(inner) == 3
    for weights in inner:  # each row's weight tells its group
        assert set(np.unique(weights, return_counts=True)[1]) == {12} and len(weights) < 240
    assert not make_estimator(KNeighborsClassifier(), {}, ".").takes_weights
    assert error(fit(KNeighborsClassifier(), table)) < 0.5


def test_rows_of_weight_0_never_reach_an_estimator_that_takes_no_weights():
    model = fit(KNeighborsClassifier(1), replace(TABLE, weights=(CLASSES != "lime").to_numpy(float)))
    assert set(model.predict(TABLE.matrix())) == {0, 2}


@pytest.mark.parametrize("classes", [(1, 2), ("fraud", "ok")])
def test_a_scorer_s_positive_class_is_one_of_the_table_s_own(classes):
    table = encode_table(FRAME, classes * 120)
    scorer = make_scorer(recall_score, pos_label=classes[0])
    dummy, grid = DummyClassifier(strategy="constant"), {"constant": classes[::-1]}
    for scoring, refit in ((scorer, True), ({"recall": scorer}, "recall")):
        model = fit(GridSearchCV(dummy, grid, scoring=scoring, refit=refit, cv=2), table)
        assert set(model.predict(table.matrix())) == {0}


TUNED_SVM = """
estimator: {steps: [sklearn.preprocessing.StandardScaler, {estimator: sklearn.svm.SVC, params: {gamma: 0.5}}]}
param_grid: {svc__C: [0.001, 10]}
cv: {estimator: sklearn.model_selection.StratifiedKFold, params: {n_splits: 2}}
"""


def test_a_search_written_in_yaml_equals_the_object():
    adapted = make_estimator("sklearn.model_selection.GridSearchCV", yaml.safe_load(TUNED_SVM), ".")
    written = pickle.loads(pickle.dumps(adapted)).fit(TABLE, 0)._estimator
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC(gamma=0.5)), {"svc__C": [0.001, 10]}, cv=2)
    scores = fit(search)._estimator.cv_results_["mean_test_score"]
    assert written.cv_results_["mean_test_score"].tolist() == scores.tolist()
    assert scores[0] < scores[1]


def test_the_identity_follows_nested_parameters_but_not_the_global_generator():
    def identity(C):
        np.random.random()
        return make_estimator(RandomizedSearchCV(SVC(C=C), {"gamma": loguniform(1, 9)}), {}, ".").identity

    assert None is not identity(1) == identity(1) != identity(2)
    written = [yaml.safe_load(TUNED_SVM.replace("0.5", gamma)) for gamma in ("0.5", "0.6")]
    assert len({make_estimator(GridSearchCV, params, ".").identity for params in written}) == 2


@pytest.mark.parametrize(
    ("reference", "params", "message"),
    [
        (make_pipeline(StandardScaler(), SVR()), {}, "is not a scikit-learn classifier"),
        (make_pipeline(StandardScaler()), {}, "is not a scikit-learn classifier"),
        (GridSearchCV(SVR(), {"C": [1]}), {}, "is not a scikit-learn classifier"),
        ("sklearn.cluster.KMeans", {}, "is not a scikit-learn classifier"),
        (lambda: pytest.fail("It was called."), {}, "is not a scikit-learn classifier"),
        (
            "sklearn.pipeline.Pipeline",
            {"steps": ["pytest.fail"]},
            r"params.steps\[0\].estimator: .* is not an",
        ),
        (GridSearchCV(SVC(), {"c": [1]}), {}, "Invalid parameter 'c'"),
        (GridSearchCV, {"estimator": {"estimator": SVC, "params": {"C": -1}}, "param_grid": {}}, "'C' param"),
        (
            GridSearchCV,
            {"estimator": {"estimator": SVC, "C": 1}},
            "params.estimator.C: .* under its `params`",
        ),
    ],
)
def test_mistakes_are_refused_before_any_fit(reference, params, message):
    with pytest.raises(selearn.InputError, match=message):
        make_estimator(reference, params, ".")


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("predict", lambda n: np.zeros(n - 1), r"the learner Odd predicted the shape \(239,\) for 240 rows"),
        ("predict", lambda n: None, r"the learner Odd predicted the shape \(\)"),
        ("predict", lambda n: np.full(n, 7), "the learner Odd predicted the unknown class 7. .* 0, 1, 2"),
        ("predict", lambda n: np.full(n, np.nan), "the learner Odd predicted the unknown class nan"),
        ("predict", lambda n: sys.exit(0), r"sys.exit\(0\) was called \(in the learner Odd"),
        ("predict_proba", lambda n: np.ones((n, 2)) / 2, r"Odd gave probabilities of the shape \(240, 2\)"),
        ("predict_proba", lambda n: np.ones((n, 3)), "Odd gave probabilities that .* add up to 1"),
    ],
)
def test_a_wrong_answer_names_the_learner(fits, method, answer, message):
    model = fit(type("Odd", (Spy,), {method: lambda self, X: answer(len(X))}))
    with pytest.raises(PartError, match=message):
        getattr(model, method)(TABLE.matrix())
