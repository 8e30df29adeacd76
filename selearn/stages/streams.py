"""A seed's random streams, and the random order in which other people's code gets rows."""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from selearn.data.table import Table


class Stream(IntEnum):
    """Each use of a seed has its own stream, so that changing one thing leaves the others as they were."""

    # From 1: numpy reads [seed, 0] as plain `seed`, which is what the learners draw from.
    TARGET = 1
    COLUMNS = 2
    SPLIT = 3
    NOISE = 4
    TEST_NOISE = 5
    SUBSET = 6
    FILTER = 7
    ORDER = 8
    TEST_ORDER = 9
    TRUSTED = 10

    def of(self, seed: int, *place: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value, *place])


def shuffled(table: Table, random: np.random.Generator) -> tuple[Table, np.ndarray]:
    """The rows in a random order, and `places`, such that `answers[places]` is in the table's order again.

    Rows that have times come in the order of time, and only those of one time are shuffled.

    A file is often sorted by its true class, and a generated problem's rows are sorted by their features.
    Code that got them in that order could read a row's true label from its neighbours.
    """
    order = random.permutation(len(table))
    if table.times is not None:
        order = order[np.argsort(table.times[order], kind="stable")]
    shown = table.take(order)
    if shown.groups is not None:  # their numbers follow the file's order too
        _, first_rows, groups = np.unique(shown.groups, return_index=True, return_inverse=True)
        shown = replace(shown, groups=first_rows.argsort().argsort()[groups])
    return shown, order.argsort()
