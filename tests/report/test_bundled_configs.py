import re
from pathlib import Path

import pytest

import selearn
from selearn.api.run import prepare
from selearn.data.text import markdown_safe
from selearn.experiment.columns import value_text
from selearn.experiment.config.text import read_config
from selearn.report.figures.run_charts import plan_charts
from selearn.report.tables.verdicts import describe_test

ROOT = Path(__file__).parents[2]
CONFIGS = sorted((ROOT / "configs").glob("*.yaml"))


@pytest.fixture(params=CONFIGS, ids=lambda path: path.stem)
def experiment(request, tmp_path):
    return prepare(request.param, tmp_path, ())


def test_claims_and_plots_name_what_the_config_has(experiment):
    """A misspelt name would pass unseen in a claim that is expected to be inconclusive."""
    config, sweep = experiment.plan.config, experiment.plan.sweep
    levels = {column: axis.levels for column, axis in zip(sweep.columns, sweep.axes, strict=True)}
    levels["learner"] = list(config.all_learners)
    selections = [entry.where | {"learner": [entry.learner]} for entry in config.reported]
    for claim in config.claims:
        selections += [claim.where, claim.minus or {}, claim.divided_by or {}]
        assert set(claim.split_by) <= set(levels)
    for selection in selections:
        for name, values in selection.items():
            assert set(map(value_text, values)) <= set(map(value_text, levels[name]))
    assert {config.plot.x, *config.plot.labels} <= {None, *levels}


def test_the_page_of_verdicts_has_each_claim_with_its_expected_verdict(experiment):
    page = (ROOT / "results/verdicts.md").read_text("utf-8")
    block = re.search(rf"^## {experiment.folder.name}\n(.*?)(?=^## |\Z)", page, re.DOTALL | re.MULTILINE)
    rows = block[1].strip().splitlines()[2:] if block else []
    for row, claim in zip(rows, experiment.plan.config.claims, strict=True):
        assert row.startswith(f"| {markdown_safe(claim.says)}")
        assert f"| {markdown_safe(describe_test(claim, experiment.plan.config))} " in row
        assert re.search(r"\| \*\*(\w+)", row)[1] == claim.expect


def test_the_manual_counts_every_claim_of_the_papers():
    configs = [read_config(path) for path in CONFIGS]
    of_papers = [each for each in configs if each.get("paper", "").startswith(("Ron Rymon", "Susan George"))]
    claims = [claim for each in of_papers for claim in each["claims"] if "set_apart" not in claim]
    added = sum(claim.get("note", "").startswith("Added later") for claim in claims)
    page = (ROOT / "docs/reproduction.md").read_text("utf-8")
    assert f"Of the {len(claims)} claims in the total, {added} were added" in page
    total = next(line for line in page.splitlines() if line.startswith("| **Both papers"))
    assert sum(map(int, re.findall(r"\d+", total))) == len(claims)
    assert f"two papers' {len(claims)} claims" in (ROOT / "README.md").read_text("utf-8")


def test_the_caption_of_figure_6_gives_the_errors_that_pruning_causes(tmp_path):
    results = selearn.run("vary_pruning", tmp_path, jobs=1, progress=False, set={"noise": [0, 1]})
    charts = {chart.name: chart for chart in plan_charts(results.run, results.analysis)}
    assert "errors" in charts
    for learner in ("DT", "SE"):
        unpruned, pruned = results.summary.query(f"noise == 0 and learner == {learner!r}").error
        assert f"from {unpruned:.0%} to {pruned:.0%}" in charts["comparison"].caption
