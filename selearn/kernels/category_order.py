"""Putting a node's categories in an order, so that a two-way split on a set is a threshold in that order.

For two classes the order is by the share of one class, and it holds the best of all splits (Breiman et al.,
1984). For more, it is along the first axis of a correspondence analysis of categories and classes.

The best set among many categories looks good by chance alone, so such a column has two guards. Categories
with few rows in the node move as one, and go with the rest. And its score is scaled by `reliability`.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import signed, unsigned
from selearn.kernels.compiler import step
from selearn.kernels.criteria import NodeStats, Scoring
from selearn.kernels.splits import ENTRY, Workspace, put

# A category in a node. It has the cells from `start` to `stop`, and its place in the order counts from 1.
CATEGORY = np.dtype(
    [("key", np.float64), *((name, np.uint32) for name in ("code", "start", "stop", "size", "place"))],
    align=True,
)
MOST_UNGUARDED = 33  # codes: 32 categories, and missing. More than these share that many places.
FEWEST_ROWS = 3  # in a node, for a guarded category to be placed by itself
_CHANCE_MARGIN = 1.5  # on the variance that chance gives, as a bag's repeated rows inflate it
_ROUNDS = 2  # of averaging; they find about 98% of the best split's gain


class Ordering(NamedTuple):
    """Scratch arrays."""

    categories: np.ndarray  # CATEGORY
    cells: np.ndarray  # ENTRY, with a place as the key
    offsets: np.ndarray  # per place
    axis: np.ndarray  # per class


def make_ordering(n_entries: int, n_codes: int, n_classes: int) -> Ordering:
    offsets = np.empty(MOST_UNGUARDED + 2, np.uint32)
    return Ordering(np.empty(n_codes, CATEGORY), np.empty(n_entries, ENTRY), offsets, np.empty(n_classes))


@step
def list_categories(cells: np.ndarray, label: int, categories: np.ndarray) -> int:
    """Sum up cells that are in the order of their codes. A category's key is its weight in this class."""
    n_categories, previous, start, size, hits = 0, -1, 0, 0, 0
    for i in range(len(cells)):  # without a jump at each new code, which the processor could not foresee
        cell = cells[i]
        is_new = signed(cell.key) != previous
        n_categories += is_new
        start = i if is_new else start
        size = size * (1 - is_new) + cell.weight
        hits = hits * (1 - is_new) + cell.weight * (cell.label == label)
        category = categories[unsigned(n_categories - 1)]
        category.code, category.start, category.stop = cell.key, start, i + 1
        category.size, category.key, previous = size, hits, signed(cell.key)
    return n_categories


@step
def reliability(
    cells: np.ndarray, categories: np.ndarray, least: float, scoring: Scoring, node: NodeStats,
    work: Workspace,
) -> float:  # fmt: skip
    """The share of the classes' variance between the categories that is more than chance, from 0 to 1.

    This is 1 - 1 / F of the analysis of variance, with the categories under `least` as one group.
    """
    own, pooled, n_pooled, n_groups, between = work.left, work.right, 0, 0, 0.0
    for label in range(len(pooled)):
        pooled[label] = 0
    for i in range(len(categories)):
        category, squares = categories[i], 0.0
        is_rare = category.size < least
        counts = pooled if is_rare else own
        for j in range(category.start, category.stop):
            counts[cells[j].label] += cells[j].weight
        for j in range(category.start, category.stop):
            squares += float(own[cells[j].label]) ** 2
            own[cells[j].label] = 0
        between += squares / category.size
        n_pooled += category.size * is_rare
        n_groups += not is_rare
    overall = 0.0
    for label in range(len(pooled)):
        between += float(pooled[label]) ** 2 / max(n_pooled, 1)
        overall += float(scoring.totals[label]) ** 2 / node.size
    freedom = n_groups + (n_pooled > 0) - 1
    chance = _CHANCE_MARGIN * scoring.row_weight * freedom * (1 - overall / node.size)
    return 1 - chance / (between - overall) if 0 < chance < between - overall else 0.0


