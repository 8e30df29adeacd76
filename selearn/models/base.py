"""What every fitted model can do."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Protocol

from selearn.data.schema import Schema
from selearn.models.predictor import Predictor

if TYPE_CHECKING:  # checking a config imports this module, and must not wait for numba
    import numpy as np

    from selearn.models.rules import RuleSet


class Model(Predictor, Protocol):
    """Trees and ensembles derive from this. A `RuleSet` meets it without."""

    schema: Schema
    complete: bool = True  # false if a budget stopped the search
    nodes_explored: int = 0  # by an SE-tree search; what `max_nodes` bounds
    noise_matrix: "np.ndarray | None" = (
        None  # [true class, given label], if the learner allowed for label noise
    )

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of leaves or rules."""

    @abstractmethod
    def as_rules(self) -> "RuleSet":
        """The same model as rules that vote, for printing and explaining."""
