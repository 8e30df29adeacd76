"""A small linear classifier: the simulated annotator, and one of the ensemble filter's voters."""

from collections.abc import Iterator

import numpy as np

from selearn.stages.feature_space import FeatureSpace


class NaiveBayes:
    """Normal numbers with one variance for all classes, and categories with Laplace's correction."""

    def __init__(self, space: FeatureSpace, labels: np.ndarray) -> None:
        self._space, self._labels = space, labels
        self._totals = np.bincount(labels)
        self._means = np.empty((len(space.numbers), len(self._totals)))
        self._variances = np.empty(len(space.numbers))
        for column, numbers in enumerate(space.numbers):
            self._means[column] = np.bincount(labels, numbers) / np.maximum(self._totals, 1)
            squares = ((numbers - self._means[column, labels]) ** 2).sum()
            # One more row, with the whole column's variance of 1, keeps the estimate above 0.
            self._variances[column] = (squares + 1) / (len(labels) + 1)

    def scores(self, space: FeatureSpace) -> Iterator[tuple[int, np.ndarray]]:
        """Each class that training had, with its log-odds for each of these rows."""
        pairs = list(zip(self._space.codes, space.codes, strict=True))
        sizes = [max(known.max(), codes.max(initial=0)) + 1 for known, codes in pairs]
        n_values = [np.count_nonzero(np.bincount(known)) for known, _ in pairs]
        for label in np.flatnonzero(self._totals).tolist():
            own, total = np.flatnonzero(self._labels == label), self._totals[label]
            slopes = self._means[:, label] / self._variances
            score = np.full(space.n_rows, np.log(total) - (slopes * self._means[:, label]).sum() / 2)
            for slope, numbers in zip(slopes, space.numbers, strict=True):
                score += slope * numbers
            for (known, codes), size, n_seen in zip(pairs, sizes, n_values, strict=True):
                counts = np.bincount(known[own], minlength=size)
                score += np.log((counts + 1) / (total + n_seen))[codes]
            yield label, score

    def predict(self, space: FeatureSpace) -> np.ndarray:
        best, best_score = np.zeros(space.n_rows, np.int32), np.full(space.n_rows, -np.inf)
        for label, score in self.scores(space):
            best[score > best_score] = label
            best_score = np.maximum(best_score, score)
        return best
