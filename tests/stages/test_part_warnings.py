"""What other people's code warns of in a trial, and the searches that fail with no more than a warning."""

import warnings

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import selearn

TREE, DEPTHS = DecisionTreeClassifier(), {"max_depth": [1, 3]}
BY_F1 = GridSearchCV(TREE, DEPTHS, scoring="f1", cv=2)  # which is for two classes, and wine has three


def run(tmp_path, learner, jobs=1, **config):
    usual = {
        "problem": {"kind": "dataset", "name": "wine"},
        "learners": {"it": learner},
        "seeds": 1,
        "folds": 2,
    }
    return selearn.run(usual | config, tmp_path, jobs=jobs)


def searching_filter(X, y, rng):
    return GridSearchCV(TREE, DEPTHS, scoring="f1", cv=2).fit(X, y).predict(X) == y


def scoring_filter(X, y, rng):
    return np.full(len(y), not cross_val_score(TREE, X, y, scoring="f1", cv=2).mean() < 0.5)


FAILING = {
    "grid": BY_F1,
    "random": RandomizedSearchCV(TREE, DEPTHS, n_iter=2, scoring="f1", cv=2),
    "halving": HalvingGridSearchCV(TREE, DEPTHS, scoring="f1", cv=2),
    "several metrics": GridSearchCV(TREE, DEPTHS, scoring=["f1", "accuracy"], refit="f1", cv=2),
    "in a pipeline": make_pipeline(StandardScaler(), BY_F1),
    "in a calibrator": CalibratedClassifierCV(BY_F1, cv=2),
    "in a filter": {"kind": "tree", "filter": searching_filter},
    "scores in a filter": {"kind": "tree", "filter": scoring_filter},
}


@pytest.mark.parametrize("name", FAILING)
def test_a_failing_scorer_fails_the_trial_and_is_named(tmp_path, name):
    with pytest.raises(
        selearn.WorkError, match=r"(?s)2 of 4 trials failed.*ValueError: Target is multiclass"
    ):
        run(tmp_path, FAILING[name])


def test_a_search_whose_scorer_gives_nan_fails_the_trial(tmp_path):
    with pytest.raises(selearn.WorkError, match=r"no candidate of a search got a score.*returned NaN"):
        run(tmp_path, GridSearchCV(TREE, DEPTHS, scoring=lambda *_: np.nan, cv=2))


def test_a_search_may_pass_over_some_candidates_and_the_run_says_why(tmp_path, capsys):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1000, 3]}, cv=2)
    assert run(tmp_path, search).trials.query("learner == 'it'").error.max() < 0.45
    said = capsys.readouterr().err
    assert said.count("Expected n_neighbors <= n_samples_fit") == 1 and "Traceback" not in said


@pytest.mark.parametrize("jobs", [1, 2])
def test_warnings_are_counted_and_shown_once(tmp_path, capfd, jobs):
    def grumbling(X, y, rng):
        warnings.warn(f"only {rng.random():.3f} sure", stacklevel=1)
        return np.ones(len(y), bool)

    hurried = {"estimator": "sklearn.linear_model.LogisticRegression", "params": {"max_iter": 1}}
    run(tmp_path, hurried | {"filter": grumbling}, jobs, seeds=3)
    said = capfd.readouterr().err
    assert said.count("ConvergenceWarning") == said.count(" sure") == 1
    assert "6 times from the learner sklearn.linear_model.LogisticRegression: ConvergenceWarning" in said
    assert "6 times from the filter grumbling: UserWarning: only" in said
