import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from made_up_runs import made_up_run
from pdflatex import complaints, needs_pdflatex
from scipy import stats

import selearn
from selearn.analysis.analyse import analyse
from selearn.cli.main import main

SETS = [f"set{at}" for at in range(8)]
LEARNERS = ["base", "good", "bad"]


def study(axes=None, learners=LEARNERS, fails=lambda *_: False, **config):
    """`good` and `bad` are five points better and worse than the others."""
    rng = np.random.default_rng(0)

    def trial(learner, _, point):
        error = (
            rng.normal(0.3, 0.01) + {"good": -0.05, "bad": 0.05}.get(learner, 0) + point.get("noise", 0) / 4
        )
        return None if fails(learner, point) else {"error": error}

    axes = {"name": SETS} | (axes or {})
    return made_up_run(axes, learners, trial=trial, dataset_axis="name", **{"seeds": 6} | config)


def table(run, **options):
    return selearn.table(SimpleNamespace(run=run), **options)


def numbers(run, index="data set", **options):
    return pd.read_csv(io.StringIO(table(run, format="csv", **options))).set_index(index)


def naive_holm(p_values):
    ordered = np.sort(np.ravel(p_values))
    steps = ordered * np.arange(len(ordered), 0, -1)
    return np.vectorize(lambda p: min(1, steps[ordered <= p].max()))(p_values)


def by_seed(trials):
    return trials.pivot_table("error", ["name", "seed"], "learner")[LEARNERS]


def test_the_numbers_are_those_of_pandas_and_scipy():
    run = study({"noise": [0, 0.2]})
    found = numbers(run, where={"noise": 0.2}, against="bad")
    seeds = by_seed(run.trials.query("noise == 0.2"))
    means = seeds.groupby("name").mean()
    np.testing.assert_allclose(found.loc[SETS, LEARNERS], means)
    np.testing.assert_allclose(found.loc[SETS, [f"{x} sd" for x in LEARNERS]], seeds.groupby("name").std())
    np.testing.assert_allclose(found.loc["mean rank", LEARNERS], means.rank(axis=1).mean())
    others, corrected = ["base", "good"], ["base p_holm", "good p_holm"]
    within = [[stats.ttest_rel(seeds.loc[at, x], seeds.loc[at, "bad"]).pvalue for x in others] for at in SETS]
    np.testing.assert_allclose(found.loc[SETS, corrected], naive_holm(within))
    across = [stats.wilcoxon(means[x], means["bad"]).pvalue for x in others]
    np.testing.assert_allclose(found.loc["mean rank", corrected], naive_holm(across))


@pytest.mark.parametrize(("unit", "folds"), [("seeds", 3), ("periods", 4), ("rows", 1), ("none", 1)])
def test_each_kind_of_split_has_the_test_of_the_runs_comparison(unit, folds):
    run = study(folds=folds, problem={"kind": "table"})
    run.info["units"] = [unit]
    run.trials["n_test"] = 2000
    found = numbers(run).loc[SETS, ["good p_holm", "bad p_holm"]]
    np.testing.assert_allclose(found.to_numpy().ravel(), analyse(run).comparison["p_holm"])
    assert found.isna().all(axis=None) == (unit == "none")


@pytest.mark.parametrize(("metric", "side"), [("error", "Lower"), ("accuracy", "Higher")])
def test_bold_and_marks_follow_the_metrics_direction(metric, side):
    text = table(study(), metric=metric, format="markdown", caption="Main results")
    rows = [line.strip("| ").split(" | ") for line in text.splitlines()[2:11]]
    assert [row[0] for row in rows] == [*SETS, "mean rank"]
    for _, base, good, bad in rows:
        assert (base[-1].isdigit(), good[-1], bad[-1]) == (True, "•", "◦")
        assert good.startswith("**") and "*" not in base + bad
    assert "\nMain results. " in text and f"{side} is better" in text
    assert "• marks significantly better and ◦ significantly worse than base" in text and "16 tests" in text


def test_an_axis_is_listed_unless_the_caption_says_that_it_is_averaged():
    run = study({"noise": [0, 0.2]})
    assert len(numbers(run)) == 2 * 9 and "averaged" not in table(run)
    assert "averaged over noise (0%, 20%)" in table(run, rows="dataset", format="markdown")
    seeds = by_seed(run.trials).groupby("name")
    found = numbers(run, rows="dataset").loc[SETS]
    np.testing.assert_allclose(found[["good", "good sd"]], seeds["good"].agg(["mean", "std"]))


def test_a_mean_over_data_sets_varies_and_is_tested_over_them():
    run = study({"noise": [0, 0.2]})
    found = numbers(run, "learner", rows="learner", columns="noise", ranks=False)
    means = by_seed(run.trials.query("noise == 0.2")).groupby("name").mean()
    np.testing.assert_allclose(found[["noise = 20%", "noise = 20% sd"]], means.agg(["mean", "std"]).T)
    assert found.loc["good", "noise = 20% p_holm"] == 4 * 2 / 2**8
    assert "over 8 data sets" in table(run, rows="noise", format="markdown")


def ablation():
    """Only `good` has a depth."""
    run = study({"depth": [1, None]})
    same = [point - point % 2 for point in range(run.n_points)]
    run.info["same_trials"] = dict.fromkeys(["base", "bad", "majority"], same)
    run.trials.loc[run.trials["depth"].isna() & (run.trials["learner"] == "good"), "error"] -= 0.1
    return run


