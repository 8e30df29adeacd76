"""A faulty source is named, and chance seldom is."""

import numpy as np
import pandas as pd
import pytest

from selearn.analysis.audit_sampling import Checks, draw_batch
from selearn.analysis.audit_slices import find_slices, rates_by
from selearn.data.encoding import encode_table

N_ROWS = 2000


def audited(rate_of, seed):
    """Mistakes are easy to find where x is large, which must not pass for their being common there."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.random(N_ROWS),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(320, size=N_ROWS), "D"),
            "clerk": random.choice(list("abcdefgh"), N_ROWS),
        }
    )
    is_wrong = random.random(N_ROWS) < rate_of(frame)
    doubt, checks = (
        (0.05 + 0.2 * random.random(N_ROWS) + 0.7 * is_wrong * frame["x"]).to_numpy(),
        Checks(N_ROWS),
    )
    for _ in range(3):
        checks.add(draw_batch(doubt, np.flatnonzero(checks.batch == 0), 100, 0.25, random))
    is_checked = checks.batch > 0
    return encode_table(frame, np.arange(N_ROWS) % 2), (checks, is_checked, is_wrong & is_checked, doubt)


@pytest.mark.parametrize("rate", [0, 0.03, 0.3])
def test_without_a_faulty_source_a_slice_is_seldom_named(rate):
    audits = (audited(lambda _: rate, seed) for seed in range(60))
    assert sum(bool(find_slices(table, *evidence, ["clerk"])) for table, evidence in audits) <= 6


@pytest.mark.parametrize("unseen", [[], ["clerk"]])
def test_a_careless_clerk_is_named(unseen):
    table, evidence = audited(lambda frame: np.where(frame["clerk"] == "c", 0.5, 0.02), 0)
    (found,) = find_slices(table, *evidence, unseen)
    assert found.rule == "clerk = c"
    listed = rates_by(table, "clerk", *evidence)
    assert found[:4] in [each[:4] for each in listed] and sum(each.rows for each in listed) == N_ROWS


def test_a_rate_needs_ten_sampled_rows_and_numbered_clerks_are_taken_one_by_one():
    _, evidence = audited(lambda _: 0.2, 0)
    is_wrong, clerks = evidence[2], np.minimum(np.arange(N_ROWS) // 20, 3) + 100
    listed = rates_by(encode_table(pd.DataFrame({"clerk": clerks}), is_wrong), "clerk", *evidence)
    assert [each.rule for each in listed] == [f"clerk = {number}" for number in range(100, 104)]
    assert np.isnan([each.rate for each in listed[:3]]).all()
    assert listed[3].rate.low < 0.2 < listed[3].rate.high


def test_a_bad_stretch_of_days_is_named_by_its_dates():
    table, evidence = audited(
        lambda frame: np.where(frame["day"].between("2024-03-21", "2024-04-29"), 0.5, 0.02), 0
    )
    start, end = (
        pd.Timestamp(part.split()[-1]) for part in find_slices(table, *evidence)[0].rule.split(" and ")
    )
    assert abs((start - pd.Timestamp("2024-03-20")).days) < 10 > abs((end - pd.Timestamp("2024-04-29")).days)
