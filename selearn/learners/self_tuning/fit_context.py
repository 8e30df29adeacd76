"""What the parts of the self-tuning learner share: binned rows, inner folds, random streams and a budget.

The additive part and the trees also share a loss. Row i has the weight w[i] and the label y[i], one of K
classes. With the probabilities p[:, i] = softmax(log(start_odds) + the row's scores), it is

    - sum over i of w[i] * log(sum over k of p[k, i] * likelihood[k, i]),

where likelihood[k, i] = (1 - e) * (k is y[i]) + e / K. That takes a share e of the labels as random, which
bounds the pull of a row that the others contradict. A known noise matrix is applied after that.
"""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from selearn.data.copies import find_copies
from selearn.data.groups import joined_groups, stratified_folds
from selearn.data.row_keys import row_keys
from selearn.data.table import Table
from selearn.data.weights import MOST_WRITTEN_ROWS, in_observations, written_out
from selearn.kernels.logistic import BLOCK_ROWS, Logistic
from selearn.kernels.score_trees import ScoreTrees
from selearn.learners.self_tuning.hyperparameters import Hyperparameters
from selearn.learners.thresholds import midpoints, quantile_ends
from selearn.models.boosted_rules import MAX_CATEGORY_BINS, Binning

Map = Callable[..., Iterable[Any]]  # `map`, or a thread pool's
_GLANCED_ROWS = 1_000
_SORTED_ROWS = 200_000  # enough for 255 quantiles


class Stream(IntEnum):
    """Each use of the seed has its own stream, so that a change in one part leaves the others alone."""

    ORDER = 1
    ADDITIVE = 2
    BOOSTING = 3
    FOREST = 4
    SAMPLER = 5
    DISTILLATION = 6


@dataclass
class Budget:
    max_nodes: float = math.inf
    deadline: float = math.inf  # by time.monotonic
    nodes: int = 0  # spent so far
    cut_short: bool = False

    def allow(self, wanted: int, nodes_each: int) -> int:
        """Spend the budget on up to this many steps."""
        left = (self.max_nodes - self.nodes) / nodes_each if time.monotonic() < self.deadline else 0
        granted = int(max(0, min(wanted, left)))
        self.nodes += granted * nodes_each
        self.cut_short |= granted < wanted
        return granted


class Part(NamedTuple):
    """The mean of the members' trees, and scores[class, held-out row] from the member that held it out."""

    trees: ScoreTrees | None
    scores: np.ndarray


class FitContext:
    """Rows are shuffled. Member i learns from all of them but fold i, and is validated on that fold."""

    def __init__(
        self,
        table: Table,
        settings_for: Callable[[int, int, int], Hyperparameters],
        seed: int | None,
        monotonic: np.ndarray | None = None,
        budget: Budget | None = None,
        for_each: Map = map,
        noise_matrix: np.ndarray | None = None,
    ) -> None:
        """`settings_for` is given the numbers of rows, columns and classes.

        With a `noise_matrix`[true class, recorded class], the parts learn the true classes through it.
        """
        self.seed, self.budget, self.for_each = seed or 0, budget or Budget(), for_each
        table, self.planned_rows = _with_repeats(table)
        self.table, self.schema, self.n_classes = table, table.schema, len(table.schema.classes)
        self.settings = settings = settings_for(self.planned_rows, len(table.columns), self.n_classes)
        self.monotonic = np.zeros(len(table.columns), np.int64) if monotonic is None else monotonic
        max_bins = [settings.max_bins] * len(table.columns)
        edges, self.bin_centres = zip(
            *for_each(
                partial(bin_edges, labels=table.labels), table.columns, self.schema.is_numeric, max_bins
            ),
            strict=True,
        )
        self.binning = Binning(self.schema, list(edges))
        self.bins = self.binning.bins(table.columns, for_each)
        self.order = self._shuffle(table)  # the table's row at each place
        self.labels = table.labels[self.order]
        self.trusted = np.zeros(len(table), bool) if table.trusted is None else table.trusted[self.order]

        copies = find_copies(table)
        weights = np.ones(len(table)) if table.weights is None else table.weights[self.order]
        self.class_totals = np.bincount(
            self.labels, None if table.weights is None else weights, self.n_classes
        )
        # Copies are no new evidence, so the weights sum to the number of distinct rows.
        n_distinct = len(table) if copies is None else copies.max() + 1
        self.weights = (weights * (n_distinct / weights.sum())).astype(np.float32)
        self.prior = np.bincount(self.labels, self.weights, self.n_classes) + 0.5
        self.prior /= self.prior.sum()

        self.groups = joined_groups(table.groups, copies)
        self.fold = self._deal_folds()
        n_members = min(settings.n_members, self.fold.max() + 1)
        self.held_out = [np.flatnonzero(self.fold == member) for member in range(n_members)]
        self.validated = np.concatenate(self.held_out)  # the rows that a part's scores are for

        self.noise_matrix, shares = noise_matrix, self.prior
        if noise_matrix is not None:
            shares = np.maximum(np.linalg.solve(noise_matrix.T, shares), shares / 10)
            shares /= shares.sum()
        # Noise feeds every class alike, so a rare class bounds it. More would write that class off as noise.
        noise = min(settings.label_noise, 0.5 * shares.min() * self.n_classes)
        transition = (1 - noise) * np.eye(self.n_classes, dtype=np.float32) + np.float32(
            noise / self.n_classes
        )
        self.likelihood = self._likelihood(transition.astype(np.float32))
        self.start_odds = (shares - noise / self.n_classes).astype(np.float32)

    def _likelihood(self, transition: np.ndarray) -> np.ndarray:
        """[class, row]: `transition`, and then the noise matrix unless the row is trusted."""
        if self.noise_matrix is None:
            return transition.take(self.labels, axis=1)
        columns = np.hstack([transition @ self.noise_matrix, transition]).astype(np.float32)
        return columns.take(self.labels + self.n_classes * self.trusted, axis=1)

    @property
    def members(self) -> range:
        return range(len(self.held_out))

    @property
    def n_outputs(self) -> int:
        """With two classes, only the second is scored."""
        n_blocks = math.ceil(self.n_classes / self.settings.max_outputs)
        return 1 if self.n_classes == 2 else math.ceil(self.n_classes / n_blocks)

    @property
    def class_blocks(self) -> np.ndarray:
        """Rows of `n_outputs` classes that cover all the scored ones. The last may repeat the first few."""
        if self.n_classes == 2:
            return np.ones((1, 1), np.int64)
        return (
            np.arange(math.ceil(self.n_classes / self.n_outputs) * self.n_outputs).reshape(-1, self.n_outputs)
            % self.n_classes
        )

    def vote_for(self, label: int) -> np.ndarray:
        """A unit vote's scores, by class. A vote for the first of two classes is one against the second."""
        vote = np.eye(self.n_classes)[label]
        return vote - vote[0] if self.n_classes == 2 else vote

    def random(self, stream: Stream, *place: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream, *place])

    def new_rows(self, member: int) -> Logistic:
        """A member's rows before any step."""
        n_rows = len(self.labels)
        return Logistic(
            self.likelihood,
            self.weights * (self.fold != member),
            self.start_odds[:, None].repeat(n_rows, axis=1),
            gradients=np.empty((self.n_outputs, n_rows), np.float32),
            hessians=np.empty((self.n_outputs, n_rows), np.float32),
            totals=np.empty((2, BLOCK_ROWS), np.float32),
        )

    def held_out_scores(self, odds: Iterable[np.ndarray]) -> np.ndarray:
        """From each member's odds of all rows, what its steps have added to the scores of its own fold."""
        own = [each.take(rows, axis=1) for each, rows in zip(odds, self.held_out, strict=True)]
        return np.log(np.concatenate(own, axis=1) / self.start_odds[:, None])

    def _shuffle(self, table: Table) -> np.ndarray:
        """Put `bins` in a random order that follows from the rows' contents, however they came sorted."""
        key = table.labels.astype(np.uint64)
        for bins in self.bins:
            key *= np.uint64(0x9E3779B97F4A7C15)  # a multiplicative hash
            key += bins
        order = _sorted_by(key, table)[self.random(Stream.ORDER).permutation(len(key))]

        def reorder(bins: np.ndarray) -> None:
            bins[:] = bins.take(order)

        list(self.for_each(reorder, self.bins))
        return order

    def _deal_folds(self) -> np.ndarray:
        groups = None if self.groups is None or not self.groups.any() else self.groups[self.order]
        n_folds = min(self.settings.n_folds, len(self.labels) if groups is None else groups.max() + 1)
        return stratified_folds(self.labels, n_folds, np.arange(len(self.labels)), groups)


