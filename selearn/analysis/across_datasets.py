"""Tests that compare learners across data sets, with one value for each learner and data set.

They follow Demšar, Statistical Comparisons of Classifiers over Multiple Data Sets (2006), and Benavoli,
Corani, Demšar and Zaffalon, Time for a Change (2017). There are k learners and N data sets. A NaN is a data
set without a value, and is left out.

scipy.stats is slow to import, so it is imported only by the function that needs it.
"""

from functools import lru_cache

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from selearn.analysis.within_dataset import TIE

SIGNIFICANCE = 0.05
_MOST_EXACT = 50  # data sets, up to which Wilcoxon's test is exact
_MOST_COMPARED = 2**20  # pairs of values at a time, which bounds the memory of ranking
_PRIOR_STRENGTH = 0.5  # the weight of the Bayesian test's imagined data set without a difference
_BATCHES, _BATCH_SIZE = 4, 2500  # 10,000 posterior draws give a standard error of at most 0.005


def shared_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks along the last axis, from 1 for the least. Ties share their mean rank, and a NaN has none."""
    ranks = np.where(np.isnan(values), np.nan, 0.5)  # a value's tie with itself adds the other half
    step = max(1, _MOST_COMPARED // max(1, values.size))
    for start in range(0, values.shape[-1], step):
        ahead = values[..., None] - values[..., None, start : start + step]
        ranks += ((ahead > TIE).sum(axis=-1) + (ahead >= -TIE).sum(axis=-1)) / 2
    return ranks


def friedman_test(values: np.ndarray) -> float:
    """The p-value for equal mean ranks of learner x data set values, by chi-squared corrected for ties.

    With d a learner's rank on a data set less (k + 1) / 2, the statistic has k - 1 degrees of freedom:

        (k - 1) * Σ over learners of (Σ over data sets of d)² / Σ over both of d²

    It is NaN with fewer than three learners or two data sets, and 1 if everything ties.
    """
    return float(friedman_test_of_ranks(shared_ranks(values.T[np.isfinite(values).all(axis=0)]).T))


def friedman_test_of_ranks(ranks: np.ndarray) -> np.ndarray:
    """The same for many tables of ranks, on the last two axes. Whole learners or data sets may be NaN."""
    learners, datasets = (np.isfinite(ranks).any(axis=axis).sum(axis=-1) for axis in (-1, -2))
    deviations = np.nan_to_num(ranks - (learners[..., None, None] + 1) / 2)
    between, total = (deviations.sum(axis=-1) ** 2).sum(axis=-1), (deviations**2).sum(axis=(-2, -1))
    statistic = (learners - 1) * between / np.where(total > 0, total, 1)
    return np.where((learners > 2) & (datasets > 1), chdtrc(np.maximum(learners - 1, 1), statistic), np.nan)


def critical_difference(learners: int, datasets: int) -> float:
    """The least difference between two mean ranks that Nemenyi's test finds significant at 5%.

    It is q * sqrt(k (k + 1) / (12 N)), where q is the 95% quantile of the range of k standard normal values.
    """
    if learners < 2 or datasets < 1:
        return np.nan
    return float(_range_quantile(learners) * np.sqrt(learners * (learners + 1) / (12 * datasets)))


def wilcoxon_test(differences: np.ndarray) -> float:
    """The two-sided p-value of Wilcoxon's signed-rank test. Zeros are dropped, and equal sizes share a rank.

    The sizes of the differences are ranked, and the statistic is the lesser of the sums of the ranks of the
    positive and of the negative ones. If the learners are equally good, a fair coin gives each rank its sign.

    It is exact for up to 50 nonzero differences, tied or not. Above that it uses the normal approximation,
    corrected for ties but not for continuity. It is 1 if all differences are zero, and NaN if there are none.
    scipy's test is not used, since its choice of method differs between versions.
    """
    differences = _cleaned(differences)
    nonzero = differences[differences != 0]
    if not len(nonzero):
        return 1.0 if len(differences) else np.nan
    ranks = shared_ranks(np.abs(nonzero))
    smaller_sum = min(ranks[nonzero > 0].sum(), ranks[nonzero < 0].sum())
    if len(ranks) <= _MOST_EXACT:
        return min(1.0, 2 * float(_rank_sum_cdf(tuple(np.sort(ranks)))[round(2 * smaller_sum)]))
    mean, deviation = _rank_sum_moments(ranks)
    return float(2 * ndtr((smaller_sum - mean) / deviation))


def typical_difference(differences: np.ndarray) -> float:
    """Hodges and Lehmann's (1963) estimate: the median of the means of all pairs of differences."""
    averages = _walsh_averages(_cleaned(differences))
    return float(np.median(averages)) if len(averages) else np.nan


