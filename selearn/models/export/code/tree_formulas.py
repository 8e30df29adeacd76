"""Trees as formulas."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from selearn.data.schema import MISSING
from selearn.kernels.nodes import ABSENT, BY_VALUE, HIGH, LOW, THRESHOLD
from selearn.models.export.code.column_tests import column_tests
from selearn.models.export.code.expressions import (
    Among,
    Arithmetic,
    Bound,
    Call,
    Comparison,
    Junction,
    Missing,
    Named,
    Test,
    Value,
    choice,
    largest,
    summed,
    when,
)
from selearn.models.fractional_tree import TIE, FractionalTree
from selearn.models.tree import Tree


class TreeFormulas:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._tests = [Junction("and", ()), *column_tests(tree.schema, tree.branch_conditions(), tree.sets)]
        self._children = [
            range(first, first + n) for first, n in tree.nodes[["first_child", "n_children"]].tolist()
        ]

    def at_stop(self, values: np.ndarray) -> Value:
        """The value of the node where the row stops."""
        return self._walk(values.tolist(), values.tolist())

    def _walk(self, at_node: Sequence[Value], if_missing: Sequence[Value]) -> Value:
        """The largest branch comes last and needs no nesting, so choices nest at most log2(nodes) deep."""
        below = list(at_node)
        for node, (others, heaviest) in self._splits.items():
            branches = [
                (test, below[child] if child else (if_missing if is_missing else at_node)[node])
                for test, child, is_missing in others
            ]
            below[node] = choice(branches, below[heaviest] if heaviest else at_node[node])
        return below[0]

    @cached_property
    def _splits(self) -> dict[int, tuple[list[tuple[Test, int, bool]], int]]:
        """From the last split to the root: the other ways out of it, and its largest child. 0 is no child."""
        sizes, splits = [1] * len(self._children), {}
        for node in np.flatnonzero(~self._tree.is_leaf)[::-1].tolist():
            children = self._children[node]
            sizes[node] += sum(sizes[child] for child in children)
            heaviest = max(reversed(children), key=sizes.__getitem__)
            missing, rest = self._stops(node)
            if sizes[heaviest] == 1 and rest:  # which spares a list of all the categories
                heaviest, rest = 0, []
            others = [(self._tests[child], child, False) for child in children if child != heaviest]
            stops = [(test, 0, True) for test in missing] + [(test, 0, False) for test in rest]
            splits[node] = others + stops, heaviest
        return splits

    def _stops(self, node: int) -> tuple[list[Test], list[Test]]:
        """Tests for the rows that have no branch: those with a missing value, and the others."""
        threshold, column, kind = self._tree.nodes[["threshold", "column", "kind"]][node].item()
        children = self._children[node]
        branches = self._tree.nodes["branch"][children.start : children.stop].tolist()
        if kind == BY_VALUE:
            listed = tuple(sorted({MISSING, *branches}))
            return [Missing(column)] * (MISSING not in branches), [Among(column, listed, is_negated=True)]
        if kind != THRESHOLD:
            return [], []
        missing: list[Test] = [Missing(column)] * (ABSENT not in branches)
        if threshold == np.inf:
            return missing, [Missing(column, is_negated=True)] * (LOW not in branches)
        sides: dict[int, Test] = {LOW: Bound(column, "<=", threshold), HIGH: Bound(column, ">", threshold)}
        return missing, [test for branch, test in sides.items() if branch not in branches]


class FractionalFormulas(TreeFormulas):
    """For the rows that a J48 tree divides among its branches."""

    _tree: FractionalTree

    @cached_property
    def is_divided(self) -> Test:
        n_nodes = len(self._children)
        return Comparison(Named("divided", self._walk([0] * n_nodes, [1] * n_nodes)), "=", 1)

    @cached_property
    def mixed(self) -> list[Value]:
        """By class: the sum over a row's destinations of its share there, times the class's share there."""
        tree, columns = self._tree, self._tree.nodes["column"].tolist()
        terms: list[list[Value]] = [[] for _ in tree.schema.classes]
        pending: list[tuple[int, tuple[Value, ...]]] = [(0, (Call("float", 1),))]
        while pending:
            node, path = pending.pop()
            for child in self._children[node]:
                ways = [(Missing(columns[node]), tree.branch_shares[child].item()), (self._tests[child], 1)]
                pending.append((child, (*path, choice(ways, 0))))
            ends = (
                [(*path, when(test, 1)) for test in self._stops(node)[1]] if self._children[node] else [path]
            )
            for end in ends:
                for label in np.flatnonzero(tree.class_shares[node]).tolist():
                    product = Arithmetic("*", (*end, tree.class_shares[node, label].item()))
                    terms[label].append(when(self.is_divided, product))
        return [summed("share", own) for own in terms]

    @cached_property
    def label(self) -> Value:
        least = Arithmetic("*", (largest(self.mixed), 1 - TIE))
        branches = [(Comparison(share, ">=", least), label) for label, share in enumerate(self.mixed)]
        return when(
            self.is_divided, choice(branches, len(branches) - 1), self.at_stop(self._tree.nodes["label"])
        )
