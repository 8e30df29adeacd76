import random
import re
from collections import Counter
from itertools import product

import naive
import numpy as np
import pandas as pd
import pytest

from selearn import InputError, SETreeClassifier, prime_implicants
from selearn.models.grammar import Condition, parse_rule

WEATHER = pd.DataFrame({"outlook": ["sunny", "sunny", "rain", "rain"], "humidity": [90, 70, 80, 60]})
PLAY = ["no", "yes", "yes", "yes"]


def text_of(conditions, label):
    return " and ".join(str(Condition(f"c{column}", *test)) for column, *test in conditions) + f" -> {label}"


def random_knowledge(seed, domain):
    """Rules that agree with each other, and the label of each row that they describe."""
    draw, conditions, known, described = random.Random(seed), naive.all_conditions(domain), [], {}
    while len(known) < 3:
        rule, label = draw.sample(conditions, 2), draw.randrange(2)
        rows = [row for row in domain if all(naive.meets(row, c) for c in rule)]
        if rows and all(described.get(row, label) == label for row in rows):
            known.append(text_of(rule, label))
            described |= dict.fromkeys(rows, label)
    return known, described


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "shape", [{"n_categorical": 4}, {"n_categorical": 1, "n_numeric": 2, "missing": 0.2}]
)
def test_knowledge_equals_listing_the_rows_that_it_describes(shape, seed):
    rows, labels = naive.random_rows(seed, 30, **shape)
    domain = list(product(*({row[column] for row in rows} for column in range(len(rows[0])))))
    known, described = random_knowledge(seed, domain)
    kept = [
        (row, label) for row, label in zip(rows, labels, strict=True) if described.get(row, label) == label
    ]
    kept_rows, kept_labels = map(list, zip(*kept, strict=True))
    for policy in ("auto", "beam"):
        model = SETreeClassifier(knowledge=known, policy=policy, max_nodes=None).fit(
            naive.frame_of(rows), labels
        )
        found = naive.as_tuples(model.rules_)
        if "n_numeric" in shape:
            # A threshold of the primary tree may fall on a value, so list the rows between values too.
            wider = [
                [*column, *(v + d for v in column if isinstance(v, float) for d in (-0.25, 0.25))]
                for column in map(set, zip(*domain, strict=True))
            ]
            parsed = [
                ([(int(c[1:]), op, v if v is None or v[0] == "v" else float(v)) for c, op, v in cs], int(k))
                for cs, k in map(parse_rule, known)
            ]
            described = {
                row: k for row in product(*wider) for cs, k in parsed if all(naive.meets(row, c) for c in cs)
            }
        own = {
            c
            for rule, _ in naive.leaves(naive.grow(kept_rows, kept_labels))
            for c in rule
            if c[1] in ("<=", ">")
        }
        used = {c for rule, _ in found for c in rule} | own
        sides = {(column, side, t) for column, op, t in used if op in ("<=", ">") for side in ("<=", ">")}
        conditions = list({*naive.all_conditions(domain), *sides})
        expected = naive.kernel_rules(
            [*kept_rows, *described], [*kept_labels, *described.values()], conditions
        )
        assert Counter(found) == Counter(expected)
        assert model.n_set_aside_ == len(rows) - len(kept)
        assert model.rules_.support.tolist() == [
            len(naive.covered(kept_rows, kept_labels, rule)) for rule, _ in found
        ]


def random_set_knowledge(seed, domain):
    """As `random_knowledge`, with `!=` and sets, which may test one column twice."""
    draw, known, described = random.Random(seed), [], {}
    values = [sorted(set(column), key=str) for column in zip(*domain, strict=True)]
    while len(known) < 3:
        rule, label = [], draw.randrange(2)
        for column in draw.choices(range(len(values)), k=draw.randint(2, 3)):
            operator = draw.choice(["!=", "in", "not in"])
            some = (
                draw.choice(values[column][1:]) if operator == "!=" else tuple(draw.sample(values[column], 2))
            )
            rule.append((column, operator, some))
        rows = [row for row in domain if all(naive.meets(row, c) for c in rule)]
        if rows and all(described.get(row, label) == label for row in rows):
            known.append(text_of(rule, label))
            described |= dict.fromkeys(rows, label)
    return known, described


