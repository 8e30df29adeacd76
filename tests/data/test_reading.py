"""Files as people save them give the clean file's table, or a message that names the cause."""

import csv
import io
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from pandas.testing import assert_frame_equal

from selearn import InputError, read_table
from selearn.data.reading import delimited, training, workbook

HEADER = ["größe", "town", "smokes", "class"]
ROWS = [
    [
        f"{150 + 1.5 * (i * 7 % 23):g}",
        ["Köln", "Genève", "none"][i % 3],
        ["yes", "no"][i % 2],
        ["cat", "dog"][i % 5 > 1],
    ]
    for i in range(30)
]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = text_of([HEADER, *ROWS])


@pytest.fixture
def read(tmp_path):
    def read(content, target="class", name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, target, **options)

    return read


def assert_clean(reading, names=HEADER[:3]):
    assert list(reading.features) == names
    assert reading.features.to_numpy().tolist() == [
        [float(size), town, smokes] for size, town, smokes, _ in ROWS
    ]
    assert list(reading.labels) == [row[3] for row in ROWS]


def remarks(reading):
    return " ".join(reading.account.remarks())


def one_column(cells, separator=","):
    return text_of([["x", "class"], *([cell, "ab"[i % 2]] for i, cell in enumerate(cells))], separator)


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": "".join(f"  {line.replace(',', '   ')} \n" for line in CLEAN.splitlines()),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "cp1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "a title": "Pets, by owner\n\n" + CLEAN,
    "a title from a spreadsheet": "Pets,,,\r\n,,,\r\n\r\n" + CLEAN.replace("\n", "\r\n"),
    "a title that names the target": "class\n" + CLEAN,
    "comments": "# exported, today\n" + CLEAN + "# end\n",
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": text_of([HEADER, *ROWS[:3], [], [" "], [""] * 4, *ROWS[3:], [], [""] * 4]),
    "spaces around cells": CLEAN.replace(",", " , "),
    "spaces before quotes": text_of([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]], ", "),
    "Yes, yes and YES": CLEAN.replace("yes", "Yes", 1).replace("yes", "YES", 2),
    "a separator after each row": CLEAN.replace("\n", ",\n"),
    "a separator after each data row": text_of([HEADER]) + text_of(ROWS, end=",\n"),
    "units under the header": text_of([HEADER, ["(cm)", "", "", ""], *ROWS]),
    "units in the cells": text_of([HEADER, *([f"{row[0]} cm", *row[1:]] for row in ROWS)]),
    "numpy's header": "# " + CLEAN,
    "totals": CLEAN + "Total,,,30\n",
    "two files joined": text_of([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "R's write.csv": text_of([['""', *HEADER], *([f'"{i * 3 + 2}"', *row] for i, row in enumerate(ROWS))]),
    "R's write.table": text_of([HEADER, *([f'"{i + 1}"', *row] for i, row in enumerate(ROWS))], " "),
}


@pytest.mark.parametrize("target", ["class", "last"])
@pytest.mark.parametrize("variant", SAME)
def test_reads_as_the_clean_file(read, variant, target):
    position = 5 if variant.startswith("R's") else 4
    assert_clean(read(SAME[variant], position if target == "last" else target))


@pytest.mark.parametrize(
    ("variant", "said"),
    [
        ("a title", "Skipped 1 line above the table: 'Pets by owner'"),
        ("comments", "Skipped 1 comment line: '# end'"),
        ("cp1252", "read as cp1252"),
        ("Yes, yes and YES", "read 'Yes' as 'yes', 'YES' as 'yes'"),
        ("totals", "Set aside 1 row: totals"),
        ("two files joined", "Set aside 1 row: the header again"),
        ("units in the cells", "without the unit 'cm'"),
        ("R's write.table", "Left out 'column1': row numbers"),
    ],
)
def test_nothing_changes_in_silence(read, variant, said):
    assert said in remarks(read(SAME[variant]))


def test_the_clean_file_needs_no_remark(read):
    account = read(CLEAN).account
    assert account.remarks() == []
    assert account.kinds == {"größe": "numeric", "town": "categorical", "smokes": "categorical"}


def test_numpys_header_over_spaces(read):
    assert_clean(read("# " + CLEAN.replace(",", " ")))


def test_a_late_accent_decides_the_encoding(read):
    text = "town,class\n" + "Bern,a\n" * 60_000 + "Köln,b\n"
    for encoding in ("cp1252", "utf-8"):
        assert read(text.encode(encoding)).features["town"].iloc[-1] == "Köln"


def test_no_header_loses_no_row(read):
    assert_clean(read(text_of(ROWS), 4), ["column1", "column2", "column3"])
    reading = read("?,?,?,a\n1,?,u,b\n3,4,v,a\n5,6,u,b\n", "4")
    assert reading.features.isna().sum().tolist() == [1, 2, 1]
    assert list(reading.labels) == ["a", "b", "a", "b"]
    assert len(read("x,o,win\no,x,lose\nx,x,win\no,o,lose\n", 3).labels) == 4


def test_a_doubtful_first_row_is_asked_about(read):
    text = "country,2019,2020,class\n" + "".join(
        f"{'ab'[i % 2]},{i},{i * i},{'uv'[i % 2]}\n" for i in range(9)
    )
    with pytest.raises(InputError, match="--header or --no-header"):
        read(text, 4)
    assert (
        list(read(text, 4, header=True).features) == list(read(text).features) == ["country", "2019", "2020"]
    )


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
        (["16777217", "0.1"], ",", [16777217, 0.1]),
    ],
)
def test_ways_to_write_numbers(read, cells, separator, numbers):
    assert read(one_column(cells, separator)).features["x"].tolist() == numbers


