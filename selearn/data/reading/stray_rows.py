"""Rows among the data that are none: the header again, as in joined files, and a last row of totals.

Training and predicting set aside the same rows, and both count them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.reading.source import Source
from selearn.data.schema import Column
from selearn.data.values.stored import Cells, distinct
from selearn.data.values.words import looks_numeric

HEADER_AGAIN, TOTALS = "the header again", "totals"

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)
_AVERAGE = re.compile(r"(average|mean|median|mittelwert):?", re.IGNORECASE)
_FIRST_COLUMNS = 3


def holds(column: Cells, rows: np.ndarray, *spellings: str) -> np.ndarray:
    texts, codes = distinct(column.take(rows))
    return np.isin(codes, [texts.index(text) for text in spellings if text in texts])


def empty_rows(columns: Sequence[Cells], rows: np.ndarray) -> np.ndarray:
    for column in columns:
        if len(rows):
            rows = rows[holds(column, rows, "")]
    return rows


def repeated_headers(columns: Sequence[Cells], source: Source, position: int) -> np.ndarray:
    """The rows that have the column's name in the column at `position`, and in the first few."""
    names, cells = source.written_names, columns[position]
    if not source.header or not pa.types.is_string(cells.type):
        return np.empty(0, np.intp)
    # A quick first sieve. It leaves out accented letters, which have two spellings.
    part = max(re.findall("[!-~]+", names[position]), key=len, default="")
    rows = np.flatnonzero(pc.match_substring(cells, part).fill_null(False))
    for other in (position, *range(min(_FIRST_COLUMNS, len(columns)))):
        if len(rows):  # after a second file's byte-order mark, quotes stay in the cell
            rows = rows[holds(columns[other], rows, names[other], f'"{names[other]}"')]
    return rows


def totals(columns: Sequence[Cells], last_row: np.ndarray) -> np.ndarray:
    """The last row, if it alone starts with a word such as Total."""
    word = "".join(distinct(columns[0].take(last_row))[0])
    # "Average" may also be a grade, but then the row is filled like any other.
    sums_up = _TOTAL.fullmatch(word) or (
        _AVERAGE.fullmatch(word) and any(holds(column, last_row, "").any() for column in columns)
    )
    alone = sums_up and holds(columns[0], np.arange(len(columns[0])), word).sum() == 1
    return last_row if alone else last_row[:0]


def with_stray_rows(
    source: Source, features: Mapping[int, Column]
) -> Iterator[tuple[list[pa.Array], dict[str, np.ndarray]]]:
    """Each batch of new rows, and its stray rows by reason. `features` are a model's columns, by position.

    A row is not stray if training showed the words that would make it so.
    """
    unknown = [at for at, column in features.items() if not _is_value(source.written_names[at], column)]
    batches = (batch for batch in source.batches if len(batch[0]))
    for number, (batch, following) in enumerate(pairwise(chain(batches, [[]]))):
        stray = {HEADER_AGAIN: repeated_headers(batch, source, unknown[0])} if unknown else {}
        if not following and (number > 0 or len(batch[0]) > 1):  # a lone row sums nothing up
            last_row = totals(batch, _last_filled_row(batch))
            if len(last_row) and not (
                0 in features and _is_value(batch[0][last_row[0]].as_py(), features[0])
            ):
                stray[TOTALS] = np.setdiff1d(last_row, stray.get(HEADER_AGAIN, []))
        yield batch, {reason: rows for reason, rows in stray.items() if len(rows)}


def _is_value(text: str, column: Column) -> bool:
    if column.categories is None and column.levels is None:
        return looks_numeric(text)
    words = column if column.levels is None else column.unordered
    return words.new_code(text) != words.unseen


def _last_filled_row(batch: list[pa.Array]) -> np.ndarray:
    rows = np.arange(len(batch[0]))
    if len(empty_rows(batch, rows[-1:])):
        rows = np.setdiff1d(rows, empty_rows(batch, rows))
    return rows[-1:]
