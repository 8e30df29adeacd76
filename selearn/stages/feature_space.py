"""A mixed table as points, with the nearest neighbours and the naive Bayes that noise and filters use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selearn.data.table import Table

_CATEGORY_MISMATCH = 2.0  # as between two one-hot codes, and on average between two standardised numbers
_CELL_PAIRS_PER_CALL = 2**28  # a small fraction of a second, after which Python can see Ctrl-C


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Numbers in standard deviations from their median, and categories as if they were one-hot encoded.

    A missing number is the median, and an infinite one is the column's largest or smallest finite value.
    A missing category is a category of its own.
    """

    numbers: np.ndarray  # float32, (numeric columns, rows)
    codes: np.ndarray  # int32, (categorical columns, rows)

    @classmethod
    def of(cls, table: Table) -> "FeatureSpace":
        is_numeric = table.schema.is_numeric
        numbers = np.empty((is_numeric.sum(), len(table)), np.float32)
        for into, column in zip(numbers, table.schema.numeric_columns, strict=True):
            into[:] = _standardised(table.columns[column])
        categorical = np.flatnonzero(~is_numeric).tolist()
        codes = np.array([table.columns[column] for column in categorical], np.int32)
        return cls(numbers, codes.reshape(len(codes), len(table)))

    @property
    def n_rows(self) -> int:
        return self.numbers.shape[1]

    def take(self, rows: np.ndarray) -> "FeatureSpace":
        return FeatureSpace(self.numbers.take(rows, axis=1), self.codes.take(rows, axis=1))


def standard_deviation(cells: np.ndarray) -> float:
    """That of the finite cells, or 0 if there are none."""
    finite = cells[np.isfinite(cells)].astype(np.float64)
    largest = np.abs(finite).max(initial=0)  # dividing by it first keeps the squares in range
    return float((finite / largest).std() * largest) if largest else 0.0


def _standardised(cells: np.ndarray) -> np.ndarray:
    if not (deviation := standard_deviation(cells)):
        return np.zeros(len(cells))
    scaled = cells.astype(np.float64) / deviation
    finite = scaled[np.isfinite(scaled)]
    # Unlike the mean, the median leaves ordinary values near 0, where float32 is precise, beside an outlier.
    return np.nan_to_num(scaled.clip(finite.min(), finite.max()) - np.median(finite))


class NaiveBayes:
    """The simulated annotator, and one of the ensemble filter's voters.

    Numbers are normal, with a mean m for each class and one variance v for all, and categories have Laplace's
    correction. Up to a constant, the log-odds of a class with n training rows are

        log n + sum over numbers x of (x - m / 2) m / v + sum over categories of log((count + 1) / (n + K))

    where `count` is how many of its rows have this row's category, and K how many categories the column has.
    """

    def __init__(self, space: FeatureSpace, labels: np.ndarray) -> None:
        self._space, self._labels = space, labels
        self._totals = np.bincount(labels)
        self._means = np.empty((len(space.numbers), len(self._totals)))
        self._variances = np.empty(len(space.numbers))
        for column, numbers in enumerate(space.numbers):
            self._means[column] = np.bincount(labels, numbers) / np.maximum(self._totals, 1)
            squares = ((numbers - self._means[column, labels]) ** 2).sum()
            # One more row, with the whole column's variance of 1, keeps the estimate above 0.
            self._variances[column] = (squares + 1) / (len(labels) + 1)

    def scores(self, space: FeatureSpace) -> Iterator[tuple[int, np.ndarray]]:
        """Each class that training had, with its log-odds for each of these rows."""
        pairs = list(zip(self._space.codes, space.codes, strict=True))
        sizes = [max(known.max(), codes.max(initial=0)) + 1 for known, codes in pairs]
        n_values = [np.count_nonzero(np.bincount(known)) for known, _ in pairs]
        for label in np.flatnonzero(self._totals).tolist():
            own, total = np.flatnonzero(self._labels == label), self._totals[label]
            slopes = self._means[:, label] / self._variances
            score = np.full(space.n_rows, np.log(total) - (slopes * self._means[:, label]).sum() / 2)
            for slope, numbers in zip(slopes, space.numbers, strict=True):
                score += slope * numbers
            for (known, codes), size, n_seen in zip(pairs, sizes, n_values, strict=True):
                counts = np.bincount(known[own], minlength=size)
                score += np.log((counts + 1) / (total + n_seen))[codes]
            yield label, score

    def predict(self, space: FeatureSpace) -> np.ndarray:
        best, best_score = np.zeros(space.n_rows, np.int32), np.full(space.n_rows, -np.inf)
        for label, score in self.scores(space):
            best[score > best_score] = label
            best_score = np.maximum(best_score, score)
        return best


