"""A hash of each row's cells, which puts rows in an order that does not depend on how they were listed."""

import numpy as np

from selearn.kernels.bits import unsigned
from selearn.kernels.chance import scrambled
from selearn.kernels.compiler import kernel


@kernel
def hash_rows(codes: np.ndarray, n_codes: np.ndarray, dense: np.ndarray, keys: np.ndarray) -> None:
    """`codes` is (columns, rows). Codes that no row has are skipped, so the schema has no say in the keys."""
    for column in range(len(codes)):
        cells = codes[column]
        for code in range(n_codes[column]):
            dense[code] = 0
        for row in range(len(keys)):
            dense[cells[row]] = 1
        for code in range(1, n_codes[column]):
            dense[code] += dense[code - 1]
        for row in range(len(keys)):
            keys[row] = scrambled(keys[row] + unsigned(dense[cells[row]]))
