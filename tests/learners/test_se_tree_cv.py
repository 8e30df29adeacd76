from dataclasses import replace

import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from selearn import SETreeClassifier, SETreeClassifierCV, load_model
from selearn.data.encoding import encode_rows, encode_table
from selearn.errors import InputError
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.newton import softmax
from selearn.learners.scorecard.settings import SearchSettings
from selearn.learners.se_tree.weighted_rules import fit_weights
from selearn.learners.self_tuning.hyperparameters import StackingSettings
from selearn.learners.self_tuning.stacking import stack

POLICIES = ["boosting", "bagging", "sampling"]


def fit(table, **values):
    return fit_model(make_settings("se_tree_cv", values), table)


def noisy(labels, noise, random):
    return np.where(
        random.random(len(labels)) < noise, random.integers(labels.max() + 1, size=len(labels)), labels
    )


def union_problem(noise):
    """The training table, the test rows and their true labels."""
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.random((1400, 10)) < 0.5, columns=list("abcdefghij"))
    y = ((x.a & x.b & ~x.c) | (x.d & ~x.e & x.f) | (~x.a & x.g & x.h & x.i)).to_numpy().astype(int)
    table = encode_table(x[:400], noisy(y[:400], noise, random))
    return table, encode_rows(table.schema, x[400:]), y[400:]


def mixed_problem(noise):
    random = np.random.default_rng(1)
    x = pd.DataFrame(random.normal(size=(2600, 3)), columns=list("uvw"))
    x["colour"] = random.choice(["red", "green", "blue"], len(x))
    x.loc[random.random(len(x)) < 0.2, "v"] = np.nan
    y = np.select([x.v.isna(), (x.u > 0) & (x.colour != "red")], [2, 1], 0)
    table = encode_table(x[:600], noisy(y[:600], noise, random))
    return table, encode_rows(table.schema, x[600:]), y[600:]


@pytest.mark.parametrize("problem", [union_problem, mixed_problem])
@pytest.mark.parametrize("max_rules", [None, 5])
def test_sees_through_noise(problem, max_rules):
    table, rows, truth = problem(0.3)
    error = np.mean(fit(table, max_rules=max_rules).predict(rows) != truth)
    tree_error = np.mean(fit_model(make_settings("tree", {}), table).predict(rows) != truth)
    assert error < 0.04 < 0.15 < tree_error


def test_max_rules_recovers_a_union():
    rules = fit(union_problem(0.1)[0], max_rules=3)
    found = {frozenset(condition.column for condition in rule.conditions) for rule in rules}
    assert found == {frozenset("abc"), frozenset("def"), frozenset("aghi")}


@pytest.mark.parametrize("max_rules", [None, 5])
def test_probabilities_are_close_to_those_of_the_noisy_labels(max_rules):
    table, rows, truth = mixed_problem(0.3)
    probabilities = fit(table, max_rules=max_rules).predict_proba(rows)
    ideal = 0.7 * np.eye(3)[truth] + 0.1
    assert (ideal * np.log(ideal / probabilities)).sum(axis=1).mean() < 0.08


@pytest.mark.parametrize("problem", [union_problem, mixed_problem])
@pytest.mark.parametrize("max_rules", [None, 1, 7, 100])
def test_rules_are_distinct_counted_and_plain(problem, max_rules):
    table = problem(0.2)[0]
    rules = fit(table, max_rules=max_rules).as_rules()
    assert 0 < len(rules) == len({str(rule) for rule in rules})
    assert (np.abs(rules.weight) if max_rules else rules.weight).min() > 0 and rules.lengths.min() > 0
    if max_rules:
        assert len(rules) <= max_rules and rules.lengths.max() <= SearchSettings.max_length
    support, correct = np.zeros((2, len(rules)), int)
    for label, met in zip(table.labels, rules.matching(table.matrix()), strict=True):
        support[met] += 1
        correct[met] += rules.prediction[met] == label
    assert (support == rules.support).all() and (correct == rules.correct).all()
    for rule in rules:
        tests = [(column, operator) for column, operator, _ in rule.conditions]
        assert len(set(tests)) == len(tests) and [column for column, _ in tests].count("colour") <= 1


