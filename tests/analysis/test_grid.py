"""Means and spreads over the values that are present."""

import numpy as np

from selearn.analysis.grid import present_std
from selearn.analysis.within_dataset import std_draws


def test_values_that_differ_only_by_rounding_have_no_spread():
    values = np.array([[0.1 + 0.2, 0.3, 0.3, np.nan], [1, 2, 3, np.nan]])
    assert present_std(values).tolist() == std_draws(values)[:, 0].tolist() == [0, 1]
