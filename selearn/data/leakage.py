"""Finding a column that gives the class away, as one that was filled in after the outcome does."""

from collections.abc import Collection
from typing import Any

import numpy as np

from selearn.data.table import Table
from selearn.errors import InputError, option

_SAMPLE_ROWS = 5_000  # of each of the commonest class and the others
_FEWEST_MINORITY_ROWS = 10
_ERROR_RATIO = 0.04  # a column's nearest-neighbour errors, as a share of the majority guess's errors


def leakage_remarks(table: Table, groups: np.ndarray | None) -> list[str]:
    """A sentence on the columns that alone predict the class almost perfectly, if the others do not."""
    rows = np.arange(len(table)) if groups is None else np.unique(groups, return_index=True)[1]
    random = np.random.default_rng(0)
    rows = random.permutation(rows)
    is_minority = table.labels[rows] != table.class_counts.argmax()
    seen = np.where(is_minority, is_minority.cumsum(), (~is_minority).cumsum())
    rows, is_minority = rows[seen <= _SAMPLE_ROWS], is_minority[seen <= _SAMPLE_ROWS]
    n_minority = min(is_minority.sum(), len(rows) - np.bincount(table.labels[rows]).max(initial=0))
    if n_minority < _FEWEST_MINORITY_ROWS:
        return []
    rows = random.permutation(rows)  # equal values must not come sorted by class
    labels = table.labels[rows]
    unavoidable = len(np.unique(labels)) - 1  # one at each border between two classes
    leaking = [
        name
        for name, cells in zip(table.schema.names, table.columns, strict=True)
        if _neighbour_errors(cells[rows], labels) - unavoidable <= _ERROR_RATIO * n_minority
    ]
    if not leaking or len(leaking) == len(table.schema.columns):
        return []
    names = ", ".join(map(repr, leaking[:10])) + (", ..." if leaking[10:] else "")
    subject = f"Each of the columns {names}" if leaking[1:] else f"The column {names}"
    return [
        f"{subject} alone predicts the class almost perfectly. If it is only known after the outcome, the "
        f"error is too good to be true: leave it out with {option('drop')}. If it tells apart subjects that "
        f"have several rows each, name their column with {option('group')}."
    ]


def refuse_combined_table(target: Any, table: Table, kept: Collection[str | int]) -> None:
    """An audit of raters appends `label`, `doubt` and `checked`. Their votes give that label away."""
    names = table.schema.names
    ends_so = list(names[-2:]) == ["doubt", "checked"] or list(names[-1:]) == ["doubt"]
    if target == "label" and ends_so and "doubt" not in kept:
        raise InputError(
            "This looks like a table of combined votes, in which the raters' columns and 'doubt' give the "
            f"label away. Fit the original table with {option('raters')}, or leave those columns and "
            f"'checked' out with {option('drop')}. If 'doubt' is a real feature, name it in {option('keep')}."
        )


def _neighbour_errors(cells: np.ndarray, labels: np.ndarray) -> int:
    """Predict each row by the one before it in sorted order. A shared value's first row is not counted."""
    _, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
    order = codes.argsort(kind="stable")
    codes, labels = codes[order], labels[order]
    is_counted = (codes[1:] == codes[:-1]) | (counts[codes[1:]] == 1)
    return int(np.count_nonzero(is_counted & (labels[1:] != labels[:-1])))
