"""Missing numbers that join one side of a threshold, as they do in forests and bagging."""

from itertools import pairwise

import naive
import numpy as np
import pytest

from selearn import RandomForestClassifier, SETreeClassifier, load_model
from selearn.learners.fitting import make_settings
from selearn.learners.trees.grower import Grower
from selearn.models.grammar import parse_conditions

SHAPE = {"n_categorical": 0, "n_numeric": 2, "n_values": 8, "n_classes": 3, "missing": 0.25}


def two_way_splits(rows):
    for column in range(2):
        yield [row[column] is None for row in rows]
        for low, _ in pairwise(sorted({row[column] for row in rows} - {None})):
            for side in (False, True):
                yield [side if row[column] is None else row[column] > low for row in rows]


@pytest.mark.parametrize("criterion", ["gain", "gain_ratio", "gini", "chi_square"])
@pytest.mark.parametrize("seed", range(4))
def test_the_split_is_the_best_over_thresholds_and_sides(criterion, seed):
    rows, labels = naive.random_rows(seed, 60, **SHAPE)
    table, labels = naive.table_of(rows, labels), np.array(labels)
    stump = Grower(table, make_settings("bagging", {"criterion": criterion, "max_depth": 1})).grow()
    score = lambda side: naive.split_score([labels[side].tolist(), labels[~side].tolist()], criterion)
    best = max(score(np.array(side)) for side in two_way_splits(rows))
    assert stump.size == 2 and score(stump.apply(table.matrix()) == 1) == pytest.approx(best)


def test_the_rules_and_the_file_lead_each_row_as_the_trees_do(tmp_path):
    rows, labels = naive.random_rows(0, 120, **SHAPE)
    table, X = naive.table_of(rows, labels), naive.frame_of(rows)
    tree = Grower(table, make_settings("bagging", {})).grow()
    rules, leaves = tree.as_rules(), np.flatnonzero(tree.is_leaf)
    met = [[all(naive.meets(row, c) for c in tests) for tests, _ in naive.as_tuples(rules)] for row in rows]
    assert (np.array(met) == (tree.apply(table.matrix())[:, None] == leaves)).all()
    assert all(
        list(map(str, parse_conditions(rule.text))) == list(map(str, rule.conditions)) for rule in rules
    )
    assert {"<= or missing", "> or missing"} <= {c.operator for rule in rules for c in rule.conditions}

    forest = RandomForestClassifier(n_estimators=5, random_state=0).fit(X, labels)
    forest.save(tmp_path / "forest.json")
    assert (load_model(tmp_path / "forest.json").predict_proba(X) == forest.predict_proba(X)).all()
    for i in np.flatnonzero(X.isna().any(axis=1))[:10]:
        votes = forest.explain(X.iloc[i]).groupby("prediction")["vote"].sum().reindex(range(3), fill_value=0)
        assert (votes / votes.sum()).tolist() == pytest.approx(forest.predict_proba(X[i : i + 1])[0])


def test_knowledge_takes_the_same_condition():
    model = SETreeClassifier(knowledge=["x0 < 3 or missing -> low", "x0 >= 3 -> high"])
    model.fit([[1.0], [5.0]], ["low", "high"])
    assert model.predict([[np.nan], [2.9], [3.0]]).tolist() == ["low", "low", "high"]
