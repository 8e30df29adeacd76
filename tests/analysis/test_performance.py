"""One model's figures, held against scikit-learn's and against naive versions."""

import numpy as np
import pytest
from sklearn import metrics

from selearn.analysis import performance as performance_module
from selearn.analysis.performance import Answers, Performance
from selearn.stages.metrics.ranking import Ranking


def performance(truth, probabilities, weights=None, groups=None):
    n_classes = probabilities.shape[1]
    answers = Answers(truth, n_classes, np.zeros(len(truth), int))
    answers.class_shares[0] = np.bincount(truth, weights) / np.bincount(truth, weights).sum()
    for rows in np.array_split(np.random.default_rng(0).permutation(len(truth)), 3):
        answers.record(rows, probabilities[rows])
    return Performance(
        answers, tuple(range(n_classes)), "test", 1 if n_classes == 2 else None, weights, groups
    )


def tied_answers(n_rows, n_classes, signal=2, seed=0):
    draw = np.random.default_rng(seed)
    truth = draw.integers(0, n_classes, n_rows)
    votes = draw.integers(1, 6, (n_rows, n_classes)) + signal * np.eye(n_classes)[truth]
    return truth, votes / votes.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_figures_equal_scikit_learns(n_classes, weighted):
    truth, probabilities = tied_answers(300, n_classes)
    weights = np.random.default_rng(1).integers(0, 4, 300).astype(float) if weighted else None
    ours, predicted, kept = (
        performance(truth, probabilities, weights),
        probabilities.argmax(1),
        {"sample_weight": weights},
    )
    scores = probabilities[:, 1] if n_classes == 2 else probabilities
    assert ours.auc == pytest.approx(metrics.roc_auc_score(truth, scores, multi_class="ovr", **kept))
    assert ours.log_loss == pytest.approx(metrics.log_loss(truth, probabilities, **kept))
    assert ours.balanced_error == pytest.approx(1 - metrics.balanced_accuracy_score(truth, predicted, **kept))
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, predicted, **kept)
    assert ours.by_class[["precision", "recall"]].to_numpy() == pytest.approx(np.c_[precision, recall])
    assert (ours.confusion.to_numpy() == metrics.confusion_matrix(truth, predicted)).all()


def test_curves_follow_the_sorted_rows():
    draw = np.random.default_rng(0)
    scores = draw.random(1000)
    is_positive = draw.random(1000) < scores**3
    ranking, found = Ranking.of(scores, is_positive, np.ones(1000)), is_positive[np.argsort(-scores)]
    assert ranking.lift(0.1) == pytest.approx(found[:100].mean() / found.mean())
    assert metrics.auc(*ranking.roc_curve()) == pytest.approx(ranking.auc, abs=0.002)
    average_precision = metrics.average_precision_score(is_positive, scores)
    assert ranking.precision_recall_curve()[1].mean() == pytest.approx(average_precision, abs=0.005)
    probability, observed = ranking.calibration_curve()
    assert observed == pytest.approx(probability**3, abs=0.1)


def test_rows_that_tie_gain_nothing_from_their_order():
    ranking = Ranking.of(np.full(100, 0.2), np.arange(100) < 20, np.ones(100))
    assert (ranking.auc, ranking.lift(0.1)) == pytest.approx((0.5, 1))
    assert ranking.precision_recall_curve()[1] == pytest.approx(0.2)


def test_many_classes_keep_a_sample_that_gives_nearly_the_same_figures(monkeypatch):
    truth, probabilities = tied_answers(3000, 30)
    exact = performance(truth, probabilities)
    monkeypatch.setattr(performance_module, "_MOST_PROBABILITIES", 15_000)
    sampled = performance(truth, probabilities)
    assert sampled.answers.probabilities.shape == (500, 30)
    assert (sampled.error, sampled.log_loss) == (exact.error, exact.log_loss)
    assert (sampled.auc, sampled.lift) == pytest.approx((exact.auc, exact.lift), rel=0.03)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_chance_is_not_taken_for_skill(n_classes):
    verdicts = {performance(*tied_answers(200, n_classes, 0, seed)).verdict for seed in range(30)}
    assert verdicts <= {"no better", "unclear"}
    assert performance(*tied_answers(200, n_classes)).verdict == "better"


def test_a_group_counts_as_one_piece_of_evidence():
    truth, probabilities = (values.repeat(50, axis=0) for values in tied_answers(30, 2, signal=1))
    assert performance(truth, probabilities).verdict in ("better", "ranks")
    assert performance(truth, probabilities, groups=np.arange(30).repeat(50)).verdict in (
        "no better",
        "unclear",
    )
