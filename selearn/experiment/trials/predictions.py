"""What a trial keeps of its predictions, and the bytes in which that travels and is stored."""

import hashlib
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from selearn.stages.metrics import Evaluation

_NOTHING = np.empty(0)


class Keep(IntEnum):
    """Each level holds those before it."""

    NOTHING = 0
    CLASSES = 1  # the true and the predicted class of each test row, for bias and variance
    EVERYTHING = 2


class Predictions(NamedTuple):
    """A row is a position in the trial's population, and a class is a position in its classes."""

    rows: np.ndarray  # the test rows, ascending
    truth: np.ndarray
    prediction: np.ndarray
    probabilities: np.ndarray = _NOTHING  # test row x class, flat; empty if the learner gives none
    changed_rows: np.ndarray = _NOTHING  # training rows whose label is wrong, or that the filter flagged
    changed_truth: np.ndarray = _NOTHING
    changed_label: np.ndarray = _NOTHING  # as the filter or the learner was given it
    changed_flagged: np.ndarray = _NOTHING
    # As in `Evaluation`, for the metrics of a filter. They are empty without one.
    mislabelled: np.ndarray = _NOTHING
    flagged: np.ndarray = _NOTHING
    scores: np.ndarray = _NOTHING

    def evaluation(self, classes: Sequence[Any], weights: np.ndarray | None) -> Evaluation:
        """What the trial's metrics were computed from. `weights` are those of all the rows that may test."""
        return Evaluation(
            classes=classes,
            truth=self.truth,
            prediction=self.prediction,
            probabilities=self.probabilities.reshape(-1, len(classes)) if len(self.probabilities) else None,
            weights=None if weights is None else weights[self.rows],
            mislabelled=self.mislabelled if len(self.mislabelled) else None,
            flagged=self.flagged if len(self.flagged) else None,
            scores=self.scores if len(self.scores) else None,
        )

    def to_bytes(self) -> bytes:
        is_test = np.zeros(self.rows[-1] + 1, dtype=bool)
        is_test[self.rows] = True
        arrays = zip((np.packbits(is_test), *self[1:]), _TYPES, strict=True)
        parts = [array.astype(dtype, copy=False).tobytes() for array, dtype in arrays]
        return b"".join([np.array(list(map(len, parts)), "<i8").tobytes(), *parts])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Predictions":
        sizes = np.frombuffer(data, "<i8", len(_TYPES))
        arrays, start = [], sizes.nbytes
        for size, dtype in zip(sizes.tolist(), _TYPES, strict=True):
            arrays.append(np.frombuffer(data, dtype, size // dtype.itemsize, start))
            start += size
        return cls(np.unpackbits(arrays[0]).view(bool).nonzero()[0], *arrays[1:])


# Of each field in turn. The test rows are stored as one bit for each row of the population.
_TYPES = [np.dtype(code) for code in ("u1", "<i2", "<i2", "<f8", "<i4", "<i2", "<i2", "?", "?", "?", "<f8")]


def checksum(data: bytes) -> int:
    """64 bits of a digest, as a number that SQLite can hold."""
    return int.from_bytes(hashlib.sha256(data).digest()[:8], signed=True)
