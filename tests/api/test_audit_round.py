"""The review file: it holds the audit, survives a reviewer's spreadsheet, and never loses a verdict."""

import re
import signal
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
from audited_tables import answer, claims, read_workbook, sheet
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from openpyxl.worksheet.table import Table

import selearn
from selearn import InputError, WorkError

TABLE, TRUTH = claims()
both_formats = pytest.mark.parametrize("review", ["r.xlsx", "r.csv"])


@pytest.fixture(autouse=True)
def in_a_folder_with_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)


def audit(review="r.csv", rows=30, data="t.csv", **options):
    return selearn.audit(data, "y", review, rows=rows, jobs=1, **options)


def answered(review="r.csv", most=None, **options):
    audit(review, **options)
    answer(review, TRUTH, most)
    return sheet(review)


def refusal(lines, **options):
    lines.to_csv("r.csv", index=False)
    before = Path("r.csv").read_bytes()
    with pytest.raises(InputError) as caught:
        audit(**options)
    assert Path("r.csv").read_bytes() == before
    return str(caught.value)


@both_formats
def test_the_file_holds_the_audit_and_its_options(review):
    reading = selearn.read_table("t.csv", "y")
    twin = selearn.Audit(reading.features, reading.labels, by="clerk", random_state=5, sample_share=0.5)
    for options in {"by": "clerk", "seed": 5, "sample_share": 0.5}, {}, {}:
        audit(review, **options)
        batch = twin.next_batch(30)
        assert sheet(review)["row"][-30:].astype(int).tolist() == batch.index.tolist()
        assert sheet(review)["suggestion"][-30:].tolist() == batch["prediction"].tolist()
        answer(review, TRUTH)
        twin.record(TRUTH[batch.index])
    findings = audit(review, 0).findings
    assert findings.remaining == pytest.approx(twin.remaining) and findings.found == twin.found
    assert findings.true_error == pytest.approx(twin.true_error)


@both_formats
def test_a_first_batch_shows_the_rows_and_not_the_sample(review):
    audit(review)
    lines = sheet(review)
    assert list(lines) == [
        "row",
        "label",
        "suggestion",
        "verdict",
        "reasons",
        "amount",
        "age",
        "clerk",
        "batch",
        "key",
    ]
    own = TABLE.iloc[lines["row"].astype(int) - 1]
    assert lines["label"].tolist() == own["y"].tolist() and (lines["verdict"] == "").all()
    assert lines["age"].astype(float).tolist() == own["age"].tolist()
    assert lines["key"].str.len().nunique() == 1
    assert all(len({key[at : at + 6] for key in lines["key"]}) == 30 for at in range(3, 90, 6))


@both_formats
def test_no_batch_is_added_without_an_answer_or_for_no_rows(review):
    answered(review)
    before = Path(review).read_bytes()
    assert audit(review, 0).n_added == 0 and Path(review).read_bytes() == before
    first, before = audit(review), Path(review).read_bytes()
    again = audit(review)
    assert (first.n_added, again.n_added) == (30, 0) and Path(review).read_bytes() == before
    assert repr(again.findings) == repr(first.findings)


def test_a_file_may_be_sorted_converted_respelt_and_annotated():
    lines = answered(most=20)
    expected = repr(audit(rows=0).findings)
    lines = lines.sort_values("age").assign(verdict=" " + lines["verdict"].str.upper(), note="seen; twice")
    lines = lines[lines.columns[::-1]].drop(columns="reasons").rename(columns=str.title)
    lines["Key"] = lines["Key"].str.upper()
    lines.to_csv("semicolons.csv", sep=";", index=False, encoding="utf-16")
    lines.to_excel("moved.xlsx", index=False, startrow=2, startcol=1)
    for review in "semicolons.csv", "moved.xlsx":
        assert repr(audit(review, 0).findings) == expected
        audit(review)
    text = pd.read_csv("semicolons.csv", sep=";", dtype=str, keep_default_na=False)
    book = read_workbook("moved.xlsx", skiprows=2, dtype=str, keep_default_na=False).iloc[:, 1:]
    for grown in text, book:
        assert len(grown) == 60 and list(grown) == list(lines)
        for name in "Row", "Verdict", "Note":
            assert grown[name][:30].str.strip().tolist() == lines[name].str.strip().tolist()