def test_rules_on_sets_cover_what_their_words_say(tmp_path):
    rows, _ = naive.random_rows(0, 500, n_categorical=3, n_numeric=1, n_values=5, missing=0.1)
    labels = [int((row[0] in ("v001", "v002")) == (row[1] in (None, "v003"))) for row in rows]
    fitted = SETreeClassifierCV().fit(naive.frame_of(rows), labels)
    fitted.save(tmp_path / "model.json")
    rules, new = load_model(tmp_path / "model.json").rules_, [*rows[:40], ("new", None, "new", 0.0)]
    listed = [rule for rule, _ in naive.as_tuples(rules)]
    assert any({(0, "in"), (1, "in")} <= {test[:2] for test in rule} for rule in listed)
    for row, met in zip(new, rules.matching(encode_rows(rules.schema, naive.frame_of(new))), strict=True):
        assert met.tolist() == [i for i, rule in enumerate(listed) if naive.covered([row], [1], rule)]


def test_the_seed_decides():
    table, rows, _ = mixed_problem(0.2)
    first, again, other = (fit(table, random_state=seed).predict_proba(rows) for seed in (None, None, 1))
    assert (first == again).all() and (first != other).any()


def test_a_rare_class_is_not_written_off_as_noise():
    x = np.random.default_rng(0).integers(6, size=(2000, 4))
    y = np.where((x[:, 0] == 5) & (x[:, 1] == 0), 2, x[:, 2] > 2)
    table = encode_table(x, y)
    assert (fit(table).predict(table.matrix()) == y).all()


def test_a_column_of_many_categories_is_learned():
    random = np.random.default_rng(0)
    code = random.integers(3000, size=24_000)
    x, y = (
        pd.DataFrame({"code": code.astype(str), "x": random.random(len(code))}),
        random.integers(2, size=3000)[code],
    )
    table = encode_table(x[:22_000], y[:22_000])
    assert np.mean(fit(table).predict(encode_rows(table.schema, x[22_000:])) != y[22_000:]) < 0.02


def test_the_one_column_that_matters_is_found_among_thousands():
    cells = np.random.default_rng(0).normal(size=(1100, 2000))
    model = fit(encode_table(cells[:100], cells[:100, 7] > 0))
    assert np.mean(model.predict(cells[100:]) != (cells[100:, 7] > 0)) < 0.05


