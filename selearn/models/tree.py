"""A fitted decision tree: a flat array of nodes, apart from what grew it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from selearn.data.schema import Schema
from selearn.kernels.cells import cells_of
from selearn.kernels.cover import ABOVE, AT_MOST, EQUAL, IN, IS_MISSING, NOT_IN
from selearn.kernels.nodes import ABSENT, BY_VALUE, CATEGORY_SET, IN_SET, NODE, THRESHOLD
from selearn.kernels.routes import DIGIT_BITS, FORK, LANES, ROUTE, find_stops, lay_routes
from selearn.models.base import Model
from selearn.models.category_sets import NO_SETS, CategorySets
from selearn.models.conditions import make_conditions
from selearn.models.paths import path_rules
from selearn.models.rules import RuleSet
from selearn.models.votes import shares
from selearn.models.voting import Delegated

BLOCK_ROWS = 8192  # enough to repay bringing a tree into the processor's cache, and few enough for Ctrl-C
_NUMERIC_OPERATORS = np.array([AT_MOST, ABOVE, IS_MISSING])  # by branch


@dataclass(eq=False, repr=False)
class Tree(Model):
    schema: Schema
    nodes: np.ndarray  # NODE; see kernels/nodes.py for the layout
    counts: np.ndarray  # (nodes, classes): the training rows at each node; int32, or float64 if weighted
    sets: CategorySets = NO_SETS  # what CATEGORY_SET splits point into

    @classmethod
    def from_links(
        cls, schema: Schema, counts: np.ndarray, parent: np.ndarray, branch: np.ndarray,
        column: np.ndarray, threshold: np.ndarray, label: np.ndarray, kind: np.ndarray | None = None,
        sets: CategorySets = NO_SETS,
    ) -> Self:  # fmt: skip
        """Fill in what follows from each node's parent and branch. Siblings must be adjacent and in order.

        Without `kind`, numeric columns split at a threshold and the others by value.
        """
        nodes = np.zeros(len(parent), NODE)
        nodes["parent"], nodes["branch"], nodes["label"] = parent, branch, label
        nodes["n_children"] = np.bincount(parent[1:], minlength=len(parent))
        is_split = nodes["n_children"] > 0
        nodes["column"] = np.where(is_split, column, 0)
        nodes["threshold"] = np.where(is_split, threshold, np.nan)
        if kind is None:
            kind = np.where(schema.is_numeric[nodes["column"]], THRESHOLD, BY_VALUE)
        nodes["kind"] = np.where(is_split, kind, BY_VALUE)
        eldest = np.flatnonzero(parent[1:] != parent[:-1]) + 1
        nodes["first_child"][parent[eldest]] = eldest
        counts = np.ascontiguousarray(counts, np.float64 if counts.dtype.kind == "f" else np.int32)
        return cls(schema, nodes, counts, sets)

    @property
    def is_leaf(self) -> np.ndarray:
        return self.nodes["n_children"] == 0

    @property
    def size(self) -> int:
        return len(self.nodes) - int(np.count_nonzero(self.nodes["n_children"]))

    @property
    def depth(self) -> int:
        depths = [0]
        for parent in self.nodes["parent"][1:].tolist():
            depths.append(depths[parent] + 1)
        return max(depths)

    def general_routes(self) -> np.ndarray:
        n_codes = self.schema.n_codes
        most_digits = (int(n_codes.max()).bit_length() - 1) // DIGIT_BITS + 1
        routes = np.empty(len(self.nodes) * most_digits, ROUTE)
        return routes[: lay_routes(self.nodes, n_codes, routes)]

    @cached_property
    def routes(self) -> np.ndarray:
        """As the smaller and faster FORK, if every split has just two sides."""
        nodes = self.nodes
        if len(self.schema.numeric_columns) < len(self.schema.columns) or (nodes["branch"] >= ABSENT).any():
            return self.general_routes()
        if (nodes["n_children"] == 1).any():  # only a given tree has such a node
            return self.general_routes()
        forks, is_leaf = np.empty(len(nodes), FORK), self.is_leaf
        forks["threshold"], forks["column"] = np.where(is_leaf, np.inf, nodes["threshold"]), nodes["column"]
        forks["first_child"] = np.where(is_leaf, np.arange(len(nodes)), nodes["first_child"])
        return forks

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """The node where each row stops: a leaf, or a node with no branch for it."""
        cells, reached = cells_of(rows), np.empty(len(rows), np.uint32)
        scratch = np.empty((3, LANES), np.uint32)
        for start in range(0, len(rows), BLOCK_ROWS):
            find_stops(self.routes, cells, start, reached[start : start + BLOCK_ROWS], scratch)
        return reached if len(self.routes) == len(self.nodes) else self.routes["node"][reached]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.nodes["label"][self.apply(rows)]

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        reached = self.apply(rows)
        return shares(self.counts[reached], self.nodes["label"][reached])

    def impurities(self, criterion: str) -> np.ndarray:
        """Each node's Gini index under `gini` and `chi_square`, and otherwise its entropy in bits."""
        share = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        if criterion in ("gini", "chi_square"):
            return 1 - (share * share).sum(axis=1)
        return -(share * np.log2(share, out=np.zeros_like(share), where=share > 0)).sum(axis=1)

    def gains(self, criterion: str) -> np.ndarray:
        """The impurity that each node's split removes, times the node's rows."""
        mass = self.impurities(criterion) * self.counts.sum(axis=1)
        left_over = np.bincount(self.nodes["parent"][1:], mass[1:], len(mass))
        return np.where(self.is_leaf, 0.0, np.maximum(mass - left_over, 0.0))

    def importances(self, criterion: str) -> np.ndarray:
        gained = np.bincount(self.nodes["column"], self.gains(criterion), len(self.schema.columns))
        return gained / (gained.sum() or 1.0)

    def branch_conditions(self) -> np.ndarray:
        """The condition that leads to each node after the root."""
        parent, branch = self.nodes["parent"][1:], self.nodes["branch"][1:]
        threshold = self.nodes["threshold"][parent]
        by_value = self.nodes["kind"][parent] == BY_VALUE
        operator = np.where(by_value, EQUAL, _NUMERIC_OPERATORS.take(branch, mode="clip"))
        value = np.where(by_value, branch, np.where(branch == ABSENT, np.inf, threshold))
        if self.sets.n_sets:
            on_set = self.nodes["kind"][parent] == CATEGORY_SET
            operator[on_set] = np.where(branch[on_set] == IN_SET, IN, NOT_IN)
        return make_conditions(self.nodes["column"][parent], operator, value)

    def as_rules(self) -> RuleSet:
        return self.rules_to(np.flatnonzero(self.is_leaf)).with_voting(Delegated(self))

    def rules_to(self, ends: np.ndarray, branches: np.ndarray | None = None) -> RuleSet:
        """The paths to these nodes, as rules for their classes, with other `branch_conditions` if given."""
        branches = self.branch_conditions() if branches is None else branches
        conditions, sets, starts, members = path_rules(self.nodes["parent"], branches, self.sets, ends)
        label = self.nodes["label"][ends]
        wide = np.promote_types(self.counts.dtype, np.int64)
        support, correct = self.counts[ends].sum(axis=1), self.counts[ends, label].astype(wide)
        weight, class_counts = np.ones(len(ends)), self.counts[0].astype(wide)
        return RuleSet(
            self.schema, conditions, starts, members, label, support, correct, weight, class_counts, sets
        )
