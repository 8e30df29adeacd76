"""The self-tuning learner's model: weighted rules, kept as the trees whose nodes they are.

A node's rule is the path that leads to it, and its weights are what it adds to its parent's scores. So a
row's scores are the bias plus the weights of all the rules that it meets, and one walk down each tree
finds them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from selearn.data.schema import Schema
from selearn.kernels.cover import ABOVE, AT_MOST, IN, IS_MISSING, NOT_IN
from selearn.kernels.score_trees import BLOCK_ROWS, UNKNOWN_BIN, ScoreTrees, add_scores
from selearn.models.base import Model
from selearn.models.binning import Binning
from selearn.models.category_sets import CategorySets, starts_of
from selearn.models.conditions import make_conditions
from selearn.models.paths import path_rules
from selearn.models.rules import RuleSet
from selearn.models.score_trees import links, n_entries, parents, tree_of_nodes
from selearn.models.voting import Softmax

_STEPS_PER_CALL = 50_000_000  # a fraction of a second, so that Ctrl-C is seen
_NUMERIC_OPERATORS = np.array([IS_MISSING, AT_MOST, ABOVE])  # by entry
_LEAST_WEIGHT = 1e-7  # what rounding leaves of two equal scores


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
            add_scores(
                self.trees,
                bins,
                first,
                min(first + at_once, len(rows)),
                scores,
                np.empty(BLOCK_ROWS, np.uint16),
            )
        return scores.T

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return Softmax(self.bias).predict(self.votes, rows, self.class_counts)

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return Softmax(self.bias).predict_proba(self.votes, rows, self.class_counts)

    @property
    def size(self) -> int:
        return len(self.as_rules())

    def importances(self, criterion: str) -> np.ndarray:
        return self.as_rules().importances(criterion)

    def as_rules(self) -> RuleSet:
        return self._rules

    @cached_property
    def _rules(self) -> RuleSet:
        """Each conjunction once for each class that it favours, the leading rules first."""
        trees, n_classes, parent = self.trees, len(self.bias), parents(self.trees)
        weights = trees.scores.astype(np.float64) - trees.scores[parent]
        nodes = np.flatnonzero(weights.any(axis=1))
        paths = self._paths_to(nodes, parent)
        weights, counts, classes = (
            weights[nodes],
            trees.counts[nodes],
            trees.classes[tree_of_nodes(trees)[nodes]],
        )
        if n_classes == 2:  # the first class is not scored, and its rows are the "others"
            weights, classes = (
                np.column_stack([weights, 0 * weights]),
                np.column_stack([classes, 1 - classes]),
            )
        keys = (paths.first_equal()[:, None] * n_classes + classes).ravel()
        keys, first, position = np.unique(keys, return_index=True, return_inverse=True)
        summed, (node, output) = (
            np.bincount(position, weights.ravel(), len(keys)),
            np.divmod(first, weights.shape[1]),
        )
        if (
            weights.shape[1] == n_classes
        ):  # only differences between classes count, so no weight need be negative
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
        takes_rest[found.child[found.entry == UNKNOWN_BIN]] = ~is_numeric[
            found.child[found.entry == UNKNOWN_BIN]
        ]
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
