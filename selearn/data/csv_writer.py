"""Writing CSV that is safe in a spreadsheet. Every CSV file that selearn writes is made here.

A caller spells each column with one of the `..._cells` functions, and `csv_lines` joins the columns in Arrow,
which is far faster than a loop over rows. Only cells that need quotes get them.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.text import printable, spreadsheet_safe

# Semicolons and tabs too: some spreadsheets split there, and what follows could start a formula.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def csv_header(names: Iterable[str], *, terminal: bool = False) -> bytes:
    return (",".join(text_cells(names, terminal=terminal).to_pylist()) + "\n").encode()


def csv_lines(columns: Sequence[pa.Array], separator: str = ",") -> bytes:
    """One line for each row of these columns of cells."""
    if not len(columns[0]):
        return b""
    lines = pc.binary_join_element_wise(*columns, separator)
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
    return b"".join([text.as_buffer(), b"\n"])


def text_cells(values: Iterable[Any], *, terminal: bool = False) -> pa.Array:
    """Users' text, which neither a spreadsheet nor, if asked, a terminal will obey."""
    return quoted_cells(
        spreadsheet_safe(printable(str(value)) if terminal else str(value)) for value in values
    )


def quoted_cells(texts: Iterable[str]) -> pa.Array:
    """Texts that are safe in a spreadsheet already."""
    quoted = ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts]
    return pa.array(quoted, pa.string())


def number_cells(values: np.ndarray) -> pa.Array:
    """Numbers without NaN, to six decimal places."""
    return pa.array(values.round(6)).cast(pa.string())


def significant_cells(values: np.ndarray, digits: int) -> pa.Array:
    """Numbers to this many significant digits. NaN is an empty cell."""
    texts = ["" if math.isnan(value) else f"{value:.{digits}g}" for value in values.tolist()]
    return pa.array(texts, pa.string())


def exact_cells(values: np.ndarray, *, whole: bool = False) -> pa.Array:
    """Numbers that read back as they are, or as integers if `whole`. Each distinct one is spelt only once."""
    codes, distinct = pd.factorize(values)
    numbers = distinct.astype(int) if whole else distinct
    return pa.array(["", *map(repr, numbers.tolist())], pa.string()).take(codes + 1)  # NaN has the code -1
