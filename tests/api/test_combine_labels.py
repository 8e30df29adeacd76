import numpy as np
import pandas as pd
import pytest
from rated_tables import rated

import selearn


def test_both_forms_give_each_row_a_label_and_a_doubt():
    X, votes, truth = rated(300)
    X.index = votes.index = [f"case{row}" for row in range(300)]
    combined = selearn.combine_labels(X, votes)
    assert list(combined) == ["label", "doubt"] and combined.index.equals(X.index)
    is_wrong = combined["label"] != truth
    assert is_wrong.mean() < 0.12
    assert combined["doubt"][is_wrong].mean() > 1.5 * combined["doubt"][~is_wrong].mean()
    lines = votes.reset_index().melt("index").sample(frac=1, random_state=0)
    by_line = selearn.combine_labels(X, lines, item="index", rater="variable", answer="value")
    pd.testing.assert_frame_equal(by_line, combined)


def test_an_array_of_votes_alone():
    votes = np.array([[1, 1, 0], [0, 0, np.nan], [1, 1, 1], [0, 0, 0], [np.nan] * 3])
    combined = selearn.combine_labels(None, votes, probabilities=True)
    assert combined["label"].tolist()[:4] == [1, 0, 1, 0]
    assert combined["doubt"].idxmax() == 4
    assert (combined["p_0"] + combined["p_1"]).tolist() == pytest.approx([1] * 5)


@pytest.mark.parametrize("votes", [{"a": ["x", "x"], "b": ["x", None]}, {"a": ["x", "y"]}])
def test_one_class_or_one_rater_keeps_the_labels(votes):
    combined = selearn.combine_labels(None, pd.DataFrame(votes))
    assert combined["label"].tolist() == votes["a"] and combined["doubt"].between(0, 0.5).all()


def test_a_class_of_one_rater_is_named_and_does_no_harm():
    _, votes, _ = rated()
    before = selearn.combine_labels(None, votes)["label"]
    votes.loc[:5, "r4"] = "caat"
    with pytest.warns(UserWarning, match=r"'caat' \(by 'r4'\)"):
        assert np.mean(selearn.combine_labels(None, votes)["label"] != before) < 0.03


def test_rows_in_another_order_are_refused():
    X, votes, _ = rated(20)
    with pytest.raises(selearn.InputError, match="different orders"):
        selearn.combine_labels(X, votes[::-1])


def test_raters_are_rated():
    scores = selearn.rate_raters(None, rated()[1])
    assert scores.table["accuracy"].idxmax() == "r0" and 0.2 < scores.alpha < 0.45
