"""What a verdict is about, and how it is put into words."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from made_up_runs import made_up_run
from run_helpers import SMALL
from scipy import stats

import selearn
from selearn.analysis.analyse import analyse
from selearn.analysis.claims import judge_claims
from selearn.api.check import check
from selearn.cli.runs import check as check_command
from selearn.errors import InputError
from selearn.experiment.config.claims import Claim
from selearn.experiment.storage.run_folder import load_run
from selearn.report.tables.verdicts import checked_claims, totals

TABLE = {"kind": "dataset", "name": "iris"}
SE_WINS = {
    "says": "So.",
    "measure": "error",
    "where": {"learner": "SE"},
    "minus": {"learner": "DT"},
    "below": 0,
}


def gap(size, scatter):
    """SE errs less than DT by `size`, give or take `scatter`."""
    rng = np.random.default_rng(0)
    return lambda name, *_: {"error": 0.3 - (name == "SE") * (size + scatter * rng.normal())}


def on_datasets(count, claim, trial, learners=("DT", "SE")):
    axes = {"name": [f"set {at}" for at in range(count)], "noise": [0, 0.2]}
    return made_up_run(
        axes, learners, seeds=1, trial=trial, dataset_axis="name", problem=TABLE, claims=[claim]
    )


@pytest.mark.parametrize("size", [0, 0.01, 0.02, 0.03, 0.05])
def test_on_a_table_a_comparison_holds_just_when_its_p_value_is_small(size):
    run = made_up_run(folds=5, problem=TABLE, trial=gap(size, 0.02), claims=[SE_WINS])
    (checked,) = checked_claims(run)
    assert (checked.verdict == "holds") == (analyse(run).comparison["p_value"].item() < 0.05) == (size > 0.01)
    assert "new rows" in checked.basis and "60 splits" in checked.basis


def test_a_reported_accuracy_is_about_these_rows_unless_the_claim_says_otherwise():
    claim = {"says": "So.", "measure": "accuracy", "where": {"learner": "SE"}, "above": 69, "below": 71}
    claims = [claim, claim | {"about": "new_rows"}, SE_WINS | {"about": "these_rows"}]
    these, new, compared = checked_claims(
        made_up_run(folds=5, problem=TABLE, trial=gap(0.003, 0.01), claims=claims)
    )
    assert (these.verdict, new.verdict, compared.verdict) == ("holds", "inconclusive", "holds")
    assert "these very rows" in these.basis and "12 shuffles" in these.basis and "new rows" in new.basis


def test_any_other_metric_of_one_learner_is_about_new_rows():
    claim = {"says": "So.", "measure": "auc", "where": {"learner": "SE"}, "above": 0.5}
    (checked,) = checked_claims(made_up_run(folds=5, problem=TABLE, metrics=["auc"], claims=[claim]))
    assert "new rows" in checked.basis


def test_a_test_names_the_challengers_that_it_pools():
    claim = {"says": "So.", "measure": "error_reduction", "above": 0}
    (checked,) = checked_claims(made_up_run(learners="ABC", claims=[claim]))
    assert "of B and C together against A" in checked.test


@pytest.mark.parametrize(
    ("scatter", "change", "verdict"),
    [
        (0.005, {}, "negligible"),
        (0.05, {}, "inconclusive"),
        (0.005, {"negligible": 0.001}, "inconclusive"),
        (0.005, {"negligible": 0}, "inconclusive"),
        (0.05, {"negligible": 0.1}, "negligible"),
        (0.005, {"measure": "accuracy"}, "negligible"),
        (0.005, {"measure": "size"}, "inconclusive"),
    ],
)
def test_a_difference_that_is_bounded_close_to_zero_is_negligible(scatter, change, verdict):
    (checked,) = checked_claims(made_up_run(trial=gap(0, scatter), claims=[SE_WINS | change]))
    assert checked.verdict == verdict
    assert ("of zero" in checked.evidence) == (verdict == "negligible")


def test_a_tiny_sure_difference_holds_and_is_called_tiny():
    (checked,) = checked_claims(made_up_run(trial=gap(0.004, 0.001), claims=[SE_WINS]))
    assert checked.verdict == "holds" and checked.evidence.endswith("within 1 point of zero")


def test_a_claim_reads_as_a_sentence_with_units():
    claim = SE_WINS | {"where": {"learner": "SE", "noise": [0.1, 0.2]}, "below": -0.05}
    (checked,) = checked_claims(made_up_run({"noise": [0.1, 0.2]}, trial=gap(0.1, 0), claims=[claim]))
    assert (
        checked.test
        == "The mean error of SE at noise 10% and 20%, minus that of DT, must be below -5 points."
    )
    assert checked.evidence == "-10.0 points [-10.0, -10.0]"


def test_a_positive_share_counts_only_settled_points():
    def trial(name, seed, point):
        return {"error": 0.3 + (name == "SE") * (0.01 * (-1) ** seed - point["lead"])}

    claim = {"says": "So.", "measure": "error_improvement", "take": "share_positive", "above": 0.5}
    run = made_up_run({"lead": [-0.1, 0.001, 0.002, 0.1]}, trial=trial, claims=[claim])
    (case,) = judge_claims(run)[0].cases
    assert (case.value, case.low, case.high, case.verdict) == (0.75, 0.25, 0.75, "inconclusive")


def test_ten_wins_on_ten_data_sets_decide_a_claim():
    run = on_datasets(10, SE_WINS, gap(0.05, 0.01))
    errors = run.trials.pivot_table("error", "name", "learner")
    (case,) = judge_claims(run)[0].cases
    assert case.p_value == pytest.approx(stats.wilcoxon(errors["SE"], errors["DT"]).pvalue) == 2 / 2**10
    assert case.verdict == "holds" and "10 data sets" in checked_claims(run)[0].basis


def test_five_data_sets_are_too_few_and_one_is_judged_on_its_rows():
    assert "needs 6 data sets" in judge_claims(on_datasets(5, SE_WINS, gap(0.05, 0.01)))[0].obstacle
    each = on_datasets(5, SE_WINS | {"for_each": "name"}, gap(0.05, 0.01))
    assert "needs 5 splits" in judge_claims(each)[0].obstacle


@pytest.mark.parametrize(
    ("size", "scatter", "verdict"),
    [(0.05, 0.01, "holds"), (-0.05, 0.01, "fails"), (0, 0.002, "negligible"), (0, 0.05, "inconclusive")],
)
def test_the_bayesian_test_in_a_claim(size, scatter, verdict):
    (checked,) = checked_claims(on_datasets(12, SE_WINS | {"test": "bayesian"}, gap(size, scatter)))
    assert checked.verdict == verdict and "the probability is" in checked.evidence


def test_friedmans_test_in_a_claim():
    claim = {"says": "So.", "measure": "error", "test": "friedman"}
    run = on_datasets(12, claim, lambda name, *_: {"error": 0.05} if name == "SE" else {}, ("DT", "SE", "C"))
    errors = run.trials.pivot_table("error", "name", "learner")[["DT", "SE", "C"]].round(12)
    (case,) = judge_claims(run)[0].cases
    assert case.p_value == pytest.approx(stats.friedmanchisquare(*errors.to_numpy().T).pvalue)
    assert case.verdict == "holds"
    assert judge_claims(on_datasets(12, claim, None, ("DT", "SE", "C")))[0].verdict == "inconclusive"


@pytest.mark.parametrize("bias_variance", [False, True])
def test_more_seeds_settle_a_claim_and_that_is_no_surprise(tmp_path, capsys, bias_variance):
    larger = {"says": "So.", "measure": "size_ratio", "above": 1, "expect": "inconclusive"}
    config = SMALL | {
        "seeds": 2,
        "bias_variance": bias_variance,
        "claims": [larger, larger | {"set_apart": "ours"}],
    }
    results = selearn.run(config, tmp_path, set={"noise": [0, 0.2]}, more_seeds=20)
    assert results.summary["n"].max() == 2
    claims = check(tmp_path)
    assert [(each.seeds, each.verdict) for each in (claims[0], claims[0].final)] == [
        (2, "inconclusive"),
        (20, "holds"),
    ]
    assert totals(claims) == {"": {"holds": 1}, "ours": {"holds": 1}}
    said = CliRunner().invoke(check_command, [str(tmp_path)])
    assert said.exit_code == 0 and "With 20 seeds, holds" in said.output

    selearn.run(config, tmp_path, set={"noise": [0, 0.2], "problem.conj": 2})
    assert check(tmp_path)[0].with_more_seeds is None
    assert "no longer extends this run" in capsys.readouterr().err


def test_fewer_more_seeds_say_that_they_replace_the_larger_run(tmp_path, capsys):
    def said(seeds):
        selearn.run(SMALL | {"seeds": 2}, tmp_path, jobs=1, more_seeds=seeds)
        return capsys.readouterr().err

    assert "replaces" not in said(6)
    assert "this run of 3 seeds replaces the tables and verdicts of the one with 6" in said(3)
    restored = said(6)
    assert "replaces" not in restored and "36 trials, 36 of them done before" in restored


def test_more_seeds_must_be_more(tmp_path):
    with pytest.raises(InputError, match="has 9 seeds"):
        selearn.run(SMALL | {"seeds": 9}, tmp_path, more_seeds=9)
    assert not list(tmp_path.iterdir())


def test_a_verdict_on_the_bias_of_the_first_release_says_that_it_is_too_sure():
    old = load_run(Path(__file__).parents[1] / "api" / "run_format_1")
    claims = [
        Claim(says=name, measure=name, where={"learner": "DT"}, below=0.9) for name in ("bias", "error")
    ]
    bias, error = checked_claims(replace(old, config=old.config.model_copy(update={"claims": claims})))
    assert "its interval is too narrow" in bias.basis
    assert error.basis and "too narrow" not in error.basis
