import os
import signal
import threading

import naive
import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from selearn import C45Classifier, ID3Classifier, SETreeClassifier

ROWS, Y = naive.random_rows(0, 150, n_categorical=3, n_numeric=2, n_values=4, missing=0.05)
X = naive.frame_of(ROWS)
BITS = np.random.default_rng(0).integers(2, size=(200, 61)).astype(bool)


def test_random_bits_stop_at_the_default_budget():
    model = SETreeClassifier().fit(BITS[:, 1:], BITS[:, 0])
    assert not model.complete_ and 0.9 * model.max_nodes < model.n_nodes_ <= model.max_nodes
    assert model.score(BITS[:, 1:], BITS[:, 0]) == 1
    assert "partial" in repr(model.rules_)


@pytest.mark.parametrize("settings", [{}, {"policy": "beam"}, {"policy": "entropy"}, {"significance": 0.2}])
def test_a_warm_start_goes_on_to_what_a_cold_one_finds(settings):
    warm, searches = SETreeClassifier(warm_start=True, **settings), []
    for max_nodes in (100, 700, None):
        cold = SETreeClassifier(max_nodes=max_nodes, **settings).fit(X, Y)
        assert warm.set_params(max_nodes=max_nodes).fit(X, Y).export_rules() == cold.export_rules()
        assert warm.complete_ == (max_nodes is None)
        searches.append(warm._search[1])
    assert searches[0] is searches[2]


def test_a_warm_start_begins_again_on_other_data_or_limits():
    warm = SETreeClassifier(warm_start=True, max_length=2).fit(X, Y)
    assert (
        warm.fit(X, Y[::-1]).export_rules() == SETreeClassifier(max_length=2).fit(X, Y[::-1]).export_rules()
    )
    assert warm.set_params(max_length=3).fit(X, Y[::-1]).rules_.lengths.max() == 3


@pytest.mark.parametrize("policy", ["auto", "cardinality"])
def test_ctrl_c_keeps_the_partial_model(policy):
    SETreeClassifier(policy=policy, max_nodes=999).fit(BITS[:, 1:], BITS[:, 0])  # compile first
    model = SETreeClassifier(policy=policy, max_nodes=None, time_limit=20, warm_start=True)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(BITS[:, 1:], BITS[:, 0])
    assert not model.complete_ and model.score(BITS[:, 1:], BITS[:, 0]) == 1
    assert set(model.rules_.prediction.tolist()) == {0, 1}
    before = model.n_nodes_
    assert model.set_params(max_nodes=before + 5000).fit(BITS[:, 1:], BITS[:, 0]).n_nodes_ > before > 0


def test_resolution_changes_without_refitting():
    model, other = SETreeClassifier().fit(X[:80], Y[:80]), X[80:]
    answers = [model.predict_proba(other)]
    for change in (
        {"resolution": "support"},
        {"resolution": "most_general"},
        {"attribute_weights": {"c0": 0.1}},
    ):
        answers.append(model.set_params(**change).predict_proba(other))
        assert (
            answers[-1] == SETreeClassifier(**model.get_params()).fit(X[:80], Y[:80]).predict_proba(other)
        ).all()
        assert (answers[-1] != answers[-2]).any()


def test_a_users_resolution_function_sees_the_matching_rules():
    model = SETreeClassifier(
        resolution=lambda rules: max(rules, key=lambda rule: (rule.support, rule.prediction)).prediction
    )
    model.fit(X[:80], Y[:80])
    for i in range(80, 100):
        matching = model.explain(X.iloc[i])
        assert (
            model.predict(X[i : i + 1])[0]
            == matching.sort_values(["support", "prediction"])["prediction"].iloc[-1]
        )
    with pytest.raises(ValueError, match="returned 'maybe'"):
        model.set_params(resolution=lambda rules: "maybe").predict(X)


@pytest.mark.parametrize("resolution", ["vote", "support", "most_specific"])
def test_explained_votes_add_up_to_the_probabilities(resolution):
    model = SETreeClassifier(resolution=resolution).fit(X[:80], Y[:80])
    for i in range(80, 90):
        votes = model.explain(X[i : i + 1]).groupby("prediction")["vote"].sum().reindex([0, 1], fill_value=0)
        assert (votes / votes.sum()).tolist() == pytest.approx(model.predict_proba(X[i : i + 1])[0])


def explored(policy, max_nodes=None, **settings):
    model = SETreeClassifier(policy=policy, max_nodes=max_nodes, warm_start=True, **settings)
    return model.fit(BITS[:60, 1:8], BITS[:60, 0]).explored_nodes()


def expansions(nodes):
    """The expanded nodes in their order, each with the nodes that were then waiting."""
    by_path = {node.conditions: node for node in nodes}
    waiting = {(): nodes[0]}
    for path in dict.fromkeys(node.conditions[:-1] for node in nodes[1:]):
        yield by_path[path], list(waiting.values())
        del waiting[path]
        parents = {node.conditions[:-1] for node in nodes[1:]}
        waiting |= {
            n.conditions: n for n in nodes[1:] if n.conditions[:-1] == path and n.conditions in parents
        }


