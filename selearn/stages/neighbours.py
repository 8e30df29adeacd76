"""The exact nearest neighbours of every row among the table's other rows.

The squared distance is the sum of the numbers' squared differences, plus 2 for each category that differs.
Memory grows with the rows times k. `order` is a shuffle of the rows. It settles ties, so that
they do not follow the order of the table, which is often sorted by class.
"""

from typing import NamedTuple

import numpy as np

from selearn.stages.feature_space import FeatureSpace

_CATEGORY_MISMATCH = 2.0  # as between two one-hot codes, and on average between two standardised numbers
_CELL_PAIRS_PER_CALL = 2**28  # a small fraction of a second, after which Python can see Ctrl-C


class Neighbours(NamedTuple):
    """Both are (rows, k), nearest first. Past the last neighbour, the row is -1 and the distance infinite."""

    rows: np.ndarray
    squared_distances: np.ndarray


def nearest(space: FeatureSpace, k: int, order: np.ndarray) -> Neighbours:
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
