"""What every fitted model can do.

Saving, exporting and explaining live apart from the models. Each chooses by the type of model in one place:
storage/records.py, export/formulas.py and explaining/explainer.py.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from selearn.data.schema import Schema
from selearn.models.prediction import Predictor

if TYPE_CHECKING:  # checking a config imports this module, and must not wait for numba
    from selearn.models.rules import RuleSet


class Model(Predictor, Protocol):
    """Trees, ensembles and boosted rules derive from this. A `RuleSet` meets it without."""

    schema: Schema
    complete: bool = True  # false if a budget stopped the search
    nodes_explored: int = 0  # by an SE-tree search; what `max_nodes` bounds
    noise_matrix: np.ndarray | None = None  # [true class, given label], if label noise was allowed for

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of leaves or rules."""

    @abstractmethod
    def as_rules(self) -> "RuleSet":
        """The same model as rules that vote, for printing and explaining."""

    @property
    def is_additive(self) -> bool:
        """Whether a class's score is a base plus the weights of the rules that a row meets."""
        return False

    @property
    def voters(self) -> Sequence["Model"]:
        """An ensemble's members. Any other model is its own only voter."""
        return [self]

    def divides(self, row: np.ndarray) -> bool:
        """Whether a missing value makes the model share this row among several leaves."""
        return False

    def leading_rules(self, most: int) -> "RuleSet":
        """Those of the first voter: merging all of a large forest's rules takes longer than growing it."""
        return self.voters[0].as_rules().leading_rules(most)

    def shown_rules(self, most: int) -> "RuleSet":
        """Those that a summary of the model lists: the leading ones, or all of a scorecard."""
        return self.leading_rules(most)
