import math
from collections import Counter
from itertools import product

import naive
import numpy as np
import pytest
from scipy import special
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from selearn.data.encoding import encode_rows, encode_table
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.trees import grower, pruning
from selearn.models.ensemble import Ensemble

CRITERIA = ["gain", "gain_ratio", "gini", "chi_square"]
SHAPES = [
    {"n_rows": 63, "n_categorical": 5, "n_values": 2},
    {"n_rows": 64, "n_categorical": 3, "n_values": 7, "n_classes": 5, "missing": 0.1},
    {"n_rows": 65, "n_categorical": 0, "n_numeric": 3, "n_values": 30, "n_classes": 3, "missing": 0.2},
    {"n_rows": 129, "n_categorical": 2, "n_numeric": 2, "n_values": 4, "n_classes": 3, "missing": 0.1},
    {"n_rows": 200, "n_categorical": 2, "n_values": 90, "n_classes": 4},
]


def fit(rows, labels, **settings):
    return fit_model(make_settings("tree", settings), naive.table_of(rows, labels))


def assert_same(tree, expected):
    assert Counter(naive.as_tuples(tree.as_rules())) == Counter(naive.leaves(expected))


@pytest.mark.parametrize(("criterion", "shape", "seed"), list(product(CRITERIA, SHAPES, range(2))))
def test_tree_equals_the_naive_recursion(criterion, shape, seed):
    rows, labels = naive.random_rows(seed, **shape)
    tree, expected = fit(rows, labels, criterion=criterion), naive.grow(rows, labels, criterion)
    assert_same(tree, expected)
    unseen, _ = naive.random_rows(seed + 100, **shape | {"n_values": shape["n_values"] + 2, "missing": 0.1})
    predicted = tree.predict(encode_rows(tree.schema, naive.frame_of(unseen)))
    assert predicted.tolist() == [naive.classify(expected, row) for row in unseen]


@pytest.mark.parametrize("n_values", [62, 63, 64, 4095, 5000])
@pytest.mark.parametrize("crowding", [1, 8])
def test_a_split_with_many_branches_sends_each_value_to_its_own(n_values, crowding):
    values = np.arange(n_values + 1)  # the last has the code for an unseen one
    shown = np.unique((np.random.default_rng(0).random(n_values) ** crowding * n_values).astype(int))
    table = encode_table(values[:-1, None], values[:-1] % 7, "all").take(shown)
    tree, rows = fit_model(make_settings("tree", {}), table), values[:, None] + 1.0
    child_of = {value: child for child, value in enumerate(shown, 1)}
    assert tree.apply(rows).tolist() == [child_of.get(value, 0) for value in values]
    assert (Ensemble(tree.schema, [tree, tree], table.class_counts).predict(rows) == tree.predict(rows)).all()


@pytest.mark.parametrize("kind", ["tree", "forest", "se_tree"])
def test_rows_may_lie_in_memory_in_any_way(kind):
    table = naive.table_of(*naive.random_rows(0, **SHAPES[3]))
    model = fit_model(make_settings(kind, {}), table)
    expected = np.tile([model.predict(np.array([row]))[0] for row in table.matrix().tolist()], 70)
    rows = np.tile(table.matrix(), (70, 1))
    spaced, backwards = np.repeat(rows, 2, axis=1)[:, ::2], rows[::-1].copy()[::-1]
    for laid_out in np.ascontiguousarray(rows), np.asfortranarray(rows), spaced, backwards:
        assert (model.predict(laid_out) == expected).all()


@pytest.mark.parametrize("limit", [{"max_depth": 0}, {"max_depth": 2}, {"entropy_cutoff": 1.0}])
def test_growth_stops_at_its_limits(limit):
    rows, labels = naive.random_rows(0, **SHAPES[3])
    assert_same(fit(rows, labels, **limit), naive.grow(rows, labels, **limit))


def test_parity_is_learned_although_no_split_gains():
    cells = np.array(list(product([0, 1], repeat=6)))
    assert fit_model(make_settings("tree", {}), encode_table(cells, cells.sum(axis=1) % 2, "all")).size == 64


def test_a_sample_with_repeats_equals_listing_them():
    rows, labels = naive.random_rows(3, **SHAPES[3])
    times = np.random.default_rng(0).poisson(1, len(rows))
    tree = grower.Grower(naive.table_of(rows, labels), make_settings("tree", {})).grow(times)
    drawn = np.repeat(np.arange(len(rows)), times)
    assert_same(tree, naive.grow([rows[i] for i in drawn], [labels[i] for i in drawn]))


def test_pausing_does_not_change_a_large_tree(monkeypatch):
    random = np.random.default_rng(0)
    table = encode_table(random.random((20_000, 2)), random.integers(3, size=20_000))
    whole = fit_model(make_settings("tree", {}), table)
    monkeypatch.setattr(grower, "_CELLS_PER_CALL", 500)
    assert fit_model(make_settings("tree", {}), table).nodes.tobytes() == whole.nodes.tobytes()
    assert (whole.predict(table.matrix()) == table.labels).all()


@pytest.mark.parametrize(("n_values", "n_classes"), [(2, 2), (9, 2), (40, 30)])
def test_chi_square_ranks_p_values_that_underflow(n_values, n_classes):
    random = np.random.default_rng(1)
    labels = random.integers(n_classes, size=20_000)
    noisy = lambda share, n: np.where(
        random.random(len(labels)) < share, labels % n, random.integers(n, size=len(labels))
    )
    cells = np.column_stack([noisy(0.8, n_values + 1), noisy(0.9, n_values)])
    assert special.chdtrc(n_values * n_classes, 12_000) == 0
    tree = fit_model(make_settings("tree", {"criterion": "chi_square"}), encode_table(cells, labels, "all"))
    assert tree.nodes["column"][0] == 1


