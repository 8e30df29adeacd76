import pickle
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selearn.data.encoding import encode_table
from selearn.data.frames import to_frame
from selearn.errors import InputError
from selearn.stages.filters.spec import make_filter
from selearn.stages.noise.spec import NoiseSource, make_noise
from selearn.stages.user_code import PartError

FRAME = pd.DataFrame({"age": np.arange(40.0), "plan": ["basic", "gold", None, "gold"] * 10})
LABELS = ["no", "yes"] * 20
TABLE = replace(encode_table(FRAME, LABELS), weights=np.arange(40) + 1.0, groups=np.arange(40) // 2)


def noise_of(kind, rate=0.25, folder=Path(), **values):
    return make_noise({"noise_kind": kind, "noise": rate, **values}, TABLE.schema, folder)


def noisy(kind, rate=0.25, table=TABLE, **values):
    return NoiseSource(table, 0, 0).noisy_train(noise_of(kind, rate, **values))


def flip_some(X, y, rate, rng):
    return np.where(rng.random(len(y)) < rate, np.where(y == "no", "yes", "no"), y)


def scribble(X, y, *_):
    X.iloc[:, 0], y[:] = -1.0, "no"
    return y


def test_a_noise_model_gets_the_original_values_and_cannot_change_the_shared_rows():
    seen = []
    table = noisy(lambda X, y, rate, rng: seen.append((X.copy(), y.tolist(), rate)) or scribble(X, y))
    rows = seen[0][0].age.astype(int)
    assert sorted(rows) == list(range(40))
    pd.testing.assert_frame_equal(seen[0][0], FRAME.iloc[rows].reset_index(drop=True))
    assert seen[0][1:] == ([LABELS[row] for row in rows], 0.25)
    assert not table.labels.any() and TABLE.labels.sum() == 20
    assert table.columns[0].tolist() == list(range(40))
    assert table.weights is TABLE.weights and table.groups is TABLE.groups


def test_every_rate_gets_the_same_random_numbers_and_class_noise_applies():
    less, more = (noisy(flip_some, rate).labels != TABLE.labels for rate in (0.2, 0.6))
    assert more[less].all() and more.sum() > less.sum() > 0
    by_class = noisy(flip_some, 0.2, class_noise={"yes": 0.6}).labels != TABLE.labels
    assert (by_class == np.where(TABLE.labels, more, less)).all()


def test_a_series_is_read_by_its_index():
    assert (noisy(lambda X, y, *_: y.sort_values()).labels == TABLE.labels).all()


def test_returned_cells_reach_test_rows_but_returned_labels_never_do():
    def blur(X, y, rate, rng):
        return X.assign(age=X["age"] + rate, plan="gold")[["plan", "age"]], ["no"] * len(y)

    source, noise = NoiseSource(TABLE, 0, 0), noise_of(blur, noisy_test=True)
    train, test = source.noisy_train(noise), source.noisy_test(TABLE, noise, 0)
    for table in (train, test):
        pd.testing.assert_frame_equal(to_frame(table), FRAME.assign(age=FRAME["age"] + 0.25, plan="gold"))
    assert noise.in_test and not train.labels.any() and (test.labels == TABLE.labels).all()


def test_a_file_s_noise_model_travels_and_its_identity_follows_its_code(tmp_path):
    identities = set()
    for label in ("no", "yes"):
        (tmp_path / "mine.py").write_text(f"def one(X, y, rate, rng):\n    return ['{label}'] * len(y)\n")
        noise = pickle.loads(pickle.dumps(noise_of("mine.py:one", folder=tmp_path)))
        assert set(NoiseSource(TABLE, 0, 0).noisy_train(noise).labels) == {label == "yes"}
        identities.add(noise.identity)
    assert len(identities - {None}) == 2


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda X, y: None, "returned None, not labels for 40 rows"),
        (lambda X, y: y[:3], "returned 3 labels for 40 rows"),
        (lambda X, y: X, r"returned labels of shape \(40, 2\)"),
        (
            lambda X, y: y.replace("no", "maybe"),
            "returned the unknown class 'maybe'; the classes are 'no', 'yes'",
        ),
        (lambda X, y: y.where(y == "no"), "returned the unknown class nan"),
        (lambda X, y: np.zeros(40, int), "returned the unknown class 0"),
        (lambda X, y: (X[:5], y), r"returned features of shape \(5, 2\)"),
        (lambda X, y: (X.rename(columns={"age": "years"}), y), "do not match X: .*'age'"),
        (lambda X, y: (X.assign(age="old"), y), "do not match X: .*'age'"),
        (lambda X, y: (X.assign(plan="silver"), y), "the column 'plan' that is none of its categories"),
        (lambda X, y: X["height"], "KeyError"),
        (lambda X, y: sys.exit(0), "exit"),
    ],
)
def test_a_failing_noise_model_is_named(answer, message):
    def my_noise(X, y, rate, rng):
        return answer(X, y)

    with pytest.raises(PartError, match=message) as caught:
        noisy(my_noise)
    assert "the noise model my_noise" in str(caught.value)


