"""The printed card is the model: it reads back, takes edits, and names the line of a mistake."""

import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from awkward_models import awkward_card, awkward_table, scorecard_file, thinned
from table_commands import command, fit, noisy_table, records

import selearn
from selearn import InputError, load_model
from selearn.data.encoding import encode_rows
from selearn.models.export.formats import exported
from selearn.models.prediction import OperatingPoint, decide
from selearn.models.storage.model_file import read_model, save_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models_v1"
ROWS = pd.DataFrame({"age": [20, 40, 70, 70, np.nan], "town": ["Bath", "St Ives", "Bath", "York", "York"]})


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def card():
    rules = {"age > 60 -> yes": 3, "town = York -> yes": 2, "age <= 30 -> yes": -1}
    return exported(scorecard_file(ROWS, ["no", "no", "no", "yes", "yes"], rules, [0, -3]), "text")


def read(text, encoding="utf-8"):
    Path("card.txt").write_bytes(text.encode(encoding))
    return read_model("card.txt")


def totals(text):
    model = read(text).model
    return model.totals(encode_rows(model.schema, ROWS))[:, 1].tolist()


def answers(file, rows):
    probabilities = file.model.predict_proba(encode_rows(file.model.schema, rows))
    return probabilities.tolist(), decide(probabilities, file.operating_point).tolist()


@pytest.mark.parametrize(
    ("n_classes", "point"), [(2, None), (2, OperatingPoint(0, 0.2)), (2, OperatingPoint(1, 0.5)), (3, None)]
)
def test_a_card_and_a_model_file_read_back_as_the_model(n_classes, point):
    file, rows = awkward_card(n_classes, point), awkward_table(seed=1)[0]
    text = exported(file, "text")
    assert "\x1b" not in text
    save_model(path="m.json", **file._asdict())
    for again in (read(text), read_model("m.json")):
        assert answers(again, rows) == answers(file, rows)
        assert exported(again, "text") == text


def test_adding_the_card_up_by_hand_gives_the_prediction(card):
    assert card.split("\n\n")[1:4] == [
        "Base points: -3\n"
        "  +3  age > 60     # support 2, lift 1.25\n"
        "  +2  town = York  # support 2, lift 2.50\n"
        "  -1  age <= 30    # support 1, lift 0.00",
        "Predict yes at a total of 1 or more\n# Otherwise predict no.",
        "Log odds per point: 0.7\n"
        "# total  probability  training rows  share yes\n"
        "#    -4         5.7%              1       0.0%\n"
        "#    -3        10.9%              1       0.0%\n"
        "#    -2        19.8%              0\n"
        "#    -1        33.2%              1     100.0%\n"
        "#     0        50.0%              1       0.0%\n"
        "#     2        80.2%              1     100.0%",
    ]
    assert totals(card) == [-4, -3, 0, 2, -1]
    model = load_model("card.txt")
    assert model.predict(ROWS).tolist() == ["no", "no", "no", "yes", "no"]
    assert model.predict_proba(ROWS)[:, 1].round(3).tolist() == [0.057, 0.109, 0.5, 0.802, 0.332]
    for listing in (command("rules card.txt").stdout, str(model.rules_), repr(model.rules_)):
        assert card.split("\n\n")[1] in listing and "80.2%" in listing


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("+3  age", "5 age", [-4, -3, 2, 4, -1]),
        ("age > 60", "age > 35", [-4, 0, 0, 2, -1]),
        ("Base points: -3", "base points: 1", [0, 1, 4, 6, 3]),
        ("  +2  town", "# +2  town", [-4, -3, 0, 0, -3]),
        ("\nPredict", "- 2 30 < age <= 70 and town not in {York}\nPredict", [-4, -5, -2, 2, -1]),
        ("\nPredict", "+1 age != 70 -> yes\nPredict", [-3, -2, 0, 2, 0]),
        ("\nPredict", "–2 town = “St Ives”\n−1\xa0town = ‘Bath’\nPredict", [-5, -5, -1, 2, -1]),
    ],
)
def test_edits_take_effect_and_drop_the_counts_that_they_outdate(card, old, new, expected):
    assert totals(card.replace(old, new)) == expected
    fresh = command("rules card.txt --format text").stdout
    assert "training rows  share" not in fresh and "No training rows have been counted" in fresh
    assert re.search(r"age <= 30 +# support 1,", fresh)
    assert ("not counted" in fresh) == ("Predict" in new or "35" in new)
    assert totals(fresh) == expected
    load_model("card.txt").save("m.json")
    assert command("rules m.json --format text").stdout.split("Learner")[0] == fresh.split("Learner")[0]


