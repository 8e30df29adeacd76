"""The tests across data sets, against autorank, baycomp and scipy, and on simulated tables."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from selearn.analysis.across_datasets import (
    bayesian_signed_rank,
    critical_difference,
    friedman_test,
    hodges_lehmann,
    wilcoxon_test,
)


def table(learners, datasets, tied=False):
    """Learner x data set errors. Tied ones are multiples of 1/64, so that their differences are exact."""
    rng = np.random.default_rng(datasets)
    errors = rng.uniform(0.1, 0.4, datasets) + rng.normal(0, 0.03, (learners, datasets))
    errors += 0.01 * np.arange(learners)[:, None]
    return np.round(64 * errors) / 64 if tied else errors


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(("learners", "datasets"), [(3, 10), (5, 30), (12, 60)])
def test_friedman_and_nemenyi_equal_autorank(learners, datasets, tied):
    autorank = pytest.importorskip("autorank").autorank
    errors = table(learners, datasets, tied)
    theirs = autorank(pd.DataFrame(errors.T).rename(columns=str), force_mode="nonparametric")
    assert friedman_test(errors) == pytest.approx(theirs.pvalue, rel=1e-9, abs=0)
    # autorank interpolates the studentized range in a table.
    assert critical_difference(learners, datasets) == pytest.approx(theirs.cd, rel=1e-3)


@pytest.mark.parametrize(
    ("datasets", "tied"), [(8, False), (30, False), (50, False), (80, False), (80, True)]
)
def test_wilcoxon_is_twice_autoranks_one_sided_p(datasets, tied):
    autorank = pytest.importorskip("autorank").autorank
    # autorank picks its side by the medians, so they must point the same way as the differences.
    errors = table(6, datasets, tied)[[0, 5]]
    theirs = autorank(pd.DataFrame(errors.T, columns=["a", "b"]), force_mode="nonparametric")
    assert theirs.omnibus == "wilcoxon"
    assert wilcoxon_test(errors[0] - errors[1]) == pytest.approx(2 * theirs.pvalue, rel=1e-9, abs=0)


def test_wilcoxon_is_exact_with_ties_and_zeros():
    # Equal sizes make it the sign test.
    assert wilcoxon_test(np.array([1] * 11 + [-1] * 3)) == pytest.approx(2 * (1 + 14 + 91 + 364) / 2**14)
    assert wilcoxon_test(np.array([1] * 32 + [-1] * 18)) == pytest.approx(stats.binomtest(32, 50).pvalue)
    rng = np.random.default_rng(0)
    for datasets in (5, 8, 14, 15, 17):
        differences = rng.integers(-2, 5, datasets)
        nonzero = differences[differences != 0]
        ranks = stats.rankdata(np.abs(nonzero))
        every_sum = np.array(list(product((-1, 1), repeat=len(ranks)))) @ ranks
        as_extreme = np.abs(every_sum) >= abs(np.sign(nonzero) @ ranks)
        assert wilcoxon_test(differences) == pytest.approx(as_extreme.mean())


@pytest.mark.parametrize("rope", [0, 0.01, 1 / 64])
@pytest.mark.parametrize(("datasets", "tied"), [(6, False), (20, True), (40, False)])
def test_the_bayesian_test_equals_baycomp(datasets, tied, rope):
    baycomp = pytest.importorskip("baycomp")
    first, second = table(2, datasets, tied)
    theirs = baycomp.SignedRankTest.probs(first, second, rope, nsamples=20_000, random_state=0)
    expected = theirs if rope else (theirs[0], 0, theirs[1])
    assert bayesian_signed_rank(second - first, rope) == pytest.approx(expected, abs=0.02)


def test_ten_wins_in_ten_are_significant_whatever_their_sizes():
    for wins in np.arange(1, 11) / 100, np.full(10, 0.01), np.append(np.full(10, 0.01), np.zeros(20)):
        assert wilcoxon_test(wins) == wilcoxon_test(-wins) == 2 / 2**10


def test_rounding_is_a_tie():
    errors = table(4, 12, tied=True)
    rounded = errors + np.random.default_rng(0).normal(0, 1e-15, errors.shape)
    assert friedman_test(rounded) == friedman_test(errors)
    assert wilcoxon_test(rounded[0] - rounded[1]) == wilcoxon_test(errors[0] - errors[1])


def test_tables_without_evidence():
    assert friedman_test(np.ones((3, 5))) == wilcoxon_test(np.zeros(5)) == 1
    assert bayesian_signed_rank(np.zeros(5), 0) == bayesian_signed_rank(np.zeros(5), 0.01) == (0, 1, 0)
    assert hodges_lehmann(np.zeros(8), 0.95) == (0, 0, 0)
    assert hodges_lehmann(np.arange(1.0, 6), 0.95) == (3, -np.inf, np.inf)
    nothing = np.full(3, np.nan)
    undefined = [friedman_test(table(2, 9)), friedman_test(table(3, 1)), critical_difference(1, 9)]
    undefined += [wilcoxon_test(nothing), hodges_lehmann(nothing)[0], *bayesian_signed_rank(nothing, 0)]
    assert np.isnan(undefined).all()


@pytest.mark.parametrize("datasets", [6, 10, 30, 70])
def test_the_interval_ends_where_scipys_test_begins_to_reject(datasets):
    differences = np.subtract(*table(2, datasets))
    _, low, high = hodges_lehmann(differences, 0.95)
    shifts = low - 1e-9, low + 1e-9, high - 1e-9, high + 1e-9
    rejected = [stats.wilcoxon(differences - shift).pvalue < 0.05 for shift in shifts]
    assert rejected == [True, False, False, True]


def test_with_zeros_and_ties_the_interval_excludes_zero_when_the_test_rejects():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        differences = np.round(rng.normal(rng.uniform(-1, 1), 1, rng.integers(4, 40))) / 100
        estimate, low, high = hodges_lehmann(differences, 0.95)
        assert low <= estimate <= high
        assert (low > 0 or high < 0) == (wilcoxon_test(differences) < 0.05)


@pytest.mark.parametrize("zeros", [24, 100])
def test_zeros_count_towards_the_size_of_a_difference(zeros):
    estimate, low, _ = hodges_lehmann(np.append(np.full(6, 0.05), np.zeros(zeros)), 0.95)
    assert 0 < low <= estimate < 1e-9


@pytest.mark.parametrize("datasets", [10, 30, 100])
def test_false_alarms_and_coverage(datasets):
    tables = np.random.default_rng(0).standard_t(3, (1000, 4, datasets))
    differences = tables[:, 0] - tables[:, 1]
    intervals = np.array([hodges_lehmann(each + 0.5, 0.95)[1:] for each in differences])
    assert 0.93 <= np.mean((intervals[:, 0] <= 0.5) & (intervals[:, 1] >= 0.5)) <= 0.97
    for samples in differences, np.round(differences):
        assert 0.02 <= np.mean([wilcoxon_test(each) < 0.05 for each in samples]) <= 0.07
    assert 0.02 <= np.mean([friedman_test(each) < 0.05 for each in tables[:500]]) <= 0.07
