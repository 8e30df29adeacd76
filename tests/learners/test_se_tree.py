from collections import Counter
from itertools import product

import naive
import numpy as np
import pytest
from scipy import stats

from selearn.data.encoding import encode_rows, encode_table
from selearn.errors import InputError
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.se_tree import search
from selearn.learners.se_tree.search import candidate_conditions
from selearn.models.conditions import describe

POLICIES = ["auto", "beam", "cardinality", "entropy", lambda node: node.support % 7]
SHAPES = [
    {"n_rows": 1, "n_categorical": 2},
    {"n_rows": 30, "n_categorical": 6, "n_values": 2},
    {"n_rows": 63, "n_categorical": 4, "n_values": 3, "missing": 0.1},
    {"n_rows": 64, "n_categorical": 4, "n_values": 4, "n_classes": 1},
    {"n_rows": 65, "n_categorical": 3, "n_values": 25, "n_classes": 7},
    {"n_rows": 128, "n_categorical": 5, "n_values": 2, "n_classes": 3},
    {"n_rows": 257, "n_categorical": 4, "n_values": 4},
    {"n_rows": 25, "n_categorical": 0, "n_numeric": 2, "n_values": 5, "missing": 0.15},
    {"n_rows": 40, "n_categorical": 1, "n_numeric": 2, "n_values": 4, "n_classes": 3, "missing": 0.1},
]


def fit(rows, labels, **settings):
    return fit_model(make_settings("se_tree", {"max_nodes": None} | settings), naive.table_of(rows, labels))


def conditions_for(rows, labels, level=None):
    """Every midpoint of a column, and the primary tree's, which may skip values that a node lacks."""
    tree = naive.grow(rows, labels)
    pending, found = [tree if level is None else naive.prune_by_significance(tree, level)], []
    while pending:
        children = pending.pop()["children"]
        found += children
        pending += children.values()
    return list(dict.fromkeys(naive.all_conditions(rows) + found))


@pytest.mark.parametrize(("shape", "seed"), list(product(SHAPES, range(2))))
def test_every_policy_finds_exactly_the_kernel_rules(shape, seed):
    rows, labels = naive.random_rows(seed, **shape)
    expected = Counter(naive.kernel_rules(rows, labels, conditions_for(rows, labels)))
    for policy, criterion in zip(POLICIES, ["gain", "gain", "gini", "chi_square", "gain_ratio"], strict=True):
        rules = fit(
            rows, labels, policy=policy, beam_width=2, criterion="gain" if "n_numeric" in shape else criterion
        )
        assert Counter(naive.as_tuples(rules)) == expected
        assert rules.complete
        assert rules.support.tolist() == [
            len(naive.covered(rows, labels, rule)) for rule, _ in naive.as_tuples(rules)
        ]


@pytest.mark.parametrize(
    "limits", [{"max_length": 1}, {"max_length": 3}, {"min_support": 3}, {"max_length": 2, "min_support": 2}]
)
@pytest.mark.parametrize("shape", [SHAPES[1], SHAPES[3], SHAPES[6], SHAPES[8]])
def test_limits_keep_the_kernel_rules_within_them(shape, limits):
    rows, labels = naive.random_rows(2, **shape)
    expected = Counter(naive.kernel_rules(rows, labels, conditions_for(rows, labels), **limits))
    for policy in POLICIES[:2]:
        assert Counter(naive.as_tuples(fit(rows, labels, policy=policy, **limits))) == expected


@pytest.mark.parametrize("settings", [{}, {"policy": "entropy"}, {"significance": 0.5}])
def test_pausing_and_growing_buffers_changes_nothing(settings, monkeypatch):
    random = np.random.default_rng(0)
    table = encode_table(random.integers(2, size=(200, 13)), random.integers(2, size=200), "all")
    settings = make_settings("se_tree", {"max_nodes": None} | settings)
    whole = fit_model(settings, table)
    monkeypatch.setattr(search, "_WORDS_PER_CALL", 1000)
    assert len(whole) > 4096
    assert fit_model(settings, table).texts() == whole.texts()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("shape", [SHAPES[2], SHAPES[8]])
def test_a_partial_tree_is_its_primary_leaves_and_the_kernel_rules_so_far(shape, policy):
    rows, labels = naive.random_rows(4, **shape)
    kernel = naive.kernel_rules(rows, labels, conditions_for(rows, labels))
    leaves = {
        leaf
        for leaf in naive.leaves(naive.grow(rows, labels))
        if len(set(naive.covered(rows, labels, leaf[0]))) == 1
    }
    earlier = set()
    for budget in (0, 40, 90, 140):
        model = fit(rows, labels, policy=policy, max_nodes=budget)
        rules = naive.as_tuples(model)
        found = set(rules) & kernel
        assert not model.complete and model.nodes_explored <= budget and found >= earlier
        left = {leaf for leaf in leaves if not any(naive.subsumes(rule, leaf[0]) for rule, _ in found)}
        assert Counter(rules) == Counter(found | left)
        earlier = found
    assert earlier - leaves


def test_a_limit_of_no_time_leaves_the_primary_tree():
    rows, labels = naive.random_rows(0, **SHAPES[6])
    model = fit(rows, labels, time_limit=0)
    tree = naive.grow(rows, labels)
    assert not model.complete
    assert model.predict(naive.table_of(rows, labels).matrix()).tolist() == [
        naive.classify(tree, row) for row in rows
    ]