def awkward_tables():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 3))
    return {
        "one row": (x[:1], [0]),
        "two rows": (x[:2], [0, 1]),
        "five rows": (x[:5], [0, 1, 0, 1, 2]),
        "a class with one row": (x, [1] + [0] * 199),
        "constant target": (x, [3] * 200),
        "constant columns": (np.ones((20, 2)), [0, 1] * 10),
        "empty column": (np.full((20, 1), np.nan), [0, 1] * 10),
        "infinite cells": (np.where(abs(x) > 1, x * np.inf, x), x[:, 0] > 0),
        "half missing": (np.where(random.random(x.shape) < 0.5, np.nan, x), x[:, 0] > 0),
        "fifty classes": (x, np.arange(200) % 50),
        "wide": (random.normal(size=(30, 500)), [0, 1] * 15),
        "a category a row": (pd.DataFrame({"id": [f"n{i}" for i in range(200)]}), x[:, 0] > 0),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_fit(name):
    x, y = awkward_tables()[name]
    table = encode_table(x, np.array(y))
    models = [fit(table), fit(table, max_rules=2)]
    models += [fit_model(make_settings("se_tree", {"policy": policy}), table) for policy in POLICIES]
    for model in [*models, fit_weights(models[-2], table)]:
        probabilities = model.predict_proba(table.matrix())
        assert probabilities.shape == (len(table), len(table.schema.classes))
        assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("max_rules", [None, 2])
def test_a_handful_of_rows_still_teaches(max_rules):
    table = encode_table(np.arange(6.0)[:, None], np.array([0, 0, 0, 1, 1, 1]))
    assert fit(table, max_rules=max_rules).predict(np.array([[-1.0], [9.0]])).tolist() == [0, 1]


@pytest.mark.parametrize("name", POLICIES)
def test_each_policy_learns_alone(name):
    table, rows, truth = mixed_problem(0.1)
    rules = fit_model(make_settings("se_tree", {"policy": name}), table)
    assert rules.complete and np.mean(rules.predict(rows) != truth) < 0.05


@pytest.mark.parametrize("name", POLICIES)
def test_each_policy_keeps_to_its_bounds(name):
    table = mixed_problem(0.2)[0]

    def fitted(**values):
        return fit_model(make_settings("se_tree", {"policy": name, **values}), table)

    bounded = fitted(max_length=2, min_support=40)
    assert bounded.lengths.max() == 2 and bounded.support.min() >= 40
    cut = fitted(max_nodes=1000)
    assert not cut.complete and 0 < cut.nodes_explored <= 1000
    late = fitted(time_limit=0)
    assert not late.complete and len(late) == 0


@pytest.mark.parametrize("noise", [0, 0.2])
def test_fitted_weights_beat_simple_votes(noise):
    table, rows, truth = union_problem(noise)
    rules = fit_model(make_settings("se_tree", {}), table)
    weighted = fit_weights(rules, table)
    assert weighted.texts() == rules.texts() and weighted.weight.min() >= 0
    assert np.mean(weighted.predict(rows) != truth) < np.mean(rules.predict(rows) != truth)


def test_the_stack_finds_the_factors_behind_the_labels():
    random = np.random.default_rng(0)
    votes = random.normal(size=(3, 4, 8000))
    truth = softmax(1.0 * votes[0] + 0.5 * votes[1] - 0.5 * votes[2])
    labels = (random.random(8000) > truth.cumsum(axis=0)).sum(axis=0)
    found = stack(votes, labels, np.ones(8000), np.bincount(labels) / 8000, StackingSettings())
    assert found.factors == pytest.approx([1, 0.5, 0], abs=0.1)


def test_each_condition_of_a_few_rules_excludes_a_training_row():
    cells, labels = load_wine(return_X_y=True)
    rules = fit_model(make_settings("se_tree_cv", {"max_rules": 5}), encode_table(cells, labels))
    for rule, _ in naive.as_tuples(rules):
        support = len(naive.covered(cells, labels, rule))
        assert all(len(naive.covered(cells, labels, rule - {condition})) > support for condition in rule)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(300, 2), (300, 4), (600, 20), (12_000, 3)])
def test_the_listed_rules_add_up_to_the_models_probabilities(n_rows, n_classes, tmp_path):
    random = np.random.default_rng(n_classes)

    def draw(size, spread):
        numbers = np.where(random.random((2, size)) < 0.1, np.nan, random.normal(size=(2, size)) * spread)
        codes = {
            "few": random.integers(4 * spread, size=size),
            "many": random.zipf(1.2, size) % (400 * spread),
        }
        return pd.DataFrame(
            {"u": numbers[0], "v": numbers[1], **{k: v.astype(str) for k, v in codes.items()}}
        )

    x = draw(n_rows, 1)
    y = ((x.u > 0) * x.many.astype(int) + x.few.astype(int) * x.v.isna() + (x.v > 1)) % n_classes
    fitted, new = SETreeClassifierCV().fit(x, y), draw(200, 2)  # with unseen categories
    fitted.save(tmp_path / "model.json")
    loaded, expected = load_model(tmp_path / "model.json"), fitted.predict_proba(new)
    assert (loaded.predict_proba(new) == expected).all()
    assert loaded.rules_.predict_proba(encode_rows(loaded.rules_.schema, new)) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("max_rules", [None, 5])
