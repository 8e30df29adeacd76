"""Writing rows of results as CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from selearn.data.csv_writer import csv_header, csv_lines, exact_cells, quoted_cells
from selearn.experiment.storage.results import cell_text

_BLOCK_ROWS = 2**16


def write_rows(frame: pd.DataFrame, levels: Mapping[str, Sequence[Any]], path: Path) -> None:
    """Write a frame whose `levels` columns hold positions in those levels. NaN is an empty cell."""
    texts = {name: quoted_cells(map(cell_text, values)) for name, values in levels.items()}
    columns = {str(name): column.to_numpy() for name, column in frame.items()}
    with path.open("wb") as file:
        file.write(csv_header(columns))
        for start in range(0, len(frame), _BLOCK_ROWS):
            block = {name: values[start : start + _BLOCK_ROWS] for name, values in columns.items()}
            cells = [
                texts[name].take(values) if name in texts else exact_cells(values, whole=name == "size")
                for name, values in block.items()
            ]
            file.write(csv_lines(cells))
