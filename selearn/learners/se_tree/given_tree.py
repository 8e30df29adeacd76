"""Carrying a tree that was grown elsewhere over to a table's own columns, codes and classes."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from selearn.data.schema import MISSING, Column
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.kernels.nodes import ABSENT, HIGH, LOW
from selearn.models.tree import Tree


class GivenTree(NamedTuple):
    names: list[str] | None  # None if its columns are known only by position
    n_columns: int
    classes: tuple[Any, ...]
    counts: np.ndarray
    label: np.ndarray
    column: np.ndarray
    threshold: np.ndarray  # NaN where a node branches by value
    children: list[dict[Any, int]]  # by LOW, HIGH and ABSENT, or by value with None for missing


def as_given(tree: Tree, by_name: bool = True) -> GivenTree:
    nodes, schema = tree.nodes, tree.schema
    children: list[dict[Any, int]] = [{} for _ in nodes]
    for child, (parent, branch) in enumerate(nodes[["parent", "branch"]][1:].tolist(), 1):
        categories = schema.columns[nodes["column"][parent]].categories
        children[parent][branch if categories is None else (None, *categories)[branch]] = child
    names, splits = schema.names if by_name else None, (nodes["column"], nodes["threshold"])
    return GivenTree(names, len(schema.names), schema.classes, tree.counts, nodes["label"], *splits, children)


def carry_over(given: GivenTree, table: Table) -> Tree:
    """The same splits. Where several branches here lead to one given subtree, those with rows get a copy."""
    schema, column_of, class_of = table.schema, _match_columns(given, table), _match_classes(given, table)
    built: list[tuple[int, int, int]] = []  # the given node, the parent and the branch
    placed: set[int] = set()
    pending = deque([(0, -1, 0, np.arange(len(table)), dict[int, int]())])
    while pending:
        source, parent, branch, rows, settled = pending.popleft()
        branches: dict[int, int] = {}
        while given.children[source]:
            column = column_of[given.column[source]]
            branches = _branches(given, source, schema.columns[column])
            if settled.get(column) not in branches:
                break
            source, branches = branches[settled[column]], {}  # the path has already fixed this cell
        built.append((source, parent, branch))
        for branch, child in sorted(branches.items()):
            cells, numeric = table.columns[column][rows], schema.is_numeric[column]
            here = rows[
                (np.where(np.isnan(cells), ABSENT, cells > given.threshold[source]) if numeric else cells)
                == branch
            ]
            if len(here) or child not in placed:
                placed.add(child)
                fixes = {} if numeric and branch != ABSENT else {column: branch}
                pending.append((child, len(built) - 1, branch, here, settled | fixes))
    sources, parents, taken = np.array(built).T
    counts = np.zeros((len(built), len(schema.classes)), np.int32)
    counts[:, class_of] = given.counts[sources]
    columns = column_of[given.column[sources].astype(np.int64).clip(0)]
    thresholds = np.where(schema.is_numeric[columns], given.threshold[sources], np.nan)
    return Tree.from_links(
        schema, counts, parents, taken, columns, thresholds, class_of[given.label[sources]]
    )


def _branches(given: GivenTree, source: int, column: Column) -> dict[int, int]:
    """The given child for each branch that this column can take."""
    children, threshold = given.children[source], given.threshold[source]
    if column.categories is None:
        if math.isnan(threshold):
            raise InputError(
                f"primary_tree: it branches on each value of {column.name!r}. Add it to categorical_features."
            )
        return children
    if math.isnan(threshold):
        coded = {MISSING if value is None else column.code(value): child for value, child in children.items()}
        return {code: child for code, child in coded.items() if code != column.unseen}
    if any(isinstance(value, str) for value in column.categories):
        raise InputError(
            f"primary_tree: it compares {column.name!r} with a number, but that column holds text."
        )
    sides = {MISSING: ABSENT} | {
        code: HIGH if value > threshold else LOW for value, code in column.code_of.items()
    }
    return {code: children[side] for code, side in sides.items() if side in children}


def _match_columns(given: GivenTree, table: Table) -> np.ndarray:
    position = {name: i for i, name in enumerate(table.schema.names)}
    if given.names is None:
        if given.n_columns != len(position):
            raise InputError(
                f"primary_tree: it was fitted on {given.n_columns} columns, but X has {len(position)}."
            )
        return np.arange(given.n_columns)
    if absent := [name for name in given.names if name not in position]:
        raise InputError(f"primary_tree: it was fitted on the column {absent[0]!r}, which X lacks.")
    return np.array([position[name] for name in given.names])


def _match_classes(given: GivenTree, table: Table) -> np.ndarray:
    if absent := [label for label in given.classes if label not in table.schema.classes]:
        raise InputError(f"primary_tree: it predicts the class {absent[0]!r}, which y lacks.")
    return np.array([table.schema.classes.index(label) for label in given.classes])
