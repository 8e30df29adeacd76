"""What a card is judged by: its cross-entropy to the teacher, plus a cost for each condition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.learners.scorecard.candidates import Candidates
from selearn.learners.scorecard.drafts import Draft, required_signs
from selearn.learners.scorecard.examples import Examples
from selearn.learners.scorecard.regression import Patterns, Solution, group_rows, row_derivatives, solve
from selearn.learners.scorecard.settings import SearchSettings

FORBIDDEN = 1e3  # more than any loss per row


class Card(NamedTuple):
    """Rules with real weights."""

    drafts: list[Draft]
    solution: Solution
    value: float  # the less the better

    @property
    def cost(self) -> int:
        return sum(draft.cost for draft in self.drafts)

    @property
    def n_bases(self) -> int:
        return len(self.solution.weights) - len(self.drafts)

    @property
    def weights(self) -> np.ndarray:
        return self.solution.weights[self.n_bases :]


class Objective:
    def __init__(
        self, table: Table, examples: Examples, positive: int | None, directions: np.ndarray,
        min_support: int, settings: SearchSettings,
    ) -> None:  # fmt: skip
        """`directions` are those of the positive class."""
        self.examples, self.settings = examples, settings
        teacher = examples.probabilities
        self.labels = list(range(len(teacher))) if positive is None else [positive]
        shares = teacher @ examples.weights + 1e-12
        self.is_rare = shares < settings.rare_share * shares.max()
        sharpened = (teacher + 1e-12) * np.exp(settings.sharpening * teacher)
        sharpened /= sharpened.sum(axis=0)
        self.targets = sharpened * examples.weights
        self.targets /= self.targets.sum()
        self.row_weights, shares = self.targets.sum(axis=0), self.targets.sum(axis=1)
        entropy = -self.targets * np.log(self.targets / (self.row_weights + 1e-300) + 1e-300)
        self.explained = float(-shares @ np.log(shares) - entropy.sum())
        # However little the teacher explains, a condition must be worth a fraction of one training row.
        self.condition_cost = max(
            settings.condition_cost * self.explained,
            settings.least_condition_cost * settings.row_share(len(table)),
        )
        fine_cut_cost = settings.fine_cut_cost * self.explained
        self.candidates = Candidates(table, examples, directions, min_support, fine_cut_cost, settings)

    def fitted(self, drafts: Sequence[Draft], near: Card | None = None) -> Card:
        """These rules with their best weights, starting from those that they have in `near`."""
        candidates, n_bases = self.candidates, len(self.labels)
        start = np.zeros(n_bases + len(drafts))
        if near is not None:
            known = dict(zip(near.drafts, near.weights.tolist(), strict=True))
            start[:] = *near.solution.weights[:n_bases], *(known.get(draft, 0.0) for draft in drafts)
        signs = [0] * n_bases + [sum(required_signs(draft.tests, candidates.directions)) for draft in drafts]
        solution = solve(self.patterns(drafts, self.targets), start, np.array(signs), self.settings.ridge)
        costs = sum(self.condition_cost + candidates.cost(test) for draft in drafts for test in draft.tests)
        penalty = self.penalty(solution.probabilities[:, solution.patterns.of_row[-1]])
        return Card(list(drafts), solution, solution.loss + costs + penalty)

    def patterns(self, drafts: Sequence[Draft], targets: np.ndarray) -> Patterns:
        labels = np.array(self.labels + [draft.label for draft in drafts])
        return group_rows([self.candidates.cover(draft.tests) for draft in drafts], labels, targets)

    def penalty(self, empty_row_scores: np.ndarray) -> float:
        """A row with no known value must not get a rare class."""
        return FORBIDDEN * (empty_row_scores[self.is_rare] > empty_row_scores[~self.is_rare].max()).any()

    def derivatives(self, card: Card, label: int) -> np.ndarray:
        return row_derivatives(card.solution, label, self.targets, self.row_weights, self.examples.n_real)

    def labels_by_need(self, card: Card) -> list[int]:
        """The classes that rules can score for, first those that the card imitates worst."""
        if len(self.labels) == 1:
            return self.labels
        predicted = card.solution.probabilities.take(card.solution.patterns.of_row, axis=1) * self.row_weights
        return np.argsort(
            -((np.sqrt(predicted) - np.sqrt(self.targets)) ** 2).sum(axis=1), kind="stable"
        ).tolist()
