"""Carrying a tree that was grown elsewhere over to a table's own columns, codes and classes."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from selearn.data.schema import MISSING, Column
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.kernels.nodes import ABSENT, BY_VALUE, CATEGORY_SET, HIGH, IN_SET, LOW, REST, THRESHOLD
from selearn.models.conditions import CategorySets
from selearn.models.fractional_tree import FractionalTree
from selearn.models.tree import Tree


class GivenTree(NamedTuple):
    names: list[str] | None  # None if its columns are known only by position
    n_columns: int
    classes: tuple[Any, ...]
    counts: np.ndarray
    label: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    kind: np.ndarray  # of split
    children: list[dict[Any, int]]  # by branch, but for BY_VALUE by value, with None for missing
    sets: dict[int, list[Any]]  # the values of each node that splits on a set
    tree_type: type[Tree] = Tree


def as_given(tree: Tree, by_name: bool = True) -> GivenTree:
    nodes, schema = tree.nodes, tree.schema
    values = [(None, *(column.categories or ())) for column in schema.columns]  # by code
    column, threshold, kind = nodes["column"], nodes["threshold"], nodes["kind"]
    children: list[dict[Any, int]] = [{} for _ in nodes]
    for child, (parent, branch) in enumerate(nodes[["parent", "branch"]][1:].tolist(), 1):
        children[parent][values[column[parent]][branch] if kind[parent] == BY_VALUE else branch] = child
    sets = {
        node: [values[column[node]][code] for code in tree.sets.codes_of(int(threshold[node]))]
        for node in np.flatnonzero(kind == CATEGORY_SET).tolist()
    }
    return GivenTree(
        schema.names if by_name else None, len(schema.names), schema.classes, tree.counts, nodes["label"],
        column, threshold, kind, children, sets, type(tree),
    )  # fmt: skip


def carry_over(given: GivenTree, table: Table) -> Tree:
    """The same splits. Where several branches here lead to one given subtree, those with rows get a copy."""
    schema, column_of, class_of = table.schema, _match_columns(given, table), _match_classes(given, table)
    sets = {
        node: _codes(schema.columns[column_of[given.column[node]]], own) for node, own in given.sets.items()
    }
    built: list[tuple[int, int, int]] = []  # the given node, the parent and the branch
    placed: set[int] = set()
    pending = deque([(0, -1, 0, np.arange(len(table)), dict[int, int]())])
    while pending:
        source, parent, branch, rows, settled = pending.popleft()
        branches: dict[int, int] = {}
        while given.children[source]:
            column = column_of[given.column[source]]
            branches = _branches(given, source, schema.columns[column])
            # The path may have fixed this cell already, and the table may lack all of a set's values.
            only = settled.get(column) if source not in sets else None if sets[source] else REST
            if only not in branches:
                break
            source, branches = branches[only], {}
        built.append((source, parent, branch))
        if not branches:
            continue
        cells, numeric = table.columns[column][rows], schema.is_numeric[column]
        if source in sets:
            cells = np.where(np.isin(cells, sets[source]), IN_SET, REST)
        elif numeric:
            cells = np.where(np.isnan(cells), ABSENT, cells > given.threshold[source])
        for branch, child in sorted(branches.items()):
            here = rows[cells == branch]
            if len(here) or child not in placed or source in sets:
                placed.add(child)
                fixes = {} if source in sets or (numeric and branch != ABSENT) else {column: branch}
                pending.append((child, len(built) - 1, branch, here, settled | fixes))
    sources, parents, taken = np.array(built).T
    counts = np.zeros((len(built), len(schema.classes)), given.counts.dtype)
    counts[:, class_of] = given.counts[sources]
    columns, on_set = (
        column_of[given.column[sources].astype(np.int64).clip(0)],
        given.kind[sources] == CATEGORY_SET,
    )
    kinds = np.select([on_set, schema.is_numeric[columns]], [CATEGORY_SET, THRESHOLD], BY_VALUE)
    thresholds = np.select(
        [on_set, kinds == THRESHOLD], [on_set.cumsum() - 1, given.threshold[sources]], np.nan
    )
    return given.tree_type.from_links(
        schema, counts, parents, taken, columns, thresholds, class_of[given.label[sources]], kinds,
        CategorySets.of(sets[source] for source in sources[on_set].tolist()),
    )  # fmt: skip


def _branches(given: GivenTree, source: int, column: Column) -> dict[int, int]:
    """The given child for each branch that this column can take."""
    children, threshold, kind = given.children[source], given.threshold[source], given.kind[source]
    if column.categories is None:
        if kind != THRESHOLD:
            raise InputError(
                f"it branches on values of {column.name!r}. Add it to categorical_features.",
                key="primary_tree",
            )
        return children
    if kind == CATEGORY_SET:
        return children
    if kind == BY_VALUE:
        coded = {_code(column, value): child for value, child in children.items()}
        return {code: child for code, child in coded.items() if code != column.unseen}
    if any(isinstance(value, str) for value in column.categories):
        raise InputError(
            f"it compares {column.name!r} with a number, but that column holds text.", key="primary_tree"
        )
    if given.tree_type is FractionalTree:  # a branch for each value would change how it shares a row
        raise InputError(
            f"this J48 tree compares {column.name!r} with a number, but here that column is "
            "categorical. Take it out of categorical_features, or pass the tree unfitted.",
            key="primary_tree",
        )
    sides = {MISSING: ABSENT} | {
        code: HIGH if value > threshold else LOW for value, code in column.code_of.items()
    }
    return {code: children[side] for code, side in sides.items() if side in children}


def _code(column: Column, value: Any) -> int:
    return MISSING if value is None else column.code(value)


def _codes(column: Column, values: list[Any]) -> list[int]:
    """A value that the table lacks is dropped, and so goes with the rest."""
    return [code for value in values if (code := _code(column, value)) != column.unseen]


def _match_columns(given: GivenTree, table: Table) -> np.ndarray:
    position = {name: i for i, name in enumerate(table.schema.names)}
    if given.names is None:
        if given.n_columns != len(position):
            raise InputError(
                f"it was fitted on {given.n_columns} columns, but X has {len(position)}.", key="primary_tree"
            )
        return np.arange(given.n_columns)
    if absent := [name for name in given.names if name not in position]:
        raise InputError(f"it was fitted on the column {absent[0]!r}, which X lacks.", key="primary_tree")
    return np.array([position[name] for name in given.names])


def _match_classes(given: GivenTree, table: Table) -> np.ndarray:
    if absent := [label for label in given.classes if label not in table.schema.classes]:
        raise InputError(f"it predicts the class {absent[0]!r}, which y lacks.", key="primary_tree")
    return np.array([table.schema.classes.index(label) for label in given.classes])
