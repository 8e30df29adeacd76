"""A noise rate or matrix that the user knows."""

from collections.abc import Sequence

import numpy as np

from selearn.data.table import Table
from selearn.data.weights import in_observations
from selearn.errors import InputError
from selearn.learners.label_noise.estimate import FEWEST_ROWS

_ROUNDING = 0.011  # by which a row may miss 1, as three times 0.33 does
_MAX_CONDITION = 1e6


def given_matrix(label_noise: str | float | list[list[float]] | None, table: Table) -> np.ndarray | None:
    """The checked [true class, recorded class] matrix, or None if it is to be estimated."""
    if label_noise is None or isinstance(label_noise, str):
        return None
    if isinstance(label_noise, list):
        return _checked(label_noise, table.schema.classes)
    return _from_rate(label_noise, table)


def _from_rate(rate: float, table: Table) -> np.ndarray:
    """A wrong label is any other class, all equally likely, as far as the rarer classes have the rows."""
    counts = np.bincount(table.labels, in_observations(table).weights, len(table.schema.classes))
    n_classes, n_rows = len(counts), counts.sum()
    if n_classes == 1:
        return np.eye(1)
    if rate >= 1 - 1 / n_classes:
        raise InputError(
            f"got {rate}, but with {n_classes} classes a rate should be below "
            f"{1 - 1 / n_classes:.3g}, at which the labels are random.",
            key="label_noise",
        )
    each = rate / (n_classes - 1)
    # Such a class would be nothing but wrong labels. At most half of its labels are taken to be.
    is_too_rare = counts < each * n_rows - 3 * np.sqrt(each * n_rows)
    is_judged = counts >= FEWEST_ROWS
    matrix = np.outer(is_judged, is_judged * np.where(is_too_rare, counts / n_rows / 2, each))
    np.fill_diagonal(matrix, 0)
    return matrix + np.diag(1 - matrix.sum(axis=1))


def _checked(rows: Sequence[Sequence[float]], classes: tuple[object, ...]) -> np.ndarray:
    size = len(classes)
    if len(rows) != size or any(len(row) != size for row in rows):
        raise InputError(
            f"the matrix has the wrong shape. It needs {size} rows of {size} numbers: a row for "
            f"each true class and a column for each recorded one, in the order {list(classes)[:10]}.",
            key="label_noise",
        )
    matrix = np.array(rows, float)
    if not ((matrix >= 0) & (matrix <= 1)).all():
        raise InputError("each entry of the matrix should be a share from 0 to 1.", key="label_noise")
    sums = matrix.sum(axis=1)
    if abs(sums[worst := np.abs(sums - 1).argmax()] - 1) > _ROUNDING:
        is_transposed = np.abs(matrix.sum(axis=0) - 1).max() <= _ROUNDING
        raise InputError(
            f"each row of the matrix should sum to 1, but that of {classes[worst]!r} sums to "
            f"{sums[worst]:.3g}.{' Its columns do, so it may be transposed.' if is_transposed else ''}",
            key="label_noise",
        )
    if np.linalg.svd(matrix, compute_uv=False).min() < 1 / _MAX_CONDITION:
        raise InputError(
            "the matrix is singular, so its labels cannot tell the classes apart.", key="label_noise"
        )
    return matrix / sums[:, None]
