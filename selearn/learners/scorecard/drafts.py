"""Rules as the search handles them, which is as small, hashable values, and reading a starting card's."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from selearn.data.schema import Schema
from selearn.errors import InputError
from selearn.kernels.best_conditions import MAX_SET
from selearn.kernels.cover import ABOVE, AT_MOST, EQUAL, IN, NOT_IN
from selearn.models.conditions import (
    NO_SETS,
    CategorySets,
    canonical_conditions,
    condition_masks,
    make_conditions,
    starts_of,
)
from selearn.models.grammar import parse_rule, without_points
from selearn.models.rule_encoder import RuleEncoder
from selearn.models.rules import RuleSet


class Test(NamedTuple):
    """The coded condition of kernels/cover.py, with its set of categories inside, so that it can be hashed.

    Every test of a categorical column is IN or NOT_IN.
    """

    column: int
    operator: int
    threshold: float = math.inf
    codes: tuple[int, ...] = ()

    def holds(self, cells: np.ndarray) -> np.ndarray:
        """For each of its column's cells. The finished card is evaluated by the same code."""
        condition = make_conditions(0, self.operator, [0 if self.codes else self.threshold])
        sets = CategorySets.of([self.codes]) if self.codes else NO_SETS
        mask = condition_masks(condition, cells[:, None], sets=sets)[0]
        return np.unpackbits(mask.view(np.uint8), count=len(cells), bitorder="little").view(bool)


Tests = tuple[Test, ...]  # sorted


class Draft(NamedTuple):
    label: int
    tests: Tests

    @property
    def cost(self) -> int:
        """In conditions. A larger set, which only a starting card can bring, counts once for five values."""
        return sum(max(1, math.ceil(len(test.codes) / MAX_SET)) for test in self.tests)


def shortened(tests: Tests) -> list[Tests]:
    """Without each test in turn."""
    return [tests[:i] + tests[i + 1 :] for i in range(len(tests))]


def required_signs(tests: Tests, directions: np.ndarray) -> set[int]:
    """The signs of weight that keep a rule monotonic. If both are required, none does."""
    signs: set[int] = set()
    for test in tests:
        if (direction := int(directions[test.column])) and test.threshold < math.inf:
            signs |= {ABOVE: {direction}, AT_MOST: {-direction}}.get(test.operator, {1, -1})
    return signs


def drafts_of(rules: RuleSet, positive: int | None) -> list[Draft]:
    """With two classes every rule is for the positive one, and may take points from it."""
    tests = []
    for column, operator, value in rules.conditions.tolist():
        if rules.schema.is_numeric[column]:
            tests.append(Test(column, operator, value))
        else:
            codes = rules.sets.codes_of(int(value)).tolist() if operator in (IN, NOT_IN) else [int(value)]
            tests.append(Test(column, IN if operator in (IN, EQUAL) else NOT_IN, codes=tuple(codes)))
    return [
        Draft(
            label if positive is None else positive,
            tuple(sorted(tests[i] for i in rules.members[start:stop])),
        )
        for label, (start, stop) in zip(rules.prediction.tolist(), pairwise(rules.starts), strict=True)
    ]


def as_rule_set(drafts: Sequence[Draft], weights: np.ndarray, schema: Schema) -> RuleSet:
    """With no rows counted yet."""
    tests = [test for draft in drafts for test in draft.tests]
    conditions, sets, members = canonical_conditions(
        make_conditions(
            [test.column for test in tests],
            [test.operator for test in tests],
            [i if test.codes else test.threshold for i, test in enumerate(tests)],
        ),
        CategorySets.of(test.codes for test in tests),
    )
    starts = starts_of(np.array([len(draft.tests) for draft in drafts], np.int64))
    labels, none = np.array([draft.label for draft in drafts], np.int32), np.zeros(len(drafts), np.int64)
    class_counts = np.zeros(len(schema.classes), np.int64)
    return RuleSet(schema, conditions, starts, members, labels, none, none, weights, class_counts, sets)


def read_start_rules(
    texts: Sequence[str], schema: Schema, positive: int | None, directions: np.ndarray
) -> list[Draft]:
    """Each rule once. With two classes its own class does not matter, since its points are refitted."""
    drafts: list[Draft] = []
    for text in texts:
        try:
            encoder = RuleEncoder(schema, as_written=True)
            encoder.add(*parse_rule(without_points(text)))
            for label, named in drafts_of(encoder.rules(np.zeros(len(schema.classes), np.int64)), positive):
                tests = tuple(filter(None, (_known(test, schema) for test in named)))
                if len(required_signs(tests, directions)) > 1:
                    raise InputError("no points for it would keep to the monotonic constraints.")
                drafts += [Draft(label, tests)] * bool(tests)
        except InputError as error:
            raise InputError(f"The starting rule {text!r} cannot be kept: {error}") from None
    return list(dict.fromkeys(drafts))


def _known(test: Test, schema: Schema) -> Test | None:
    """Without the categories that the table lacks. None if it excludes only such."""
    column = schema.columns[test.column]
    known = tuple(code for code in test.codes if code < column.unseen)
    if known or not test.codes:
        return test._replace(codes=known)
    if test.operator == IN:
        raise InputError(f"no training row has such a value of {column.name!r}.")
    return None
