"""A run in which some trials fail still gives every table, and nothing is made of the survivors."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from run_helpers import SMALL, counts, guesser, write_config

import selearn
from selearn.analysis.analyse import analyse
from selearn.cli.main import main
from selearn.experiment.storage.run_folder import load_run
from selearn.report.figures.run_charts import plan_charts

PICKY = """
from sklearn.naive_bayes import GaussianNB

class Picky(GaussianNB):
    def fit(self, X, y):
        if X.shape[1] == 13:
            raise ValueError("thirteen columns")
        return super().fit(X, y)
"""
TREES = {"tree": {"kind": "tree"}, "stump": {"kind": "tree", "max_depth": 1}}
STUDY = {
    "problem": {"kind": "dataset", "name": ["iris", "wine", "breast_cancer"]},
    "noise": 0,
    "seeds": 5,
    "learners": TREES | {"picky": "mine.py:Picky"},
    "claims": [
        {"says": "So.", "measure": "error", "where": {"learner": name}, "for_each": "name", "below": 0.5}
        for name in ("tree", "picky")
    ],
}


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def failing_run(out, config):
    with pytest.raises(selearn.WorkError, match="trials failed") as failure:
        selearn.run(config, out, jobs=1, progress=False)
    return failure.value.results


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The run's folder, and what the command said."""
    out = tmp_path_factory.mktemp("failures")
    (out / "mine.py").write_text(PICKY)
    return out / "study", command("run", write_config(out, **STUDY), "--out", out, "-j1")


def test_every_table_is_written_with_the_cell_marked(study):
    folder, said = study
    assert said.exit_code == 1 and "thirteen columns" in said.stderr
    assert "failed" in next(line for line in said.stdout.splitlines() if line.startswith("wine"))
    for name in ("summary.csv", "comparison.csv"):
        table = pd.read_csv(folder / name)
        assert table.query("failed > 0")[["name", "learner", "failed"]].values.tolist() == [
            ["wine", "picky", 5]
        ]
        assert table["n"].tolist() == (5 - table["failed"]).tolist()
    assert (folder / "tables.md").read_text().count("| wine | picky | failed |") == 2
    assert "wine & picky & failed" in (folder / "tables.tex").read_text()
    (failure,) = json.loads((folder / "run.json").read_text())["failures"]
    assert failure["point"] == {"name": "wine"} and "thirteen columns" in failure["reason"]


def test_ranks_and_tests_across_data_sets_say_what_they_left_out(study):
    folder, _ = study
    errors = pd.read_csv(folder / "summary.csv").pivot_table("error", "name", "learner").drop("wine")
    ranks = pd.read_csv(folder / "ranks.csv", index_col="learner")
    assert ranks["mean_rank"].to_dict() == errors[ranks.index].rank(axis=1).mean().to_dict()
    for table in (ranks, pd.read_csv(folder / "pairs.csv")):
        assert set(table["datasets"]) == {2} and set(table["left_out"]) == {1}
    sections = (folder / "tables.md").read_text().split("\n## ")
    notes = [text for text in sections if text.partition("\n")[0].endswith("across data sets")]
    assert len(notes) == 3 and all("the results on wine are left out" in text for text in notes)


def test_plot_and_check_work_and_say_so(study):
    folder, _ = study
    for name, status in (("plot", 0), ("check", 1)):
        said = command(name, folder)
        assert said.exit_code == status and "picky failed on wine" in said.stderr
    page = (folder / "report.html").read_text()
    assert "picky failed on wine" in page.partition('class="opening"')[0]
    assert "thirteen columns" not in page  # a reason may quote rows of data
    run = load_run(folder)
    assert {chart.warning for chart in plan_charts(run, analyse(run))} == {"Incomplete: picky failed on wine"}
    whole, failed = selearn.check(folder)
    assert (whole.verdict, failed.verdict) == ("holds", "inconclusive")
    assert "picky at name wine" in failed.evidence


def test_compare_gives_its_tables_and_report_too(tmp_path):
    (tmp_path / "mine.py").write_text(PICKY)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 13))).add_prefix("x")
    table.assign(y=table["x0"] > 0).to_csv(tmp_path / "table.csv", index=False)
    options = ["--noise", 0, "--seeds", 1, "--folds", 2, "-j1", "--learner", f"{tmp_path}/mine.py:Picky"]
    said = command("compare", tmp_path / "table.csv", "--target", "y", "--out", tmp_path, *options)
    assert said.exit_code == 1 and "forest" in said.stdout and "report.html" in said.stderr
    assert "Picky failed" in (tmp_path / "table" / "report.html").read_text()


@pytest.mark.parametrize("order", [1, -1], ids=["as baseline", "as challenger"])
def test_survivors_are_not_summarised_and_the_rest_is_tried_again(tmp_path, order):
    curse = tmp_path / "curse"
    learners = [("G", guesser(fail_while=str(curse), from_seed=3)), *TREES.items()][::order]
    config = SMALL | {"learners": dict(learners), "bias_variance": True, "keep_predictions": True}
    curse.touch()
    broken = failing_run(tmp_path, config)
    assert set(broken.trials.query("learner == 'G'")["seed"]) == {0, 1, 2}
    assert set(broken.predictions.query("learner == 'G'")["seed"]) == {0, 1, 2}
    is_failed = broken.summary["learner"] == "G"
    assert broken.summary.loc[is_failed, ["error", "error_low", "bias"]].isna().all(axis=None)
    assert broken.bias_variance["loss"].isna().tolist() == is_failed.tolist()
    assert broken.comparison["p_value"].isna().tolist() == (broken.comparison["failed"] > 0).tolist()
    pd.testing.assert_frame_equal(analyse(load_run(broken.folder)).summary, broken.summary)

    curse.unlink()
    whole = selearn.run(config, tmp_path, jobs=1, progress=False)
    assert counts(whole.folder) == (2, 30)
    assert "failed" not in (whole.folder / "tables.md").read_text()
    pd.testing.assert_frame_equal(
        broken.summary[~is_failed].drop(columns="failed"), whole.summary[~is_failed]
    )


def test_a_failed_baseline_leaves_the_claims_on_other_learners(tmp_path):
    (tmp_path / "mine.py").write_text(PICKY)
    claim = {"says": "So.", "measure": "error", "where": {"learner": "tree"}, "minus": {"learner": "stump"}}
    changes = {"problem": {"kind": "dataset", "name": "wine"}, "claims": [claim | {"below": 0}], "seeds": 10}
    changes["learners"] = {"picky": "mine.py:Picky"} | TREES
    results = failing_run(tmp_path, write_config(tmp_path, **STUDY | changes))
    assert selearn.check(results.folder)[0].verdict == "holds"


def test_a_point_at_which_every_learner_fails_keeps_its_rows(tmp_path):
    def broken(X, y, rate, rng):
        raise ValueError("no noise today")

    results = failing_run(tmp_path, SMALL | {"noise_kind": broken})
    assert results.summary["failed"].tolist() == [0, 0, 0, 4, 4, 4]
    assert np.isfinite(results.summary["error"]).tolist() == [True] * 3 + [False] * 3
    assert failing_run(tmp_path / "all", SMALL | {"noise_kind": broken, "noise": 0.2}) is None
