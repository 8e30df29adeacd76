"""Files as people save them give the clean file's table, or a message that names the cause."""

import csv
import io
import random
import zipfile

import pandas as pd
import pytest
from made_up_tables import ARFF, CLEAN, HEADER, ROWS, assert_clean, one_column, remarks, text_of
from pandas.testing import assert_frame_equal
from table_commands import command, write

from selearn import InputError
from selearn.api.evaluate import evaluate
from selearn.api.fit import fit
from selearn.api.predict import predict, write_predictions
from selearn.data.reading import delimited, formats, training, workbook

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
    "SurveyMonkey": text_of([HEADER, ["Open-Ended Response", "Response", "yes", "Response"], *ROWS]),
    "Qualtrics": text_of(
        [HEADER, ["How tall?", "Where?", "", "Pet"], ['"{""ImportId"":""Q1""}"'] * 4, *ROWS]
    ),
    "Orange": text_of(
        [HEADER, ["continuous", "discrete", "yes no", "d"], ["", "", "", "class"], *ROWS], "\t"
    ),
    "Orange's short rows": text_of([HEADER, ["c", "d", "d", "d"], [], *ROWS], "\t"),
    "numpy's header": "# " + CLEAN,
    "totals": CLEAN + "Total,,,30\n",
    "two files joined": text_of([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "group headings": text_of([["Body", "Home", "", "Kind"], HEADER, *ROWS]),
    "lines about the study": "Study:,pets,2,\nDate:,2020-01-01,,\n,,,\n" + CLEAN,
    "an average": CLEAN + "Average,,,0.5\n",
    "tabs doubled here and there": CLEAN.replace(",", "\t").replace("\tKöln", "\t\tKöln", 3),
    "R's rows drawn twice": text_of(
        [HEADER, *([f"{i // 2}{'.1' * (i % 2)}", *row] for i, row in enumerate(ROWS))], " "
    ),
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
        ("SurveyMonkey", "Skipped a second header"),
        ("Orange", "from Orange's rows"),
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
    report = read(CLEAN).report
    assert report.remarks() == []
    assert report.kinds == {"größe": "numeric", "town": "categorical", "smokes": "categorical"}


def test_numpys_header_over_spaces(read):
    assert_clean(read("# " + CLEAN.replace(",", " ")))


def test_a_late_accent_decides_the_encoding(read):
    text = "town,class\n" + "Bern,a\n" * 60_000 + "Köln,b\n"
    for encoding in ("cp1252", "utf-8"):
        assert read(text.encode(encoding)).features["town"].iloc[-1] == "Köln"


@pytest.mark.parametrize("word", ["é", "±2°", "€", "×÷¤§", "Ærø", "naïve’s", "½", "µ"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_odd_word_keeps_its_letters(read, word, encoding):
    assert list(read(one_column([word, "w"]).encode(encoding), categorical=["x"]).features["x"]) == [
        word,
        "w",
    ]


def test_a_letter_cut_by_the_sample_is_still_utf8(read, monkeypatch):
    monkeypatch.setattr(formats, "_START_BYTES", CLEAN.encode().rindex("è".encode()) + 1)
    assert_clean(read(CLEAN))


def test_a_class_given_as_the_target_does_not_make_a_header(read):
    with pytest.raises(InputError, match="Give a position from 1 to 4"):
        read(text_of(ROWS), "cat")
    assert list(read("age,smoker\n30,smoker\n40,no\n50,smoker\n", "smoker").features) == ["age"]


def test_runs_of_spaces_and_a_tab(read):
    reading = read("".join(f'{i}.5   8   {i % 2}\t"ford {i % 3}"\n' for i in range(9)), 3)
    assert reading.features.iloc[4].tolist() == [4.5, 8, "ford 1"]


def test_rs_backslash_before_a_quote(read):
    reading = read('"x" "class"\n"1" "a \\"b\\" c" "u"\n"2" "d" "v"\n')
    assert list(reading.features["x"]) == ['a "b" c', "d"]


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
    with pytest.raises(InputError, match="`header=True` or `header=False`"):
        read(text, 4)
    assert (
        list(read(text, 4, header=True).features) == list(read(text).features) == ["country", "2019", "2020"]
    )


def test_a_doubtful_second_row_is_asked_about(read):
    text = text_of([HEADER, ["How tall?", "Where?", "Do you smoke?", "Which pet?"], *ROWS])
    with pytest.raises(InputError, match="`header_rows=2`"):
        read(text)
    assert_clean(read(text, header_rows=2))
    assert len(read(text, header_rows=1).labels) == 31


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
    "`encoding`": b"a,class\n\x81\x8d,x\n",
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
            assert len(reading.features) + sum(reading.report.set_aside.values()) == reading.report.rows_read
    assert outcomes == {"read", "refused"}


def test_a_header_over_new_rows_for_a_model_without_one(tmp_path):
    (train := tmp_path / "train.data").write_text(text_of(ROWS), encoding="utf-8")
    (new := tmp_path / "new.csv").write_text(CLEAN, encoding="utf-8")
    fit(train, 4, model := tmp_path / "model.json", learner="tree", folds=0)
    with pytest.raises(InputError, match="`skip_rows=1`"):
        write_predictions(model, new, tmp_path / "out.csv")
    assert write_predictions(model, new, tmp_path / "out.csv", skip_rows=1).rows == 30


def turk_results(keywords, n_full=0):
    """Mechanical Turk leaves out the last two cells of a row until someone fills them."""
    lines = ['"Keywords","WorkTime","class","Approve","Reject"']
    lines += [f'{keywords},"{i * i % 17}","{"ab"[i % 2]}"' + ',"x",""' * (i < n_full) for i in range(30)]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("keywords", ['"photo; tag"', '"a|b;c\td"', "photo;tag", "photo"])
@pytest.mark.parametrize("n_full", [0, 4])
def test_rows_that_end_before_the_header_are_read_as_by_pandas(read, keywords, n_full):
    text = turk_results(keywords, n_full)
    reading, expected = read(text), pd.read_csv(io.StringIO(text))
    assert list(reading.labels) == list(expected.pop("class"))
    assert_frame_equal(
        reading.features.astype(object).reset_index(drop=True),
        expected.dropna(axis=1, how="all").astype(object),
    )
    assert "Most rows end before 'Approve', 'Reject'" in remarks(reading)


def test_a_long_first_row_must_be_known_for_the_header(read):
    with pytest.raises(InputError, match="pass `header=True`"):
        read(turk_results("photo"), 3)
    assert len(read(turk_results("photo"), 3, header=True).labels) == 30
    with pytest.raises(InputError, match="put quotes around it"):
        read("class body weight\n" + "a 1\nb 2\n" * 5)


@pytest.mark.parametrize("cell", [r'"5\" pipe"', r'"pipe of 5\""', r'"a \"b\", c"'])
@pytest.mark.parametrize("row", [2, 400])
def test_a_backslash_before_a_quote_is_named(read, cell, row):
    lines = ["item,class", *['"tap",a', '"hose",b'] * 250]
    lines[row] = f"{cell},a"
    with pytest.raises(InputError, match=f"Line {row + 1} has a backslash before a quote"):
        read("\n".join(lines))


def test_backslashes_in_valid_csv_are_kept(read):
    cells, stream = ["C:\\data\\", 'say \\"hi\\"', '{"a": "\\\\", "b": 1}'] * 2, io.StringIO()
    csv.writer(stream, quoting=csv.QUOTE_ALL).writerows([["x", "class"], *zip(cells, "ababab", strict=True)])
    assert list(read(stream.getvalue()).features["x"]) == cells


@pytest.mark.parametrize(
    "lines", ["-1 1:3.7 2:1\n+1 1:0.5 2:12\n", "# made by hand\n1 qid:3 7:1e-3 # one\n0\n2,3 4:1 9:1\n"]
)
def test_libsvm_is_named(read, lines):
    with pytest.raises(InputError, match="LIBSVM"):
        read(lines * 10, 1)
    assert read("1 9:30\n0 14:05\n" * 10, 1, header=False).report.kinds == {"column2": "time"}


def test_oranges_types_and_roles_are_applied(read):
    head = [
        ["code", "outcome", "n", "x", "class"],
        ["d", "d", "c", "c", "d"],
        ["", "meta", "weight", "", "class"],
    ]
    text = text_of(
        [*head, *([str(i % 3), "uv"[i % 2], "2", f"{i % 7}", "ab"[i % 2]] for i in range(20))], "\t"
    )
    reading = read(text)
    assert reading.report.kinds == {"code": "categorical", "x": "numeric"}
    assert reading.weights.tolist() == [2] * 20
    reading = read(text, keep=["outcome", "n"], numeric=["code"])
    assert reading.report.kinds == {
        "code": "numeric",
        "outcome": "categorical",
        "n": "numeric",
        "x": "numeric",
    }
    assert reading.weights is None


STRAY = {
    "the header again": SAME["two files joined"],
    "totals": CLEAN + "Total,,,30\n",
}


@pytest.mark.parametrize("block_bytes", [200, 2**20])
@pytest.mark.parametrize("reason", STRAY)
def test_new_rows_are_set_aside_as_in_training(monkeypatch, reason, block_bytes):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block_bytes)
    write("clean.csv", CLEAN)
    write("stray.csv", STRAY[reason])
    command("fit stray.csv --target class --learner tree --folds 0 --out m.json")
    note = f"Set aside 1 row: {reason}."
    predicted = command("predict m.json stray.csv")
    assert predicted.stdout == command("predict m.json clean.csv").stdout and note in predicted.stderr
    scores = evaluate("m.json", "stray.csv")
    assert scores.notes == [note] and len(scores.answers.rows) == len(ROWS)
    assert list(predict("m.json", pd.read_csv("stray.csv")).index) == [
        row for row in range(31) if row != (30 if reason == "totals" else 9)
    ]


@pytest.mark.parametrize("options", [{"index": True}, {"index": False, "quoting": csv.QUOTE_ALL}])
def test_joined_files_with_an_index_or_quotes(read, options):
    part = pd.DataFrame(ROWS, columns=HEADER).to_csv(**options).encode("utf-8-sig")
    assert read(part + part).report.set_aside == {"the header again": 1}


def test_a_known_category_is_no_header_and_no_total():
    write("train.csv", "cover,class\n" + "total,a\ncover,b\nnone,b\n" * 5)
    fit("train.csv", "class", "m.json", learner="tree", folds=0)
    assert list(predict("m.json", pd.DataFrame({"cover": ["cover", "total"]}))["prediction"]) == ["b", "a"]


def test_a_faulty_row_is_counted_with_those_set_aside():
    write("train.csv", CLEAN)
    write("new.csv", SAME["two files joined"] + "tall,Köln,no,cat\n")
    fit("train.csv", "class", "m.json", learner="tree", folds=0)
    with pytest.raises(InputError, match="Row 32 has 'tall'"):
        predict("m.json", "new.csv")
