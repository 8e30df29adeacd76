"""The weights that learners see: the table's own, times those of the classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.schema import Column
from selearn.data.table import Table
from selearn.errors import InputError

LARGEST_TOTAL = 2**30  # of the whole numbers that a tree counts in


def weighted(table: Table, class_weight: str | Mapping[Any, float] | None) -> Table:
    """The table with `class_weight` in its weights, and without the rows that then weigh nothing."""
    weights = table.weights
    if class_weight is not None:
        by_class = _balanced(table) if isinstance(class_weight, str) else _by_class(table, class_weight)
        weights = by_class[table.labels] * (1.0 if weights is None else weights)
    if weights is None:
        return table
    if not weights.any():
        raise InputError(f"{'class_weight' if class_weight else 'weights'}: every row's weight is zero.")
    table = replace(table, weights=weights)
    return table if weights.all() else table.take(np.flatnonzero(weights))


def are_repeats(weights: np.ndarray) -> bool:
    """Whether these are whole numbers that can be counted as repeated rows."""
    return bool(weights.max() <= LARGEST_TOTAL >= weights.sum() and (weights == weights.round()).all())


def in_rows(table: Table) -> Table:
    """The table with weights that count rows: whole numbers as they are, and others scaled to average 1."""
    if table.weights is None or are_repeats(table.weights):
        return table
    weights = table.weights / table.weights.max()
    return replace(table, weights=weights / weights.mean())


def class_totals(table: Table) -> np.ndarray:
    """The weight of each class, in whole numbers if the weights are repeats."""
    totals = np.bincount(table.labels, table.weights, len(table.schema.classes))
    return (
        totals.astype(np.int64, copy=False) if table.weights is None or are_repeats(table.weights) else totals
    )


def _balanced(table: Table) -> np.ndarray:
    totals = class_totals(table)
    return np.divide(
        totals.sum() / np.count_nonzero(totals), totals, out=np.zeros(len(totals)), where=totals > 0
    )


def _by_class(table: Table, class_weight: Mapping[Any, float]) -> np.ndarray:
    classes = Column("class", table.schema.classes)
    codes = [classes.code(label) for label in class_weight]
    # A fold may lack a rare class, so an unknown one is a mistake only if some class is left out.
    if classes.unseen in codes and len(set(codes)) <= len(table.schema.classes):
        unknown = list(class_weight)[codes.index(classes.unseen)]
        raise InputError(
            f"class_weight: there is no class {unknown!r}. The classes are {list(table.schema.classes)[:10]}."
        )
    by_code = np.ones(classes.unseen + 1)
    by_code[codes] = list(class_weight.values())
    return by_code[1:-1]
