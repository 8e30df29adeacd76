"""Counting the votes of rules, a block of rows at a time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from selearn.errors import InputError
from selearn.kernels.blocks import padded
from selearn.kernels.voting import DIGITS, add_equal_votes, add_rule_votes
from selearn.models.conditions import bitset, in_order
from selearn.models.grammar import Rule

_BLOCK_ROWS = 4096  # the masks and votes of this many rows stay in the processor's cache
RuleArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # a rule set's starts, members and prediction


def count_votes(
    masks_of: Callable[[np.ndarray, np.ndarray], np.ndarray], listed: RuleArrays, weight: np.ndarray,
    tiers: np.ndarray | None, n_classes: int, rows: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """votes[row, class]. With `tiers`, only a row's matching rules of the lowest tier vote."""
    votes = np.empty((len(rows), n_classes))
    for start in range(0, len(rows), _BLOCK_ROWS):
        part = rows[start : start + _BLOCK_ROWS]
        masks = masks_of(part, in_order(len(part), padded(-(-len(part) // 64))))
        counted = _block_votes(masks, listed, weight, tiers, n_classes)
        votes[start : start + _BLOCK_ROWS] = counted[:, : len(part)].T
    return votes


def _block_votes(
    masks: np.ndarray, listed: RuleArrays, weight: np.ndarray, tiers: np.ndarray | None, n_classes: int
) -> np.ndarray:
    n_words = masks.shape[1]
    votes = np.zeros((n_classes, n_words * 64))
    if tiers is not None:
        for tier in np.unique(tiers):
            in_tier = np.where(tiers == tier, weight, 0.0)
            add_rule_votes(masks, *listed, in_tier, votes, np.empty(n_words, np.uint64))
            masks[-1] &= bitset(np.logical_not(votes.any(axis=0)))
    elif np.count_nonzero(weight != 1):
        add_rule_votes(masks, *listed, weight, votes, np.empty(n_words, np.uint64))
    else:
        add_equal_votes(masks, *listed, votes, np.zeros((n_classes, DIGITS + 1, n_words), np.uint64))
    return votes


def ask_function(
    function: Callable[[list[Rule]], Any], matching: Iterable[list[Rule]], classes: Sequence[Any], n_rows: int
) -> np.ndarray:
    """votes[row, class], with one vote for the class that the function picks from a row's matching rules."""
    votes = np.zeros((n_rows, len(classes)))
    for row, rules in enumerate(matching):
        if rules and (answer := function(rules)) is not None:
            if not np.isscalar(answer) or answer not in classes:
                raise InputError(f"resolution: the function returned {answer!r}, which is not a class.")
            votes[row, classes.index(answer)] = 1
    return votes
