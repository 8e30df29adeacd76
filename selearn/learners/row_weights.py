"""The weights that learners see: the table's own, times those of the classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.schema import Column
from selearn.data.table import Table
from selearn.data.weights import LARGEST_TOTAL, in_observations, with_total
from selearn.errors import InputError


def weighted(table: Table, class_weight: str | Mapping[Any, float] | None) -> Table:
    """The table in observations, with `class_weight` in its weights and no rows that weigh nothing.

    Class weights are no evidence, so they move weight between the rows and leave its sum alone.
    """
    table = in_observations(table)
    if table.weights is None and class_weight is None:
        return table
    own = np.ones(len(table)) if table.weights is None else table.weights
    weights = own if class_weight is None else own * class_factors(table, class_weight)[table.labels]
    if not weights.any():
        raise InputError("every row's weight is zero.", key="weights")
    if class_weight is not None:
        weights = with_total(weights, own[weights > 0].sum())
    table = replace(table, weights=weights)
    return table if weights.all() else table.take(np.flatnonzero(weights))


def class_factors(table: Table, class_weight: str | Mapping[Any, float]) -> np.ndarray:
    factors = _balanced(table) if isinstance(class_weight, str) else _by_class(table, class_weight)
    if not factors @ class_totals(table):
        raise InputError("every row's weight is zero.", key="class_weight")
    return factors


def are_repeats(weights: np.ndarray) -> bool:
    """Whether these are whole numbers that can be counted as repeated rows."""
    return bool(weights.max() <= LARGEST_TOTAL >= weights.sum() and (weights == weights.round()).all())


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
            f"there is no class {unknown!r}. The classes are {list(table.schema.classes)[:10]}.",
            key="class_weight",
        )
    by_code = np.ones(classes.unseen + 1)
    by_code[codes] = list(class_weight.values())
    return by_code[1:-1]