@pytest.mark.parametrize("seed", range(12))
def test_knowledge_with_sets_equals_listing_the_rows_that_it_describes(seed):
    rows, labels = naive.random_rows(seed, 30, 3, n_values=4, missing=0.15 * (seed % 2))
    domain = list(product(*({row[column] for row in rows} for column in range(3))))
    known, described = random_set_knowledge(seed, domain)
    kept = [pair for pair in zip(rows, labels, strict=True) if described.get(*pair) == pair[1]]
    every_row, every_label = map(list, zip(*kept, *described.items(), strict=True))
    expected = Counter(naive.kernel_rules(every_row, every_label, naive.all_conditions(domain)))
    for settings in ({}, {"policy": "beam"}, {"max_nodes": 10}):
        model = SETreeClassifier(knowledge=known, **settings).fit(naive.frame_of(rows), labels)
        assert "max_nodes" in settings or Counter(naive.as_tuples(model.rules_)) == expected
        assert model.n_set_aside_ == len(rows) - len(kept)
        assert model.predict(naive.frame_of(list(described))).tolist() == list(described.values())


def test_a_range_is_its_two_bounds():
    fit = lambda rule: str(SETreeClassifier(knowledge=[rule]).fit(WEATHER, PLAY).rules_)
    expected = fit("humidity > 61 and humidity <= 68 -> no")
    assert fit("61 < humidity <= 68 -> no") == fit("68 >= humidity > 61 -> no") == expected
    assert "humidity > 61 and humidity <= 68 -> no" in expected


def test_sets_and_inequality_on_a_numeric_column():
    X, y = pd.DataFrame({"legs": [0, 2, 4, 6, 8]}), ["bug", "pet", "bug", "pet", "bug"]
    model = SETreeClassifier(knowledge=["legs in {2, 4} -> pet", "legs not in {2, 4} -> bug"]).fit(X, y)
    new = pd.DataFrame({"legs": [1, 2, 3, 4, 6, None]})
    assert model.predict(new).tolist() == ["bug", "pet", "bug", "pet", "bug", "bug"]
    assert model.n_set_aside_ == 2


def test_a_negation_holds_for_new_values_and_excludes_its_opposite():
    model = SETreeClassifier(knowledge=["colour = red -> stop", "colour != red -> go"]).fit()
    assert model.predict(pd.DataFrame({"colour": ["red", "green", None]})).tolist() == ["stop", "go", "go"]
    model = SETreeClassifier(knowledge=["outlook != rain -> no", "outlook != sunny -> yes"]).fit(
        WEATHER, PLAY
    )
    assert model.predict(WEATHER).tolist() == ["no", "no", "yes", "yes"]


def test_a_rule_that_multiplies_out_too_far_is_refused():
    X = pd.DataFrame(np.eye(12)).add_prefix("x")
    with pytest.raises(InputError, match="counts as a rule"):
        SETreeClassifier(knowledge=[" and ".join(f"{x} != 1" for x in X) + " -> 1"]).fit(X, [0, 1] * 6)


@pytest.mark.parametrize(
    "settings",
    [{"max_nodes": 0}, {"max_nodes": 30}, {"max_length": 1}, {"resolution": "support"}, {"min_support": 4}],
)
def test_knowledge_holds_under_any_budget(settings):
    rows, labels = naive.random_rows(1, 30, 4)
    known, described = random_knowledge(1, list(product(["v000", "v001", "v002"], repeat=4)))
    model = SETreeClassifier(knowledge=known, **settings).fit(naive.frame_of(rows), labels)
    assert model.predict(naive.frame_of(list(described))).tolist() == list(described.values())


@pytest.mark.parametrize("seed", range(5))
def test_prime_implicants_equal_quine_mccluskey(seed):
    inputs = list(product([0, 1], repeat=5))
    outputs = np.random.default_rng(seed).integers(2, size=32).tolist()
    expected = Counter(
        (frozenset((i, "=", value) for i, value in enumerate(term) if value is not None), label)
        for label in (0, 1)
        for term in naive.quine_mccluskey(
            row for row, out in zip(inputs, outputs, strict=True) if out == label
        )
    )
    assert Counter(naive.as_tuples(prime_implicants(inputs, outputs))) == expected
    known = [
        text_of([(i, "=", v) for i, v in enumerate(row)], out)
        for row, out in zip(inputs, outputs, strict=True)
    ]
    assert Counter(naive.as_tuples(SETreeClassifier(knowledge=known).fit().rules_)) == expected
    no_rows = naive.frame_of(inputs).iloc[:0]
    assert Counter(naive.as_tuples(SETreeClassifier(knowledge=known).fit(no_rows, []).rules_)) == expected


