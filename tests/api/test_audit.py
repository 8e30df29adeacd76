"""`selearn.Audit`: what it reports, and the model that it gives."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from audited_tables import claims

import selearn
from selearn import Audit, InputError


def begun(n_rows=300, batches=(60,), classes=("approve", "refuse"), **options):
    table, truth = claims(n_rows, classes=classes)
    table = table.set_axis(truth.index)
    audit = Audit(table.drop(columns="y"), table["y"], **options)
    for size in batches:
        audit.record(truth[audit.next_batch(size).index])
    return audit, table, truth


def test_by_is_no_feature_and_its_faulty_value_is_named():
    audit, table, truth = begun(600, (80, 80), by="clerk")
    assert list(audit.model().feature_names_in_) == ["amount", "age"]
    assert audit.slices["rule"].tolist() == ["clerk = C"]
    faulty = audit.rates.set_index("rule").loc["clerk = C"]
    is_theirs, checked = table["clerk"] == "C", audit.verdicts.notna()
    assert faulty[["rows", "checked"]].tolist() == [is_theirs.sum(), (is_theirs & checked).sum()]
    assert faulty["found"] == (is_theirs & checked & (table["y"] != truth)).sum()
    assert len(audit.rates) == 5 and audit.rates["found"].sum() == audit.found


def test_by_may_be_given_as_values():
    table, _ = claims()
    X, y = table[["amount", "age"]], table["y"]
    named = Audit(table.drop(columns="y"), y, by="clerk").next_batch(20)
    for by in table["clerk"], table["clerk"].to_numpy():
        pd.testing.assert_frame_equal(Audit(X, y, by=by).next_batch(20), named)
    with pytest.raises(InputError, match=r"by: X has no column 'amuont'. Did you mean 'amount'"):
        Audit(X, y, by="amuont")


def test_without_a_sampled_verdict_there_is_no_count():
    audit, _, truth = begun(batches=(), by="clerk")
    assert "not known" in repr(audit)
    audit.record(truth[:50])
    findings = audit.findings()
    assert not audit.has_count and findings.remaining is None and findings.true_error is None
    assert audit.rates["rate"].isna().all() and "interval" not in repr(findings)


def test_a_batch_that_nobody_has_begun_changes_no_number():
    audit, _, truth = begun()
    before = audit.remaining, audit.true_error, repr(audit)
    batch = audit.next_batch(50)
    audit.record({})
    assert (audit.remaining, audit.true_error, repr(audit)) == before
    assert audit.findings().next_batch == (2, 50, pytest.approx(batch["doubt"].sum()))
    audit.record(truth[batch.index[:1]])
    assert audit.findings().n_open == 49 and "widens the intervals" in " ".join(
        repr(audit.findings()).split()
    )


def test_an_audit_of_every_row_is_exact_and_ends():
    audit, table, truth = begun(80, (50, 50))
    assert audit.found == (table["y"] != truth).sum() and audit.remaining == (0, 0, 0)
    assert audit.next_batch(10).empty and audit.findings().next_batch is None
    assert audit.findings().progress[::2] == [(0, 0), (80, audit.found)]


def test_reasons_speak_for_the_prediction_among_several_classes():
    draw = np.random.default_rng(0)
    X = pd.DataFrame({"size": draw.random(400), "noise": draw.random(400)})
    y = pd.cut(X["size"], 4, labels=list("abcd")).astype(str).mask(draw.random(400) < 0.1, "a")
    audit = Audit(X, y)
    batch = audit.next_batch(60)
    reasons = audit.reasons(batch)
    given = reasons[reasons != ""]
    assert len(given) > 50 and given.str.startswith("size = ").mean() > 0.9
    assert (given.str.rpartition(" -> ")[2] == batch["prediction"][given.index]).all()


@pytest.mark.parametrize("verdict", ["aprove", "ref", "ok", "wrong", "N/A"])
def test_a_slip_is_no_new_class(verdict):
    audit, _, _ = begun(batches=())
    with pytest.raises(InputError, match=f"Row 7 has the verdict '{verdict}', which is no class"):
        audit.record({7: verdict})


def test_threads_change_no_result():
    assert begun(n_jobs=2)[0].true_error == pytest.approx(begun()[0].true_error)


def test_the_model_saves_loads_and_exports_like_any_other(tmp_path):
    audit, table, truth = begun(classes=("pass", "fail"))
    model, X = audit.model(), table.drop(columns="y")
    model.save(tmp_path / "m.json")
    loaded = selearn.load_model(tmp_path / "m.json")
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    assert (model.predict(X) == truth).mean() > 0.95
    scores = selearn.evaluate(tmp_path / "m.json", table, "y")
    assert scores.classes[scores.positive] == "fail" and scores.overlap == "found"
    assert selearn.export_model(model, "python") == selearn.export_model(loaded, "python")


def test_the_model_counts_each_row_once_and_its_error_has_a_baseline():
    audit, table, truth = begun(600, (80, 80), by="clerk")
    rules = audit.model().rules_
    assert rules.class_counts.sum() == len(table) >= rules.support.max()
    findings = audit.findings(with_error=False)
    assert findings.guess_error == pytest.approx(1 - truth.value_counts(normalize=True).max(), abs=0.08)


def test_the_doubts_do_not_depend_on_what_is_asked_for_first():
    """Matrix products round otherwise on several threads, which would give `fit` and `audit` two errors."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(600, 40)))
    truth = (X[0] > 0).astype(int)
    audits = [selearn.Audit(X, truth ^ (random.random(600) < 0.2))]
    audits[0].record(truth[:300])
    audits.append(deepcopy(audits[0]))
    audits[1].training_table()
    assert audits[0].rows["doubt"].equals(audits[1].rows["doubt"])
