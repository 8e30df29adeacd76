"""What the rule searches share: the conditions to use, the table as bitsets, and running under a budget."""

import time
from abc import ABC, abstractmethod
from functools import lru_cache
from itertools import accumulate

import numpy as np

from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.kernels.cover import ABOVE, AT_MOST, EQUAL, IS_MISSING
from selearn.kernels.paths import Bitsets
from selearn.learners.se_tree.overlap import overlap_masks
from selearn.learners.thresholds import midpoints, quantile_ends
from selearn.limits import MAX_BITSET_BYTES, MAX_RULES, check_limit
from selearn.models.conditions import (
    NO_SETS,
    condition_masks,
    distinct_conditions,
    make_conditions,
    starts_of,
)
from selearn.models.rules import RuleSet

_WORDS_PER_CALL = 4_000_000  # some tens of milliseconds, so that Ctrl-C and the time limit are seen


class SearchSpace:
    def __init__(
        self, table: Table, bitsets: Bitsets, max_length: int | None, min_support: int | None
    ) -> None:
        self.table, self.bitsets, self.min_support = table, bitsets, min_support or 0
        # A kernel rule tests a categorical column once at most, and a numeric one twice.
        longest = len(table.schema.columns) + len(table.schema.numeric_columns)
        self.max_length = min(longest, max_length or longest)
        self.nodes_per_call = _WORDS_PER_CALL // (len(bitsets.training) + len(bitsets.masks) // 64 + 8) + 1

    def rules(
        self,
        starts: np.ndarray,
        members: np.ndarray,
        prediction: np.ndarray,
        support: np.ndarray,
        correct: np.ndarray,
    ) -> RuleSet:
        table, conditions, weight = self.table, self.bitsets.conditions, np.ones(len(prediction))
        return RuleSet(
            table.schema,
            conditions,
            starts,
            members,
            prediction,
            support,
            correct,
            weight,
            table.class_counts,
        )


class RuleSearch(ABC):
    """All state is in arrays that only whole kernel calls change, so a search can stop anywhere and go on."""

    def __init__(self, space: SearchSpace) -> None:
        self.space = space

    @property
    @abstractmethod
    def nodes_explored(self) -> int: ...

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def n_rules(self) -> int:
        """How many rules the search holds, or a bound on that."""

    @abstractmethod
    def advance(self, max_nodes: int) -> bool:
        """Search for a moment. False once `max_nodes` allows no more."""

    @abstractmethod
    def rules(self) -> RuleSet: ...

    def run(self, max_nodes: int, deadline: float) -> None:
        while not self.finished and time.monotonic() < deadline and self.advance(max_nodes):
            check_limit("Rules or open nodes", self.n_rules, MAX_RULES, "Lower max_nodes or max_length.")


def candidate_conditions(table: Table, max_thresholds: int, given: np.ndarray | None = None) -> np.ndarray:
    """Each category in the rows, each side of each threshold, and present and missing where both occur.

    Thresholds are quantile midpoints and those of the conditions in `given`. The result is sorted by
    column and value, so the branches of a split are adjacent.
    """
    schema, parts = table.schema, [_category_conditions(table)]
    if not schema.numeric_columns and given is None:
        return parts[0]
    for column in schema.numeric_columns:
        values = np.sort(np.asarray(table.columns[column], dtype=np.float64))
        n_present = int(values.searchsorted(np.nan))
        thresholds = _quantile_midpoints(values[:n_present], max_thresholds)
        parts.append(
            make_conditions(column, AT_MOST, np.append(thresholds, [np.inf] * (n_present < len(values))))
        )
    conditions = np.concatenate(parts if given is None else [*parts, given])
    splits = conditions[conditions["operator"] != EQUAL]
    other_side = np.where(splits["value"] == np.inf, IS_MISSING, ABOVE)
    both_sides = [make_conditions(splits["column"], side, splits["value"]) for side in (AT_MOST, other_side)]
    return distinct_conditions(np.concatenate([conditions[conditions["operator"] == EQUAL], *both_sides]))[0]


