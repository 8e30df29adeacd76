"""Models that vote: bagged trees or SE-trees, and forests."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from selearn.data.schema import Schema
from selearn.kernels.cells import cells_of
from selearn.kernels.routes import LANES, ROUTE, add_tree_votes
from selearn.models.base import Model
from selearn.models.category_sets import starts_of
from selearn.models.rules import RuleSet, join_rules
from selearn.models.tree import BLOCK_ROWS, Tree
from selearn.models.votes import shares, winners
from selearn.models.voting import Delegated


@dataclass(eq=False, repr=False)
class Ensemble(Model):
    """Each member has one vote."""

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

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """All trees' routes, their labels and their roots, so that one kernel call serves a row."""
        trees = [member for member in self.members if type(member) is Tree]
        if len(trees) < len(self.members):
            return None
        parts = [tree.routes for tree in trees]
        labels = [tree.nodes["label"] for tree in trees]
        if any(part.dtype == ROUTE for part in parts):
            parts = [tree.routes if tree.routes.dtype == ROUTE else tree.general_routes() for tree in trees]
            labels = [label[part["node"]] for label, part in zip(labels, parts, strict=True)]
        roots = starts_of(np.array([len(part) for part in parts]))
        routes = np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
        for tree, own in zip(trees, np.split(routes, roots[1:-1]), strict=True):
            tree.routes = own  # a view, so that they are held once
        return routes, np.concatenate(labels).astype(np.uint32), roots[:-1]

    def votes(self, rows: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(rows), len(self.schema.classes)))
        if self._packed is None:
            for member in self.members:
                votes[np.arange(len(rows)), member.predict(rows)] += 1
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
