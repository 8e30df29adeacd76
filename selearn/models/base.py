"""What every fitted model can do."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from selearn.data.schema import Schema

if TYPE_CHECKING:
    from selearn.models.rules import RuleSet


class Model(ABC):
    """`rows` is always a float64 (rows, columns) array of cells encoded by `schema`."""

    schema: Schema
    complete: bool = True  # false if a budget stopped the search
    nodes_explored: int = 0  # by an SE-tree search; what `max_nodes` bounds

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of leaves or rules."""

    @abstractmethod
    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Each row's class, as a position in `schema.classes`."""

    @abstractmethod
    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        """Class probabilities whose first largest entry is the predicted class."""

    @abstractmethod
    def as_rules(self) -> "RuleSet":
        """The same model as rules that vote, for printing and explaining."""
