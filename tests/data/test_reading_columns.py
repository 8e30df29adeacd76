"""Each column gets the right kind and values, or is left out and named."""

import re

import numpy as np
import pandas as pd
import pytest
from made_up_tables import HEADER, ROWS, assert_clean, one_column, remarks, text_of
from table_commands import command, fit, write

import selearn
from selearn import C45Classifier, InputError


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.reset_index(names="Unnamed: 0").to_csv(),
        lambda frame: frame.to_parquet(),
        lambda frame: frame.rename_axis("animal").to_parquet(),
    ],
)
def test_an_index_with_repeats_is_left_out(read, save):
    assert_clean(read(save(pd.DataFrame(ROWS, [i % 15 for i in range(30)], HEADER))))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Day", [f"D{i}" for i in range(1, 15)]),
        ("Day", range(1, 15)),
        ("X", [i * 7 % 30 + 1 for i in range(30)]),
        ("EmployeeNumber", range(1, 60, 2)),
        ("SK_ID_CURR", range(1, 60, 2)),
    ],
)
def test_other_ways_to_name_rows(read, name, cells):
    rows = [[str(cell), *row] for cell, row in zip(cells, ROWS, strict=False)]
    assert list(read(text_of([[name, *HEADER], *rows])).report.left_out) == [name]


def test_a_frequent_word_among_measurements_is_a_gap(read):
    reading = read(one_column(["unknown" if i % 3 == 0 else f"{i}.5" for i in range(30)]))
    np.testing.assert_array_equal(reading.features["x"][:3], [np.nan, 1.5, 2.5])
    assert "text in 10 cells was read as missing: 'unknown'" in remarks(reading)


def test_na_as_a_class_is_named(read):
    assert "`missing='NA'`" in remarks(read("x,class\n1,AD\n2,NA\n3,CN\n"))


@pytest.mark.parametrize(
    "values",
    [
        ["none", "None of them", "some"],
        ["None", "mild"],
        ["none", "1", "2"],
        ["+", "-"],
        ["EU", "NA"],
        ["AA", "Aa", "aa"],
        ["AABb", "AaBb", "aabb"],
    ],
)
def test_words_that_stay_categories(read, values):
    assert list(read(one_column(values * 3)).features["x"]) == values * 3


def test_gaps(read):
    reading = read("x,w,class\n?,u,0\n1,NA,1\n2,v,n/a\n")
    assert "Read as missing: '?', 'NA'" in remarks(reading)
    assert reading.labels.tolist() == [0, 1]
    numbers = read(one_column(["1", "?", "NA", "", "n/a", "#DIV/0!", " 2 "])).features["x"]
    np.testing.assert_array_equal(numbers, [1, *[np.nan] * 5, 2])
    assert read(one_column(["red", "?", "NA", ""])).features["x"].isna().tolist() == [False, True, True, True]
    np.testing.assert_array_equal(
        read(one_column(["1", "-99", "-99.0"]), missing="-99").features["x"], [1, np.nan, np.nan]
    )
    assert list(read(one_column(["?", "!"]), missing=[]).features["x"]) == ["?", "!"]


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        (['"1,234.5"', "17"], ",", [1234.5, 17]),
        (['"1,234"', "745"], ",", [1234, 745]),
        (["1.234,5", "-0,5"], ";", [1234.5, -0.5]),
        (["1\u202f234,5", "1e3"], ";", [1234.5, 1000]),
        (["1,234", "2,345"], ";", [1.234, 2.345]),
        (["−3", "１２", "+4", "inf"], ",", [-3, 12, 4, np.inf]),
        (["25,13-", "7"], ";", [-25.13, 7]),
        (["16777217", "0.1"], ",", [16777217, 0.1]),
    ],
)
def test_ways_to_write_numbers(read, cells, separator, numbers):
    assert read(one_column(cells, separator)).features["x"].tolist() == numbers


def test_thousands_or_decimals_is_asked_about(read):
    text = one_column(["1.234", "745"], ";")
    with pytest.raises(InputError, match=r"'1\.234'.*`decimal=','`"):
        read(text)
    assert read(text, decimal=",").features["x"].tolist() == [1234, 745]
    assert read(text, decimal=".").features["x"].tolist() == [1.234, 745]


def test_numbers_and_text_in_one_column(read):
    doors = read(one_column(["2", "3", "4", "5more"] * 5))
    assert list(doors.features["x"].cat.categories) == ["2", "3", "4", "5more"]
    assert "mixes numbers and text ('5more')" in remarks(doors)
    text = one_column([*(str(i * 3 % 17) for i in range(30)), "unknown"])
    assert read(text).features["x"].isna().tolist() == [False] * 30 + [True]
    assert "read as missing: 'unknown'" in remarks(read(text))
    assert read(text, categorical=["x"]).features["x"].iloc[-1] == "unknown"


def test_ids_and_names_are_left_out_and_named(read):
    rows = [[str(9000 - 7 * i), str(i + 1), f"Owner {i}", *row] for i, row in enumerate(ROWS)]
    text = text_of([["patient_id", "n", "who", *HEADER], *rows])
    reading = read(text)
    assert_clean(reading)
    assert list(reading.report.left_out) == list(reading.identifiers) == ["patient_id", "n", "who"]
    assert list(read(text, keep=["n"], drop=["town", 6]).features) == ["n", "größe"]