def test_a_workbook_is_ready_for_its_reviewer():
    answered("r.xlsx")
    audit("r.xlsx")
    book = openpyxl.load_workbook("r.xlsx")
    review = book.active
    (choices,) = review.data_validations.dataValidation
    guide, cells = choices.formula1.replace("$", "").split("!")
    assert [cell.value for (cell,) in book[guide.strip("'")][cells]] == ["approve", "refuse", "unsure"]
    assert str(choices.sqref) == "D2:D61" and not choices.showErrorMessage
    assert review.auto_filter.ref == "A1:J61" and review.sheet_view.pane.ySplit == 1
    assert [str(each.sqref) for each in review.conditional_formatting] == ["D2:D61"]
    assert review.sheet_view.selection[-1].activeCell == "D32"


def test_what_a_reviewer_added_to_a_workbook_stays():
    answered("r.xlsx")
    book = openpyxl.load_workbook("r.xlsx")
    review = book.active
    review["K1"], review["K2"], review["K3"] = "my note", "phoned them", "=F3*2"
    review["D2"].comment, review["A3"].fill = Comment("hard", "me"), PatternFill("solid", fgColor="FFFF0000")
    review.row_dimensions[4].hidden, review.auto_filter.ref = True, None
    review.add_table(Table(displayName="mine", ref="A1:K31"))
    book.create_sheet("mine", 0)["A1"] = "hours"
    book.save("r.xlsx")
    before = Path("r.xlsx").read_bytes()
    done = audit("r.xlsx")
    book = openpyxl.load_workbook("r.xlsx")
    review = book["review"]
    assert done.findings.n_checked == 30 and done.earlier_review.read_bytes() == before
    assert [review["K2"].value, review["K3"].value, book["mine"]["A1"].value] == [
        "phoned them",
        "=F3*2",
        "hours",
    ]
    assert review["D2"].comment.text == "hard" and review["A3"].fill.fgColor.rgb == "FFFF0000"
    assert review.tables["mine"].ref == "A1:K61" and review.auto_filter.ref is None


def test_a_verdict_that_is_a_formula_is_kept_as_its_result():
    lines = answered("plain.xlsx")
    with ZipFile("plain.xlsx") as plain, ZipFile("r.xlsx", "w") as computed:
        for name in plain.namelist():  # as a spreadsheet stores =B2, which openpyxl cannot write
            formula = f'<c r="D2" t="str"><f>B2</f><v>{lines["label"][0]}</v></c>'
            computed.writestr(name, re.sub(r'<c r="D2".*?</c>', formula, plain.read(name).decode()))
    assert openpyxl.load_workbook("r.xlsx").active["D2"].value == "=B2"
    audit("r.xlsx")
    assert sheet("r.xlsx")["verdict"][0] == lines["label"][0]


@both_formats
def test_users_text_stays_text(review):
    table, _ = claims(classes=("=1+1", "@b,c"))
    table = table.assign(**{"=A1": "=HYPERLINK(1)", "verdict": "#N/A", "code": "007", "bell": "a\x07"})
    table.to_csv("t.csv", index=False)
    audit(review)
    lines = sheet(review)
    answer(review, dict(zip(lines["row"].astype(int), lines["label"], strict=True)))  # by copying the cell
    done = audit(review, corrected="c.xlsx")
    assert (done.findings.n_checked, done.findings.found, done.findings.new_classes) == (30, 0, [])
    assert set(sheet(review)["code"]) == {"007"} and set(sheet(review)["verdict (table)"]) == {"#N/A"}
    if review == "r.csv":
        assert not re.search(r'(^|,)"?[=@]', Path(review).read_text(), re.MULTILINE)
    for path in Path().glob("*.xlsx"):
        kinds = {cell.data_type for page in openpyxl.load_workbook(path) for line in page for cell in line}
        assert kinds == {"s", "n"}


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("01", "02")])
def test_classes_that_a_spreadsheet_retypes_are_recognised(classes):
    table, truth = claims(classes=classes)
    table.to_csv("t.csv", index=False)
    audit("r.xlsx")
    answer("r.xlsx", truth.map(lambda label: int(label) if isinstance(label, str) else label))
    rows = sheet("r.xlsx")["row"].astype(int)
    assert audit("r.xlsx", 0).findings.found == sum(table["y"][row - 1] != truth[row] for row in rows) > 0


