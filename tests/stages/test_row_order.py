"""Other people's code cannot read a row's true class from its place among the rows."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import selearn

# Sorted by class, as many files are.
ROWS = pd.DataFrame({"x": np.arange(120) + 0.5, "y": np.repeat(["a", "b", "c"], 40)})


def run(tmp_path, learner, data=ROWS, problem=(), **config):
    problem = {"kind": "table", "data": data, "target": "y", **dict(problem)}
    config = {"problem": problem, "learners": {"it": learner}, "seeds": 1, "folds": 2} | config
    return selearn.run(config, tmp_path, jobs=1, progress=False, fresh=True).trials.query("learner == 'it'")


class Witness:
    """Knows the class of each x, and keeps what it is given."""

    takes_frame = True
    seen: ClassVar[list] = []

    def fit(self, X, y, groups=None):
        self.seen.append((X, groups))

    def predict(self, X):
        self.seen.append((X, None))
        return (X.x // 40).astype(int)

    def predict_proba(self, X):
        return np.eye(3)[(X.x // 40).astype(int)]


@pytest.fixture
def seen():
    yield Witness.seen
    Witness.seen.clear()


def follows_the_file(values, X):
    return abs(np.corrcoef(values, X.x)[0, 1]) > 0.5


def test_a_filter_that_asks_the_neighbouring_rows_does_no_better_than_chance(tmp_path):
    def neighbours(X, y, rng):
        return (
            pd.get_dummies(y).rolling(11, center=True, min_periods=1).sum().idxmax(axis=1) == y
        ).to_numpy()

    config = {
        "problem": {"kind": "dataset", "name": "iris"},
        "learners": {"it": {"kind": "majority", "filter": neighbours}},
        "noise": 0.3,
        "noise_kind": "flip",
        "metrics": ["filter_precision"],
        "seeds": 3,
    }
    trials = selearn.run(config, tmp_path, jobs=1, progress=False).trials
    assert trials.filter_precision.mean() == pytest.approx(0.3, abs=0.06)


def test_a_learner_gets_shuffled_rows_and_groups_and_its_answers_go_back_to_their_rows(tmp_path, seen):
    data = ROWS.assign(visit=np.arange(120) // 2)
    trials = run(tmp_path, {"estimator": Witness}, data, {"group": "visit"}, metrics=["brier"])
    assert (trials.error == 0).all() and (trials.brier == 0).all()
    assert len(seen) == 4
    for X, groups in seen:
        assert X.index.tolist() == list(range(len(X))) and not follows_the_file(X.index, X)
        if groups is not None:
            assert not follows_the_file(groups, X)
            assert ((groups[:, None] == groups) == np.equal.outer(*[X.x.to_numpy() // 2] * 2)).all()


def test_the_order_depends_on_the_seed_alone(tmp_path, seen):
    for _ in range(2):
        run(tmp_path, {"estimator": Witness}, problem={"test_data": ROWS}, folds=None, seeds=2)
    orders = [tuple(X.x) for X, _ in seen]
    assert orders[:4] == orders[4:] and len(set(orders)) == 4


def test_a_noise_model_and_a_filter_get_shuffled_rows_and_their_answers_go_back(tmp_path, seen):
    def noise(X, y, rate, rng):
        assert not follows_the_file(X.index, X)
        return X.assign(x=X.x + 0.25), y.mask(X.x < 20, "c")

    def keep(X, y, rng):
        assert not follows_the_file(X.index, X)
        return X.x > 20

    learner = {"estimator": Witness, "filter": keep}
    trials = run(
        tmp_path, learner, noise=0.5, noise_kind=noise, metrics=["filter_precision", "filter_recall"]
    )
    assert (trials.filter_precision == 1).all() and (trials.filter_recall == 1).all()
    assert sorted([*seen[0][0].x, *seen[2][0].x]) == (ROWS.x[20:] + 0.25).tolist()


def test_a_split_by_time_gives_the_rows_in_the_order_of_time(tmp_path, seen):
    run(tmp_path, {"estimator": Witness}, ROWS.assign(day=np.arange(120) % 3), {"time": "day"})
    for X, _ in seen:
        assert X.day.is_monotonic_increasing
        assert not any(of_day.x.is_monotonic_increasing for _, of_day in X.groupby("day"))


def test_a_learner_can_ask_for_the_table_s_order(tmp_path, seen):
    run(tmp_path, {"estimator": Witness, "shuffle": False})
    assert [X.x.is_monotonic_increasing for X, _ in seen] == [True] * 4
    with pytest.raises(selearn.InputError, match=r"learners\.it\.shuffle: got 'no'"):
        run(tmp_path, {"estimator": Witness, "shuffle": "no"})