def test_the_last_feature_is_never_left_out(read):
    assert list(read(one_column(map(str, range(1, 51)))).features) == ["x"]
    assert list(read("id,name,class\n" + "".join(f"{i},p{i},a\n" for i in range(30))).features) == ["name"]


def test_rows_without_a_label_are_set_aside_and_counted(read):
    reading = read("x,class\n1,a\n7,\n3,?\n4,b\n")
    assert reading.features["x"].to_dict() == {1: 1, 4: 4}
    assert (reading.report.rows_read, list(reading.report.set_aside.values())) == (4, [2])


@pytest.mark.parametrize(
    ("written", "labels"),
    [(["3", "7", "3.0", "3"], [3, 7, 3, 3]), (["-1", "+1"], ["-1", "+1"]), (["-", "+"], ["-", "+"])],
)
def test_labels(read, written, labels):
    assert read(text_of([["x", "class"], *(["1", label] for label in written)])).labels.tolist() == labels


def test_brackets_are_a_minus_sign_only_among_numbers(read):
    features = read("sum,note,class\n" + '"(1,200.5)",(1),a\n7.25,(2),b\n' * 3).features
    assert features["sum"].tolist() == [-1200.5, 7.25] * 3
    assert features["note"].tolist() == ["(1)", "(2)"] * 3


@pytest.mark.parametrize(
    "odd",
    [
        ["<8", ">110"],
        ["≥ 110"],
        ["110+"],
        ["<LOD"],
        ["10-20"],
        ["~5"],
        ["5 kg"],
        ["low", "too high"],
        [f"<{limit}" for limit in range(1, 60)],
    ],
)
def test_an_amount_among_numbers_is_not_taken_for_a_gap(read, odd):
    table = one_column([*(str(value * 7 % 120) for value in range(120)), *odd])
    with pytest.raises(InputError, match=r"'x' holds numbers.*`categorical`.*`numeric`") as refusal:
        read(table)
    assert repr(odd[0]) in str(refusal.value)
    assert read(table, numeric="x").features["x"].isna().sum() == len(odd)
    assert read(table, missing=odd).features["x"].isna().sum() == len(odd)
    assert odd[0] in list(read(table, categorical="x").features["x"])


@pytest.mark.parametrize("spelling", ["{}k", "${}m", "{} million"])
def test_a_multiplier_is_not_dropped_from_some_numbers(read, spelling):
    cells = [spelling.format(value) for value in range(20)]
    assert read(one_column([*cells, "0"])).report.kinds == {"x": "numeric"}
    with pytest.raises(InputError, match=r"'x' has numbers with.*such as 800"):
        read(one_column([*cells, "800"]))


def test_ids_with_a_few_letters_are_still_left_out(read):
    ids = [*map(str, range(5000, 5029)), "C5029"]
    rows = [[cell, *row] for cell, row in zip(ids, ROWS, strict=True)]
    assert list(read(text_of([["InvoiceNo", *HEADER], *rows])).report.left_out) == ["InvoiceNo"]


@pytest.mark.parametrize("n_texts", [60, 190])
@pytest.mark.parametrize("text", ["It broke after {} days of use", "用了{}天就坏了非常不满意"])
def test_free_text_is_named(read, text, n_texts):
    reviews = [text.format(row % n_texts) for row in range(200)]
    assert "free text" in remarks(read(one_column(reviews)))
    rows = [[review, str(row % 7), "ab"[row % 2]] for row, review in enumerate(reviews)]
    assert "free text" in remarks(read(text_of([["review", "stars", "class"], *rows])))


@pytest.mark.parametrize(("text", "n_texts"), [("I agree with statement {}", 7), ("Town {}", 60)])
def test_answers_and_names_of_places_are_no_free_text(read, text, n_texts):
    assert "free text" not in remarks(read(one_column([text.format(row % n_texts) for row in range(200)])))


def test_a_category_that_pandas_read_as_missing_is_pointed_out():
    fit({"pain": ["None", "Mild", "Bad"] * 5, "y": ["well", "ill", "ill"] * 5}, options="--folds 0")
    assert selearn.predict("m.json", "train.csv").attrs["notes"] == []
    frame = pd.read_csv("train.csv")
    expected = r"'pain' has missing values, but had no missing values in training.*'None'.*keep_default_na"
    (note,) = selearn.predict("m.json", frame).attrs["notes"]
    assert re.search(expected, note)
    assert note in selearn.evaluate("m.json", frame).notes
    whole = pd.read_csv("train.csv", keep_default_na=False)
    for model in (selearn.load_model("m.json"), C45Classifier().fit(whole[["pain"]], whole["y"])):
        with pytest.warns(UserWarning, match=expected):
            model.predict(frame[["pain"]])
    write("new.csv", frame)
    for verb in ("predict", "evaluate"):
        said = " ".join(command(f"{verb} m.json new.csv").output.split())
        assert "'pain' is missing in 5 rows, but had no missing values in training" in said
