"""Training rows are recognised, and new rows are not, even where they repeat by chance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from selearn.data.encoding import encode_table
from selearn.data.fingerprint import MOST_BYTES, fingerprint, overlap


def drawn(n_rows, n_columns, n_values, seed=0):
    draw = np.random.default_rng(seed)
    cells = draw.geometric(2 / (n_values + 1), (n_rows, n_columns)).clip(max=n_values)
    return encode_table(cells.astype(float), draw.integers(0, 2, n_rows))


def overlap_of(train, test):
    return overlap((fingerprint(train),), test, test.schema.classes)


@pytest.mark.parametrize(("n_columns", "n_values"), [(1, 4), (4, 3), (6, 3), (10, 2), (2, 50), (8, 50)])
@pytest.mark.parametrize(("n_train", "n_test"), [(30, 1000), (300, 300), (2000, 50), (2000, 2000)])
def test_new_rows_are_not_taken_for_training_rows(n_columns, n_values, n_train, n_test):
    for seed in range(10):
        rows, at = drawn(n_train + n_test, n_columns, n_values, seed), np.arange(n_train + n_test)
        train = rows.take(at[:n_train])
        assert overlap_of(train, rows.take(at[n_train:])) != "found"
        assert overlap_of(train, train.take(at[:n_train][::-1])) == "found"


def test_a_part_of_a_table_whose_rows_all_recur_cannot_be_told_from_new_rows():
    train = drawn(1000, 2, 3)
    assert overlap_of(train, train.take(np.arange(500))) == "unknown"


def test_training_rows_among_new_ones_never_pass_for_new_where_many_rows_repeat():
    rows = drawn(1000, 6, 3)
    assert overlap_of(rows.take(np.arange(500)), rows) != "none"


def test_a_new_table_of_counts_is_not_the_old_one():
    every_case = np.indices((2,) * 7).reshape(7, -1).T
    table, draw = encode_table(every_case[:, 1:], every_case[:, 0]), np.random.default_rng(0)
    train, test = (replace(table, weights=draw.integers(1, 50, 128) * 1.0) for _ in range(2))
    assert overlap_of(train, test) == "unknown" and overlap_of(train, train) == "found"


def test_new_rows_of_related_columns_are_not_taken_for_training_rows():
    rows, at = drawn(2000, 4, 5), np.arange(2000)
    rows = replace(rows, schema=drawn(50, 8, 5).schema, columns=[*rows.columns] * 2)
    assert overlap_of(rows.take(at[:1000]), rows.take(at[1000:])) == "none"


def test_a_long_table_has_a_short_fingerprint_that_still_knows_a_part():
    rows, at = drawn(101_000, 8, 50), np.arange(101_000)
    train = rows.take(at[:100_000])
    assert len(fingerprint(train).bits) <= MOST_BYTES
    assert overlap_of(train, rows.take(at[:1000])) == "found"
    assert overlap_of(train, rows.take(at[100_000:])) == "none"


def test_stored_fingerprints_stay_valid():
    frame = pd.DataFrame({"size": [1.5, np.nan, -3.0], "town": ["Bath", None, "York"]})
    found = fingerprint(encode_table(frame, ["no", "yes", "no"]))
    assert (found.columns, found.whole, np.flatnonzero(list(found.bits)).tolist()) == (
        154343867,
        2715240632,
        [8, 23, 24],
    )
