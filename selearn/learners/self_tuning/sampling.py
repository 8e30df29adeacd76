"""The sampled part: rules weighted by how often they occur in explanations of a class as their union.

An explanation R is a few rules, and says that a row is in the class exactly if it meets one of them. If each
label is wrong with the probability e, then up to a constant

    log P(R | labels) = log((1 - e) / e) * (rows of the class covered - other rows covered) + log P(R).

kernels/unions.py draws R by Markov chain Monte Carlo, and learns e and the rules' usual length as it goes.
A rule's weight is the share of the draws that hold it. So a row's score is the expected number of rules that
it meets, which stacking turns into log odds. Compare the Bayesian rule sets of Wang and others (2017).
"""

from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from selearn.kernels.score_trees import NO_THRESHOLD, TEST, ScoreTrees, fill_test_masks
from selearn.kernels.unions import BLOCK, JUMPS, NO_CONDITION, Chain, Evidence, sample_unions
from selearn.learners.self_tuning.fit_context import FitContext, Part, Stream
from selearn.learners.self_tuning.hyperparameters import SamplerSettings
from selearn.learners.thresholds import quantile_ends
from selearn.models.conditions import bitset, starts_of

Rules = tuple[np.ndarray, np.ndarray]  # distinct rules padded with NO_CONDITION, and how often each occurs


class _BinCondition(NamedTuple):
    """The first three are fields of a TEST."""

    column: int
    last: int
    threshold: int
    accepted: np.ndarray  # for each entry of the test's branches, whether its rows meet the condition


class BinConditions:
    """Condition i is a node's test, and the entries of its branches that lead on. Negations come last.

    They are kept as tests of `ScoreTrees`, on bins and not on values, because that is what the rules become.
    """

    def __init__(self, context: FitContext, settings: SamplerSettings) -> None:
        self.context = context
        plain: list[_BinCondition] = []
        negated: list[_BinCondition] = []
        for column, bins in enumerate(context.bins):
            counts = np.bincount(bins, minlength=context.binning.n_bins[column])
            if context.schema.is_numeric[column]:
                plain += _numeric_conditions(column, counts, settings)
            else:
                equal, unequal = _category_conditions(column, counts, settings)
                plain += equal
                negated += unequal
        leaf = _BinCondition(0, 0, NO_THRESHOLD, np.zeros(1, bool))  # last, so that it is NO_CONDITION's
        listed = [*plain, *negated, leaf]
        self.n_plain = len(plain)
        self.tests = np.array([(0, each.column, each.last, each.threshold) for each in listed], TEST)
        self.accepted_by = [each.accepted for each in listed]
        self.accepted = np.concatenate(self.accepted_by)
        self.starts = starts_of(np.array([len(accepted) for accepted in self.accepted_by]))
        self.tests["first"] = self.starts[:-1]
        self.masks = np.zeros((len(listed), -(-len(context.labels) // 64)), np.uint64)
        fill_test_masks(self.tests, self.accepted, context.bins, self.masks)
        self.masks[NO_CONDITION] = bitset(np.ones(len(context.labels), bool))

    def __len__(self) -> int:
        return len(self.tests) - 1

    def covers(self, rules: np.ndarray) -> np.ndarray:
        """A bitset of rows for each rule, whose conditions are padded with NO_CONDITION."""
        return reduce(np.bitwise_and, (self.masks[conditions] for conditions in rules.T))

    def as_trees(self, rules: np.ndarray, weights: np.ndarray, label: int) -> ScoreTrees:
        """A tree for each rule, whose last node alone has a score: the rule's weight, for `label`."""
        padded = np.column_stack([rules, np.full(len(rules), NO_CONDITION)])
        padded = -np.sort(-padded, axis=1)  # the padding goes last
        lengths = (padded != NO_CONDITION).sum(axis=1)
        is_node = np.arange(padded.shape[1]) <= lengths[:, None]
        conditions, (tree, node) = padded[is_node] % len(self.tests), np.nonzero(is_node)
        entry_starts = starts_of(np.diff(self.starts)[conditions])
        accepted = np.concatenate(
            [self.accepted[:0], *(self.accepted_by[each] for each in conditions.tolist())]
        )
        node_starts = starts_of(lengths + 1)
        tests, branch_starts = self.tests[conditions], entry_starts[node_starts]
        tests["first"] = entry_starts[:-1] - branch_starts[tree]
        branches = (node.repeat(np.diff(entry_starts)) + accepted).astype(np.uint16)
        blocks, ends = self.context.class_blocks, node_starts[1:] - 1
        classes = blocks[label // blocks.shape[1] % len(blocks)]
        scores = np.zeros((len(node), len(classes)), np.float32)
        scores[ends] = np.outer(weights, self.context.vote_for(label)[classes])
        is_of_class = self.context.labels == classes[:, None]
        counts, covers = np.zeros((len(node), len(classes) + 1), np.int32), self.covers(rules)
        for output, rows in enumerate([*is_of_class, ~is_of_class.any(axis=0)]):
            counts[ends, output] = np.bitwise_count(covers & bitset(rows)).sum(axis=1)
        classes = np.tile(classes, (len(rules), 1))
        return ScoreTrees(node_starts, branch_starts, lengths, classes, tests, branches, scores, counts)


def _numeric_conditions(column: int, counts: np.ndarray, settings: SamplerSettings) -> list[_BinCondition]:
    """Each side of each cut, and missing and present where both occur. `counts` are by bin."""
    missing, low, high = np.eye(3, dtype=bool)
    cuts = _cuts(counts, settings.n_thresholds)
    found = [_BinCondition(column, 1, cut, side) for cut in cuts for side in (low, high)]
    if 0 < counts[0] < counts.sum():
        found += [_BinCondition(column, 1, len(counts) - 1, side) for side in (missing, low)]
    return found


def _category_conditions(
    column: int, counts: np.ndarray, settings: SamplerSettings
) -> tuple[list[_BinCondition], list[_BinCondition]]:
    """`=` for the commonest categories, and `!=` for those worth excluding. Bin 0 is for unseen ones."""
    if len(counts) <= 2:
        return [], []
    last = min(len(counts) - 1, settings.max_categories + 1)  # this entry also stands for any rarer bins
    entries, equal, unequal = np.eye(last + 1, dtype=bool), [], []
    for b in range(1, min(len(counts), settings.max_categories + 1)):
        equal.append(_BinCondition(column, last, NO_THRESHOLD, entries[b]))
        if len(counts) > 3 and counts[b] >= settings.common_share * counts.sum():
            unequal.append(_BinCondition(column, last, NO_THRESHOLD, ~entries[b] & ~entries[0]))
    return equal, unequal


def _cuts(counts: np.ndarray, most: int) -> list[int]:
    """The bins that end about equal shares of the rows."""
    if len(counts) - 2 <= most:
        return list(range(1, len(counts) - 1))
    ends = quantile_ends(counts[1:], most + 1) + 1  # bin 0 is for missing numbers
    return np.unique(ends.clip(max=len(counts) - 2)).tolist()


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
