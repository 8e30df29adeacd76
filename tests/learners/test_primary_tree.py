"""SE-trees around a tree that splits on sets, and around a J48 tree."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from selearn import C45Classifier, InputError, J48Classifier, SETreeClassifier, load_model

TREES = {"sets": lambda: C45Classifier(category_split="binary"), "j48": J48Classifier}


def towns(seed, n_rows=200):
    draw = np.random.default_rng(seed)
    town, age = draw.integers(8, size=n_rows), draw.integers(10, size=n_rows)
    X = pd.DataFrame({"town": [f"t{i}" for i in town], "age": age, "job": draw.choice(list("abcd"), n_rows)})
    y = np.where((town % 2 == 0) ^ (age > 6) ^ (draw.random(n_rows) < 0.03), "yes", "no")
    return X.mask(draw.random(X.shape) < 0.05), y


@pytest.mark.parametrize("name", TREES)
@pytest.mark.parametrize("is_fitted", [False, True])
def test_without_a_budget_the_se_tree_answers_as_its_tree(name, is_fitted, tmp_path):
    (X, y), new = towns(0), towns(1)[0].replace("t7", "elsewhere")
    alone = TREES[name]().fit(X, y)
    around = SETreeClassifier(primary_tree=alone if is_fitted else clone(alone), max_nodes=0)
    around.fit(X.iloc[:, ::-1] if is_fitted else X, y).save(tmp_path / "m.json")
    for model in (around, load_model(tmp_path / "m.json")):
        assert model.predict(new).tolist() == alone.predict(new).tolist()
    assert set(around.rules_.confidence) == {1}


@pytest.mark.parametrize("name", TREES)
def test_the_complete_se_tree_keeps_a_branch_for_each_value(name):
    X, y = towns(0)
    rules = lambda **settings: sorted(
        map(str, SETreeClassifier(**settings).fit(X[["town", "job"]], y).rules_)
    )
    assert rules(primary_tree=TREES[name]()) == rules()


@pytest.mark.parametrize("max_nodes", [0, 15, 60, 200])
def test_a_leaf_with_sets_stays_until_a_rule_subsumes_it(max_nodes):
    X, y = towns(0)
    fit = lambda n: SETreeClassifier(primary_tree=TREES["sets"](), policy="beam", max_nodes=n).fit(X, y)
    model, leaves = fit(max_nodes), fit(0)
    rows = model._rows(pd.concat([towns(seed)[0] for seed in range(5)]))
    assert leaves.rules_.sets.n_sets
    assert (model.rules_.votes(rows) > 0)[leaves.rules_.votes(rows) > 0].all()


def test_a_fitted_tree_forgets_the_values_that_the_rows_lack():
    X, y = towns(0)
    alone, kept = TREES["sets"]().fit(X, y), X.town.isin(["t0", "t1"])
    around = SETreeClassifier(primary_tree=alone, max_nodes=0).fit(X[kept], y[kept])
    assert around.predict(X[kept]).tolist() == alone.predict(X[kept]).tolist()


def test_a_tree_whose_columns_changed_their_kind_is_refused():
    X, y = towns(0)
    with pytest.raises(InputError, match="J48 tree compares 'age'"):
        SETreeClassifier(primary_tree=J48Classifier().fit(X, y), categorical_features="all").fit(X, y)
    with pytest.raises(InputError, match="branches on values of 'town'"):
        SETreeClassifier(primary_tree=TREES["sets"]().fit(X, y)).fit(X.assign(town=1.5), y)
