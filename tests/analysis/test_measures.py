"""A metric that is declared to be like the error is treated like it, with no other edit."""

from dataclasses import replace

import pytest
from made_up_runs import made_up_run

from selearn.analysis import measures
from selearn.analysis.analyse import analyse
from selearn.experiment.config.claims import RYMON_MEASURES


def run_with_a_copy_of_the_error(unit):
    run = made_up_run({"noise": [0, 0.2]}, metrics=["brier"])
    return replace(
        run, trials=run.trials.assign(brier=run.trials["error"]), info=run.info | {"units": [unit]}
    )


def test_any_metric_that_counts_rows_gets_intervals_from_one_test_set(monkeypatch):
    run = run_with_a_copy_of_the_error("rows")
    assert analyse(run).comparison[["brier_improvement_low", "brier_p_holm"]].isna().all(axis=None)

    monkeypatch.setitem(measures._TRAITS, "brier", measures.Traits(counts_rows=True))
    analysis = analyse(run)
    assert analysis.summary["brier_low"].tolist() == pytest.approx(analysis.summary["error_low"].tolist())
    for own, of_error in ("brier_improvement_low", "error_improvement_low"), ("brier_p_holm", "p_holm"):
        assert analysis.comparison[own].tolist() == pytest.approx(analysis.comparison[of_error].tolist())


def test_any_metric_can_have_a_reduction(monkeypatch):
    monkeypatch.setitem(measures.RATIOS, "brier_reduction", measures.Ratio("brier", "Brier reduction"))
    comparison = analyse(run_with_a_copy_of_the_error("seeds")).comparison
    for suffix in ("", "_low", "_high"):
        expected = comparison[f"error_reduction{suffix}"].tolist()
        assert comparison[f"brier_reduction{suffix}"].tolist() == pytest.approx(expected)


def test_a_claim_can_name_every_ratio():
    assert set(RYMON_MEASURES) == set(measures.RATIOS)
