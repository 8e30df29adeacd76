"""Between a condition in the kernels' numbers and the same in a table's own names and values."""

import math
from typing import Any

import numpy as np

from selearn.data.schema import MISSING, Column, Schema
from selearn.kernels.cover import (
    ABOVE,
    ABOVE_OR_MISSING,
    AT_MOST,
    AT_MOST_OR_MISSING,
    EQUAL,
    IN,
    IS_MISSING,
    NOT_EQUAL,
    NOT_IN,
)
from selearn.models.category_sets import NO_SETS, CategorySets
from selearn.models.grammar import OR_MISSING, Condition, quoted


def describe(
    schema: Schema, column: int, operator: int, value: float, sets: CategorySets = NO_SETS
) -> Condition:
    tested = schema.columns[column]
    if operator == IS_MISSING:
        return Condition(tested.name, "is missing")
    if operator in (AT_MOST_OR_MISSING, ABOVE_OR_MISSING):
        sign, shown = _numeric_test(tested, ABOVE if operator == ABOVE_OR_MISSING else AT_MOST, value)
        return Condition(tested.name, sign + OR_MISSING, shown)
    if tested.categories is None:
        return Condition(tested.name, *_numeric_test(tested, operator, value))
    codes = sets.codes_of(int(value)) if operator in (IN, NOT_IN) else np.array([int(value)])
    is_negated, has_missing = operator in (NOT_EQUAL, NOT_IN), len(codes) > 0 and codes[0] == MISSING
    values = tuple(map(tested.categories.__getitem__, (codes[int(has_missing) :] - 1).tolist()))
    if len(codes) != 1:
        return Condition(tested.name, "not in" if is_negated else "in", values + (None,) * int(has_missing))
    if has_missing:
        return Condition(tested.name, "is present" if is_negated else "is missing")
    return Condition(tested.name, "!=" if is_negated else "=", values[0])


def _numeric_test(column: Column, operator: int, value: float) -> tuple[str, Any]:
    if operator == AT_MOST and value == math.inf:
        return "is present", None
    shown, following = column.shown(value), math.nextafter(value, math.inf)
    if operator in (EQUAL, NOT_EQUAL):
        return "=" if operator == EQUAL else "!=", shown
    if isinstance(shown, float):  # x < 3 rather than x <= 2.9999999999999996
        is_strict = len(repr(value)) > 11 and len(repr(following)) + 8 < len(repr(value))
    else:
        is_strict = _reads_back(column, following) and not _reads_back(column, value)
    if is_strict:
        return ">=" if operator == ABOVE else "<", column.shown(following)
    return ">" if operator == ABOVE else "<=", shown


def _reads_back(column: Column, value: float) -> bool:
    shown = column.shown(value)
    return column.number(shown if isinstance(shown, str) else quoted(shown)) == value