@pytest.mark.parametrize(
    ("policy", "key"),
    [
        ("cardinality", lambda node: (node.length, node.entropy)),
        ("entropy", lambda node: node.entropy),
        (lambda node: node.support * node.confidence, lambda node: -node.support * node.confidence),
    ],
)
def test_a_policy_expands_its_best_waiting_node(policy, key):
    steps = list(expansions(explored(policy)))
    assert len(steps) > 50 and all(key(node) == min(map(key, waiting)) for node, waiting in steps)


def test_a_beam_takes_a_few_nodes_from_each_depth_and_comes_back():
    depths = [node.length for node, _ in expansions(explored("beam", beam_width=2))]
    assert depths[:7] == [0, 1, 1, 2, 2, 3, 3] and 1 in depths[7:]


def test_a_view_holds_the_splits_ranked_after_its_own_on_the_parents_rows():
    nodes, rows, labels = explored("cardinality"), BITS[:60, 1:8].tolist(), BITS[:60, 0].tolist()
    assert len({frozenset(node.conditions) for node in nodes}) == len(nodes)
    for parent in (node for node in nodes if node.state == "expanded" and node.length < 2):
        path = [(int(c.column[1:]), "=", c.value) for c in parent.conditions]
        groups = lambda name, path=path: [
            naive.covered(rows, labels, [*path, (int(name[1:]), "=", v)]) for v in (0, 1)
        ]
        ranked = sorted(
            parent.view, key=lambda name: (-round(naive.split_score(groups(name), "gain"), 9), name)
        )
        children = [
            node for node in nodes[1:] if node.conditions[:-1] == parent.conditions and node.state != "rule"
        ]
        assert children and all(
            list(n.view) == ranked[ranked.index(n.conditions[-1].column) + 1 :] for n in children
        )


@pytest.mark.parametrize(
    "tree", [C45Classifier(criterion="gain_ratio"), C45Classifier(max_depth=2), ID3Classifier()]
)
def test_building_around_one_of_our_trees(tree):
    fitted = type(tree)(**tree.get_params()).fit(X, Y)
    for given, frame in ((tree, X), (fitted, X[X.columns[::-1]])):
        model = SETreeClassifier(primary_tree=given, max_nodes=0).fit(frame, Y)
        assert (model.predict(X) == fitted.predict(X)).all()
        assert set(map(frozenset, (r.conditions for r in model.rules_))) == {
            frozenset(r.conditions) for r in fitted.rules_ if r.confidence == 1
        }


@pytest.mark.parametrize("categorical", [None, [0, 1]])
def test_building_around_a_scikit_learn_tree(categorical):
    random = np.random.default_rng(0)
    cells, labels = (
        np.c_[random.integers(4, size=(200, 2)), random.random((200, 2))],
        random.integers(3, size=200),
    )
    cells[random.random(cells.shape) < 0.05] = np.nan
    tree = DecisionTreeClassifier(splitter="best", max_depth=6, random_state=0).fit(cells, labels)
    model = SETreeClassifier(
        primary_tree=tree, categorical_features=categorical, max_nodes=0, max_thresholds=0
    )
    assert (model.fit(cells, labels).predict(cells) == tree.predict(cells)).all()
    model.set_params(max_nodes=None).fit(cells, labels)
    thresholds = {c.value for rule in model.rules_ for c in rule.conditions if c.operator in ("<=", ">")}
    assert model.complete_ and thresholds
    assert all(np.isclose(tree.tree_.threshold, threshold).any() for threshold in thresholds)


def test_a_scikit_learn_tree_keeps_its_rounding_to_float32():
    cells, probes = [[1.7e9], [1.7e9 + 1000]], 1.7e9 + np.arange(1000.0)[:, None]
    tree = DecisionTreeClassifier().fit(cells, [0, 1])
    model = SETreeClassifier(primary_tree=tree, max_nodes=0).fit(cells, [0, 1])
    assert (model.predict(probes) == tree.predict(probes)).all()


@pytest.mark.parametrize("policy", ["boosting", "bagging", "sampling"])
def test_the_self_tuning_parts_are_policies(policy):
    cells = np.random.default_rng(1).integers(2, size=(600, 8)).astype(bool)
    truth = cells[:, 0] & cells[:, 1] | cells[:, 2] & cells[:, 3]
    model = SETreeClassifier(policy=policy, max_length=4).fit(
        cells[:300], truth[:300] ^ (np.arange(300) < 30)
    )
    assert model.score(cells[300:], truth[300:]) > 0.9 and model.rules_.lengths.max() <= 4
    assert "weight" in model.rules_.to_frame()
    assert "weight" not in model.set_params(resolution="vote").rules_.to_frame()


def test_fitted_weights_need_a_fit_and_can_be_left_and_taken_up_again():
    plain, fitted = (
        SETreeClassifier().fit(X[:80], Y[:80]),
        SETreeClassifier(resolution="fitted").fit(X[:80], Y[:80]),
    )
    weighed = fitted.predict_proba(X)
    assert (fitted.set_params(resolution="auto").predict_proba(X) == plain.predict_proba(X)).all()
    assert (fitted.set_params(resolution="fitted").predict_proba(X) == weighed).all()
    assert (weighed != plain.predict_proba(X)).any()
    with pytest.raises(ValueError, match="call `fit` again"):
        plain.set_params(resolution="fitted").predict(X)
