"""What a card is judged by: its cross-entropy to the teacher, plus a cost for each condition.

The teacher is the full model, and the examples are the rows that it labels. Example i has the weight w[i],
and these sum to 1. Rule r scores for one class c[r], with the weight v[r], and each class has a base b[k].
With two classes, only the positive one has a base and rules. The card's probabilities are

    q[:, i] = softmax(b + the sum of v[r] at class c[r], over the rules that example i meets).

The teacher's are p[k, i]. The target t[k, i] is proportional to p[k, i] * exp(sharpening * p[k, i]), and sums
to 1 over k, so that getting the decisions right outweighs copying the doubts. The search minimises

    - sum over i and k of w[i] * t[k, i] * log q[k, i] + ridge * (|b|² + |v|²) / 2
    + the costs of the conditions + FORBIDDEN, if a row without any known value would get a rare class.

For given rules this is a multinomial logistic regression, which is convex. Learning from a larger model's
probabilities is distillation (Bucila, Caruana and Niculescu-Mizil, 2006; Hinton, Vinyals and Dean, 2015).
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.kernels.best_conditions import CROSS, GRADIENT, HESSIAN, LANES, REAL
from selearn.learners.newton import Expansion, maximise, softmax
from selearn.learners.scorecard.candidates import Candidates
from selearn.learners.scorecard.drafts import Draft, required_signs
from selearn.learners.scorecard.examples import Examples
from selearn.learners.scorecard.settings import SearchSettings

_MAX_NEWTON_STEPS = 25
_LONGEST_STEP = 4.0  # in log odds
_TOLERANCE = 1e-9  # of the loss per row
FORBIDDEN = 1e3  # more than any loss per row


class Patterns(NamedTuple):
    """The rows, grouped by the rules that they meet. A card has far fewer patterns than rows."""

    terms: np.ndarray  # [term, pattern]: 1 for each base, then whether each rule is met
    labels: np.ndarray  # the class that each term scores for
    targets: np.ndarray  # [class, pattern], weighted
    of_row: np.ndarray

    def scores(self, weights: np.ndarray) -> np.ndarray:
        by_class = np.zeros((len(self.targets), len(weights)))
        by_class[self.labels, np.arange(len(weights))] = weights
        return by_class @ self.terms

    def loss(self, scores: np.ndarray) -> float:
        scores = scores - scores.max(axis=0)
        return float(np.vdot(self.targets, np.log(np.exp(scores).sum(axis=0)) - scores))


class Solution(NamedTuple):
    patterns: Patterns
    weights: np.ndarray  # for each term
    probabilities: np.ndarray  # [class, pattern]
    hessian: np.ndarray
    loss: float  # with the ridge penalty


def group_rows(covers: Sequence[np.ndarray], labels: np.ndarray, targets: np.ndarray) -> Patterns:
    """`labels` starts with the classes of the bases, which have no cover."""
    n_rows = targets.shape[1]
    met = np.array(covers, bool).reshape(len(covers), n_rows)
    keys = _random_keys(len(met)) @ met
    distinct, of_row = np.unique(keys, return_inverse=True)
    example = np.empty(len(distinct), np.intp)
    example[of_row] = np.arange(n_rows)
    terms = np.concatenate([np.ones((len(labels) - len(met), len(example))), met[:, example]])
    return Patterns(terms, labels, np.array([np.bincount(of_row, each) for each in targets]), of_row)


@cache
def _random_keys(n_rules: int) -> np.ndarray:
    """Whole numbers whose sums are exact as floats, and all but surely differ for different sets of rules."""
    return np.random.default_rng(0).integers(2**53 // (n_rules + 1), size=n_rules).astype(np.float64)


def solve(patterns: Patterns, start: np.ndarray, signs: np.ndarray, ridge: float) -> Solution:
    """The weights with the least loss. One that ends up against its entry in `signs` is held at zero."""
    is_free = np.ones(len(start), bool)
    while True:
        solution = _regression(patterns, start * is_free, is_free, ridge)
        if not (is_wrong := solution.weights * signs < 0).any():
            return solution
        is_free &= ~is_wrong


def _regression(patterns: Patterns, start: np.ndarray, is_free: np.ndarray, ridge: float) -> Solution:
    """The weights that are not free stay as they start."""
    terms, labels, targets, _ = patterns
    totals, same_class = targets.sum(axis=0), labels[:, None] == labels
    observed, penalty = (terms * targets[labels]).sum(axis=1), ridge * np.eye(len(start))
    both_free, held = np.outer(is_free, is_free), penalty * ~is_free

    def expand(weights: np.ndarray) -> Expansion:
        scores = patterns.scores(weights)
        expected = terms * softmax(scores)[labels]
        weighted = expected * totals
        return Expansion(
            gradient=(observed - weighted.sum(axis=1) - ridge * weights) * is_free,
            curvature=same_class * (weighted @ terms.T) - weighted @ expected.T + penalty,
            value=-patterns.loss(scores) - ridge * (weights @ weights) / 2,
        )

    weights, value, hessian = maximise(
        expand,
        start,
        damp=lambda weights, step: step / max(1.0, np.abs(step).max() / _LONGEST_STEP),
        max_steps=_MAX_NEWTON_STEPS,
        propose=lambda weights, here: np.linalg.solve(here.curvature * both_free + held, here.gradient),
        least_decrement=_TOLERANCE,
        slack=_TOLERANCE,
    )
    assert value is not None
    return Solution(patterns, weights, softmax(patterns.scores(weights)), hessian, -value)


def row_derivatives(
    solution: Solution, label: int, targets: np.ndarray, weights: np.ndarray, n_real: int
) -> np.ndarray:
    """What `best_conditions` sums, for a new rule that scores for this class.

    Summed over the rule's rows, they are its gradient g, its curvature h, and its curvature with the card's
    own terms, c, in coordinates where their Hessian is the identity. A Newton step in all the weights then
    promises the gain g² / (2 * (h - |c|²)), as in Rao's score test.
    """
    (terms, labels, _, of_row), own = solution.patterns, solution.probabilities[label]
    cross = terms * solution.probabilities[labels] * ((labels == label)[:, None] - own)
    by_pattern = np.zeros((len(own), -(-(CROSS + len(labels)) // LANES) * LANES), np.float32)
    by_pattern[:, HESSIAN] = own * (1 - own)
    by_pattern[:, CROSS : CROSS + len(labels)] = (
        cross.T @ np.linalg.inv(np.linalg.cholesky(solution.hessian)).T
    )
    derivatives = by_pattern.take(of_row, axis=0)
    derivatives *= weights.astype(np.float32)[:, None]
    derivatives[:, GRADIENT] = targets[label] - weights * own[of_row]
    derivatives[:n_real, REAL] = 1
    return derivatives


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
