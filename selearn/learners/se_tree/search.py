"""What the rule searches share: the space that they search, and running one under a budget."""

import time
from abc import ABC, abstractmethod

import numpy as np

from selearn.data.table import Table
from selearn.kernels.paths import Bitsets
from selearn.limits import MAX_RULES, check_limit
from selearn.models.rules import RuleSet

_WORDS_PER_CALL = 4_000_000  # some tens of milliseconds, so that Ctrl-C and the time limit are seen


class SearchSpace:
    def __init__(
        self, table: Table, bitsets: Bitsets, max_length: int | None, min_support: int | None
    ) -> None:
        self.table, self.bitsets, self.min_support = table, bitsets, min_support or 0
        # A kernel rule tests a categorical column once at most, and a numeric one twice.
        longest = len(table.schema.columns) + len(table.schema.numeric_columns)
        self.max_length = min(longest, max_length or longest)
        self.nodes_per_call = _WORDS_PER_CALL // (len(bitsets.training) + len(bitsets.masks) // 64 + 8) + 1

    def rules(
        self,
        starts: np.ndarray,
        members: np.ndarray,
        prediction: np.ndarray,
        support: np.ndarray,
        correct: np.ndarray,
    ) -> RuleSet:
        table, conditions, weight = self.table, self.bitsets.conditions, np.ones(len(prediction))
        return RuleSet(
            table.schema,
            conditions,
            starts,
            members,
            prediction,
            support,
            correct,
            weight,
            table.class_counts,
        )


class RuleSearch(ABC):
    """All state is in arrays that only whole kernel calls change, so a search can stop anywhere and go on."""

    def __init__(self, space: SearchSpace) -> None:
        self.space = space

    @property
    @abstractmethod
    def nodes_explored(self) -> int: ...

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def n_rules(self) -> int:
        """How many rules the search holds, or a bound on that."""

    @abstractmethod
    def advance(self, max_nodes: int) -> bool:
        """Search for a moment. False once `max_nodes` allows no more."""

    @abstractmethod
    def rules(self) -> RuleSet: ...

    def run(self, max_nodes: int, deadline: float) -> None:
        while not self.finished and time.monotonic() < deadline and self.advance(max_nodes):
            check_limit("Rules or open nodes", self.n_rules, MAX_RULES, "Lower max_nodes or max_length.")
