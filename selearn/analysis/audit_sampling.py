"""Which rows an audit checks, and what their verdicts say about the rows that nobody has checked.

A batch has the most doubtful rows, and a sample of the others in which row i is drawn with a known chance
p_i > 0. A sampled row then stands for 1 / p_i - 1 rows like it that are still unchecked. Later batches check
some of those rows, so each multiplies that number by the chance that it would have passed row i over.

To count the unchecked rows that have some property y, such as a wrong label, each row gets a probability m_i
of it that its own verdict had no part in. The difference estimator (Sarndal, Swensson and Wretman, 1992) is

    the sum of m_i over the unchecked rows  +  the sum of w_i (y_i - m_i) over the sampled rows,

where w_i is the number of rows that i stands for. It is unbiased however poor the m_i are. Here the log odds
of all m_i are shifted alike until the second sum is zero, which keeps the estimate between none and all. As
in Wilson's interval for a share, the interval holds each shift at which that sum is within its own
standard errors of zero, so it has a width even if the sample has no wrong label.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

LEVEL = 0.9
Z = NormalDist().inv_cdf((1 + LEVEL) / 2)
_FLOOR = 0.1  # of the mean doubt, which is added to every row's for sampling
_PULLS = (0.05, 0.2, 0.4, 0.7, 1.0)  # of probabilities towards their mean
_FARTHEST_SHIFT = 25.0


class Estimate(NamedTuple):
    """With the ends of its 90% interval."""

    estimate: float
    low: float
    high: float


class Draw(NamedTuple):
    top: np.ndarray  # the most doubtful rows
    sampled: np.ndarray
    chances: (
        np.ndarray
    )  # for each row of the table: that it is in the batch, or would be if it were unchecked


def draw_batch(
    doubt: np.ndarray, pool: np.ndarray, size: int, sample_share: float, random: np.random.Generator
) -> Draw:
    """`size` of the rows in `pool`, or all of them."""
    order = random.permutation(pool)
    order = order[np.argsort(-doubt[order], kind="stable")]
    n_sampled = min(size, max(round(size * sample_share), int(sample_share > 0)))
    if size >= len(pool):
        return Draw(order, order[:0], np.ones(len(doubt)))
    top, others = np.split(order, [size - n_sampled])
    # The square root is Neyman's allocation for a rare property. The floor bounds every row's weight.
    sizes = np.sqrt(doubt + _FLOOR * doubt[others].mean() + 1e-9)
    chances = np.minimum(sizes * _factor(sizes[others], n_sampled), 1)
    # Systematic sampling along the ranking has exactly these chances, and spreads over all levels of doubt.
    places = chances[others].cumsum().searchsorted(random.random() + np.arange(n_sampled), side="right")
    sampled = others[places.clip(max=len(others) - 1)]
    chances[doubt > doubt[others[0]]] = 1
    return Draw(top, sampled, chances)


def _factor(sizes: np.ndarray, total: int) -> float:
    """By which descending `sizes`, capped at 1, sum to `total`."""
    n_capped = np.arange(max(total, 1))
    factors = (total - n_capped) / sizes[::-1].cumsum()[::-1][n_capped]
    return float(factors[np.argmax(factors * sizes[n_capped] <= 1)])


class Checks:
    """For each row of a table, when it was asked about and when it got its verdict."""

    def __init__(self, n_rows: int) -> None:
        self.batch = np.zeros(n_rows, np.int32)  # from 1; 0 if the row is in none
        self.stands_for = np.full(n_rows, np.nan)  # unchecked rows; NaN unless the row was sampled
        self.volunteered_after = np.zeros(n_rows, np.int32)  # that many batches, if it was in none of them

    @property
    def n_batches(self) -> int:
        return int(self.batch.max(initial=0))

    def add(self, draw: Draw) -> None:
        self.batch[np.append(draw.top, draw.sampled)] = self.n_batches + 1
        self.stands_for *= 1 - draw.chances
        self.stands_for[draw.sampled] = 1 / draw.chances[draw.sampled] - 1

    def count(
        self,
        probabilities: np.ndarray,
        observed: np.ndarray,
        is_checked: np.ndarray,
        within: np.ndarray | bool = True,
    ) -> Estimate:
        """How many of the rows without a verdict have a property, which is `observed` where they have one.

        within: which rows to count, if not all.
        """
        is_sampled = ~np.isnan(self.stands_for)
        is_answered = is_sampled & is_checked
        # Each batch's sample stands for the same rows, and counts by its share of the verdicts.
        n_drawn = np.bincount(self.batch[is_sampled], minlength=self.n_batches + 1)
        n_answered = np.bincount(self.batch[is_answered], minlength=self.n_batches + 1)
        n_verdicts = max(1, n_answered.sum())
        sample = np.flatnonzero(is_answered & within)
        weights = self.stands_for[sample] * n_drawn[self.batch[sample]] / n_verdicts
        # Earlier samples also stand for rows that have since been checked unasked, which are taken off again.
        of_earlier_samples = n_answered.cumsum()[self.volunteered_after] / n_verdicts
        represented = np.where(is_checked, of_earlier_samples, 1) * (self.batch == 0) * within
        rows = np.flatnonzero(represented)
        log_odds = _tempered_log_odds(probabilities, observed, is_checked & (self.batch > 0))
        counts = Estimate(represented @ probabilities, 0, represented.sum())
        if weights.any():
            counts = _calibrated_count(
                log_odds[rows], represented[rows], log_odds[sample], observed[sample], weights
            )
        known = represented[is_checked] @ observed[is_checked]
        n_unasked = np.count_nonzero((self.batch == 0) & ~is_checked & within)
        estimate, low, high = (np.array(counts) - known).clip(0, n_unasked)
        # No sample stands for a row that the reviewer passed over, so any of those may have the property.
        is_open = (self.batch > 0) & ~is_checked & within
        return Estimate(
            float(estimate + probabilities[is_open].sum()),
            float(np.floor(low)),
            float(np.ceil(high) + is_open.sum()),
        )


def _tempered_log_odds(probabilities: np.ndarray, observed: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """The probabilities drawn towards their mean, as far as fits the verdicts best.

    A useless ranking thus becomes a flat one, and the count that of a plain sample.
    """
    mean, outcomes = np.clip(probabilities.mean(), 1e-4, 1 - 1e-4), observed[is_known]

    def tempered(rows: np.ndarray | slice, pull: float) -> np.ndarray:
        return logit((1 - pull) * probabilities[rows].astype(np.float64) + pull * mean)

    def log_loss(pull: float) -> float:
        log_odds = tempered(is_known, pull)
        shift = _root(lambda by: (outcomes - expit(log_odds + by)).sum(), -_FARTHEST_SHIFT, _FARTHEST_SHIFT)
        return float(np.logaddexp(0, np.where(outcomes, -1, 1) * (log_odds + shift)).sum())

    return tempered(slice(None), min(_PULLS, key=log_loss))


def _calibrated_count(
    unchecked: np.ndarray, shares: np.ndarray, sampled: np.ndarray, observed: np.ndarray, weights: np.ndarray
) -> Estimate:
    """How many of the unchecked rows have a property, from each row's log odds of it.

    shares: how much of each of them to count.
    observed, weights: whether each sampled row has it, and how many unchecked rows that row stands for.
    """

    def residual(shift: float) -> float:
        return float(weights @ (observed - expit(sampled + shift)))

    centre = _root(residual, -_FARTHEST_SHIFT, _FARTHEST_SHIFT)
    fitted, squares = expit(sampled + centre), weights * (1 + weights)
    # Probabilities that are too sure promise a smaller variance than the residuals show.
    dispersion = max(1.0, squares @ (observed - fitted) ** 2 / (squares @ (fitted * (1 - fitted)) + 1e-6))

    def excess(shift: float, side: int) -> float:
        shifted = expit(sampled + shift)
        return residual(shift) + side * Z * np.sqrt(dispersion * squares @ (shifted * (1 - shifted)))

    low = _root(lambda shift: excess(shift, -1), -_FARTHEST_SHIFT, centre)
    high = _root(lambda shift: excess(shift, 1), centre, _FARTHEST_SHIFT)
    return Estimate(*(float(shares @ expit(unchecked + shift)) for shift in (centre, low, high)))


def _root(falling: Callable[[float], float], low: float, high: float) -> float:
    """Where the function is zero, or else the nearer end."""
    if falling(low) <= 0:
        return low
    return high if falling(high) >= 0 else float(brentq(falling, low, high, xtol=1e-4))


def error_on_new_rows(count: Estimate, n_rows: int, n_independent: int) -> Estimate:
    """From the mistakes of cross-validated models on a table's rows, which are a sample of the rows to come.

    The variance is doubled. Each verdict tests one fold's model and trains the others, so the folds err
    together, and an interval that takes them as independent is too narrow.
    """
    share, low, high = np.array(count) / n_rows
    pull = Z**2 / n_independent  # Wilson's interval
    middle = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    below = np.sqrt(2) * np.hypot(share - low, share - middle + reach)
    above = np.sqrt(2) * np.hypot(high - share, middle + reach - share)
    return Estimate(float(share), float(max(0, share - below)), float(min(1, share + above)))
