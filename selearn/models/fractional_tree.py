"""C4.5's tree, in which a row with a missing value goes down every branch in proportion."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from selearn.data.schema import MISSING
from selearn.kernels.cells import cells_of
from selearn.kernels.j48_routes import PART, find_destinations, mix_leaves
from selearn.models.tree import Tree
from selearn.models.votes import shares

_STEPS_PER_CALL = 50_000_000  # a fraction of a second if each row visits every node, so that Ctrl-C is seen
TIE = 1e-9  # sums of fractions that are this close are equal but for rounding


class Destinations(NamedTuple):
    nodes: np.ndarray  # where the parts of a row end, the largest part first
    shares: np.ndarray  # they sum to 1
    missing_columns: list[int]  # those that divided the row


class FractionalTree(Tree):
    """No split has a branch for missing cells, so `apply` stops a row where it is first divided.

    A category without a branch is not divided. As in any tree, it gets the class shares of that node.
    """

    def is_divided(self, rows: np.ndarray) -> np.ndarray:
        """For each row, whether it meets a split for which its cell is missing."""
        return np.isin(np.arange(len(rows)), self._divided(rows, self.apply(rows)))

    def destinations(self, row: np.ndarray) -> Destinations:
        parts, cells = np.empty(len(self.nodes), PART), cells_of(row[None])
        n_parts = find_destinations(
            self.nodes, self.branch_shares, self.schema.is_numeric, cells, 0, 0, parts
        )
        parts = parts[np.lexsort((parts["node"][:n_parts], -parts["share"][:n_parts]))]
        above, parent = set[int](), self.nodes["parent"]
        for node in parts["node"].tolist():
            while (node := int(parent[node])) >= 0 and node not in above:
                above.add(node)
        tested = np.unique(self.nodes["column"][list(above)])
        return Destinations(
            parts["node"], parts["share"], tested[self._is_missing(row[tested], tested)].tolist()
        )

    def predict(self, rows: np.ndarray) -> np.ndarray:
        reached = self.apply(rows)
        predicted, divided = self.nodes["label"][reached], self._divided(rows, reached)
        if len(divided):
            predicted[divided] = first_largest(self._mixed(rows, divided, reached[divided]))
        return predicted

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        reached = self.apply(rows)
        predicted, divided = self.nodes["label"][reached], self._divided(rows, reached)
        probabilities = self.class_shares[reached]
        if len(divided):
            probabilities[divided] = mixed = self._mixed(rows, divided, reached[divided])
            predicted[divided] = first_largest(mixed)
        return shares(probabilities, predicted)

    @cached_property
    def class_shares(self) -> np.ndarray:
        totals = self.counts.sum(axis=1, keepdims=True)
        return self.counts / np.where(totals > 0, totals, 1)

    @cached_property
    def branch_shares(self) -> np.ndarray:
        """Each node's part of the training weight of itself and its siblings."""
        weights, parent = np.maximum(self.counts[1:].sum(axis=1), 1e-300), self.nodes["parent"][1:]
        return np.append(1.0, weights / np.bincount(parent, weights)[parent])

    def _is_missing(self, cells: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.where(self.schema.is_numeric[columns], np.isnan(cells), cells == MISSING)

    def _divided(self, rows: np.ndarray, reached: np.ndarray) -> np.ndarray:
        stopped = np.flatnonzero(self.nodes["n_children"][reached])
        columns = self.nodes["column"][reached[stopped]]
        return stopped[self._is_missing(rows[stopped, columns], columns)]

    def _mixed(self, rows: np.ndarray, chosen: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The mean class shares of the chosen rows' destinations."""
        tree = self.nodes, self.branch_shares, self.class_shares, self.schema.is_numeric
        mixed, parts = np.zeros((len(chosen), len(self.schema.classes))), np.empty(len(self.nodes), PART)
        cells, starts, n_rows = (
            cells_of(rows),
            starts.astype(np.int64),
            _STEPS_PER_CALL // self.counts.size + 1,
        )
        for first in range(0, len(chosen), n_rows):
            block = slice(first, first + n_rows)
            mix_leaves(*tree, cells, chosen[block], starts[block], parts, mixed[block])
        return mixed


def first_largest(weights: np.ndarray) -> np.ndarray:
    """For each row of class weights, the first class that has the most."""
    return (weights >= weights.max(axis=1, keepdims=True) * (1 - TIE)).argmax(axis=1)
