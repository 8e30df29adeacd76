"""A deterministic local search for the best card within a budget of rules and of conditions.

One card is grown by forward selection, and another is thinned out from the teacher's rules. Then each rule
in turn is taken out, the rest are refitted, and a beam search proposes rules for its place. A proposal that
overdraws the budget pushes the weakest other conditions out, and one that leaves some over lets a rule in.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from selearn.learners.scorecard.drafts import Draft, Tests, shortened
from selearn.learners.scorecard.objective import FORBIDDEN, Card, Objective

_LEAST_GAIN = 1e-6  # of the loss per row; less is rounding


class Budget(NamedTuple):
    rules: float
    conditions: float


class Search:
    def __init__(self, objective: Objective, budget: Budget, kept: Sequence[Draft]) -> None:
        self.objective, self.budget, self.kept = objective, budget, kept
        self.settings, self.candidates = objective.settings, objective.candidates
        self.turn = 0  # picks the further starting points, so that each exchange tries other ones

    def best(self, pool: Sequence[Draft]) -> Card:
        """Start once from the kept rules alone and once from the pool, and go on with the better."""
        if len(self.kept) == self.budget.rules:
            return self.objective.fitted(self.kept)
        starts = [self.objective.fitted(self.kept), self._thinned(pool)]
        cards = [self._swept(card) for card in starts if card.value < FORBIDDEN or card is starts[0]]
        card, n_idle = min(cards, key=lambda each: each.value), 0
        for _ in range(min(self.settings.max_sweeps, self.settings.max_exchanges // (1 + len(card.drafts)))):
            before, card = card.value, self._swept(card)
            n_idle = n_idle + 1 if card.value > before - self.objective.condition_cost / 4 else 0
            if n_idle == 2:
                break
        return self._flipped(card)

    def _thinned(self, pool: Sequence[Draft]) -> Card:
        """Backward elimination. It finds rules that only gain together, which forward selection misses."""
        card = self.objective.fitted(list(dict.fromkeys([*self.kept, *pool])))
        while costs := self._removal_costs(card):
            excess = max(len(card.drafts) / self.budget.rules, card.cost / self.budget.conditions)
            by_condition = card.cost / self.budget.conditions == excess
            price = self.objective.condition_cost
            worth = {
                draft: cost / draft.cost - price if by_condition else cost - price * draft.cost
                for draft, cost in costs.items()
            }
            order = sorted(worth, key=worth.__getitem__)
            if excess <= 1 and worth[order[0]] > 0:
                break
            dropped = order[: max(1, len(order) // 8)]
            card = self.objective.fitted([draft for draft in card.drafts if draft not in dropped], card)
        return card

    def _swept(self, card: Card) -> Card:
        card = self._filled(card)
        for draft in reversed(card.drafts[len(self.kept) :]):
            if draft in card.drafts:
                card = self._exchanged(card, draft)
        return card

    def _filled(self, card: Card) -> Card:
        """Add rules while the budget allows and they are worth their conditions."""
        while len(card.drafts) < self.budget.rules and (room := self.budget.conditions - card.cost) > 0:
            proposals = self._proposals(card, None, room)
            # Where conditions are what runs out, the best rule is the one that gains most for each.
            is_tight = room < self.settings.max_length * (self.budget.rules - len(card.drafts)) / 2
            price = self.objective.condition_cost
            worth = {
                draft: gain / draft.cost if is_tight else gain - price * draft.cost
                for draft, gain in proposals.items()
            }
            for grown in self._verified(worth, card, card.drafts):
                if grown.value < card.value - _LEAST_GAIN:
                    card = grown
                    break
            else:
                break
        return card

    def _exchanged(self, card: Card, old: Draft) -> Card:
        """The card with the best replacement for this rule, which may be itself or none."""
        rest = self.objective.fitted([draft for draft in card.drafts if draft != old], card)
        room, price = self.budget.conditions - rest.cost, self.objective.condition_cost
        removable = self._removal_costs(rest)
        longest = min(room + 2, room + sum(draft.cost for draft in removable))
        proposals = self._proposals(rest, old, longest)
        if card.cost >= self.budget.conditions:
            price = max(price, min((cost / draft.cost for draft, cost in removable.items()), default=0.0))
        worth = {draft: gain - price * draft.cost for draft, gain in proposals.items()}
        best = min(card, rest, key=lambda each: each.value)
        for tried in self._verified(worth, rest, card.drafts):
            spare = card.cost - tried.cost if card.cost >= self.budget.conditions else 0
            if tried.value - 1.5 * max(spare, 0) * price < best.value:
                tried = self._filled(tried) if spare > 0 else self._shrunk(tried, best.value)
                if tried.cost <= self.budget.conditions and tried.value < best.value - _LEAST_GAIN:
                    best = tried
        return best

    def _verified(self, worth: dict[Draft, float], rest: Card, known: list[Draft]) -> Iterator[Card]:
        """`rest` refitted with each of the few best proposals that are allowed and not yet `known`."""
        n_found, seen = 0, set(known)
        for label, tests in sorted(worth, key=worth.__getitem__, reverse=True):
            draft = Draft(label, self.candidates.tidied(tests))
            if draft.tests and draft not in seen:
                seen.add(draft)
                if (card := self.objective.fitted([*rest.drafts, draft], rest)).value < FORBIDDEN:
                    yield card
                    if (n_found := n_found + 1) == self.settings.n_verified:
                        return

    def _flipped(self, card: Card) -> Card:
        """Turn rules of one condition round to name the exception, so that the base is the usual row."""
        for i, (label, tests) in list(enumerate(card.drafts))[len(self.kept) :]:
            if len(tests) == 1 and 2 * self.candidates.support(tests) > len(self.candidates.table):
                opposite = Draft(label, self.candidates.tidied((self.candidates.opposite(tests[0]),)))
                if opposite.tests and opposite not in card.drafts:
                    tried = self.objective.fitted([*card.drafts[:i], opposite, *card.drafts[i + 1 :]], card)
                    card = tried if tried.value < card.value + self.objective.condition_cost else card
        return card

    def _removal_costs(self, card: Card) -> dict[Draft, float]:
        """The rise in loss from dropping each rule that may go, by the Wald statistic.

        For the weight v and the Hessian H it is v[r]² / (2 * inv(H)[r, r]), which lets the others adjust.
        """
        variances = np.linalg.inv(card.solution.hessian).diagonal()[card.n_bases :]
        costs = (card.weights**2 / variances / 2).tolist()
        return dict(list(zip(card.drafts, costs, strict=True))[len(self.kept) :])

    def _shrunk(self, card: Card, to_beat: float) -> Card:
        """Drop the weakest rule or condition until the card is within the budget, or has lost."""
        while card.cost > self.budget.conditions and card.value < to_beat:
            excess, costs = card.cost - self.budget.conditions, self._removal_costs(card)
            weakest = min(costs, key=lambda draft: costs[draft] / min(draft.cost, excess))
            options = [[draft for draft in card.drafts if draft != weakest]]
            if shorter := self._cheapest_shortening(card):
                options.append([shorter[1] if draft == shorter[0] else draft for draft in card.drafts])
            card = min((self.objective.fitted(each, card) for each in options), key=lambda each: each.value)
        return card

    def _cheapest_shortening(self, card: Card) -> tuple[Draft, Draft] | None:
        """The rule, and the same with one test less, whose points then reach the fewest further rows."""
        changes = {}
        cover, weights = self.candidates.cover, self.objective.row_weights
        for draft, weight in list(zip(card.drafts, card.weights.tolist(), strict=True))[len(self.kept) :]:
            if len(draft.tests) > 1:
                own = weights @ cover(draft.tests)
                for tests in shortened(draft.tests):
                    shorter = Draft(draft.label, self.candidates.tidied(tests))
                    if shorter.tests and shorter not in card.drafts:
                        changes[draft, shorter] = weight**2 * own * (1 - own / (weights @ cover(tests)))
        return min(changes, key=changes.__getitem__, default=None)

    def _proposals(self, card: Card, old: Draft | None, longest: float) -> dict[Draft, float]:
        """Rules to add to the card, with the gain that each promises."""
        self.turn += 1
        by_need = self.objective.labels_by_need(card)
        labels = [by_need[self.turn % len(by_need)], *by_need]
        labels = list(dict.fromkeys(labels if old is None else [old.label, *labels]))
        proposals: dict[Draft, float] = {}
        for label in labels[: self.settings.n_classes_tried]:
            stems = [old.tests, *shortened(old.tests)] if old is not None and label == old.label else []
            gains = self._beam_search(card, label, stems, int(min(longest, self.settings.max_length)))
            proposals |= {Draft(label, tests): gain for tests, gain in gains.items() if tests and gain > 0}
        return proposals

    def _beam_search(self, card: Card, label: int, stems: list[Tests], longest: int) -> dict[Tests, float]:
        """Extend the stems, and the best few rules of each length, while longer rules gain more."""
        derivatives, width = self.objective.derivatives(card, label), self.settings.beam_width
        gains = {
            tests: gain
            for gain, tests in self.candidates.extensions((), derivatives, 40 if longest > 1 else 4)
        }
        others = [part for draft in card.drafts for part in (draft.tests, *shortened(draft.tests)) if part]
        for pool in (others, list(gains)[1:]):
            n_stems = min(self.settings.n_stems, len(pool))
            stems = stems + [pool[(self.turn * n_stems + i) % len(pool)] for i in range(n_stems)]
        best_by_length: dict[int, float] = defaultdict(float)
        for length in range(1, longest):
            level = sorted(
                (tests for tests in gains if len(tests) == length), key=gains.__getitem__, reverse=True
            )
            best_by_length[length] = gains[level[0]] if level else -math.inf
            if (
                length > 2
                and best_by_length[length] < best_by_length[length - 1] + self.objective.condition_cost
            ):
                level = []
            for stem in dict.fromkeys(level[:width] + [tests for tests in stems if len(tests) == length]):
                gains |= {tests: gain for gain, tests in self.candidates.extensions(stem, derivatives, width)}
        return gains
