"""Single conditions on binned columns, and conjunctions of them as trees with one path."""

from functools import reduce

import numpy as np

from selearn.kernels.score_trees import NO_THRESHOLD, TEST, ScoreTrees, fill_test_masks
from selearn.kernels.unions import NO_CONDITION
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.learners.self_tuning.hyperparameters import SamplerSettings
from selearn.models.category_sets import starts_of
from selearn.models.conditions import bitset


class BinConditions:
    """Condition i is a node's test, and the entries of its branches that lead on. Negations come last."""

    def __init__(self, context: FitContext, settings: SamplerSettings) -> None:
        self.context = context
        plain: list[tuple[int, int, int, np.ndarray]] = []  # column, last, threshold, and what it accepts
        negated, sides = [], np.eye(3, dtype=bool)
        for column, bins in enumerate(context.bins):
            counts = np.bincount(bins, minlength=context.binning.n_bins[column])
            if context.schema.is_numeric[column]:
                plain += [
                    (column, 1, cut, side)
                    for cut in _cuts(counts, settings.n_thresholds)
                    for side in sides[1:]
                ]
                plain += [
                    (column, 1, len(counts) - 1, side) for side in sides[:2] if 0 < counts[0] < len(bins)
                ]
            elif len(counts) > 2:
                n_entries = min(
                    len(counts), settings.max_categories + 2
                )  # the last stands for all the rarer bins
                entries = np.eye(n_entries, dtype=bool)
                for b in range(1, min(len(counts), settings.max_categories + 1)):
                    plain.append((column, n_entries - 1, NO_THRESHOLD, entries[b]))
                    if len(counts) > 3 and counts[b] >= settings.common_share * len(bins):
                        negated.append((column, n_entries - 1, NO_THRESHOLD, ~entries[b] & ~entries[0]))
        listed = [*plain, *negated, (0, 0, NO_THRESHOLD, np.zeros(1, bool))]  # and a leaf's, as NO_CONDITION
        self.n_plain, self.tests = len(plain), np.array([(0, *each[:3]) for each in listed], TEST)
        self.starts = starts_of(np.array([len(each[3]) for each in listed]))
        self.accepted_by = [each[3] for each in listed]
        self.accepted = np.concatenate(self.accepted_by)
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


def _cuts(counts: np.ndarray, most: int) -> list[int]:
    """The bins that end about equal shares of the rows."""
    if len(counts) - 2 <= most:
        return list(range(1, len(counts) - 1))
    filled = counts[1:].cumsum()
    return np.unique(
        filled.searchsorted(filled[-1] * np.arange(1, most + 1) / (most + 1)).clip(0, len(counts) - 3) + 1
    ).tolist()
