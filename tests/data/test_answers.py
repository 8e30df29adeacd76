from dataclasses import replace

import pandas as pd
import pytest
from rated_tables import rated

from selearn.data.read_options import ReadOptions
from selearn.data.reading import read_frame, read_table
from selearn.data.reading.formats import open_frame
from selearn.data.reading.training import read_source
from selearn.data.vote_frames import votes_by_column
from selearn.errors import InputError

LONG = {"item": "task", "rater": "worker_id"}


def read_text(tmp_path, text, target=None, **options):
    (path := tmp_path / "votes.csv").write_text(text)
    return read_table(path, target, **options)


def test_a_column_for_each_rater(tmp_path):
    text = "size,ann,bo\n1,cat,Cat\n2,,?\nsize,ann,bo\n3,dog,cat\n4,dog,fox\n,,\n5,,dog\n"
    reading = read_text(tmp_path, text, raters="ann,bo")
    table = reading.table()
    assert table.votes.texts() == [
        "cat (ann, bo)",
        "",
        "dog (ann); cat (bo)",
        "dog (ann); fox (bo)",
        "dog (bo)",
    ]
    assert table.schema.names == ["size"] and table.schema.classes == ("cat", "dog", "fox")
    remarks = " ".join(reading.report.remarks())
    assert "'fox' (by 'bo')" in remarks and "no answer for 1 row" in remarks


def test_lines_in_many_batches_give_the_same_table_as_columns():
    X, votes, _ = rated(60)
    lines = X.join(votes).rename_axis("task").reset_index().melt(["task", *X], var_name="worker_id")
    lines = lines.assign(seconds=range(len(lines)), x0=lines["x0"].where(lines["worker_id"] == "r3"))
    source = open_frame(lines)
    (whole,) = source.batches
    batches = ([cells[start : start + 25] for cells in whole] for start in range(0, len(lines), 25))
    reading = read_source(replace(source, batches=batches), "value", ReadOptions(**LONG))
    assert reading.votes.texts() == votes_by_column(votes).texts()
    assert reading.features.to_numpy() == pytest.approx(X.to_numpy())
    assert "differs" in reading.report.left_out["seconds"] and reading.groups is None


def test_three_columns_are_enough_and_a_second_answer_is_named(tmp_path):
    text = "task,worker_id,answer\np,Ann,1\np,Ann,0\np,Bo,1\nq,Bo,0\nq,Ann,0\nTotal,,2\n"
    reading = read_text(tmp_path, text, "answer", **LONG)
    assert reading.table().votes.tally().tolist() == [[0.5, 1.5], [2, 0]]
    assert any("'Ann' did for the row 'p'" in note for note in reading.report.notes)


def test_a_pattern_names_raters_and_clean_labels_add_their_classes():
    frame = pd.DataFrame({"x": [5, 3, 9], "r1": [1, 2, None], "r2": [2, 2, 1], "gold": [0, None, 1]})
    table = read_frame(frame, raters="r*", clean_target="gold").table()
    assert table.schema.classes == table.votes.classes == (0, 1, 2)
    assert table.votes.tally().tolist() == [[0, 1, 1], [0, 0, 2], [0, 1, 0]]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (None, {}, "Name the class column"),
        ("a", {"raters": "a,task"}, "takes the place"),
        (None, {"raters": "a,nobody"}, "no column 'nobody'"),
        ("a", {"item": "task"}, "both `item` and `rater`"),
        ("a", {"item": "gap", "rater": "worker_id"}, "'gap' is empty"),
        ("a", LONG | {"weight": "w"}, "differs between"),
    ],
)
def test_what_is_refused(tmp_path, target, options, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, "task,worker_id,a,w,gap\np,Ann,x,1,\np,Bo,y,2,g\n", target, **options)
