"""C4.5, release 8 (Quinlan, 1993 and 1996), which is known from Weka as J48.

It grows by gain ratio, collapses what lowers no training error, and prunes by a pessimistic error estimate.
"""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from selearn.data.schema import MISSING
from selearn.data.table import Table
from selearn.kernels.growth import Ranks
from selearn.kernels.j48_growth import grow
from selearn.kernels.j48_pruning import Pruning, prune
from selearn.kernels.j48_splits import CANDIDATE, ENTRY, Search, list_values, make_tally
from selearn.kernels.j48_walk import FRAME, LINKED_NODE, N_FRAMES, N_NODES, Walk, list_by_level
from selearn.learners.fitting import FitCache
from selearn.learners.settings import J48Settings
from selearn.learners.trees.grower import rank_columns
from selearn.limits import MAX_RULES, check_limit
from selearn.models.fractional_tree import FractionalTree, first_largest

_CELLS_PER_CALL = 2_000_000  # a fraction of a second, so that Ctrl-C is seen
_LIGHTEST = 1e-30  # so that products of weights do not vanish
_MANY_VALUES = 0.3  # categories for each row, from which a column's gain is left out of the average gain


def fit_j48(table: Table, settings: J48Settings, cache: FitCache) -> FractionalTree:
    ranks, entries = rank_columns(table), _entries(table)
    search = _make_search(table, ranks, entries["weight"].sum(), settings.min_samples_leaf)
    n_classes, most_codes = len(table.schema.classes), max(3, *ranks.n_codes.tolist())
    walk = Walk(
        ranks.codes,
        ranks.n_codes,
        entries.copy(),
        spare=np.empty_like(entries),
        sizes=np.zeros(most_codes, np.uint32),
        frames=np.empty(len(table) + 2, FRAME),
        progress=np.array([1, 0]),
        nodes=np.zeros(256, LINKED_NODE),
        counts=np.zeros((256, n_classes)),
    )
    work = make_tally(len(table), most_codes)
    _run(walk, lambda: grow(walk, search, work, _CELLS_PER_CALL))
    if settings.pruning:
        walk.entries[:] = entries  # dividing a row and joining it again leaves rounding errors
        pruning = _make_pruning(walk, settings)
        _run(walk, lambda: prune(walk, pruning, _CELLS_PER_CALL))
    return _as_tree(table, walk, search)


def _entries(table: Table) -> np.ndarray:
    entries = np.empty(len(table), ENTRY)
    entries["key"], entries["label"], entries["weight"] = np.arange(len(table)), table.labels, 1.0
    if table.weights is not None:
        entries["weight"] = np.maximum(table.weights, _LIGHTEST)
    return entries


def _make_search(table: Table, ranks: Ranks, total_weight: float, min_weight: int) -> Search:
    n_columns, n_classes = len(ranks.codes), len(table.schema.classes)
    first_value, resolution = np.full(n_columns, -1), np.zeros(n_columns)
    values, start = np.empty(ranks.n_codes[ranks.is_numeric].sum()), 0
    for column in table.schema.numeric_columns:
        cells, stop = np.array(table.columns[column], np.float64), start + ranks.n_codes[column]
        resolution[column] = list_values(cells, ranks.codes[column], values[start:stop])
        first_value[column], start = start, stop
    return Search(
        float(min_weight),
        int(np.count_nonzero(table.class_counts)),
        values,
        first_value,
        resolution,
        in_average=_counts_in_average(ranks, total_weight),
        by_class=np.zeros((4, n_classes)),
        candidates=np.empty(n_columns, CANDIDATE),
    )


def _counts_in_average(ranks: Ranks, total_weight: float) -> np.ndarray:
    """A column such as an id has a high gain, which would lift the average past every useful column's."""
    limit = _MANY_VALUES * total_weight - 1e-6
    counted = ranks.is_numeric | (ranks.n_codes - 1 < limit)
    for column in np.flatnonzero(~counted):  # the schema may know categories that these rows lack
        counted[column] = np.count_nonzero(np.bincount(ranks.codes[column])[1:]) < limit
    return counted if counted.any() else ~counted


def _make_pruning(walk: Walk, settings: J48Settings) -> Pruning:
    nodes = walk.nodes[: walk.progress[N_NODES]]
    tested = set(nodes["column"][nodes["first_child"] > 0].tolist())
    return Pruning(
        settings.confidence_factor,
        -NormalDist().inv_cdf(settings.confidence_factor),
        settings.subtree_raising,
        is_incremental=all(walk.codes[column].min() != MISSING for column in tested),
        counts=np.empty(walk.counts.shape[1]),
        trial_errors=np.empty(1),
    )


def _run(walk: Walk, advance: Callable[[], bool]) -> None:
    """Take all rows down from the root. Between calls of the kernel, Python sees Ctrl-C and makes room."""
    walk.frames[:1], walk.progress[N_FRAMES] = 0, 1
    walk.frames["stop"][0] = len(walk.entries)
    while not advance():
        if (n_nodes := len(walk.nodes)) == walk.progress[N_NODES]:
            check_limit("Nodes in the tree", n_nodes, MAX_RULES, "Raise min_samples_leaf.")
            for array in (walk.nodes, walk.counts):
                array.resize((2 * n_nodes, *array.shape[1:]), refcheck=False)  # in place; no view is kept


def _as_tree(table: Table, walk: Walk, search: Search) -> FractionalTree:
    order, parent = np.empty((2, walk.progress[N_NODES]), np.int64)
    n_nodes = list_by_level(walk.nodes, order, parent)
    nodes, counts, parent = walk.nodes[order[:n_nodes]], walk.counts[order[:n_nodes]], parent[:n_nodes]
    column, cut, threshold = nodes["column"], nodes["cut"], np.full(n_nodes, np.nan)
    is_cut = (cut > 0) & (nodes["first_child"] > 0)
    threshold[is_cut] = search.values[search.first_value[column[is_cut]] + cut[is_cut]]
    branch = nodes["branch"].astype(np.int32)
    branch[1:] -= is_cut[parent[1:]]  # LOW and HIGH count from 0
    return FractionalTree.from_links(
        table.schema, counts, parent, branch, column, threshold, first_largest(counts)
    )
