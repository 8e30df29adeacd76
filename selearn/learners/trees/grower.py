"""Growing unpruned trees from one table, whose columns are ranked once for all of them."""

import numpy as np

from selearn.data.table import Table
from selearn.kernels.criteria import Scoring, make_scoring
from selearn.kernels.growth import N_NODES, PENDING, Bounds, Growth, Ranks, grow
from selearn.kernels.nodes import NODE, place_midpoints
from selearn.kernels.splits import ENTRY, make_workspace
from selearn.learners.settings import GrowthSettings
from selearn.models.tree import Tree

_CELLS_PER_CALL = 20_000_000  # a fraction of a second, so that Ctrl-C is seen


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


def midpoints(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    thresholds = np.empty(len(below))
    place_midpoints(np.array(below, dtype=np.float64), np.array(above, dtype=np.float64), thresholds)
    return thresholds


class Grower:
    """`grow` may be called from several threads at once."""

    def __init__(self, table: Table, settings: GrowthSettings, sample_size: int | None = None) -> None:
        self.table, self.settings, self.ranks = table, settings, rank_columns(table)
        self.scoring = make_scoring(settings.criterion, sample_size or len(table), len(table.schema.classes))
        self.most_codes = max(self.ranks.n_codes.tolist())
        self.most_children = max(3, *table.schema.n_codes.tolist())

    def grow(
        self,
        times_drawn: np.ndarray | None = None,
        columns: np.ndarray | None = None,
        max_features: int | None = None,
        seed: int = 0,
    ) -> Tree:
        """A tree on a sample of the rows and on some columns, of which each split draws `max_features`."""
        settings, n_classes = self.settings, len(self.table.schema.classes)
        entries = self._entries(times_drawn)
        columns = np.arange(len(self.ranks.codes)) if columns is None else columns
        bounds = Bounds(
            max_depth=len(entries) if settings.max_depth is None else settings.max_depth,
            min_rows=settings.min_samples_split,
            entropy_cutoff=float(settings.entropy_cutoff),
            max_features=min(max_features or len(columns), len(columns)),
            max_children=self.most_children,
        )
        room = min(2 * len(entries), 4096) + self.most_children + 1
        growth = Growth(
            entries,
            columns,
            pending=np.empty(len(entries) + 1, PENDING),
            progress=np.zeros(2, np.int64),
            random=np.array([seed], np.uint64),
            nodes=np.empty(room, NODE),
            counts=np.empty((room, n_classes), np.int32),
            straddling=np.empty((room, 2), np.uint32),
        )
        scoring = Scoring(self.scoring.criterion, self.scoring.x_log_x, np.empty(n_classes, np.int64))
        work = make_workspace(len(entries), self.most_codes, n_classes)
        while not grow(self.ranks, bounds, growth, scoring, work, _CELLS_PER_CALL):
            if growth.progress[N_NODES] + self.most_children > len(growth.nodes):
                _resize(growth, len(growth.nodes) * 3 // 2 + self.most_children)
        del work  # before the thresholds take memory of their own
        _resize(growth, int(growth.progress[N_NODES]))
        if self.table.schema.numeric_columns:
            self._place_thresholds(growth)
        return Tree(self.table.schema, growth.nodes, growth.counts)

    def _entries(self, times_drawn: np.ndarray | None) -> np.ndarray:
        rows = np.arange(len(self.table)) if times_drawn is None else np.flatnonzero(times_drawn > 0)
        entries = np.empty(len(rows), ENTRY)
        entries["key"], entries["label"] = rows, self.table.labels[rows]
        entries["weight"] = 1 if times_drawn is None else times_drawn[rows]
        return entries

    def _place_thresholds(self, growth: Growth) -> None:
        """The kernel saw only ranks, so it named the rows on either side of each threshold."""
        threshold = growth.nodes["threshold"]
        splits = np.flatnonzero(threshold == 0)
        sides = self.table.cells(growth.nodes["column"][splits], growth.straddling[splits])
        threshold[splits] = midpoints(sides[:, 0], sides[:, 1])


def _resize(growth: Growth, n_nodes: int) -> None:
    for array in (growth.nodes, growth.counts, growth.straddling):
        array.resize((n_nodes, *array.shape[1:]), refcheck=False)  # in place; no view of it exists yet
