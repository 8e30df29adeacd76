"""C4.5 written the plain way: recursion, and a new list of weights for each branch.

Rows are the lines of a float array, with NaN for a missing cell. A node's rows are a weight for every line.
"""

from itertools import pairwise
from math import log2, sqrt
from statistics import NormalDist

import numpy as np
import pandas as pd

TINY = 1e-6


def random_table(seed, n_rows, missing):
    """Three categorical and three numeric columns, and a noisy class that depends on most of them."""
    random = np.random.RandomState(seed)  # its stream is frozen, so stored trees stay valid
    cells = np.column_stack([random.randint(n, size=n_rows) for n in (2, 3, 7, 5, 30, 1000)]).astype(float)
    score = (cells[:, 0] + (cells[:, 1] == 1)) % 2 + cells[:, 2] % 3 / 2 + cells[:, 4] / 20
    labels = (score + random.normal(0, 0.4, n_rows)).clip(0, 2 + seed % 2).astype(int) % (2 + seed % 3)
    cells[random.random_sample(cells.shape) < missing] = np.nan
    return pd.DataFrame(cells, columns=list("abcxyz")).astype(dict.fromkeys("abc", "category")), labels


def information(weights):
    return sum(weight * log2(sum(weights) / weight) for weight in weights if weight > TINY)


class NaiveJ48:
    """A split is (column, threshold or None, children by branch), and a leaf is None."""

    def __init__(self, X, y, confidence_factor=0.25, min_samples_leaf=2, pruning=True, subtree_raising=True):
        self.cells, self.labels, self.is_numeric = X.astype(float).to_numpy(), y, list(X.dtypes == "float")
        self.confidence, self.least, self.raising = confidence_factor, min_samples_leaf, subtree_raising
        self.everyone = np.ones(len(y))
        self.tree = self.grow(self.everyone)[0]
        if pruning:
            self.tree = self.prune(self.tree, self.everyone)

    def counts(self, weights):
        return np.bincount(self.labels, weights)[np.unique(self.labels)]

    def branches(self, column, threshold):
        cells = self.cells[:, column]
        return cells if threshold is None else np.where(np.isnan(cells), np.nan, cells > threshold)

    def divide(self, column, threshold, weights):
        branch = self.branches(column, threshold)
        known = np.where(np.isnan(branch), 0, weights)
        parts = {value: known * (branch == value) for value in np.unique(branch[known > 0])}
        return {value: part + (weights - known) * part.sum() / known.sum() for value, part in parts.items()}

    def candidate(self, column, weights):
        """The gain, the gain ratio and the threshold, or None."""
        cells, total = self.cells[:, column], weights.sum()
        known = np.where(np.isnan(cells), 0, weights)
        values = np.unique(cells[known > 0])
        gain_of = lambda parts: (
            (information(self.counts(known)) - sum(information(self.counts(part)) for part in parts)) / total
        )
        if self.is_numeric[column]:
            least = max(self.least, min(25, known.sum() / 10 / len(set(self.labels)))) - TINY
            sides = lambda middle: [known * (cells <= middle), known * (cells > middle)]
            middles = [(low + high) / 2 for low, high in pairwise(values)]
            middles = [middle for middle in middles if min(map(np.sum, sides(middle))) > least]
            gain, best = 0, None
            for middle in middles:
                if gain_of(sides(middle)) > gain + TINY:
                    gain, best = gain_of(sides(middle)), middle
            if best is None or (gain := gain - log2(len(middles)) / total) < TINY:
                return None
            parts, threshold = sides(best), cells[cells <= best].max()
        else:
            parts, threshold = [known * (cells == value) for value in values], None
            if sum(part.sum() > self.least - TINY for part in parts) < 2:
                return None
            gain = gain_of(parts)
        return gain, gain * total / information([*map(np.sum, parts), total - known.sum()]), threshold

    def grow(self, weights):
        """The collapsed tree, and its training errors before any collapse."""
        errors = weights.sum() - self.counts(weights).max()
        found = {column: self.candidate(column, weights) for column in range(6) if errors > TINY}
        found = {column: candidate for column, candidate in found.items() if candidate}
        best, best_ratio = None, 0
        for column, (gain, ratio, _) in found.items():
            if gain >= np.mean([each[0] for each in found.values()]) - 1e-3 and ratio > best_ratio + TINY:
                best, best_ratio = column, ratio
        if best is None:
            return None, errors
        grown = {value: self.grow(part) for value, part in self.divide(best, found[best][2], weights).items()}
        below = sum(each[1] for each in grown.values())
        split = best, found[best][2], {value: each[0] for value, each in grown.items()}
        return split if below < errors - 1e-3 else None, below

    def bound(self, total, errors):
        if errors < 1:
            none = total * (1 - self.confidence ** (1 / total))
            return none + errors * (self.bound(total, 1) - none)
        if errors + 0.5 >= total:
            return max(total, errors)
        z, rate = NormalDist().inv_cdf(1 - self.confidence), (errors + 0.5) / total
        spread = z * sqrt(rate * (1 - rate) / total + z**2 / (4 * total**2))
        return total * (rate + z**2 / (2 * total) + spread) / (1 + z**2 / total)

    def estimate(self, tree, weights):
        if tree is None:
            return self.bound(weights.sum(), weights.sum() - self.counts(weights).max())
        parts = self.divide(*tree[:2], weights)
        return sum(self.estimate(tree[2].get(value), part) for value, part in parts.items())

    def prune(self, tree, weights):
        if tree is None:
            return None
        parts = self.divide(*tree[:2], weights)
        tree = *tree[:2], {value: self.prune(tree[2].get(value), part) for value, part in parts.items()}
        heaviest = tree[2][max(reversed(parts), key=lambda value: round(parts[value].sum(), 6))]
        as_is, as_leaf = self.estimate(tree, weights), self.estimate(None, weights)
        as_raised = self.estimate(heaviest, weights) if self.raising else np.inf
        if as_leaf <= min(as_is, as_raised) + 0.1:
            return None
        return self.prune(heaviest, weights) if as_raised <= as_is + 0.1 else tree

    def predict_proba(self, X):
        return np.array([self.shares(self.tree, self.everyone, row) for row in X.astype(float).to_numpy()])

    def shares(self, tree, weights, row):
        if tree is not None:
            column, threshold, children = tree
            parts, cell = self.divide(column, threshold, weights), row[column]
            if np.isnan(cell):
                below = [part.sum() * self.shares(children[key], part, row) for key, part in parts.items()]
                return sum(below) / weights.sum()
            if (branch := cell if threshold is None else cell > threshold) in parts:
                return self.shares(children[branch], parts[branch], row)
        return self.counts(weights) / weights.sum()
