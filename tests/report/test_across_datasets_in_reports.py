"""The tests across data sets, from a run's trials to its files, tables and diagrams."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from made_up_runs import made_up_run
from scipy import stats

import selearn
from selearn.analysis import standings as standings_module
from selearn.analysis.analyse import analyse
from selearn.analysis.standings import pair_improvements, standings_of, wilcoxon_holm
from selearn.report.figures.drawing import draw
from selearn.report.figures.run_charts import plan_charts
from selearn.report.tables.run_output import table_files, text_tables
from selearn.stages.metrics.formulas import ERROR, per_class_metrics

NOISE = {"noise": [0, 0.2]}


def run_of(errors, axes=None, datasets=10, **options):
    """`errors` has each learner's error, or a function from the point to that. The AUC equals the error."""

    def trial(learner, _, point):
        error = errors.get(learner, 0.9)
        error = error(point) if callable(error) else error
        return None if error is None else {"error": error, "auc": error}

    axes = (axes or {}) | {"name": list(range(datasets))}
    return made_up_run(axes, list(errors), seeds=1, trial=trial, dataset_axis="name", **options)


def charts_of(run):
    return {chart.name: chart for chart in plan_charts(run, analyse(run))}


def test_ten_wins_in_ten_are_significant_in_the_direction_of_each_metric():
    run = run_of({"A": 0.3, "B": 0.25, "=C": 0.295}, metrics=["error", "auc"])
    found = analyse(run).pairs.set_index(["measure", "learner", "rival"])
    error, auc = found.loc["error", "B", "A"], found.loc["auc", "B", "A"]
    assert error[["wins", "losses", "p_value", "p_holm", "p_better"]].tolist() == [10, 0, 2**-9, 3 / 2**9, 1]
    assert auc[["wins", "losses", "p_worse"]].tolist() == [0, 10, 1]
    assert error["improvement"] == pytest.approx(0.05) == -auc["improvement"]
    assert found.loc["error", "=C", "A"][["rope", "p_equivalent"]].tolist() == [0.01, 1]
    written = pd.read_csv(StringIO(table_files(run, analyse(run))["pairs.csv"]))
    assert written["learner"][1] == "'=C"


def test_each_setting_has_friedmans_test_of_its_own_errors():
    run = made_up_run({"name": list("abcdefgh")} | NOISE, "ABCD", seeds=1, dataset_axis="name")
    ranks = analyse(run).ranks
    for noise in NOISE["noise"]:
        errors = run.trials[run.trials["noise"] == noise].pivot(index="learner", columns="name")["error"]
        expected = stats.friedmanchisquare(*errors.loc[list("ABCD")].to_numpy()).pvalue
        assert ranks["p_friedman"][ranks["noise"] == noise].tolist() == pytest.approx([expected] * 4)
    # Nemenyi's critical value for four learners is 2.569.
    assert ranks["critical_difference"].tolist() == pytest.approx([2.569 * (20 / 48) ** 0.5] * 8, abs=1e-3)
    assert list(ranks)[:8] == ["noise", "learner", "datasets", "mean_rank", "error", "wins", "ties", "losses"]


def test_a_learner_without_values_is_passed_over_and_a_data_set_with_a_gap_is_left_out():
    run = run_of({"A": 0.3, "B": lambda point: 0.2 if point["name"] else None, "C": 0.1, "D": None})
    analysis = analyse(run)
    assert analysis.pairs["datasets"][analysis.pairs["measure"] == "error"].tolist() == [9, 9, 0, 9, 0, 0]
    assert analysis.pairs["p_holm"][0] == 3 * 2 / 2**9
    assert analysis.ranks["p_friedman"][0] == pytest.approx(stats.chi2.sf(18, 2))
    assert charts_of(run)["critical_difference"].ranks[0].learners == ["C", "B", "A"]


def test_many_learners_are_tabled_against_the_baseline_and_each_settings_best():
    errors = {"A": 0.3, "B": lambda point: 0.1 + 2 * point["noise"], "C": 0.2, "D": 0.4, "E": 0.45}
    run = run_of(errors, NOISE)
    tables = {table.title: table for table in text_tables(run, analyse(run))}
    assert tables["Against A across data sets"].n_rows == 8
    best = tables["Against the best across data sets"]
    assert [row[1] + row[2] for row in best.rows] == ["AB", "CB", "DB", "EB", "AC", "BC", "DC", "EC"]
    assert best.rows[0][3:] == ("0/0/10", "-20.0", "0.002", "0.020", "1.00", "0.00", "0.00")


