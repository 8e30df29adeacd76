"""The self-tuning learner's model: weighted rules, kept as the trees whose nodes they are.

A node's rule is the path that leads to it, and its weights are what it adds to its parent's scores. So a
row's scores are the bias plus the weights of all the rules that it meets, and one walk down each tree
finds them. The trees test the bins of a `Binning`, and are held as the flat arrays of `ScoreTrees`, whose
layout kernels/score_trees.py describes. The functions at the end build and read those arrays.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.kernels.cover import ABOVE, AT_MOST, IN, IS_MISSING, NOT_IN
from selearn.kernels.node_counts import count_rows
from selearn.kernels.score_trees import (
    BLOCK_ROWS,
    N_THRESHOLDS,
    NO_THRESHOLD,
    TEST,
    UNKNOWN_BIN,
    ScoreTrees,
    add_scores,
    bin_numbers,
    centre_scores,
    find_parents,
)
from selearn.models.base import Model
from selearn.models.conditions import CategorySets, make_conditions, path_rules, starts_of
from selearn.models.prediction import Decision
from selearn.models.rules import RuleSet
from selearn.models.voting import Softmax

MAX_CATEGORY_BINS = 60_000  # so that a bin, and a node for each, can be numbered in 16 bits
_STEPS_PER_CALL = 50_000_000  # a fraction of a second, so that Ctrl-C is seen
_NUMERIC_OPERATORS = np.array([IS_MISSING, AT_MOST, ABOVE])  # by entry
_LEAST_WEIGHT = 1e-7  # what rounding leaves of two equal scores


@dataclass(frozen=True, eq=False)
class Binning:
    """Bin 0 holds missing numbers, and categories that have no bin of their own.

    Bin b of a numeric column ends with edges[b - 1], and bin b of a categorical one is the code edges[b - 1].
    """

    schema: Schema
    edges: list[np.ndarray]  # ascending thresholds, or codes with the commonest first

    @cached_property
    def n_bins(self) -> np.ndarray:
        return np.array([len(edges) + 1 for edges in self.edges]) + self.schema.is_numeric

    @cached_property
    def _lookups(self) -> list[np.ndarray]:
        lookups = []
        for column, edges in zip(self.schema.columns, self.edges, strict=True):
            if column.categories is None:
                lookups.append(np.full(N_THRESHOLDS + 2, np.inf))
                lookups[-1][: len(edges)] = edges
            else:
                lookups.append(np.zeros(column.unseen + 1, np.uint16))
                lookups[-1][edges] = np.arange(1, len(edges) + 1)
        return lookups

    def bins(
        self, columns: Sequence[np.ndarray] | np.ndarray, for_each: Callable[..., Iterable[Any]] = map
    ) -> np.ndarray:
        """uint16 (columns, rows). `for_each` may be a thread pool's `map`."""
        bins, lookups = np.empty((len(columns), len(columns[0])), np.uint16), self._lookups

        def fill(column: int) -> None:
            if self.schema.is_numeric[column]:
                cells = np.ascontiguousarray(columns[column], np.float64).view()
                cells.flags.writeable = False  # or numba would compile for both kinds
                bin_numbers(cells, lookups[column], bins[column])
            else:
                lookups[column].take(columns[column].astype(np.intp), out=bins[column], mode="clip")

        list(for_each(fill, range(len(columns))))
        return bins