def hodges_lehmann(differences: np.ndarray, level: float = 0.95) -> tuple[float, float, float]:
    """The typical difference, and the bounds of the shifts that Wilcoxon's test does not reject.

    The bounds are infinite if there are too few data sets for the level: under six for 95%.

    Zeros count in the estimate and the bounds, since a data set without a difference is evidence that the
    difference is small. The test drops them, so the test itself decides whether zero is inside: a bound
    moves to just past zero if the test rejects, and to zero if it does not.
    """
    differences = _cleaned(differences)
    estimate = typical_difference(differences)
    excluded = _rejected_rank_sums(len(differences), 1 - level)
    if not excluded:
        return estimate, -np.inf, np.inf
    averages = _walsh_averages(differences)
    low, high = float(averages[excluded - 1]), float(averages[-excluded])
    if wilcoxon_test(differences) >= 1 - level:
        return estimate, min(low, 0.0), max(high, 0.0)
    is_positive = np.sign(_walsh_averages(differences[differences != 0])).sum() > 0
    if is_positive:
        low, high = max(low, TIE), max(high, TIE)
    else:
        low, high = min(low, -TIE), min(high, -TIE)
    return min(max(estimate, low), high), low, high


def bayesian_signed_rank(differences: np.ndarray, rope: float) -> tuple[float, float, float]:
    """The probabilities that a difference is most often below -rope, within ±rope, and above rope.

    This is the Bayesian signed-rank test, and `rope` is half the width of the region of practical
    equivalence. Each posterior draw takes weights w from Dirichlet(0.5, 1, ..., 1), the first for an imagined
    difference of zero. A region gets Σ w_i w_j over the pairs whose mean (z_i + z_j) / 2 lies in it, and the
    draw votes for the region that gets most. The draws are the same in every call.
    """
    differences = _cleaned(differences)
    if not len(differences):
        return np.nan, np.nan, np.nan
    if not differences.any():
        return 0.0, 1.0, 0.0
    differences = np.sort(differences)
    votes = np.zeros(3)
    for batch in range(_BATCHES):
        below, above = _weight_below(differences, -rope, batch), 1 - _weight_below(differences, rope, batch)
        within = 1 - below - above
        votes[0] += np.count_nonzero(below > np.maximum(within, above))
        votes[2] += np.count_nonzero(above > np.maximum(within, below))
    votes[1] = _BATCHES * _BATCH_SIZE - votes.sum()
    p_below, p_within, p_above = (votes / votes.sum()).tolist()
    return p_below, p_within, p_above


def _cleaned(differences: np.ndarray) -> np.ndarray:
    differences = np.asarray(differences, dtype=float)
    return _snapped(differences[np.isfinite(differences)])


def _snapped(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) <= TIE, 0.0, values)


def _walsh_averages(differences: np.ndarray) -> np.ndarray:
    """The sorted means of all pairs, including each difference paired with itself."""
    sums = np.add.outer(differences, differences)[np.tri(len(differences), dtype=bool)]
    return np.sort(_snapped(sums / 2))


def _rejected_rank_sums(datasets: int, significance: float) -> int:
    """How many of the rank sums 0, 1, 2 and so on the test rejects, if there are no ties."""
    ranks = np.arange(1.0, datasets + 1)
    if datasets <= _MOST_EXACT:
        return int(np.count_nonzero(_rank_sum_cdf(tuple(ranks))[::2] < significance / 2))
    mean, deviation = _rank_sum_moments(ranks)
    return int(max(0, np.ceil(mean + ndtri(significance / 2) * deviation)))


def _rank_sum_moments(ranks: np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation of the sum of the ranks that a fair coin picks."""
    return ranks.sum() / 2, np.sqrt(ranks @ ranks) / 2


@lru_cache(maxsize=256)
def _rank_sum_cdf(ranks: tuple[float, ...]) -> np.ndarray:
    """The distribution function of the sum of the ranks that a fair coin picks, indexed by twice the sum."""
    chances = np.zeros(round(2 * sum(ranks)) + 1)
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, round(2 * rank))) / 2
    return np.cumsum(chances)


def _weight_below(ordered: np.ndarray, edge: float, batch: int) -> np.ndarray:
    """In each draw, the weight of the pairs whose mean is below the edge. One on the edge counts half.

    The partners that take a difference below the edge are the first few of the sorted differences, so a
    running sum of the weights replaces the sum over all pairs.
    """
    prior, weights, running = _posterior_weights(len(ordered), batch)
    limits = 2 * edge - np.append(0.0, ordered)
    under, up_to = np.searchsorted(ordered, [limits - TIE, limits + TIE])
    partners = running[under] if (under == up_to).all() else (running[under] + running[up_to]) / 2
    with_prior = prior * (2 * partners[0] + prior * float(np.heaviside(edge, 0.5)))
    return np.einsum("ij,ij->j", weights, partners[1:]) + with_prior


@lru_cache(maxsize=2 * _BATCHES)
def _posterior_weights(datasets: int, batch: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The prior's weight, the data sets' weights and their running sum from zero, with a column a draw.

    Drawing costs more than the test, so all pairs of learners share the draws.
    """
    strengths = np.append(_PRIOR_STRENGTH, np.ones(datasets))
    drawn = np.random.default_rng(batch).dirichlet(strengths, _BATCH_SIZE).T.astype(np.float32, order="C")
    return drawn[0], drawn[1:], np.cumsum(drawn, axis=0) - drawn[0]


@lru_cache
def _range_quantile(learners: int) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(1 - SIGNIFICANCE, learners, np.inf))
