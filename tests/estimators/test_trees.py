import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.tree import DecisionTreeClassifier

from selearn import BaggingClassifier, C45Classifier, ID3Classifier, RandomForestClassifier

X = pd.DataFrame({"sky": ["sun", "sun", "sun", "rain", "rain", None], "wind": [1, 5, np.nan, 2, 6, 3]})
Y = ["out", "in", "in", "in", "in", "out"]


def test_a_tree_prints_as_text_and_graphviz():
    tree = C45Classifier().fit(X, Y)
    assert tree.export_text().splitlines() == [
        "sky is missing -> out (1/1)",
        "sky = rain -> in (2/2)",
        "sky = sun",
        "|   wind <= 3 -> out (1/1)",
        "|   wind > 3 -> in (1/1)",
        "|   wind is missing -> in (1/1)",
    ]
    assert (tree.get_depth(), tree.get_n_leaves()) == (2, 5)
    assert '3 -> 4 [label="<= 3"];' in tree.export_graphviz()


def test_id3_branches_on_each_number_also_when_bagged():
    assert "wind = 5 -> in" in ID3Classifier().fit(X, Y).export_rules()
    assert not BaggingClassifier(ID3Classifier()).fit(X, Y).model_.schema.numeric_columns


def test_importances_and_cost_complexity_match_scikit_learn():
    cells, labels = load_wine(return_X_y=True)
    ours = C45Classifier(ccp_alpha=0.1).fit(cells, labels)
    theirs = DecisionTreeClassifier(criterion="entropy", ccp_alpha=0.1, random_state=0).fit(cells, labels)
    assert ours.get_n_leaves() == theirs.get_n_leaves() < C45Classifier().fit(cells, labels).get_n_leaves()
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)


def test_pruning_on_validation_rows():
    tree = C45Classifier().fit(X, Y)
    validation = pd.DataFrame({"sky": ["sun", None, "rain"], "wind": [1, 1, 1]})
    assert len(tree.rules_) == 5
    with pytest.raises(ValueError, match="not among the tree's classes"):
        tree.prune(validation, ["IN", "OUT", "IN"])
    assert len(tree.prune(validation, ["in", "out", "a class never seen"]).rules_) == 3


def test_the_out_of_bag_error_needs_asking_for():
    cells, labels = load_wine(return_X_y=True)
    assert 0 < RandomForestClassifier(oob_score=True, random_state=0).fit(cells, labels).oob_error_ < 0.06
    assert not hasattr(RandomForestClassifier(n_estimators=2).fit(cells, labels), "oob_score_")
