"""What `selearn audit` and `selearn fit --review` say and write."""

import re
from pathlib import Path

import numpy as np
import pytest
from audited_tables import answer, claims, sheet
from browser import MARKUP, browser_tab, needs_browser, opened_safely
from table_commands import command, write

import selearn

TABLE, TRUTH = claims(600)
AUDIT = "audit t.csv --target y --review r.csv --rows 80"
FIT = "fit t.csv --target y --review r.csv --out m.json"


@pytest.fixture(autouse=True)
def in_a_folder_with_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("t.csv", TABLE)


def said(line, status=0):
    return " ".join(command(line, status).output.split())


def review(n_batches=1, options="", truth=TRUTH):
    for _ in range(n_batches):
        command(f"{AUDIT} {options}")
        answer("r.csv", truth)


def test_a_round_says_what_was_found_what_remains_and_where():
    first = said(f"{AUDIT} --by clerk")
    assert (
        "is not known" in first and "interval" not in first and "Next, fill in each empty `verdict`" in first
    )
    assert "Left out 'clerk'" in first
    answer("r.csv", TRUTH)
    review()
    text, lines = said(AUDIT), sheet("r.csv")[:160]
    assert (
        f"Checking 160 of 600 rows has found {(lines['label'] != lines['verdict']).sum()} wrong labels"
        in text
    )
    assert re.search(r"more (may )?remain.*\(90% interval: \d+ to \d+\)", text)
    assert re.search(r"misses the true class of about [\d.]+% of new rows \(90% interval", text)
    assert re.search(r"Where labels are wrong most often [^=]* clerk = C", text) and "By clerk" in text
    assert "Batch 3, of 80 rows, should find" in text
    assert "no rows were added" in said(AUDIT)


def test_without_a_sample_no_count_is_given():
    review(options="--sample-share 0")
    text = said(AUDIT)
    assert (
        "is not known" in text
        and "With --sample-share 0, no row is sampled" in text
        and "interval" not in text
    )


def test_by_does_not_group_the_rows():
    write("t.csv", TABLE.assign(clerk_id=np.arange(600) % 40 + 1000))
    assert "40 groups" in said("audit t.csv --target y --review other.csv")
    assert "groups" not in said(f"{AUDIT} --by clerk_id")


def test_trusted_rows_are_not_asked_about():
    write("t.csv", TABLE.assign(sure=np.arange(600) < 300))
    assert "300 trusted rows" in said(f"{AUDIT} --trusted sure")
    assert sheet("r.csv")["row"].astype(int).min() > 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by clerc", "--by: there is no column 'clerc'. Did you mean 'clerk'?"),
        ("--by y", "--by: 'y' is the target"),
        ("--sample-share 25", "--sample-share: got 25.0; give a share from 0 to 1"),
        ("--rows 0", "--review: there is no review file r.csv"),
        ("--review r.ods", "--review: r.ods must end in .xlsx or .csv"),
        ("--corrected c.json", "--corrected: c.json must end in"),
        ("--report r.pdf", "--report: it is a web page"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(options, message):
    assert message in said(f"{AUDIT} {options}", 2)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_a_misspelt_verdict_names_its_row_and_the_option():
    command(AUDIT)
    answer("r.csv", TRUTH.str[1:], most=1)
    for line in AUDIT, FIT:
        text = said(line, 2)
        assert f"r.csv: Row {sheet('r.csv')['row'][0]} has the verdict" in text and "--new-class" in text


@pytest.mark.parametrize("options", ["", "--max-rules 2", "--learner tree --set max_depth=2"])
def test_fit_learns_true_classes_where_labels_are_wrong_by_rule(options):
    # Nothing in these labels shows that every large claim was approved by mistake.
    table = TABLE.assign(y=np.where(TABLE["amount"].between(66, 84), "refuse", "approve"))
    write("t.csv", table)
    review(2, "--by clerk --sample-share 0.5")
    before, text = Path("r.csv").read_bytes(), said(f"{FIT} {options} --report f.html")
    new, truth = claims(1000, seed=1)
    model = selearn.load_model("m.json")
    assert list(model.feature_names_in_) == ["amount", "age"] and Path("r.csv").read_bytes() == before
    assert np.mean(model.predict(new[["amount", "age"]]) != truth) < 0.05  # the labels' own rule misses 15%
    assert "misses the true class of about" in text and "cross-validation" not in text
    assert (
        "misses the true class" in Path("f.html").read_text()
        and "not validated" not in Path("f.html").read_text()
    )
    scores = selearn.evaluate("m.json", "t.csv")
    assert scores.classes[scores.positive] == "refuse" and scores.overlap == "found"


def test_fit_reports_the_audits_error_and_follows_the_threshold():
    review()
    error = selearn.audit("t.csv", "y", "r.csv", rows=0).findings.true_error
    assert selearn.fit(TABLE, "y", review="r.csv").findings.true_error == pytest.approx(error)
    assert selearn.fit("t.csv", "y", review="r.csv", threshold=1e-6).findings.true_error.estimate > 0.5


def test_fit_gives_no_error_from_rows_that_were_picked_by_hand():
    write("r.csv", TRUTH[:100].rename_axis("row").reset_index(name="verdict"))
    text = said(FIT)
    assert "The error against the true classes is not known" in text and "interval" not in text
    assert "misses the true class of about" in said(f"{FIT} --random-sample")


@pytest.mark.parametrize("options", ["--suspects s.csv", "--label-noise auto", "--time age", "--folds 3"])
def test_fit_refuses_what_does_not_go_with_a_review(options):
    write("r.csv", "row,verdict\n1,refuse\n")
    assert f"{options.split()[0]} does not go with --review" in said(f"{FIT} {options}", 2)


def test_fit_needs_a_verdict():
    command(AUDIT)
    assert "has no verdict yet" in said(FIT, 2)


@needs_browser
def test_the_report_is_safe_fits_a_phone_and_plots_the_finds(tmp_path):
    table, truth = claims(600, classes=("approve", MARKUP))
    write("t.csv", table.replace("C", f"C {MARKUP}"))
    review(2, "--by clerk", truth)
    findings = selearn.audit("t.csv", "y", "r.csv", report="a.html").findings
    shown = " ".join(opened_safely(Path("a.html").read_bytes(), tmp_path).texts)
    assert (
        f"has found {findings.found} wrong labels" in shown and "checking at random would have found" in shown
    )
    with browser_tab(tmp_path) as tab:
        tab.open(tmp_path / "a.html", width=390)
        assert tab.value("document.documentElement.scrollWidth") <= 390
        assert tab.each(".wide", "e.scrollWidth <= e.clientWidth") == [True, True]
        chance, finds = tab.each("polyline", "[...e.points].map(point => 240 - point.y)")
    assert np.array(finds) / finds[-1] == pytest.approx(
        [y / findings.found for _, y in findings.progress], abs=0.01
    )
    assert chance[-1] / finds[-1] == pytest.approx(160 * findings.wrong_share / findings.found, abs=0.01)
