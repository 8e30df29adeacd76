"""The inputs that break other tools, through fit, predict and rules."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from table_commands import (
    classes,
    command,
    every_learner,
    exact_learners,
    fit,
    noisy_table,
    predict,
    records,
    rules,
    write,
)

import selearn
from selearn.api import predict as predicting
from selearn.data.reading import delimited


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@every_learner
def test_an_unseen_category_gets_a_class_and_the_explanation_says_so(learner):
    fit({"colour": ["red", "red", "blue"] * 10, "y": ["a", "a", "b"] * 10}, learner)
    green, blue = predict({"colour": ["green", "blue"]}, "--explain")
    assert green["prediction"] in "ab"
    if learner not in ("bagging", "forest"):  # whose binary splits have a side for every other value
        assert "no rule matches" in green["explanation"]
    assert "colour has a value not seen in training" in green["explanation"]
    assert blue["prediction"] == "b"
    assert "such as 'green'" in command("predict m.json new.csv").stderr


@every_learner
@pytest.mark.parametrize("labels", [("cat", "dog"), ("True", "False"), ("3", "7"), ("-1", "+1"), ("+", "-")])
def test_labels_come_back_as_written(learner, labels):
    fit({"x": [1, 5] * 10, "y": labels * 10}, learner, "--folds 0")
    assert classes({"x": [1, 5]}) == list(labels)


@every_learner
def test_boolean_float_and_text_columns(learner):
    table = {"flag": [True, False] * 10, "x": [0.5, 2.5] * 10, "word": ["u", "v"] * 10, "y": ["a", "b"] * 10}
    printed = fit(table, learner).stdout
    assert "Numeric (1): x." in printed and "Categorical (2): flag, word." in printed
    assert classes(table) == table["y"]


@every_learner
def test_a_constant_target_and_a_class_of_one_row(learner):
    fit({"x": [4, 2, 7], "y": ["a"] * 3}, learner, "--suspects s.csv")
    assert predict({"x": [9]}) == [{"prediction": "a", "probability_a": "1"}]
    fit({"x": [1, 5] * 5 + [9], "y": ["a", "c"] * 5 + ["b"]}, learner)
    for row in predict({"x": [1, 5, 9]}):
        shares = {label: float(row[f"probability_{label}"]) for label in "abc"}
        assert sum(shares.values()) == pytest.approx(1, abs=1e-5)
        assert shares[row["prediction"]] == max(shares.values())


def test_columns_are_matched_by_name():
    fit({"a": [1, 1, 5, 5], "b": [9, 0, 9, 0], "y": list("uuvv")})
    assert classes({"b": [9, 0], "a": [1, 5], "extra": ["x", "y"]}) == ["u", "v"]
    write("new.csv", {"a": [1], "extra": [2]})
    refusal = command("predict m.json new.csv", 2)
    assert "lacks: 'b'" in refusal.stderr and not refusal.stdout


@exact_learners
def test_missing_values_are_learned(learner):
    fit("x,y\n5,0\n5,0\n,1\n,1\n", learner)
    assert classes("x\n5\n\n?\n5\n") == ["0", "1", "1", "0"]


@exact_learners
def test_neighbouring_large_numbers_are_separated(learner):
    fit({"x": [16777216, 16777217], "y": ["a", "b"]}, learner)
    assert classes({"x": [16777216, 16777217]}) == ["a", "b"]
    assert {row["rule"] for row in rules()} == {"x <= 16777216.5", "x > 16777216.5"}


@every_learner
def test_values_outside_the_training_range(learner):
    fit({"x": list(range(1, 11)) * 3, "y": list("aaaaabbbbb") * 3}, learner)
    low, between, high, infinite = classes("x\n-5\n5.5\n99\ninfinity\n")
    assert (low, high, infinite) == ("a", "b", "b") and between in "ab"


@every_learner
def test_a_row_gets_one_answer_alone_or_in_any_batch(learner, monkeypatch):
    table = noisy_table()
    table.loc[::7, "y"] = "hit"  # so identical rows differ in their labels
    fit(table, learner, "--folds 0")
    together = predict(table, "--explain")
    assert predict(table.iloc[[5, 5]], "--explain") == [together[5]] * 2
    expected = selearn.load_model("m.json").predict_proba(table)[:, 0]
    np.testing.assert_allclose([float(row["probability_hit"]) for row in together], expected, atol=1e-6)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 300)
    monkeypatch.setattr(predicting, "_MOST_ROWS", 7)
    assert predict(table, "--explain") == together


@pytest.mark.parametrize("learner", ["tree", "se_tree", "j48", "bagging", "forest"])
def test_explanations_are_the_matching_rules(learner):
    """For rules that each cast one whole vote. Shared votes and sums have tests of their own."""
    table = noisy_table(60)
    table.loc[::4, "y"] = "hit"
    fit(table, learner, "--folds 0" + " --set voting=hard" * (learner in ("bagging", "forest")))
    model = selearn.load_model("m.json")
    for number, row in enumerate(predict(table[:15], "--explain")):
        matching = model.explain(table.iloc[number]).query("vote > 0")
        agreeing = matching["rule"][matching["prediction"] == row["prediction"]]
        cited = {part for part in row["explanation"].split("; ") if " -> " in part}
        if len(agreeing):
            assert cited and cited <= {f"{rule} -> {row['prediction']}" for rule in agreeing}
        assert ("for another class" in row["explanation"]) == (len(agreeing) < len(matching))


@every_learner
def test_identical_rows_with_different_labels(learner):
    fit({"x": [1] * 6, "y": list("aabaab")}, learner)
    assert classes({"x": [1]}) == ["a"]


@every_learner
def test_rules_are_simplified_and_none_repeats(learner):
    fit({"x": list(range(9)) * 4, "y": list("aaabbcccc") * 4}, learner, "--folds 0")
    printed = [(row["rule"], row["prediction"]) for row in rules()]
    assert len(set(printed)) == len(printed) > 1
    assert all(rule.count("<") <= 1 and rule.count(">") <= 1 for rule, _ in printed)


def test_a_trees_rules_are_not_said_to_vote():
    assert "Each rule is a leaf" in fit(noisy_table(), "tree", "--folds 0").stdout
    assert "vote" not in command("rules m.json").stdout


def test_max_length_and_max_rules():
    bits = pd.DataFrame([[i & 1, i >> 1 & 1, i >> 2] for i in range(8)], columns=list("abc"))
    fit(bits.assign(y=bits.all(axis=1)), "se_tree", "--set max_length=2")
    assert max(int(row["length"]) for row in rules()) <= 2
    fit(noisy_table(), "se_tree_cv", "--max-rules 2")
    assert 1 <= len(rules()) <= 2


@every_learner
@pytest.mark.parametrize("name", ["class", "a=b", "größe", "<b>x</b>", "$x$", "[red]", "=1+1"])
def test_odd_names_stay_text(learner, name):
    table = {name: [1, 5] * 10, "y": ["=cmd()", "\x1b[2J"] * 10}
    printed = fit(table, learner, "--folds 2 --suspects s.csv").stdout + command("rules m.json").stdout
    assert name in printed and "\x1b" not in printed
    rows = [*rules(), *predict(table, "--explain"), *records(Path("s.csv").read_text(encoding="utf-8"))]
    assert not any(cell.startswith("=") for row in rows for cell in [*row, *row.values()])
    assert classes(table)[0] == "'=cmd()"
    assert name in rules()[0]["rule"] and name in command("rules m.json --format dot").stdout
    assert not re.search(r"(?<!\\)(<b>|\$|\[)", command("rules m.json --format markdown").stdout)
    assert list(selearn.load_model("m.json").feature_names_in_) == [name]


def test_a_budget_stops_the_search_and_says_so():
    bits = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 61))).add_prefix("x")
    assert "partial" in fit(bits.rename(columns={"x60": "y"}), "se_tree", "--folds 0").stdout
    assert "partial" in command("rules m.json --top 1").stderr


@exact_learners
def test_a_very_deep_tree(learner):
    table = {"x": range(3000), "y": ["a", "b"] * 1500}
    fit(table, learner, "--folds 0")
    assert classes(table) == table["y"]
    assert len(rules()) == 3000
    assert command("rules m.json --format dot").stdout.startswith("digraph")


@every_learner
def test_the_model_is_the_same_for_any_number_of_jobs(learner):
    table = noisy_table().assign(twin=lambda rows: rows["size"])
    runs = [(fit(table, learner, f"--jobs {jobs}").stdout, Path("m.json").read_bytes()) for jobs in (1, 2)]
    assert runs[0] == runs[1]


@every_learner
def test_codes_that_look_like_numbers_are_read_as_the_schema_says(learner):
    fit({"code": ["01", "02", "A3"] * 10, "y": ["u", "v", "w"] * 10}, learner, "--folds 0")
    assert classes("code\n02\n01\n") == classes("code\n2\n1.0\n") == ["v", "u"]


def test_new_rows_are_read_as_the_training_file_was():
    fit("x;y\n" + "1.000;a\n500;b\n-99;c\n" * 3, options="--decimal , --missing -99")
    assert classes("x;z\n1.200;0\n-99;0\n") == ["a", "c"]
    write("new.csv", "x\n1\nmany\n")
    assert "Row 2 has 'many' in 'x'" in command("predict m.json new.csv --out p.csv", 2).stderr
    assert not Path("p.csv").exists()
    assert classes("x\nmany\n-99\n", "--missing many") == ["c", "c"]


def test_a_lone_column_keeps_its_spaces_commas_and_first_row():
    fit({"colour": ["light red", "dark blue", "red"] * 2, "y": list("abc") * 2})
    assert classes("colour\nlight red\ndark blue\n") == ["a", "b"]
    fit({"x": [1.5, 2.5, 5, None] * 2, "y": list("abcd") * 2})
    assert classes("x\nlost\n1,5\n2,5\n5,0\n", "--missing lost") == list("dabc")


def test_files_without_a_header():
    write("train.data", "a,1,u\nb,9,u\n" * 4)
    command("fit train.data --target 1 --out m.json --learner tree")
    assert classes("?,9,u\na,1,u\n") == classes("9,u\n1,u\n") == ["b", "a"]
