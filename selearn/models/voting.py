"""The kinds of voting: how the rules that match a row settle its class and its probabilities.

Every kind starts from votes[row, class], the summed weights of the rules that count for the row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selearn.models.grammar import Rule
from selearn.models.operating_point import OperatingPoint
from selearn.models.predictor import Predictor
from selearn.models.votes import shares, winners, winners_and_silent

Votes = Callable[[np.ndarray], np.ndarray]  # from rows to votes[row, class]
_FAR_LEAD = 1e9


@dataclass(frozen=True, eq=False, kw_only=True)
class Plurality:
    """The class with most votes wins, and probabilities are shares of the votes.

    A row without a vote goes to the `fallback`, or if there is none, gets the training class shares.
    """

    fallback: Predictor | None = None

    def predict(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        predicted, silent = winners_and_silent(votes_of(rows), class_counts)
        if self.fallback is not None and silent is not None:
            predicted[silent] = self.fallback.predict(rows[silent])
        return predicted

    def predict_proba(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        votes = votes_of(rows)
        predicted, silent = winners_and_silent(votes, class_counts)
        probabilities = shares(votes, predicted)
        if silent is not None:
            if self.fallback is not None:
                probabilities[silent] = self.fallback.predict_proba(rows[silent])
            else:
                prior = class_counts[None].astype(np.float64)
                probabilities[silent] = shares(prior, winners(prior, class_counts))
        return probabilities


@dataclass(frozen=True, eq=False, kw_only=True)
class ByLength(Plurality):
    """Only the shortest of the matching rules vote, or only the `longest`."""

    longest: bool

    def tiers(self, lengths: np.ndarray) -> np.ndarray:
        """A rank for each rule. Of those that match a row, the lowest rank votes."""
        return -lengths if self.longest else lengths


@dataclass(frozen=True, eq=False, kw_only=True)
class ByFunction(Plurality):
    """A user's function gets the matching rules, and casts the only vote or returns None."""

    function: Callable[[list[Rule]], Any]


@dataclass(frozen=True, eq=False)
class Softmax:
    """Probabilities are the softmax of bias + votes, so every row has an answer."""

    bias: np.ndarray
    spare_fallback: Predictor | None = None  # for a later change to another kind, which needs no refit

    def predict(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        return winners(votes_of(rows) + self.bias, class_counts)

    def predict_proba(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        scores = votes_of(rows) + self.bias
        return shares(np.exp(scores - scores.max(axis=1, keepdims=True)), winners(scores, class_counts))

    def probability_at(self, lead: float, positive: int, class_counts: np.ndarray) -> float:
        """Of the positive one of two classes, when its score is this far above the other's."""
        scores = np.where(np.arange(2) == positive, lead, 0.0)[None]
        unbiased = replace(self, bias=np.zeros(2))
        return unbiased.predict_proba(lambda rows: scores, scores, class_counts)[0, positive].item()

    def least_lead(self, point: OperatingPoint, class_counts: np.ndarray) -> float:
        """The least lead at which the positive class reaches the threshold, found by bisection."""
        low, high = -_FAR_LEAD, _FAR_LEAD
        while low < (middle := (low + high) / 2) < high:
            reaches = self.probability_at(middle, point.positive, class_counts) >= point.threshold
            low, high = (low, middle) if reaches else (middle, high)
        return high


@dataclass(frozen=True, eq=False)
class Delegated:
    """The rules only describe a tree or an ensemble, and that `model` decides."""

    model: Predictor

    def predict(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        return self.model.predict(rows)

    def predict_proba(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(rows)


Voting = Plurality | Softmax | Delegated
PLURALITY = Plurality()
