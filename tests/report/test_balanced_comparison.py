"""The figure that puts the balanced-error reduction beside the error reduction."""

import pytest
from made_up_runs import made_up_run

from selearn.analysis.analyse import analyse
from selearn.report.figures.run_charts import plan_charts

AXES = {"conj": [5, 20], "noise": [0, 0.3]}


def trial(learner, _, point):
    """SE's lead in error peaks at 5 conjunctions, and its lead in balanced error at 20."""
    errors = (
        {(5, 0.3): (0.2, 0.3), (20, 0.3): (0.25, 0.22)}.get(tuple(point.values()))
        if learner == "SE"
        else None
    )
    return dict(zip(("error", "balanced_error"), errors or (0.3, 0.33), strict=True))


def charts_of(learners=("DT", "SE"), metrics=("error", "balanced_error")):
    run = made_up_run(AXES, learners, trial=trial, metrics=metrics)
    return {chart.name: chart for chart in plan_charts(run, analyse(run))}


def test_it_follows_the_comparison_with_the_same_lines():
    charts = charts_of()
    assert list(charts)[:3] == ["errors", "comparison", "balanced_comparison"]
    plain, balanced = charts["balanced_comparison"].lines
    looks = [
        [(line.label, line.style) for line in p.series] for p in (charts["comparison"].lines[0], balanced)
    ]
    assert looks[0] == looks[1] and (plain.title, balanced.title) == ("(a)", "(b)")
    assert [line.y[1] for line in plain.series] == pytest.approx([50, 20])
    assert [line.y[1] for line in balanced.series] == pytest.approx([10, 50])
    assert [line.low[1] for line in balanced.series] == pytest.approx([10, 50])


@pytest.mark.parametrize(("learners", "who"), [(("DT", "SE"), ""), (("DT", "other", "SE"), "for SE ")])
def test_its_caption_says_what_balancing_changes(learners, who):
    caption = charts_of(learners)["balanced_comparison"].caption
    assert f"The largest error reduction is 50.0%, {who}at conj = 5, noise = 30%." in caption
    assert "There the balanced-error reduction is 10.0%" in caption
    assert "33.0% for DT and 30.0% for SE" in caption
    assert f"is 50.0% (95% interval 50.0% to 50.0%), {who}at conj = 20, noise = 30%." in caption


def test_it_is_drawn_only_if_the_config_names_the_balanced_error():
    assert "balanced_comparison" not in charts_of(metrics=())
