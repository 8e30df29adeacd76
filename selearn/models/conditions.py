"""Conditions: arrays of them for the kernels, and single ones in the user's own words."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from selearn.data.schema import MISSING, Schema
from selearn.kernels.cells import cells_of
from selearn.kernels.cover import ABOVE, AT_MOST, CONDITION, EQUAL, IS_MISSING, NOT_EQUAL, fill_masks

ALWAYS = "always"  # the text of a rule without conditions
# A name or value that would not read back as itself in a rule, and so is put in quotes.
_AMBIGUOUS = re.compile(r"""^$|^ | $|  |[^\S ]|["<>=≤≥≠→]|(^| )'|(^| )(and|is|or|&&?)( |$)""", re.IGNORECASE)
_CELLS_PER_CALL = 2**29  # a fraction of a second, so that Ctrl-C is seen


class Condition(NamedTuple):
    column: str
    operator: str  # =, !=, <=, >, <, >=, is present or is missing
    value: Any = None

    def __str__(self) -> str:
        return f"{quoted(self.column)} {self.test}"

    @property
    def test(self) -> str:
        if self.value is None:
            return self.operator
        return f"{self.operator} {quoted(self.value)}"


def quoted(value: Any) -> str:
    """A name or value as a rule spells it. A number reads back as the same float."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return _quoted_text(str(value))


@lru_cache(maxsize=2**15)  # a forest's rules name each column thousands of times
def _quoted_text(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _AMBIGUOUS.search(text) else text


def describe(schema: Schema, column: int, operator: int, value: float) -> Condition:
    name, categories = schema.columns[column].name, schema.columns[column].categories
    if operator == IS_MISSING or (categories is not None and value == MISSING):
        return Condition(name, "is present" if operator == NOT_EQUAL else "is missing")
    if categories is not None:
        return Condition(name, "!=" if operator == NOT_EQUAL else "=", categories[int(value) - 1])
    if operator == EQUAL:
        return Condition(name, "=", value)
    if operator == AT_MOST and value == math.inf:
        return Condition(name, "is present")
    following, length = math.nextafter(value, math.inf), len(repr(value))
    if length > 11 and len(repr(following)) + 8 < length:  # x < 3 rather than x <= 2.9999999999999996
        return Condition(name, ">=" if operator == ABOVE else "<", following)
    return Condition(name, ">" if operator == ABOVE else "<=", value)


def make_conditions(column: Any, operator: Any, value: Any) -> np.ndarray:
    """A CONDITION array as long as `value`; the other two may be single numbers."""
    conditions = np.empty(len(value), CONDITION)
    conditions["column"], conditions["operator"], conditions["value"] = column, operator, value
    return conditions


def distinct_conditions(conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The conditions without repeats, sorted by column, value and operator, and where each one went."""
    column, value, operator = conditions["column"], conditions["value"], conditions["operator"]
    order = np.lexsort((operator, value, column))
    is_new = np.zeros(len(order), bool)
    is_new[:1] = True
    for field in (column[order], value[order], operator[order]):
        is_new[1:] |= field[1:] != field[:-1]
    position = np.empty(len(order), np.int32)
    position[order] = np.cumsum(is_new) - 1
    return conditions.take(order[is_new]), position


def bitset(chosen: np.ndarray) -> np.ndarray:
    """Booleans as bits, padded with zeros to whole words."""
    padded = np.zeros(-(-len(chosen) // 64) * 64, bool)
    padded[: len(chosen)] = chosen
    return np.packbits(padded, bitorder="little").view(np.uint64)


def in_order(n_rows: int, n_words: int | None = None) -> np.ndarray:
    """Row i at bit i, padded with -1 to whole words."""
    order = np.arange(64 * (n_words or -(-n_rows // 64)))
    order[n_rows:] = -1
    return order


def condition_masks(conditions: np.ndarray, rows: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """A bitset of rows for each condition, and a last one of all rows.

    `order` gives the row at each bit, or -1 for none, in whole words; by default bit i is row i.
    """
    order = in_order(len(rows)) if order is None else order
    masks = np.zeros((len(conditions) + 1, len(order) // 64), np.uint64)
    cells, n_words = cells_of(rows), max(1, _CELLS_PER_CALL // (64 * len(masks)))
    for first in range(0, masks.shape[1], n_words):
        fill_masks(conditions, cells, order[first * 64 : (first + n_words) * 64], masks, first, np.empty(64))
    return masks
