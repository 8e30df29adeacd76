"""The rows that a problem marks as `trusted`, on their way through a trial."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import selearn
from selearn.learners import fitting
from selearn.stages.noise.spec import NOISE_MODELS

X_VALUES = np.arange(80) + 0.5
ROWS = pd.DataFrame({"x": X_VALUES, "y": (X_VALUES > 40).astype(int), "ok": np.arange(80) % 4 == 0})
TRUSTED = ROWS[ROWS.ok]


def run(tmp_path, learner, data=ROWS, problem=(), **config):
    problem = {
        "kind": "table",
        "data": data,
        "test_data": ROWS,
        "target": "y",
        "trusted": "ok",
        **dict(problem),
    }
    config = {"problem": problem, "learners": {"it": learner}, "seeds": 1} | config
    return selearn.run(config, tmp_path, jobs=1, progress=False).trials.query("learner == 'it'")


class Witness(BaseEstimator):
    takes_frame = True
    seen: ClassVar[list] = []

    def fit(self, X, y, trusted=None):
        self.seen.append(X.assign(y=y, ok=trusted))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)

    def score(self, X, y):
        return 0


@pytest.fixture
def seen():
    yield Witness.seen
    Witness.seen.clear()


def trusted_of(rows):
    return rows[rows.ok].sort_values("x").to_numpy().tolist()


def spoil_all(X, y, rate, rng):
    return -X, 1 - y


@pytest.mark.parametrize("kind", [*NOISE_MODELS, spoil_all])
def test_no_noise_hits_a_trusted_row_and_the_learner_gets_the_marks(kind, tmp_path, seen):
    shares = {"transition": {0: {1: 1}}} if kind == "transition" else {}
    run(tmp_path, {"estimator": Witness}, noise=1, noise_kind=kind, **shares)
    assert trusted_of(seen[0]) == trusted_of(ROWS)
    assert len(seen[0].merge(ROWS)) < 60


def test_the_noise_level_is_a_share_of_the_other_rows(tmp_path):
    assert run(tmp_path, {"kind": "tree"}, noise=0.5, noise_kind="flip").wrong_labels.item() == 30 / 80


def test_a_filter_gets_the_marks_and_cannot_change_those_rows(tmp_path, seen):
    def against_the_trusted(X, y, rng, trusted):
        assert sorted(X.x[trusted]) == TRUSTED.x.tolist()
        return X.x > 10, y.mask(trusted, 1 - y)

    run(tmp_path, {"estimator": Witness, "filter": against_the_trusted})
    assert trusted_of(seen[0]) == trusted_of(ROWS) and len(seen[0]) == 70 + 3


def test_the_marks_pass_through_a_search_and_a_pipeline(tmp_path, seen):
    run(tmp_path, GridSearchCV(make_pipeline(FunctionTransformer(), Witness()), {}, cv=2))
    assert trusted_of(pd.concat(seen[:2])) == trusted_of(seen[2]) == trusted_of(ROWS)


def test_built_in_learners_get_the_marks(tmp_path, monkeypatch):
    tables, weighted = [], fitting.weighted  # the last step before a learner gets its table
    monkeypatch.setattr(fitting, "weighted", lambda *given: tables.append(weighted(*given)) or tables[-1])
    run(tmp_path, {"kind": "tree", "categorical_features": "all"}, noise=0.3)
    assert tables[0].trusted.tolist() == ROWS.ok.tolist()


def test_a_trusted_row_has_its_clean_label(tmp_path, seen):
    run(tmp_path, {"estimator": Witness}, ROWS.assign(y=1 - ROWS.y, truth=ROWS.y), {"clean_target": "truth"})
    assert trusted_of(seen[0]) == trusted_of(ROWS) and len(seen[0].merge(ROWS)) == len(TRUSTED)


def test_other_marks_are_other_trials(tmp_path):
    def wrong_labels(marks):
        return run(tmp_path, {"kind": "tree"}, ROWS.assign(ok=marks), noise=1, noise_kind="flip").wrong_labels

    assert [wrong_labels(marks).item() for marks in (ROWS.ok, ~ROWS.ok)] == [0.75, 0.25]
