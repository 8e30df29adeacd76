"""Drawing a bag of rows, in a way that does not depend on how the rows were listed."""

import numpy as np

from selearn.kernels.bits import unsigned
from selearn.kernels.chance import random_share, scrambled
from selearn.kernels.compiler import kernel
from selearn.kernels.splits import put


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


@kernel
def count_draws(
    ends: np.ndarray, guide: np.ndarray, n_draws: int, state: np.ndarray, draws: np.ndarray
) -> None:
    """Draw points from 0 to len(guide), and count each for the first unit whose end lies above it.

    guide[i] is that unit for the point i, from which the search takes a step or two (Chen and Asau, 1974).
    """
    for _ in range(n_draws):
        point = random_share(state) * len(guide)
        unit = guide[unsigned(point)]
        unit += ends[unsigned(unit)] <= point  # the first step is as likely as not, so it takes no jump
        while ends[unsigned(unit)] <= point:
            unit += 1
        draws[unsigned(unit)] += 1


@kernel
def list_entries(weights: np.ndarray, labels: np.ndarray, entries: np.ndarray) -> tuple[int, int]:
    """An entry for each row that has weight. Returns how many there are, and their total weight."""
    n_entries, total = 0, 0
    for row in range(len(weights)):
        put(entries, n_entries, row, labels[row], weights[row])
        n_entries += weights[row] > 0
        total += weights[row]
    return n_entries, total
