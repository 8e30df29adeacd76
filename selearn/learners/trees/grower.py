"""Growing unpruned trees from one table, whose columns are ranked once for all of them."""

import math
from dataclasses import replace
from functools import lru_cache
from threading import get_ident
from typing import NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.data.weights import LARGEST_TOTAL
from selearn.kernels.bags import list_entries
from selearn.kernels.category_order import Ordering, make_ordering
from selearn.kernels.criteria import CRITERIA, Scoring, x_log_x_table
from selearn.kernels.growth import N_NODES, N_SETS, PENDING, Bounds, Growth, Ranks, grow
from selearn.kernels.nodes import CATEGORY_SET, NODE
from selearn.kernels.splits import ENTRY, Workspace, make_workspace
from selearn.learners.row_weights import are_repeats
from selearn.learners.settings import GrowthSettings
from selearn.learners.thresholds import midpoints
from selearn.models.conditions import CategorySets
from selearn.models.tree import Tree

_CELLS_PER_CALL = 20_000_000  # a fraction of a second, so that Ctrl-C is seen
_FEW_ROWS = 4096  # up to here, making scratch arrays for each tree would show in its time
_NO_SET_STARTS = np.zeros(1, np.int64)
_CELLS_A_TREE = 2**13  # up to here, a copy of the table is small beside the trees
_LONGEST_LOOKUP = 2**22  # of x log x, unless the table has more rows; heavier trees compute it


def rank_columns(table: Table) -> Ranks:
    schema = table.schema
    if not schema.numeric_columns:
        return Ranks(np.array(table.columns, dtype=np.uint32, order="C"), schema.n_codes, schema.is_numeric)
    codes, n_codes = np.empty((len(schema.columns), len(table)), np.uint32), schema.n_codes.copy()
    for i, cells in enumerate(table.columns):
        if schema.is_numeric[i]:
            n_codes[i] = _rank(np.ascontiguousarray(cells, dtype=np.float64), codes[i]) + 1
        else:
            codes[i] = cells
    return Ranks(codes, n_codes, schema.is_numeric)


def _rank(values: np.ndarray, codes: np.ndarray) -> int:
    """Number the distinct values from 1, with 0 for NaN, and return the highest number."""
    missing = np.isnan(values)
    if missing.any():  # numpy's vectorised sort gives up on NaN
        present = np.flatnonzero(~missing)
        order = present[values[present].argsort()]
        codes[:] = 0
    else:
        order = values.argsort()
    ordered, ranks = values[order], np.ones(len(order), np.uint32)
    np.not_equal(ordered[1:], ordered[:-1], out=ranks[1:])
    codes[order] = ranks.cumsum(out=ranks)
    return int(ranks[-1]) if len(ranks) else 0


class _Scratch(NamedTuple):
    pending: np.ndarray
    totals: np.ndarray
    work: Workspace
    order: Ordering


def _scratch(n_entries: int, n_ranks: int, n_codes: int, n_classes: int) -> _Scratch:
    work, order = make_workspace(n_entries, n_ranks, n_classes), make_ordering(n_entries, n_codes, n_classes)
    return _Scratch(np.empty(n_entries + 1, PENDING), np.empty(n_classes, np.int64), work, order)


@lru_cache(maxsize=16)
def _kept_scratch(thread: int, n_classes: int) -> _Scratch:
    """One thread's, for any small table. The kernel leaves it ready for the next tree."""
    return _scratch(_FEW_ROWS, _FEW_ROWS, _FEW_ROWS, n_classes)


