"""Intervals and tests on one data set or generated problem, at many points at once.

Arrays have the *units* on their last axis, and NaN where a unit has no result. A unit is a seed, a split of a
table, or a period.

**The paired jackknife** (Efron and Tibshirani, An Introduction to the Bootstrap, 1993, chapter 11). A
statistic comes back with *draws* on the last axis: first its value T on all n units, and then its value T_i
without each unit i in turn. With t the quantile of Student's distribution on n - 1 degrees of freedom,

    SE² = (n - 1) / n * Σ (T_i - mean of the T_i)²        interval = T ± t * SE

Every call leaves the units out in the same order, so a smooth function of several statistics is paired across
learners and points. For a plain mean, the interval is exactly Student's.

**Splits of one table** share rows, so they vary less than new tables would. Nadeau and Bengio (Inference for
the Generalization Error, 2003) multiply SE² by 1 + n * overlap, where overlap is test rows / training rows.

**One test set** is the same for every seed, so what it says about new rows comes from counting its rows. See
`Spread`.
"""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from selearn.analysis.grid import above_least, count_present, present_mean, present_std

LEVEL = 0.95
TIE = 1e-12  # a smaller difference between two metrics is rounding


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
    _, deviations, count = _centred(above_least(values))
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
    """Satterthwaite's degrees of freedom: 2n / (kurtosis - (n - 3) / (n - 1)), of the draws' kurtosis.

    A few far-out seeds decide a spread, so they are often below n - 1, and never taken to be above it.
    """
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


def paired_t_test(differences: np.ndarray, overlap: np.ndarray | float = 0.0) -> np.ndarray:
    """Two-sided p-values for a mean of zero along the last axis, skipping NaN.

    `overlap` is test rows over training rows where the trials share one table, and zero where they are
    independent. It gives Nadeau and Bengio's corrected resampled t-test:
    t = mean / sqrt((1/n + overlap) * variance), on n - 1 degrees of freedom.
    Equal differences, which few splits of few rows often give, have no variance, so they get the sign test.
    """
    n, mean, std = count_present(differences), present_mean(differences), present_std(differences)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(np.abs(mean) < TIE, 0, mean / (np.sqrt(1 / n + overlap) * std))
    is_constant = (std < TIE) & (t != 0)
    p_values = np.where(is_constant, 2.0 ** (1 - n), 2 * stdtr(np.maximum(n - 1, 1), -np.abs(t)))
    return np.where(n > 1, p_values, np.nan)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) step-down adjustment. A NaN is no test, and does not count.

    Of m tests, the i-th smallest p-value becomes the largest (m - j + 1) * p_j for j ≤ i, and at most 1.
    """
    tests = int(count_present(p_values))
    order = np.argsort(p_values, kind="stable")[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)))
    return adjusted


def wins_ties_losses(improvements: np.ndarray) -> dict[str, np.ndarray]:
    """Counts along the last axis of a challenger's improvements on the baseline."""
    outcomes = {
        "wins": improvements > TIE,
        "ties": np.abs(improvements) <= TIE,
        "losses": improvements < -TIE,
    }
    return {name: np.count_nonzero(happened, axis=-1) for name, happened in outcomes.items()}


def error_variance(error: Any) -> Any:
    """Of one row's loss, which is 0 or 1."""
    return error * (1 - error)


def difference_variance(one: Any, other: Any) -> Any:
    """A bound on the variance of one row's difference: the largest share of rows that only one gets wrong."""
    return np.minimum(one + other, 2 - one - other)


class Spread(NamedTuple):
    """How far a mean over one test set's rows and the seeds may lie from its value on new rows and seeds.

        SE² = variance between rows / rows + variance between seeds / seeds

    The margin is t * SE + 1 / rows, where the last term corrects for continuity.

    Which rows each learner got wrong is not stored, so the variance between rows is taken at its largest: as
    if no two learners erred on the same row. That makes McNemar's (1947) test, and the intervals,
    conservative.
    """

    standard_error: Any
    degrees: Any
    continuity: Any

    @classmethod
    def of(cls, row_variance: Any, rows: Any, seed_variance: Any, seeds: Any) -> "Spread":
        of_seeds = np.nan_to_num(seed_variance / seeds)
        # A test set without a mistake does not show that there is none.
        total = np.maximum(row_variance, 1 / rows) / rows + of_seeds
        with np.errstate(divide="ignore", over="ignore"):
            degrees = np.maximum(seeds - 1, 1) * (total / of_seeds) ** 2  # Welch and Satterthwaite's
        return cls(np.sqrt(total), np.minimum(degrees, 1e9), 1 / rows)

    def margin(self, level: float = LEVEL) -> Any:
        return stdtrit(self.degrees, (1 + level) / 2) * self.standard_error + self.continuity

    def p_value(self, mean: Any) -> Any:
        return 2 * stdtr(self.degrees, -np.maximum(np.abs(mean) - self.continuity, 0) / self.standard_error)
