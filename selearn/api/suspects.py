"""The training rows, ranked by how much the out-of-fold models doubt their labels."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from selearn.api.outputs import header_of
from selearn.api.validation import Validation
from selearn.data.reading import Reading
from selearn.data.table import Table
from selearn.data.text import spreadsheet_safe
from selearn.report.tables.csv_text import csv_header, csv_lines, number_cells, text_cells

_COLUMNS = ("row", "label", "prediction", "doubt", "rules_against")
_BLOCK_ROWS = 50_000


def is_suspects_file(reading: Reading, path: Path) -> bool:
    """Not if it has a column that this table lacks, such as the user's own verdict on each row."""
    names, possible = header_of(path), _header(reading.conventions.columns)
    return names[: len(_COLUMNS)] == list(_COLUMNS) and set(names) <= set(map(spreadsheet_safe, possible))


def _header(identifiers: Iterable[str]) -> list[str]:
    return [*_COLUMNS, *(f"{name} (file)" if name in _COLUMNS else name for name in identifiers)]


def write_suspects(stream: BinaryIO, reading: Reading, table: Table, validation: Validation) -> None:
    """`row` counts the file's data rows from 1. The columns that were left out follow, to find it by."""
    identifiers, classes = reading.identifiers.fillna(""), text_cells(table.schema.classes)
    stream.write(csv_header(_header(identifiers)))
    ranking = np.argsort(validation.answers.label_probability, kind="stable")
    for start in range(0, len(ranking), _BLOCK_ROWS):
        rows = ranking[start : start + _BLOCK_ROWS]
        columns = [
            number_cells(identifiers.index[rows].to_numpy()),
            classes.take(table.labels[rows]),
            classes.take(validation.answers.predicted[rows]),
            number_cells(1 - validation.answers.label_probability[rows]),
            text_cells(validation.objections[rows]),
            *(text_cells(cells.tolist()) for _, cells in identifiers.iloc[rows].items()),
        ]
        stream.write(csv_lines(columns))