def test_thousands_or_decimals_is_asked_about(read):
    text = one_column(["1.234", "745"], ";")
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        read(text)
    assert read(text, decimal=",").features["x"].tolist() == [1234, 745]
    assert read(text, decimal=".").features["x"].tolist() == [1.234, 745]


def test_numbers_and_text_in_one_column(read):
    doors = read(one_column(["2", "3", "4", "5more"] * 5))
    assert list(doors.features["x"].cat.categories) == ["2", "3", "4", "5more"]
    assert "mixes numbers and text ('5more')" in remarks(doors)
    text = one_column([*(str(i * 3 % 17) for i in range(30)), "about 6"])
    assert read(text).features["x"].isna().tolist() == [False] * 30 + [True]
    assert "read as missing: 'about 6'" in remarks(read(text))
    assert read(text, categorical=["x"]).features["x"].iloc[-1] == "about 6"


def test_ids_and_names_are_left_out_and_named(read):
    rows = [[str(9000 - 7 * i), str(i + 1), f"Owner {i}", *row] for i, row in enumerate(ROWS)]
    text = text_of([["patient_id", "n", "who", *HEADER], *rows])
    reading = read(text)
    assert_clean(reading)
    assert list(reading.account.left_out) == list(reading.identifiers) == ["patient_id", "n", "who"]
    assert list(read(text, keep=["n"], drop=["town", 6]).features) == ["n", "größe"]


def test_the_last_feature_is_never_left_out(read):
    assert list(read(one_column(map(str, range(1, 51)))).features) == ["x"]
    assert list(read("id,name,class\n" + "".join(f"{i},p{i},a\n" for i in range(30))).features) == ["name"]


def test_rows_without_a_label_are_set_aside_and_counted(read):
    reading = read("x,class\n1,a\n7,\n3,?\n4,b\n")
    assert reading.features["x"].to_dict() == {1: 1, 4: 4}
    assert (reading.account.rows_read, list(reading.account.set_aside.values())) == (4, [2])


@pytest.mark.parametrize(
    ("written", "labels"),
    [(["3", "7", "3.0", "3"], [3, 7, 3, 3]), (["-1", "+1"], ["-1", "+1"]), (["-", "+"], ["-", "+"])],
)
def test_labels(read, written, labels):
    assert read(text_of([["x", "class"], *(["1", label] for label in written)])).labels.tolist() == labels


def test_repeated_names_keep_both_columns(read):
    assert read("a,a,class\n1,2,u\n3,4,v\n").features.to_dict("list") == {"a_1": [1, 3], "a_2": [2, 4]}


