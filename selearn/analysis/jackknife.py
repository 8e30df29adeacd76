"""Intervals from the paired jackknife, which leaves out one seed, or one other unit, at a time.

Arrays have the units on their last axis, and NaN where a unit has no result. A statistic comes back with
*draws* on that axis: first its value on all the units, and then its value without each one in turn. Every
call leaves them out in the same order, so a smooth function of several statistics is paired across learners
and points. For a plain mean, the interval is exactly Student's.
"""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from selearn.analysis.grid import count_present, present_mean
from selearn.analysis.paired import TIE

LEVEL = 0.95


class Domain(NamedTuple):
    """The values that a statistic can take, and what shapes its interval."""

    least: float = -inf
    most: float = inf
    is_log: bool = False  # whether the logarithm of its distance from `least` is the more nearly normal
    is_spread: bool = False  # whether it is made of standard deviations


def mean_draws(values: np.ndarray) -> np.ndarray:
    mean, deviations, count = _centred(values)
    return np.concatenate([mean, mean - deviations / _positive(count - 1)], axis=-1)


def std_draws(values: np.ndarray) -> np.ndarray:
    # Measured from the least value, so that equal values give exactly zero.
    _, deviations, count = _centred(values - np.fmin.reduce(values, axis=-1, keepdims=True))
    squares = (deviations**2).sum(axis=-1, keepdims=True)
    remaining = squares - deviations**2 * count / _positive(count - 1)
    remaining[remaining < 1e-12 * squares] = 0
    degrees = _positive(count - 1 - ~np.isnan(values))
    return np.sqrt(np.concatenate([squares / _positive(count - 1), remaining / degrees], axis=-1))


def standard_error(draws: np.ndarray, units: Any) -> np.ndarray:
    return np.sqrt(_squared_deviations(draws).sum(axis=-1) * _positive(units - 1) / _positive(units))


def interval(
    draws: np.ndarray,
    units: Any,
    domain: Domain,
    level: float = LEVEL,
    overlap: Any = 0.0,
    trust_agreement: bool = False,
) -> np.ndarray:
    """The value, low and high, stacked on a new first axis. A bound is NaN if it is unknown.

    `overlap` is test rows over training rows where the units are splits of one table. It gives Nadeau and
    Bengio's corrected variance, as in `paired_t_test`.

    Units that all agree have no variance, so the sign test decides, as it does there: their common value is
    the whole interval only if there are enough of them for the level, which is six for 95%. With
    `trust_agreement`, any number is enough.
    """

    def bounds(draws: np.ndarray) -> np.ndarray:
        degrees = _degrees_of_spread(draws, units) if domain.is_spread else _positive(units - 1)
        spread = standard_error(draws, units) * np.sqrt(1 + units * overlap)
        margin = stdtrit(degrees, (1 + level) / 2) * spread
        return np.stack([draws[..., 0] - margin, draws[..., 0] + margin])

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        found = bounds(draws)
        if domain.is_log:  # which a draw of zero rules out
            from_logs = domain.least + np.exp(bounds(np.log(draws - domain.least)))
            found = np.where(np.isnan(from_logs), found, from_logs)
        is_chance_agreement = (standard_error(draws, units) < TIE) & (2.0 ** (1 - units) >= 1 - level)
    found = np.where(is_chance_agreement & (not trust_agreement), np.nan, found)
    return np.concatenate([draws[None, ..., 0], found.clip(domain.least, domain.most)])


def _degrees_of_spread(draws: np.ndarray, units: Any) -> np.ndarray:
    """Satterthwaite's degrees of freedom. A few far-out seeds decide a spread, so they are below n - 1."""
    squares = _squared_deviations(draws)
    kurtosis = units * (squares**2).sum(axis=-1) / squares.sum(axis=-1) ** 2
    degrees = 2 * units / _positive(kurtosis - (units - 3) / _positive(units - 1))
    return np.fmin(degrees, _positive(units - 1))


def _squared_deviations(draws: np.ndarray) -> np.ndarray:
    changes = draws[..., 1:] - draws[..., :1]
    return (changes - changes.mean(axis=-1, keepdims=True)) ** 2


def _centred(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, each unit's deviation from it, and the count. An absent unit deviates by zero."""
    mean = present_mean(values)[..., None]
    return mean, np.where(np.isnan(values), 0, values - mean), count_present(values)[..., None]


def _positive(values: Any) -> np.ndarray:
    return np.where(np.greater(values, 0), values, np.nan)
