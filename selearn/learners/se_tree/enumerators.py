"""The two depth-first rule searches, which hold only their path and the rules found."""

import math
from itertools import pairwise

import numpy as np

from selearn.kernels.enumeration import (
    DEPTH,
    N_NODES,
    NARROWEST,
    Found,
    Levels,
    enumerate_rules,
    fill_excluders,
)
from selearn.kernels.significant import Walk, enumerate_significant
from selearn.kernels.simd import WORDS, padded
from selearn.learners.se_tree.search import RuleSearch, SearchSpace
from selearn.models.rules import RuleSet


class KernelRuleEnumerator(RuleSearch):
    """Finds exactly the kernel rules. The classes take turns, so that an early stop favours none."""

    def __init__(self, space: SearchSpace) -> None:
        super().__init__(space)
        bitsets = space.bitsets
        masks, starts = bitsets.masks, bitsets.class_starts.tolist()
        n_words, condition_words = masks.shape[1], len(masks) // 64 + 1
        self.excluders = np.empty((n_words * 64, condition_words), np.uint64)
        fill_excluders(masks, self.excluders, np.empty(64, np.uint64))
        column = bitsets.conditions["column"].copy()
        self.rivals = np.empty((len(column), 2), np.int64)
        self.rivals[:, 0], self.rivals[:, 1] = (
            column.searchsorted(column),
            column.searchsorted(column, "right"),
        )
        if space.table.schema.numeric_columns:
            self.rivals[space.table.schema.is_numeric[column]] = 0
        self.masks = masks.take(np.arange(n_words + starts[-2] + WORDS), axis=1, mode="wrap")
        self.found, self.n_rounds, self.classes = _make_found(), 0, []
        for label, (start, stop) in enumerate(pairwise(starts)):
            if n_own := stop - start:
                n_others = padded(n_words - n_own)
                widths = (padded(n_own), n_others, n_others, condition_words, condition_words)
                sets = [np.zeros((space.max_length + 1, width), np.uint64) for width in widths]
                levels = Levels(label, np.zeros(2, np.int64), np.empty(space.max_length, np.int32), *sets)
                self.classes.append((levels, None if widths == NARROWEST else widths))

    @property
    def nodes_explored(self) -> int:
        return sum([levels.progress.item(N_NODES) for levels, _ in self.classes])

    @property
    def finished(self) -> bool:
        return max([levels.progress.item(DEPTH) for levels, _ in self.classes]) < 0

    @property
    def n_rules(self) -> int:
        return self.found.n_rules.item()

    def advance(self, max_nodes: int) -> bool:
        space, left = self.space, max_nodes - self.nodes_explored
        given = space.bitsets, self.masks, self.excluders, self.rivals, space.min_support
        turn = max(1, space.nodes_per_call // len(self.classes))
        self.n_rounds += 1
        for levels, widths in self.classes:
            depth, before = levels.progress.tolist()
            if left > 0 and depth >= 0:
                _make_room(self.found, space.max_length)
                enumerate_rules(*given, levels, self.found, before + min(left, turn), widths)
                left -= levels.progress.item(N_NODES) - before
        return left > 0

    def rules(self) -> RuleSet:
        rules = _collect(self, self.found)
        # Class by class, however the turns fell.
        return rules if self.n_rounds == 1 else rules.take(rules.prediction.argsort(kind="stable"))


class SignificantRuleEnumerator(RuleSearch):
    def __init__(self, space: SearchSpace, level: float) -> None:
        super().__init__(space)
        masks, n_classes = space.bitsets.masks, len(space.table.schema.classes)
        sizes = np.arange(1, len(space.table) + 1)
        # A pure rule with n rows that excludes m others has the p-value (n / (n + m)) ** n.
        fewest = np.floor(sizes * np.expm1(np.minimum(-math.log(level) / sizes, 30)) * (1 - 1e-9)) + 1
        self.level, self.found = level, _make_found()
        self.walk = Walk(
            progress=np.zeros(2, np.int64),
            path=np.full(space.max_length, -1, np.int32),
            cover=np.tile(masks[-1], (space.max_length + 1, 1)),
            near=np.zeros((space.max_length + 1, masks.shape[1]), np.uint64),
            covered=np.empty(n_classes, np.int64),
            excluded=np.empty((space.max_length, n_classes), np.int64),
            hopeful=np.empty(n_classes, bool),
            fewest_excluded=np.append(0, fewest.astype(np.int64)),
        )

    @property
    def nodes_explored(self) -> int:
        return self.walk.progress.item(N_NODES)

    @property
    def finished(self) -> bool:
        return self.walk.progress.item(DEPTH) < 0

    @property
    def n_rules(self) -> int:
        return self.found.n_rules.item()

    def advance(self, max_nodes: int) -> bool:
        space = self.space
        _make_room(self.found, space.max_length)
        stop = min(max_nodes, self.nodes_explored + space.nodes_per_call)
        enumerate_significant(space.bitsets, self.level, space.min_support, self.walk, self.found, stop)
        return self.nodes_explored < max_nodes

    def rules(self) -> RuleSet:
        return _collect(self, self.found)


def _make_found(n_rules: int = 4096) -> Found:
    return Found(
        n_rules=np.zeros(1, np.int64),
        starts=np.zeros(n_rules + 1, np.int64),
        members=np.empty(8 * n_rules, np.int32),
        support=np.empty(n_rules, np.int64),
        correct=np.empty(n_rules, np.int64),
        prediction=np.empty(n_rules, np.int32),
    )


def _make_room(found: Found, longest: int) -> None:
    """Resize in place: `_collect` gives out no view while the search can go on."""
    n_rules = found.n_rules.item()
    if n_rules == len(found.support):
        # The kernel reads its room from `support`, so that grows last, in case of Ctrl-C.
        for array in (found.starts, found.correct, found.prediction, found.support):
            array.resize(len(array) + n_rules, refcheck=False)
    if found.starts[n_rules] + longest > len(found.members):
        found.members.resize(2 * len(found.members) + longest, refcheck=False)


def _collect(search: RuleSearch, found: Found) -> RuleSet:
    n = found.n_rules.item()
    listed = found.starts[: n + 1], found.members[: found.starts.item(n)]
    arrays = *listed, found.prediction[:n], found.support[:n], found.correct[:n]
    return search.space.rules(*(arrays if search.finished else map(np.copy, arrays)))
