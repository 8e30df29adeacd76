"""Whatever is printed reads back, as the same conditions and as a test of the same rows."""

import random

import numpy as np
import pandas as pd
import pytest

from selearn import C45Classifier, InputError, SETreeClassifier
from selearn.data.encoding import encode_table
from selearn.models.grammar import Condition, Rule, parse_conditions, parse_rule
from selearn.models.rule_encoder import RuleEncoder

PIECES = [
    "a", "b c", "and", "is", "or", "in", "not", "in {", "NOT IN", "always", "missing", "present", "&", "=",
    "<", ">", "->", "-", "!", '"', "'", " ", " ", "\n", "\xa0", "ö", "1", "≤", "{", "}", ",", "...", "#",
]  # fmt: skip
SIZES = ["tiny", "small", "big, or so", "huge"]


def test_any_printed_rule_reads_back():
    draw = random.Random(0)
    word = lambda: "".join(draw.choices(PIECES, k=draw.randrange(4)))

    def condition():
        members = (*(word() for _ in range(draw.randrange(4))), *[None] * draw.randrange(2))
        operator, value = draw.choice(
            [
                (draw.choice(["=", "!=", "<=", ">", "<", ">="]), word()),
                (draw.choice(["in", "not in"]), members),
                (draw.choice(["is missing", "is present"]), None),
            ]
        )
        return Condition(word(), operator, value)

    for _ in range(5000):
        rule = Rule(tuple(condition() for _ in range(draw.randrange(4))), word(), 0, 1.0, 1.0)
        assert parse_rule(str(rule)) == (list(rule.conditions), rule.prediction)
        assert not str(rule).startswith("# ")  # which would make it a comment
        lower, upper = Condition(word(), draw.choice([">", ">="]), word()), word()
        bounds = [lower, Condition(lower.column, "<=", upper)]
        assert parse_conditions(lower.range_opening + str(bounds[1])) == bounds


@pytest.mark.parametrize("value", ["in stock", "not in use", "a,b", "{a}", "missing"])
def test_outside_a_set_its_words_and_signs_need_no_quotes(value):
    assert parse_conditions(f"born in = {value}") == [Condition("born in", "=", value)]


def test_a_long_set_is_cut_short_only_on_request():
    condition = Condition("x", "in", (*range(50), None))
    assert condition.spelled(brief=True) == "x in {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, missing, ... 40 more}"
    assert len(parse_conditions(str(condition))[0].value) == 51


def mixed_frame(seed, n_rows=150):
    draw, start = np.random.default_rng(seed), pd.Timestamp("2023-09-01")
    frame = pd.DataFrame(
        {
            "x <= y": draw.normal(size=n_rows),
            "day": start + pd.to_timedelta(draw.integers(30, size=n_rows), "D"),
            "seen at": start + pd.to_timedelta(draw.integers(10**8, size=n_rows), "ms"),
            "wait": pd.to_timedelta(draw.integers(-(10**5), 10**6, size=n_rows), "s"),
            "size": pd.Categorical(draw.choice(SIZES, n_rows), SIZES, ordered=True),
            "why not": draw.choice(["missing", "a, b", "{c}", "d and e", 'f"', "1", "g"], n_rows),
        }
    )
    y = np.where(frame["why not"].isin(["missing", "a, b", "1"]) ^ (draw.random(n_rows) < 0.25), "p", "q")
    return frame.mask(draw.random(frame.shape) < 0.05), y


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ranges", [False, True])
def test_a_trees_printed_rules_test_the_same_rows(seed, ranges):
    model = C45Classifier(category_split="binary").fit(*mixed_frame(seed))
    rules, encoder = model.rules_, RuleEncoder(model.rules_.schema)
    for text in rules.texts(ranges=ranges):
        encoder.add(parse_conditions(text), "p")
    read = encoder.rules(rules.class_counts)
    assert read.schema == rules.schema and rules.sets.n_sets
    rows = encode_table(*mixed_frame(seed + 10, 600)).matrix()
    np.testing.assert_array_equal(read.covers(read.masks(rows)), rules.covers(rules.masks(rows)))


def test_dates_and_ordered_categories_are_known_as_what_they_are():
    X, y = mixed_frame(0)
    X = X[["day", "size"]]
    known = [
        "size != tiny and day < 2023-09-11 -> p",
        "size in {small, huge} and 2023-09-10 < day <= 2023-09-20 -> q",
        "size = tiny and day is present -> q",
    ]
    model = SETreeClassifier(knowledge=known).fit(X, y)
    new = pd.DataFrame({"day": ["2023-09-10", "2023-09-11", "2023-09-10"], "size": ["huge", "huge", "tiny"]})
    assert model.predict(new).tolist() == ["p", "q", "q"]
    assert all(isinstance(value, str | None) for rule in model.rules_ for _, _, value in rule.conditions)
    refusals = {"size < tiny": "contradicts itself", "size > smal": "mean 'small'", "day > 5": "holds dates"}
    for condition, cause in refusals.items():
        with pytest.raises(InputError, match=cause):
            SETreeClassifier(knowledge=[f"{condition} -> p"]).fit(X, y)