@dataclass(eq=False, repr=False)
class BoostedRules(Model):
    schema: Schema
    binning: Binning
    trees: ScoreTrees
    bias: np.ndarray
    class_counts: np.ndarray  # in training; they settle ties
    complete: bool = True
    nodes_explored: int = 0
    noise_matrix: np.ndarray | None = None

    def votes(self, rows: np.ndarray) -> np.ndarray:
        """The score that each class gets for each row, without the bias."""
        bins, scores = self.binning.bins(rows.T), np.zeros((len(self.bias), len(rows)))
        at_once = BLOCK_ROWS * max(1, _STEPS_PER_CALL // (BLOCK_ROWS * (1 + int(self.trees.depths.sum()))))
        for first in range(0, len(rows), at_once):
            stop = min(first + at_once, len(rows))
            add_scores(self.trees, bins, first, stop, scores, np.empty(BLOCK_ROWS, np.uint16))
        return scores.T

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return Softmax(self.bias).predict(self.votes, rows, self.class_counts)

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return Softmax(self.bias).predict_proba(self.votes, rows, self.class_counts)

    @property
    def size(self) -> int:
        return len(self.as_rules())

    @property
    def is_additive(self) -> bool:
        return True

    def how_rules_decide(self) -> str:
        return self.as_rules().how_rules_decide()

    def decision(self, row: np.ndarray) -> Decision:
        return Decision("the base decides")

    def importances(self, criterion: str) -> np.ndarray:
        return self.as_rules().importances(criterion)

    def counted(self, table: Table) -> "BoostedRules":
        """The same model, with its rules' support and confidence taken from these rows."""
        trees = self.trees._replace(counts=np.zeros_like(self.trees.counts))
        reached = np.empty(len(table), np.uint16)
        count_rows(trees, parents(trees), self.binning.bins(table.columns), table.labels, reached)
        return replace(self, trees=trees, class_counts=table.class_counts)

    def as_rules(self) -> RuleSet:
        return self._rules

    @cached_property
    def _rules(self) -> RuleSet:
        """Each conjunction once for each class that it favours, the leading rules first."""
        trees, n_classes, parent = self.trees, len(self.bias), parents(self.trees)
        weights = trees.scores.astype(np.float64) - trees.scores[parent]
        nodes = np.flatnonzero(weights.any(axis=1))
        paths = self._paths_to(nodes, parent)
        weights, counts = weights[nodes], trees.counts[nodes]
        classes = trees.classes[tree_of_nodes(trees)[nodes]]
        if n_classes == 2:  # the first class is not scored, and its rows are the "others"
            weights = np.column_stack([weights, 0 * weights])
            classes = np.column_stack([classes, 1 - classes])
        keys = (paths.first_equal()[:, None] * n_classes + classes).ravel()
        keys, first, position = np.unique(keys, return_index=True, return_inverse=True)
        summed = np.bincount(position, weights.ravel(), len(keys))
        node, output = np.divmod(first, weights.shape[1])
        if weights.shape[1] == n_classes:
            # Only differences between classes count, so no weight need be negative.
            summed = summed - summed.reshape(-1, n_classes).min(axis=1).repeat(n_classes)
        kept = np.flatnonzero(np.abs(summed) > _LEAST_WEIGHT)
        support, correct = counts.sum(axis=1)[node], counts[node, output].astype(np.int64)
        kept = kept[np.lexsort((paths.lengths[node[kept]], -np.abs(summed[kept]) * correct[kept]))]
        prediction = (keys[kept] % n_classes).astype(np.int32)
        return replace(
            paths.take(node[kept]),
            prediction=prediction,
            weight=summed[kept],
            support=support[kept],
            correct=correct[kept],
        )

    def _paths_to(self, nodes: np.ndarray, parent: np.ndarray) -> RuleSet:
        """Rules with the right conditions, and with nothing else yet. All roots become one."""
        is_child = parent != np.arange(len(parent))
        number = np.cumsum(is_child) * is_child
        branches, sets = self.branch_conditions(parent)
        conditions, sets, starts, members = path_rules(
            np.append(-1, number[parent[is_child]]), branches[is_child], sets, number[nodes]
        )
        zeros = np.zeros(len(nodes), np.int32)
        return RuleSet(
            self.schema, conditions, starts, members, zeros, zeros, zeros, zeros, self.class_counts, sets,
            Softmax(self.bias), self.complete, self.nodes_explored, noise_matrix=self.noise_matrix,
        )  # fmt: skip

    def branch_conditions(self, parent: np.ndarray) -> tuple[np.ndarray, CategorySets]:
        """The condition that leads to each node. The set of node i, if it has one, is set i."""
        tests, binning, found = self.trees.tests, self.binning, links(self.trees)
        column = tests["column"][parent].astype(np.int64)
        edge_starts = starts_of(binning.n_bins)
        # By column and bin: the threshold that ends it, or the code that it holds.
        edges = np.concatenate(
            [
                np.concatenate([[0], own, [np.inf]])[:n]
                for own, n in zip(binning.edges, binning.n_bins, strict=True)
            ]
        )
        entry = np.zeros(len(parent), np.int64)
        entry[found.child] = found.entry
        is_numeric = self.schema.is_numeric[column]
        cut = np.minimum(tests["threshold"][parent], binning.n_bins[column] - 1)
        thresholds = np.where(entry == UNKNOWN_BIN, np.inf, edges[edge_starts[column] + cut])

        # A node that unseen values reach is described by the categories that go elsewhere.
        takes_rest = np.zeros(len(parent), bool)
        takes_unknown = found.child[found.entry == UNKNOWN_BIN]
        takes_rest[takes_unknown] = ~is_numeric[takes_unknown]
        listed = ~is_numeric[found.child] & ~takes_rest[found.child]
        source, first_bin, owner = (each[listed] for each in found)
        # The last entry of a test also stands for every later bin.
        n_held = np.where(
            first_bin == n_entries(tests)[source] - 1, binning.n_bins[column[owner]] - first_bin, 1
        )
        owner = owner.repeat(n_held)
        bins = (first_bin - starts_of(n_held)[:-1]).repeat(n_held) + np.arange(len(owner))
        pairs = np.sort(owner << 32 | edges[edge_starts[column[owner]] + bins].astype(np.int64))
        sets = CategorySets(starts_of(np.bincount(owner, minlength=len(parent))), pairs.astype(np.int32))
        sibling = np.zeros(len(parent), np.int64)
        sibling[parent[owner]] = owner
        set_index = np.where(takes_rest, sibling[parent], np.arange(len(parent)))
        operator = np.where(
            is_numeric, _NUMERIC_OPERATORS.take(entry, mode="clip"), np.where(takes_rest, NOT_IN, IN)
        )
        return make_conditions(column, operator, np.where(is_numeric, thresholds, set_index)), sets


class Links(NamedTuple):
    """One for each entry of a test that leads to a child. Nodes are numbered across all trees."""

    parent: np.ndarray
    entry: np.ndarray  # from 0 within the parent's test
    child: np.ndarray


def one_tree(
    depth: int,
    classes: np.ndarray,
    tests: np.ndarray,
    branches: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
) -> ScoreTrees:
    sizes = np.array([0, len(tests)]), np.array([0, len(branches)]), np.array([depth])
    arrays = branches.astype(np.uint16), scores.astype(np.float32), counts.astype(np.int32)
    return ScoreTrees(*sizes, classes[None], tests, *arrays)


def joined(parts: Sequence[ScoreTrees], n_outputs: int) -> ScoreTrees:
    """All these trees, in order."""
    empty = one_tree(
        0,
        np.zeros(n_outputs, np.int64),
        np.empty(0, TEST),
        np.empty(0),
        np.empty((0, n_outputs)),
        np.empty((0, n_outputs + 1)),
    )
    nothing = empty._replace(
        node_starts=np.zeros(1, np.int64),
        branch_starts=np.zeros(1, np.int64),
        depths=empty.depths[:0],
        classes=empty.classes[:0],
    )
    node_starts, branch_starts, *others = zip(nothing, *parts, strict=True)
    starts = (
        starts_of(np.concatenate([each[1:] - each[:-1] for each in some]))
        for some in (node_starts, branch_starts)
    )
    return ScoreTrees(*starts, *(np.ascontiguousarray(np.concatenate(arrays)) for arrays in others))


def scaled(trees: ScoreTrees, factor: float) -> ScoreTrees:
    return trees._replace(scores=trees.scores * np.float32(factor))


def tree_of_nodes(trees: ScoreTrees) -> np.ndarray:
    return np.arange(len(trees.depths)).repeat(np.diff(trees.node_starts))


def n_entries(tests: np.ndarray) -> np.ndarray:
    return 1 + tests["last"].astype(np.int64) + (tests["threshold"] != NO_THRESHOLD)


def links(trees: ScoreTrees) -> Links:
    tree, sizes = tree_of_nodes(trees), n_entries(trees.tests)
    node = np.arange(len(sizes)).repeat(sizes)
    entry = np.arange(len(node)) - starts_of(sizes)[node]
    first = trees.branch_starts[tree] + trees.tests["first"]
    child = trees.node_starts[tree][node] + trees.branches[first[node] + entry]
    leads_on = child != node
    return Links(node[leads_on], entry[leads_on], child[leads_on])


def parents(trees: ScoreTrees) -> np.ndarray:
    """A root is its own parent."""
    parent = np.empty(len(trees.tests), np.int64)
    find_parents(trees, parent)
    return parent


def centred(trees: ScoreTrees, n_classes: int) -> tuple[ScoreTrees, np.ndarray]:
    """The trees with a mean score of 0 over the training rows, and the score by class that they gave up."""
    trees, removed = scaled(trees, 1), np.zeros(n_classes)
    centre_scores(trees, parents(trees), trees.counts.sum(axis=1), np.empty(len(trees.tests)), removed)
    return trees, removed


def column_votes(trees: ScoreTrees, n_columns: int) -> np.ndarray:
    """How far the tests of each column move the training rows' scores, summed over the rows."""
    parent = parents(trees)
    votes = np.abs(trees.scores - trees.scores[parent]).sum(axis=1) * trees.counts.sum(axis=1)
    return np.bincount(trees.tests["column"][parent], votes, n_columns).astype(np.float64)