def _category_conditions(table: Table) -> np.ndarray:
    schema = table.schema
    every, offsets = _every_category(schema.n_codes.tobytes())
    occurs = np.zeros(offsets[-1], bool)
    if isinstance(table.columns, np.ndarray) and not schema.numeric_columns:
        occurs[table.columns.astype(np.int64) + offsets[:-1, None]] = True
    else:
        for column in np.flatnonzero(~schema.is_numeric).tolist():
            occurs[offsets[column] :][table.columns[column].astype(np.int64)] = True
    return every.compress(occurs)


@lru_cache(maxsize=2)
def _every_category(n_codes: bytes) -> tuple[np.ndarray, np.ndarray]:
    """A condition for each code, and where each column's start. Thousands of trials may share them."""
    sizes = np.frombuffer(n_codes, np.int64)
    offsets, columns = starts_of(sizes), np.arange(len(sizes)).repeat(sizes)
    return make_conditions(columns, EQUAL, np.arange(offsets[-1]) - offsets[columns]), offsets


def _quantile_midpoints(ordered: np.ndarray, most: int) -> np.ndarray:
    """Every gap between adjacent values if there are at most `most`, else the first from each quantile."""
    gaps = np.flatnonzero(ordered[1:] != ordered[:-1])
    if len(gaps) > most:
        counts = np.diff(gaps, prepend=-1, append=len(ordered) - 1)
        gaps = np.unique(gaps.take(quantile_ends(counts, most + 1, whole_rows=True), mode="clip"))
    return midpoints(ordered[gaps], ordered[gaps + 1])


def make_bitsets(table: Table, conditions: np.ndarray, known: RuleSet | None = None) -> Bitsets:
    """`conditions` are sorted as `candidate_conditions` gives them. A known rule is a row of its class."""
    labels = table.labels if known is None else np.concatenate([table.labels, known.prediction])
    sizes = table.class_counts if known is None else np.bincount(labels, minlength=len(table.schema.classes))
    class_starts = [0, *accumulate((size + 63) // 64 for size in sizes.tolist())]
    fix = "Use fewer rows, columns or thresholds, or the learner se_tree_cv."
    check_limit(
        "Bytes in the SE-tree's bitsets", len(conditions) * class_starts[-1] * 8, MAX_BITSET_BYTES, fix
    )
    order, by_class, stop = (
        np.full(class_starts[-1] * 64, -1),
        labels.astype(np.int16).argsort(kind="stable"),
        0,
    )
    for word, size in zip(class_starts, sizes.tolist(), strict=False):
        order[word * 64 : word * 64 + size], stop = by_class[stop : stop + size], stop + size
    rows = order if known is None else np.where(order < len(table), order, -1)
    masks = condition_masks(conditions, table.matrix(), rows)
    training = masks[-1].copy()
    if known is not None:
        masks |= overlap_masks(conditions, NO_SETS, known, np.maximum(order - len(table), -1))
    return Bitsets(
        conditions,
        masks,
        _looser(table.schema, conditions),
        np.array(class_starts),
        training,
        known is not None,
    )


def _looser(schema: Schema, conditions: np.ndarray) -> np.ndarray:
    """`x <= t` loosens to the next threshold up, `x > t` to the next down, and last to `x is present`."""
    looser = np.full(len(conditions), len(conditions), np.int32)
    if schema.numeric_columns:
        column, operator = conditions["column"], conditions["operator"]
        present = np.full(len(schema.columns), len(conditions))
        is_present = (operator == AT_MOST) & (conditions["value"] == np.inf)
        present[column[is_present]] = np.flatnonzero(is_present)
        above = np.flatnonzero(operator == ABOVE)
        looser[above] = present[column[above]]
        for chain in (np.flatnonzero(operator == AT_MOST), above[::-1]):
            goes_on = column[chain[:-1]] == column[chain[1:]]
            looser[chain[:-1][goes_on]] = chain[1:][goes_on]
    return looser
