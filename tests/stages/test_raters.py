"""Simulated and real raters in studies, and the ways to combine their votes."""

import numpy as np
import pandas as pd
import pytest
from rated_tables import rated
from run_helpers import counts
from scipy import stats

import selearn
from selearn.data.encoding import encode_table
from selearn.stages.noise.protocol import Rates
from selearn.stages.noise.raters import SimulatedRaters

WAYS = {way: {"kind": "tree", "combine": way} for way in ("dawid_skene", "selearn")}
LEARNERS = {"DT": {"kind": "tree"}, **WAYS}


def run(out, problem, **config):
    usual = {"problem": problem, "learners": LEARNERS, "seeds": 1, "train_fraction": 0.75}
    return selearn.run(usual | config, out, jobs=1, progress=False)


def with_raters(X, votes, truth):
    rows = pd.concat([X, votes], axis=1).assign(gold=truth)
    return {"kind": "table", "data": rows, "raters": list(votes), "clean_target": "gold"}


def test_simulated_raters_have_their_stated_rates_and_are_nested():
    X, _, truth = rated(20_000)
    table = encode_table(X, truth)
    panel = SimulatedRaters(raters=5, votes=3, spread=0.5)(table, np.random.default_rng(0))
    low, high = (panel.apply(table, Rates(rate), None).votes for rate in (0.2, 0.4))
    assert set(low.per_row) == {3} and low.per_rater == pytest.approx([12_000] * 5, rel=0.03)
    is_wrong = low.answers != table.labels[low.rows]
    rates = np.bincount(low.raters, is_wrong) / low.per_rater
    assert rates == pytest.approx([0.1, 0.15, 0.2, 0.25, 0.3], abs=0.015)
    assert (high.answers[is_wrong] == low.answers[is_wrong]).all()
    assert np.mean(high.answers != table.labels[high.rows]) == pytest.approx(0.4, abs=0.01)


def test_simulated_raters_follow_class_noise():
    X, _, truth = rated()
    table = encode_table(X, truth)
    votes = SimulatedRaters()(table, np.random.default_rng(0)).apply(table, Rates(0, ((1, 1),)), None).votes
    assert ((votes.answers != table.labels[votes.rows]) == (table.labels[votes.rows] == 1)).all()


def test_each_way_to_combine_has_its_own_share_of_wrong_labels(tmp_path):
    X, _, truth = rated(1200)
    kind = {"kind": "raters", "params": {"raters": 5, "spread": 1}}
    problem = {"kind": "table", "data": X.assign(y=truth), "target": "y"}
    results = run(tmp_path, problem, noise_kind=kind, noise=[0, 0.4])
    assert results.trials.label_error.tolist() == results.trials.wrong_labels.tolist()
    wrong = results.summary.set_index(["noise", "learner"]).label_error
    assert (wrong[0] == 0).all() and wrong[0.4, "selearn"] < wrong[0.4, "dawid_skene"] < wrong[0.4, "DT"]


def test_the_test_rows_votes_reach_no_learner(tmp_path):
    X, votes, truth = rated(200, gaps=0.5)
    before = run(tmp_path, with_raters(X, votes, truth) | {"time": "x0"}, keep_predictions=True)
    trials, predictions = before.trials, before.predictions
    votes.iloc[predictions.row.unique()] = "fox"
    after = run(tmp_path, with_raters(X, votes, truth) | {"time": "x0"}, keep_predictions=True)
    assert after.predictions.equals(predictions) and after.trials.equals(trials)


def test_a_row_without_votes_is_tested_but_never_trains(tmp_path):
    X, votes, truth = rated(90, accuracies=(1, 1), gaps=0)
    votes.iloc[:30] = None
    problem = with_raters(X, votes, truth)
    trials = run(tmp_path, problem, train_fraction=None, folds=3, learners={"DT": {"kind": "tree"}}).trials
    assert trials.query("learner == 'DT'")[["n_train", "n_test", "wrong_labels"]].sum().tolist() == [
        120,
        90,
        0,
    ]


def test_a_table_with_raters_may_have_a_test_set_without_them(tmp_path):
    X, _, truth = rated(50, seed=1)
    problem = with_raters(*rated(100)) | {"test_data": X.assign(gold=truth)}
    results = run(tmp_path, problem, train_fraction=None, learners={"DT": {"kind": "tree"}})
    assert set(results.trials.n_test) == {50}


def test_other_votes_with_the_same_majority_are_other_trials(tmp_path):
    X, votes, truth = rated(60, accuracies=(1, 1, 0.5), gaps=0)
    config = {"learners": {"DS": WAYS["dawid_skene"]}}
    run(tmp_path, with_raters(X, votes, truth), **config)
    for rows, n_run in ((votes, 0), (votes.assign(r2=votes.r0), 2)):
        run(tmp_path, with_raters(X, rows, truth), **config)
        assert counts(next(tmp_path.iterdir()))[0] == n_run


def test_raters_that_a_sweep_leaves_out_are_no_features(tmp_path):
    problem = with_raters(*rated(40)) | {"raters": [["r0", "r1"], ["r1", "r2", "r3", "r4"]]}
    remarks = " ".join(run(tmp_path, problem, learners={"DT": {"kind": "tree"}}).run.info["data"])
    assert "Left out 'r2', 'r3', 'r4'" in remarks and "Left out 'r0'" in remarks


@pytest.mark.parametrize(
    ("changes", "config", "message"),
    [
        ({"clean_target": None, "drop": "gold"}, {}, "clean_target: a table with raters"),
        ({}, {"noise": 0.2}, "noise_kind: .* has its own raters"),
        ({}, {"learners": {"DT": {"kind": "tree", "combine": "dawid"}}}, "DT.combine: .*dawid_skene"),
        ({"raters": None, "target": "r0"}, {}, "no problem has raters"),
        ({"raters": None}, {}, "problem.target: this key is required"),
        ({}, {"noise_kind": {"kind": "raters", "params": {"raters": 2}}}, "votes: 3 votes for a row"),
    ],
)
def test_mistakes_in_a_study_of_raters_are_named(tmp_path, changes, config, message):
    with pytest.raises(selearn.InputError, match=message):
        run(tmp_path, with_raters(*rated(40)) | changes, **config)


def test_the_interval_of_the_label_error_allows_for_the_training_rows_that_splits_share(tmp_path):
    learners = {"DT": {"kind": "tree"}, "DS": WAYS["dawid_skene"]}
    results = run(tmp_path, with_raters(*rated()), learners=learners, train_fraction=None, folds=5)
    errors = results.trials.pivot(index="fold", columns="learner", values="label_error")
    gains = errors.DT - errors.DS
    margin = stats.t.ppf(0.975, 4) * gains.std() * np.sqrt(1 / 5 + 4)
    assert results.comparison.label_error_improvement_high.item() == pytest.approx(
        gains.mean() + margin, rel=0.01
    )
