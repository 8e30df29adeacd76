"""A test set or a split by time gives every seed the same test rows, so seeds tell nothing of new ones."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import selearn
from selearn.analysis.claims import judge_claims
from selearn.analysis.within_dataset import Spread, difference_variance
from selearn.api.check import check
from selearn.experiment.storage.run_folder import load_run
from selearn.report.figures.panels import Dimensions

LEARNERS = {"deep": {"kind": "tree"}, "stump": {"kind": "tree", "max_depth": 1}}


def table(n_rows=180, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["a", "b"])
    return frame.assign(y=np.where(frame.a + random.normal(size=n_rows) / 2 > 0, "yes", "no"))


def run(out, problem, **config):
    usual = {"kind": "table", "target": "y", "data": table()}
    problem = [usual | each for each in problem] if isinstance(problem, list) else usual | problem
    config = {"problem": problem, "learners": LEARNERS, "seeds": 5} | config
    return selearn.run(config, out, jobs=1, progress=False)


def claim(measure, **more):
    return {"says": measure, "measure": measure, "where": {"learner": "stump"}} | more


def test_a_test_set_is_tested_over_its_rows_however_many_seeds_there_are(tmp_path):
    problem = {"test_data": table(100, seed=1)}
    claims = [claim("error_improvement", above=0), claim("accuracy", above=60), claim("auc", above=0.5)]
    claims.append(claim("size", below=3))
    few = run(tmp_path, problem, seeds=2)
    many = run(tmp_path, problem, keep_predictions=True, metrics=["auc"], claims=claims)
    row = many.comparison.iloc[0]
    first = many.predictions.query("seed == 0")
    deep, stump = ((first.truth == first.prediction)[first.learner == name].to_numpy() for name in LEARNERS)
    mcnemar = stats.binomtest(int((deep & ~stump).sum()), int((deep != stump).sum())).pvalue
    assert mcnemar <= row.p_value == pytest.approx(few.comparison.p_value[0])
    assert row.wins + row.ties + row.losses == 1
    assert row.error_improvement_low < 0 < row.error_improvement_high
    assert row[["auc_p_value", "auc_improvement_low", "error_reduction_low"]].isna().all()
    assert (many.summary.error_high - many.summary.error_low > 0.1).all()
    assert "every seed the same rows" in (many.folder / "tables.md").read_text()
    assert [each.verdict for each in check(many.folder)] == ["inconclusive", "holds", "inconclusive", "holds"]
    case = judge_claims(many.run)[0].cases[0]
    assert (case.low, case.high) == pytest.approx((row.error_improvement_low, row.error_improvement_high))


def test_the_test_of_one_test_set_keeps_its_level_where_no_row_is_missed_twice():
    for rows, share in [(20, 0.3), (100, 0.05), (1000, 0.2)]:
        counts = np.random.default_rng(0).multinomial(rows, [share, share, 1 - 2 * share], 5000)
        one, other, _ = counts.T / rows
        spread = Spread.of(difference_variance(one, other), rows, 0.0, 1)
        assert (spread.p_value(one - other) < 0.05).mean() <= 0.05
    assert Spread.of(difference_variance(0.1, 0.2), 1000, 0.0, 1).p_value(0.1) < 1e-6


def test_each_way_of_splitting_gets_its_own_statistics(tmp_path):
    timed = {"data": table().assign(t=range(180)), "time": "t", "drop": "t", "label": "time"}
    weighted = {"data": table().assign(w=2), "test_data": table(50, 1).assign(w=range(50)), "weight": "w"}
    claims = [claim("error", below=0.9), claim("error", below=0.9)]
    claims[1]["where"]["problem"] = "time"
    results = run(tmp_path, [{"label": "plain"}, timed, weighted], claims=claims)
    plain, by_time, by_weight = (row for _, row in results.comparison.iterrows())
    assert plain.p_value == run(tmp_path / "alone", {}).comparison.p_value[0]

    trials = results.trials.query("problem == 'time' and seed == 0")
    gains = trials[trials.learner == "deep"].error.to_numpy() - trials[trials.learner == "stump"].error
    variance = (1 / 5 + trials.n_test.mean() / trials.n_train.mean()) * gains.var()
    assert by_time.p_value == pytest.approx(2 * stats.t.sf(abs(gains.mean()) / variance**0.5, 4))
    assert by_time.wins == (gains > 0).sum()
    assert by_time.error_improvement_low < gains.mean() < by_time.error_improvement_high
    assert by_weight[["p_value", "p_holm", "error_improvement_low"]].isna().all()
    mixed, over_periods = judge_claims(load_run(results.folder))
    assert (mixed.verdict, over_periods.verdict) == ("inconclusive", "holds")
    assert over_periods.cases[0].low < over_periods.cases[0].high


def test_one_period_gives_no_test(tmp_path):
    problem = {"data": table().assign(t=range(180)), "time": "t"}
    results = run(tmp_path, problem, train_fraction=0.7, claims=[claim("error", below=0.9)])
    assert results.comparison.p_value.isna().all()
    assert results.summary.error_low.isna().all()
    assert check(results.folder)[0].verdict == "inconclusive"


def test_columns_that_a_test_set_lacks_are_named(tmp_path):
    rows = table().assign(w=2, true=lambda frame: frame.y)
    problem = {"data": rows, "test_data": table(50, 1), "weight": "w", "clean_target": "true"}
    remarks = " ".join(run(tmp_path, problem, seeds=1).run.info["data"])
    assert "no column 'true', so 'y' is taken as the truth" in remarks
    assert "no column 'w', so every row counts once" in remarks


def test_rows_that_groups_cost_a_split_by_time_are_counted(tmp_path):
    ward = np.where(np.arange(180) % 3, 0, np.arange(180) + 1)
    problem = {"data": table().assign(t=range(180), ward=ward), "time": "t", "group": "ward"}
    remarks = " ".join(run(tmp_path, problem, seeds=1).run.info["data"])
    assert "drops 67% of the training rows" in remarks
    assert "keep_groups: false" in remarks


def test_all_training_rows_are_called_all_and_drawn_at_their_number(tmp_path):
    results = run(tmp_path, {}, seeds=1, folds=3, train_size=[20, 0.5, None], noise=0)
    text = (results.folder / "tables.md").read_text()
    assert ("| all " in text, "none" in text) == (True, False)
    assert Dimensions(results.run).scale.ticks == {20: "20", 60: "50%", 120: "all"}
