"""The majority guess as a trial needs it.

Every run has this learner. As a tree of one leaf, it would make each worker of a study of other libraries'
classifiers import numba and load kernels, which takes half a second.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class MajorityGuess:
    class_totals: np.ndarray

    size = 1
    complete = True
    nodes_explored = 0

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return np.full(len(rows), self.class_totals.argmax())

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return np.tile(self.class_totals / self.class_totals.sum(), (len(rows), 1))
