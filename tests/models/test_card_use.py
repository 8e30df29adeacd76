"""A card in use: other types of column, refitting, listings and mistakes in an edit."""

import io
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from awkward_models import scorecard_file

import selearn
from selearn import InputError
from selearn.api.rules import write_rules
from selearn.learners.fitting import make_settings
from selearn.models.export.formats import exported
from selearn.models.storage.model_file import read_model
from selearn.report.tables.model_tables import model_tables
from selearn.report.tables.noise_summary import noise_lines

ROWS = pd.DataFrame({"age": range(20, 80), "day": pd.date_range("2022-05-01", periods=60)})
LABELS = np.where(ROWS.age > 60, "yes", "no")


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def card_with(old="", new=""):
    file = scorecard_file(ROWS, LABELS, {"age > 60 -> yes": 5, "age <= 30 -> yes": -11}, [0, -3])
    Path("card.txt").write_text(exported(file, "text").replace(old, new, 1), encoding="utf-8")
    return "card.txt"


def test_refitting_keeps_the_cut_off_unless_another_is_given():
    card = card_with("at a total of 1 or more", "at a probability of 20% or more")
    for options, expected in [({}, (1, 0.2)), ({"miss_cost": 9}, (1, 0.1)), ({"positive": "no"}, (0, 0.8))]:
        selearn.fit(ROWS, LABELS, "m.json", from_card=card, folds=0, **options)
        point = read_model("m.json").operating_point
        assert (point.positive, point.threshold) == expected


@pytest.mark.parametrize("rule", ["day < 2022-06-01", "day <= 2022-06-01", "day >= 2022-05-01"])
def test_an_explanation_spells_a_date_as_the_card_does(rule):
    answers = selearn.predict(card_with("\nPredict", f"+2 {rule}\nPredict"), ROWS, explain=True)
    assert f"{rule} (+2)" in answers.explanation[0]
    assert answers.explanation.str.contains(f"{rule} (+2)", regex=False).sum() >= 31


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("+3 age => 50", "Write `>=`"),
        ("+3 age => 50 and age < 70", "Write `>=`"),
        ("+3 age =< 50", "Write `<=`"),
        ("+3 day > 01/02/2022", "as in 2024-01-31"),
    ],
)
def test_a_mistyped_rule_is_told_the_right_form(line, advice):
    with pytest.raises(InputError, match=advice):
        read_model(card_with("\nPredict", f"{line}\nPredict"))


def test_a_percentage_is_told_its_fraction():
    with pytest.raises(InputError, match=r"write 0\.2\.$"):
        make_settings("se_tree_cv", {"label_noise": "20%"})
    with pytest.raises(InputError, match="it should be"):
        make_settings("se_tree_cv", {"max_rules": "20%"})


def test_the_flagged_rows_come_with_the_number_expected_to_be_wrong():
    review = SimpleNamespace(
        labels=np.zeros(20), doubt=np.full(20, 0.1), flagged=np.arange(20) < 13, confusions=np.zeros((2, 2)),
        interval=(0, 5), is_judged=np.ones(2, bool), is_given=True,
    )  # fmt: skip
    lines = noise_lines(read_model(card_with()).model, review)
    assert "13 rows are flagged; expect about 1 of them to be wrong." in lines[0]


def test_a_lower_error_that_is_not_significant_is_called_so():
    def verdict(n_false_alarms):
        ages = [70] * 8 + [40] * 8 + [70] * n_false_alarms + [25] * 60
        rows = pd.DataFrame({"age": ages, "day": ROWS.day[0], "y": ["yes"] * 16 + ["no"] * (len(ages) - 16)})
        return " ".join(repr(selearn.evaluate(card_with(), rows, "y")).split())

    assert "lower than the guess's, but not significantly so" in verdict(3)
    assert "which error hides" in verdict(9)


@pytest.mark.parametrize("n_rules", [6, 15])
def test_the_table_of_totals_is_short_and_covers_every_total(n_rules):
    rows = pd.DataFrame(np.random.default_rng(0).random((12, n_rules))).add_prefix("x")
    rules = {f"x{i} > 0.5 -> yes": 2 ** (i % 6) for i in range(n_rules)}
    file = scorecard_file(rows, ["no", "no", "yes"] * 4, rules, [0, -30])
    lines = re.findall(r"^# +(-?\d+)(?: to (-?\d+))?  +(\S+)", exported(file, "text"), re.MULTILINE)
    covered = [total for low, high, _ in lines for total in range(int(low), int(high or low) + 1)]
    assert covered == list(range(-30, sum(rules.values()) - 29))
    assert len(lines) <= 20
    assert {low: probability for low, _, probability in lines}["1"] == "66.8%"  # at the cut-off
    assert "exact probability is 1 / (1 + exp(-0.7 * total))" in exported(file, "text")
    in_report = dict(model_tables(file)[1].numbers)
    assert len(in_report["total"]) <= 12
    assert sum(map(int, in_report["training rows"])) == 12


def test_a_negative_rule_never_reads_as_a_prediction():
    texts = list(map(str, selearn.load_model(card_with()).rules_))
    assert texts == ["age > 60 -> +5 points for yes", "age <= 30 -> -11 points for yes"]
    refitted = selearn.SETreeClassifierCV(start_rules=texts).fit(ROWS, LABELS)
    assert refitted.rules_.texts() == ["age > 60", "age <= 30"]
    for style, top in [("markdown", None), ("table", 1), ("dot", None)]:
        write_rules("card.txt", stream := io.BytesIO(), style, top)
        listing = stream.getvalue().decode()
        assert "points for" in listing and "+5" in listing
        assert "prediction" not in listing and "confidence" not in listing
