"""The table of category sets that trees' splits and rules' conditions point into."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np


class CategorySets(NamedTuple):
    """Set i is codes[starts[i]:starts[i + 1]], in ascending order.

    A set may hold the code of a missing value, but never that of an unseen one, which so goes with the rest.
    """

    starts: np.ndarray  # int64
    codes: np.ndarray  # int32

    @classmethod
    def of(cls, sets: Iterable[Iterable[int]]) -> "CategorySets":
        listed = [sorted(set(codes)) for codes in sets]
        sizes = np.array([len(codes) for codes in listed], np.int64)
        return cls(starts_of(sizes), np.fromiter(chain.from_iterable(listed), np.int32))

    @property
    def n_sets(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def codes_of(self, index: int) -> np.ndarray:
        return self.codes[self.starts[index] : self.starts[index + 1]]

    def take(self, indices: np.ndarray) -> "CategorySets":
        first, stop = self.starts[:-1][indices], self.starts[1:][indices]
        parts = [self.codes[start:end] for start, end in zip(first.tolist(), stop.tolist(), strict=True)]
        return CategorySets(starts_of(stop - first), np.concatenate([self.codes[:0], *parts]))

    def first_equal(self) -> np.ndarray:
        """For each set, the index of the first with the same codes. Digests spare a copy of every set."""
        codes, first = self.codes.data, dict[bytes, int]()
        keys = (sha256(codes[start:stop]).digest() for start, stop in pairwise(self.starts.tolist()))
        return np.fromiter((first.setdefault(key, i) for i, key in enumerate(keys)), np.int64, self.n_sets)


NO_SETS = CategorySets(np.zeros(1, np.int64), np.empty(0, np.int32))


def join_sets(tables: Sequence[CategorySets]) -> CategorySets:
    """The tables end to end."""
    sizes = np.concatenate([table.sizes for table in tables])
    return CategorySets(starts_of(sizes), np.concatenate([table.codes for table in tables]))


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where runs of these lengths start when laid end to end, and where the last one stops."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts
