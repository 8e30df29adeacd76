"""Rules weighted by how often they occur in sampled explanations of one class as a union of a few rules."""

import numpy as np

from selearn.kernels.boosting import NO_CONDITION
from selearn.kernels.unions import BLOCK, JUMPS, Chain, Evidence, sample_unions
from selearn.learners.self_tuning.fit_context import N_FOLDS, FitContext, Part
from selearn.models.conditions import bitset
from selearn.models.rules import RuleSet, join_rules

_MOST_RULES = 48  # in one explanation
_MOST_SAMPLES = 40  # from one chain in one call
_MOST_WORDS = 40  # a union this small is plain from 2,560 rows
# Few rules are as short as one or two conditions, since a few of those would cover everything.
_LENGTH_PRIOR = np.array([0, 0.03, 0.15, 0.3, 0.45, 0.45, 0.45, 0.3, 0.3])


class UnionSampler:
    """A chain for each inner fold. Each call goes on from where the last one stopped."""

    def __init__(self, context: FitContext, label: int, n_conditions: int) -> None:
        """It draws from the study's first `n_conditions`."""
        self.context, self.label = context, label
        self.order = np.append(context.random.permutation(n_conditions), NO_CONDITION)
        masks = np.ascontiguousarray(context.masks[self.order, :_MOST_WORDS])
        inside = bitset(context.table.labels == label)[:_MOST_WORDS]
        column = np.append(context.conditions["column"], np.int32(-1))[self.order]
        n_slots = min(len(_LENGTH_PRIOR) - 1, context.bounds.max_length, len(context.splits.of_column) - 1)
        self.evidence = Evidence(masks, column, inside, masks[-1] & ~inside, _LENGTH_PRIOR[: n_slots + 1])
        self.chains = [self._new_chain(n_slots, len(inside)) for _ in range(N_FOLDS)]

    def _new_chain(self, n_slots: int, n_words: int) -> Chain:
        return Chain(
            rules=np.full((_MOST_RULES, n_slots), NO_CONDITION, np.int32),
            covers=np.zeros((_MOST_RULES, n_words), np.uint64),
            progress=np.zeros(2, np.int64),
            random=self.context.new_seed(),
            lengths=np.empty(n_slots + 1),
            open_rows=np.empty((4, n_words), np.uint64),
            chances=np.empty(BLOCK + 1),
        )

    def cross_validated(self, n_sweeps: int) -> Part:
        context, found = self.context, []
        votes = np.zeros((context.n_classes, context.n_judged))
        for fold, chain in enumerate(self.chains):
            training = bitset(context.fold != fold)[:_MOST_WORDS]
            inside, outside = self.evidence.inside & training, self.evidence.outside & training
            found.append(
                self._sample(self.evidence._replace(inside=inside, outside=outside), chain, n_sweeps)
            )
            judged = np.flatnonzero(context.fold == fold)
            votes[:, judged] = N_FOLDS * found[-1].votes(context.rows[judged]).T
        return Part(join_rules(found), votes)

    def on_all_rows(self, n_sweeps: int) -> RuleSet:
        """After this the chains have seen every row, and can judge none."""
        return join_rules([self._sample(self.evidence, chain, n_sweeps) for chain in self.chains])

    def _sample(self, evidence: Evidence, chain: Chain, n_sweeps: int) -> RuleSet:
        n_samples = min(_MOST_SAMPLES, n_sweeps // 2)
        between = n_sweeps // n_samples
        n_samples = self.context.bounds.allow(n_samples, between * JUMPS)
        samples = np.full((n_samples, *chain.rules.shape), NO_CONDITION, np.int32)
        sample_unions(evidence, chain, between, samples)
        settled = samples[n_samples // 4 :]
        members = self.order[settled[settled.max(axis=2) != NO_CONDITION]]
        weight = np.full(len(members), 1 / (N_FOLDS * max(1, len(settled))))
        return self.context.rule_set(members, np.full(len(members), self.label), weight)
