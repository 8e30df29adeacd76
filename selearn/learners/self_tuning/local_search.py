"""A local search for a given number of weighted rules that fit given class probabilities."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selearn.kernels.softmax import sum_within
from selearn.learners.self_tuning.hyperparameters import DistillationSettings
from selearn.learners.self_tuning.weights import Regression
from selearn.models.category_sets import starts_of
from selearn.models.rules import RuleSet


class Draft(NamedTuple):
    label: int
    members: tuple[int, ...]  # sorted
    weight: float


class Fit(NamedTuple):
    drafts: list[Draft]
    rules: RuleSet
    shares: np.ndarray  # P[class, row]
    loss: float


class LocalSearch:
    """Every rule is made of the pool's conditions, so that one set of masks serves them all."""

    def __init__(
        self,
        pool: RuleSet,
        rows: np.ndarray,
        targets: np.ndarray,
        random: np.random.Generator,
        settings: DistillationSettings,
    ) -> None:
        self.pool, self.targets, self.random, self.settings = pool, targets, random, settings
        self.masks = pool.masks(rows)
        self.regression, self.cost = Regression(self.masks, targets), settings.condition_cost * len(rows)
        members = np.split(pool.members, pool.starts[1:-1])
        self.drafts = [
            Draft(label, tuple(sorted(some.tolist())), weight)
            for label, some, weight in zip(
                pool.prediction.tolist(), members, pool.weight.tolist(), strict=True
            )
        ]
        self.of_class = {
            label: np.flatnonzero(pool.prediction == label) for label in np.unique(pool.prediction)
        }
        self.covers = {label: pool.covers(self.masks, some) for label, some in self.of_class.items()}

    def best(self, max_rules: int) -> RuleSet:
        """Thin the pool out, then try to replace each rule in turn. Many rules need, and get, fewer tries."""
        fit = self._fit(self.drafts, self.pool, 4)
        while len(fit.drafts) > max_rules:
            share = np.bitwise_count(fit.rules.covers(self.masks)).sum(axis=1) / self.targets.shape[1]
            order = np.argsort(-(fit.rules.weight**2) * share * (1 - share), kind="stable")
            fit = self._fit(
                [fit.drafts[i] for i in order[: max(max_rules, len(order) * 3 // 4)]], fit.rules, 4
            )
        fit = self._fit(fit.drafts, fit.rules, 10)
        for trial in range(min(self.settings.passes * max_rules, 2000 // max_rules)):
            fit = self._replaced(fit, -1 - trial % len(fit.drafts))
        return fit.rules

    def _fit(self, drafts: list[Draft], last: RuleSet, n_sweeps: int) -> Fit:
        uncounted = np.zeros(len(drafts), np.int64)
        rules = replace(
            last,
            starts=starts_of(np.array([len(draft.members) for draft in drafts])),
            members=np.array([member for draft in drafts for member in draft.members], np.int32),
            prediction=np.array([draft.label for draft in drafts], np.int32),
            weight=np.array([draft.weight for draft in drafts], np.float64),
            support=uncounted,
            correct=uncounted,
        )
        rules, shares = self.regression.refit(rules, self.settings.ridge, n_sweeps)
        penalty = self.cost * len(rules.members) + self.settings.ridge * (rules.weight @ rules.weight) / 2
        drafts = [draft._replace(weight=weight) for draft, weight in zip(drafts, rules.weight, strict=True)]
        return Fit(drafts, rules, shares, penalty - np.vdot(self.targets, np.log(shares + 1e-12)))

    def _replaced(self, fit: Fit, position: int) -> Fit:
        """Climb from the old rule, from two of the pool and from no condition, and keep the best fit."""
        position %= len(fit.drafts)
        old = fit.drafts[position]
        rest = self._fit(fit.drafts[:position] + fit.drafts[position + 1 :], fit.rules, 3)
        derivatives = np.stack([self.targets - rest.shares, rest.shares * (1 - rest.shares)], axis=2)
        gains = np.empty(len(self.pool))
        for label, some in self.of_class.items():
            gains[some] = self._gains(self.masks[-1], self.covers[label], derivatives[label])[0]
        leading = np.argsort(-gains, kind="stable")[:30]
        first, other = self.drafts[leading[0]], self.drafts[self.random.choice(leading)]
        seen = {old[:2]}
        for start in (old, first, other, other._replace(members=())):
            new = self._climb(start, derivatives[start.label])
            if new.members and new[:2] not in seen:
                seen.add(new[:2])
                drafts = [*rest.drafts[:position], new, *rest.drafts[position:]]
                fit = min(fit, self._fit(drafts, rest.rules, 6), key=lambda tried: tried.loss)
        return self._fit(fit.drafts, fit.rules, 2)

    def _climb(self, draft: Draft, derivatives: np.ndarray) -> Draft:
        """Add, drop or exchange one condition at a time, while that raises the gain."""
        best_gain, n_conditions = 0.0, len(self.pool.conditions)
        for _ in range(8):
            before = draft.members
            stems = [before[:i] + before[i + 1 :] for i in range(len(before))]
            for stem in stems + [before] * (len(before) < self.settings.max_length):
                gains, weights = self._gains(
                    np.bitwise_and.reduce(self.masks[[*stem, -1]]), self.masks, derivatives
                )
                gains -= self.cost * len(stem)
                gains[:n_conditions] -= self.cost  # the last mask adds no condition
                best = int(gains.argmax())
                if gains[best] > best_gain + 1e-6:
                    members = tuple(sorted({*stem, best} - {n_conditions}))
                    best_gain, draft = gains[best], Draft(draft.label, members, weights[best])
            if draft.members == before:
                break
        return draft

    def _gains(
        self, cover: np.ndarray, masks: np.ndarray, derivatives: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The fall in loss from a vote on each mask's covered rows, with the bias refitted; its weight."""
        sums = np.empty((2, len(masks)))
        sum_within(cover, masks, derivatives, sums)
        all_gradient, all_hessian = np.ones(len(derivatives)) @ derivatives
        share = sums[1] / (all_hessian + 1e-9)
        gradient, hessian = sums[0] - share * all_gradient, sums[1] * (1 - share) + self.settings.ridge
        weights = np.clip(gradient / hessian, 0, self.settings.max_weight)
        return weights * (gradient - weights * hessian / 2), weights
