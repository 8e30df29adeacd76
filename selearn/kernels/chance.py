"""Random numbers from a state of one uint64 that the caller owns, so that threads cannot disturb a seed."""

import numpy as np

from selearn.kernels.bits import signed
from selearn.kernels.compiler import step


@step
def random_word(state: np.ndarray) -> np.uint64:
    """SplitMix64, all of whose bits are usable."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return scrambled(state[0])


@step
def scrambled(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@step
def random_below(state: np.ndarray, limit: int) -> int:
    return signed(((random_word(state) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@step
def random_share(state: np.ndarray) -> float:
    return signed(random_word(state) >> np.uint64(11)) * 2.0**-53
