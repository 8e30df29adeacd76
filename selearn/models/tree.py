"""A fitted decision tree: a flat array of nodes, apart from what grew it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from selearn.data.schema import Schema
from selearn.kernels.cover import (
    ABOVE,
    ABOVE_OR_MISSING,
    AT_MOST,
    AT_MOST_OR_MISSING,
    EQUAL,
    IN,
    IS_MISSING,
    NOT_IN,
)
from selearn.kernels.matrix import cells_of
from selearn.kernels.nodes import (
    ABSENT,
    BY_VALUE,
    CATEGORY_SET,
    HIGH,
    IN_SET,
    LOW,
    MISSING_HIGH,
    MISSING_LOW,
    NODE,
    THRESHOLD,
)
from selearn.kernels.route_layout import (
    DIGIT_BITS,
    FORK,
    LAYOUTS,
    ROUTE,
    SPAN,
    fastest_layout,
    lay_forks,
    lay_mixed_forks,
    lay_routes,
)
from selearn.kernels.routes import LANES, find_stops
from selearn.models.base import Model
from selearn.models.conditions import NO_SETS, CategorySets, make_conditions, path_rules
from selearn.models.grammar import Rule
from selearn.models.prediction import Decision
from selearn.models.rules import RuleSet
from selearn.models.voting import Delegated, shares

BLOCK_ROWS = 8192  # enough to repay bringing a tree into the processor's cache, and few enough for Ctrl-C
_NUMERIC_OPERATORS = np.array([AT_MOST, ABOVE, IS_MISSING])  # by branch


class End(NamedTuple):
    """A node where a row, or a part of it, ends."""

    node: int
    share: float  # of the row
    remark: str  # words to put before the node's rule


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

    @property
    def layout(self) -> int:
        """The position in `LAYOUTS` of the fastest kind of route that can stand for every split."""
        if not (self.schema.numeric_columns or self.sets.n_sets):
            return len(LAYOUTS) - 1
        return fastest_layout(self.nodes, self.schema.n_codes)

    @cached_property
    def most_routes(self) -> int:
        most_digits = (max(self.schema.n_codes.tolist()).bit_length() - 1) // DIGIT_BITS + 1
        return len(self.nodes) + (len(self.nodes) + len(self.sets.codes)) * (most_digits - 1)

    def lay_out(self, routes: np.ndarray) -> np.ndarray:
        """Fill the start of an array of a `layout` that suits the tree, and return each route's node."""
        nodes = self.nodes
        if routes.dtype is ROUTE:
            spans = np.empty(self.most_routes, SPAN)
            return spans["node"][: lay_routes(nodes, *self.sets, self.schema.n_codes, routes, spans)]
        if routes.dtype is FORK:
            lay_forks(nodes, routes)
        else:
            lay_mixed_forks(nodes, *self.sets, routes)
        return np.arange(len(nodes), dtype=np.uint32)

    @cached_property
    def _routes(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Also each route's node, if there are more routes than nodes."""
        routes = np.empty(self.most_routes, LAYOUTS[self.layout])
        node_of = self.lay_out(routes)
        return routes[: len(node_of)], node_of.copy() if len(node_of) > len(self.nodes) else None

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """The node where each row stops: a leaf, or a node with no branch for it."""
        if len(self.nodes) == 1:
            return np.zeros(len(rows), np.uint32)
        (routes, node_of), cells = self._routes, cells_of(rows)
        reached, scratch = np.empty(len(rows), np.uint32), np.empty((3, LANES), np.uint32)
        for start in range(0, len(rows), BLOCK_ROWS):
            find_stops(routes, cells, start, reached[start : start + BLOCK_ROWS], scratch)
        return reached if node_of is None else node_of[reached]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.nodes["label"][self.apply(rows)]

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        reached = self.apply(rows)
        return shares(self.counts[reached], self.nodes["label"][reached])

    def counts_without_branch(self) -> np.ndarray:
        """The training rows that stop at each split, because they were too few for a branch of their own."""
        parents, n_nodes = self.nodes["parent"][1:], len(self.nodes)
        below = np.column_stack([np.bincount(parents, counts, n_nodes) for counts in self.counts[1:].T])
        return np.maximum(self.counts - below, 0) * ~self.is_leaf[:, None]

    def gains(self, criterion: str) -> np.ndarray:
        """The impurity that each node's split removes, times the node's rows."""
        mass = impurity_mass(self.counts, criterion)
        left_over = impurity_mass(self.counts_without_branch(), criterion)
        left_over += np.bincount(self.nodes["parent"][1:], mass[1:], len(mass))
        return np.where(self.is_leaf, 0.0, np.maximum(mass - left_over, 0.0))

    def importances(self, criterion: str) -> np.ndarray:
        gained = np.bincount(self.nodes["column"], self.gains(criterion), len(self.schema.columns))
        return gained / (gained.sum() or 1.0)

    def branch_conditions(self) -> np.ndarray:
        """The condition that leads to each node after the root."""
        parent, branch = self.nodes["parent"][1:], self.nodes["branch"][1:]
        threshold = self.nodes["threshold"][parent]
        kind = self.nodes["kind"][parent]
        by_value = kind == BY_VALUE
        operator = np.where(by_value, EQUAL, _NUMERIC_OPERATORS.take(branch, mode="clip"))
        value = np.where(by_value, branch, np.where(branch == ABSENT, np.inf, threshold))
        if kind.max(initial=0) > THRESHOLD:
            operator[(kind == MISSING_LOW) & (branch == LOW)] = AT_MOST_OR_MISSING
            operator[(kind == MISSING_HIGH) & (branch == HIGH)] = ABOVE_OR_MISSING
            on_set = kind == CATEGORY_SET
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

    def rule_to(self, node: int) -> Rule:
        """The path to one node, at a cost that does not grow with the tree."""
        if node not in self._rules_by_node:
            path = [node]
            while path[-1]:
                path.append(int(self.nodes["parent"][path[-1]]))
            path.reverse()
            nodes = self.nodes[path]
            nodes["parent"] = np.arange(-1, len(path) - 1)
            chain = Tree(self.schema, nodes, self.counts[path], self.sets)
            self._rules_by_node[node] = chain.rules_to(np.array([len(path) - 1]))[0]
        return self._rules_by_node[node]

    @cached_property
    def _rules_by_node(self) -> dict[int, Rule]:
        """Many rows stop at one node, whose rule is slow to find."""
        return {}

    def ends(self, row: np.ndarray) -> list[End]:
        node = int(self.apply(row[None])[0])
        return [End(node, 1.0, f"{self._no_branch(node)}: " if self.nodes["n_children"][node] else "")]

    def decision(self, row: np.ndarray) -> Decision:
        node = int(self.apply(row[None])[0])
        reason = self._no_branch(node) if self.nodes["n_children"][node] else "the tree's leaf decides"
        return Decision(reason, self.rule_to(node))

    def _no_branch(self, node: int) -> str:
        column = self.schema.names[self.nodes["column"][node]]
        return f"the tree has no branch for this value of {column}, so that node's class decides"

    def how_rules_decide(self) -> str:
        return "Each rule is a leaf. A row that reaches none gets the class of the node where it stops."


def impurity_mass(counts: np.ndarray, criterion: str) -> np.ndarray:
    """Each node's rows times its Gini index under `gini` and `chi_square`, and else its entropy in bits."""
    sizes = counts.sum(axis=1)
    share = counts / np.maximum(sizes[:, None], np.finfo(float).tiny)
    if criterion in ("gini", "chi_square"):
        return (1 - (share * share).sum(axis=1)) * sizes
    return -(share * np.log2(share, out=np.zeros_like(share), where=share > 0)).sum(axis=1) * sizes
