"""Exact nearest neighbours, a pair of tiles at a time.

A tile holds TILE rows column by column, so one row's distances to all of them are a few vector loops in
the first-level cache. Each pair of rows is measured once, and offered to both. Each row has two sorted
lists of neighbours: 0 for rows with its own key, and 1 for the others. `bounds` holds the last distance
in each list, and a pair that is no nearer than both of its rows' bounds changes nothing.

Sums run over the columns in order and without fused operations, so every processor gives the same bits,
and the distance to a tile's bounding box is never more than that to a row inside it.
"""

from typing import Any

import numpy as np

from selearn.kernels.compiler import kernel, step

TILE = 256
COLUMN_GROUP = 4  # columns that one pass over a tile adds; the caller pads the table with zeros
_ZERO: Any = np.float32(0)  # a plain 0.0 would turn the sums into float64


@kernel
def compare_tiles(
    tiles: np.ndarray,
    boxes: np.ndarray,
    caps: np.ndarray,
    keys: np.ndarray,
    start: int,
    stop: int,
    gap: int,
    distances: np.ndarray,
    found: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Compare each tile from `start` to `stop` with the tile `gap` after it.

    `tiles` is (tiles, columns, TILE) and `boxes` is (tiles, lowest or highest, columns). A column adds at
    most its `caps` to a squared distance. `distances` and `found` are (lists, rows, k).
    """
    for tile in range(start, stop):
        other = tile + gap
        first, size = other * TILE, min(TILE, found.shape[1] - other * TILE)
        own_bounds, other_bounds = bounds[0, first : first + TILE], bounds[1, first : first + TILE]
        widest = _ZERO
        for j in range(size):
            widest = max(widest, own_bounds[j], other_bounds[j])
        # Backwards, each of many equal rows gets those that follow it. Forwards, all would get the first few.
        for i in range((TILE if gap else size) - 1, -1, -1):
            row, key, point = tile * TILE + i, keys[tile, i], tiles[tile, :, i]
            if _box_distance(point, boxes[other], caps) >= max(widest, bounds[0, row], bounds[1, row]):
                continue
            _measure(point, tiles[other], caps, sums)
            if not _any_within(
                sums, key, keys[other], bounds[0, row], bounds[1, row], own_bounds, other_bounds
            ):
                continue
            for j in range(0 if gap else i + 1, size):
                side = int(key != keys[other, j])
                if sums[j] < bounds[side, row]:
                    bounds[side, row] = _insert(distances[side, row], found[side, row], sums[j], first + j)
                if sums[j] < bounds[side, first + j]:
                    bounds[side, first + j] = _insert(
                        distances[side, first + j], found[side, first + j], sums[j], row
                    )


@step
def _capped_square(difference: float, cap: float) -> float:
    square = difference * difference
    return square if square < cap else cap


@step
def _larger(first: float, second: float) -> float:
    """Unlike `max`, this compiles to one vector instruction."""
    return first if first > second else second


@step
def _box_distance(point: np.ndarray, box: np.ndarray, caps: np.ndarray) -> float:
    total = _ZERO
    for c in range(len(point)):
        outside = _larger(_larger(box[0, c] - point[c], point[c] - box[1, c]), _ZERO)
        total += _capped_square(outside, caps[c])
    return total


@step
def _measure(point: np.ndarray, tile: np.ndarray, caps: np.ndarray, sums: np.ndarray) -> None:
    for j in range(TILE):
        sums[j] = 0
    for c in range(0, len(point), COLUMN_GROUP):
        x0, x1, x2, x3 = point[c], point[c + 1], point[c + 2], point[c + 3]
        cap0, cap1, cap2, cap3 = caps[c], caps[c + 1], caps[c + 2], caps[c + 3]
        cells0, cells1, cells2, cells3 = tile[c], tile[c + 1], tile[c + 2], tile[c + 3]
        for j in range(TILE):
            total = sums[j] + _capped_square(cells0[j] - x0, cap0)
            total += _capped_square(cells1[j] - x1, cap1)
            total += _capped_square(cells2[j] - x2, cap2)
            sums[j] = total + _capped_square(cells3[j] - x3, cap3)


@step
def _any_within(
    sums: np.ndarray,
    key: int,
    keys: np.ndarray,
    own_bound: float,
    other_bound: float,
    own_bounds: np.ndarray,
    other_bounds: np.ndarray,
) -> bool:
    within = False
    for j in range(TILE):
        if_own, if_other = _larger(own_bound, own_bounds[j]), _larger(other_bound, other_bounds[j])
        within |= sums[j] < (if_own if keys[j] == key else if_other)
    return within


@step
def _insert(distances: np.ndarray, found: np.ndarray, distance: float, row: int) -> float:
    """Put a neighbour into a sorted list, whose last one drops out. Return the new last distance."""
    at = len(found) - 1
    while at and distance < distances[at - 1]:
        distances[at], found[at] = distances[at - 1], found[at - 1]
        at -= 1
    distances[at], found[at] = distance, row
    return distances[len(found) - 1]
