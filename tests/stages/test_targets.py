import random
from itertools import product

import numpy as np
import pytest

from selearn.errors import InputError
from selearn.stages.sources.targets import (
    Dnf,
    Formula,
    MOfN,
    Monks,
    Multiplexer,
    Parity,
    evaluate,
    names_in,
    parse_formula,
)


def rows_of(target, seed=0):
    """Every row as a mapping from names to values, with its class."""
    domain = target.population(seed)
    table = domain.take(np.arange(len(domain.labels)))
    for cells, label in zip(table.matrix().astype(int).tolist(), table.labels, strict=True):
        pairs = zip(table.schema.columns, cells, strict=True)
        yield {column.name: column.categories[code - 1] for column, code in pairs}, label


@pytest.mark.parametrize(
    ("target", "n_rows", "concept"),
    [
        (Parity(attributes=3, irrelevant=2), 32, lambda r: (r["x1"] + r["x2"] + r["x3"]) % 2),
        (MOfN(m=2, n=4), 16, lambda r: sum(r.values()) >= 2),
        (Multiplexer(address_bits=2), 64, lambda r: r[f"d{2 * r['a1'] + r['a2']}"]),
        (Monks(number=1, irrelevant=1), 864, lambda r: r["a1"] == r["a2"] or r["a5"] == 1),
        (Monks(number=2), 432, lambda r: list(r.values()).count(1) == 2),
        (Monks(number=3), 432, lambda r: (r["a5"], r["a4"]) == (3, 1) or (r["a5"] != 4 and r["a2"] != 3)),
        (
            Formula(formula="größe AND !b | c ^ b"),
            8,
            lambda r: (r["größe"] and not r["b"]) or r["c"] != r["b"],
        ),
    ],
)
def test_a_target_lists_its_whole_domain_with_the_concept_as_class(target, n_rows, concept):
    rows = list(rows_of(target, seed=3))
    assert len({tuple(row.values()) for row, _ in rows}) == len(rows) == n_rows
    assert [label for _, label in rows] == [int(concept(row)) for row, _ in rows]


def test_the_monks_concepts_have_their_published_class_counts():
    assert [Monks(number=n).population(0).labels.sum() for n in (1, 2, 3)] == [216, 142, 228]


@pytest.mark.parametrize("seed", range(5))
def test_a_dnf_is_the_or_of_conjunctions_over_distinct_attributes(seed):
    target = Dnf(attributes=7, conj=4, lits=3)
    terms = [dict(zip(*pair, strict=True)) for pair in zip(*target.conjunctions(seed), strict=True)]
    assert [len(term) for term in terms] == [3] * 4
    for row, label in rows_of(target, seed):
        assert label == any(all(row[f"x{at + 1}"] == value for at, value in term.items()) for term in terms)


def test_literals_are_drawn_uniformly():
    columns, values = Dnf(attributes=5, conj=20_000, lits=2).conjunctions(0)
    assert np.bincount((2 * columns + values).ravel()) == pytest.approx([4000] * 10, rel=0.05)


def test_target_seed_fixes_the_target():
    assert list(rows_of(Dnf(target_seed=4), 0)) == list(rows_of(Dnf(), 4)) != list(rows_of(Dnf(), 0))


def test_relevant_columns_do_not_always_come_first():
    firsts = {Parity(attributes=2, irrelevant=2).population(seed).schema.names[0] for seed in range(40)}
    assert firsts == {"x1", "x2", "irrelevant1", "irrelevant2"}


def test_a_large_domain_gives_rows_without_listing_them_all():
    table = Parity(attributes=20).population(0).take(np.array([0, 5, 2**20 - 1]))
    assert (table.matrix() - 1).sum(axis=1).tolist() == [0, 2, 20]
    assert table.labels.tolist() == [0, 0, 0]


def test_random_text_is_read_as_python_reads_it_or_refused():
    draw, parsed = random.Random(0), 0
    words = ["a", "b", "c", "and", "or", "not", "(", ")"] * 4 + ["1", "=", "\0", "'", "true"]
    for _ in range(20_000):
        text = " ".join(draw.choices(words, k=draw.randrange(8)))
        try:
            formula = parse_formula(text)
        except InputError:
            continue
        parsed += 1
        for bits in product([False, True], repeat=len(names_in(formula))):
            values = dict(zip(names_in(formula), map(np.bool_, bits), strict=True))
            assert evaluate(formula, values) == eval(text, {}, values), text
    assert parsed > 500


@pytest.mark.parametrize("text", ["(" * 5000 + "a" + ")" * 5000, "not " * 5000 + "a", "a or " * 50_000 + "a"])
def test_a_huge_formula_is_refused(text):
    with pytest.raises(InputError, match="past the limit"):
        parse_formula(text)
