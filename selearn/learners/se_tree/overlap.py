"""Which rules overlap a condition, so that some row could meet both, and which imply it."""

from collections.abc import Iterator

import numpy as np

from selearn.kernels.cover import ABOVE, AT_MOST, EQUAL, IN, NOT_EQUAL, NOT_IN
from selearn.models.conditions import CategorySets, bitset
from selearn.models.rules import RuleSet


def overlap_masks(
    conditions: np.ndarray, sets: CategorySets, rules: RuleSet, order: np.ndarray, implied: bool = False
) -> np.ndarray:
    """Like `condition_masks`, with rules for rows: those that overlap each condition, or else imply it.

    A rule may test a categorical column only once.
    """
    everything = bitset(order >= 0)
    masks = np.zeros((len(conditions) + 1, len(everything)), np.uint64)
    masks[-1 if implied else 0 :] = everything
    rule_of, column_of = (
        np.repeat(np.arange(len(rules)), rules.lengths),
        rules.conditions["column"][rules.members],
    )
    by_column = column_of.argsort(kind="stable")
    for here in np.split(by_column, np.flatnonzero(np.diff(column_of[by_column])) + 1)[: len(column_of)]:
        column, testing, members = column_of[here[0]], rule_of[here], rules.members[here]
        asked = np.flatnonzero(conditions["column"] == column)
        if rules.schema.is_numeric[column]:
            answers = _numeric_answers(conditions[asked], rules, testing, members, implied)
        else:
            answers = _category_answers(conditions[asked], sets, rules, members, implied)
        meets = np.full(len(rules), not implied)  # for a rule that leaves the column open
        for position, answer in zip(asked.tolist(), answers, strict=True):
            meets[testing] = answer
            masks[position] = bitset(meets[order]) & everything
    return masks


def _numeric_answers(
    conditions: np.ndarray, rules: RuleSet, testing: np.ndarray, members: np.ndarray, implied: bool
) -> Iterator[np.ndarray]:
    """For each condition, an answer for each of `members`, which belong to the rules `testing`."""
    floors, ceilings = np.full(len(rules), -np.inf), np.full(len(rules), np.inf)
    lows, highs = _ranges(rules.conditions[members])
    with np.errstate(invalid="ignore"):
        np.maximum.at(floors, testing, lows)
        np.minimum.at(ceilings, testing, highs)
    floor, ceiling = floors[testing], ceilings[testing]
    for low, high in zip(*_ranges(conditions), strict=True):
        if np.isnan(low):
            yield np.isnan(floor)
        else:
            yield (low <= floor) & (ceiling <= high) if implied else (low <= ceiling) & (floor <= high)


def _ranges(conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest value that meets each condition; NaN for `is missing`."""
    operator, value = conditions["operator"], conditions["value"]
    kinds = [operator == AT_MOST, operator == ABOVE, operator == EQUAL]
    low = np.select(kinds, [-np.inf, np.nextafter(value, np.inf), value], np.nan)
    return low, np.select(kinds, [value, np.inf, value], np.nan)


def _category_answers(
    conditions: np.ndarray, sets: CategorySets, rules: RuleSet, members: np.ndarray, implied: bool
) -> Iterator[np.ndarray]:
    """For each condition, an answer for each of `members`. Two negated sets share the unseen values."""
    distinct, which = np.unique(members, return_inverse=True)
    own = [named_codes(condition, rules.sets) for condition in rules.conditions[distinct]]
    own_negated = is_negated(rules.conditions[distinct])
    sizes, own_codes = np.array([len(codes) for codes in own]), np.concatenate(own)
    owner = np.repeat(np.arange(len(own)), sizes)
    for condition, negated in zip(conditions, is_negated(conditions), strict=True):
        codes = named_codes(condition, sets)
        n_common = np.bincount(owner[np.isin(own_codes, codes)], minlength=len(own))
        if implied and negated:
            answers = np.where(own_negated, n_common == len(codes), n_common == 0)
        elif implied:
            answers = ~own_negated & (n_common == sizes)
        elif negated:
            answers = own_negated | (n_common < sizes)
        else:
            answers = np.where(own_negated, n_common < len(codes), n_common > 0)
        yield answers[which]


def named_codes(condition: np.void, sets: CategorySets) -> np.ndarray:
    """The codes that a condition on a categorical column names."""
    value = int(condition["value"])
    return sets.codes_of(value) if condition["operator"] >= IN else np.array([value], np.int32)


def is_negated(conditions: np.ndarray) -> np.ndarray:
    return (conditions["operator"] == NOT_EQUAL) | (conditions["operator"] == NOT_IN)