class Neighbours(NamedTuple):
    """Both are (rows, k), nearest first. Past the last neighbour, the row is -1 and the distance infinite."""

    rows: np.ndarray
    squared_distances: np.ndarray


def nearest(space: FeatureSpace, k: int, order: np.ndarray) -> Neighbours:
    """The exact nearest neighbours of every row among the others, in memory that grows with the rows times k.

    The squared distance is the sum of the numbers' squared differences, plus 2 for each category that
    differs. `order` is a shuffle of the rows. It settles ties, so that they do not follow the order of the
    table, which is often sorted by class.
    """
    return _search(space, np.zeros(space.n_rows, np.int32), 1, k, order)[0]


def nearest_by_key(space: FeatureSpace, keys: np.ndarray, k: int, order: np.ndarray) -> list[Neighbours]:
    """The neighbours that have the row's own key, such as its class or fold, and those that have another."""
    return _search(space, keys, 2, k, order)


def _search(
    space: FeatureSpace, keys: np.ndarray, n_lists: int, k: int, order: np.ndarray
) -> list[Neighbours]:
    from selearn.kernels.neighbours import COLUMN_GROUP, TILE, compare_tiles  # not for checking a config

    n_rows, n_numeric = space.n_rows, len(space.numbers)
    n_columns = -(-(n_numeric + len(space.codes)) // COLUMN_GROUP) * COLUMN_GROUP
    points = np.zeros((n_columns, n_rows), np.float32)
    points[:n_numeric] = space.numbers
    points[n_numeric : n_numeric + len(space.codes)] = space.codes * _CATEGORY_MISMATCH
    caps = np.where(np.arange(n_columns) < n_numeric, np.inf, _CATEGORY_MISMATCH).astype(np.float32)

    layout = _tile_layout(points, caps, order, TILE)
    n_tiles = -(-n_rows // TILE)
    padded = np.pad(layout, (0, n_tiles * TILE - n_rows), "edge").reshape(n_tiles, TILE)
    tiles = np.ascontiguousarray(points[:, padded].transpose(1, 0, 2))
    boxes = np.stack([tiles.min(axis=2), tiles.max(axis=2)], axis=1)
    tile_keys = keys[padded].astype(np.int32)

    distances = np.full((n_lists, n_rows, k), np.inf, np.float32)
    found = np.full((n_lists, n_rows, k), -1, np.int32)
    bounds = np.full((2, padded.size), -1, np.float32)  # no distance is within the bound of padding
    bounds[:n_lists, :n_rows] = np.inf
    state = distances, found, bounds, np.empty(TILE, np.float32)
    stride = max(1, _CELL_PAIRS_PER_CALL // (TILE * TILE * max(n_columns, k)))
    # Tiles that are close in the layout go first. They give tight bounds, which rule out the distant ones.
    for gap in range(n_tiles):
        for start in range(0, n_tiles - gap, stride):
            stop = min(start + stride, n_tiles - gap)
            compare_tiles(tiles, boxes, caps, tile_keys, start, stop, gap, *state)

    place, row_at = np.argsort(layout), np.append(layout, -1)
    return [Neighbours(row_at[found[each, place]], distances[each, place]) for each in range(n_lists)]


def _tile_layout(points: np.ndarray, caps: np.ndarray, rows: np.ndarray, tile: int) -> np.ndarray:
    """The rows in the order of a k-d tree whose leaves are whole tiles, so that a tile's rows lie close."""
    if len(rows) <= tile:
        return rows
    spreads = np.minimum(points[:, rows[:: len(rows) // tile]].var(axis=1), caps / 2)
    half = -(-len(rows) // (2 * tile)) * tile
    rows = rows[points[spreads.argmax(), rows].argsort(kind="stable")]
    return np.concatenate([_tile_layout(points, caps, part, tile) for part in (rows[:half], rows[half:])])
