"""The training rows, ranked by how much the out-of-fold models doubt their labels."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from selearn.data.csv_writer import csv_header, csv_lines, number_cells, text_cells
from selearn.data.reading import Reading

if TYPE_CHECKING:
    from selearn.learners.label_noise.review import LabelReview

_COLUMNS = ("row", "label", "prediction", "doubt", "rules_against", "flagged")
_BLOCK_ROWS = 50_000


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
