"""The training rows, ranked by how much the out-of-fold models doubt their labels."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from selearn.api.outputs import header_of
from selearn.data.reading import Reading
from selearn.data.text import spreadsheet_safe
from selearn.report.tables.csv_text import csv_header, csv_lines, number_cells, text_cells

if TYPE_CHECKING:
    from selearn.learners.self_tuning.label_noise.review import LabelReview

_COLUMNS = ("row", "label", "prediction", "doubt", "rules_against", "flagged")
_BLOCK_ROWS = 50_000


def is_suspects_file(reading: Reading, path: Path) -> bool:
    """Not if it has a column that this table lacks, such as the user's own verdict on each row."""
    names, possible = header_of(path), _header(reading.conventions.columns)
    known = list(_COLUMNS[:-1])  # version 0.1.0 wrote no `flagged`
    return names[: len(known)] == known and set(names) <= set(map(spreadsheet_safe, possible))


def _header(identifiers: Iterable[str]) -> list[str]:
    return [*_COLUMNS, *(f"{name} (file)" if name in _COLUMNS else name for name in identifiers)]


def write_suspects(
    stream: BinaryIO, reading: Reading, labels: tuple[Any, ...], review: "LabelReview", objections: np.ndarray
) -> None:
    """`row` counts the file's data rows from 1. The columns that were left out follow, to find it by."""
    identifiers, classes = reading.identifiers.fillna(""), text_cells(labels)
    stream.write(csv_header(_header(identifiers)))
    ranking = np.argsort(-review.doubt, kind="stable")
    for start in range(0, len(ranking), _BLOCK_ROWS):
        rows = ranking[start : start + _BLOCK_ROWS]
        columns = [
            number_cells(identifiers.index[rows].to_numpy()),
            classes.take(review.labels[rows]),
            classes.take(review.prediction[rows]),
            number_cells(review.doubt[rows]),
            text_cells(objections[rows]),
            text_cells(["false", "true"]).take(review.flagged[rows].astype(int)),
            *(text_cells(cells.tolist()) for _, cells in identifiers.iloc[rows].items()),
        ]
        stream.write(csv_lines(columns))
