"""What a model needs in order to answer for a rule set, as its fallback."""

from typing import Protocol

import numpy as np


class Predictor(Protocol):
    """`rows` is always a float64 (rows, columns) array of encoded cells."""

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Each row's class, as a position in `schema.classes`."""

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        """Class probabilities whose first largest entry is the predicted class."""
