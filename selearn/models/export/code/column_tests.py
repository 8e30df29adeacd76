"""A model's conditions as tests in formulas."""

import math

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
    NOT_EQUAL,
    NOT_IN,
)
from selearn.models.category_sets import CategorySets
from selearn.models.export.code.expressions import Among, Bound, Junction, Missing, Test

_HUGE = 1.79e308  # SQL has no literal for infinity


def column_tests(schema: Schema, conditions: np.ndarray, sets: CategorySets) -> list[Test]:
    listed = conditions.tolist()
    tests = {condition: _test(schema, sets, *condition) for condition in set(listed)}
    return [tests[condition] for condition in listed]


def _test(schema: Schema, sets: CategorySets, column: int, operator: int, value: float) -> Test:
    if operator == IS_MISSING:
        return Missing(column) if schema.is_numeric[column] else Junction("or", ())
    if operator in (AT_MOST_OR_MISSING, ABOVE_OR_MISSING):
        bound = _test(schema, sets, column, ABOVE if operator == ABOVE_OR_MISSING else AT_MOST, value)
        return Junction("or", (bound, Missing(column)))
    if not schema.is_numeric[column]:
        codes = sets.codes_of(int(value)).tolist() if operator in (IN, NOT_IN) else [int(value)]
        return Among(column, tuple(codes), operator in (NOT_EQUAL, NOT_IN))
    if operator == EQUAL and math.isinf(value):
        return Bound(column, ">" if value > 0 else "<", math.copysign(_HUGE, value))
    if operator == EQUAL:
        return Bound(column, "=", value)
    if value == math.inf:
        return Junction("or", ()) if operator == ABOVE else Missing(column, is_negated=True)
    value = max(value, -_HUGE)
    following = math.nextafter(value, math.inf)
    if len(repr(following)) + 2 < len(repr(value)):  # x < 3 rather than x <= 2.9999999999999996
        return Bound(column, ">=" if operator == ABOVE else "<", following)
    return Bound(column, ">" if operator == ABOVE else "<=", value)
