import numpy as np
import pandas as pd
import pytest
from made_up_runs import made_up_run
from scipy import stats

from selearn.analysis.analyse import analyse
from selearn.analysis.claims import judge_claims
from selearn.analysis.within_dataset import holm, mean_draws, paired_t_test, std_draws

AXES = {"conj": [20, 5], "significance": [None, 0.05], "noise": [0, 0.5]}
TABLE = {"kind": "dataset", "name": "iris"}


def by_seed(run, learner, column="error"):
    """Point x seed, the slow way."""
    trials = run.trials[run.trials["learner"] == learner]
    return trials[column].to_numpy().reshape(-1, run.config.seeds, trials["fold"].nunique()).mean(axis=2)


@pytest.mark.parametrize("seeds", [2, 5, 6])
def test_a_few_equal_differences_give_no_interval(seeds):
    run = made_up_run(
        seeds=seeds,
        trial=lambda learner, seed, point: {"error": 0.01 * seed + (0.2 if learner == "SE" else 0.3)},
        claims=[{"says": "So.", "measure": "error_improvement", "above": 0}],
    )
    (row,) = analyse(run).comparison.itertuples()
    assert row.p_value == pytest.approx(2 / 2**seeds)
    bounds = [0.1, 0.1] if row.p_value < 0.05 else [np.nan, np.nan]
    assert [row.error_improvement_low, row.error_improvement_high] == pytest.approx(bounds, nan_ok=True)
    assert judge_claims(run)[0].verdict == ("holds" if row.p_value < 0.05 else "inconclusive")


@pytest.mark.parametrize("folds", [1, 3])
def test_summary_equals_plain_means_over_seeds(folds):
    run = made_up_run(AXES, folds=folds)
    summary = analyse(run).summary
    assert summary["conj"].tolist() == [20] * 12 + [5] * 12
    assert summary["significance"].tolist()[::6] == [None, 0.05, None, 0.05]
    for learner in run.learners:
        own = summary[summary["learner"] == learner]
        np.testing.assert_allclose(own["error"], by_seed(run, learner).mean(axis=1))
        np.testing.assert_allclose(own["error_std"], by_seed(run, learner).std(axis=1, ddof=1))
        np.testing.assert_allclose(own["size"], by_seed(run, learner, "size").mean(axis=1))
        assert (own["n"] == 12).all()


def test_comparison_is_a_ratio_of_means():
    run = made_up_run(AXES)
    found = analyse(run).comparison
    old, new = by_seed(run, "DT"), by_seed(run, "SE")
    np.testing.assert_allclose(found["error_reduction"], 100 * (old.mean(1) / new.mean(1) - 1), atol=1e-9)
    np.testing.assert_allclose(found["std_reduction"], 100 * (old.std(1) / new.std(1) - 1))
    sizes = [by_seed(run, learner, "size").mean(1) for learner in ("SE", "DT")]
    np.testing.assert_allclose(found["size_ratio"], sizes[0] / sizes[1])
    assert found["wins"].tolist() == (new < old).sum(1).tolist()
    assert found["ties"].tolist() == (new == old).sum(1).tolist()
    assert found["losses"].tolist() == (new > old).sum(1).tolist()


