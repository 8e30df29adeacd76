from collections import Counter

import naive
import numpy as np
import pytest

from selearn.data.encoding import encode_table
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.trees.bootstrap import _Urn

ROWS, LABELS = naive.random_rows(0, 150, n_categorical=2, n_numeric=3, n_values=5, n_classes=3, missing=0.05)
TABLE = naive.table_of(ROWS, LABELS)
GEORGE = {
    "category_split": "multiway",
    "missing_values": "branch",
    "voting": "hard",
    "sampling": "plain",
    "min_samples_split": 2,
}


def fit(kind, table=TABLE, **settings):
    return fit_model(make_settings(kind, GEORGE | {"random_state": 0, "n_estimators": 6} | settings), table)


def bags(n_estimators, size):
    seeds = np.random.SeedSequence(0).spawn(n_estimators)
    return [np.random.default_rng(seed).integers(len(ROWS), size=size) for seed in seeds]


def majority(votes):
    return max(range(3), key=lambda label: (votes.count(label), LABELS.count(label)))


def test_bagging_is_the_vote_of_naive_trees_on_its_bags():
    model, drawn = fit("bagging", max_samples=0.7, oob_score=True), bags(6, 105)
    trees = [naive.grow([ROWS[i] for i in bag], [LABELS[i] for i in bag]) for bag in drawn]
    votes = [[naive.classify(tree, row) for tree in trees] for row in ROWS]
    assert model.predict(np.tile(TABLE.matrix(), (20, 1))).tolist() == [majority(row) for row in votes] * 20
    left_out = {
        i: [v for v, bag in zip(row, drawn, strict=True) if i not in bag] for i, row in enumerate(votes)
    }
    assert model.oob_error == np.mean([majority(row) != LABELS[i] for i, row in left_out.items() if row])


def test_bagged_se_trees_are_fitted_to_the_same_bags():
    model = fit("bagging", n_estimators=3, base={"kind": "se_tree", "max_length": 2})
    members = [
        fit_model(make_settings("se_tree", {"max_length": 2}), TABLE.take(bag)) for bag in bags(3, 150)
    ]
    votes = np.array([member.predict(TABLE.matrix()) for member in members]).T.tolist()
    assert model.predict(TABLE.matrix()).tolist() == [majority(row) for row in votes]


@pytest.mark.parametrize("kind", ["bagging", "forest"])
def test_identical_columns_give_the_same_model_on_one_thread_and_two(kind):
    twins = naive.table_of([row + row for row in ROWS], LABELS)
    one, two = (fit(kind, twins, n_jobs=n_jobs).members for n_jobs in (1, 2))
    assert [tree.nodes.tobytes() for tree in one] == [tree.nodes.tobytes() for tree in two]


def test_features_are_drawn_evenly_for_each_split_or_once_a_tree():
    used = lambda tree: set(tree.nodes["column"][~tree.is_leaf].tolist())
    per_tree = fit("forest", max_features=2, features_per="tree", n_estimators=20).members
    assert {len(used(tree)) for tree in per_tree} == {2}
    per_split = fit("forest", max_features=1, n_estimators=500).members
    assert len(used(per_split[0])) == 5
    assert all(70 < n < 130 for n in Counter(tree.nodes["column"][0] for tree in per_split).values())


def test_a_split_looks_further_when_the_drawn_columns_are_constant():
    cells = np.zeros((40, 9))
    cells[20:, 4] = 1
    assert {
        tree.size for tree in fit("forest", encode_table(cells, cells[:, 4]), max_features=1).members
    } == {2}


def test_an_ensemble_lists_each_rule_once_with_its_votes():
    model = fit("bagging", max_depth=1)
    rules = model.as_rules()
    expected = Counter(rule for tree in model.members for rule in naive.as_tuples(tree.as_rules()))
    assert dict(zip(naive.as_tuples(rules), rules.weight, strict=True)) == expected
    assert len(rules) == len(expected) < model.size


def test_two_sided_trees_stop_a_missing_value_where_the_naive_tree_does():
    rows, labels = naive.random_rows(1, len(ROWS), n_categorical=0, n_numeric=3, n_values=20, n_classes=3)
    unseen, _ = naive.random_rows(2, 300, n_categorical=0, n_numeric=3, n_values=20, missing=0.2)
    model, cells = fit("bagging", naive.table_of(rows, labels)), np.array(unseen, dtype=float)
    trees = [naive.grow([rows[i] for i in bag], [labels[i] for i in bag]) for bag in bags(6, len(rows))]
    votes = [[naive.classify(tree, row) for tree in trees] for row in unseen]
    assert model.votes(cells).tolist() == [np.bincount(row, minlength=3).tolist() for row in votes]
    assert model.members[0].predict(cells).tolist() == [row[0] for row in votes]


def smallest_split(forest):
    return min(tree.counts[~tree.is_leaf].sum(axis=1).min() for tree in forest.members)


def test_the_forest_grows_full_trees_on_clean_labels_and_stops_earlier_on_noisy_ones():
    random = np.random.default_rng(0)
    cells = random.random((6000, 4))
    clean = (cells[:, :3] * 3).astype(int).sum(axis=1) % 2
    noisy = random.random(6000) < 0.25 + 0.5 * cells[:, 0]
    forest = lambda labels, **settings: fit_model(
        make_settings("forest", {"n_estimators": 30, "random_state": 0} | settings),
        encode_table(cells[:2000], labels[:2000]),
    )
    assert smallest_split(forest(clean)) == 2
    tuned, full = forest(noisy), forest(noisy, min_samples_split=2)
    assert smallest_split(tuned) >= 16 and smallest_split(full) == 2
    errors = [np.mean(model.predict(cells[2000:]) != noisy[2000:]) for model in (tuned, full)]
    assert errors[0] < errors[1] - 0.01


@pytest.mark.parametrize("n_draws", [20_000, 200_000])
def test_an_urn_draws_in_proportion_to_the_rates(n_draws):
    rates = np.tile([0.0, 0.1, 1, 3, 0.9], 1000)
    draws = _Urn(rates, n_draws).draw(np.random.default_rng(0))
    assert draws.sum() == n_draws
    assert draws.reshape(-1, 5).sum(axis=0) / n_draws == pytest.approx(rates[:5] / 5, abs=0.01)


@pytest.mark.parametrize("base", [None, {"kind": "j48"}])
def test_soft_votes_are_the_mean_of_the_members_class_shares(base):
    model, rows = fit("bagging", voting="soft", max_depth=2, base=base), TABLE.matrix()
    expected = np.mean([member.predict_proba(rows) for member in model.members], axis=0)
    assert model.predict_proba(rows) == pytest.approx(expected)