def test_a_truth_table_with_two_outputs_for_one_row_is_refused():
    with pytest.raises(InputError, match="row 1 more than one output"):
        prime_implicants([[0], [1], [1]], [0, 0, 1])


def test_rules_may_add_a_value_and_test_a_number_for_equality():
    known = "# what we know\noutlook = fog -> no\n\nOutlook = rain AND humidity == 65 => no".replace(
        "Outlook", "outlook"
    )
    model = SETreeClassifier(knowledge=known).fit(WEATHER, PLAY)
    rows = pd.DataFrame({"outlook": ["fog", "rain", "rain"], "humidity": [60, 65, 60]})
    assert model.predict(rows).tolist() == ["no", "no", "yes"]


def test_strict_and_weak_inequalities_keep_their_meaning():
    model = SETreeClassifier(knowledge=["x < 3 -> low", "x >= 3 -> high"]).fit()
    assert model.predict(pd.DataFrame({"x": [2.999, 3]})).tolist() == ["low", "high"]
    assert set(map(str, model.rules_)) == {"x < 3 -> low", "x >= 3 -> high"}


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("outlook = sunny", "should end with"),
        ("outlook sunny -> no", "not a condition"),
        ("-> no", "not a condition"),
        ("outlook = sunny or outlook = rain -> no", "its own rule"),
        ('outlook = "sunny -> no', "quote is not closed"),
        ("outlok = sunny -> no", "Did you mean 'outlook'"),
        ("outlook = Sunny -> no", "Did you mean 'sunny'"),
        ("outlook = sunny -> noo", "Did you mean 'no'"),
        ("outlook in {sunny, rain -> no", "between braces"),
        ("outlook in {sunny,, rain} -> no", "between braces"),
        ("outlook in {sunny, ... 3 more} -> no", "cut short"),
        ("outlook in {} -> no", "contradicts itself"),
        ("outlook in {sunny, rain} and outlook not in {rain, sunny} -> no", "contradicts itself"),
        ("outlook != rain -> yes", "contradict each other"),
        ("humidity not in {80, 90} -> yes", "contradict each other"),
        ("humidity in {80, high} -> no", "not a finite number"),
        ("80 < humidity <= 70 -> no", "contradicts itself"),
        ("70 < humidity > 80 -> no", "not a condition"),
        ("outlook > 3 -> no", "is categorical"),
        ("humidity > high -> no", "not a finite number"),
        ("humidity > nan -> no", "not a finite number"),
        ("humidity > 80 and humidity <= 70 -> no", "contradicts itself"),
        ("outlook = sunny and outlook = rain -> no", "contradicts itself"),
        ("humidity is missing and humidity > 3 -> no", "contradicts itself"),
        ("humidity > 99 -> yes", "contradict each other"),
    ],
)
def test_a_bad_rule_is_quoted(rule, cause):
    with pytest.raises(InputError, match=re.escape(f"`{rule}`")) as raised:
        SETreeClassifier(knowledge=["outlook = sunny and humidity > 75 -> no", rule]).fit(WEATHER, PLAY)
    assert cause in str(raised.value)


PIECES = [
    "a",
    "b c",
    "and",
    "is",
    "or",
    "&",
    "=",
    "<",
    ">",
    "->",
    "-",
    "!",
    '"',
    "'",
    " ",
    "\n",
    "ö",
    "1",
    "missing",
    "≤",
]


def test_any_text_is_a_rule_or_a_clear_error():
    draw, outcomes = random.Random(0), Counter()
    for _ in range(600):
        parts = ["outlook", "=", "sunny", "and", "humidity", ">", "75", "->", "no"]
        parts[draw.randrange(9)] = draw.choice([*PIECES, "9" * 400, "1e999", "-0", "True", ""])
        try:
            outcomes[
                len(SETreeClassifier(knowledge=[" ".join(parts)]).fit(WEATHER, PLAY).predict(WEATHER))
            ] += 1
        except InputError as error:
            outcomes[str(error).partition(":")[0]] += 1
    assert set(outcomes) == {4, "knowledge"}
