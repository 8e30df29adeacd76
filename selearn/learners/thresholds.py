"""Where to cut a numeric column: at which quantiles, and at which number between two values."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from selearn.data.schema import Column
from selearn.kernels.nodes import place_midpoints

_CALENDAR_UNITS = ("Y", "M", "D", "h", "m", "s")
_DURATION_STEPS = (86_400, 3_600, 60)


def quantile_ends(
    counts: np.ndarray, n_ranges: int, most_per_value: float = math.inf, whole_rows: bool = False
) -> np.ndarray:
    """Cut sorted distinct values, with these numbers of rows, into ranges that hold about equally many rows.

    Range k ends with the first value at which the running count reaches k / n_ranges of the total. The result
    is those values' positions for k = 1 to n_ranges - 1, without repeats. It may include the last value's.

    most_per_value: no value counts for more rows than this, or a common one would use up many ranges.
    whole_rows: round the count to be reached down to a whole number.
    """
    running = np.minimum(counts, most_per_value).cumsum()
    wanted = running[-1] * np.arange(1, n_ranges) / n_ranges
    return np.unique(running.searchsorted(np.floor(wanted) if whole_rows else wanted))


def midpoints(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    thresholds = np.empty(len(below))
    place_midpoints(np.array(below, dtype=np.float64), np.array(above, dtype=np.float64), thresholds)
    return thresholds


def round_cuts(column: Column, cells: np.ndarray, n_cuts: int) -> np.ndarray:
    """The roundest threshold in each of about `n_cuts` ranges that hold equally many rows."""
    values, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
    if len(values) > n_cuts + 1:
        ends = quantile_ends(counts, n_cuts, most_per_value=counts.sum() / n_cuts)
        values = values[np.union1d(ends, [0, len(values) - 1])]
    return np.array([roundest(column, low, high) for low, high in pairwise(values.tolist())])


def roundest(column: Column, low: float, high: float) -> float:
    """The roundest threshold that `low` is at most and `high` is above."""
    if column.levels is not None:
        return float((low + high) // 2)
    if column.time is not None:
        for threshold in _round_times(column.time.kind, low, high):
            if low <= threshold < high:
                return threshold
    if low <= 0 < high:
        return 0.0
    middle = low / 2 + high / 2
    # A range holds at most one multiple of a step that is longer than itself, so no longer step is needed.
    first = math.floor(math.log10(high - low if high - low < math.inf else abs(high))) + 1
    for exponent in range(min(first, 308), max(first - 3, -308), -1):
        for digit, power in ((1, exponent), (5, exponent - 1)):
            nearest = round(middle / (digit * 10.0**power))
            for multiple in (nearest, nearest - 1):
                if low <= (threshold := float(f"{multiple * digit}e{power}")) < high:
                    return threshold
    return low


def _round_times(kind: str, low: float, high: float) -> Iterator[float]:
    """A date's threshold lies just below the start of a year, a month, a day and so on, and prints as `<`."""
    if kind == "duration":
        yield from (float(math.ceil(low / step) * step) for step in _DURATION_STEPS)
        return
    cell = "D" if kind == "date" else "s"
    latest = np.array(math.floor(high)).astype(f"M8[{cell}]")
    for unit in _CALENDAR_UNITS:
        start = latest.astype(f"M8[{unit}]").astype(f"M8[{cell}]").astype(np.int64)
        yield math.nextafter(float(start), -math.inf)
