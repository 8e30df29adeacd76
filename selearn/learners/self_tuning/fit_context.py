"""What the parts of a weighted SE-tree share: shuffled rows as bitsets, inner folds, and a budget."""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.kernels.boosting import NO_CONDITION, Splits
from selearn.kernels.cover import EQUAL, NOT_EQUAL, NOT_IN
from selearn.learners.se_tree.bitsets import candidate_conditions
from selearn.models.category_sets import NO_SETS
from selearn.models.conditions import bitset, canonical_conditions, condition_masks, make_conditions
from selearn.models.paths import path_rules
from selearn.models.rules import RuleSet

N_FOLDS = 5
_JUDGED_ROWS = 8_000  # enough to weigh a handful of parts
_JUDGED_CELLS = 400_000  # rows times classes
_MASK_BITS = 2**31
_CATEGORIES_PER_SPLIT = 16
_COMMON = 0.02  # the share of rows from which a category is worth excluding with `!=`
_WORDS_AT_ONCE = 2**20


@dataclass
class Bounds:
    max_length: int = 64
    min_support: int = 1
    max_thresholds: int = 48
    max_nodes: float = math.inf
    deadline: float = math.inf  # by time.monotonic
    nodes: int = 0  # rules tried so far
    cut_short: bool = False

    def in_time(self) -> bool:
        is_late = time.monotonic() >= self.deadline
        self.cut_short |= is_late
        return not is_late

    def allow(self, wanted: int, nodes_each: int = 1) -> int:
        """Spend the budget on up to this many steps."""
        left = (self.max_nodes - self.nodes) / nodes_each if self.in_time() else 0
        granted = int(max(0, min(wanted, left)))
        self.nodes += granted * nodes_each
        self.cut_short |= granted < wanted
        return granted


class Part(NamedTuple):
    """Rules, and the votes[class, judged row] of those among them that were learned without that row."""

    rules: RuleSet
    votes: np.ndarray


class FitContext:
    """The first `n_judged` rows each lie in one inner fold. On a large table the rest always train."""

    def __init__(self, table: Table, seed: int | None, bounds: Bounds) -> None:
        self.random, self.bounds = np.random.default_rng(seed or 0), bounds
        self.table = table = table.take(self.random.permutation(len(table)))
        self.rows, self.n_classes = table.matrix(), len(table.schema.classes)
        plain, negated = _useful_conditions(table, bounds.max_thresholds)
        negations = make_conditions(plain["column"][negated], NOT_EQUAL, plain["value"][negated])
        self.conditions = np.concatenate([plain, negations])
        self.masks = condition_masks(self.conditions, self.rows)
        self.splits = _splits(plain, negated, self.masks)
        self.n_judged = min(len(table), _JUDGED_ROWS, _JUDGED_CELLS // self.n_classes)
        self.judged_labels = table.labels[: self.n_judged]
        self.fold = np.full(len(table), -1)
        self.fold[self.judged_labels.argsort(kind="stable")] = np.arange(self.n_judged) % N_FOLDS
        self.no_rules = self.rule_set(np.empty((0, 1), np.int32), np.empty(0), np.empty(0))

    def new_seed(self) -> np.ndarray:
        return self.random.integers(2**63, size=1, dtype=np.uint64)

    def rule_set(self, members: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> RuleSet:
        """From rules padded with NO_CONDITION. Their rows are not counted yet."""
        is_used = members != NO_CONDITION
        lengths, chained = is_used.sum(axis=1), members[is_used]
        ends = lengths.cumsum()
        parent = np.arange(-1, len(chained))
        parent[(ends - lengths + 1)[lengths > 0]] = 0
        branches = self.conditions[chained]
        conditions, sets, starts, kept = path_rules(parent, branches, NO_SETS, ends * (lengths > 0))
        uncounted = np.zeros(len(members), np.int64)
        rules = RuleSet(
            self.table.schema, conditions, starts, kept, prediction.astype(np.int32),
            uncounted, uncounted, weight, self.table.class_counts, sets,
        )  # fmt: skip
        return rules.trimmed()

    def shortened(self, rules: RuleSet) -> RuleSet:
        """With `x = c` in place of `x not in {a, b}`, where the rows have no other value."""
        tests, values = rules.conditions.copy(), self.conditions[self.conditions["operator"] == EQUAL]
        codes = {column: set[int]() for column in values["column"].tolist()}
        for column, _, code in values.tolist():
            codes[column].add(int(code))
        for at in np.flatnonzero(tests["operator"] == NOT_IN).tolist():
            column, _, index = tests[at].item()
            if len(left := codes[column].difference(rules.sets.codes_of(int(index)).tolist())) == 1:
                tests[at] = column, EQUAL, left.pop()
        conditions, sets, position = canonical_conditions(tests, rules.sets)
        return replace(rules, conditions=conditions, sets=sets, members=position[rules.members])

    def counted(self, rules: RuleSet) -> RuleSet:
        masks = rules.masks(self.rows)
        of_class = np.array([bitset(self.table.labels == label) for label in range(self.n_classes)])
        support, correct = np.zeros((2, len(rules)), np.int64)
        at_once = max(1, _WORDS_AT_ONCE // masks.shape[1])
        for start in range(0, len(rules), at_once):
            some = np.arange(start, min(start + at_once, len(rules)))
            covers = rules.covers(masks, some)
            support[some] = np.bitwise_count(covers).sum(axis=1)
            correct[some] = np.bitwise_count(covers & of_class[rules.prediction[some]]).sum(axis=1)
        return replace(rules, support=support, correct=correct)


def _useful_conditions(table: Table, max_thresholds: int) -> tuple[np.ndarray, np.ndarray]:
    """Those that divide the rows, and which of them to offer negated too.

    Where memory is short, there are fewer thresholds and only the commonest categories.
    """
    per_column = max(4, _MASK_BITS // (len(table) * len(table.schema.columns)))
    conditions = candidate_conditions(table, min(max_thresholds, per_column // 2))
    is_kept, is_negated = np.ones(len(conditions), bool), np.zeros(len(conditions), bool)
    starts = conditions["column"].searchsorted(np.arange(len(table.schema.columns) + 1))
    for column in np.flatnonzero(~table.schema.is_numeric).tolist():
        counts = np.bincount(table.columns[column].astype(np.int64))
        counts = counts[counts > 0]
        rank = (-counts).argsort(kind="stable").argsort()
        own = slice(starts[column], starts[column + 1])
        is_kept[own] = (rank < per_column) & (counts < len(table))
        is_negated[own] = (counts >= _COMMON * len(table)) & (2 < len(counts) <= per_column // 2)
    return conditions[is_kept], np.flatnonzero(is_negated[is_kept])


def _splits(conditions: np.ndarray, negated: np.ndarray, masks: np.ndarray) -> Splits:
    """A split is the two sides of a threshold, or a run of one column's categories."""
    column = conditions["column"]
    place = np.arange(len(column)) - column.searchsorted(column)
    size = np.where(conditions["operator"] == EQUAL, _CATEGORIES_PER_SPLIT, 2)
    starts = np.flatnonzero(place % size == 0)
    of_column = np.flatnonzero(place[starts] == 0)
    negation = np.full(len(conditions), NO_CONDITION)
    negation[negated] = len(conditions) + np.arange(len(negated))
    return Splits(masks, np.append(starts, len(column)), np.append(of_column, len(starts)), negation)


def say_of(rules: RuleSet) -> np.ndarray:
    """How much each rule matters. The low power spares small rules, which often decide their rows alone."""
    share = rules.support / rules.class_counts.sum()
    return rules.weight * (share * (1 - share)) ** 0.25
