"""Studies of a table whose clean labels cover only some of its rows."""

import numpy as np
import pandas as pd
import pytest

import selearn
from selearn.data.encoding import encode_table
from selearn.stages.given import Truth
from selearn.stages.sources.population import NO_TRUTH


def table(n_rows=120, every=4):
    """A third of the labels are wrong, and one row in `every` has a clean label."""
    a, at = np.random.default_rng(0).normal(size=n_rows), np.arange(n_rows)
    truth = np.where(a > 0, "yes", "no")
    given = np.where((a > 0) != (at % 3 == 0), "yes", "no")
    return pd.DataFrame({"a": a, "day": at // 3, "y": given, "gold": np.where(at % every, None, truth)})


def run(out, rows, problem=(), **config):
    problem = {"kind": "table", "data": rows, "target": "y", "clean_target": "gold"} | dict(problem)
    usual = {"problem": problem, "learners": {"DT": {"kind": "tree"}}, "seeds": 2, "keep_predictions": True}
    return selearn.run(usual | config, out, jobs=1, progress=False)


@pytest.mark.parametrize(
    ("problem", "config", "n_scored"),
    [
        ({}, {"folds": 3, "bias_variance": True}, 30),
        ({}, {"train_fraction": 0.8}, 6),
        ({"group": "day"}, {"folds": 3}, 30),
        ({"time": "day"}, {"folds": 3}, 22),
        ({"test_data": table(40)}, {}, 10),
    ],
)
def test_only_rows_with_a_clean_label_are_scored(tmp_path, problem, config, n_scored):
    rows = table()
    results = run(tmp_path, rows, problem, **config)
    scored = results.predictions.query("learner == 'DT' and seed == 0")
    assert len(scored) == n_scored and scored.truth.tolist() == rows.gold[scored.row].tolist()
    errors = (scored.truth != scored.prediction).groupby(scored.fold).mean()
    assert results.trials.query("learner == 'DT' and seed == 0").error.tolist() == pytest.approx(list(errors))


def test_the_clean_labels_change_no_prediction(tmp_path):
    rows = table()
    one, other = (
        run(tmp_path, each).predictions
        for each in (rows, rows.assign(gold=rows.gold.map({"yes": "no", "no": "yes"})))
    )
    assert one.prediction.equals(other.prediction) and (one.truth != other.truth).all()


def test_wrong_labels_and_filters_are_judged_on_the_rows_that_have_a_clean_label(tmp_path):
    def first_half(X, y, rng):
        return (X.day >= 20).to_numpy()

    rows, learners = table(), {"DT": {"kind": "tree", "filter": first_half}}
    metrics = ["filter_precision", "filter_recall"]
    results = run(tmp_path, rows, {"test_data": table(40)}, learners=learners, metrics=metrics, seeds=1)
    trial = results.trials.query("learner == 'DT'").iloc[0]
    assert trial[["n_train", "wrong_labels", *metrics]].tolist() == pytest.approx([120, 1 / 3, 1 / 3, 1 / 2])
    changed = results.changed_labels.query("learner == 'DT'")
    assert changed.truth.isna().tolist() == rows.gold[changed.row].isna().tolist()


@pytest.mark.parametrize("problem", [{}, {"group": "day"}])
def test_every_fold_gets_its_share_of_few_clean_labels(tmp_path, problem):
    results = run(tmp_path, table(every=24), problem, folds=5, seeds=4)
    assert results.predictions.groupby(["learner", "seed", "fold"]).size().tolist() == [1] * 40
    # The intervals take the overlap of the splits from these two.
    assert (results.trials.n_train + results.trials.n_test == 120).all()


@pytest.mark.parametrize(
    ("problem", "config"),
    [({}, {"folds": 4}), ({}, {"train_fraction": 0.9}), ({"time": "day"}, {"folds": 3})],
)
def test_a_split_with_nothing_to_score_is_refused(tmp_path, problem, config):
    with pytest.raises(selearn.InputError, match=r"no test row with a clean label.*3 of the 120"):
        run(tmp_path, table(every=40), problem, **config)


def test_what_a_learner_is_told_comes_from_the_rows_that_have_a_clean_label():
    rows = encode_table(pd.DataFrame({"a": range(5)}), [0, 1, 1, 1, 0])
    truth = Truth(np.array([0, 0, 1, NO_TRUTH, NO_TRUTH]), None, lambda: None)
    _, told = truth.tell(rows, ("noise_rate", "noise_matrix"))
    assert told["noise_rate"] == pytest.approx(1 / 3) and told["noise_matrix"].tolist() == [
        [0.5, 0.5],
        [0, 1],
    ]


def test_only_rows_with_a_clean_label_can_be_corrected(tmp_path):
    results = run(tmp_path, table().assign(ok=True), {"trusted": "ok"}, trusted_share=0.5)
    assert (results.trials.wrong_labels == 0).all()