def test_unsure_leaves_a_row_open_and_a_new_class_is_remembered():
    lines = answered()
    lines.loc[:2, "verdict"] = "Unsure", "escalate", "refused"
    assert (
        f"Row {lines['row'][2]} has the verdict 'refused', which is no class. Did you mean 'refuse'?"
        in refusal(lines)
    )
    audit(new_classes="refused")
    findings = audit(rows=0).findings
    assert (findings.n_checked, findings.n_unsure, findings.new_classes) == (29, 1, ["escalate", "refused"])


def test_a_damaged_file_is_refused_with_its_row():
    lines = answered()
    row, other = lines["row"][4], lines["row"][5]
    changed = lambda name, text: lines.assign(**{name: lines[name].mask(lines["row"] == row, text)})
    opposite = {"approve": "refuse", "refuse": "approve"}
    assert f"Row {row}, and perhaps others, was deleted" in refusal(lines.drop(index=4))
    assert f"Row {row}, and perhaps others, was deleted or has lost" in refusal(changed("key", ""))
    assert f"The `key` of row {row} is damaged" in refusal(changed("key", lines["key"][4][:-9]))
    assert f"Row {row} has the `key` of row {other}" in refusal(changed("key", lines["key"][5]))
    assert f"Row {row} has the `label`" in refusal(changed("label", opposite[lines["label"][4]]))
    assert "format version 2" in refusal(changed("key", "v2-abc"))
    twice = pd.concat([lines, lines[4:5].assign(verdict=opposite[lines["verdict"][4]])])
    assert f"Row {row} has two verdicts" in refusal(twice)
    beyond = pd.concat([lines, pd.DataFrame({"row": ["301"], "verdict": ["refuse"]})])
    assert "The table has no row 301" in refusal(beyond)
    lines.to_csv("r.csv", index=False)
    audit()
    assert f"Row {row} comes from another round" in refusal(
        pd.concat([sheet("r.csv").drop(index=4), lines[4:5]])
    )


def test_a_changed_table_is_refused_with_its_row():
    lines = answered()
    listed = sorted(lines["row"].astype(int))
    unlisted = max(set(TRUTH.index) - set(listed))
    for rows, message in [
        ([listed[3]], f"Row {listed[3]} has changed"),
        ([unlisted], f"Row {unlisted} has changed"),
        (listed[5:7], f"Row {listed[5]} is the first of 2"),
    ]:
        TABLE.assign(age=TABLE["age"] + 0.1 * TRUTH.index.isin(rows)).to_csv("t.csv", index=False)
        assert message in refusal(lines)
    TABLE[:-1].to_csv("t.csv", index=False)
    assert "there are 299 rows, not 300" in refusal(lines)


def test_the_same_table_in_another_format_is_accepted():
    answered()
    expected = audit(rows=0).findings.remaining
    TABLE.to_parquet("t.parquet")
    TABLE.to_excel("t.xlsx", index=False)
    TABLE.to_csv("t.txt", index=False, sep=";", decimal=",")
    for data in "t.parquet", "t.xlsx", "t.txt":
        assert audit(rows=0, data=data).findings.remaining == pytest.approx(expected)


@both_formats
def test_a_plain_sheet_gives_a_count_only_as_a_random_sample(review):
    plain = TRUTH.sample(60, random_state=0).rename_axis("row").reset_index(name="verdict")
    (plain.to_csv if review == "r.csv" else plain.to_excel)(review, index=False)
    findings = audit(review, 0).findings
    assert (findings.remaining, findings.true_error, findings.n_volunteered) == (None, None, 60)
    sampled = audit(review, random_sample=True).findings
    assert sampled.remaining.low < sampled.remaining.high < 120 and not sampled.n_volunteered
    assert audit(review, 0).findings.remaining == sampled.remaining
    assert sheet(review)["verdict"].tolist() == plain["verdict"].tolist() + [""] * 30
    assert (sheet(review)["clerk"] != "").all()


