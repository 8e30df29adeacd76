"""Voting: how the rules that match a row settle its class and its probabilities.

Every kind starts from votes[row, class], the summed weights of the rules that count for the row. To add a
kind, derive it from `Voting`, and give it a case in storage/records.py and export/formulas.py.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

import numpy as np

from selearn.data.schema import Schema
from selearn.errors import InputError
from selearn.kernels.simd import padded
from selearn.kernels.voting import DIGITS, add_equal_votes, add_rule_votes, pick_winners
from selearn.models.conditions import bitset, in_order
from selearn.models.grammar import Rule, quoted
from selearn.models.prediction import Decision, OperatingPoint, Predictor

Votes = Callable[[np.ndarray], np.ndarray]  # from rows to votes[row, class]
_FAR_LEAD = 1e9
_BLOCK_ROWS = 4096  # the masks and votes of this many rows stay in the processor's cache


class Voters(Protocol):
    """What voting needs of a `RuleSet`, which describes each of these."""

    schema: Schema
    starts: np.ndarray
    members: np.ndarray
    prediction: np.ndarray
    weight: np.ndarray
    class_counts: np.ndarray

    @property
    def lengths(self) -> np.ndarray: ...
    @property
    def base_text(self) -> str: ...
    def __iter__(self) -> Iterator[Rule]: ...
    def masks(self, rows: np.ndarray, order: np.ndarray | None = None) -> np.ndarray: ...
    def matching(self, rows: np.ndarray) -> Iterator[np.ndarray]: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Voting(ABC):
    fallback: Predictor | None = None  # the model that answers for a row on which no rule votes
    is_additive: ClassVar[bool] = False  # whether a class's score is a bias plus its votes

    @abstractmethod
    def predict(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def predict_proba(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def how_rules_decide(self, rules: Voters) -> str: ...

    def decision(self, row: np.ndarray) -> Decision:
        """For a row on which no rule votes."""
        return Decision("the default class decides") if self.fallback is None else self.fallback.decision(row)

    def tiers(self, rules: Voters) -> np.ndarray | None:
        """A rank for each rule, if only the lowest rank among a row's matching rules votes."""
        return None

    def votes(self, rules: Voters, rows: np.ndarray) -> np.ndarray:
        """votes[row, class], counted for a block of rows at a time."""
        votes, tiers = np.empty((len(rows), len(rules.schema.classes))), self.tiers(rules)
        for start in range(0, len(rows), _BLOCK_ROWS):
            part = rows[start : start + _BLOCK_ROWS]
            masks = rules.masks(part, in_order(len(part), padded(-(-len(part) // 64))))
            votes[start : start + _BLOCK_ROWS] = _block_votes(rules, masks, tiers)[:, : len(part)].T
        return votes


@dataclass(frozen=True, eq=False, kw_only=True)
class Plurality(Voting):
    """The class with most votes wins, and probabilities are shares of the votes.

    A row without a vote goes to the `fallback`, or if there is none, gets the training class shares.
    """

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

    def how_rules_decide(self, rules: Voters) -> str:
        if self.fallback is not None:
            return (
                "Matching rules vote. With none, the decision tree answers as far as the row can follow it."
            )
        default = rules.schema.classes[rules.class_counts.argmax()]
        return f"Matching rules vote. With none, the default is {quoted(default)}."


@dataclass(frozen=True, eq=False, kw_only=True)
class ByLength(Plurality):
    """Only the shortest of the matching rules vote, or only the `longest`."""

    longest: bool

    def tiers(self, rules: Voters) -> np.ndarray:
        return -rules.lengths if self.longest else rules.lengths


@dataclass(frozen=True, eq=False, kw_only=True)
class ByFunction(Plurality):
    """A user's function gets the matching rules, and casts the only vote or returns None."""

    function: Callable[[list[Rule]], Any]

    def votes(self, rules: Voters, rows: np.ndarray) -> np.ndarray:
        classes, listed = rules.schema.classes, list(rules)
        votes = np.zeros((len(rows), len(classes)))
        for row, positions in enumerate(rules.matching(rows)):
            matching = [listed[i] for i in positions.tolist()]
            if matching and (answer := self.function(matching)) is not None:
                if not np.isscalar(answer) or answer not in classes:
                    raise InputError(f"the function returned {answer!r}, which is not a class.", "resolution")
                votes[row, classes.index(answer)] = 1
        return votes


@dataclass(frozen=True, eq=False)
class Softmax(Voting):
    """Probabilities are the softmax of bias + votes, so every row has an answer.

    The `fallback` is never asked. It is kept so that a change to another kind of voting needs no refit.
    """

    bias: np.ndarray
    is_additive = True

    def predict(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        return winners(votes_of(rows) + self.bias, class_counts)

    def predict_proba(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        scores = votes_of(rows) + self.bias
        return shares(np.exp(scores - scores.max(axis=1, keepdims=True)), winners(scores, class_counts))

    def how_rules_decide(self, rules: Voters) -> str:
        return f"{rules.base_text}. Each matching rule adds its weight to the score of its class."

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
class Delegated(Voting):
    """The rules only describe a tree or an ensemble, and that `model` decides."""

    model: Predictor

    def predict(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        return self.model.predict(rows)

    def predict_proba(self, votes_of: Votes, rows: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(rows)

    def how_rules_decide(self, rules: Voters) -> str:
        return self.model.how_rules_decide()

    def decision(self, row: np.ndarray) -> Decision:
        return self.model.decision(row)


PLURALITY = Plurality()


def voting_for(resolution: str | Callable[..., Any], fallback: Predictor | None) -> Voting:
    """The kind that a resolution criterion needs. The criteria that only weigh rules share `Plurality`."""
    if callable(resolution):
        return ByFunction(function=resolution, fallback=fallback)
    if resolution in ("most_general", "most_specific"):
        return ByLength(longest=resolution == "most_specific", fallback=fallback)
    return Plurality(fallback=fallback)


def _block_votes(rules: Voters, masks: np.ndarray, tiers: np.ndarray | None) -> np.ndarray:
    """votes[class, row]. The last mask is of the rows that still wait for a vote."""
    listed, weight = (rules.starts, rules.members, rules.prediction), rules.weight
    n_classes, n_words = len(rules.schema.classes), masks.shape[1]
    votes = np.zeros((n_classes, n_words * 64))
    if tiers is not None:
        for tier in np.unique(tiers):
            in_tier = np.where(tiers == tier, weight, 0.0)
            add_rule_votes(masks, *listed, in_tier, votes, np.empty(n_words, np.uint64))
            masks[-1] &= bitset(np.logical_not(votes.any(axis=0)))
    elif np.count_nonzero(weight != 1):
        add_rule_votes(masks, *listed, weight, votes, np.empty(n_words, np.uint64))
    else:
        add_equal_votes(masks, *listed, votes, np.zeros((n_classes, DIGITS + 1, n_words), np.uint64))
    return votes


def winners(votes: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """The class with most votes in each row. A tie goes to the commonest in training, then to the first."""
    return winners_and_silent(votes, class_counts)[0]


def winners_and_silent(votes: np.ndarray, class_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Also the rows without a vote, if there are any."""
    predicted = np.empty(len(votes), np.int64)
    n_silent = pick_winners(np.ascontiguousarray(votes, np.float64), class_counts, predicted)
    return predicted, np.flatnonzero(~votes.any(axis=1)) if n_silent else None


def shares(votes: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Votes as probabilities. A predicted class that only ties is raised by the least amount that shows."""
    totals = votes.cumsum(axis=1)[:, -1:]  # from left to right, as exports add; `sum` groups eight or more
    probabilities = np.divide(votes, totals, out=np.full(votes.shape, 1 / votes.shape[1]), where=totals > 0)
    tied = np.flatnonzero(probabilities.argmax(axis=1) != predicted)
    probabilities[tied, predicted[tied]] = np.nextafter(probabilities[tied].max(axis=1), 2)
    return probabilities
