import numpy as np
import pandas as pd
import pytest

from selearn.data.copies import find_copies
from selearn.data.encoding import encode_table
from selearn.data.groups import held_out_groups, row_groups, stratified_folds
from selearn.data.leakage import leakage_remarks
from selearn.data.row_fields import with_row_fields
from selearn.errors import InputError

FEATURES = {
    "one fine number": lambda draw, n: draw.random((n, 1)),
    "numbers": lambda draw, n: draw.normal(size=(n, 4)).round(2),
    "bits": lambda draw, n: draw.integers(2, size=(n, 9)),
    "few bits": lambda draw, n: draw.integers(2, size=(n, 7)),
    "words": lambda draw, n: draw.choice(list("abcde"), (n, 5)),
}


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("seed", range(5))
def test_copies_share_a_group_and_other_rows_do_not(features, seed):
    draw = np.random.default_rng(seed)
    X, y = FEATURES[features](draw, 150), draw.integers(2, size=150)
    assert find_copies(encode_table(X, y)) is None
    rows = draw.permutation(np.repeat(np.arange(150), draw.integers(2, 5, 150)))
    copies = find_copies(encode_table(X[rows], y[rows]))
    assert np.array_equal(copies[:, None] == copies, (X[rows][:, None] == X[rows]).all(axis=2))


def test_repeats_that_follow_from_the_class_are_ordinary_rows():
    draw = np.random.default_rng(0)
    y = draw.integers(10, size=1000)
    lamps = draw.integers(2, size=(10, 7))[y] ^ (draw.random((1000, 7)) < 0.1)
    assert find_copies(encode_table(lamps, y)) is None


@pytest.mark.parametrize("times", [(100, 100), (1, 50)])
def test_exact_multiples_of_coarse_rows_are_copies(times):
    x, y = np.random.default_rng(7).normal(size=(80, 1)).round(2), np.arange(80) % 2
    rows = np.arange(80).repeat(np.take(times, y))
    copies = find_copies(encode_table(x[rows], y[rows]))
    assert copies.max() >= 70 and np.bincount(copies)[copies[y[rows] == 1]].min() >= times[1]


def test_rows_that_differ_only_in_the_date_of_an_export_are_copies():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=list("abc"))
    stacked = pd.concat([x.assign(loaded=pd.Timestamp(2024, month, 1)) for month in (1, 2, 3)])
    copies = find_copies(encode_table(stacked, np.arange(300) % 2))
    assert (copies.reshape(3, 100) == copies[:100]).all() and copies.max() == 99


def test_common_rows_with_mixed_labels_are_ordinary_even_if_their_columns_are_redundant():
    draw = np.random.default_rng(0)
    city = draw.integers(100, size=10_000)
    x = np.column_stack([city, city // 2, city // 10, city % 7]).astype(str)
    assert find_copies(encode_table(x, draw.random(10_000) < city / 100)) is None


def test_a_copy_joins_the_groups_that_hold_it():
    x = np.random.default_rng(0).random((40, 3))
    x[39] = x[0]
    groups = row_groups(with_row_fields(encode_table(x, [0, 1] * 20), groups=np.arange(40) // 2))
    assert np.flatnonzero(groups == groups[0]).tolist() == [0, 1, 38, 39]
    assert groups.max() == 18


def test_rows_without_a_group_stand_alone_and_a_wrong_length_is_refused():
    table = encode_table([[1], [2], [3], [4]], [0, 1, 0, 1])
    assert with_row_fields(table, groups=["a", None, "a", None]).groups.tolist() == [0, 1, 0, 2]
    with pytest.raises(InputError, match="groups: give one value for each of 4 rows"):
        with_row_fields(table, groups=[1, 2])


@pytest.mark.parametrize("seed", range(20))
def test_splits_keep_groups_whole_and_no_fold_is_empty(seed):
    draw = np.random.default_rng(seed)
    sizes = draw.geometric(draw.choice([0.02, 0.5]), draw.integers(5, 60))
    groups = draw.permutation(np.repeat(np.arange(len(sizes)), sizes))
    labels, order = draw.integers(3, size=len(groups)), draw.permutation(len(groups))
    folds, held = stratified_folds(labels, 5, order, groups), held_out_groups(groups, 0.3, order)
    assert set(folds) == set(range(5)) and held.any() and not held.all()
    assert (pd.DataFrame({"fold": folds, "held": held}).groupby(groups).nunique() == 1).all(axis=None)
    assert abs(held.sum() - 0.3 * len(groups)) <= sizes.max()


def test_large_and_small_groups_are_equally_likely_to_be_held_out():
    groups = np.repeat(np.arange(220), [20] * 20 + [1] * 200)
    orders = (np.random.default_rng(seed).permutation(600) for seed in range(200))
    held = np.mean([held_out_groups(groups, 0.3, order) for order in orders], axis=0)
    assert (held[:400].mean(), held[400:].mean()) == pytest.approx((0.3, 0.3), abs=0.03)


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, draw: y + draw.random(len(y)) / 2,
        lambda y, draw: np.where(y == 1, draw.random(len(y)), np.nan),
        lambda y, draw: (2 * draw.integers(8, size=len(y)) + y).astype(str),
    ],
)
def test_only_a_column_that_gives_the_class_away_is_named(leak):
    draw = np.random.default_rng(0)
    y = np.sort(draw.random(400) < 0.2).astype(int)
    X = pd.DataFrame({"useful": y + draw.normal(size=400), "plan": draw.choice(["a", "b"], 400)})
    assert leakage_remarks(encode_table(X, y), None) == []
    (remark,) = leakage_remarks(encode_table(X.assign(closed=leak(y, draw)), y), None)
    assert remark.startswith("The column 'closed' alone")