def test_a_row_that_the_reviewer_adds_is_kept_outside_the_sample():
    lines = answered()
    row = min(set(TRUTH.index) - set(lines["row"].astype(int)))
    pd.concat([lines, pd.DataFrame({"row": [row], "verdict": [TRUTH[row]]})]).to_csv("r.csv", index=False)
    first = audit().findings
    assert (first.n_checked, first.n_volunteered) == (31, 1)
    assert repr(audit(random_sample=True).findings) == repr(first)


def test_a_file_that_is_no_review_is_never_touched():
    assert "This is not a review file" in refusal(TABLE, overwrite=True)
    with pytest.raises(InputError, match="is an input file"):
        audit("t.csv")


@both_formats
def test_a_save_during_the_round_is_not_overwritten(review):
    answered(review, most=10)
    with pytest.raises(WorkError, match="was saved while selearn was working"):
        audit(review, on_read=lambda _: answer(review, TRUTH))
    assert len(sheet(review)) == 30 and audit(review).findings.n_checked == 30


KILLED_WHILE_WRITING = """
import os, signal, selearn
def half_written(descriptor):
    os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
    os.kill(os.getpid(), signal.SIGKILL)
os.fsync = half_written
selearn.audit("t.csv", "y", "r.xlsx", rows=30)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_during_the_write_loses_no_verdict():
    answered("r.xlsx")
    before = Path("r.xlsx").read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING]).returncode == -signal.SIGKILL
    assert list(Path().glob(".*.r.xlsx")) and Path("r.xlsx").read_bytes() == before
    done = audit("r.xlsx")
    assert (done.findings.n_checked, done.n_added) == (30, 30)


@pytest.mark.parametrize("name", ["c.csv", "c.xlsx", "c.parquet"])
def test_the_corrected_table_differs_only_by_the_verdicts(name):
    table = TABLE.assign(id=[f"A{row:04}" for row in TRUTH.index], y=TABLE["y"].mask(TABLE.index == 2))
    table.to_parquet("t.parquet")
    rows = answered(data="t.parquet", drop="age")["row"].astype(int)
    audit(rows=0, data="t.parquet", corrected=name)
    is_checked = TRUTH.index.isin(rows)
    expected = table.assign(
        y=table["y"].mask(is_checked, TRUTH.to_numpy()),
        checked=["yes" if each else "no" for each in is_checked],
    )
    written = {"c.csv": pd.read_csv, "c.xlsx": read_workbook, "c.parquet": pd.read_parquet}[name](name)
    assert not expected["y"].equals(table["y"])
    pd.testing.assert_frame_equal(written, expected)


def test_the_corrected_table_keeps_its_spellings_and_replaces_nothing_of_the_users():
    TABLE.assign(note="-x; y").to_csv("t.csv", index=False, sep=";", decimal=",")
    audit(corrected="c.csv")
    original, written = (pd.read_csv(name, sep=";", dtype=str) for name in ("t.csv", "c.csv"))
    assert written.drop(columns="checked").equals(original)
    audit(corrected="c.csv")
    Path("c.csv").write_text("edited")
    for name, message in ("c.csv", "not replaced"), ("t.csv", "is an input"), ("r.csv", "both name"):
        with pytest.raises(InputError, match=message):
            audit(corrected=name, overwrite=name != "c.csv")


def test_a_review_file_of_format_1_opens():
    key = (
        "v1-es6kyttnp3rz3j4kdyetrlbo5st2k23fkkrwmlbit72lqfkribssindqntl7xaf"
        "sdgqbti5nxnz2lrhbwfu7uq3zuu4knnzt3uqlkf37t7kvyzbtlhlt6szhr4sb23qw"
    )
    Path("t.csv").write_text("size,colour,y\n1.5,red,a\n2,,b\n3,Blue,a\n4,red,b\n")
    Path("r.csv").write_text(f"row,verdict,key\n3,a,{key}\n")
    done = audit(rows=0)
    assert done.audit.has_count and done.findings.n_checked == 1 and list(done.findings.rates) == ["colour"]