class Grower:
    """`grow` may be called from several threads at once."""

    def __init__(self, table: Table, settings: GrowthSettings, n_trees: int = 1) -> None:
        if n_trees > 1 and len(table) * len(table.columns) <= _CELLS_A_TREE * n_trees:
            table = replace(table, columns=table.matrix().T)  # thresholds are read fastest from one array
        self.table, self.settings, self.ranks = table, settings, rank_columns(table)
        self._labels = table.labels.astype(np.int32)
        self._most_ranks = max(self.ranks.n_codes.tolist())
        self._most_codes = max(3, *table.schema.n_codes.tolist())
        self._lookup = x_log_x_table(0)

    def grow(
        self,
        times_drawn: np.ndarray | None = None,
        columns: np.ndarray | None = None,
        max_features: int | None = None,
        seed: int = 0,
    ) -> Tree:
        """A tree on a sample of the rows and on some columns, of which each split draws `max_features`.

        Without a sample, the table's weights count. The kernel adds whole numbers, so fractional weights are
        scaled up and rounded, and the tree's counts are on that scale.
        """
        schema, n_classes = self.table.schema, len(self.table.schema.classes)
        entries, total, row_weight = self._entries(times_drawn)
        columns = np.arange(len(self.ranks.codes)) if columns is None else columns
        bounds = self._bounds(total, row_weight, min(max_features or len(columns), len(columns)))
        room = min(2 * len(entries), 4096) + self._most_codes + 1
        if max(len(self.table), self._most_ranks) <= _FEW_ROWS:
            scratch = _kept_scratch(get_ident(), n_classes)
        else:
            scratch = _scratch(len(entries), self._most_ranks, self._most_codes, n_classes)
        growth = Growth(
            entries,
            columns,
            scratch.pending,
            np.zeros(3, np.int64),  # progress
            np.array([seed], np.uint64),
            np.empty(room, NODE),
            np.empty((room, n_classes), np.int32),
            np.empty((room, 2), np.uint32),  # straddling
            np.zeros(room, np.int64) if bounds.two_way else _NO_SET_STARTS,
            np.empty(room, np.int32),
        )
        criterion = CRITERIA.index(self.settings.criterion)
        scoring = Scoring(criterion, self._x_log_x(total), scratch.totals, row_weight)
        while not grow(self.ranks, bounds, growth, scoring, scratch.work, scratch.order, _CELLS_PER_CALL):
            self._make_room(growth, bounds)
        del scratch  # before the thresholds take memory of their own
        n_nodes, _, n_sets = growth.progress.tolist()
        _resize(n_nodes, growth.nodes, growth.counts, growth.straddling)
        if schema.numeric_columns:
            self._place_thresholds(growth)
        if not n_sets:
            return Tree(schema, growth.nodes, growth.counts)
        _resize(n_sets + 1, growth.set_starts)
        _resize(growth.set_starts[-1], growth.set_codes)
        return Tree(schema, growth.nodes, growth.counts, CategorySets(growth.set_starts, growth.set_codes))

    def _entries(self, times_drawn: np.ndarray | None) -> tuple[np.ndarray, int, float]:
        """Also their total weight, and the weight that stands for one row."""
        n_rows, weights, row_weight = len(self.table), self.table.weights, 1.0
        if times_drawn is None:
            if weights is not None and not are_repeats(weights):
                row_weight = float(LARGEST_TOTAL // max(n_rows, round(weights.sum())))
                weights = np.maximum(np.rint(weights * row_weight), 1)
            times_drawn = np.ones(n_rows, np.int64) if weights is None else weights.astype(np.int64)
        entries = np.empty(n_rows, ENTRY)
        n_entries, total = list_entries(times_drawn, self._labels, entries)
        return entries[:n_entries], total, row_weight

    def _bounds(self, total: int, row_weight: float, max_features: int) -> Bounds:
        settings = self.settings
        # The least limits are no limits, so that a row of any weight can be split off.
        min_split = settings.min_samples_split * row_weight if settings.min_samples_split > 2 else 2
        min_leaf = settings.min_samples_leaf * row_weight if settings.min_samples_leaf > 1 else 1
        min_leaf = math.ceil(max(min_leaf, getattr(settings, "min_weight_fraction_leaf", 0) * total))
        max_depth = total if settings.max_depth is None else settings.max_depth
        two_way, joins = (
            settings.category_split == "binary",
            getattr(settings, "missing_values", "") == "join",
        )
        min_split, cutoff = max(int(min_split), 2 * min_leaf), float(settings.entropy_cutoff)
        return Bounds(max_depth, min_split, min_leaf, cutoff, max_features, self._most_codes, two_way, joins)

    def _x_log_x(self, total: int) -> np.ndarray | None:
        if total > max(_LONGEST_LOOKUP, 2 * len(self.table)):
            return None
        lookup = self._lookup
        if total >= len(lookup):
            lookup = self._lookup = x_log_x_table(total + total // 16)  # the next bag may be a little heavier
        return lookup

    def _make_room(self, growth: Growth, bounds: Bounds) -> None:
        if growth.progress[N_NODES] + bounds.max_codes > len(growth.nodes):
            by_node = [growth.nodes, growth.counts, growth.straddling] + [growth.set_starts] * bounds.two_way
            _resize(len(growth.nodes) * 3 // 2 + bounds.max_codes, *by_node)
        if growth.set_starts[growth.progress[N_SETS]] + bounds.max_codes > len(growth.set_codes):
            _resize(len(growth.set_codes) * 3 // 2 + bounds.max_codes, growth.set_codes)

    def _place_thresholds(self, growth: Growth) -> None:
        """The kernel saw only ranks, so it named the rows on either side of each threshold."""
        threshold = growth.nodes["threshold"]
        splits = (threshold == 0).nonzero()[0]
        if growth.progress[N_SETS]:
            splits = splits[growth.nodes["kind"][splits] != CATEGORY_SET]
        sides = self.table.cells(growth.nodes["column"][splits], growth.straddling[splits])
        threshold[splits] = midpoints(sides[:, 0], sides[:, 1])


def _resize(length: int, *arrays: np.ndarray) -> None:
    for array in arrays:
        array.resize((length, *array.shape[1:]), refcheck=False)  # in place; no view of it exists yet
