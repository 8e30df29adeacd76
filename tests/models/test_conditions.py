"""Conditions on sets of categories, against Python's own sets."""

import random

import numpy as np
import pytest

from selearn.data.schema import Column, Schema
from selearn.kernels.cover import EQUAL, IN, NOT_EQUAL, NOT_IN
from selearn.models.conditions import CategorySets, make_conditions, path_rules
from selearn.models.rules import RuleSet, join_rules


def schema_of(n_categories):
    return Schema(tuple(Column(name, tuple(f"v{i}" for i in range(n_categories))) for name in "xy"), (0, 1))


def rules_of(schema, parent, tests, ends):
    """`tests` holds a column, an operator and a list of codes for each node after the root."""
    column, operator, codes = zip(*tests, strict=True)
    value = [i if operator[i] >= IN else codes[i][0] for i in range(len(tests))]
    branches, sets = make_conditions(column, operator, value), CategorySets.of(codes)
    conditions, sets, starts, members = path_rules(np.array(parent), branches, sets, np.array(ends))
    ones, counts = np.ones(len(ends)), np.array([1, 1])
    return RuleSet(schema, conditions, starts, members, ones.astype(np.int32), ones, ones, ones, counts, sets)


def random_rules(seed, n_categories, rows):
    """Rules along a random tree, and for each the rows that meet every test on its path."""
    draw, parent, tests, meeting = random.Random(seed), [-1], [], [np.ones(len(rows), bool)]
    for node in range(1, 60):
        column, operator = draw.randrange(2), draw.choice([EQUAL, NOT_EQUAL, IN, NOT_IN, NOT_IN])
        codes = draw.sample(range(n_categories + 1), draw.randint(1, n_categories) if operator >= IN else 1)
        parent.append(draw.randrange(node))
        tests.append((column, operator, codes))
        meeting.append(meeting[parent[-1]] & (np.isin(rows[:, column], codes) == (operator in (EQUAL, IN))))
    return rules_of(schema_of(n_categories), parent, tests, range(60)), np.array(meeting)


def covered(rules, rows):
    bits = rules.covers(rules.masks(rows)).view(np.uint8)
    return np.unpackbits(bits, axis=1, bitorder="little")[:, : len(rows)].astype(bool)


@pytest.mark.parametrize("n_categories", [3, 70, 5000])
def test_paths_cover_their_rows_through_joining_taking_and_merging(n_categories):
    rows = np.random.default_rng(0).integers(n_categories + 2, size=(300, 2)).astype(float)
    parts, expected = zip(*(random_rules(seed, n_categories, rows) for seed in (0, 1, 2, 0)), strict=True)
    rules, expected = join_rules(parts), np.concatenate(expected)
    assert (covered(rules, rows) == expected).all()
    assert all(len({each.column for each in rule.conditions}) == rule.length for rule in rules)
    some = np.arange(len(rules))[::-7]
    assert (covered(rules.take(some), rows) == expected[some]).all()
    assert rules.take(some).sets.n_sets < rules.sets.n_sets
    merged = rules.merged()
    assert sorted(merged.texts()) == sorted(set(rules.texts()))
    assert (merged.votes(rows)[:, 1] == expected.sum(axis=0)).all()


@pytest.mark.parametrize(
    ("tests", "text"),
    [
        ([(IN, [1, 2, 3]), (NOT_IN, [2, 4])], "x in {v0, v2}"),
        ([(IN, [1, 2]), (NOT_IN, [2, 3])], "x = v0"),
        ([(NOT_IN, [2])], "x != v1"),
        ([(NOT_EQUAL, [2]), (NOT_EQUAL, [0])], "x not in {v1, missing}"),
        ([(IN, [0, 1]), (NOT_EQUAL, [1])], "x is missing"),
        ([(NOT_IN, [0])], "x is present"),
    ],
)
def test_a_path_prints_one_condition_for_a_column(tests, text):
    chain = rules_of(schema_of(4), range(-1, len(tests)), [(0, *test) for test in tests], [len(tests)])
    assert chain.texts() == [text] == [chain[0].text]
