"""Estimating label noise, learning through it, and finding the wrong labels."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import cross_val_predict

import selearn
from selearn import InputError, SETreeClassifierCV, find_suspects

MISSED = np.array([[1, 0], [0.3, 0.7]])
MATRICES = {
    "missed cases": MISSED,
    "both ways": np.array([[0.9, 0.1], [0.25, 0.75]]),
    "uniform": 0.1 + 0.7 * np.eye(3),
    "two odd confusions": np.array([[1, 0, 0, 0], [0, 0.7, 0, 0.3], [0.25, 0, 0.75, 0], [0, 0, 0, 1]]),
}


def noisy_rows(matrix, n_rows=2000, gap=4.0, seed=0):
    """Features, true classes and recorded labels. The first of the normal clouds is the largest."""
    random, n_classes = np.random.default_rng(seed), len(matrix)
    truth = np.maximum(random.integers(n_classes + 1, size=n_rows) - 1, 0)
    X = random.normal(size=(n_rows, n_classes)) + gap * np.eye(n_classes)[truth]
    return X, truth, (random.random((n_rows, 1)) > matrix[truth].cumsum(axis=1)).sum(axis=1)


@pytest.mark.parametrize("matrix", MATRICES.values(), ids=list(MATRICES))
@pytest.mark.parametrize("is_given", [False, True])
def test_the_model_predicts_the_true_classes(matrix, is_given):
    X, _, y = noisy_rows(matrix)
    new, truth, _ = noisy_rows(matrix, seed=1)
    plain = SETreeClassifierCV().fit(X, y)
    aware = SETreeClassifierCV(label_noise=matrix if is_given else "auto").fit(X, y)
    assert aware.noise_matrix_ == pytest.approx(matrix, abs=1e-9 if is_given else 0.06)
    assert log_loss(truth, aware.predict_proba(new)) < log_loss(truth, plain.predict_proba(new)) / 2
    no_evidence = aware.predict_proba(np.full((1, len(matrix)), np.nan))[0]
    assert no_evidence == pytest.approx(np.bincount(truth) / len(truth), abs=0.04)
    assert not hasattr(plain, "noise_matrix_")


@pytest.mark.parametrize("gap", [0, 1, 4])
def test_clean_labels_cost_next_to_nothing(gap):
    X, y, _ = noisy_rows(np.eye(2), gap=gap)
    new, truth, _ = noisy_rows(np.eye(2), gap=gap, seed=1)
    plain, aware = (SETreeClassifierCV(label_noise=noise).fit(X, y) for noise in (None, "auto"))
    assert log_loss(truth, aware.predict_proba(new)) < 1.02 * log_loss(truth, plain.predict_proba(new)) + 1e-3


@pytest.mark.parametrize("gap", [0, 4])
def test_clean_labels_get_few_flags_where_the_columns_tell_all_or_nothing(gap):
    X, y, _ = noisy_rows(np.eye(2), gap=gap)
    assert find_suspects(X, y)["flagged"].mean() < 0.03


def test_classes_that_overlap_get_no_more_flags_than_from_cleanlab():
    """Labels alone cannot tell this table from one whose mistakes follow the columns."""
    from cleanlab.filter import find_label_issues

    X, y, _ = noisy_rows(np.eye(2), gap=1)
    theirs = find_label_issues(
        y, cross_val_predict(LogisticRegression(), X, y, method="predict_proba"), n_jobs=1
    )
    assert find_suspects(X, y)["flagged"].sum() <= theirs.sum()


def test_mistakes_near_the_border_are_ranked_and_flagged():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3))
    truth, y = X[:, 0] > 0, X[:, 0] + random.normal(0, 0.5, 2000) > 0
    found = find_suspects(X, y)
    assert average_precision_score(y != truth, found["doubt"]) > 0.85
    assert (found["flagged"] & (y != truth)).sum() > 0.5 * (y != truth).sum()


@pytest.mark.parametrize("max_rules", [None, 3])
def test_the_matrix_is_saved_and_small_models_use_it(tmp_path, max_rules):
    X, truth, y = noisy_rows(MISSED, 1000)
    model = SETreeClassifierCV(label_noise="auto", max_rules=max_rules).fit(X, y)
    model.save(tmp_path / "model.json")
    assert np.array_equal(selearn.load_model(tmp_path / "model.json").noise_matrix_, model.noise_matrix_)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.04)


def test_weights_count_and_class_weights_do_not_bend_the_matrix():
    X, truth, y = noisy_rows(MISSED, gap=2.5)
    fitted = lambda weights=None, **more: SETreeClassifierCV(label_noise="auto", **more).fit(X, y, weights)
    usual, balanced = fitted(), fitted(class_weight="balanced")
    assert np.array_equal(usual.noise_matrix_, balanced.noise_matrix_)
    assert balanced.predict_proba([[np.nan, np.nan]])[0] == pytest.approx([0.5, 0.5])
    assert fitted(np.where(y == truth, 1, 0.3)).noise_matrix_[1, 0] == pytest.approx(0.09 / 0.79, abs=0.05)


@pytest.mark.parametrize("is_noise", [False, True])
def test_trusted_rows_tell_noise_from_nature(is_noise):
    X, sure, y = noisy_rows(MISSED, 3000)
    trusted = np.arange(len(y)) % 10 == 0
    y = np.where(trusted & is_noise, sure, y)
    model = SETreeClassifierCV().fit(X, y, trusted=trusted)
    assert model.noise_matrix_[1, 0] == pytest.approx(0.3 * is_noise, abs=0.05)
    assert model.predict_proba(X[sure == 1])[:, 1].mean() == pytest.approx(0.7 + 0.3 * is_noise, abs=0.06)
    assert not find_suspects(X, y, trusted=trusted)["doubt"][trusted].any()


def test_trusting_one_class_does_not_bend_the_estimate():
    X, _, y = noisy_rows(MISSED)
    model = SETreeClassifierCV().fit(X, y, trusted=y == 1)
    assert model.noise_matrix_ == pytest.approx(MISSED, abs=0.05)


@pytest.mark.parametrize("n_rows", [2000, 12_000])
def test_suspects_are_the_missed_cases(n_rows):
    X, truth, y = noisy_rows(MISSED, n_rows)
    frame = pd.DataFrame(X, index=np.arange(n_rows)[::-1])
    found, wrong = find_suspects(frame, np.array(["well", "ill"])[y]), y != truth
    assert list(found) == ["label", "prediction", "doubt", "flagged"] and found.index.equals(frame.index)
    assert average_precision_score(wrong, found["doubt"]) > 0.95
    assert (found["flagged"] != wrong).sum() < 0.15 * wrong.sum()
    assert set(found["prediction"][found["flagged"] & wrong]) == {"ill"}
    low, high = found.attrs["interval"]
    assert wrong.sum() - 0.03 * n_rows < low <= wrong.sum() <= high
    assert found["doubt"].sum() == pytest.approx(wrong.sum(), abs=0.03 * n_rows)
    # A model that knew each row's true class would disagree with this many labels.
    assert high == pytest.approx(2 * 0.3 * 0.7 * truth.sum(), abs=0.03 * n_rows)


def labelled_by_a_wrong_column(spread):
    """The labels follow another column than the truth does, so that many are wrong and none looks it."""
    draw = np.random.default_rng(0)
    table = pd.DataFrame({"real": draw.normal(size=600), "proxy": draw.choice([-1, 1], 600)})
    table["y"] = table["proxy"] + spread * draw.normal(size=600) * 2 > 0
    table["proxy"] = table["proxy"] + spread * draw.normal(size=600)
    return table, int((table["y"] != (table["real"] > 0)).sum())


@pytest.mark.parametrize(("spread", "learner"), [(0, "tree"), (1, "se_tree_cv")])
def test_mistakes_that_follow_the_columns_do_not_make_a_table_clean(tmp_path, spread, learner):
    table, n_wrong = labelled_by_a_wrong_column(spread)
    page = tmp_path / "r.html"
    fitted = selearn.fit(table, "y", learner=learner, folds=2, suspects=tmp_path / "s.csv", report=page)
    assert fitted.review.interval[1] > 0.7 * n_wrong > 150
    for text in repr(fitted), page.read_text(), fitted._repr_html_():
        assert "Mistakes that follow the columns look right" in text
        assert not re.search(r"upper bound|% interval|\b0 to 0|estimated 0", text)


def test_a_model_that_corrects_nothing_does_not_call_the_labels_right():
    table, _ = labelled_by_a_wrong_column(0)
    remarks = selearn.fit(table, "y", label_noise="auto", folds=0).remarks
    assert "does not show that there are none" in remarks[0]
    noisy, _ = labelled_by_a_wrong_column(1)
    assert find_suspects(noisy[["real", "proxy"]], noisy["y"]).attrs["wrong_labels"] > 100
    assert find_suspects(None, [0, 1, 1], [0.0, 1.0, 1.0]).attrs["interval"] == (0, 3)


def test_trusted_rows_do_not_talk_the_count_down():
    X, _, y = noisy_rows(MISSED)
    shares = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")
    plain = find_suspects(None, y, shares)["doubt"].sum()
    rubber_stamped = find_suspects(None, y, shares, trusted=np.arange(len(y)) % 10 == 0)
    assert rubber_stamped["doubt"].sum() == pytest.approx(0.9 * plain, rel=0.1)


def test_columns_of_probabilities_are_matched_by_name_or_refused():
    X, _, codes = noisy_rows(MATRICES["uniform"], 600)
    y = np.array(["high", "low", "mid"])[codes]
    shares = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")
    expected = find_suspects(None, y, shares)
    named = lambda *names: pd.DataFrame(shares[:, [1, 2, 0]], columns=list(names))
    for frame in named("Low", "mid", "high"), named("low", "mid", "high").add_prefix("probability_"):
        for same in frame, pa.table(frame):
            assert find_suspects(None, y, same)["flagged"].equals(expected["flagged"])
    for frame in named("lo", "mid", "high"), named("low", "Low", "high"), named(1, 2, 0):
        with pytest.raises(InputError, match="no column is named after the class"):
            find_suspects(None, y, frame)


def test_a_single_column_of_probabilities_is_for_the_class_that_names_it():
    X, _, codes = noisy_rows(MISSED, 600)
    y = np.array(["ill", "well"])[codes]
    shares = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")
    expected = find_suspects(None, y, shares)["flagged"]
    for same in pd.Series(shares[:, 0], name="ill"), pd.DataFrame({"ill": shares[:, 0]}):
        assert find_suspects(None, y, same)["flagged"].equals(expected)


def test_probabilities_of_another_model():
    X, truth, y = noisy_rows(MISSED)
    shares = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")
    found = find_suspects(None, y, shares)
    assert average_precision_score(y != truth, found["doubt"]) > 0.95
    for same in (shares[:, 1], pd.DataFrame(shares)[[1, 0]]):
        assert find_suspects(X, y, same)["flagged"].equals(found["flagged"])
    for wrong, message in [(shares[1:], "shape"), (2 * shares, "sum to 1"), (shares * np.nan, "sum to 1")]:
        with pytest.raises(InputError, match=message):
            find_suspects(X, y, wrong)


@pytest.mark.parametrize("by_group", [False, True])
def test_copies_and_groups_do_not_vouch_for_each_other(by_group):
    X, truth, y = noisy_rows(MISSED, 300)
    rows = np.arange(300).repeat(6)
    cells = X[rows] + by_group * np.random.default_rng(0).normal(0, 1e-4, (len(rows), 2))
    found = find_suspects(cells, y[rows], groups=rows if by_group else None)
    assert found["flagged"][(y != truth)[rows]].mean() > 0.8


@pytest.mark.parametrize("label_noise", ["auto", 0.15])
def test_a_handful_of_rows_is_not_written_off(label_noise):
    X, _, y = noisy_rows(MATRICES["both ways"], 600)
    X, y = np.vstack([X, np.full((5, 2), -6.0) + np.arange(5)[:, None] / 9]), np.append(y, [2] * 5)
    model = SETreeClassifierCV(label_noise=label_noise).fit(X, y)
    assert model.noise_matrix_[2].tolist() == model.noise_matrix_[:, 2].tolist() == [0, 0, 1]
    assert model.predict(X[-5:]).tolist() == [2] * 5
    assert not find_suspects(X, y, label_noise=label_noise)["doubt"][-5:].any()


@pytest.mark.parametrize("y", [[0], [0, 0, 0], [0, 1], [0, 1, 2, 0]])
def test_tiny_tables_get_no_estimate(y):
    X = np.arange(len(y))[:, None]
    assert np.array_equal(SETreeClassifierCV(label_noise="auto").fit(X, y).noise_matrix_, np.eye(len(set(y))))
    assert not find_suspects(X, y)["flagged"].any()


@pytest.mark.parametrize(
    ("label_noise", "message"),
    [
        (np.eye(3), "wrong shape"),
        ([[1, 0], [1]], "wrong shape"),
        ([[0.6, 0.4], [0.6, 0.4]], "singular"),
        (MISSED.T, "sum to 1.*transposed"),
        ([[1.2, -0.2], [0, 1]], "from 0 to 1"),
        ([[np.nan, 0], [0, 1]], "from 0 to 1"),
        (0.5, "below 0.5"),
        (-0.1, "got -0.1"),
        (True, "got True"),
        ("yes", "'auto'"),
    ],
)
def test_refusals(label_noise, message):
    X, _, y = noisy_rows(MISSED, 50)
    with pytest.raises(InputError, match=f"label_noise: .*{message}"):
        SETreeClassifierCV(label_noise=label_noise).fit(X, y)


@pytest.mark.parametrize("trusted", [[True], ["no"] * 50, [np.nan] * 50, np.arange(50)])
def test_trusted_must_be_a_mark_for_each_row(trusted):
    X, _, y = noisy_rows(MISSED, 50)
    with pytest.raises(InputError, match="trusted: "):
        SETreeClassifierCV().fit(X, y, trusted=trusted)


def test_zero_threads_are_refused():
    X, _, y = noisy_rows(MISSED, 50)
    for fit in (SETreeClassifierCV(n_jobs=0).fit, lambda X, y: find_suspects(X, y, n_jobs=0)):
        with pytest.raises(InputError, match="n_jobs: got 0"):
            fit(X, y)


def test_an_empty_column_may_have_a_direction():
    X, truth, _ = noisy_rows(MISSED, 100)
    frame = pd.DataFrame({"x": X[:, 1], "empty": np.nan})
    assert SETreeClassifierCV(monotonic_cst={"empty": 1}).fit(frame, truth).score(frame, truth) > 0.9


def test_the_filter_relabels_the_missed_cases(tmp_path):
    X, truth, _ = noisy_rows(MISSED, 600)
    results = selearn.run(
        {
            "problem": {
                "kind": "table",
                "data": pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": truth}),
                "target": "y",
            },
            "train_fraction": 0.7,
            "seeds": 1,
            "noise": 0.3,
            "noise_kind": "to_majority",
            "metrics": ["error", "filter_precision", "filter_recall"],
            "learners": {
                "tree": {"kind": "tree"},
                "cleaned": {"kind": "tree", "filter": {"kind": "suspects", "action": "relabel"}},
            },
        },
        name="study",
        out=tmp_path,
        jobs=1,
    )
    trials = results.trials.set_index("learner")
    assert trials.loc["cleaned", ["filter_precision", "filter_recall"]].min() > 0.85
    assert trials.loc["cleaned", "error"] < trials.loc["tree", "error"] / 2
