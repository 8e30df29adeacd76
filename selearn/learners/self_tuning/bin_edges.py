"""Choosing a column's bins from its training cells."""

import numpy as np

from selearn.learners.trees.grower import midpoints
from selearn.models.binning import MAX_CATEGORY_BINS

_GLANCED_ROWS = 1_000
_SORTED_ROWS = 200_000  # enough for 255 quantiles


def bin_edges(
    cells: np.ndarray, is_numeric: bool, max_bins: int, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """The column's `Binning.edges` and, if it is numeric, the median of each bin from 1 on."""
    if not is_numeric:
        counts = np.bincount(cells.astype(np.intp))
        return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_CATEGORY_BINS)], None
    if len(cells) > _SORTED_ROWS:  # at random, since every nth row could follow a cycle in the table
        rows = np.random.default_rng(0).integers(len(cells), size=_SORTED_ROWS)
        cells, labels = cells[rows], labels[rows]
    values = np.sort(cells.astype(np.float64, copy=False))
    values = values[: values.searchsorted(np.nan)]
    if not len(values):
        return np.empty(0), np.zeros(1)
    ends = np.flatnonzero(values[1:] != values[:-1])  # the last place of each value but the largest
    if len(ends) >= max_bins:
        borders = _class_borders(cells, labels, max_bins // 8)
        max_bins -= len(borders)
        # Quantiles in which no value counts for more than one bin, or a common value would waste many.
        filled = np.minimum(np.diff(ends, prepend=-1), len(values) / max_bins).cumsum()
        ends = np.union1d(borders, ends[filled.searchsorted(filled[-1] * np.arange(1, max_bins) / max_bins)])
    middles = (np.append(0, ends + 1) + np.append(ends, len(values) - 1)) // 2
    return midpoints(values[ends], values[ends + 1]), values[middles]


def _class_borders(cells: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """If the class changes at no more than `most` places along the sorted cells, those places.

    A column that decides the class so cleanly deserves its exact thresholds.
    """
    for rows in (slice(_GLANCED_ROWS), slice(None)):  # a few rows rule most columns out
        own, order = cells[rows], cells[rows].argsort()
        order = order[: np.count_nonzero(own == own)]
        changes = np.flatnonzero(np.diff(labels[rows][order]))
        if len(changes) > most or (own[order[changes]] == own[order[changes + 1]]).any():
            return np.empty(0, np.int64)
    return changes