@step
def project(
    cells: np.ndarray, categories: np.ndarray, totals: np.ndarray, size: int, axis: np.ndarray
) -> None:
    """Turn the keys from one class towards the first axis, by reciprocal averaging (Hill, 1973)."""
    for _ in range(_ROUNDS):
        total = 0.0
        for i in range(len(categories)):
            total += categories[i].key
        for label in range(len(axis)):
            axis[label] = 0.0
        for i in range(len(categories)):
            deviation = categories[i].key / categories[i].size - total / size
            for j in range(categories[i].start, categories[i].stop):
                axis[cells[j].label] += deviation * cells[j].weight
        for label in range(len(axis)):
            axis[label] /= max(totals[label], 1)
        for i in range(len(categories)):
            key = 0.0
            for j in range(categories[i].start, categories[i].stop):
                key += axis[cells[j].label] * cells[j].weight
            categories[i].key = key


@step
def place_in_order(categories: np.ndarray) -> None:
    """A place of its own for each of a few categories, by its key for each unit of weight."""
    for i in range(len(categories)):
        categories[i].key /= categories[i].size
        place = 1
        for j in range(i):
            is_after = categories[j].key > categories[i].key
            categories[j].place += is_after
            place += not is_after
        categories[i].place = place


@step
def place_in_bands(categories: np.ndarray, least: float) -> None:
    """Places by equal bands of the keys' range, which needs no sorting. Those under `least` share a key."""
    pooled_key, pooled_size = 0.0, 0
    for i in range(len(categories)):
        is_rare = categories[i].size < least
        pooled_key += categories[i].key * is_rare
        pooled_size += categories[i].size * is_rare
    low, high, pooled_key = np.inf, -np.inf, pooled_key / max(pooled_size, 1)
    for i in range(len(categories)):
        category = categories[i]
        category.key = pooled_key if category.size < least else category.key / category.size
        low, high = min(low, category.key), max(high, category.key)
    for i in range(len(categories)):
        position = (categories[i].key - low) / (high - low) if high > low else 0.0
        categories[i].place = 1 + signed(position * (MOST_UNGUARDED - 1))


@step
def sort_cells(cells: np.ndarray, categories: np.ndarray, n_places: int, order: Ordering) -> None:
    """Write the cells to `order.cells` in the order of their categories' places, which become their keys."""
    offsets = order.offsets
    for place in range(n_places + 2):
        offsets[place] = 0
    for i in range(len(categories)):
        offsets[unsigned(categories[i].place + 1)] += categories[i].stop - categories[i].start
    for place in range(1, n_places):
        offsets[place + 1] += offsets[place]
    at = 0
    for i in range(len(cells)):
        place = categories[unsigned(at)].place
        put(order.cells, offsets[place], place, cells[i].label, cells[i].weight)
        offsets[place] += 1
        at += i + 1 == categories[unsigned(at)].stop


@step
def name_set(categories: np.ndarray, below: int, least: float, codes: np.ndarray) -> int:
    """Write the codes on one side of the split after place `below`, and return how many there are.

    The other side, the rest, is that of the categories under `least`, or else the heavier one.
    """
    lead, rare_place = 0, 0
    for i in range(len(categories)):
        lead += signed(categories[i].size) * (1 if categories[i].place <= below else -1)
        rare_place = signed(categories[i].place) if categories[i].size < least else rare_place
    low_is_rest, n_codes = rare_place <= below if rare_place else lead > 0, 0
    for i in range(len(categories)):
        codes[unsigned(n_codes)] = categories[i].code
        n_codes += (categories[i].place <= below) != low_is_rest
    return n_codes


@step
def order_categories(
    cells: np.ndarray, least: float, scoring: Scoring, node: NodeStats, work: Workspace, order: Ordering
) -> tuple[int, float]:
    """Fill `order`, and return the number of categories and their reliability. `least` is 0 if unguarded."""
    commonest = 0
    for label in range(len(scoring.totals)):
        commonest = label if scoring.totals[label] > scoring.totals[commonest] else commonest
    categories = order.categories[: list_categories(cells, commonest, order.categories)]
    trust = reliability(cells, categories, least, scoring, node, work) if least else 1.0
    if trust > 0:
        if node.n_classes > 2 and len(categories) > 2:
            project(cells, categories, scoring.totals, node.size, order.axis)
        if least:
            place_in_bands(categories, least)
        else:
            place_in_order(categories)
        sort_cells(cells, categories, MOST_UNGUARDED if least else len(categories), order)
    return len(categories), trust