REFUSED = {
    "not a class column": "x,class\n" + "".join(f"{i % 7},{i / 7}\n" for i in range(500)),
    r"Line 32 \('1,2'\) has 2 cells": CLEAN + "1,2\n",
    "Line 33 .* has 5 cells": "Title\n" + CLEAN + "1,2,3,4,5\n",
    "quote .* is not closed": CLEAN.replace("cat", '"cat', 2),
    "header has 2 names, but most rows have 3": "x,class\n1,5,a\n1,7,b\n",
    "file is empty": "\n \n",
    "no rows": "a,class\n",
    "No row has a value": "a,class\n1,\n",
    "no column to learn from": "class\na\nb\n",
    "Did you mean 'clas'": CLEAN.replace("class", "clas"),
    "Give a position from 1 to 4": text_of(ROWS),
    "compressed": b"\x1f\x8b\x08\0\0",
    "not a workbook": b"PK\x03\x04 cut short",
    "Parquet file cannot be read": b"PAR1\x15 cut short",
    "--encoding": b"a,class\n\x81\x8d,x\n",
    "not delimited text": "<!DOCTYPE html>\n<p>Not found</p>",
    "Characters in a line": "a" * 2**21,
    "Columns: 20,001": "class" + ",a" * 20_000 + "\n" + "1," * 20_000 + "1\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause(read, cause):
    with pytest.raises(InputError, match=rf"table\.csv: .*{cause}"):
        read(REFUSED[cause])


def test_size_limits(read, monkeypatch):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 10_000)
    monkeypatch.setattr(workbook, "MAX_WHOLE_FILE_BYTES", 5000)
    with pytest.raises(InputError, match="unpacked workbook: 10,000"):
        read(packed.getvalue())
    monkeypatch.setattr(training, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="Cells: 120"):
        read(CLEAN)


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


ARFF = """% A comment, with 'quotes'
@RELATION pets and owners

@ATTRIBUTE 'owner age'\tINTEGER [0,99]
@attribute code {1, 2} % a remark
@attribute kind{'big, old', small}
@attribute seen date "yyyy-MM-dd"
@attribute class {yes,no}
@DATA
% another
3.5, 1, 'big, old', 2020-01-01, yes
?,2,small,2020-01-01,no
"""


def test_arff(read):
    reading = read(ARFF, name="pets.arff.txt")
    np.testing.assert_array_equal(reading.features.pop("owner age"), [3.5, np.nan])
    assert reading.features.to_dict("list") == {
        "code": ["1", "2"],
        "kind": ["big, old", "small"],
        "seen": ["2020-01-01"] * 2,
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


@pytest.mark.parametrize("seed", range(10))
def test_batches_agree_with_the_csv_module(read, monkeypatch, seed):
    draw, stream = random.Random(seed), io.StringIO()
    words = ["a b", 'say "x"', "x,y", "x;y", "two\nlines", "é"]
    rows = [
        [repr(draw.uniform(-9, 9)), draw.choice(words), draw.choice(words), draw.choice("uv")]
        for _ in range(300)
    ]
    csv.writer(stream, delimiter=draw.choice(",;\t")).writerows([["x", "p", "q", "class"], *rows])
    whole = read(stream.getvalue())
    assert whole.features.to_numpy().tolist() == [[float(x), p, q] for x, p, q, _ in rows]
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 500)
    assert_frame_equal(read(stream.getvalue()).features, whole.features)


@pytest.mark.parametrize("text", [CLEAN, SAME["R's write.table"], SAME["a title"], ARFF], ids=range(4))
def test_mangled_files_are_read_or_refused(read, text):
    draw, outcomes = random.Random(0), set()
    for _ in range(120):
        data = bytearray(text.encode()[: draw.choice([20, 60, None, None])])
        for _ in range(draw.randint(1, 6)):
            at = draw.randrange(len(data) + 1)
            data[at : at + draw.randint(0, 3)] = bytes(
                draw.choices(b"\n\r\"',; \t{}%@#?.1\0\xe9", k=draw.randint(0, 3))
            )
        try:
            reading = read(bytes(data), draw.choice(["class", 1]))
        except InputError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert (
                len(reading.features) + sum(reading.account.set_aside.values()) == reading.account.rows_read
            )
    assert outcomes == {"read", "refused"}
