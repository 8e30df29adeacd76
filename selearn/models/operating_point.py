"""Where a two-class model draws the line between its classes."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class OperatingPoint:
    """A row gets the positive class if that class's probability is at least the threshold."""

    positive: int  # a position in the schema's two classes
    threshold: float


def decide(probabilities: np.ndarray, point: OperatingPoint | None) -> np.ndarray:
    """Each row's class. Without an operating point it is the most probable one."""
    if point is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, point.positive] >= point.threshold, point.positive, 1 - point.positive)
