from collections import Counter

import numpy as np
import pytest
from run_helpers import SMALL

import selearn
from selearn.analysis.bias_variance import PARTS, decompose
from selearn.experiment.storage.run_folder import load_run
from selearn.experiment.trials.predictions import Predictions


def parts_of(truth, predictions):
    """A trial's predictions have an entry for every row: a class, or -1 if the row was not tested."""
    rows = [np.flatnonzero(trial >= 0) for trial in predictions]
    trials = [Predictions(own, truth[own], trial[own]) for own, trial in zip(rows, predictions, strict=True)]
    return decompose(lambda: trials, len(truth), 3)


def mean_parts(truth, predictions):
    return dict(zip(PARTS, parts_of(np.array(truth), np.array(predictions)).mean(axis=0)[:-1], strict=True))


def test_variance_on_a_biased_row_lowers_the_loss():
    parts = mean_parts([1], [[0], [0], [1]])
    assert (parts["loss"], parts["bias"], parts["variance"]) == pytest.approx((2 / 3, 1, -1 / 3))


def test_a_tie_favours_neither_class():
    assert mean_parts([0], [[0], [1]]) == mean_parts([1], [[0], [1]])


@pytest.mark.parametrize("seed", range(5))
def test_the_parts_equal_a_count_row_by_row(seed):
    random = np.random.default_rng(seed)
    truth, predictions = random.integers(3, size=30), random.integers(-1, 3, size=(9, 30))
    expected = []
    for trial in predictions:
        biases = []
        for row in np.flatnonzero(trial >= 0):
            votes = Counter(label for label in predictions[:, row] if label >= 0)
            mains = [label for label, count in votes.items() if count == max(votes.values())]
            biases.append(np.mean([main != truth[row] for main in mains]))
        expected.append(np.mean(biases))
    loss, bias, variance, harm, benefit, influence = parts_of(truth, predictions).T
    assert bias == pytest.approx(expected)
    assert influence.mean() == pytest.approx(bias.mean())
    assert loss == pytest.approx(bias + variance)
    assert variance == pytest.approx(harm - benefit)


def test_a_run_splits_its_mean_error_and_resumes_to_the_same_parts(tmp_path):
    config = SMALL | {"bias_variance": True, "seeds": 12}
    selearn.run(config, tmp_path / "resumed", set={"seeds": 20})
    resumed, whole = selearn.run(config, tmp_path / "resumed"), selearn.run(config, tmp_path / "whole")
    parts = load_run(resumed.folder).bias_variance
    assert parts.equals(whole.bias_variance)
    assert (parts.bias + parts.variance).tolist() == pytest.approx(whole.summary.error.tolist())
    assert whole.summary.variance.tolist() == pytest.approx(parts.variance.tolist())
    tree = parts[parts.learner == "DT"]
    assert tree.unbiased_variance.iloc[1] > tree.unbiased_variance.iloc[0] > 0
