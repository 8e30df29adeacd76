"""A matrix of cells as kernels read it.

An array lies row by row and a data frame column by column. Numba would compile a kernel once for each, and
again for read-only ones, so kernels get the memory as it is, with the two steps.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import signed, unsigned
from selearn.kernels.compiler import step


class Cells(NamedTuple):
    values: np.ndarray
    row_step: int
    column_step: int
    n_columns: int


def cells_of(rows: np.ndarray) -> Cells:
    """Copies nothing if `rows` is float64, and contiguous in either order."""
    rows = rows.astype(np.float64, copy=False)
    if rows.strides[0] < rows.strides[1]:
        cells = Cells(rows.ravel("F"), 1, len(rows), rows.shape[1])
    else:
        cells = Cells(rows.ravel("C"), rows.shape[1], 1, rows.shape[1])
    cells.values.setflags(write=False)
    return cells


@step
def cell_at(cells: Cells, row: int, column: int) -> float:
    return cells.values[unsigned(signed(row) * cells.row_step + signed(column) * cells.column_step)]
