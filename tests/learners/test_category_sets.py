"""Two-way splits on sets of categories."""

from itertools import combinations, product

import naive
import numpy as np
import pandas as pd
import pytest

from selearn import BaggingClassifier, C45Classifier, ID3Classifier, RandomForestClassifier, load_model
from selearn.data.encoding import encode_rows, encode_table
from selearn.kernels.nodes import CATEGORY_SET, MISSING_HIGH, MISSING_LOW
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.trees import grower

CRITERIA = ["gain", "gain_ratio", "gini", "chi_square"]


def fit(table, **settings):
    return fit_model(make_settings("tree", {"category_split": "binary"} | settings), table)


def best_by_brute_force(rows, labels, criterion):
    scores = []
    for column in range(len(rows[0])):
        values = sorted({row[column] for row in rows}, key=str)
        for chosen in (some for n in range(1, len(values) // 2 + 1) for some in combinations(values, n)):
            sides = [[], []]
            for row, label in zip(rows, labels, strict=True):
                sides[row[column] in chosen].append(label)
            scores.append(naive.split_score(sides, criterion))
    return max(scores)


def walk(tree, row):
    """The node where an encoded row stops, from the nodes alone."""
    at = 0
    while True:
        node = tree.nodes[at]
        cell = row[node["column"]]
        if node["kind"] == CATEGORY_SET:
            branch = cell not in tree.sets.codes_of(int(node["threshold"]))
        else:
            missing = {MISSING_LOW: 0, MISSING_HIGH: 1}.get(node["kind"], 2)
            branch = missing if np.isnan(cell) else cell > node["threshold"]
        children = range(node["first_child"], node["first_child"] + node["n_children"])
        if (child := next((i for i in children if tree.nodes["branch"][i] == branch), None)) is None:
            return at
        at = child


def many_values(n_rows, n_values, n_classes, signal, seed=0):
    """The class follows a number and, with this strength, a column of many values."""
    random = np.random.default_rng(seed)
    value, number = random.integers(n_values, size=n_rows), random.normal(size=n_rows)
    logits = signal * random.normal(size=(n_values, n_classes))[value] + np.outer(number, range(n_classes))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return pd.DataFrame({"code": value.astype(str), "number": number}), labels


@pytest.mark.parametrize(("criterion", "seed"), list(product(CRITERIA, range(2))))
def test_every_split_is_the_best_of_all_sets_for_two_classes(criterion, seed):
    rows, labels = naive.random_rows(seed, 80, n_categorical=2, n_values=7, missing=0.1)
    table = naive.table_of(rows, labels)
    tree = fit(table, criterion=criterion)
    reaching = [[] for _ in tree.nodes]
    for row, at in enumerate(tree.apply(table.matrix()).tolist()):
        while at >= 0:
            reaching[at].append(row)
            at = tree.nodes["parent"][at]
    assert tree.size > 10
    for at in np.flatnonzero(~tree.is_leaf):
        first = tree.nodes["first_child"][at]
        sides = [[labels[row] for row in reaching[child]] for child in (first, first + 1)]
        here = [rows[row] for row in reaching[at]], [labels[row] for row in reaching[at]]
        assert naive.split_score(sides, criterion) == pytest.approx(best_by_brute_force(*here, criterion))
        assert len(sides[0]) <= len(sides[1])  # the set names the smaller side


@pytest.mark.parametrize("n_classes", [3, 10])
def test_splits_for_many_classes_come_close_to_the_best(n_classes):
    shares = []
    for seed in range(10):
        X, y = many_values(150, 7, n_classes, signal=3, seed=seed)
        table = encode_table(X[["code"]], y)
        sides = fit(table, max_depth=1).apply(table.matrix())
        found = naive.split_score([y[sides == side].tolist() for side in (1, 2)], "gain")
        shares.append(found / best_by_brute_force(X[["code"]].to_numpy().tolist(), y.tolist(), "gain"))
    assert np.mean(shares) > 0.9


@pytest.mark.parametrize("n_values", [5, 62, 63, 64, 300, 4200])
def test_rows_go_where_the_sets_send_them(n_values, monkeypatch):
    monkeypatch.setattr(grower, "_CELLS_PER_CALL", 5000)
    X, y = many_values(20 * n_values + 200, n_values, 3, signal=3)
    X.loc[::11, "code"] = X.loc[::13, "number"] = None
    table = encode_table(X, y)
    forest = fit_model(make_settings("forest", {"n_estimators": 2, "random_state": 0}), table)
    rows = encode_rows(table.schema, pd.concat([X[:150], X[:20].assign(code="unseen")]))
    stops = [[walk(tree, row) for row in rows] for tree in forest.members]
    assert [tree.apply(rows).tolist() for tree in forest.members] == stops
    counts = np.array([tree.counts[stop] for tree, stop in zip(forest.members, stops, strict=True)])
    assert forest.predict_proba(rows) == pytest.approx((counts / counts.sum(2, keepdims=True)).mean(axis=0))
    assert all(tree.sets.n_sets for tree in forest.members)


def test_rare_and_unseen_values_go_with_the_rest():
    common = [f"{kind}{i}" for kind, n in (("yes", 20), ("no", 30)) for i in range(n) for _ in range(10)]
    X = pd.DataFrame({"code": [*common, *(f"rare{i}" for i in range(50))]})
    y = [not code.startswith("no") for code in X["code"]]
    tree = C45Classifier(category_split="binary").fit(X, y)
    assert tree.get_n_leaves() == 2 and "rare" not in tree.export_text()
    assert tree.predict(pd.DataFrame({"code": ["rare1", "unseen", None, "no1"]})).tolist() == [1, 1, 1, 0]


def test_thousands_of_values_help_if_they_tell_the_class_and_else_do_no_harm():
    def accuracy(X, y):
        forest = RandomForestClassifier(n_estimators=20, random_state=0).fit(X[:12_000], y[:12_000])
        return forest.score(X[12_000:], y[12_000:])

    X, y = many_values(16_000, 2000, 2, signal=0)
    assert accuracy(X, y) > accuracy(X[["number"]], y) - 0.015
    assert C45Classifier(category_split="binary", max_depth=1).fit(X, y).feature_importances_[0] == 0
    X, y = many_values(16_000, 2000, 2, signal=2)
    assert accuracy(X, y) > accuracy(X[["number"]], y) + 0.1


@pytest.mark.parametrize("pruning", [{}, {"ccp_alpha": 0.01}, {"n_prune": 9}, {"significance": 0.05}])
def test_a_tree_with_sets_agrees_with_its_rules_and_its_file(pruning, tmp_path):
    rows, labels = naive.random_rows(0, 200, n_categorical=3, n_numeric=1, n_values=5)
    X = naive.frame_of(rows)
    tree = C45Classifier(category_split="binary", **pruning).fit(X, labels)
    rules = naive.as_tuples(tree.rules_)
    by_rules = [[label for tests, label in rules if all(naive.meets(row, c) for c in tests)] for row in rows]
    assert by_rules == tree.predict(X)[:, None].tolist()
    assert tree.model_.sets.n_sets == (tree.model_.nodes["kind"] == CATEGORY_SET).sum() > 0
    tree.save(tmp_path / "tree.json")
    assert (load_model(tmp_path / "tree.json").predict_proba(X) == tree.predict_proba(X)).all()


def test_ensembles_split_two_ways_and_single_trees_by_value():
    X, y = pd.DataFrame({"size": list("abcd") * 20}), [0, 0, 1, 1] * 20
    assert ID3Classifier().fit(X, y).get_n_leaves() == C45Classifier().fit(X, y).get_n_leaves() == 4
    for ensemble in (RandomForestClassifier, BaggingClassifier):
        assert ensemble(n_estimators=3).fit(X, y).model_.size == 6
        assert ensemble(n_estimators=3, category_split="multiway").fit(X, y).model_.size == 12
