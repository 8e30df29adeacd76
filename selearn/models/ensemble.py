"""Models that vote: bagged trees or SE-trees, and forests."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from selearn.data.schema import Schema
from selearn.kernels.matrix import cells_of
from selearn.kernels.route_layout import LAYOUTS
from selearn.kernels.routes import LANES, add_tree_votes, fill_outcomes
from selearn.models.base import Model
from selearn.models.prediction import Decision
from selearn.models.rules import RuleSet, join_rules
from selearn.models.tree import BLOCK_ROWS, Tree
from selearn.models.voting import Delegated, shares, winners


@dataclass(eq=False, repr=False)
class Ensemble(Model):
    """Each member has one vote: "hard" voting gives it to one class, and "soft" shares it by probability."""

    schema: Schema
    members: list[Model]
    class_counts: np.ndarray  # in training; they settle ties
    oob_error: float | None = None
    voting: Literal["soft", "hard"] = "hard"

    def __post_init__(self) -> None:
        self.complete = all(member.complete for member in self.members)
        self.nodes_explored = sum(member.nodes_explored for member in self.members)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_packed"}

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    @property
    def voters(self) -> list[Model]:
        return self.members

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None:
        """All trees' routes, outcomes, class counts and roots, so that one kernel call serves a row."""
        trees = [tree for tree in self.members if type(tree) is Tree and tree.counts.dtype == np.int32]
        if len(trees) < len(self.members):
            return None
        # Room that is never written to takes no memory.
        room = sum(tree.most_routes for tree in trees)
        routes = np.empty(room, LAYOUTS[max(tree.layout for tree in trees)])
        outcomes, roots = np.empty(room, np.int32), np.zeros(len(trees) + 1, np.int64)
        counts = np.empty((sum(len(tree.nodes) for tree in trees), len(self.schema.classes)), np.int32)
        first_node = 0
        for i, tree in enumerate(trees):
            node_of = np.ascontiguousarray(tree.lay_out(routes[roots[i] :]))
            roots[i + 1] = roots[i] + len(node_of)
            own_counts = counts[first_node : first_node + len(tree.nodes)]
            own_counts[:] = tree.counts
            tree.counts = own_counts  # a view, so that they are held once
            fill_outcomes(
                tree.nodes, own_counts, node_of, first_node, self.voting == "soft", outcomes[roots[i] :]
            )
            first_node += len(tree.nodes)
        return routes, outcomes, counts, roots[:-1]

    @property
    def is_packed(self) -> bool:
        return self._packed is not None

    def votes(self, rows: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(rows), len(self.schema.classes)))
        if self._packed is None:
            for member in self.members:
                votes += member_votes(member, rows, self.voting)
            return votes
        if len(self.members) * 4 >= rows.shape[1]:  # so many trees repay laying a frame out by rows
            rows = np.ascontiguousarray(rows)
        cells, scratch = cells_of(rows), np.empty((4, LANES), np.uint32)
        for start in range(0, len(rows), BLOCK_ROWS):
            add_tree_votes(*self._packed, cells, start, votes[start : start + BLOCK_ROWS], scratch)
        return votes

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return winners(self.votes(rows), self.class_counts)

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        votes = self.votes(rows)
        return shares(votes, winners(votes, self.class_counts))

    def as_rules(self) -> RuleSet:
        """The members' rules, each weighted by the members that have it, with its support in the first."""
        rules = join_rules([member.as_rules() for member in self.members]).merged()
        return replace(rules, class_counts=self.class_counts, voting=Delegated(self), complete=self.complete)

    def how_rules_decide(self) -> str:
        if self.voting == "hard":
            return "Each matching rule votes, with the number of members that have it as its weight."
        return "The members' probabilities are averaged. Weight is the number of members that have a rule."

    def decision(self, row: np.ndarray) -> Decision:
        if all(member.divides(row) for member in self.members):
            return Decision("a value is missing, so each tree shares the row among its leaves")
        return Decision("each member's fallback votes")


def member_votes(member: Model, rows: np.ndarray, voting: str) -> np.ndarray:
    if voting == "soft":
        return member.predict_proba(rows)
    return member.predict(rows)[:, None] == np.arange(len(member.schema.classes))