def test_a_large_sweep_gives_up_metrics_then_the_bayesian_test_then_settings(monkeypatch):
    run = run_of({"A": 0.3, "B": 0.2, "C": 0.1}, NOISE, metrics=["auc", "log_loss"])
    assert len(analyse(run).pairs) == 24
    monkeypatch.setattr(standings_module, "MOST_ROWS_OF_ALL_METRICS", 23)
    assert set(analyse(run).pairs.dropna()["measure"]) == {"error", "auc"}
    monkeypatch.setattr(standings_module, "MOST_BAYESIAN_ROWS", 11)
    assert analyse(run).pairs["p_better"].isna().all()
    assert "only its first" not in text_tables(run, analyse(run))[-1].note
    monkeypatch.setattr(standings_module, "MOST_ROWS", 11)
    assert analyse(run).pairs["noise"].tolist() == [0] * 6
    assert "only its first 1 " in text_tables(run, analyse(run))[-1].note


def test_the_overall_diagram_leads_and_ranks_each_data_sets_mean_over_the_settings():
    errors = {"A": 0.3, "B": lambda point: 0.9 if point["noise"] == 0.4 else 0.25, "C": 0.35}
    charts = charts_of(run_of(errors, {"noise": [0, 0.1, 0.2, 0.3, 0.4]}))
    overall, first, second = list(charts.values())[:3]
    assert (overall.name, second.name) == ("critical_difference", "critical_difference_by_setting_2")
    assert (overall.ranks[0].learners, overall.ranks[0].mean_ranks) == (["A", "C", "B"], [1, 2, 3])
    assert "over 10 data sets" in overall.caption and not overall.ranks[0].bars
    assert ["".join(panel.learners) for panel in first.ranks + second.ranks] == ["BAC"] * 4 + ["ACB"]
    assert second.ranks[0].title == "noise = 40%"


def test_with_too_few_data_sets_the_diagram_comes_last_and_says_so():
    *_, last = charts_of(run_of({"A": 0.3, "B": 0.2}, datasets=5)).values()
    assert last.ranks[0].bars == [(0, 1)] and "at least 6 data sets" in last.caption
    assert "critical_difference" not in charts_of(run_of({"A": 0.3}))


def test_bars_join_only_learners_of_which_no_two_differ():
    swing = np.tile([1.0, -1.0], 10)
    values = np.array([0 * swing, 0.1 + swing, 0.2 + 0 * swing, 5 + 0 * swing])
    standings = standings_of(ERROR, values, list("ABCD"))
    assert (standings.learners, standings.groups) == (list("ABCD"), [(0, 1), (1, 2)])
    # C wins or loses by much, so it differs from neither, although A always beats B.
    values = np.array([0 * swing, 0.1 + 0 * swing, np.where(np.arange(20) < 14, 1.0, -9)])
    standings = standings_of(ERROR, values, list("ABC"))
    assert (standings.groups, standings.ungrouped) == ([(1, 2)], [("A", "C")])


def test_no_learners_are_told_apart_unless_friedmans_test_rejects():
    swing = np.tile([1.0, -1.0], 5)
    values = np.array([0 * swing, 0.1 + 0 * swing, swing])
    assert wilcoxon_holm(pair_improvements(ERROR, values))[1][0] < 0.05
    standings = standings_of(ERROR, values, list("ABC"))
    assert standings.p_friedman > 0.05 and standings.groups == [(0, 2)]


@pytest.mark.parametrize("count", [2, 3, 15])
def test_long_names_stay_inside_the_diagram_and_clear_of_each_other(count):
    errors = {f"A learner with $a very$ long name, number {at}": at / 100 for at in range(count)}
    figure = draw(charts_of(run_of(errors))["critical_difference"], "Title")
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 and box.y0 >= 0 for box in boxes)
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * (3 * count + 1)


def test_a_class_does_not_take_the_column_of_another_classes_test():
    names = [metric.column.name for metric in per_class_metrics("recall", ["a", "a_p_friedman"])]
    assert names == ["recall_a", "recall_a_p_friedman_"]


def test_a_run_writes_its_pairs_but_never_over_a_users_file(tmp_path):
    config = {
        "problem": {"kind": "dataset", "name": ["iris", "wine"]},
        "learners": {"deep": {"kind": "tree"}, "stump": {"kind": "tree", "max_depth": 1}},
        "seeds": 2,
    }
    path = tmp_path / "study" / "pairs.csv"
    path.parent.mkdir()
    path.write_text("mine")
    with pytest.raises(selearn.InputError, match=r"pairs\.csv is not a result file"):
        selearn.run(config, name="study", out=tmp_path)
    assert path.read_text() == "mine"
    path.unlink()
    results = selearn.run(config, name="study", out=tmp_path)
    assert results.pairs["losses"].tolist() == pd.read_csv(path)["losses"].tolist() == [2, 2]
