"""Attaching what belongs to each row, such as its weight or its group, when a caller gives it in Python.

`Table` declares the fields. Each has one value for every row, which is checked here and nowhere later.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.table import Table
from selearn.data.weights import check_weights
from selearn.errors import InputError


def with_row_fields(table: Table, **given: Any) -> Table:
    """The table with these fields, by their names in `Table`. One that is None is left as it was."""
    checked: dict[str, Any] = {
        name: _CHECKS.get(name, _one_for_each_row)(values, name, len(table))
        for name, values in given.items()
        if values is not None
    }
    return replace(table, **checked) if checked else table


def with_own_groups(codes: np.ndarray, n_groups: int) -> np.ndarray:
    """A row without a group, whose code is -1, becomes a group of its own."""
    is_alone = codes < 0
    return np.where(is_alone, n_groups + np.cumsum(is_alone) - 1, codes)


def _one_for_each_row(values: Any, name: str, n_rows: int, what: str = "one value") -> np.ndarray:
    if (array := np.asarray(values)).shape != (n_rows,):
        raise InputError(f"give {what} for each of {n_rows:,} rows, not {array.shape}.", key=name)
    return array


def _weights(values: Any, name: str, n_rows: int) -> np.ndarray:
    return check_weights(values, "sample_weight", n_rows)  # as scikit-learn calls them


def _groups(values: Any, name: str, n_rows: int) -> np.ndarray:
    import pandas as pd

    _one_for_each_row(values, name, n_rows)
    codes, groups = pd.factorize(pd.Series(values))
    return with_own_groups(codes, len(groups))


def _marks(values: Any, name: str, n_rows: int) -> np.ndarray:
    marks = _one_for_each_row(values, name, n_rows, "True or False")
    if others := [mark for mark in set(marks.tolist()) if mark not in {0, 1}]:
        raise InputError(f"each value should be True or False, not {others[0]!r}.", key=name)
    return marks.astype(bool)


# For the fields that need more than the right length.
_CHECKS: dict[str, Callable[[Any, str, int], np.ndarray]] = {
    "weights": _weights,
    "groups": _groups,
    "trusted": _marks,
}
