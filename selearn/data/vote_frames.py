"""Reading votes from a data frame, which has a column for each rater or a line for each answer."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from selearn.data.encoding import as_table, encode_labels, encode_table
from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.data.votes import Votes
from selearn.errors import InputError, suggest


def votes_by_column(frame: Any) -> Votes:
    """From a column for each rater, with gaps. Empty text is a gap too."""
    frame = pd.DataFrame(as_table(frame))
    if not frame.columns.is_unique:
        name = Counter(frame.columns).most_common(1)[0][0]
        raise InputError(f"more than one column is named {name!r}.", "votes")
    given = [_given(column) for _, column in frame.items()]
    if not any(len(rows) for rows, _ in given):
        raise InputError("there is no answer.", "votes")
    rows, values = map(np.concatenate, zip(*given, strict=True))
    raters = np.arange(len(given)).repeat([len(own) for own, _ in given])
    answers, classes = _encoded(values)
    return Votes.of_answers(len(frame), frame.columns.tolist(), classes, rows, raters, answers)


def votes_by_line(
    frame: Any, item: Any, rater: Any, answer: Any, items: pd.Index | None = None
) -> tuple[Votes, pd.Index]:
    """From a line for each answer, and the names of its three columns. It also gives each row's item.

    items: the rows, if they are not the frame's items in the order of their first lines.
    """
    frame = pd.DataFrame(as_table(frame))
    for key, name in {"item": item, "rater": rater, "answer": answer}.items():
        if name not in frame.columns:
            raise InputError(f"the votes have no column {name!r}. {suggest(name, frame.columns)}", key)
    if len({item, rater, answer}) < 3:
        raise InputError("`item`, `rater` and `answer` must name three different columns.")
    lines, values = _given(frame[answer])
    if not len(lines):
        raise InputError("there is no answer.", "votes")
    for key, name in {"item": item, "rater": rater}.items():
        if n_gaps := frame[name].iloc[lines].isna().sum():
            raise InputError(f"{name!r} has no value for {n_gaps:,} of the answers.", key)
    if items is None:
        items = pd.Index(frame[item].dropna().unique(), name=item)
    elif not items.is_unique:
        raise InputError("Answers find their rows by the index of X, but it has repeats.")
    if ((rows := items.get_indexer(frame[item].iloc[lines])) < 0).any():
        absent = frame[item].tolist()[lines[rows.argmin()]]
        raise InputError(f"the index of X has no {absent!r}. Use X.set_index({item!r}).", "item")
    raters, names = pd.factorize(frame[rater].iloc[lines], sort=True)
    answers, classes = _encoded(values)
    return Votes.of_answers(len(items), names.tolist(), classes, rows, raters, answers), items


def table_of_votes(X: Any, votes: Votes, categorical_features: Any = None) -> Table:
    """Its labels are the plurality's. If X is None, it has no columns."""
    if X is None:
        return Table(Schema((), votes.classes), [], votes.plurality(), votes=votes)
    if len(X := as_table(X)) != len(votes):
        raise InputError(f"X has {len(X):,} rows, but the votes have {len(votes):,}.")
    table = encode_table(X, np.zeros(len(X), int), categorical_features)
    schema = replace(table.schema, classes=votes.classes)
    return replace(table, schema=schema, labels=votes.plurality(), votes=votes)


def _given(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The positions that hold an answer, and those answers."""
    rows = np.flatnonzero(column.notna().to_numpy())
    values = column.iloc[rows].to_numpy(object)
    is_given = values != ""
    return rows[is_given], values[is_given]


def _encoded(values: np.ndarray) -> tuple[np.ndarray, tuple[Any, ...]]:
    """pandas makes floats of whole numbers beside a gap, so those are whole numbers again."""
    codes, found = pd.factorize(values)
    whole = [int(each) if isinstance(each, float) and each.is_integer() else each for each in found]
    if fractions := [each for each in whole if isinstance(each, float)]:
        raise InputError(f"{fractions[0]!r} is no class. Give text, whole numbers or booleans.", "votes")
    answers, classes = encode_labels(np.array(whole, object))
    for text, count in Counter(map(str, classes)).items():
        if count > 1:
            raise InputError(f"{text!r} occurs both as text and as a value. Give all one type.", "votes")
    return answers[codes], classes
