"""Workbooks, ARFF and Parquet."""

import bz2
import gzip
import io
import re
import shutil
import zipfile
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from made_up_tables import ARFF, CLEAN, HEADER, ROWS, assert_clean, one_column, remarks, text_of
from openpyxl import Workbook
from table_commands import command, fit, records

from selearn import InputError, read_table


def percentages(reading):
    """By column of them: the largest."""
    largest = {column.name: column.notation.largest_percentage for column in reading.table().schema.columns}
    return {name: value for name, value in largest.items() if value is not None}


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
        read(ARFF + "1,1,'100%',2020-01-01,no\n")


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


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def book_of(rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_every_row_of_a_merged_block_has_its_value(read):
    rows = [[f"site {i // 10}", i % 7, "ab"[i // 10]] for i in range(20)]
    book = book_of([["Survey"], ["site", "x", "class"], *rows, ["Counted by hand"]])
    for cells in ("A1:C1", "A3:A12", "A13:A22", "C3:C12", "A23:C23"):
        book.active.merge_cells(cells)
    reading = read(saved(book))
    assert reading.features.assign(y=reading.labels).to_numpy().tolist() == rows


def opendocument(body):
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return stream.getvalue()


def test_merged_cells_in_opendocument(read):
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    rows = [
        cell("class") + cell("site"),
        cell("a") + cell("north", 'table:number-rows-spanned="2"'),
        cell("b") + "<table:covered-table-cell/>",
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    assert list(read(opendocument(body)).features["site"]) == ["north", "north"]


def test_a_hidden_sheet_is_read_only_by_name(read):
    book = book_of([HEADER, *ROWS])
    hidden = book.create_sheet("Old")
    hidden.sheet_state = "hidden"
    for row in [[*HEADER, "secret"], *ROWS, *ROWS]:
        hidden.append(row)
    assert_clean(read(saved(book)))
    assert len(read(saved(book), sheet="Old").labels) == 60
    with pytest.raises(InputError, match="hidden sheet 'Old'"):
        read(saved(book), "secret")


@pytest.mark.parametrize("result", ["", "0", "4"])
def test_formulas_without_results_are_refused(read, result):
    book = book_of([["x", "twice", "class"], [2, "=A2*2", "a"], [2, "=A3*2", "b"]])
    with zipfile.ZipFile(io.BytesIO(saved(book))) as old, zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(r"<v ?/>|<v></v>", f"<v>{result}</v>", old.read(name).decode()))
    if result == "4":
        assert read(stream.getvalue()).features["twice"].tolist() == [4, 4]
    else:
        with pytest.raises(InputError, match="'twice' has formulas whose results are not stored"):
            read(stream.getvalue())
        assert list(read(stream.getvalue(), drop=["twice"]).features) == ["x"]


def test_a_total_needs_no_result(read):
    assert_clean(read(saved(book_of([HEADER, *ROWS, ["Total", "=COUNTA(B2:B31)"]]))))


def test_arff_declarations_as_weka_takes_them(read):
    reading = read(
        "@relation r\n@attribute 'a b' {'x y' , 'z'}\n@attribute 'mother\\'s age' numeric\n"
        "@attribute day date 'dd/MM/yyyy'\n@attribute class {a,\n '50%'}\n@data\n"
        "'x y',1,01/02/2024,a%remark\nz ? 02/01/2024 '50%'\n"
    )
    assert list(reading.features) == ["a b", "mother's age", "day"]
    assert list(reading.features["a b"]) == ["x y", "z"] and list(reading.labels) == ["a", "50%"]
    assert reading.features["day"].dt.month.tolist() == [2, 1]


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, partial(pa.compress, codec="zstd", asbytes=True)]
)
def test_compressed_text(read, pack):
    assert_clean(read(pack(CLEAN.encode("cp1252"))))
    assert len(read(pack(ARFF.encode())).labels) == 2
    with pytest.raises(InputError, match=r"table\.csv: This compressed file is cut short"):
        read(pack(CLEAN.encode())[:-9])


def test_a_folder_of_parquet_files(tmp_path):
    for postcode, columns in {"01056": {"x": [1, 2]}, "01080": {"x": [0.5, 3], "z": [7, 7]}}.items():
        (part := tmp_path / f"postcode={postcode}").mkdir()
        pd.DataFrame({**columns, "class": ["a", "b"]}).to_parquet(part / "0.parquet")
    (tmp_path / "_SUCCESS").touch()
    features = read_table(tmp_path, "class").features
    assert features["x"].tolist() == [1, 2, 0.5, 3] and features["z"].count() == 2
    assert features["postcode"].tolist() == ["01056"] * 2 + ["01080"] * 2
    (tmp_path / "notes.txt").write_text("not a table")
    with pytest.raises(InputError, match=r"nothing but Parquet files.*notes\.txt"):
        read_table(tmp_path, "class")


@pytest.mark.parametrize("version", [114, 118])
def test_other_programs_files_are_named(read, version):
    pd.DataFrame({"x": [1]}).to_stata(stata := io.BytesIO(), version=version)
    spss, sas = b"$FL2@(#) IBM SPSS\0\x81", bytes(12) + b"\xc2\xea\x81\x60"
    for program, content in {"Stata": stata.getvalue(), "SPSS": spss, "SAS": sas}.items():
        with pytest.raises(InputError, match=f"{program} file, which is not supported"):
            read(content)


def formatted(code, values):
    book = book_of([["x", "class"], *zip(values, "ab" * len(values), strict=False)])
    for cell in book.active["A"]:
        cell.number_format = code
    return saved(book)


@pytest.mark.parametrize(
    ("code", "values", "shown"),
    [
        ("00000", [1056, 15105, None], ["01056", "15105", ""]),
        ("[$-407]00000;@", [1056, "01080"], ["01056", "01080"]),
        (r"000\-00", [1056, 15105], ["010-56", "151-05"]),
        ("00000", [1056.5, -3], ["1056.5", "-3"]),
        ("0%", [0.573, 1, 1e-7], ["57.3%", "100%", "0.00001%"]),
        ("0.0 %;[Red]-0.0 %", [0.57, -0.07], ["57%", "-7%"]),
        ('0"%"', [57, 7], ["57", "7"]),
    ],
)
def test_number_formats_mean_what_their_text_does(read, code, values, shown):
    book, text = read(formatted(code, values)), read(one_column(shown))
    pd.testing.assert_frame_equal(book.features, text.features)
    assert percentages(book) == percentages(text)


def test_number_formats_in_opendocument(read):
    def cell(kind, value, shown):
        tag = f'table:table-cell office:value-type="{kind}" office:value="{value}"'
        return f"<{tag}><text:p>{shown}</text:p></table:table-cell>"

    header = "".join(cell("string", "", name) for name in ("zip", "share", "class")).replace(
        ' office:value=""', ""
    )
    row = cell("float", 1056, "01056") + cell("percentage", 0.57, "57%") + cell("float", 1, "1")
    reading = read(
        opendocument(
            f"<table:table-row>{header}</table:table-row>"
            f'<table:table-row table:number-rows-repeated="2">{row}</table:table-row>'
        )
    )
    assert list(reading.features["zip"]) == ["01056"] * 2 and percentages(reading) == {"share": 0.57}


def test_a_workbooks_percentages_are_refused_by_a_model_of_larger_numbers():
    Path("new.xlsx").write_bytes(formatted("0%", [0.57]))
    fit({"x": [20, 80] * 5, "y": ["low", "high"] * 5}, options="--folds 0")
    assert "'57%' in 'x'" in command("predict m.json new.xlsx", 2).stderr
    fit({"x": [0.2, 0.8] * 5, "y": ["low", "high"] * 5}, options="--folds 0")
    assert records(command("predict m.json new.xlsx").stdout)[0]["prediction"] == "high"


@pytest.mark.parametrize("path", ["spark", "spark/0.parquet"])
@pytest.mark.parametrize("store_schema", [False, True])
def test_sparks_timestamps_keep_far_dates(path, store_schema):
    days = [datetime(9999, 12, 31), datetime(1500, 1, 1), datetime(2020, 5, 17)]
    table = pa.table({"until": days, "class": list("aba")})
    Path("spark").mkdir()
    pq.write_table(table, "spark/0.parquet", use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert read_table(path, "class").features["until"].tolist() == days


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
@pytest.mark.parametrize("folder", ["lake", "lake/sales", "lake/sales/data"])
def test_a_table_with_a_log_of_changes_is_named(log, name, folder):
    for file in (Path("lake/sales", log), Path("lake/sales/data/0.parquet")):
        file.parent.mkdir(parents=True)
        pd.DataFrame({"x": [1, 2], "class": ["a", "b"]}).to_parquet(file)
    with pytest.raises(InputError, match=f"{name} table, which is not supported"):
        read_table(folder, "class")


@pytest.mark.parametrize("numbers", [[1, 2, 3, 4], [0, 1, 2, 3], [10, 25, 30, 45]])
@pytest.mark.parametrize("n_blank", [0, 2])
def test_numbers_above_the_header_get_advice_that_works(read, numbers, n_blank):
    rows = [*[[]] * n_blank, numbers, HEADER, *ROWS]
    for content in (saved(book_of(rows)), text_of([list(map(str, row)) for row in rows])):
        asked = [("class", {}), ("class", {"header": True})] + [(4, {})] * (numbers[0] > 0)
        for target, options in asked:
            with pytest.raises(InputError, match=f"Pass `skip_rows={n_blank + 1}` if"):
                read(content, target, **options)
            assert_clean(read(content, target, skip_rows=n_blank + 1))


def without_references(content, pattern):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(f' r="{pattern}"', "", old.read(name).decode()))
    return stream.getvalue()


@pytest.mark.parametrize("pattern", [r"[A-Z]+\d+", r"[A-Z]*\d+", r"A[A-Z]\d+"])
def test_cells_need_not_say_where_they_are(read, pattern):
    filler = [f"x{i}" for i in range(27)]
    book = book_of([[*filler, "zip", "twice", "class"], *([*range(27), 1056, "=A2*2", y] for y in "ab")])
    for cell in book.active["AB"]:
        cell.number_format = "00000"
    content = without_references(saved(book), pattern)
    with pytest.raises(InputError, match="'twice' has formulas whose results are not stored"):
        read(content)
    assert list(read(content, drop=["twice"]).features["zip"]) == ["01056"] * 2


def test_formulas_in_opendocument(read):
    def table(formula_cell):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
        rows = [cell("x") + cell("class"), cell("1.5") + cell("a"), formula_cell + cell("b")]
        return opendocument("".join(f"<table:table-row>{row}</table:table-row>" for row in rows))

    with pytest.raises(InputError, match="'x' has formulas whose results are not stored"):
        read(table('<table:table-cell table:formula="of:=1+1"/>'))
    stored_as_zero = (
        '<table:table-cell table:formula="of:=1/0" office:value-type="float" office:value="0">'
        "<text:p>#DIV/0!</text:p></table:table-cell>"
    )
    np.testing.assert_array_equal(read(table(stored_as_zero)).features["x"], [1.5, np.nan])


@pytest.mark.parametrize("error", ["#VALUE!", "#NAME?", "#REF!", "#SPILL!", "#WERT!"])
def test_spreadsheet_errors_are_named_gaps_in_every_format(read, error):
    rows = [["n", "word", "broken", "class"]]
    for i in range(24):
        number, word = (i % 5, ["red", "blue"][i % 4 // 2]) if i % 2 else (error, error)
        rows.append([number, word, error, error if i < 2 else ["yes", "no"][i % 3 > 0]])
    text, book = read(text_of([list(map(str, row)) for row in rows])), read(saved(book_of(rows)))
    pd.testing.assert_frame_equal(text.features, book.features)
    for reading in (text, book):
        assert set(reading.labels) == {"yes", "no"}
        assert reading.features.isna().sum().to_dict() == {"n": 11, "word": 11}
        assert f"Set aside 2 rows: 'class' is empty or '{error}'" in remarks(reading)
        for name in ("n", "word", "broken"):
            assert f"'{name}' has spreadsheet errors, which were read as missing: '{error}'" in remarks(
                reading
            )


def test_spreadsheet_errors_in_new_rows_are_named():
    fit({"x": [20, 80] * 5, "w": ["u", "v"] * 5, "y": ["low", "high"] * 5}, options="--folds 0")
    Path("new.xlsx").write_bytes(saved(book_of([["x", "w"], [20, "#REF!"], ["#NAME?", "v"]])))
    said = command("predict m.json new.xlsx").stderr
    assert "'x' has spreadsheet errors" in said and "'w' has spreadsheet errors" in said


def test_what_may_be_percentages_in_xls_is_refused_by_a_model_of_larger_numbers():
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "percentages.xls", "new.xls")  # 57% and 20%
    fit({"x": [20, 80] * 5, "y": ["low", "high"] * 5}, options="--folds 0")
    assert "Save the workbook as xlsx" in command("predict m.json new.xls", 2).stderr
    fit({"x": ["20%", "80%"] * 5, "y": ["low", "high"] * 5}, options="--folds 0")
    assert [row["prediction"] for row in records(command("predict m.json new.xls").stdout)] == ["high", "low"]
