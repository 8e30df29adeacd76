"""The marks of rows whose labels were verified."""

from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.table import Table
from selearn.errors import InputError


def with_trusted(table: Table, trusted: Any) -> Table:
    if trusted is None:
        return table
    marks = np.asarray(trusted)
    if marks.shape != (len(table),):
        raise InputError(f"trusted: give True or False for each of {len(table):,} rows, not {marks.shape}.")
    if others := [mark for mark in set(marks.tolist()) if mark not in {0, 1}]:
        raise InputError(f"trusted: each value should be True or False, not {others[0]!r}.")
    return replace(table, trusted=marks.astype(bool))
