"""The model of the true classes learns from verdicts, and never from a row's own."""

import numpy as np
import pytest

from selearn.data.encoding import encode_table
from selearn.learners import true_classes
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.true_classes import NO_VERDICT, LabelEvidence, TrueClassModel, true_class_table


def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def case():
    """Labels are wrong wherever the second column is large, which looks right to a model of the labels."""
    X = rng().normal(size=(900, 2))
    truth = (X[:, 0] > 0).astype(np.int32)
    labels = np.where(X[:, 1] > 0.7, 0, truth)
    evidence = LabelEvidence(encode_table(X, labels), 0.05 + 0.9 * np.eye(2)[labels], rng())
    return evidence, labels, truth, np.where(np.arange(900) < 200, truth, NO_VERDICT)


def test_mistakes_that_follow_the_columns_are_learned_from_verdicts(case):
    evidence, labels, truth, verdicts = case
    rows = np.arange(200, 900)
    before, after = (
        TrueClassModel(evidence, given, rng()).posterior(rows).argmax(axis=1) != truth[rows]
        for given in (np.full(900, NO_VERDICT), verdicts)
    )
    assert before.sum() == (labels != truth)[rows].sum() > 2 * after.sum()


def test_a_rows_own_verdict_has_no_part_in_its_posterior(case):
    evidence, _, _, verdicts = case
    changed, folds = verdicts.copy(), np.arange(900) % 9
    changed[7] = 1 - changed[7]
    one, other = (TrueClassModel(evidence, given, rng()).cross_fitted(folds) for given in (verdicts, changed))
    assert np.array_equal(one[folds == 7], other[folds == 7]) and not np.allclose(one, other)


def test_the_ridge_regression_equals_refitting_without_each_row(monkeypatch):
    monkeypatch.setattr(true_classes, "_RIDGES", (2.0,))
    monkeypatch.setattr(true_classes, "_BLOCK_ROWS", 7)
    features, labels = rng().normal(size=(30, 4)).astype(np.float32), rng().integers(3, size=30)
    targets = np.eye(3)[labels] - np.bincount(labels) / 30
    for row, fast in enumerate(true_classes._leave_one_out_ridge(features, labels, 3)):
        others, known = np.delete(features, row, axis=0), np.delete(targets, row, axis=0)
        naive = features[row] @ np.linalg.solve(others.T @ others + 2 * np.eye(4), others.T @ known)
        assert fast == pytest.approx(naive, abs=1e-4)


def test_the_rows_to_learn_from_carry_the_posterior():
    table = encode_table(np.arange(6000.0)[:, None], np.arange(6000) % 3)
    rows = true_class_table(table, np.tile([0.1, 0.6, 0.3], (6000, 1)), rng())
    assert np.bincount(rows.labels, rows.weights) / 6000 == pytest.approx([0.1, 0.6, 0.3], abs=0.01)
    assert np.bincount(rows.groups, rows.weights) == pytest.approx(1)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_full_model_counted_again_has_the_rules_own_rows(n_classes):
    X = rng().normal(size=(150, 3))
    table = encode_table(X, np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [0, 1][: n_classes - 1]))
    model, rows = fit_model(make_settings("se_tree_cv", {}), table), table.take(np.arange(90))
    rules = model.counted(rows).as_rules()
    met = np.zeros((len(rules), 90), bool)
    for row, positions in enumerate(rules.matching(rows.matrix())):
        met[positions, row] = True
    assert np.array_equal(rules.support, met.sum(axis=1))
    assert np.array_equal(rules.correct, (met & (rules.prediction[:, None] == rows.labels)).sum(axis=1))
