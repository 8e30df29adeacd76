"""The sampled part: rules weighted by how often they occur in explanations of a class as their union."""

from collections.abc import Callable
from itertools import product

import numpy as np

from selearn.kernels.unions import BLOCK, JUMPS, NO_CONDITION, Chain, Evidence, sample_unions
from selearn.learners.self_tuning.bin_conditions import BinConditions
from selearn.learners.self_tuning.fit_context import FitContext, Part, Stream
from selearn.learners.self_tuning.hyperparameters import SamplerSettings
from selearn.models.conditions import bitset

Rules = tuple[np.ndarray, np.ndarray]  # distinct rules padded with NO_CONDITION, and how often each occurs


def sampled_parts(
    context: FitContext, settings: SamplerSettings, shares_of: Callable[[list[np.ndarray]], np.ndarray]
) -> list[Part]:
    """MCMC is slow. Run each chain briefly, and continue those that get enough of the stacking weight.

    `shares_of` gives the share of that weight for each of these held-out scores, beside the other parts'.
    """
    conditions = BinConditions(context, settings)
    # With and without negations, which some targets need and which slow the chains on the others.
    kinds = product(sorted({conditions.n_plain, len(conditions)} - {0}), range(context.n_classes))
    samplers = [UnionSampler(conditions, settings, label, size) for size, label in kinds]
    for n_sweeps in (settings.trial_sweeps * len(samplers), settings.validated_sweeps):
        for sampler in samplers:
            sampler.validate(n_sweeps // len(samplers))
        shares = shares_of([sampler.scores for sampler in samplers]) if samplers else np.empty(0)
        samplers = [
            sampler
            for sampler, share in zip(samplers, shares, strict=True)
            if share >= settings.promising_share
        ]
    return [sampler.finish(settings.final_sweeps // len(samplers)) for sampler in samplers]


class UnionSampler:
    """A chain for each member. Each run goes on from where the last one stopped."""

    def __init__(
        self, conditions: BinConditions, settings: SamplerSettings, label: int, n_conditions: int
    ) -> None:
        """It explains the class `label` with the first `n_conditions`."""
        self.conditions, self.settings, self.label = conditions, settings, label
        self.context = context = conditions.context
        random, n_words = context.random(Stream.SAMPLER, label, n_conditions), settings.max_rows // 64
        self.order = np.append(random.permutation(n_conditions), NO_CONDITION)
        masks = np.ascontiguousarray(conditions.masks[self.order, :n_words])
        inside = bitset(context.labels == label)[:n_words]
        column = np.append(conditions.tests["column"][self.order[:-1]].astype(np.int32), np.int32(-1))
        n_slots = min(len(settings.length_prior) - 1, len(np.unique(column)) - 1)
        length_prior = np.array(settings.length_prior[: n_slots + 1])
        self.evidence = Evidence(masks, column, inside, masks[-1] & ~inside, length_prior)
        self.chains = [
            Chain(
                rules=np.full((settings.max_rules, n_slots), NO_CONDITION, np.int32),
                covers=np.zeros((settings.max_rules, len(inside)), np.uint64),
                progress=np.zeros(2, np.int64),
                random=random.integers(2**63, size=1, dtype=np.uint64),
                lengths=np.empty(n_slots + 1),
                open_rows=np.empty((4, len(inside)), np.uint64),
                chances=np.empty(BLOCK + 1),
            )
            for _ in context.members
        ]
        self.found: list[Rules] = [(np.empty((0, n_slots), np.int64), np.empty(0))] * len(self.chains)
        self.scores = np.zeros((context.n_classes, len(context.validated)))

    def validate(self, n_sweeps: int) -> None:
        """Run each chain without its fold, and score that fold."""
        context, evidence = self.context, self.evidence
        training = [bitset(context.fold != member)[: len(evidence.inside)] for member in context.members]
        self._run(
            [
                evidence._replace(inside=evidence.inside & rows, outside=evidence.outside & rows)
                for rows in training
            ],
            n_sweeps,
        )
        votes = []
        for (rules, shares), rows in zip(self.found, context.held_out, strict=True):
            covers = self.conditions.covers(rules).view(np.uint8)
            votes.append(shares @ (covers[:, rows >> 3] >> (rows & 7).astype(np.uint8) & 1))
        self.scores = np.outer(context.vote_for(self.label), np.concatenate(votes))

    def finish(self, n_sweeps: int) -> Part:
        """Run the chains on all rows, after which they can score no fold."""
        self._run([self.evidence] * len(self.chains), n_sweeps)
        rules, shares = _distinct(*map(np.concatenate, zip(*self.found, strict=True)))
        return Part(self.conditions.as_trees(rules, shares / len(self.chains), self.label), self.scores)

    def _run(self, evidence: list[Evidence], n_sweeps: int) -> None:
        wanted = min(self.settings.max_samples, max(1, n_sweeps // 2))
        between = max(1, n_sweeps // wanted)
        n_samples = self.context.budget.allow(wanted, between * JUMPS * len(self.chains))

        def run(evidence: Evidence, chain: Chain) -> Rules:
            samples = np.full((n_samples, *chain.rules.shape), NO_CONDITION, np.int32)
            sample_unions(evidence, chain, between, samples)
            settled = samples[n_samples // 4 :]
            rules = self.order[settled[settled.max(axis=2) != NO_CONDITION]]
            return _distinct(rules, np.full(len(rules), 1 / len(settled)))

        if n_samples:
            self.found = list(self.context.for_each(run, evidence, self.chains))


def _distinct(rules: np.ndarray, shares: np.ndarray) -> Rules:
    rules = np.sort(rules, axis=1)
    as_bytes = rules.view(f"V{rules.shape[1] * rules.itemsize}").ravel()
    _, first, position = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rules[first], np.bincount(position, shares, len(first))
