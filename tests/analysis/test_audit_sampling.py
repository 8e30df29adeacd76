"""An audit's batches have the chances that they state, and its counts hold whatever the ranking."""

import numpy as np
import pytest

from selearn.analysis.audit_sampling import Checks, draw_batch, error_on_new_rows

N_ROWS = 1500


def audited(is_wrong, doubt, random, n_batches, answered=1.0):
    checks, is_checked = Checks(len(doubt)), np.zeros(len(doubt), bool)
    for _ in range(n_batches):
        draw = draw_batch(doubt, np.flatnonzero(checks.batch == 0), 80, 0.25, random)
        checks.add(draw)
        asked = np.append(draw.top, draw.sampled)
        is_checked[asked] = random.random(len(asked)) < answered
    return checks, is_checked


def made_up(ranking, random):
    chance = random.beta(0.4, 1.6, N_ROWS)
    is_wrong = (random.random(N_ROWS) < chance) & (ranking != "clean")
    doubts = {"useless": random.permutation(chance), "backwards": 1 - chance, "too sure": chance**4}
    return is_wrong, doubts.get(ranking, chance)


@pytest.mark.parametrize(("size", "share"), [(10, 0.3), (25, 0.9), (6, 1), (3, 0.01)])
def test_rows_are_drawn_as_often_as_their_chances_say(size, share):
    random = np.random.default_rng(0)
    doubt, pool = np.append(random.random(38) ** 6, [0, 0]), np.arange(5, 40)
    draws = [draw_batch(doubt, pool, size, share, random) for _ in range(3000)]
    batches = [np.append(draw.top, draw.sampled) for draw in draws]
    assert all(len(set(rows) & set(pool)) == size for rows in batches)
    assert all(len(draw.sampled) and draw.chances.min() > 0 for draw in draws)
    frequencies = np.bincount(np.concatenate(batches), minlength=40) / len(draws)
    assert frequencies[pool] == pytest.approx(draws[0].chances[pool], abs=0.035)


def test_a_batch_takes_the_last_rows_and_then_nothing_is_left():
    random, doubt = np.random.default_rng(0), np.linspace(0, 1, 100)
    checks, is_checked = audited(doubt > 0.5, doubt, random, 2)
    assert is_checked.all() and checks.count(doubt, doubt > 0.5, is_checked) == (0, 0, 0)


@pytest.mark.parametrize("n_batches", [1, 5])
@pytest.mark.parametrize("ranking", ["good", "useless", "backwards", "too sure", "clean"])
def test_the_interval_covers(ranking, n_batches):
    covered = []
    for seed in range(400):
        random = np.random.default_rng(seed)
        is_wrong, doubt = made_up(ranking, random)
        checks, is_checked = audited(is_wrong, doubt, random, n_batches)
        estimate, low, high = checks.count(doubt, is_wrong & is_checked, is_checked)
        assert low <= estimate <= high and high > 0
        covered.append(low <= is_wrong[~is_checked].sum() <= high)
    assert np.mean(covered) >= 0.87


@pytest.mark.parametrize("case", ["half answered", "wrong rows volunteered"])
def test_the_interval_covers_when_the_reviewer_departs_from_the_batches(case):
    covered = []
    for seed in range(300):
        random = np.random.default_rng(seed)
        is_wrong, doubt = made_up("good", random)
        checks, is_checked = audited(is_wrong, doubt, random, 3, 0.5 if case == "half answered" else 1)
        if case == "wrong rows volunteered":
            known = is_wrong & (checks.batch == 0) & (random.random(N_ROWS) < 0.5)
            is_checked[known], checks.volunteered_after[known] = True, checks.n_batches
        _, low, high = checks.count(doubt, is_wrong & is_checked, is_checked)
        covered.append(low <= is_wrong[~is_checked].sum() <= high < N_ROWS / 2)
    assert np.mean(covered) >= 0.87


def test_without_a_sample_any_number_may_be_wrong():
    doubt, checks = np.full(100, 0.01), Checks(100)
    checks.add(draw_batch(doubt, np.arange(100), 30, 0, np.random.default_rng(0)))
    assert checks.count(doubt, np.zeros(100, bool), checks.batch > 0)[1:] == (0, 70)


def test_a_fully_checked_table_gives_wilsons_interval_with_twice_the_variance():
    from scipy.stats import binomtest

    wilson = binomtest(12, 200).proportion_ci(0.9, "wilson")
    assert error_on_new_rows((12, 12, 12), 200, 200) == pytest.approx(
        (0.06, *(0.06 + 2**0.5 * (np.array(wilson) - 0.06)))
    )
