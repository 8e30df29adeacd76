"""The conditions that a rule search may use, and a table as bitsets over them."""

from functools import lru_cache
from itertools import accumulate

import numpy as np

from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.kernels.cover import ABOVE, AT_MOST, EQUAL, IS_MISSING
from selearn.kernels.paths import Bitsets
from selearn.learners.trees.grower import midpoints
from selearn.limits import MAX_BITSET_BYTES, check_limit
from selearn.models.category_sets import starts_of
from selearn.models.conditions import bitset, condition_masks, distinct_conditions, make_conditions
from selearn.models.rules import RuleSet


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
        quantiles = np.arange(1, most + 1) * len(ordered) // (most + 1) - 1
        gaps = np.unique(gaps.take(gaps.searchsorted(quantiles), mode="clip"))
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
        masks |= overlap_masks(conditions, known, np.maximum(order - len(table), -1))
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


def condition_ranges(conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest value that meets each condition; NaN for `is missing`."""
    operator, value = conditions["operator"], conditions["value"]
    kinds = [operator == AT_MOST, operator == ABOVE, operator == EQUAL]
    low = np.select(kinds, [-np.inf, np.nextafter(value, np.inf), value], np.nan)
    return low, np.select(kinds, [value, np.inf, value], np.nan)


def overlap_masks(
    conditions: np.ndarray, rules: RuleSet, order: np.ndarray, implied: bool = False
) -> np.ndarray:
    """Like `condition_masks`, with rules for rows: those that overlap each condition, or else imply it."""
    everything = bitset(order >= 0)
    masks = np.zeros((len(conditions) + 1, len(everything)), np.uint64)
    masks[-1 if implied else 0 :] = everything
    low, high = condition_ranges(conditions)
    rule_of, members = np.repeat(np.arange(len(rules)), rules.lengths), rules.members
    member_low, member_high = (bound[members] for bound in condition_ranges(rules.conditions))
    member_column = rules.conditions["column"][members]
    by_column = member_column.argsort(kind="stable")
    for here in np.split(by_column, np.flatnonzero(np.diff(member_column[by_column])) + 1)[: len(members)]:
        floor, ceiling, is_open = (
            np.full(len(rules), -np.inf),
            np.full(len(rules), np.inf),
            np.ones(len(rules), bool),
        )
        with np.errstate(invalid="ignore"):
            np.maximum.at(floor, rule_of[here], member_low[here])
            np.minimum.at(ceiling, rule_of[here], member_high[here])
        is_open[rule_of[here]] = False
        floor, ceiling, is_open = floor[order], ceiling[order], is_open[order]
        for c in np.flatnonzero(conditions["column"] == member_column[here[0]]).tolist():
            if np.isnan(low[c]):
                meets = np.isnan(floor)
            elif implied:
                meets = (low[c] <= floor) & (ceiling <= high[c])
            else:
                meets = (low[c] <= ceiling) & (floor <= high[c])
            meets = meets & ~is_open if implied else meets | is_open
            masks[c] = bitset(meets) & everything
    return masks
