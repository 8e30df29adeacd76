import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import OneHotEncoder, scale

from selearn.data.encoding import encode_table
from selearn.stages import feature_space
from selearn.stages.feature_space import FeatureSpace, nearest, nearest_by_key


def all_distances(space, allowed):
    distances = np.zeros(allowed.shape, np.float32)
    for numbers in space.numbers:
        distances += (numbers[:, None] - numbers) ** 2
    for codes in space.codes:
        distances += 2 * (codes[:, None] != codes)
    distances[~allowed | np.eye(space.n_rows, dtype=bool)] = np.inf
    return distances


@pytest.mark.parametrize(
    ("n_rows", "n_numeric", "n_categorical", "k"),
    [
        (1, 1, 0, 1),
        (3, 2, 1, 5),
        (256, 4, 0, 1),
        (257, 0, 3, 4),
        (1100, 1, 0, 3),
        (900, 2, 1, 7),
        (700, 9, 6, 2),
    ],
)
@pytest.mark.parametrize("decimals", [0, 6])
def test_the_search_equals_a_table_of_all_distances(
    n_rows, n_numeric, n_categorical, k, decimals, monkeypatch
):
    monkeypatch.setattr(feature_space, "_CELL_PAIRS_PER_CALL", 2**19)
    random = np.random.default_rng(n_rows)
    numbers = random.normal(size=(n_numeric, n_rows)).round(decimals).astype(np.float32)
    space = FeatureSpace(numbers, random.integers(4, size=(n_categorical, n_rows), dtype=np.int32))
    keys, order = random.choice(3, n_rows, p=[0.8, 0.197, 0.003]), random.permutation(n_rows)
    same = keys[:, None] == keys
    found = [nearest(space, k, order), *nearest_by_key(space, keys, k, order)]
    for ours, allowed in zip(found, [same | ~same, same, ~same], strict=True):
        distances = np.pad(all_distances(space, allowed), ((0, 0), (0, k)), constant_values=np.inf)
        assert (ours.squared_distances == np.sort(distances)[:, :k]).all()
        assert (ours.squared_distances == np.take_along_axis(distances, ours.rows, axis=1)).all()
        assert ((ours.rows == -1) == np.isinf(ours.squared_distances)).all()
        assert all(len(set(rows) - {-1}) == (rows >= 0).sum() for rows in ours.rows)


def test_equal_rows_do_not_all_get_the_same_few_neighbours():
    space = FeatureSpace(np.zeros((1, 600), np.float32), np.zeros((0, 600), np.int32))
    rows = nearest(space, 3, np.random.default_rng(0).permutation(600)).rows
    assert np.bincount(rows.ravel()).max() <= 6
    assert np.abs(rows - np.arange(600)[:, None]).mean() > 150


def test_the_distance_is_euclidean_after_scaling_and_one_hot_encoding():
    random = np.random.default_rng(0)
    numbers, codes = random.normal(size=(400, 3)) * [1, 1e6, 1e-3] + 50, random.integers(5, size=(400, 2))
    table = encode_table(np.hstack([numbers, codes]), np.zeros(400), categorical_features=[3, 4])
    points = np.hstack([scale(numbers), OneHotEncoder().fit_transform(codes).toarray()])
    distances, rows = NearestNeighbors(n_neighbors=3).fit(points).kneighbors()
    ours = nearest(FeatureSpace.of(table), 3, np.arange(400))
    assert (ours.rows == rows).all()
    assert ours.squared_distances == pytest.approx(distances**2, rel=1e-4)


def test_missing_numbers_are_the_median_and_infinite_ones_the_extremes():
    cells = np.array([1, 2, 6, np.nan, np.inf, -np.inf])
    columns = [cells, cells * 2e307, cells * 1e-300, np.full(6, np.nan), np.full(6, 0.1), np.full(6, np.inf)]
    numbers = FeatureSpace.of(encode_table(np.column_stack(columns), np.zeros(6))).numbers
    for column in numbers[:3]:
        assert column == pytest.approx(np.array([-1, 0, 4, 0, 4, -1]) / np.std([1, 2, 6]))
    assert not numbers[3:].any()
