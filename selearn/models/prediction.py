"""What anything that predicts can do, and where a two-class model draws the line between its classes.

Nothing here needs numba.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from selearn.models.grammar import Rule

NO_RULE = "no rule matches"


class Decision(NamedTuple):
    """What settles the class of a row on which no rule votes."""

    reason: str
    rule: Rule | None = None  # None if no one rule or node stands for it
    shares_row: bool = False  # whether the row does meet rules, but only in parts


class Predictor(Protocol):
    """All that a rule set asks of a model that answers for it.

    `rows` is always a float64 (rows, columns) array of encoded cells, and `row` is one of its rows.
    """

    @abstractmethod
    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Each row's class, as a position in `schema.classes`."""

    @abstractmethod
    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        """Class probabilities whose first largest entry is the predicted class."""

    @abstractmethod
    def how_rules_decide(self) -> str:
        """The sentences that tell a reader of the model's rules how they give a class."""

    @abstractmethod
    def decision(self, row: np.ndarray) -> Decision:
        """What decides when a row is left to this model because no rule votes on it."""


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