@pytest.mark.parametrize(("shape", "level"), list(product([*SHAPES[1:3], *SHAPES[5:]], [0.05, 0.3])))
def test_significant_rules_equal_testing_every_conjunction(shape, level):
    rows, labels = naive.random_rows(3, **shape)
    leaves = naive.leaves(naive.prune_by_significance(naive.grow(rows, labels), level))
    expected = naive.significant_rules(rows, labels, level, conditions_for(rows, labels, level)) | set(leaves)
    assert Counter(naive.as_tuples(fit(rows, labels, significance=level))) == Counter(expected)


def test_no_impure_rule_is_more_significant_than_its_pure_part():
    """The bound on which the significance search turns back."""
    hits, misses, excluded = np.meshgrid(np.arange(1, 80), np.arange(80), np.arange(1, 40))
    p_values = stats.binom.sf(hits - 1, hits + misses, hits / (hits + misses + excluded))
    assert (p_values >= (hits / (hits + excluded)) ** hits * (1 - 1e-9)).all()


RESOLUTIONS = {
    "vote": lambda rule, matching: 1,
    "support": lambda rule, matching: rule.support,
    "confidence": lambda rule, matching: rule.confidence,
    "most_general": lambda rule, matching: rule.length == min(other.length for other in matching),
    "most_specific": lambda rule, matching: rule.length == max(other.length for other in matching),
}


@pytest.mark.parametrize("resolution", RESOLUTIONS)
@pytest.mark.parametrize(
    "settings", [{"max_length": 3}, {"significance": 0.2}, {"attribute_weights": {"c0": 0.25, "c2": 2}}]
)
def test_rules_vote_as_the_resolution_criterion_says(resolution, settings):
    shape = {"n_categorical": 3, "n_numeric": 1, "n_classes": 3, "missing": 0.1}
    rows, labels = naive.random_rows(0, 70, **shape)
    unseen, _ = naive.random_rows(1, 130, n_values=4, **shape)
    model = fit(rows, labels, resolution=resolution, **settings)
    rules, tree, expected = (
        list(zip(model, naive.as_tuples(model), strict=True)),
        naive.grow(rows, labels),
        [],
    )
    if "significance" in settings:
        tree = naive.prune_by_significance(tree, 0.2)
    for row in unseen:
        matching = [rule for rule, (conditions, _) in rules if all(naive.meets(row, c) for c in conditions)]
        votes = Counter()
        for rule in matching:
            weights = [
                settings.get("attribute_weights", {}).get(name, 1)
                for name in {c.column for c in rule.conditions}
            ]
            votes[rule.prediction] += RESOLUTIONS[resolution](rule, matching) * np.prod(weights)
        winner = max(range(3), key=lambda label: (votes[label], labels.count(label)))
        expected.append(winner if matching else naive.classify(tree, row))
    cells = encode_rows(model.schema, naive.frame_of(unseen))
    assert model.predict(cells).tolist() == expected
    assert model.predict_proba(cells).argmax(axis=1).tolist() == expected


def test_many_rows_are_predicted_as_they_are_one_by_one():
    rows, labels = naive.random_rows(0, **SHAPES[8])
    model, cells = fit(rows, labels), naive.table_of(rows, labels).matrix()
    alone = [model.predict(cells[i : i + 1])[0] for i in range(len(cells))]
    assert model.predict(np.tile(cells, (300, 1))).tolist() == alone * 300


def test_equal_votes_are_counted_past_the_counters_digits():
    random = np.random.default_rng(0)
    cells = random.integers(2, size=(700, 14))
    table = encode_table(cells, random.integers(3, size=700), "all")
    model, rows = (
        fit_model(make_settings("se_tree", {"max_nodes": None}), table.take(np.arange(90))),
        table.matrix(),
    )
    expected = [np.bincount(model.prediction[matching], minlength=3) for matching in model.matching(rows)]
    assert np.max(expected) > 128 and (model.votes(rows) == expected).all()


def test_learners_of_one_table_get_what_they_would_alone():
    rows, labels = naive.random_rows(0, **SHAPES[2])
    table = naive.table_of(rows, labels)
    for settings in (
        {},
        {"criterion": "gini"},
        {"resolution": "support"},
        {"max_length": 2},
        {"max_nodes": 9},
        {},
    ):
        shared = fit_model(make_settings("se_tree", {"max_nodes": None} | settings), table)
        alone = fit(rows, labels, **settings)
        assert (
            list(shared) == list(alone)
            and shared.voting.fallback.nodes.tobytes() == alone.voting.fallback.nodes.tobytes()
        )


def test_thresholds_lie_between_values_at_the_quantiles():
    table = encode_table(np.arange(100.0)[:, None], np.arange(100) % 2)
    described = [str(describe(table.schema, *c)) for c in candidate_conditions(table, 3).tolist()]
    assert described == ["x0 <= 24.5", "x0 > 24.5", "x0 <= 49.5", "x0 > 49.5", "x0 <= 74.5", "x0 > 74.5"]


def test_limits_on_bitsets_and_rules_are_named(monkeypatch):
    rows, labels = naive.random_rows(0, **SHAPES[6])
    monkeypatch.setattr(search, "MAX_RULES", 5)
    with pytest.raises(InputError, match=r"limit of 5\. Lower max_nodes"):
        fit(rows, labels)
    monkeypatch.setattr("selearn.learners.se_tree.search.MAX_BITSET_BYTES", 100)
    with pytest.raises(InputError, match=r"bitsets.*limit of 100"):
        fit(rows, labels)
