"""The damped Newton's method and the temperature fit."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from selearn.learners.newton import Expansion, inverse_temperature, maximise, softmax


def undamped(point, step):
    return step


def hill(point):
    """-sqrt(1 + x²), on which a full Newton step from x leads to -x³."""
    height = np.sqrt(1 + point @ point)
    return Expansion(-point / height, np.array([[height**-3]]), -height)


def unchecked_hill(point):
    return hill(point)._replace(value=None)


def test_halving_reaches_the_top_where_full_steps_run_away():
    start = np.array([2.0])
    assert maximise(unchecked_hill, start, damp=undamped, max_steps=2).point == pytest.approx([512])
    point, value, curvature = maximise(hill, start, damp=undamped, max_steps=20, least_decrement=1e-12)
    assert (point.item(), value, curvature.item()) == pytest.approx((0, -1, 1), abs=1e-5)


def test_a_step_is_damped_before_it_is_taken():
    best = maximise(unchecked_hill, np.array([9.0]), damp=lambda point, step: step.clip(-1, 1), max_steps=3)
    assert best.point == pytest.approx([6])


@pytest.mark.parametrize(
    ("start", "rule", "end"),
    [
        (0.5, {"least_decrement": 0.1}, -0.125),
        (0.5, {"is_last": lambda point, step: abs(step[0]) < 0.2}, 0.125**3),
        (2.0, {"max_tries": 2}, 2.0),
    ],
)
def test_each_stopping_rule(start, rule, end):
    assert maximise(hill, np.array([start]), damp=undamped, max_steps=9, **rule).point == pytest.approx([end])


@pytest.mark.parametrize("sharpness", [0.3, 1.0, 4.0])
def test_the_temperature_has_the_least_cross_entropy(sharpness):
    random = np.random.default_rng(0)
    scores = random.normal(size=(3, 200))
    targets = softmax(sharpness * scores + random.normal(size=scores.shape)) * random.random(200)
    best = minimize_scalar(lambda t: -(targets * log_softmax(t * scores, axis=0)).sum(), bounds=(0, 20)).x
    assert inverse_temperature(scores, targets, max_steps=12, max_growth=2) == pytest.approx(best, rel=1e-3)


def test_scores_that_mislead_get_the_least_factor():
    scores = np.array([[1.0, -1.0], [-1.0, 1.0]])
    factor = inverse_temperature(scores, softmax(-scores), max_steps=12, max_growth=2, least=0.1)
    assert factor == pytest.approx(0.1)
