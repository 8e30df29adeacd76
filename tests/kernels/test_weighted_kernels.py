"""The kernels of the weighted SE-tree against plain numpy."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from selearn.data.encoding import encode_table
from selearn.kernels.boosting import NO_CONDITION, boost
from selearn.kernels.softmax import sum_within
from selearn.learners.self_tuning import boosted
from selearn.learners.self_tuning.fit_context import Bounds, FitContext
from selearn.learners.self_tuning.sampled import UnionSampler
from selearn.learners.self_tuning.weights import _BIAS_RIDGE, Regression
from selearn.models.conditions import bitset, condition_masks


def make_study(seed, n_classes=3, flipped_fold=None):
    random = np.random.default_rng(seed)
    x = np.where(random.random((150, 4)) < 0.1, np.nan, random.integers(5, size=(150, 4)))
    y = ((x[:, 0] > 1) + (x[:, 1] > 2) * 1 + (random.random(150) < 0.2)) % n_classes
    study = FitContext(encode_table(x, y, [3]), seed, Bounds())
    if flipped_fold is not None:  # reversing the fold's labels keeps the class counts
        study.table.labels[study.fold == flipped_fold] = study.table.labels[study.fold == flipped_fold][::-1]
    return study


def meets(study):
    return np.unpackbits(study.masks.view(np.uint8), axis=1, count=len(study.table), bitorder="little") == 1


def test_sums_within_masks():
    study, random = make_study(0), np.random.default_rng(0)
    chosen, slopes, sums = (
        random.random(150) < 0.5,
        random.normal(size=(150, 2)),
        np.empty((2, len(study.masks))),
    )
    sum_within(bitset(chosen), study.masks, slopes, sums)
    np.testing.assert_allclose(sums.T, (meets(study) & chosen) @ slopes, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_each_boosted_weight_is_a_shrunken_newton_step(seed):
    study = make_study(seed)
    training, labels, pace = study.fold != 0, study.table.labels, boosted._pace(study)
    booster = boosted._booster(study, training)
    scores = np.log(booster.odds.of_class)
    members, prediction, weight = (
        np.full((60, 4), NO_CONDITION, np.int32),
        np.zeros(60, np.int32),
        np.zeros(60),
    )
    boost(study.splits, pace, booster, members, prediction, weight)
    assert np.count_nonzero(weight) > 40
    for rule in np.flatnonzero(weight):
        shares, label, cover = (
            softmax(scores, axis=0),
            prediction[rule],
            meets(study)[members[rule]].all(axis=0),
        )
        own, share = shares[labels, np.arange(150)], shares[label]
        gradient = (own / (own + pace.doubt) * ((labels == label) - share))[cover & training].sum()
        curvature = (share * (1 - share))[cover & training].sum()
        assert weight[rule] == pytest.approx(pace.rate * gradient / (curvature + pace.ridge))
        scores[label, cover] += weight[rule]
    assert booster.odds.of_class / booster.odds.total == pytest.approx(softmax(scores, axis=0))


@pytest.mark.parametrize("part", ["boosted", "sampled"])
def test_a_folds_labels_do_not_reach_its_votes(part):
    def votes(study):
        if part == "boosted":
            return list(boosted.boosted_parts(study))[2].votes
        return UnionSampler(study, 1, len(study.conditions)).cross_validated(60).votes

    study = make_study(0, 2)
    before, after, judged = votes(study), votes(make_study(0, 2, flipped_fold=0)), study.fold == 0
    assert (before[:, judged] == after[:, judged]).all() and (before[:, ~judged] != after[:, ~judged]).any()


def test_chains_keep_their_covers_true():
    study = make_study(1, 2)
    sampler = UnionSampler(study, 1, len(study.conditions))
    sampler.cross_validated(60)
    for chain in sampler.chains:
        n_rules = chain.progress[0]
        expected = np.bitwise_and.reduce(sampler.evidence.masks[chain.rules[:n_rules]], axis=1)
        assert n_rules and (chain.covers[:n_rules] == expected).all()


def test_descent_reaches_the_least_loss():
    study, random = make_study(2), np.random.default_rng(2)
    members, prediction = random.integers(len(study.conditions), size=(12, 1)), random.integers(3, size=12)
    rules = study.rule_set(members, prediction, np.zeros(12)).with_bias(np.zeros(3))
    targets, covers = np.eye(3)[study.table.labels].T.copy(), meets(study)[members[:, 0]]

    def loss(point):
        weight, bias = point[:12], point[12:]
        scores = np.eye(3)[prediction].T @ (weight[:, None] * covers) + bias[:, None]
        return (
            -(targets * log_softmax(scores, axis=0)).sum() + (weight @ weight + _BIAS_RIDGE * bias @ bias) / 2
        )

    least = minimize(loss, np.zeros(15), bounds=[(0, None)] * 12 + [(None, None)] * 3).fun
    fitted, _ = Regression(condition_masks(rules.conditions, study.rows), targets).refit(rules, 1.0, 200)
    assert least < loss(np.zeros(15)) - 5
    assert loss(np.append(fitted.weight, fitted.bias)) == pytest.approx(least, abs=0.1)
