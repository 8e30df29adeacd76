"""C4.5's tree, in which a row with a missing value goes down every branch in proportion."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from selearn.data.schema import MISSING
from selearn.kernels.j48_routes import PART, find_destinations, mix_leaves
from selearn.kernels.matrix import cells_of
from selearn.models.grammar import Rule, quoted
from selearn.models.prediction import Decision
from selearn.models.tree import End, Tree
from selearn.models.voting import shares

_STEPS_PER_CALL = 50_000_000  # a fraction of a second if each row visits every node, so that Ctrl-C is seen
_MOST_PARTS = 3  # of a row, in one cell of a spreadsheet
TIE = 1e-9  # sums of fractions that are this close are equal but for rounding


class Destinations(NamedTuple):
    nodes: np.ndarray  # where the parts of a row end, the largest part first
    shares: np.ndarray  # they sum to 1
    missing_columns: list[int]  # those that divided the row


class FractionalTree(Tree):
    """No split has a branch for missing cells, so `apply` stops a row where it is first divided.

    A category without a branch is not divided. As in any tree, it gets the class shares of that node.
    """

    def divides(self, row: np.ndarray) -> bool:
        """Whether the row meets a split for which its cell is missing."""
        return len(self._divided(row[None], self.apply(row[None]))) > 0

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

    def ends(self, row: np.ndarray) -> list[End]:
        if not self.divides(row):
            return super().ends(row)
        nodes, shares, columns = self.destinations(row)
        cause = self._are_missing(columns)
        return [
            End(node, share, f"{cause}, so {_percent(share)} of the row goes to: ")
            for node, share in zip(nodes.tolist(), shares.tolist(), strict=True)
        ]

    def decision(self, row: np.ndarray) -> Decision:
        if not self.divides(row):
            return super().decision(row)
        nodes, shares, columns = self.destinations(row)
        parts = [
            f"{_percent(share)} to {self.rule_to(node).spelled(brief=True)}"
            for node, share in zip(nodes[:_MOST_PARTS].tolist(), shares.tolist(), strict=False)
        ]
        if len(nodes) > len(parts):
            parts.append(f"and {len(nodes) - len(parts)} more")
        reason = f"{self._are_missing(columns)}, so the tree shares the row: {'; '.join(parts)}"
        mixed = self.predict_proba(row[None])[0]
        outcome = Rule((), self.schema.classes[mixed.argmax()], self.counts[0].sum(), mixed.max(), 0.0)
        return Decision(reason, outcome, shares_row=True)

    def _are_missing(self, columns: list[int]) -> str:
        names = " and ".join(quoted(self.schema.names[column]) for column in columns)
        return f"{names} {'is' if len(columns) == 1 else 'are'} missing"

    def how_rules_decide(self) -> str:
        return "Each rule is a leaf. A row that lacks a tested value is shared among the branches."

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
        cells, starts = cells_of(rows), starts.astype(np.int64)
        n_rows = _STEPS_PER_CALL // self.counts.size + 1
        for first in range(0, len(chosen), n_rows):
            block = slice(first, first + n_rows)
            mix_leaves(*tree, cells, chosen[block], starts[block], parts, mixed[block])
        return mixed


def first_largest(weights: np.ndarray) -> np.ndarray:
    """For each row of class weights, the first class that has the most."""
    return (weights >= weights.max(axis=1, keepdims=True) * (1 - TIE)).argmax(axis=1)


def _percent(share: float) -> str:
    return "under 1%" if share < 0.005 else f"{min(share, 0.99) if share < 1 else 1:.0%}"