def test_the_order_of_trials_changes_nothing():
    run = made_up_run(AXES)
    expected = analyse(run)
    object.__setattr__(run, "trials", run.trials.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(analyse(run).summary, expected.summary)
    pd.testing.assert_frame_equal(analyse(run).comparison, expected.comparison)


def test_draws_equal_leaving_out_one_at_a_time():
    values = np.random.default_rng(1).random((3, 9))
    values[1, 4] = np.nan
    samples = [values, *(np.delete(values, seed, axis=1) for seed in range(9))]
    np.testing.assert_allclose(mean_draws(values).T, [np.nanmean(each, axis=1) for each in samples])
    np.testing.assert_allclose(std_draws(values).T, [np.nanstd(each, axis=1, ddof=1) for each in samples])


def test_the_interval_of_a_mean_is_students():
    run = made_up_run()
    found = analyse(run).summary.iloc[0]
    expected = stats.ttest_1samp(by_seed(run, "DT")[0], 0).confidence_interval()
    assert (found["error_low"], found["error_high"]) == pytest.approx(expected)


def test_an_interval_stays_within_what_the_metric_can_be():
    run = made_up_run(seeds=2, trial=lambda _, seed, __: {"error": 0.1 + 0.7 * seed})
    assert analyse(run).summary[["error_low", "error_high"]].iloc[0].tolist() == [0, 1]


def test_balanced_error_reduction_is_a_ratio_of_means():
    run = made_up_run(AXES)
    old, new = (by_seed(run, learner, "balanced_error").mean(1) for learner in ("DT", "SE"))
    np.testing.assert_allclose(analyse(run).comparison["balanced_error_reduction"], 100 * (old / new - 1))


def test_intervals_are_paired():
    def half_the_error(learner, seed, _):
        return {"error": (seed + 1) / (40 if learner == "SE" else 20)}

    row = analyse(made_up_run(trial=half_the_error)).comparison.iloc[0]
    assert [row["error_reduction_low"], row["error_reduction_high"]] == pytest.approx([100, 100])


def test_a_zero_divisor_gives_an_empty_cell():
    def steady(learner, _, point):
        return {"error": point["noise"] / 5} if learner == "SE" else {}

    comparison = analyse(made_up_run({"noise": [0, 0.5]}, trial=steady)).comparison
    assert comparison.filter(regex="^error_reduction").isna().to_numpy().tolist() == [[True] * 3, [False] * 3]
    assert comparison.filter(like="std_reduction").isna().all(axis=None)


@pytest.mark.filterwarnings("error")
def test_one_seed_gives_values_but_no_intervals_and_no_tests():
    analysis = analyse(made_up_run(seeds=1))
    assert analysis.summary["error"].notna().all()
    assert analysis.summary[["error_low", "error_high", "error_std"]].isna().all(axis=None)
    assert analysis.comparison["p_holm"].isna().all()


@pytest.mark.parametrize(("splits", "expected"), [(2, 0.5), (5, 0.0625)])
def test_equal_differences_are_no_proof(splits, expected):
    errors = np.arange(splits) / 2617
    two_rows_apart = (errors + 2 / 2617) - errors  # equal but for rounding
    p_values = paired_t_test(np.array([two_rows_apart, -two_rows_apart, 0 * errors]), overlap=0.25)
    assert p_values.tolist() == [expected, expected, 1]


def test_generated_problems_get_the_plain_paired_t_test():
    run = made_up_run(AXES, folds=2)
    expected = stats.ttest_rel(by_seed(run, "DT"), by_seed(run, "SE"), axis=1).pvalue
    comparison = analyse(run).comparison
    np.testing.assert_allclose(comparison["p_value"], expected)
    np.testing.assert_allclose(comparison["p_holm"], holm(expected))


@pytest.mark.parametrize("folds", [1, 5])
def test_real_tables_get_the_corrected_resampled_t_test(folds):
    run = made_up_run(folds=folds, problem=TABLE)
    errors = run.trials.pivot(index=["seed", "fold"], columns="learner", values="error")
    gains = errors["DT"] - errors["SE"]
    t = gains.mean() / np.sqrt((1 / len(gains) + 100 / 400) * gains.var())
    found = analyse(run).comparison.iloc[0]
    assert found["p_value"] == pytest.approx(2 * stats.t.sf(abs(t), len(gains) - 1))
    expected = stats.t.interval(0.95, len(gains) - 1, gains.mean(), gains.mean() / t)
    assert (found["error_improvement_low"], found["error_improvement_high"]) == pytest.approx(expected)


def test_equal_learners_have_a_p_of_one():
    comparison = analyse(made_up_run(trial=lambda _, seed, __: {"error": seed / 20})).comparison
    assert comparison[["p_value", "ties"]].iloc[0].tolist() == [1, 12]


def test_holm_on_a_worked_example():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.005, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.025, 0.9])


def test_mean_ranks_equal_scipys_with_ties():
    table = np.random.default_rng(3).integers(1, 4, size=(6, 2, 3)) / 10  # data set x noise x learner
    names = list("uvwxyz")

    def looked_up(learner, _, point):
        return {"error": table[names.index(point["name"]), point["noise"], "ABC".find(learner)]}

    run = made_up_run({"name": names, "noise": [0, 1]}, "ABC", trial=looked_up, dataset_axis="name")
    ranks = analyse(run).ranks
    np.testing.assert_allclose(ranks["mean_rank"], stats.rankdata(table, axis=2).mean(axis=0).ravel())
    assert ranks["wins"].tolist() == (table < table[..., :1]).sum(axis=0).ravel().tolist()
    assert analyse(made_up_run(AXES)).ranks.empty
