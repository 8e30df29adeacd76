"""Filters that score the rows, and the metrics of their rankings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import selearn
from selearn.data.encoding import encode_table
from selearn.errors import InputError
from selearn.stages.filters.spec import make_filter
from selearn.stages.metrics import Evaluation, make_metrics
from selearn.stages.user_code import PartError

ROWS = pd.DataFrame({"x": np.arange(100) + 0.5, "y": np.repeat(["a", "b"], 50)})
TABLE = encode_table(ROWS[["x"]], ROWS.y)


def measured(scores, is_wrong):
    metrics = make_metrics(["filter_ap", "filter_auc"], "ab")
    labels = np.array([0, 1])
    return metrics.measure(Evaluation("ab", labels, labels, mislabelled=is_wrong, scores=scores))[2:]


@pytest.mark.parametrize("n_values", [1, 2, 7, 10**6])
def test_the_metrics_equal_scikit_learns_with_ties_too(n_values):
    random = np.random.default_rng(n_values)
    scores, is_wrong = random.integers(n_values, size=200) / 3, random.random(200) < 0.3
    expected = [average_precision_score(is_wrong, scores), roc_auc_score(is_wrong, scores)]
    assert measured(scores, is_wrong) == pytest.approx(expected)


def test_the_metrics_are_empty_where_undefined():
    assert np.isnan(measured(None, np.arange(4) < 2)).all()
    assert np.isnan(measured(np.arange(4.0), np.zeros(4, bool))).all()
    assert measured(np.arange(4.0), np.ones(4, bool)) == pytest.approx([1, np.nan], nan_ok=True)


def removed(function, table=TABLE, **keys):
    return np.flatnonzero(make_filter({"kind": function, **keys}, Path()).apply(table, 0).removed).tolist()


def test_the_highest_scores_among_the_untrusted_rows_are_removed():
    assert removed(lambda X, y, rng: X.x, remove=0.2) == list(range(80, 100))
    marked = replace(TABLE, trusted=np.arange(100) >= 90)
    assert removed(lambda X, y, rng: X.x, marked, remove=0.2) == list(range(72, 90))


def test_ties_do_not_follow_the_order_of_the_file():
    rows = removed(lambda X, y, rng: np.zeros(len(X)), remove=0.4)
    assert len(rows) == 40 and 10 < np.count_nonzero(np.array(rows) < 50) < 30


@pytest.mark.parametrize(
    ("function", "share", "message"),
    [
        (lambda X, y, rng: X.x, None, "as in `remove: 0.2`"),
        (lambda X, y, rng: X.x > 3, 0.2, "boolean values, but `remove` needs a number"),
        (lambda X, y, rng: X.x.where(X.x > 3), 0.2, "missing or infinite"),
    ],
)
def test_a_wrong_answer_is_named(function, share, message):
    with pytest.raises(PartError, match=message):
        removed(function, remove=share)


@pytest.mark.parametrize(
    "spec",
    [
        {"kind": "enn", "remove": 0.2},
        {"kind": "suspects", "remove": 20},
        {"kind": "suspects", "remove": 0.2, "action": "relabel"},
    ],
)
def test_a_share_that_cannot_be_removed_is_refused(spec):
    with pytest.raises(InputError, match=r"^remove: "):
        make_filter(spec, Path())


def test_a_run_scores_a_users_ranking_and_that_of_suspects(tmp_path):
    expected = []

    def doubt(X, y, rng, log=expected.append):
        is_wrong = (y != np.where(X.x < 50, "a", "b")).to_numpy()
        scores = (is_wrong + rng.normal(size=len(X))).round(1)
        log([average_precision_score(is_wrong, scores), roc_auc_score(is_wrong, scores)])
        return scores

    filters = {
        "ranked": {"kind": doubt, "remove": 0.2},
        "ours": {"kind": "suspects", "given": ["noise_rate"]},
    }
    config = {
        "problem": {"kind": "table", "data": ROWS, "target": "y"},
        "train_fraction": 0.8,
        "noise": 0.2,
        "noise_kind": "flip",
        "seeds": 1,
        "metrics": ["error", "filter_ap", "filter_auc"],
        "learners": {name: {"kind": "j48", "filter": own} for name, own in filters.items()},
    }
    trials = selearn.run(config, tmp_path, jobs=1, progress=False).trials.set_index("learner")
    found = trials[["filter_ap", "filter_auc"]]
    assert [found.loc["ranked"].tolist()] == [pytest.approx(each) for each in expected]
    assert found.filter_auc["ours"] > 0.8 and found.loc["majority"].isna().all()
