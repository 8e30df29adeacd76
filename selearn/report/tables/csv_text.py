"""CSV for spreadsheets, built a column at a time. Only cells that need quotes get them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.text import printable, spreadsheet_safe

# Semicolons and tabs too: some spreadsheets split there, and what follows could start a formula.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def text_cells(values: Iterable[Any], *, terminal: bool = False) -> pa.Array:
    texts = (spreadsheet_safe(printable(str(value)) if terminal else str(value)) for value in values)
    quoted = ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts]
    return pa.array(quoted, pa.string())


def number_cells(values: np.ndarray) -> pa.Array:
    return pa.array(values.round(6)).cast(pa.string())


def csv_lines(columns: Sequence[pa.Array]) -> bytes:
    """One line for each row of these columns, which come from `text_cells` and `number_cells`."""
    if not len(columns[0]):
        return b""
    lines = pc.binary_join_element_wise(*columns, ",")
    return (
        pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer().to_pybytes()
        + b"\n"
    )


def csv_header(names: Iterable[str], *, terminal: bool = False) -> bytes:
    return (",".join(text_cells(names, terminal=terminal).to_pylist()) + "\n").encode()
