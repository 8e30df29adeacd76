"""Where numeric columns are cut."""

import numpy as np
import pytest

from selearn.learners.thresholds import quantile_ends


@pytest.mark.parametrize("whole_rows", [False, True])
@pytest.mark.parametrize("n_ranges", [1, 2, 7, 16])
def test_ranges_end_at_the_values_of_evenly_spaced_rows(n_ranges, whole_rows):
    counts = np.random.default_rng(n_ranges).geometric(0.4, size=30)
    value_of_row = np.arange(len(counts)).repeat(counts)
    rounded = np.floor if whole_rows else np.ceil
    rows = [int(rounded(k * len(value_of_row) / n_ranges)) - 1 for k in range(1, n_ranges)]
    assert quantile_ends(counts, n_ranges, whole_rows=whole_rows).tolist() == sorted(set(value_of_row[rows]))


def test_a_capped_common_value_leaves_ranges_for_the_others():
    counts = np.array([1000, *[1] * 30])
    assert quantile_ends(counts, 4).tolist() == [0]
    assert quantile_ends(counts, 4, most_per_value=10).tolist() == [0, 10, 20]
