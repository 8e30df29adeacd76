"""Short programs and configs of the kind that users write, beside those that the manual shows."""

import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import AdaBoostClassifier

import selearn

CONFIGS = {
    "shared settings": """
        title: Does pruning help more as noise grows?
        problem: {kind: dnf, attributes: 10, conj: [5, 20], lits: 5}
        train_fraction: 0.25
        noise: [0, 0.2, 0.4]
        seeds: 30
        learners:
          DT: {kind: tree}
          SE: {kind: se_tree}
        settings: {significance: [null, 0.05]}
        compare: [DT, SE]
    """,
    "several problems": """
        problem:
          - {kind: formula, formula: (a and not b) or (c xor d), irrelevant: 4, label: mine}
          - {kind: monks, number: [1, 3]}
          - {kind: dataset, name: iris}
        folds: 5
        learners: {DT: {kind: tree}, forest: {kind: forest, n_estimators: 10}}
    """,
    "kinds of learner": """
        problem: {kind: dnf, attributes: 8, conj: 6, lits: 3}
        noise: 0.2
        learners:
          SE: {kind: se_tree, policy: [beam, cardinality], max_nodes: [100, null]}
          informed: {kind: se_tree, knowledge: ["x1 = 1 and x2 = 0 and x3 = 1 -> 1"]}
          bagged: {kind: bagging, n_estimators: 5, base: {kind: se_tree, max_length: 3}}
          cleaned: {kind: j48, filter: {kind: enn}}
          SVM: {estimator: sklearn.svm.SVC, params: {C: 1}}
    """,
    "groups kept or not": """
        problem: {kind: dataset, name: vowel}
        keep_groups: [true, false]
        learners: {forest: {kind: forest, n_estimators: 10}}
    """,
    "learning curve": """
        problem: {kind: dataset, name: breast_cancer}
        train_size: [25, 50, 100, 200, 400]
        learners: {DT: {kind: tree}, J48: {kind: j48}}
    """,
}


@pytest.mark.parametrize("text", CONFIGS.values(), ids=CONFIGS)
def test_a_config_runs_and_beats_the_majority_guess(tmp_path, text):
    (tmp_path / "example.yaml").write_text(text)
    summary = selearn.run(tmp_path / "example.yaml", tmp_path, jobs=1, set={"seeds": 1}).summary
    assert summary.error.min() < summary.query("learner == 'majority'").error.max()


@pytest.fixture
def weather():
    X = pd.DataFrame(
        {
            "outlook": ["sunny", "sunny", "overcast", "rain", "rain", "rain", "overcast", "sunny"],
            "humidity": [85, 90, 78, 96, None, 70, 65, 70],
            "windy": [False, True, False, False, False, True, True, False],
        }
    )
    return X, ["no", "no", "yes", "yes", "yes", "no", "yes", "yes"]


def test_a_tree_is_printed_in_every_form(weather):
    X, y = weather
    tree = selearn.C45Classifier(max_depth=3).fit(X, y)
    for text in (tree.export_text(), tree.export_rules(), tree.export_graphviz()):
        assert any(column in text for column in X) and "yes" in text
    binary = selearn.C45Classifier(category_split="binary").fit(X[["outlook"]], y)
    assert "outlook !=" in binary.export_text()


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        (selearn.BaggingClassifier(selearn.SETreeClassifier(max_length=2), random_state=0), None),
        (selearn.C45Classifier(), [3, 1, 1, 1, 0, 1, 2, 1]),
    ],
    ids=["bagged SE-trees", "row weights"],
)
def test_a_model_learns_a_small_mixed_table(weather, model, weights):
    X, y = weather
    assert model.fit(X, y, sample_weight=weights).score(X, y) > 5 / 8


def test_a_class_weight_is_given_by_class_name(weather):
    X, y = weather
    plain, weighted = (
        selearn.RandomForestClassifier(class_weight=weights, random_state=0).fit(X, y)
        for weights in (None, {"no": 5})
    )
    assert weighted.predict_proba(X)[:, 0].mean() > plain.predict_proba(X)[:, 0].mean() + 0.1


def test_j48_explains_a_missing_value_and_can_be_boosted_and_bagged():
    X, y = load_iris(return_X_y=True, as_frame=True)
    tree = selearn.J48Classifier().fit(X, y)
    assert "petal length (cm) <= 4.9 -> 1 (47/48)" in tree.export_text()
    assert len(tree.explain(X.iloc[60].to_dict() | {"petal length (cm)": None})) > 1
    for ensemble in (AdaBoostClassifier, selearn.BaggingClassifier):
        assert ensemble(selearn.J48Classifier(), n_estimators=20, random_state=0).fit(X, y).score(X, y) > 0.95


def test_a_monotonic_constraint_is_given_by_column_name():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = selearn.SETreeClassifierCV(monotonic_cst={"worst radius": -1}).fit(X, y)
    larger = X.assign(**{"worst radius": X["worst radius"] + 5})
    assert (model.predict_proba(larger)[:, 1] <= model.predict_proba(X)[:, 1] + 1e-6).all()


def test_a_card_is_edited_as_text_and_then_exported(tmp_path):
    X = pd.DataFrame({"age": range(20, 80)})
    text = selearn.SETreeClassifierCV(max_conditions=1).fit(X, X.age > 60).export("text")
    card = tmp_path / "card.txt"
    card.write_text(text.replace("\nPredict", "+100  age < 25\n\nPredict"), encoding="utf-8")
    rows = pd.DataFrame({"age": [22, 40, 70]})
    assert selearn.load_model(card).predict(rows).tolist() == [True, False, True]
    exec(selearn.export_model(card, "python"), module := {})
    assert [module["predict"](row) for row in rows.to_dict("records")] == [True, False, True]


def test_a_model_of_plain_lists_is_saved_and_loaded(tmp_path):
    selearn.C45Classifier().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"]).save(
        tmp_path / "m.json"
    )
    assert list(selearn.load_model(tmp_path / "m.json").predict([[3], [7]])) == ["low", "high"]


def test_a_bundled_config_is_changed_from_python_and_its_predictions_are_read_in_part(tmp_path):
    results = selearn.run("vary_conj", tmp_path, jobs=1, set={"seeds": 3, "keep_predictions": True})
    rows = pd.read_parquet(results.folder / "predictions.parquet", filters=[("learner", "==", "SE")])
    assert results.trials.seed.max() == 2 and set(rows.learner) == {"SE"}
