"""Splits into training and test rows."""

from dataclasses import dataclass

import numpy as np

from selearn.stages.streams import Stream


@dataclass(frozen=True)
class Split:
    """One hold-out split if there is a `train_fraction`, and otherwise stratified folds."""

    train_fraction: float | None = None
    folds: int = 1

    def test_folds(self, labels: np.ndarray, seed: int) -> np.ndarray:
        """The fold in which each row is a test row, or -1 if it never is."""
        order = Stream.SPLIT.of(seed).permutation(len(labels))
        folds = np.zeros(len(labels), dtype=np.int32)
        if self.train_fraction is not None:
            folds[order[: round(self.train_fraction * len(labels))]] = -1
        else:
            by_class = order[np.argsort(labels[order], kind="stable")]
            folds[by_class] = np.arange(len(labels)) % self.folds
        return folds
