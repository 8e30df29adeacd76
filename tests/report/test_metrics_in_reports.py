"""Metrics other than the error, from the trials to tables, figures and claims."""

import numpy as np
import pytest
from made_up_runs import made_up_run
from scipy import stats

from selearn.analysis.analyse import analyse
from selearn.analysis.claims import judge_claims
from selearn.errors import InputError
from selearn.report.figures.drawing import draw
from selearn.report.figures.run_charts import plan_charts
from selearn.report.tables.run_output import MOST_ROWS, print_run, table_files, text_tables

NOISE = {"noise": [0, 0.2]}
DATASETS = {"axes": {"name": ["a", "b", "c"]} | NOISE, "dataset_axis": "name"}


def se_scores_higher(learner, seed, _):
    """So SE has the better AUC and the worse log loss. SVM gives no probabilities."""
    value = {"SE": 0.8 + seed / 1000, "SVM": np.nan}.get(learner, 0.6)
    return {"auc": value, "log_loss": value}


def run_of(axes=None, metrics=("auc", "log_loss"), **options):
    return made_up_run(axes, ("DT", "SE", "SVM"), trial=se_scores_higher, metrics=metrics, **options)


def test_a_further_metric_gets_the_errors_statistics():
    run = made_up_run(NOISE, folds=3, metrics=["log_loss"], problem={"kind": "table"})
    run.trials["log_loss"] = run.trials["error"]
    analysis = analyse(run)
    for suffix in "", "_low", "_high", "_std":
        np.testing.assert_allclose(analysis.summary[f"log_loss{suffix}"], analysis.summary[f"error{suffix}"])
    for name in "wins", "ties", "losses", "p_value", "p_holm":
        np.testing.assert_allclose(analysis.comparison[f"log_loss_{name}"], analysis.comparison[name])


def test_comparisons_follow_each_metrics_direction():
    se, svm = analyse(run_of()).comparison.to_dict("records")
    assert se["auc_improvement"] == pytest.approx(0.2055) == -se["log_loss_improvement"]
    assert se["auc_improvement_low"] < se["auc_improvement"] < se["auc_improvement_high"]
    assert (se["auc_wins"], se["log_loss_wins"], se["log_loss_losses"]) == (12, 0, 12)
    assert se["auc_p_holm"] == pytest.approx(stats.ttest_1samp(0.2 + np.arange(12) / 1000, 0).pvalue, 1e-6, 0)
    assert np.isnan(svm["auc_improvement"]) and svm["auc_ties"] == 0


def test_ranks_follow_the_direction_and_pass_over_a_learner_without_the_metric():
    ranks = analyse(run_of(**DATASETS)).ranks.query("noise == 0")
    np.testing.assert_equal(ranks["auc_mean_rank"].tolist(), [2, 1, np.nan])
    np.testing.assert_equal(ranks["log_loss_mean_rank"].tolist(), [1, 2, np.nan])
    assert ranks["auc_wins"].tolist() == [0, 3, 0]


@pytest.mark.parametrize(
    ("measure", "learner", "value", "verdict"),
    [
        ("auc", "SE", 0.8055, "holds"),
        ("auc_std", "SE", np.std(np.arange(12) / 1000, ddof=1), "holds"),
        ("auc_improvement", "SE", 0.2055, "holds"),
        ("log_loss_improvement", "SE", -0.2055, "fails"),
        ("auc", "SVM", None, "inconclusive"),
    ],
)
def test_claims_on_any_metric(measure, learner, value, verdict):
    claim = {"says": "So.", "measure": measure, "where": {"learner": learner}, "above": 0}
    (judged,) = judge_claims(run_of(claims=[claim]))
    assert judged.verdict == verdict
    assert [case.value for case in judged.cases] == pytest.approx([value] if value else [])


def test_a_claim_on_a_metric_that_is_not_measured_says_what_to_add():
    with pytest.raises(InputError, match="Add brier to `metrics`"):
        run_of(claims=[{"says": "So.", "measure": "brier_improvement", "above": 0}])


def test_tables_show_each_metric_with_its_direction(capsys):
    run = run_of()
    analysis = analyse(run)
    files = table_files(run, analysis)
    assert "| AUC | 0.600 ± 0.000 | 0.805 ± 0.004 |" in files["tables.md"]
    assert "Higher is better for AUC; lower for log loss. There is no value for SVM." in files["tables.md"]
    assert r"log loss & $-$0.206 [" in files["tables.tex"].replace("0.205", "0.206")
    assert "±" not in files["tables.tex"]
    print_run(run, analysis)
    shown = capsys.readouterr().out
    assert shown.index("AUC") < shown.index("Error")


def test_the_terminal_shows_balanced_error_beside_error_on_request(capsys):
    run = made_up_run(
        metrics=["error", "balanced_error"], trial=lambda *_: {"error": 0.1, "balanced_error": 0.3}
    )
    print_run(run, analyse(run))
    assert capsys.readouterr().out.count("10.0% (30.0%)") == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, "auc auc_improvement errors log_loss"),
        ({"axes": NOISE, "metrics": ["error", "recall"]}, "errors comparison recall"),
        ({"axes": NOISE, "metrics": ["recall_yes"], "seeds": 1},
         "recall_yes recall_yes_improvement errors comparison"),
        (DATASETS, "means auc auc_improvement auc_ranks errors comparison ranks log_loss "
                   "critical_difference critical_difference_by_setting"),
    ],
)  # fmt: skip
def test_the_leading_metric_is_drawn_first(options, names):
    run = run_of(**options)
    charts = list(plan_charts(run, analyse(run)))
    assert [chart.name for chart in charts] == names.split()
    draw(charts[0], "Title").draw_without_rendering()


def test_a_figure_shows_the_metrics_values_and_direction():
    run = run_of(NOISE)
    (panel,) = next(plan_charts(run, analyse(run))).lines
    assert panel.y_label == "AUC\n(higher is better)"
    assert {series.label: series.y[0] for series in panel.series} == pytest.approx(
        {"DT": 0.6, "SE": 0.8055, "majority": 0.6}
    )


def test_a_large_study_stays_short(capsys):
    axes = {"name": list("abcdefghij"), "noise_kind": list("wxyz"), "noise": [0, 0.1, 0.2]}
    metrics = ["auc", "balanced_error", "macro_f1", "log_loss", "brier", "ela"]
    run = made_up_run(axes, "ABCDE", seeds=2, dataset_axis="name", metrics=metrics)
    analysis = analyse(run)
    diagrams = ["critical_difference", "critical_difference_by_setting"]
    unfolded = [chart for chart in plan_charts(run, analysis) if not chart.continued]
    assert [chart.name for chart in unfolded] == [
        *diagrams,
        "means",
        "means_2",
        "auc",
        "auc_ranks",
        "errors",
        "ranks",
    ]
    assert len({panel.y_label for chart in unfolded[2:4] for panel in chart.lines}) == len(metrics)
    first = text_tables(run, analysis)[0]
    assert (first.title, first.n_rows) == ("AUC across data sets", 12)
    print_run(run, analysis)
    assert len(capsys.readouterr().out.splitlines()) < 2 * MOST_ROWS


def test_a_damaged_description_of_the_metrics_is_refused():
    run = run_of()
    run.info["metrics"][0]["name"] = "absent"
    with pytest.raises(InputError, match="damaged"):
        analyse(run)
