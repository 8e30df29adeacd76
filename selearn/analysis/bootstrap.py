"""The paired bootstrap over seeds, as matrix products.

Arrays have seeds on their last axis, and NaN where a seed has no result. A statistic comes back with
*draws* on that axis: first its value on the sample itself, then on each resample. Every call resamples
the seeds alike, so any function of several statistics is paired across learners and points.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, stdtrit

from selearn.analysis.grid import count_present

LEVEL = 0.95
BLOCK = 2_000_000  # numbers held at once in one array


def mean_draws(values: np.ndarray, resamples: int) -> np.ndarray:
    _, (mean,) = _moments([values], resamples)
    return mean


def mean_and_std_draws(values: np.ndarray, resamples: int) -> tuple[np.ndarray, np.ndarray]:
    # Moments about the least value, so that little cancels, and equal values give exactly zero.
    origin = np.fmin.reduce(values, axis=-1, keepdims=True)
    shifted = values - origin
    count, (mean, square) = _moments([shifted, shifted**2], resamples)
    variance = square - mean**2
    variance[variance < 1e-12 * square] = 0
    with np.errstate(divide="ignore", invalid="ignore"):
        return origin + mean, np.sqrt(variance * np.divide(count, count - 1))


def interval(draws: np.ndarray, seeds: np.ndarray | int, level: float = LEVEL) -> np.ndarray:
    """The value, low and high, stacked on a new first axis. A bound may be infinite, or NaN if unknown.

    This is the expanded percentile interval, which widens the plain one as t widens a normal interval.
    """
    value, ordered = draws[..., 0], np.sort(draws[..., 1:], axis=-1)
    n = np.where(np.greater(seeds, 1) & np.isfinite(value), seeds, np.nan)
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, (1 - level) / 2))
    last = np.maximum(count_present(ordered) - 1, 0)  # NaN sorts last
    skipped = np.nan_to_num(tail * last).astype(int)
    low, high = (
        np.where(np.isnan(n), np.nan, np.take_along_axis(ordered, at[..., None], axis=-1)[..., 0])
        for at in (skipped, last - skipped)
    )
    return np.stack([value, low, high])


def blocks(items: int, numbers_each: int) -> Iterator[slice]:
    step = max(1, BLOCK // numbers_each)
    return (slice(start, min(start + step, items)) for start in range(0, items, step))


def _moments(terms: list[np.ndarray], resamples: int) -> tuple[np.ndarray | int, np.ndarray]:
    """How many seeds each draw has, and the mean of each term. The terms lack the same seeds."""
    present = ~np.isnan(terms[0])
    seeds, whole = present.shape[-1], present.all()
    stacked = np.stack(terms) if whole else np.where(present, np.stack([*terms, present]), 0)
    rows = stacked.reshape(-1, seeds)
    sums = np.empty((len(rows), 1 + resamples))
    sums[:, 0] = rows.sum(axis=1)
    for block in blocks(resamples, seeds):
        sums[:, 1:][:, block] = rows @ _weights(seeds, block.start, block.stop).T
    totals = sums.reshape(*stacked.shape[:-1], -1)
    count = seeds if whole else totals[-1]
    with np.errstate(invalid="ignore"):
        return count, totals[: len(terms)] / count


@lru_cache(maxsize=2)
def _weights(seeds: int, start: int, stop: int) -> np.ndarray:
    """How often each of these resamples draws each seed."""
    drawn = np.random.default_rng([seeds, start]).integers(seeds, size=(stop - start, seeds))
    drawn += np.arange(stop - start)[:, None] * seeds
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