def test_a_changed_rule_claims_no_confidence_and_remarks_change_nothing(card):
    assert np.isnan(read(card.replace("age > 60", "age > 35")).model.to_frame().confidence[0])
    assert exported(read(card.replace("support 2", "support 9").replace("80.2%", "1%")), "text") == card


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ("a total of -1", "nnyyy"),
        ("a total of 0", "nnyyn"),
        ("a total of 3", "nnnnn"),
        ("a probability of 10%", "nyyyy"),
    ],
)
def test_the_line_of_decision_can_be_edited(card, decision, expected):
    read(card.replace("a total of 1", decision))
    assert "".join(label[0] for label in load_model("card.txt").predict(ROWS)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_card_survives_notepad_and_smart_quotes(encoding):
    file, rows = awkward_card(), awkward_table(seed=1)[0]
    text = exported(file, "text")
    assert answers(read(text.replace("\n", " \r\n"), encoding), rows) == answers(file, rows)
    curled = text.replace('"', "”").replace("'", "’").replace(r", “x”\x1b[2J", "")
    assert read(curled, encoding).model.points.tolist() == file.model.points.tolist()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("age > 60", "aeg > 60", "no column 'aeg'. Did you mean 'age'"),
        ("age > 60", "age > old", "not a finite number"),
        ("age > 60", "age > 60 and age < 5", "contradicts itself"),
        ("age > 60", "age > 60 -> no", "points for 'yes' only"),
        ("age > 60", "__import__('os').mkdir('ran')", "is not a condition"),
        ("= York", "= Yrok", "no value 'Yrok'. Did you mean 'York'"),
        ("= York", '= "York', "quote is not closed"),
        ("+3  age", "age", "starts with its points"),
        ("+3  age", "2.5 age", "whole numbers"),
        ("+3  age", "1e99 age", "must lie between"),
        ("+3  age", "1,000 age", "not a plain number"),
        ("  +3  age > 60", "Base points: 1", "already gives"),
        ("point: 0.7", "point: -1", "above 0"),
        ("total of 1", "total of 900", "too far out"),
        ("at a total of 1", "often", "write `Predict"),
        ("format 2", "format 3", "Upgrade selearn"),
        ("selearn scorecard", "my card", "a card starts with"),
        ('"kind": "number"', '"kind": "colour"', "kind is unknown"),
        ('"positive": 1', '"positive": 2', "positive class"),
        ('"classes": [3, 2]', '"classes": [3]', "no count"),
    ],
)
def test_a_mistake_is_reported_with_its_line(card, old, new, reason):
    line = card[: card.index(old)].count("\n") + 1
    Path("card.txt").write_text(card.replace(old, new, 1))
    assert re.search(f"card.txt: line {line}: .*{reason}", command("rules card.txt", 2).stderr)
    assert not Path("ran").exists()


@pytest.mark.parametrize("start", ["Base points", "Predict", "Log odds", "Classes", "Counts"])
def test_a_line_that_is_needed_is_asked_for(card, start):
    with pytest.raises(InputError, match=rf"line \d+: .*`{start}"):
        read(re.sub(rf"\n{start}.*", "", card))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_fuzzed_cards_are_refused_with_a_line_or_work(n_classes):
    original, draw, n_read = exported(awkward_card(n_classes), "text").splitlines(), random.Random(0), 0
    live = [i for i, line in enumerate(original) if line and line[0] != "#"]
    pieces = [
        *"\"'{}[],#-+<>=:\\\0\n“é",
        "",
        " and ",
        " -> ",
        "1e999",
        "9" * 30,
        "NaN",
        "null",
        "-1",
        "0.5",
        "[]",
    ]
    for _ in range(250):
        lines, at = list(original), draw.choice(live)
        words = re.findall(r"\w+|.", lines[at])
        words[draw.randrange(len(words))] = draw.choice(pieces if draw.random() < 0.7 else words)
        lines[at] = "".join(words) if draw.random() < 0.9 else draw.choice(original)
        try:
            file = read("\n".join(lines))
        except InputError as error:
            assert re.match(r"card.txt: line \d+: ", str(error))
            continue
        n_read += 1
        cells = np.repeat([[0.0], [1], [2]], len(file.model.schema.columns), axis=1)
        assert np.isfinite(file.model.predict_proba(cells)).all()
        assert (
            read(exported(file, "text")).model.predict(cells).tolist() == file.model.predict(cells).tolist()
        )
    assert 20 < n_read < 200


def test_a_card_keeps_the_conventions_of_its_training_file():
    table = noisy_table().assign(size=lambda rows: [f"{size},5 kg" for size in rows["size"]])
    table.to_csv("new.csv", sep=";", index=False)
    command("fit new.csv --target y --out m.json --max-rules 3 --folds 0 --threshold 0.3")
    Path("card.txt").write_text(command("rules m.json --format text").stdout, encoding="utf-8")
    for line in ("predict {} new.csv --explain", "rules {}", "rules {} --format sql"):
        assert command(line.format("card.txt")).stdout == command(line.format("m.json")).stdout
    assert "AUC" in command("evaluate card.txt new.csv").stdout
    assert {row["prediction"] for row in records(command("predict card.txt new.csv").stdout)} == {
        "hit",
        "miss",
    }


@pytest.mark.parametrize("name", ["fitted", "few_rules", "se_tree_cv"])
def test_weighted_rules_of_version_1_have_cards_too(name):
    file = read_model(FIXTURES / f"{name}.json")
    cells = np.random.default_rng(0).integers(0, 4, (200, len(file.model.schema.columns))) * 1.0
    assert (read(exported(file, "text")).model.predict_proba(cells) == file.model.predict_proba(cells)).all()
    assert load_model("card.txt").rules_.support.tolist() == file.model.support.tolist()


def test_the_full_model_has_a_long_card():
    file = thinned(selearn.SETreeClassifierCV().fit(*awkward_table(150))._model_file(), 50)
    rows = awkward_table(seed=1)[0]
    np.testing.assert_allclose(
        answers(read(exported(file, "text")), rows)[0], answers(file, rows)[0], atol=1e-6
    )


def test_a_threshold_of_minus_infinity_reads_back():
    file = scorecard_file(ROWS, list("nnnyy"), {"age <= 30 -> y": 2}, [0, -1])
    file.model.conditions["value"] = -np.inf
    rows = ROWS.assign(age=[-np.inf, -1e300, 0, np.inf, np.nan])
    assert answers(read(exported(file, "text")), rows)[1] == [1, 0, 0, 0, 0]


def test_a_tree_has_no_card_and_says_what_it_has():
    fit(noisy_table(), options="--folds 0")
    assert "use the format sql, python or csv" in command("rules m.json --format text", 2).stderr
