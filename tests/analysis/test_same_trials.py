"""Points of a sweep that are the same trials count once."""

import numpy as np
import pytest
from run_helpers import SMALL

import selearn
from selearn.analysis.claims import judge_claims
from selearn.analysis.within_dataset import holm
from selearn.experiment.storage.run_folder import load_run
from selearn.report.figures.run_charts import plan_charts

KINDS = ["flip", "to_majority", "random"]
STUDY = {
    "problem": {"kind": "dataset", "name": ["iris", "wine"]},
    "train_fraction": 0.7,
    "seeds": 5,
    "noise": [0, 0.2],
    "noise_kind": KINDS,
    "learners": {
        "tree": {"kind": "tree"},
        "stump": {"kind": "tree", "max_depth": 1},
        "shallow": {"kind": "tree", "max_depth": 3},
    },
    "claims": [
        {"says": "So.", "measure": "error", "where": {"learner": "tree", "name": "iris"}, "below": 0.5},
        {"says": "So.", "measure": "error_improvement", "where": {"name": "iris"}, "below": 0}
        | {"for_each": ["noise_kind", "noise"]},
    ],
}


def run(out, config):
    return selearn.run(config, out, jobs=1, progress=False)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run(tmp_path_factory.mktemp("kinds"), STUDY)


def distinct(frame):
    return frame[(frame["noise"] > 0) | (frame["noise_kind"] == KINDS[0])]


def test_clean_trials_are_one_test_in_holms_correction(results):
    for prefix in ("", "balanced_error_"):
        tests = distinct(results.comparison)
        assert tests[f"{prefix}p_holm"].tolist() == pytest.approx(holm(tests[f"{prefix}p_value"].to_numpy()))
    clean = results.comparison[results.comparison["noise"] == 0]
    assert (clean.groupby(["name", "learner"])["p_holm"].nunique() == 1).all()


def test_clean_trials_count_once_in_claims(results):
    mean, for_each = judge_claims(load_run(results.folder))
    errors = distinct(results.summary).query("learner == 'tree' and name == 'iris'")["error"]
    assert mean.cases[0].value == pytest.approx(errors.mean())
    assert len(for_each.cases) == 4


def test_clean_trials_are_one_setting_in_the_diagrams(results):
    charts = {chart.name: chart for chart in plan_charts(results.run, results.analysis)}
    errors = distinct(results.summary).pivot_table("error", "name", "learner")[list(STUDY["learners"])]
    (panel,) = charts["critical_difference"].ranks
    assert dict(zip(panel.learners, panel.mean_ranks, strict=True)) == errors.rank(axis=1).mean().to_dict()
    assert "the 4 settings" in charts["critical_difference"].caption
    assert len(charts["critical_difference_by_setting"].ranks) == 4
    assert "critical_difference_by_setting_2" not in charts


def test_an_axis_of_another_learner_adds_no_tests(tmp_path):
    learners = {
        "DT": {"kind": "tree"},
        "stump": {"kind": "tree", "max_depth": 1},
        "swept": {"kind": "tree", "max_depth": [2, 3, 4]},
    }
    comparison = run(tmp_path, SMALL | {"noise": 0, "seeds": 12, "learners": learners}).comparison
    tests = comparison.drop(comparison.index[comparison["learner"] == "stump"][1:])
    assert tests["p_holm"].tolist() == pytest.approx(holm(tests["p_value"].to_numpy()))


def test_flip_and_pair_are_one_noise_with_two_classes(tmp_path):
    results = run(tmp_path, SMALL | {"noise": 0.2, "noise_kind": ["flip", "pair"], "seeds": 12})
    p_values = results.comparison["p_value"]
    assert p_values.nunique() == 1 and p_values[0] < 1
    assert np.allclose(results.comparison["p_holm"], p_values)


def test_a_table_under_two_names_is_one_data_set(tmp_path):
    for name, period in (("one", 2), ("copy", 2), ("other", 3)):
        rows = "".join(f"{row % 7},{row % 11},{row % period}\n" for row in range(60))
        (tmp_path / f"{name}.csv").write_text(f"a,b,class\n{rows}")
    paths = [str(tmp_path / f"{name}.csv") for name in ("one", "copy", "other")]
    problem = {"kind": "table", "path": paths, "target": "class"}
    results = run(tmp_path, SMALL | {"problem": problem, "noise": 0})
    assert set(results.ranks["datasets"]) == set(results.pairs["datasets"]) == {2}
