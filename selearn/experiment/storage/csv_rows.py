"""Writing rows of results as CSV. Columns hold few distinct values, so each is spelt only once a block."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selearn.experiment.storage.results import cell_text

_BLOCK_ROWS = 2**16
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def write_rows(frame: pd.DataFrame, levels: Mapping[str, Sequence[Any]], path: Path) -> None:
    """Write a frame whose `levels` columns hold positions in those levels. NaN is an empty cell."""
    texts = {name: pa.array(_quoted(values), pa.string()) for name, values in levels.items()}
    columns = {str(name): column.to_numpy() for name, column in frame.items()}
    with path.open("wb") as file:
        file.write((",".join(_quoted(columns)) + "\n").encode())
        for start in range(0, len(frame), _BLOCK_ROWS):
            block = {name: cells[start : start + _BLOCK_ROWS] for name, cells in columns.items()}
            spelt = [
                texts[name].take(cells) if name in texts else _spelt(name, cells)
                for name, cells in block.items()
            ]
            lines = pc.binary_join_element_wise(*spelt, ",")
            file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
            file.write(b"\n")


def _spelt(name: str, cells: Any) -> pa.Array:
    codes, values = pd.factorize(cells)
    numbers = values.astype(int) if name == "size" else values
    return pa.array(["", *map(repr, numbers.tolist())], pa.string()).take(codes + 1)


def _quoted(values: Iterable[Any]) -> list[str]:
    texts = map(cell_text, values)
    return ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts]
