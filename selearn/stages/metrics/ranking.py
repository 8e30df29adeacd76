"""Rows in order of one class's probability, from which the ROC, precision-recall and lift curves follow."""

from math import nan
from typing import NamedTuple

import numpy as np

Curve = tuple[np.ndarray, np.ndarray]  # x and y

_CALIBRATION_BINS = 10
_MOST_POINTS = 200


def area_under_curve(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None) -> float:
    """`Ranking.auc`. Every trial may pay for it, and without weights one sort is enough."""
    if weights is not None:
        return Ranking.of(scores, is_positive, weights).auc
    positives, negatives = scores[is_positive], scores[~is_positive]
    if not (n_pairs := len(positives) * len(negatives)):
        return nan
    negatives.sort()
    half_wins = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return int(half_wins.sum()) / (2 * n_pairs)


class Ranking(NamedTuple):
    """Rows with equal scores form one step. The sums start with 0, and then run from the highest score."""

    scores: np.ndarray
    positives: np.ndarray  # the weight of the class's rows so far
    negatives: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> "Ranking":
        counts = weights > 0
        values, step = np.unique(-scores[counts], return_inverse=True)
        positives, negatives = (
            np.append(0, np.bincount(step, (weights * side)[counts]).cumsum())
            for side in (is_positive, ~is_positive)
        )
        return cls(-values, positives, negatives)

    @property
    def has_both_sides(self) -> bool:
        return bool(self.positives[-1] and self.negatives[-1])

    @property
    def totals(self) -> np.ndarray:
        return self.positives + self.negatives

    @property
    def base_rate(self) -> float:
        return float(self.positives[-1] / self.totals[-1])

    @property
    def auc(self) -> float:
        """The chance that a positive row has a higher score than a negative one. A tie counts half."""
        if not self.has_both_sides:
            return nan
        pairs = (np.diff(self.negatives) * (self.positives[1:] + self.positives[:-1])).sum() / 2
        return float(pairs / (self.positives[-1] * self.negatives[-1]))

    @property
    def average_precision(self) -> float:
        """The mean, over the positive rows, of the precision among the rows that score at least as high."""
        if not self.positives[-1]:
            return nan
        return float(
            (np.diff(self.positives) * self.positives[1:] / self.totals[1:]).sum() / self.positives[-1]
        )

    def lift(self, share: float) -> float:
        """The class's rate in this top share of the rows, over its rate in all. Ties are shared evenly."""
        return float(self._recall_in_top(np.array(share)) / share) if self.has_both_sides else nan

    def roc_curve(self) -> Curve:
        x, y = self.negatives / self.negatives[-1], self.positives / self.positives[-1]
        along = np.linspace(0, 2, 2 * _MOST_POINTS)
        return np.interp(along, x + y, x), np.interp(along, x + y, y)

    def precision_recall_curve(self) -> Curve:
        """Within a step the counts are interpolated, since a straight line would overstate precision."""
        recall = np.linspace(0, 1, _MOST_POINTS + 1)[1:]
        found = recall * self.positives[-1]
        step = self.positives.searchsorted(found)
        part = (found - self.positives[step - 1]) / np.diff(self.positives)[step - 1]
        return recall, found / (found + self.negatives[step - 1] + part * np.diff(self.negatives)[step - 1])

    def lift_curve(self) -> Curve:
        shares = np.linspace(0, 1, 101)[1:]
        return shares, self._recall_in_top(shares) / shares

    def calibration_curve(self) -> Curve:
        """The mean probability and the observed rate, in about ten bins."""
        # Bins of equally many rows would give a rare class only one bin where it is likely.
        progress = (self.totals / self.totals[-1] + self.positives / self.positives[-1]) / 2
        bins = ((progress[1:] + progress[:-1]) / 2 * _CALIBRATION_BINS).astype(int)
        sizes = np.diff(self.totals)
        total, expected, observed = (
            np.bincount(bins, values) for values in (sizes, sizes * self.scores, np.diff(self.positives))
        )
        return expected[total > 0] / total[total > 0], observed[total > 0] / total[total > 0]

    def _recall_in_top(self, shares: np.ndarray) -> np.ndarray:
        return np.interp(shares * self.totals[-1], self.totals, self.positives) / self.positives[-1]