def test_a_filter_removes_and_relabels_rows():
    def young(X, y, rng, limit):
        keep, labels = X["age"] < limit, y.mask(X["age"] < 4, "yes")
        scribble(X, y)
        return keep, labels

    chosen = make_filter({"kind": young, "params": {"limit": 10}}, Path())
    result = chosen.apply(TABLE, 0)
    assert result.table.labels.tolist() == [1, 1, 1, 1, 0, 1, 0, 1, 0, 1]
    assert result.table.columns[0].tolist() == (result.table.weights - 1).tolist() == list(range(10))
    assert np.flatnonzero(result.flagged).tolist() == [0, 2, *range(10, 40)]
    other = make_filter({"kind": young, "params": {"limit": 11}}, Path())
    assert len({chosen.identity, other.identity} - {None}) == 2


class EveryNth:
    def __init__(self, step=2, by_indices=True):
        self.step, self.by_indices = step, by_indices

    def fit_resample(self, X, y):
        rows = np.flatnonzero(X.age % self.step == 0)[::-1]
        if not self.by_indices:
            return X.iloc[rows], y.iloc[rows]
        self.sample_indices_ = rows
        return X.to_numpy()[rows], y.to_numpy()[rows]


@pytest.mark.parametrize("spec", [EveryNth(3), EveryNth(3, False), {"kind": EveryNth, "params": {"step": 3}}])
def test_a_sampler_is_a_filter(spec):
    result = make_filter(spec, Path()).apply(TABLE, 0)
    assert result.table.columns[0].tolist() == list(range(0, 40, 3))
    assert not result.relabelled.any() and not hasattr(spec, "sample_indices_")


@pytest.mark.parametrize(
    "answer",
    [
        lambda X, y: (X[5:].reset_index(drop=True), y[5:]),
        lambda X, y: (pd.concat([X, X], ignore_index=True), [*y, *y]),
        lambda X, y: (pd.concat([X, X]), [*y, *y]),
        lambda X, y: (X.to_numpy(), y),
    ],
)
def test_a_sampler_that_adds_rows_or_loses_track_of_them_is_named(answer):
    sampler = type("Mine", (), {"fit_resample": staticmethod(answer)})()
    with pytest.raises(PartError, match=r"the filter Mine .* rows"):
        make_filter(sampler, Path()).apply(TABLE, 0)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda y: np.arange(40), "should return True or False for each row"),
        (lambda y: y, "should return True or False for each row"),
        (lambda y: [True] * 3, "returned 3 values of `keep` for 40 rows"),
        (lambda y: y == "maybe", "removed all 40 training rows"),
        (lambda y: ([True] * 40, y + "!"), "returned the unknown class '(no|yes)!'"),
    ],
)
def test_a_failing_filter_is_named(answer, message):
    def my_filter(X, y, rng):
        return answer(y)

    with pytest.raises(PartError, match=f"the filter my_filter {message}"):
        make_filter(my_filter, Path()).apply(TABLE, 0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (lambda X, y: y, r"cannot be called with \(X, y, rng"),
        ({"kind": lambda X, y, rng: y, "params": {"k": 1}}, "unexpected keyword argument 'k'"),
        ({"kind": lambda X, y, rng: y, "k": 1}, "k: the settings of lambda go under `params`"),
        ({"kind": EveryNth(), "params": {"step": 1}}, "params: EveryNth is already built"),
    ],
)
def test_a_filter_that_cannot_be_called_is_refused_before_the_run(spec, message):
    with pytest.raises(InputError, match=message):
        make_filter(spec, Path())


def test_dates_durations_and_ordered_categories_go_out_and_come_back_as_they_are():
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-03-01", None, "2025-01-31"]),
            "wait": pd.to_timedelta([90, 5, None], unit="s"),
            "size": pd.Categorical(["small", "large", None], ["small", "large"], ordered=True),
        }
    )
    table, seen = encode_table(frame, ["no", "yes", "no"]), []
    returned = noisy(lambda X, y, *_: seen.append(X) or (X, y), table=table)
    pd.testing.assert_frame_equal(
        *(each.sort_values("day", ignore_index=True) for each in (seen[0], frame)), check_dtype=False
    )
    np.testing.assert_array_equal(returned.matrix(), table.matrix())
