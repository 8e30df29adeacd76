"""What people read: listings, drawings and explanations."""

import numpy as np
import pandas as pd
import pytest
from table_commands import command, predict, rules

import selearn
from selearn.models.number_text import count_text, fraction_text


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listing(style):
    return command(f"rules m.json --format {style}").stdout


def test_only_a_pure_rule_looks_pure():
    y = ["yes"] * 2991 + ["no"] * 109
    pd.DataFrame({"x": ["a"] * 3000 + ["b"] * 100, "y": y}).to_csv("train.csv", index=False)
    printed = command("fit train.csv --target y --out m.json --learner tree").stdout
    for text in (printed, listing("table"), listing("markdown")):
        impure, pure = (
            next(line for line in text.splitlines() if rule in line) for rule in ("x = a", "x = b")
        )
        assert "0.99" in impure and "1.00" not in impure and "1.00" in pure
    assert [rule["confidence"] for rule in rules()] == ["0.997", "1"]
    assert "2991/3000" in listing("dot")


def test_an_almost_pure_weighted_rule_does_not_round_to_pure():
    model = selearn.C45Classifier().fit([[0], [0], [1]], [0, 1, 1], sample_weight=[2.4999999, 0.0000001, 0.5])
    model.save("m.json")
    assert "(2.4999999/2.5)" in model.export_text() and "(0.5/0.5)" in model.export_graphviz()
    assert [rule["confidence"] for rule in rules()] == ["0.999999", "1"]
    assert "the weight of the training rows" in " ".join(listing("table").split())


def test_counts_are_whole_where_they_can_be():
    counts = [0, 100, 12000.0, 13.754, 0.000312345]
    assert list(map(count_text, counts)) == ["0", "100", "12,000", "13.75", "0.000312"]
    assert fraction_text(12.4, 13.75) == "12.4/13.75"


def test_tables_join_two_bounds_into_a_range():
    model = selearn.C45Classifier().fit(pd.DataFrame({"x": [1, 5, 9]}), ["a", "b", "c"])
    model.save("m.json")
    assert "3 < x <= 7" in listing("table")
    assert "x > 3 and x <= 7" in [rule["rule"] for rule in rules()]


def ages(n_rows=300):
    draw = np.random.default_rng(0)
    X = pd.DataFrame({"age": draw.integers(80, size=n_rows), "town": draw.choice(["a", "b", "c"], n_rows)})
    return X, np.where(((X.age > 40) ^ (X.town == "a")) ^ (draw.random(n_rows) < 0.1), "old", "young")


@pytest.mark.parametrize(
    "model", [selearn.J48Classifier(), selearn.BaggingClassifier(selearn.J48Classifier(), random_state=0)]
)
def test_the_votes_for_a_row_that_j48_divides_add_up_to_its_probabilities(model):
    row = pd.DataFrame({"age": [np.nan], "town": ["b"]})
    lines = model.fit(*ages()).explain(row)
    votes = lines.groupby("prediction").vote.sum().reindex(model.classes_, fill_value=0)
    assert (votes / votes.sum()).tolist() == pytest.approx(model.predict_proba(row)[0])
    assert lines.rule.str.startswith("age is missing").all()
    model.save("m.json")
    assert "shares the row" in predict(row, "--explain")[0]["explanation"]


def test_an_se_tree_says_when_its_j48_tree_divides_a_row():
    model = selearn.SETreeClassifier(primary_tree=selearn.J48Classifier(), max_nodes=0).fit(*ages())
    row = pd.DataFrame({"age": [np.nan], "town": ["b"]})
    last = model.explain(row).iloc[-1]
    assert "age is missing, so the tree shares the row" in last.rule
    assert last.prediction == model.predict(row)[0]


def postcodes(n_rows=3000):
    draw = np.random.default_rng(0)
    code = draw.integers(60, size=n_rows)
    X = pd.DataFrame({"code": [f"c{i:02}" for i in code], "x": draw.integers(4, size=n_rows)})
    return X, np.where((code % 2 == 0) ^ (draw.random(n_rows) < 0.1), "even", "odd")


def test_long_sets_are_cut_short_for_people_and_whole_for_programs():
    X, y = postcodes()
    model = selearn.C45Classifier(category_split="binary", max_depth=1).fit(X, y)
    model.save("m.json")
    explained = predict(X[:1], "--explain")[0]["explanation"]
    drawn = [listing("dot"), command("rules m.json --format dot --top 1").stdout]
    for text in (model.export_text(), listing("table"), listing("markdown"), explained, *drawn):
        assert "in {c0" in text and "... 20 more}" in text.replace("\\n", " ")
    assert "--format csv" in " ".join(listing("table").split())
    for text in (rules()[0]["rule"], model.explain(X[:1]).rule[0], model.export_rules().splitlines()[0]):
        assert text.count(",") == 29


def test_the_votes_of_a_forest_add_up_to_its_probabilities():
    X, y = postcodes(500)
    model = selearn.RandomForestClassifier(n_estimators=7, max_depth=2, random_state=0).fit(X, y)
    assert not model.rules_.to_frame().duplicated(["rule", "prediction"]).any()
    for row in (X[:1], X[:1].assign(code="new", x=np.nan)):
        votes = model.explain(row).groupby("prediction").vote.sum().reindex(model.classes_, fill_value=0)
        assert (votes / 7).tolist() == pytest.approx(model.predict_proba(row)[0])
