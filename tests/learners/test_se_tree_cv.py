import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from selearn import SETreeClassifierCV, load_model
from selearn.data.encoding import encode_rows, encode_table
from selearn.learners.registry import fit_model, make_settings
from selearn.learners.self_tuning.bagged import COARSE, FINE, Bags
from selearn.learners.self_tuning.fit_context import Bounds, FitContext
from selearn.learners.self_tuning.local_search import MAX_LENGTH
from selearn.learners.self_tuning.policies import POLICIES
from selearn.learners.self_tuning.recoding import Recoding
from selearn.learners.self_tuning.stacking import softmax, stack
from selearn.learners.self_tuning.weights import fit_weights
from selearn.models.conditions import condition_masks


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


@pytest.mark.parametrize(("max_rules", "divergence"), [(None, 0.08), (5, 0.12)])
def test_probabilities_are_close_to_those_of_the_noisy_labels(max_rules, divergence):
    table, rows, truth = mixed_problem(0.3)
    probabilities = fit(table, max_rules=max_rules).predict_proba(rows)
    ideal = 0.7 * np.eye(3)[truth] + 0.1
    assert (ideal * np.log(ideal / probabilities)).sum(axis=1).mean() < divergence


@pytest.mark.parametrize("problem", [union_problem, mixed_problem])
@pytest.mark.parametrize("max_rules", [None, 1, 7, 100])
def test_rules_are_distinct_counted_and_plain(problem, max_rules):
    table = problem(0.2)[0]
    rules = fit(table, max_rules=max_rules)
    assert 0 < len(rules) == len({str(rule) for rule in rules})
    assert (rules.weight > 0).all() and rules.lengths.min() > 0
    if max_rules:
        assert len(rules) <= max_rules and rules.lengths.max() <= MAX_LENGTH
    support, correct = np.zeros((2, len(rules)), int)
    for label, met in zip(table.labels, rules.matching(table.matrix()), strict=True):
        support[met] += 1
        correct[met] += rules.prediction[met] == label
    assert (support == rules.support).all() and (correct == rules.correct).all()
    for rule in rules:
        once = [(column, operator) for column, operator, _ in rule.conditions if operator != "!="]
        assert len(set(once)) == len(once)
        excluded = [column for column, operator, _ in rule.conditions if operator == "!="]
        assert len(excluded) + (("colour", "=") in once) <= 1  # with three colours, one condition says it all


def test_rules_that_exclude_values_cover_what_their_words_say(tmp_path):
    rows, _ = naive.random_rows(0, 500, n_categorical=3, n_numeric=1, n_values=5, missing=0.1)
    labels = [int(row[0] != "v001" and row[1] is not None) for row in rows]
    fitted = SETreeClassifierCV().fit(naive.frame_of(rows), labels)
    fitted.save(tmp_path / "model.json")
    rules, new = load_model(tmp_path / "model.json").rules_, [*rows[:40], ("new", None, "new", 0.0)]
    listed = [rule for rule, _ in naive.as_tuples(rules)]
    assert {(0, "!=", "v001"), (1, "is present", None)} in listed
    for row, met in zip(new, rules.matching(encode_rows(rules.schema, naive.frame_of(new))), strict=True):
        assert met.tolist() == [i for i, rule in enumerate(listed) if naive.covered([row], [1], rule)]


def test_shortened_rules_cover_the_same_rows():
    study = FitContext(naive.table_of(*naive.random_rows(2, 400, 3, 1, n_values=3, missing=0.1)), 0, Bounds())
    rules = Bags(study, COARSE).part().rules
    shorter = study.shortened(rules)
    assert shorter.sets.n_sets < rules.sets.n_sets
    covers = [each.covers(each.masks(study.rows)) for each in (rules, shorter)]
    assert (covers[0] == covers[1]).all()


@pytest.mark.parametrize("binned", [False, True])
def test_a_recoded_trees_branches_hold_the_same_rows_in_the_tables_terms(binned):
    table = naive.table_of(*naive.random_rows(1, 400, n_categorical=2, n_numeric=2, n_values=9, missing=0.1))
    study = FitContext(table, 0, Bounds())
    recoding = Recoding(study, binned)
    branches = fit_model(make_settings("tree", {}), recoding.table).branch_conditions()
    assert len(recoding.table.columns) == 22
    expected = condition_masks(branches, recoding.table.matrix())
    assert (condition_masks(recoding.original(branches), study.rows) == expected).all()


def test_a_table_without_doubt_gets_less_work():
    cells = np.random.default_rng(0).integers(2, size=(4000, 4))
    easy, other = (fit(encode_table(cells, cells[:, 0] ^ (np.arange(4000) < wrong))) for wrong in (0, 1))
    assert easy.nodes_explored * 4 < other.nodes_explored
    assert (easy.predict(cells) == cells[:, 0]).all()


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
    models += [policy(table, make_settings("se_tree", {})) for policy in POLICIES.values()]
    for model in [*models, fit_weights(models[0], table)]:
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
    rules = POLICIES[name](table, make_settings("se_tree", {}))
    assert rules.complete and np.mean(rules.predict(rows) != truth) < 0.05


@pytest.mark.parametrize("name", POLICIES)
def test_each_policy_keeps_to_its_bounds(name):
    table = mixed_problem(0.2)[0]

    def fitted(**values):
        return POLICIES[name](table, make_settings("se_tree", values))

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
    assert stack(votes, labels, np.bincount(labels)).factors == pytest.approx([1, 0.5, 0], abs=0.1)


def test_fine_trees_judge_rows_as_their_rules_do_on_the_studys_thresholds():

    random = np.random.default_rng(0)
    cells = np.where(random.random((4000, 3)) < 0.05, np.nan, random.random((4000, 3)))
    study = FitContext(encode_table(cells, np.nan_to_num(cells * 9).astype(int).sum(axis=1) % 3), 0, Bounds())
    bags = Bags(study, FINE)
    rules = bags.part().rules
    assert set(rules.conditions["value"]) <= set(study.conditions["value"])
    assert np.mean(rules.votes(study.rows).argmax(axis=1) == study.table.labels) > 0.9


def test_fine_trees_join_only_where_they_clearly_help():
    cells = np.random.default_rng(0).random((6000, 2))
    plain, chequered = cells[:, 0] > 0.5, (cells * 24).astype(int).sum(axis=1) % 5
    sizes = [
        len(fit_model(make_settings("se_tree_cv", {}), encode_table(cells, y))) for y in (plain, chequered)
    ]
    assert sizes[0] <= 6000 < sizes[1]


def test_each_condition_of_a_few_rules_excludes_a_training_row():
    cells, labels = load_wine(return_X_y=True)
    rules = fit_model(make_settings("se_tree_cv", {"max_rules": 5}), encode_table(cells, labels))
    for rule, _ in naive.as_tuples(rules):
        support = len(naive.covered(cells, labels, rule))
        assert all(len(naive.covered(cells, labels, rule - {condition})) > support for condition in rule)
