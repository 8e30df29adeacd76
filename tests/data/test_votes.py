import numpy as np
import pandas as pd
import pytest
from rated_tables import rated

from selearn.data.vote_frames import table_of_votes, votes_by_column, votes_by_line
from selearn.errors import InputError


@pytest.mark.parametrize("rows", [np.array([7, 7, 0, 39]), np.arange(40) % 3 == 0, slice(5, 20)])
def test_taking_rows_is_reading_those_rows(rows):
    _, frame, _ = rated(40, gaps=0.6)
    assert votes_by_column(frame)[rows].texts() == votes_by_column(frame.iloc[rows]).texts()


def test_a_table_takes_its_votes_along():
    X, frame, _ = rated(40)
    taken = table_of_votes(X, votes_by_column(frame)).take(np.array([3, 1]))
    assert taken.votes.per_row.tolist() == frame.iloc[[3, 1]].count(axis=1).tolist()


def test_both_forms_give_the_same_votes():
    _, frame, _ = rated(40, gaps=0.6)
    lines = frame.reset_index().melt("index").sample(frac=1, random_state=0)
    votes, _ = votes_by_line(lines, "index", "variable", "value", frame.index)
    assert votes.texts() == votes_by_column(frame).texts()


def test_whole_numbers_beside_gaps_stay_whole():
    votes = votes_by_column(pd.DataFrame({"a": [1, 2], "b": [np.nan, 2.0], "c": pd.array([None, 1], "Int8")}))
    assert repr(votes.classes) == "(1, 2)"


def test_different_answers_share_a_vote_and_a_lone_class_is_named():
    lines = [
        ("p", "Ann", "cat"),
        ("p", "Ann", "dog"),
        ("p", "Bo", "cat"),
        ("p", "Bo", "cat"),
        ("q", "Bo", ""),
    ]
    votes, items = votes_by_line(pd.DataFrame(lines), 0, 1, 2)
    assert votes.tally().tolist() == [[1.5, 0.5], [0, 0]]
    twice, lone = votes.oddities(items)
    assert "In 1 case" in twice and "'Ann' did for the row 'p'" in twice
    assert "'dog' (by 'Ann')" in lone


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"a": [None]}, "no answer"), ({"a": [0.5]}, "0.5 is no class"), ({"a": [1], "b": ["1"]}, "text")],
)
def test_odd_votes_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        votes_by_column(pd.DataFrame(columns))
