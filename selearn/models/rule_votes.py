"""Counting a rule set's votes, a block of rows at a time."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from selearn.errors import InputError
from selearn.kernels.blocks import padded
from selearn.kernels.voting import DIGITS, add_equal_votes, add_rule_votes
from selearn.models.conditions import bitset, condition_masks, in_order

if TYPE_CHECKING:
    from selearn.models.rules import RuleSet

_BLOCK_ROWS = 4096  # the masks and votes of this many rows stay in the processor's cache


def count_votes(rules: "RuleSet", rows: np.ndarray) -> np.ndarray:
    if rules.resolver is not None:
        return _ask_resolver(rules, rules.resolver, rows)
    votes = np.empty((len(rows), len(rules.schema.classes)))
    for start in range(0, len(rows), _BLOCK_ROWS):
        part = rows[start : start + _BLOCK_ROWS]
        votes[start : start + _BLOCK_ROWS] = _block_votes(rules, part)[:, : len(part)].T
    return votes


def _block_votes(rules: "RuleSet", rows: np.ndarray) -> np.ndarray:
    n_classes, n_words = len(rules.schema.classes), padded(-(-len(rows) // 64))
    masks = condition_masks(rules.conditions, rows, in_order(len(rows), n_words))
    votes, listed = np.zeros((n_classes, n_words * 64)), (rules.starts, rules.members, rules.prediction)
    if rules.tier is not None:
        for tier in np.unique(rules.tier):
            weight = np.where(rules.tier == tier, rules.weight, 0.0)
            add_rule_votes(masks, *listed, weight, votes, np.empty(n_words, np.uint64))
            masks[-1] &= bitset(np.logical_not(votes.any(axis=0)))
    elif np.count_nonzero(rules.weight != 1):
        add_rule_votes(masks, *listed, rules.weight, votes, np.empty(n_words, np.uint64))
    else:
        add_equal_votes(masks, *listed, votes, np.zeros((n_classes, DIGITS + 1, n_words), np.uint64))
    return votes


def _ask_resolver(rules: "RuleSet", resolver: Callable[..., Any], rows: np.ndarray) -> np.ndarray:
    each, classes = list(rules), rules.schema.classes
    votes = np.zeros((len(rows), len(classes)))
    for row, positions in enumerate(rules.matching(rows)):
        if len(positions) and (answer := resolver([each[i] for i in positions.tolist()])) is not None:
            if not np.isscalar(answer) or answer not in classes:
                raise InputError(f"resolution: the function returned {answer!r}, which is not a class.")
            votes[row, classes.index(answer)] = 1
    return votes
