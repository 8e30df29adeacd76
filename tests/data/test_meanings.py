"""Ids, codes, percentages, labels and empty columns, through the commands and the estimators."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from made_up_tables import one_column
from sklearn.model_selection import KFold, cross_val_score
from table_commands import classes, command, fit, records, rules, write

from selearn import C45Classifier, ID3Classifier, InputError, load_model
from selearn.api.predict import write_predictions
from selearn.data.reading import ReadOptions, read_frame
from selearn.data.reading.held_out import read_test_rows


def visits(name="patient_id", n_patients=100, n_visits=4):
    """Each patient has a random outcome, and measurements that tell only who it is."""
    draw = np.random.default_rng(0)
    patient = np.repeat(np.arange(n_patients), n_visits)
    height = draw.normal(170, 10, n_patients)[patient] + draw.normal(0, 0.01, len(patient))
    return pd.DataFrame(
        {name: patient + 1, "height": height, "y": draw.choice(["a", "b"], n_patients)[patient]}
    )


def test_a_patients_visits_stay_together():
    def error(printed):
        return float(re.search(r"error.*?: ([\d.]+)%", printed)[1])

    printed = fit(visits()).stdout
    assert re.search("Left out 'patient_id': .*groups the rows.*stay together", printed)
    assert error(printed) > 35 and not any("patient_id" in row["rule"] for row in rules())
    for name, option in [("who", "--group"), ("patient_id", "--drop")]:
        other = fit(visits(name), options=f"{option} {name}").stdout
        assert error(other) == error(printed) and re.search(f"Left out '{name}': .*stay together", other)
    assert error(fit(visits(), options="--keep patient_id").stdout) < 20


@pytest.mark.parametrize(
    ("name", "n_values", "groups"),
    [
        *(("PatientID", 8, True), ("subject no.", 8, True), ("id", 50, True), ("speaker", 50, True)),
        *(("animal_id", 100, True), ("ID_CUSTOMER", 100, True), ("clinic_id", 8, False)),
        *(("region_id", 5, False), ("country_id", 100, False), ("paid", 100, False), ("key", 25, False)),
        *(("Patient #", 8, True), ("subject#", 8, True), ("MRN", 8, True), ("patient_name", 8, True)),
        *(
            ("username", 8, True),
            ("visit #", 50, False),
            ("# patients", 50, False),
            ("product_name", 50, False),
        ),
    ],
)
@pytest.mark.parametrize("spell", [int, "P{}".format])
def test_which_ids_group_the_rows(name, n_values, groups, spell):
    table = visits(name, n_values, 400 // n_values)
    reading = read_frame(table.assign(**{name: table[name].map(spell)}), "y")
    assert (name not in reading.features) == (reading.group_column == name) == groups
    assert not groups or len(set(zip(reading.groups, table[name], strict=True))) == n_values


@pytest.mark.parametrize("name", ["email", "E-mail address", "Name"])
def test_names_and_addresses_group_the_rows_but_counts_do_not(name):
    table = visits(name, 60, 5)
    assert read_frame(table.assign(**{name: table[name].map("a{}@x.org".format)}), "y").group_column == name
    assert name in read_frame(table, "y").features


@pytest.mark.parametrize(("name", "first", "step"), [("customer_id", 5000, 7), ("n", 1, 1), ("n", 0, 1)])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("gap", [0, 9])
def test_an_id_with_a_gap_is_still_left_out(read, name, first, step, place, gap):
    table = pd.DataFrame({"x": [1, 5] * 15, "class": ["a", "b"] * 15})
    table.insert(place, name, ["" if i == gap else first + step * i for i in range(30)])
    assert list(read(table.to_csv(index=False)).report.left_out) == [name]


def test_postcodes_keep_their_zeros(read):
    fit({"postcode": ["01056", "01080", "10115"] * 5, "y": list("aba") * 5}, options="--folds 0")
    assert any("01080" in row["rule"] and "=" in row["rule"] for row in rules())
    assert classes({"postcode": [1080, 1056]}) == ["b", "a"]
    assert load_model("m.json").predict(pd.DataFrame({"postcode": [1080, 1056]})).tolist() == ["b", "a"]
    assert read(one_column(["01056", "01080"]), numeric=["x"]).features["x"].tolist() == [1056, 1080]
    for numbers in (["0", "10"], ["01.5", "2"], ["07", *["20", "35"] * 20]):
        assert read(one_column(numbers)).report.kinds == {"x": "numeric"}


def test_percentages_are_fractions(read):
    assert read(one_column(["57,3 %", "-7%", "0"], ";")).features["x"].tolist() == [0.573, -0.07, 0]
    with pytest.raises(InputError, match="'x' holds percentages, but has the bare number 57"):
        read(one_column(["57", "12%", "80%"]))
    fit({"share": ["20%", "80%"] * 5, "y": ["low", "high"] * 5}, options="--folds 0")
    model = load_model("m.json")
    for shares in ([0.3, 0.57], ["30%", "57%"]):
        new = pd.DataFrame({"share": shares})
        assert classes(new) == model.predict(new).tolist() == ["low", "high"]
    write("new.csv", {"share": [30, 57]})
    assert "'share' holds percentages" in command("predict m.json new.csv", 2).stderr
    for n_rows in (1, 50):
        with pytest.raises(InputError, match="'share' holds percentages"):
            model.predict(pd.DataFrame({"share": [57] * n_rows}))


def test_percentages_are_refused_by_a_model_of_larger_numbers():
    fit({"share": [20, 80] * 5, "y": ["low", "high"] * 5}, options="--folds 0")
    write("new.csv", {"share": ["57%"]})
    assert "'57%' in 'share'" in command("predict m.json new.csv", 2).stderr


def test_a_loaded_model_reads_a_frame_as_its_training_file_was_read():
    weights = [*(f"{kilos} kg" for kilos in range(50, 70)), "?", "-99", "unknown"]
    labels = ["light"] * 10 + ["heavy"] * 10 + ["gap"] * 3
    fit({"weight": weights, "y": labels}, options="--missing ? --missing -99 --folds 0")
    assert load_model("m.json").predict(pd.DataFrame({"weight": weights})).tolist() == labels
    assert load_model("m.json").predict(pd.DataFrame({"weight": [-99, 50]})).tolist() == ["gap", "light"]


@pytest.mark.parametrize("labels", [("True", "False"), ("TRUE", "FALSE"), ("-1", "+1"), ("10.5", "9.5")])
def test_a_loaded_model_gives_labels_as_pandas_reads_them(labels):
    fit({"x": [1, 5] * 3, "y": labels * 3}, options="--folds 0")
    table, model = pd.read_csv("train.csv"), load_model("m.json")
    assert model.predict(table).tolist() == table["y"].tolist()
    assert model.classes_.tolist() == sorted(set(table["y"]))
    assert classes({"x": [1, 5]}) == list(labels)


@pytest.mark.parametrize("labels", [np.array([b"p", b"e"]), pd.Series([b"p", b"e"]), pd.cut([1, 9], 2)])
def test_labels_that_would_not_come_back_are_refused(labels):
    with pytest.raises(InputError, match=r"Unknown label type.*as with y\."):
        C45Classifier().fit([[1], [2]], labels)


def test_bytes_are_their_text():
    model = C45Classifier().fit(pd.DataFrame({"cap": [b"x", b"b"]}), [0, 1])
    assert set(model.rules_.to_frame()["rule"]) == {"cap = x", "cap = b"}
    assert model.predict(pd.DataFrame({"cap": [b"b", "b", b"x"]})).tolist() == [1, 1, 0]


def test_an_arrays_columns_go_by_position():
    X = np.random.default_rng(0).random((40, 4))
    model = C45Classifier().fit(X, X[:, 0] > 0.5)
    for names in ([3, 2, 1, 0], ["x3", "x2", "x1", "x0"]):
        assert model.predict(pd.DataFrame(X, columns=names)).tolist() == (X[:, 0] > 0.5).tolist()
    with pytest.raises(InputError, match="X has 5 features, but C45Classifier is expecting 4"):
        model.predict(pd.DataFrame(np.c_[X[:, 3], X]))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_text_column_that_is_empty_in_one_fold(dtype):
    X = pd.DataFrame({"x": [1, 5] * 10, "note": pd.Series(["seen", "lost"] + [np.nan] * 18, dtype=dtype)})
    scores = cross_val_score(C45Classifier(), X, [0, 1] * 10, cv=KFold(4), error_score="raise")
    assert scores.tolist() == [1] * 4


@pytest.mark.parametrize("values", [[1, 5], ["u", "v"], ["2020-01-01", "2021-01-01"]])
def test_a_wholly_empty_column_is_warned_of(values, recwarn):
    fit({"x": values * 5, "z": [1, None] * 5, "y": ["a", "b"] * 5}, options="--folds 0")
    write("new.csv", new := pd.DataFrame({"x": [np.nan] * 3, "z": np.nan}).assign(other=1))
    assert "'x' is empty in every row" in command("predict m.json new.csv").stderr
    with pytest.warns(UserWarning, match="^'x' is empty in every row"):
        load_model("m.json").predict(new)
    write("new.csv", new := new.assign(x=[None, None, values[0]]))
    load_model("m.json").predict(new)
    note = "'x' is missing in 2 rows, but had no missing values in training.\n"
    assert command("predict m.json new.csv").stderr == note and not recwarn


def test_an_infinite_category_is_saved_as_strict_json():
    X = [[np.inf], [-np.inf], [1.0]]
    ID3Classifier().fit(X, list("abc")).save("m.json")
    json.loads(Path("m.json").read_text(), parse_constant=pytest.fail)
    assert load_model("m.json").predict(X).tolist() == list("abc")


@pytest.mark.parametrize(
    "cells", [pa.array(["u", "v", None] * 15, pa.string_view()), pa.array([[1], [1, 2], None] * 15)]
)
def test_arrow_views_and_lists(cells):
    table = pd.DataFrame({"x": pd.array(cells, pd.ArrowDtype(cells.type)), "y": list("abc") * 15})
    model = C45Classifier().fit(table[["x"]], table["y"])
    assert model.predict(table).tolist() == table["y"].tolist()
    assert model.predict(table[:3]).tolist() == list("abc")
    assert read_frame(table, "y").table().schema == model.model_.schema


def test_ids_are_copied_to_the_predictions():
    fit({"x": [1, 5], "y": ["a", "b"]}, options="--folds 0")
    write("new.csv", {"x": [1, 5], "ref": ["007", "=1+1"]})
    write_predictions("m.json", "new.csv", "out.csv", id="ref")
    first, second = records(Path("out.csv").read_text())
    assert list(first.items())[:2] == [("ref", "007"), ("prediction", "a")] and second["ref"] == "'=1+1"


def test_weights_times_and_clean_labels():
    table = pd.DataFrame(
        {"day": ["2024-01-02", "2024-01-01"], "w": [2, 0.5], "y": ["a", "b"], "truth": ["a", "c"]}
    )
    reading = read_frame(table, "y", weight="w", time="day", clean_target="truth")
    assert list(reading.features) == ["day"] and reading.times.argsort().tolist() == [1, 0]
    assert reading.table().weights.tolist() == [2, 0.5] and reading.clean_labels.tolist() == ["a", "c"]
    assert reading.table().schema.classes == ("a", "b", "c")
    gappy = read_frame(table.assign(y=[1, 2], truth=[None, 3]), "y", clean_target="truth")
    assert gappy.clean_labels.tolist() == [None, 3] and repr(gappy.table().schema.classes) == "(1, 2, 3)"
    with pytest.raises(InputError, match="'truth' has no value in any row"):
        read_frame(table.assign(truth=None), "y", clean_target="truth")
    for weights, fault in [
        ([1, -1], "negative"),
        ([1, None], "missing"),
        ([1, np.inf], "infinite"),
        (0, "zero"),
    ]:
        with pytest.raises(InputError, match=f"'w'.*{fault}"):
            read_frame(table.assign(w=weights), "y", weight="w")


def test_rows_to_test_on(read):
    reading = read("x,w,class\n1,1,yes\n5,1,no\n", weight="w")
    write("test.csv", "class,w,x\nYES,2,3\n,1,4\nmaybe,3,6\n")
    for data in ("test.csv", pd.read_csv("test.csv")):
        rows = read_test_rows(data, reading.table().schema, reading.conventions, ReadOptions(weight="w"))
        assert rows.cells.tolist() == [[3], [6]] and rows.labels.tolist() == ["yes", "maybe"]
        assert rows.weights.tolist() == [2, 3] and rows.positions.tolist() == [0, 2]
        assert rows.notes == ["Set aside 1 row without a label."]
