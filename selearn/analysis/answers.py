"""A model's answers on rows that it never saw, in memory that does not grow with rows times classes."""

import numpy as np

from selearn.analysis.ranking import Ranking
from selearn.models.operating_point import OperatingPoint, decide

_MOST_PROBABILITIES = 2**20


class Answers:
    """Every row keeps its prediction and the probability of its own label.

    The other classes' probabilities are kept for all rows if they fit, and else for a random sample.
    """

    def __init__(
        self, truth: np.ndarray, n_classes: int, fold_of: np.ndarray, point: OperatingPoint | None = None
    ) -> None:
        """`truth` is `n_classes` or more for a class that the model lacks. Fold -1 is never answered."""
        self.truth, self.fold_of, self.point = truth, fold_of, point
        self.folds = int(fold_of.max()) + 1
        self.rows = np.flatnonzero(fold_of >= 0)
        self.predicted = np.zeros(len(truth), np.int32)
        self.label_probability = np.zeros(len(truth))
        self.class_shares = np.zeros((self.folds, n_classes))  # by fold: what a guess goes by
        self.sample = self.rows
        if n_classes > 2 and len(self.rows) > (most := _MOST_PROBABILITIES // n_classes):
            self.sample = np.sort(np.random.default_rng(0).choice(self.rows, most, replace=False))
        self.probabilities = np.zeros((len(self.sample), n_classes))

    def record(self, rows: np.ndarray, probabilities: np.ndarray) -> None:
        self.predicted[rows] = decide(probabilities, self.point)
        known = np.flatnonzero(self.truth[rows] < probabilities.shape[1])
        self.label_probability[rows[known]] = probabilities[known, self.truth[rows[known]]]
        places = self.sample.searchsorted(rows)
        is_sampled = self.sample.take(places, mode="clip") == rows
        self.probabilities[places[is_sampled]] = probabilities[is_sampled]

    def ranking(self, label: int, members: np.ndarray, weights: np.ndarray) -> Ranking:
        """`members`, which are all the rows of one class, against the sample's rows of the other classes."""
        is_other = self.truth[self.sample] != label
        others = self.sample[is_other]
        stands_for = (len(self.rows) - len(members)) / max(len(others), 1)
        return Ranking.of(
            np.concatenate([self.label_probability[members], self.probabilities[is_other, label]]),
            np.arange(len(members) + len(others)) < len(members),
            np.concatenate([weights[members], weights[others] * stands_for]),
        )
