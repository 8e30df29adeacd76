"""How often a model's rules are found again by the models of the folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.models.rules import RuleSet

LEAST_OVERLAP = 0.8
_MOST_ROWS = 20_000


class Recurrence(NamedTuple):
    """For each rule, a number of folds."""

    folds: int
    same: np.ndarray
    similar: np.ndarray  # the same included


def recurrence(rules: RuleSet, of_folds: Sequence[RuleSet], table: Table) -> Recurrence:
    """A similar rule tests the same columns, to the same effect, and matches nearly the same rows."""
    sample = np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS]
    rows = table.take(sample).matrix()
    covers, forms, texts = rules.covers(rules.masks(rows)), _forms(rules), rules.texts()
    same, similar = np.zeros((2, len(rules)), int)
    for theirs in of_folds:
        their_forms, their_texts, masks = _forms(theirs), theirs.texts(), theirs.masks(rows)
        for rule, form in enumerate(forms):
            alike = np.flatnonzero([form == their for their in their_forms])
            is_same = any(their_texts[each] == texts[rule] for each in alike)
            their_covers = theirs.covers(masks, alike)
            both, either = _count(their_covers & covers[rule]), _count(their_covers | covers[rule])
            same[rule] += is_same
            similar[rule] += is_same or (both >= LEAST_OVERLAP * np.maximum(either, 1)).any()
    return Recurrence(len(of_folds), same, similar)


def _forms(rules: RuleSet) -> list[tuple[int, bool, frozenset[int]]]:
    columns, starts = rules.conditions["column"][rules.members].tolist(), rules.starts.tolist()
    return [
        (
            int(rules.prediction[rule]),
            bool(rules.weight[rule] > 0),
            frozenset(columns[start : starts[rule + 1]]),
        )
        for rule, start in enumerate(starts[:-1])
    ]


def _count(bitsets: np.ndarray) -> np.ndarray:
    return np.unpackbits(bitsets.view(np.uint8), axis=1).sum(axis=1)
