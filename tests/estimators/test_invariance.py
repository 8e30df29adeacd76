"""What must not change a model: the order of the rows, the unit of the weights, and being a fold."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import selearn
from selearn import (
    BaggingClassifier,
    C45Classifier,
    ID3Classifier,
    J48Classifier,
    RandomForestClassifier,
    SETreeClassifier,
    SETreeClassifierCV,
)
from selearn.learners import se_tree_cv

WEIGHTED = [
    ID3Classifier(),
    C45Classifier(significance=0.05),
    C45Classifier(criterion="chi_square", category_split="binary", min_samples_leaf=5),
    J48Classifier(),
    J48Classifier(class_weight="balanced"),
    BaggingClassifier(random_state=0, oob_score=True),
    BaggingClassifier(J48Classifier(), n_estimators=3, random_state=0),
    BaggingClassifier(SETreeClassifier(max_length=2), n_estimators=3, random_state=0),
    RandomForestClassifier(n_estimators=16, random_state=0),
    SETreeClassifierCV(),
    SETreeClassifierCV(max_conditions=3),
    SETreeClassifierCV(label_noise="auto"),
    SETreeClassifierCV(label_noise=0.2),
]
UNWEIGHTED = [
    SETreeClassifier(max_length=2),
    SETreeClassifier(max_nodes=50, policy="beam"),
    SETreeClassifier(max_length=2, significance=0.05),
    SETreeClassifier(max_length=2, resolution="fitted"),
    *(SETreeClassifier(policy=policy, max_nodes=3000) for policy in ("boosting", "bagging", "sampling")),
]
LEARNERS = ["tree", "j48", "bagging", "forest", "se_tree_cv", "majority"]


def patients(kind, seed=0, n_rows=160):
    """Features, labels and each row's patient. Coarse rows often tie, and copied ones come in pairs."""
    random = np.random.default_rng(seed)
    cells = random.normal(size=(n_rows, 3))
    if kind == "coarse":
        cells = cells.round().clip(-1, 1)
    y = (cells[:, 0] + cells[:, 1] / 2 + random.normal(size=n_rows) > 0).astype(int)
    X = pd.DataFrame(cells, columns=["a", "b", "c"]).assign(ward=random.choice(["x", "y", "z"], n_rows))
    X.loc[random.random(n_rows) < 0.05, "c"] = np.nan
    rows = np.arange(n_rows) // 2 if kind == "copied" else np.arange(n_rows)
    return X.iloc[rows].reset_index(drop=True), y[rows], random.integers(n_rows // 3, size=n_rows)


def survey_weights(n_rows, lightest=200, heaviest=699, seed=0):
    return np.random.default_rng(seed).integers(lightest, heaviest + 1, n_rows)


def fitted(model, X, y, rows=slice(None), **by_row):
    by_row = {name: values[rows] for name, values in by_row.items()}
    return clone(model).fit(X.iloc[rows], y[rows], **by_row)


def assert_same(first, second, X):
    assert first.predict_proba(X) == pytest.approx(second.predict_proba(X), abs=1e-4)


@pytest.mark.parametrize("kind", ["fine", "coarse", "copied"])
@pytest.mark.parametrize("model", WEIGHTED + UNWEIGHTED, ids=repr)
def test_the_order_of_the_rows_changes_no_model(model, kind):
    (X, y, patient), new = patients(kind), patients(kind, seed=1)[0]
    order = np.random.default_rng(0).permutation(len(X))
    cases = [{}, {"groups": patient}]
    if model in WEIGHTED:
        cases.append({"groups": patient, "sample_weight": survey_weights(len(X))})
    for by_row in cases:
        assert_same(fitted(model, X, y, **by_row), fitted(model, X, y, order, **by_row), new)


@pytest.mark.parametrize("model", [WEIGHTED[8], WEIGHTED[9]], ids=repr)
def test_the_names_of_the_groups_change_no_model_and_some_may_be_missing(model):
    X, y, patient = patients("coarse")
    named = np.array([None if each < 9 else f"p{99 - each}" for each in patient])
    numbered = np.where(patient < 9, np.nan, patient)
    assert_same(fitted(model, X, y, groups=numbered), fitted(model, X, y, np.s_[::-1], groups=named), X)


@pytest.mark.parametrize(
    ("kind", "lightest", "heaviest"), [("fine", 200, 699), ("coarse", 1, 90), ("fine", 0, 3)]
)
@pytest.mark.parametrize("model", WEIGHTED, ids=repr)
def test_the_unit_of_the_weights_changes_no_model(model, kind, lightest, heaviest):
    (X, y, patient), weights = patients(kind), survey_weights(160, lightest, heaviest)
    groups = {"groups": patient} if kind == "coarse" else {}
    expected = fitted(model, X, y, sample_weight=weights, **groups)
    for unit in (2, 1 / weights.sum()):
        assert_same(fitted(model, X, y, sample_weight=weights * unit, **groups), expected, X)


@pytest.mark.parametrize("model", [WEIGHTED[1], WEIGHTED[3], WEIGHTED[9]], ids=repr)
def test_the_unit_of_the_class_weights_changes_no_model(model):
    X, y, _ = patients("fine")
    light, heavy = (clone(model).set_params(class_weight={0: unit, 1: 3 * unit}) for unit in (0.1, 100))
    assert_same(light.fit(X, y), heavy.fit(X, y), X)


@pytest.mark.parametrize("model", [WEIGHTED[1], WEIGHTED[3], WEIGHTED[8], WEIGHTED[9]], ids=repr)
def test_survey_weights_that_say_nothing_of_the_class_cost_little(model):
    new, truth, _ = patients("fine", seed=99, n_rows=3000)
    losses = []
    for seed in range(4):
        X, y, _ = patients("fine", seed, n_rows=200)
        plain, surveyed = (
            roc_auc_score(truth, clone(model).fit(X, y, weights).predict_proba(new)[:, 1])
            for weights in (None, survey_weights(200, seed=seed))
        )
        losses.append(plain - surveyed)
    assert np.mean(losses) < 0.02


def table_of_counts(n_values):
    """Each combination of two columns, once for each class. The class mostly says if their sum is odd."""
    listed = pd.DataFrame(product(range(n_values), range(n_values), [0, 1]), columns=["a", "b", "y"])
    is_usual = (listed.a + listed.b) % 2 == listed.y
    counts = np.where(is_usual, 80, 15) + np.random.default_rng(0).integers(10, size=len(listed))
    return listed[["a", "b"]].astype(str), listed.y.to_numpy(), counts, is_usual.to_numpy()


@pytest.mark.parametrize("n_values", [2, 7])
@pytest.mark.parametrize("model", [WEIGHTED[3], WEIGHTED[8], WEIGHTED[9]], ids=repr)
def test_a_table_of_counts_is_its_rows_written_out_also_if_given_as_shares(model, n_values):
    X, y, counts, _ = table_of_counts(n_values)
    written_out = fitted(model, X, y, np.arange(len(X)).repeat(counts))
    for weights in (counts, counts / counts.sum()):
        assert_same(fitted(model, X, y, sample_weight=weights), written_out, X)


@pytest.mark.parametrize(("times", "class_weight"), [(1, None), (1, {1: 1.01}), (301, None), (10**8, None)])
def test_a_small_table_of_counts_teaches_its_shares(times, class_weight):
    X, y, counts, is_usual = table_of_counts(2)
    shares = SETreeClassifierCV(class_weight=class_weight).fit(X, y, counts * times).predict_proba(X)
    assert shares[np.arange(len(y)), y][is_usual] == pytest.approx(0.81, abs=0.06)


@pytest.mark.parametrize("learner", LEARNERS)
def test_fit_gives_one_model_for_any_order_and_unit(learner):
    X, y, patient = patients("coarse")
    frame = X.assign(y=y, patient_id=patient, w=survey_weights(len(X)))
    fit = lambda rows: selearn.fit(rows, "y", learner=learner, group="patient_id", weight="w", folds=2)
    first, doubled, backwards = fit(frame), fit(frame.assign(w=frame.w * 2)), fit(frame[::-1])
    expected = selearn.predict(first, X).select_dtypes(float).to_numpy()
    for other in (doubled, backwards):
        assert selearn.predict(other, X).select_dtypes(float).to_numpy() == pytest.approx(expected, abs=1e-4)


def test_the_order_of_the_rows_changes_no_doubt():
    X, y, patient = patients("fine")
    forwards = selearn.find_suspects(X, y, groups=patient)
    backwards = selearn.find_suspects(X[::-1], y[::-1], groups=patient[::-1])
    assert backwards.doubt[::-1].to_numpy() == pytest.approx(forwards.doubt.to_numpy(), abs=1e-4)


def large_table():
    x = np.random.default_rng(0).normal(size=10_500)
    return pd.DataFrame({"x": x, "y": x > 0, "w": 1})


def heavy_sample():
    X, y, _ = patients("fine", n_rows=200)
    return X.assign(y=y, w=survey_weights(200, 300, 799))


def heavy_counts():
    X, y, counts, _ = table_of_counts(7)
    return X.assign(y=y, w=counts * 2 + 5)


@pytest.mark.parametrize("make", [large_table, heavy_sample, heavy_counts])
def test_every_fold_is_learned_with_the_settings_of_the_saved_model(make, monkeypatch):
    used, blend = [], se_tree_cv.blend
    monkeypatch.setattr(se_tree_cv, "blend", lambda context: used.append(context.settings) or blend(context))
    selearn.fit(make(), "y", weight="w", folds=2)
    assert len(used) == 3 and len(set(used)) == 1


def test_a_model_file_records_the_size_that_chose_its_settings(tmp_path):
    selearn.fit(heavy_sample(), "y", tmp_path / "model.json", learner="j48", weight="w")
    learner = json.loads((tmp_path / "model.json").read_text())["content"]["learner"]
    assert learner["table_size"] == {"rows": 200, "observations": 200}


@pytest.mark.parametrize(("learner", "n_values"), [("se_tree_cv", 2), ("j48", 7), ("forest", 2)])
def test_fit_validates_a_table_of_counts_by_its_observations(learner, n_values):
    X, y, counts, is_usual = table_of_counts(n_values)
    fit = lambda **more: selearn.fit(
        X.assign(y=y, n=counts), "y", learner=learner, weight="n", categorical=["a", "b"], **more
    )
    validated = fit()
    assert validated.validation.error == pytest.approx(counts[~is_usual].sum() / counts.sum(), abs=0.02)
    assert selearn.predict(validated, X).equals(selearn.predict(fit(folds=0), X))


def test_a_table_of_counts_has_no_suspects(tmp_path):
    X, y, counts, _ = table_of_counts(2)
    with pytest.raises(selearn.InputError, match="`suspects` needs a row for each observation"):
        selearn.fit(X.assign(y=y, n=counts), "y", weight="n", suspects=tmp_path / "suspects.csv")


@pytest.mark.parametrize("kind", ["fine", "coarse"])
def test_a_column_of_patient_ids_gives_the_same_model_backwards(kind):
    X, y, patient = patients(kind)
    frame = X.assign(y=y, patient_id=[f"P{each}" for each in patient])
    forwards, backwards = (selearn.fit(rows, "y", folds=0) for rows in (frame, frame[::-1]))
    assert forwards.reading.groups is not None
    assert selearn.predict(forwards, X).equals(selearn.predict(backwards, X))