@pytest.mark.parametrize(("criterion", "theirs"), [("gain", "entropy"), ("gini", "gini")])
@pytest.mark.parametrize("seed", range(3))
def test_numeric_splits_are_scikit_learns_ties_aside(criterion, theirs, seed):
    X, y = make_classification(6000, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=seed)
    X = X.astype(np.float32).astype(float)
    ours = fit_model(make_settings("tree", {"criterion": criterion}), encode_table(X, y))
    other = DecisionTreeClassifier(criterion=theirs, random_state=0).fit(X, y).tree_
    gains, pending, n_same = ours.gains(criterion), [(0, 0)], 0
    mass = other.impurity * other.n_node_samples
    while pending:
        mine, twin = pending.pop()
        node, sides = ours.nodes[mine], [other.children_left[twin], other.children_right[twin]]
        assert (node["n_children"] == 0) == (sides[0] < 0)
        if node["n_children"]:
            assert gains[mine] == pytest.approx(mass[twin] - mass[sides].sum(), abs=1e-6)
            if node["column"] == other.feature[twin] and math.isclose(
                node["threshold"], other.threshold[twin], abs_tol=1e-6
            ):
                n_same += 1
                pending += [(node["first_child"] + i, sides[i]) for i in range(2)]
    assert n_same > 300


def test_thresholds_are_free_of_binary_rounding_and_always_separate():
    below = np.array([0.1, -1.1, 1.0, -np.inf, 5.0, -np.inf, 1e308, 16777216])
    above = np.array([0.2, 1.3, np.nextafter(1, 2), 0.0, np.inf, np.inf, 1.5e308, 16777217])
    assert grower.midpoints(below, above).tolist() == [
        0.15,
        0.1,
        1.0,
        -np.inf,
        5.0,
        -np.inf,
        1.25e308,
        16777216.5,
    ]


@pytest.mark.parametrize(("shape", "level"), list(product(SHAPES[:4], [0.05, 0.3])))
def test_significance_pruning(shape, level):
    rows, labels = naive.random_rows(5, **shape)
    assert_same(
        fit(rows, labels, significance=level), naive.prune_by_significance(naive.grow(rows, labels), level)
    )


def twigs(node):
    """The nodes whose children are all leaves, in the order in which the kernel numbers them."""
    found, pending = [], [node]
    numbered = [node]
    while pending:
        children = list(pending.pop()["children"].values())
        numbered += children
        pending += children
    for candidate in numbered:
        if candidate["children"] and not any(child["children"] for child in candidate["children"].values()):
            found.append(candidate)
    return found


@pytest.mark.parametrize(
    ("n_prune", "threshold"), [(0, None), (5, None), (12, 0.4), (None, 0.7), (999, None)]
)
@pytest.mark.parametrize("shape", SHAPES[:4])
def test_lowest_gain_pruning(shape, n_prune, threshold):
    rows, labels = naive.random_rows(6, **shape)
    expected = naive.grow(rows, labels)
    gain = lambda node: round(naive.split_score([c["labels"] for c in node["children"].values()], "gain"), 9)
    for _ in range(999 if n_prune is None else n_prune):
        lowest = min(twigs(expected), key=gain, default=None)
        if lowest and (threshold is None or gain(lowest) < threshold):
            lowest["children"] = {}
    assert_same(fit(rows, labels, n_prune=n_prune, prune_threshold=threshold), expected)


def reduced_error(node, pairs):
    below = {c: [(row, label) for row, label in pairs if naive.meets(row, c)] for c in node["children"]}
    split = node | {"children": {c: reduced_error(child, below[c]) for c, child in node["children"].items()}}
    errors = lambda tree: sum(naive.classify(tree, row) != label for row, label in pairs)
    return min(node | {"children": {}}, split, key=errors)


@pytest.mark.parametrize("shape", SHAPES)
def test_reduced_error_pruning(shape):
    rows, labels = naive.random_rows(7, **shape | {"n_rows": 2 * shape["n_rows"]})
    half, table = shape["n_rows"], naive.table_of(rows, labels)
    tree = fit_model(make_settings("tree", {}), table.take(np.arange(half)))
    expected = reduced_error(
        naive.grow(rows[:half], labels[:half]), list(zip(rows[half:], labels[half:], strict=True))
    )
    assert_same(pruning.prune_reduced_error(tree, table.take(np.arange(half, 2 * half))), expected)


def test_validation_rows_are_held_out_of_growth():
    rows, labels = naive.random_rows(0, 200, 4)
    tree = fit(rows, labels, validation_fraction=0.25, random_state=0)
    assert tree.counts[0].tolist() == [n - round(n / 4) for n in np.bincount(labels)]
    assert tree.size < fit(rows, labels).size / 2


def nodes_of(node):
    return [node, *(below for child in node["children"].values() for below in nodes_of(child))]


@pytest.mark.parametrize(("shape", "alpha"), list(product(SHAPES[:4], [0.011, 0.023, 0.05])))
def test_cost_complexity_pruning_equals_cutting_weakest_links(shape, alpha):
    rows, labels = naive.random_rows(8, **shape)
    expected = naive.grow(rows, labels)
    risk = lambda node: naive.entropy(node["labels"]) * len(node["labels"]) / len(rows)

    def strength(node):
        ends = [below for below in nodes_of(node) if not below["children"]]
        return (risk(node) - sum(map(risk, ends))) / (len(ends) - 1)

    while (
        weakest := min((n for n in nodes_of(expected) if n["children"]), key=strength, default=None)
    ) and strength(weakest) <= alpha:
        weakest["children"] = {}
    assert_same(fit(rows, labels, ccp_alpha=alpha), expected)