@pytest.mark.parametrize("plans", ["ab", "abc"])
def test_a_row_without_evidence_gets_about_the_class_shares(plans, max_rules):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"plan": random.choice(list("abcd"), 300), "age": random.integers(18, 80, 300)})
    y = np.where(x.plan.isin(list(plans)), "yes", "no")
    for labels in (y, np.append(y[:-1], "yse")):
        model = SETreeClassifierCV(max_rules=max_rules).fit(x, labels)
        shares = np.unique(labels, return_counts=True)[1] / 300
        assert "yse" not in model.predict(x.assign(plan="e"))
        assert np.abs(model.predict_proba(x.assign(plan="e")) - shares).max() < 0.15


def test_fitted_weights_give_a_row_that_meets_no_rule_the_class_shares():
    random = np.random.default_rng(0)
    x = pd.DataFrame({"plan": random.choice(list("abcd"), 300), "age": random.integers(18, 80, 300)})
    y = np.append(np.where(x.plan.isin(["a", "b"]), "yes", "no")[:-1], "yse")
    model = SETreeClassifier(resolution="fitted").fit(x, y)
    shares = np.unique(y, return_counts=True)[1] / 300
    assert model.predict_proba(x.assign(plan="e"))[0] == pytest.approx(shares, abs=0.02)
    assert model.score(x, y) > 0.99


@pytest.mark.parametrize("grouped", [False, True])
def test_copies_and_groups_do_not_make_it_sure_of_random_labels(grouped):
    random = np.random.default_rng(0)
    subject = np.arange(600) // 4
    x = random.normal(size=(150, 4))[subject] + grouped * random.normal(0, 0.01, (600, 4))
    model = SETreeClassifierCV().fit(
        x, random.integers(2, size=150)[subject], groups=subject if grouped else None
    )
    assert np.abs(model.predict_proba(random.normal(size=(500, 4))) - 0.5).mean() < 0.08


def test_whole_number_weights_equal_repeated_rows_in_any_order():
    table, rows, _ = mixed_problem(0.2)
    random = np.random.default_rng(0)
    counts = random.integers(4, size=len(table))
    repeated = table.take(random.permutation(np.arange(len(table)).repeat(counts)))
    weighted = fit(replace(table, weights=counts.astype(float)))
    assert (weighted.predict_proba(rows) == fit(repeated).predict_proba(rows)).all()


def test_class_weights_shift_the_probabilities():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(1000, 2)), random.random(1000) < 0.1
    assert SETreeClassifierCV(class_weight="balanced").fit(x, y).predict_proba(x).mean(
        axis=0
    ) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("n_rows", [500, 10_000])
def test_monotonic_columns_move_the_probability_one_way_on_any_number_of_threads(n_rows):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=["up", "down", "free"])
    y = x.up + np.sin(4 * x.up) - x.down * (x.free > 0) + np.cos(3 * x.down) + random.normal(size=n_rows) > 0
    x = x.mask(random.random(x.shape) < 0.05)
    one, two = (SETreeClassifierCV(monotonic_cst={"up": 1, "down": -1}, n_jobs=n).fit(x, y) for n in (1, 2))
    assert (one.predict_proba(x) == two.predict_proba(x)).all() and one.score(x, y) > 0.7
    for name, direction in (("up", 1), ("down", -1)):
        curves = np.array(
            [one.predict_proba(x[:50].assign(**{name: v}))[:, 1] for v in np.linspace(-3, 3, 40)]
        )
        assert (direction * np.diff(curves, axis=0)).min() > -1e-6


@pytest.mark.parametrize(
    ("constraints", "cause"),
    [
        ({"uu": 1}, "no column 'uu'"),
        ({"colour": 1}, "no order"),
        ({"u": 1}, "two classes"),
        ([1], "1 values for 4"),
    ],
)
def test_a_constraint_without_a_meaning_is_refused(constraints, cause):
    with pytest.raises(InputError, match=f"monotonic_cst: .*{cause}"):
        fit(mixed_problem(0)[0], monotonic_cst=constraints)
