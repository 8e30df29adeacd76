"""What `selearn audit` and `selearn fit` do with several raters."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from audited_tables import answer, sheet
from rated_tables import rated
from table_commands import command, write

import selearn

X, VOTES, TRUTH = rated(300)
WIDE = "wide.csv --raters r0,r1,r2,r3,r4"
LONG = "--target answer --item case --rater who"


@pytest.fixture(autouse=True)
def in_a_folder_with_the_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("wide.csv", X.join(VOTES))
    lines = X.join(VOTES).assign(case=[f"c{row}" for row in X.index])
    lines = lines.melt(["case", *X], var_name="who", value_name="answer")
    write("long.csv", lines)
    write("bare.csv", lines[["case", "who", "answer"]])


def said(line, status=0):
    return " ".join(command(line, status).output.split())


@pytest.mark.parametrize(
    ("data", "columns"), [(WIDE, X), (f"long.csv {LONG}", X), (f"bare.csv {LONG}", None)]
)
def test_the_corrected_table_has_the_combined_labels(data, columns):
    output = said(f"audit {data} --corrected out.csv --report page.html")
    assert "Krippendorff's alpha is 0." in output and "is not known" in output and "often says" in output
    written, combined = pd.read_csv("out.csv"), selearn.combine_labels(columns, VOTES)
    assert written["label"].tolist() == combined["label"].tolist()
    assert written["doubt"].tolist() == pytest.approx(combined["doubt"].tolist(), abs=1e-3)
    assert "r4" in Path("page.html").read_text(encoding="utf-8")


def test_a_fit_to_the_combined_table_is_refused_while_it_would_learn_from_the_votes():
    command(f"audit {WIDE} --corrected out.csv")
    for extra in ("", "--trusted checked", "--drop checked"):
        assert "give the label away" in said(f"fit out.csv --target label --out m.json {extra}", 2)
    dropped = " ".join(f"--drop {name}" for name in [*VOTES, "doubt", "checked"])
    command(f"fit out.csv --target label --out m.json --folds 0 {dropped}")


@pytest.mark.parametrize("data", [WIDE, f"bare.csv {LONG}"])
def test_the_sheet_shows_the_votes_and_verdicts_give_a_count(data):
    command(f"audit {data} --review r.csv --rows 40")
    for _, line in sheet("r.csv").iterrows():
        given = VOTES.iloc[int(line["row"]) - 1].dropna()
        assert all(word in line["raters' votes"] for word in [*given, *given.index])
    answer("r.csv", pd.Series(TRUTH, range(1, 301)))
    assert "90% interval" in said(f"audit {data} --review r.csv --rows 0 --corrected out.csv")
    checked = pd.read_csv("out.csv").query("checked == 'yes'")
    assert (
        len(checked) == 40 and (checked["label"] == TRUTH[checked.index]).all() and not checked["doubt"].any()
    )


def test_changed_votes_are_not_the_audited_table():
    command(f"audit bare.csv {LONG} --review r.csv --rows 5")
    lines = pd.read_csv("bare.csv")
    write("bare.csv", lines.assign(answer=lines["answer"].mask(lines["case"] == "c7", "fox")))
    assert "Row 8 has changed" in said(f"audit bare.csv {LONG} --review r.csv", 2)


def test_fit_learns_the_true_classes_and_claims_no_error():
    output = said(f"fit {WIDE} --out m.json --report page.html")
    assert "error against the true classes is not known" in output
    new, _, truth = rated(500, seed=1)
    assert np.mean(selearn.predict("m.json", new)["prediction"] != truth) < 0.2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"fit bare.csv {LONG} --out m.json", "needs columns"),
        (f"fit {WIDE} --out m.json --folds 3", "--folds does not go with --raters"),
        ("fit wide.csv --out m.json", "--target, or several with --raters"),
        ("audit wide.csv --target r0", "--review"),
    ],
)
def test_what_is_refused(line, message):
    assert message in said(line, 2)


def test_verdicts_expose_raters_who_share_their_mistakes():
    _, votes, truth = rated(600, (0.9, 0.6), gaps=0)
    audit = selearn.Audit(None, votes.assign(copy=votes["r1"], another=votes["r1"]))
    before = audit.raters.table["accuracy"]
    audit.record(pd.Series(truth)[:200], random_sample=True)
    after = audit.raters.table["accuracy"]
    assert before["r0"] < before["r1"]
    assert after["r0"] > after["r1"] + 0.1
    wrong = np.count_nonzero((audit.rows["label"] != truth)[200:])
    assert abs(audit.remaining.estimate - wrong) < 0.25 * wrong


def test_a_verdict_has_no_part_in_its_own_doubt_and_may_add_a_class():
    doubts = []
    for verdict in "cat", "dog":
        audit = selearn.Audit(None, VOTES)
        audit.record({0: verdict, 1: "zebra", 2: TRUTH[2]})
        doubts.append(audit._doubt[0])
    assert doubts[0] == pytest.approx(doubts[1], abs=1e-4)
    assert audit.combined["label"][1] == "zebra" and audit.findings().new_classes == ["zebra"]