def test_a_settings_values_are_compared_like_learners():
    found = numbers(ablation(), columns="depth", where={"learner": "good"}, against="none")
    assert found.loc["mean rank", ["depth = 1", "depth = none"]].tolist() == [2, 1]
    assert (found["depth = 1 p_holm"] < 0.05).all() and found["depth = none p_holm"].isna().all()
    found = numbers(ablation(), columns=["learner", "depth"], against="good,1", sd=False)
    assert list(found)[:4] == ["base", "good, depth = 1", "good, depth = none", "bad"]
    assert found.loc["mean rank"][:4].tolist() == [3, 2, 1, 4]


def test_cells_with_the_same_trials_are_one_test():
    text = table(ablation(), where={"learner": "base,bad"}, format="markdown")
    assert "correction for 8 tests" in text and "correction for 1 test)" in text


def test_a_failed_cell_is_marked_and_flatters_nothing():
    run = study(fails=lambda learner, point: (learner, point["name"]) == ("good", "set1"))
    run.info["failures"] = [{"point": {"name": "set1"}, "learner": "good", "trials": 6}]
    found = numbers(run)
    assert found.loc["set1", "good"] == "failed" and found.loc["mean rank", "base"] == 2
    assert "mean ranks leave out" in table(run, format="markdown")


def test_a_mean_over_data_sets_fails_with_any_of_them():
    failing = ("good", {"name": "set1", "noise": 0.2})
    run = study({"noise": [0, 0.2]}, fails=lambda *cell: cell == failing)
    run.info["failures"] = [{"point": failing[1], "learner": "good", "trials": 6}]
    found = numbers(run, "noise", rows="noise", ranks=False)
    assert found["good"].eq("failed").tolist() == [False, True]
    assert found.loc["20%", "base"] == pytest.approx(by_seed(run.trials.query("noise > 0"))["base"].mean())


def test_a_told_learner_is_marked_under_its_new_name():
    run = study()
    run.info["told"] = {"good": ["noise_matrix"]}
    text = table(run, format="markdown", names={"good": "Ours"})
    assert "| Ours† |" in text and "Ours (noise matrix)" in text
    assert r"labels: {$F$} (noise matrix)" in table(run, format="latex", latex_names={"good": "$F$"})
    assert "†" not in table(run, where={"learner": ["base", "bad"]})


def test_only_a_name_that_opts_in_is_latex():
    run = study(learners=["$x^2$", "=1+1", "mine"])
    text = table(run, format="latex", latex_names={"mine": r"$\ell_1$"}, against="mine", caption="5% & $")
    assert r"\$x\textasciicircum{}2\$" in text and text.count(r"{$\ell_1$}") == 2
    assert r"\caption{5\% \& \$. " in text and r"\label{tab:made_up-error}" in text
    assert ",'=1+1," in table(run, format="csv")


@needs_pdflatex
def test_every_layout_fits_one_column_of_two(tmp_path):
    learners = [*LEARNERS, "$x$ & 50%_{a}^~\\", "[a] long name that needs several lines", "W" * 30, "α"]
    run = study({"noise": [0, 0.2, 0.4]}, learners, seeds=3)
    run.info["told"] = {"good": ["trusted"]}
    layouts = [
        {},
        {"where": {"learner": LEARNERS, "noise": 0}, "latex_names": {"good": r"$\mathcal{L}_{T}$"}},
        {"columns": ["noise", "learner"], "names": {"set1": "breast_cancer_wisconsin"}},
        {"rows": "learner", "columns": "noise", "against": "W" * 30},
        {"rows": ["noise", "learner"], "metric": "size"},
        {"where": {"learner": "good", "noise": 0, "name": "set1"}},
        {"where": {"noise": 0}, "width": 6.4},
    ]
    tables = [table(run, format="latex", **layout) for layout in layouts]
    assert tables[1].count(r"\toprule") == 1
    assert complaints(tmp_path, "\\clearpage\n".join(tables), "twocolumn") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "eror"}, "Did you mean 'error'"),
        ({"rows": "nois"}, "Did you mean 'noise'"),
        ({"where": {"noise": 0.3}}, "no value '0.3'. It has 0, 0.2"),
        ({"against": "majority"}, "does not compare 'majority'"),
        ({"rows": "name", "columns": "noise"}, "A mean over learners"),
        ({"rows": "noise", "columns": "noise"}, "placed twice"),
        ({"names": {"god": "x"}}, "Did you mean 'good'"),
        ({"label": "a}b"}, "only letters"),
        ({"width": 252}, "in inches"),
    ],
)
def test_bad_choices_are_refused(options, message):
    with pytest.raises(selearn.InputError, match=message):
        table(study({"noise": [0, 0.2]}, seeds=2), **options)


def test_the_command_prints_what_python_returns(tmp_path):
    config = {"problem": {"kind": "dnf", "attributes": 6, "lits": 2}, "noise": [0, 0.2], "seeds": 3}
    config["learners"] = {"DT": {"kind": "tree", "max_depth": [1, 2]}}
    results = selearn.run(config, tmp_path, name="small", jobs=1, progress=False)
    flags = "--format latex --columns max_depth --where noise=20% --no-sd --name DT=tree --against 2"
    printed = CliRunner().invoke(main, ["table", str(results.folder), *flags.split()]).stdout
    options = {"where": {"noise": 0.2}, "sd": False, "names": {"DT": "tree"}, "against": 2}
    assert printed == selearn.table(results, format="latex", columns="max_depth", **options)
    assert r"worse than max\_depth = 2" in printed and "pm" not in printed
