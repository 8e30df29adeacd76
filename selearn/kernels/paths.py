"""The bitset steps that every rule search takes to extend a conjunction by one condition.

A path of conditions keeps two sets of rows. Its *cover* meets them all. Its *near misses* fail exactly one,
and would pass if that one were loosened a step or dropped. The near misses that fail a condition are its
*critical* rows: a pure rule is a kernel rule exactly when each condition has a critical row of another class.
Both sets only shrink as the path grows, so a condition that has lost those rows ends the whole branch.
"""

from typing import Any, NamedTuple

import numpy as np

from selearn.kernels.bits import ZERO
from selearn.kernels.compiler import step
from selearn.kernels.cover import ABOVE, AT_MOST


class Bitsets(NamedTuple):
    """A table as bitsets. Rows lie class by class, each in whole words, and known rules count as rows."""

    conditions: np.ndarray  # CONDITION
    masks: np.ndarray  # for each condition the rows that meet it, and last all rows
    looser: np.ndarray  # for each condition the mask of the next looser one, or the last mask
    class_starts: np.ndarray  # in words
    training: np.ndarray  # the bits that are training rows
    has_knowledge: bool


@step
def near_misses(near: Any, cover: Any, mask: Any, looser: Any) -> Any:
    """In one word or block: the near misses after the condition `mask` joins a path with this `cover`."""
    return (near & mask) | (cover & looser & ~mask)


@step
def critical(near: Any, mask: Any) -> Any:
    return near & ~mask


@step
def add_near_misses(
    out: np.ndarray, near: np.ndarray, cover: np.ndarray, mask: np.ndarray, looser: np.ndarray
) -> None:
    for w in range(len(out)):
        out[w] = near_misses(near[w], cover[w], mask[w], looser[w])


@step
def has_critical(near: np.ndarray, mask: np.ndarray) -> bool:
    found = ZERO
    for w in range(len(near)):
        found |= critical(near[w], mask[w])
    return found != ZERO


@step
def contradicts(bitsets: Bitsets, path: np.ndarray, last: int) -> bool:
    """Whether no value meets both path[last] and a condition before it.

    No row could, but a known rule that leaves the column open overlaps each of the two.
    """
    new = bitsets.conditions[path[last]]
    for i in range(last):
        old = bitsets.conditions[path[i]]
        if old.column != new.column or (old.operator == new.operator and AT_MOST <= new.operator <= ABOVE):
            continue
        floor, ceiling = (old, new) if old.operator == ABOVE else (new, old)
        if not (floor.operator == ABOVE and ceiling.operator == AT_MOST and floor.value < ceiling.value):
            return True
    return False