def _sorted_by(key: np.ndarray, table: Table) -> np.ndarray:
    """The rows in the order of their keys. Ties go by what else the rows hold, such as weights and groups."""
    order = key.argsort()
    is_new = np.append(True, np.diff(key[order]) != 0)
    if is_new.all():
        return order
    half = np.uint64(32)
    return order[(is_new.cumsum(dtype=np.uint64) << half | row_keys(table)[order] >> half).argsort()]


def _with_repeats(table: Table) -> tuple[Table, int]:
    """Also the number of rows to choose settings for, which is that of the whole table if this is a fold."""
    table = written_out(in_observations(table))
    if table.weights is not None and (table.weights == 1).all():  # so that supports are whole numbers
        table = replace(table, weights=None)
    assert table.size is not None
    return table, max(table.size.rows, min(table.size.observations, MOST_WRITTEN_ROWS))


def bin_edges(
    cells: np.ndarray, is_numeric: bool, max_bins: int, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """The column's `Binning.edges` and, if it is numeric, the median of each bin from 1 on."""
    if not is_numeric:
        counts = np.bincount(cells.astype(np.intp))
        return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_CATEGORY_BINS)], None
    if len(cells) > _SORTED_ROWS:  # at random, since every nth row could follow a cycle in the table
        rows = np.random.default_rng(0).integers(len(cells), size=_SORTED_ROWS)
        cells, labels = cells[rows], labels[rows]
    values = np.sort(cells.astype(np.float64, copy=False))
    values = values[: values.searchsorted(np.nan)]
    if not len(values):
        return np.empty(0), np.zeros(1)
    ends = np.flatnonzero(values[1:] != values[:-1])  # the last place of each value but the largest
    if len(ends) >= max_bins:
        borders = _class_borders(cells, labels, max_bins // 8)
        max_bins -= len(borders)
        chosen = quantile_ends(np.diff(ends, prepend=-1), max_bins, most_per_value=len(values) / max_bins)
        ends = np.union1d(borders, ends[chosen])
    middles = (np.append(0, ends + 1) + np.append(ends, len(values) - 1)) // 2
    return midpoints(values[ends], values[ends + 1]), values[middles]


def _class_borders(cells: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """If the class changes at no more than `most` places along the sorted cells, those places.

    A column that decides the class so cleanly deserves its exact thresholds.
    """
    for rows in (slice(_GLANCED_ROWS), slice(None)):  # a few rows rule most columns out
        own, order = cells[rows], cells[rows].argsort()
        order = order[: np.count_nonzero(own == own)]
        changes = np.flatnonzero(np.diff(labels[rows][order]))
        if len(changes) > most or (own[order[changes]] == own[order[changes + 1]]).any():
            return np.empty(0, np.int64)
    return changes
