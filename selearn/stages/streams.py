"""A seed's random streams."""

from enum import IntEnum

import numpy as np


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

    def of(self, seed: int, *place: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value, *place])
