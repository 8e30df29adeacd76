"""Choosing a column's bins from its training cells."""

import numpy as np

from selearn.learners.trees.grower import midpoints
from selearn.models.binning import MAX_CATEGORY_BINS

_SORTED_ROWS = 200_000  # enough for 255 quantiles


def bin_edges(cells: np.ndarray, is_numeric: bool, max_bins: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The column's `Binning.edges` and, if it is numeric, the median of each bin from 1 on."""
    if not is_numeric:
        counts = np.bincount(cells.astype(np.intp))
        return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_CATEGORY_BINS)], None
    if len(cells) > _SORTED_ROWS:  # at random, since every nth row could follow a cycle in the table
        cells = cells[np.random.default_rng(0).integers(len(cells), size=_SORTED_ROWS)]
    values = np.sort(cells.astype(np.float64, copy=False))
    values = values[: values.searchsorted(np.nan)]
    if not len(values):
        return np.empty(0), np.zeros(1)
    ends = np.flatnonzero(values[1:] != values[:-1])  # the last place of each value but the largest
    if len(ends) >= max_bins:
        # Quantiles in which no value counts for more than one bin, or a common value would waste many.
        filled = np.minimum(np.diff(ends, prepend=-1), len(values) / max_bins).cumsum()
        ends = ends[np.unique(filled.searchsorted(filled[-1] * np.arange(1, max_bins) / max_bins))]
    middles = (np.append(0, ends + 1) + np.append(ends, len(values) - 1)) // 2
    return midpoints(values[ends], values[ends + 1]), values[middles]
