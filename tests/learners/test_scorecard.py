import math
import operator

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from selearn import SETreeClassifierCV
from selearn.data.encoding import encode_table
from selearn.data.schema import Column, TimeScale
from selearn.errors import InputError
from selearn.learners.scorecard.drafts import Draft
from selearn.learners.scorecard.examples import Examples
from selearn.learners.scorecard.objective import Objective
from selearn.learners.scorecard.settings import SearchSettings
from selearn.learners.thresholds import roundest


def loans(n_rows=800, seed=0):
    """The rows, their labels and the true log odds of the rarer class, `bad`."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "debt": random.uniform(0, 5000, n_rows),
            "age": random.integers(18, 80, n_rows),
            "region": random.choice(list("abcdefghijklmn"), n_rows),
            "income": np.where(random.random(n_rows) < 0.1, np.nan, random.normal(50, 10, n_rows)),
        }
    )
    odds = x.debt / 1000 + 2 * x.age.between(30, 45) + 2 * x.region.isin(list("abc")) + x.income.isna() - 5
    return x, np.where(random.random(n_rows) < expit(odds), "bad", "good"), odds


X, Y, ODDS = loans()
BY_HAND = {
    "<=": operator.le,
    ">": operator.gt,
    "=": operator.eq,
    "!=": operator.ne,
    "in": pd.Series.isin,
    "not in": lambda cells, values: ~cells.isin(values),
    "is missing": lambda cells, _: cells.isna(),
    "is present": lambda cells, _: cells.notna(),
}


@pytest.fixture(scope="module")
def model():
    return SETreeClassifierCV(max_conditions=10).fit(X, Y)


@pytest.mark.parametrize(("max_rules", "max_conditions"), [(None, 1), (None, 4), (2, 3), (2, None)])
def test_both_budgets_hold(max_rules, max_conditions):
    card = SETreeClassifierCV(max_rules=max_rules, max_conditions=max_conditions).fit(X, Y).rules_
    assert 0 < len(card) <= (max_rules or math.inf)
    assert card.to_frame().length.sum() <= (max_conditions or math.inf)
    assert card.sets.sizes.max(initial=0) <= 5


def test_ten_conditions_rank_nearly_as_the_truth_does(model):
    x, y, odds = loans(4000, seed=1)
    assert roc_auc_score(y == "bad", model.predict_proba(x)[:, 0]) > roc_auc_score(y == "bad", odds) - 0.03
    assert model.predict_proba(x)[:, 0].mean() == pytest.approx(np.mean(y == "bad"), abs=0.03)


def test_adding_the_points_up_gives_the_prediction_and_the_counts(model):
    card, frame, is_bad = model.rules_, model.rules_.to_frame(), Y == "bad"
    met = np.array(
        [
            np.all([BY_HAND[test](X[name], value) for name, test, value in rule.conditions], axis=0)
            for rule in card
        ]
    )
    totals = card.base_points[0] + frame.points.to_numpy() @ met
    assert set(frame.prediction) == {"bad"} and frame.points.dtype.kind == "i" and frame.points.all()
    assert ((model.predict(X) == "bad") == (totals > 0)).all()
    assert model.predict_proba(X)[:, 0] == pytest.approx(expit(card.scale * totals))
    assert frame.support.tolist() == met.sum(axis=1).tolist()
    assert frame.lift.tolist() == pytest.approx([is_bad[each].mean() / is_bad.mean() for each in met])
    observed = pd.Series(is_bad).groupby(totals).agg(["size", "mean"]).reset_index().to_numpy()
    assert card.totals_frame()[["total", "rows", "observed"]].to_numpy() == pytest.approx(observed)


def test_the_seed_and_the_order_of_the_rows_change_nothing(model):
    order = np.random.default_rng(0).permutation(len(X))
    other = SETreeClassifierCV(max_conditions=10, random_state=7).fit(X.iloc[order], Y[order])
    assert other.rules_.to_frame().equals(model.rules_.to_frame())


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(1472.31, 1519.2, 1500), (0.1234, 0.1291, 0.125), (29, 30, 29), (3, 6, 5), (-2.5, 0.3, 0),
     (-7.3, -6.9, -7), (1.0, math.nextafter(1.0, 2), 1.0), (-1.7e308, -1e300, -1e308),
     (5e-324, 1e-323, 5e-324)],
)  # fmt: skip
def test_the_roundest_threshold(low, high, expected):
    assert roundest(Column("x"), low, high) == expected


def test_a_duration_is_cut_at_a_whole_hour():
    assert roundest(Column("x", time=TimeScale("duration")), 6900.0, 7400.0) == 7200


def test_thresholds_are_printed_in_each_columns_own_terms():
    random = np.random.default_rng(0)
    days = pd.date_range("2020-01-03", periods=60, freq="11D")
    grade = pd.Categorical(random.choice(["low", "mid", "high"], 600), ["low", "mid", "high"], ordered=True)
    x = pd.DataFrame(
        {"day": random.choice(days, 600), "grade": grade, "visits": random.integers(9, size=600)}
    )
    y = (x.day >= "2021-01-01") & (x.grade > "low") & (x.visits > 2)
    card = SETreeClassifierCV(max_rules=1).fit(x, y).rules_
    assert card.texts() == ["day >= 2021-01-01 and grade > low and visits > 2"]


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_constraints_hold_for_either_positive_class(positive):
    settings = {"positive": positive, "min_support": 0.2, "monotonic_cst": {"age": 1, "debt": -1}}
    model = SETreeClassifierCV(max_conditions=12, **settings).fit(X, Y)
    assert set(model.rules_.to_frame().prediction) == {positive} and model.rules_.support.min() >= 160
    by_age = np.array([model.predict_proba(X.assign(age=age))[:, 1] for age in range(18, 80, 3)])
    assert (np.diff(by_age, axis=0) >= 0).all() and by_age.std(axis=0).any()


def test_class_weights_move_the_card(model):
    balanced = SETreeClassifierCV(max_conditions=10, class_weight={"bad": 5, "good": 1}).fit(X, Y)
    assert np.mean(balanced.predict(X) == "bad") > np.mean(model.predict(X) == "bad") + 0.1


def test_a_starting_card_keeps_its_rules_and_gains_more():
    start = ["30 <= age <= 45 -> good", "region in {a, b, c, zz} -> bad"]
    kept = ["age >= 30 and age <= 45", "region in {a, b, c}"]
    refitted = SETreeClassifierCV(start_rules=start).fit(X, Y).rules_
    assert refitted.texts() == kept and refitted.points.min() > 0
    assert not len(SETreeClassifierCV(start_rules=[]).fit(X, Y).rules_)
    grown = SETreeClassifierCV(start_rules=start, max_conditions=5).fit(X, Y).rules_
    assert grown.texts()[:2] == kept and grown.lengths.sum() == 5 and "debt" in grown.texts()[2]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_rules": 2, "positive": "bda"}, "no class 'bda'"),
        ({"min_support": 5}, "give max_conditions or max_rules"),
        ({"max_rules": 2, "min_support": 801}, "only 800 training rows"),
        ({"start_rules": ["dept > 3 -> bad"]}, "Did you mean 'debt'"),
        ({"start_rules": ["region = zz -> bad"]}, "no training row"),
        ({"start_rules": ["20 < age < 30 -> bad"], "max_conditions": 1}, "already has 2 conditions"),
        ({"start_rules": ["20 < age < 30 -> bad"], "monotonic_cst": {"age": 1}}, "monotonic"),
    ],
)
def test_a_wrong_request_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        SETreeClassifierCV(**settings).fit(X, Y)


@pytest.mark.parametrize("budget", [1, 2, 10])
def test_a_missing_number_does_not_get_the_rare_class(budget):
    x = pd.DataFrame({"balance": np.arange(400.0)})
    model = SETreeClassifierCV(max_conditions=budget).fit(x, x.balance < 20)
    assert model.predict(pd.DataFrame({"balance": [np.nan, 3, 300]})).tolist() == [False, True, False]


def newton_fall(objective, drafts, weights):
    """The fall in loss that one Newton step on all the weights promises, from the dense design."""
    unit, ridge = np.eye(len(objective.targets)), objective.settings.ridge
    terms = [Draft(label, ()) for label in objective.labels] + drafts
    design = np.array([np.outer(unit[label], objective.candidates.cover(tests)) for label, tests in terms])
    shares = softmax(np.tensordot(weights, design, 1), axis=0)
    centred = design - (design * shares).sum(axis=1, keepdims=True)
    gradient = np.tensordot(centred, objective.targets) - ridge * np.array(weights)
    hessian = np.einsum("ikn,jkn,kn->ij", centred, centred, shares * objective.row_weights)
    return gradient @ np.linalg.solve(hessian + ridge * np.eye(len(terms)), gradient) / 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_kernel_promises_the_gain_of_a_full_newton_step(n_classes):
    random = np.random.default_rng(n_classes)
    table = encode_table(X, np.arange(len(X)) % n_classes)
    teacher = (
        random.dirichlet(np.full(n_classes, 9), len(X)).T + np.outer(np.arange(n_classes), expit(ODDS)) / 4
    )
    examples = Examples(
        table.matrix(), np.full(len(X), 1 / len(X)), teacher / teacher.sum(axis=0), len(X), np.arange(4)
    )
    objective = Objective(
        table, examples, 1 if n_classes == 2 else None, np.zeros(4, np.int64), 1, SearchSettings()
    )
    card, candidates, stem = objective.fitted([]), objective.candidates, ()
    for label in objective.labels * 3:
        found = candidates.extensions(stem, objective.derivatives(card, label), 16)[1:]
        assert found
        for gain, tests in found:
            fall = newton_fall(objective, [*card.drafts, Draft(label, tests)], [*card.solution.weights, 0])
            assert gain + sum(map(candidates.cost, tests)) == pytest.approx(fall, rel=0.02, abs=2e-6)
        card = objective.fitted([*card.drafts, Draft(label, found[0][1])], card)
        stem = () if stem else found[0][1]
