from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from rated_tables import rated

from selearn.analysis.rater_scores import krippendorff_alpha, score_raters
from selearn.data.vote_frames import votes_by_column
from selearn.learners.raters import fit_raters


def naive_alpha(frame):
    coincidences, totals = Counter(), Counter()
    for _, row in frame.iterrows():
        for one, other in permutations(row.dropna(), 2):
            coincidences[one, other] += 1 / (row.count() - 1)
            totals[one] += 1 / (row.count() - 1)
    observed = sum(count for (one, other), count in coincidences.items() if one != other)
    expected = sum(totals[one] * totals[other] for one, other in permutations(totals, 2))
    return 1 - observed / (expected / (totals.total() - 1))


def test_alpha_equals_a_naive_version():
    _, frame, _ = rated(80, gaps=0.5)
    assert krippendorff_alpha(votes_by_column(frame)) == pytest.approx(naive_alpha(frame))


def test_alpha_needs_rows_with_several_votes():
    assert np.isnan(krippendorff_alpha(votes_by_column(pd.DataFrame({"a": [1, None], "b": [None, 2]}))))


def test_the_table_ranks_raters_pools_a_newcomer_and_names_a_confusion():
    _, frame, truth = rated(1500, (0.9, 0.75, 0.6, 0.45))
    frame["mixer"] = np.where(truth == "fox", "dog", truth)
    frame["new"] = [truth[0], *[None] * 1499]
    votes = votes_by_column(frame)
    fit = fit_raters(votes)
    table = score_raters(votes, fit.posterior, fit.memberships).table
    assert table["accuracy"][:4].is_monotonic_decreasing
    actual = frame.eq(truth, axis=0).sum() / frame.count()
    assert actual[:4].between(table["low"][:4], table["high"][:4]).all()
    assert table.loc["new", "accuracy"] < 0.85 and table.loc["new", "low"] < 0.4
    assert table.loc["mixer", "confusions"].startswith("dog for fox")
    assert table["rows"].tolist() == frame.count().tolist()
