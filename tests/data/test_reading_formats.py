"""Workbooks, ARFF and Parquet."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from made_up_tables import ARFF, HEADER, ROWS, assert_clean, read_saved, remarks
from openpyxl import Workbook

from selearn import InputError


@pytest.fixture
def read(tmp_path):
    return partial(read_saved, tmp_path)


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_stored_numbers_beside_typed_decimal_commas(read, options):
    book, saved = Workbook(), io.BytesIO()
    for row in [
        ["x", "z", "class"],
        [1.234, 1.125, "a"],
        ["2,5", 745, "b"],
        [3.5, 0.5, "a"],
        ["1.000,5", 2, "b"],
    ]:
        book.active.append(row)
    book.save(saved)
    assert read(saved.getvalue(), **options).features.to_dict("list") == {
        "x": [1.234, 2.5, 3.5, 1000.5],
        "z": [1.125, 745, 0.5, 2],
    }


def test_arff_values_stay_as_declared(read):
    head = "@relation r\n@attribute x {Low,low,NULL}\n@attribute class {yes,NA}\n@data\n"
    reading = read(head + "Low,yes\nlow,NA\n{0 NULL, 1 NA} % why\n")
    assert list(reading.features["x"]) == ["Low", "low", "NULL"]
    assert list(reading.labels) == ["yes", "NA", "NA"]
    assert read(head + "Low,yes,{2}\nlow,NA\n{1 NA}, {0.5}\n").weights.tolist() == [2, 1, 0.5]


def test_workbook(read):
    book, saved = Workbook(), io.BytesIO()
    book.active.append(["Notes on the survey"])
    sheet = book.create_sheet("Pets")
    for row in [["Pets"], [], [None, *HEADER, "doors"]]:
        sheet.append(row)
    for i, row in enumerate(ROWS):
        sheet.append([None, float(row[0]) if i % 2 else row[0], *row[1:], [2, "2", 4.0, "more"][i % 4]])
    book.save(saved)
    reading = read(saved.getvalue(), name="pets.xlsx")
    assert list(reading.features.pop("doors")[:4]) == ["2", "2", "4", "more"]
    assert_clean(reading)
    assert "Other sheets were not read" in remarks(reading)
    with pytest.raises(InputError, match="Did you mean 'Pets'"):
        read(saved.getvalue(), sheet="pets")


def test_arff(read):
    reading = read(ARFF, name="pets.arff.txt")
    np.testing.assert_array_equal(reading.features.pop("owner age"), [3.5, np.nan])
    assert reading.features.to_dict("list") == {
        "code": ["1", "2"],
        "kind": ["big, old", "small"],
        "seen": [pd.Timestamp("2020-01-01")] * 2,
    }
    with pytest.raises(InputError, match=r"Line 13 .*100%.* does not declare"):
        read(ARFF + "1,1,100%,2020-01-01,no\n")


@pytest.mark.parametrize("row", ["2 'b c'\ty", "2,'b c',y,", "2 , 'b c' , y % why", "{0 2, 1 'b c', 2 y}"])
def test_arff_rows_as_weka_takes_them(read, row):
    head = "@relation r\n@attribute n real\n@attribute w { a 'b c' }\n@attribute class {x,  y }\n@data\n"
    reading = read(f"{head}{row}\n{{2 y}}\n%\n")
    assert reading.features.to_numpy().tolist() == [[2, "b c"], [0, "a"]]
    assert list(reading.labels) == ["y", "y"]


def test_parquet(read):
    frame = pd.DataFrame(
        {
            "n": pd.array([5, None, 2]),
            "code": pd.Categorical([7, 9, 7]),
            "ok": [True, False, None],
            "class": [3, 7, 3],
        }
    )
    reading = read(frame.to_parquet(), name="table.parquet")
    np.testing.assert_array_equal(reading.features["n"], [5, np.nan, 2])
    assert list(reading.features["code"]) == ["7", "9", "7"]
    assert list(reading.features["ok"].cat.codes) == [1, 0, -1]
    assert reading.labels.tolist() == [3, 7, 3]
