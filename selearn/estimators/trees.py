"""ID3, C4.5 and J48 as scikit-learn classifiers."""

from dataclasses import field
from typing import Any, ClassVar, Self

import numpy as np

from selearn.data.encoding import encode_labels
from selearn.data.schema import Column
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.estimators.base import WeightedClassifier, with_parameters
from selearn.learners.settings import J48Settings, TreeSettings
from selearn.learners.trees.pruning import prune_reduced_error
from selearn.models.export.printing import tree_dot, tree_text
from selearn.models.fractional_tree import FractionalTree
from selearn.models.tree import Tree


class TreeClassifier(WeightedClassifier):
    """What the classifiers whose model is one tree share."""

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity that the splits remove."""
        return self.model_.importances(getattr(self, "criterion", "gain"))

    def get_depth(self) -> int:
        return self.model_.depth

    def get_n_leaves(self) -> int:
        return self.model_.size

    def export_text(self) -> str:
        return tree_text(self.model_)

    def export_rules(self) -> str:
        return str(self.rules_)

    def export_graphviz(self) -> str:
        return tree_dot(self.model_)


@with_parameters
class C45Classifier(TreeSettings, TreeClassifier):
    """A decision tree with a branch for each category, exact thresholds, and a branch for missing values."""

    kind: ClassVar[str] = "tree"
    _model_types = (Tree,)

    def prune(self, X: Any, y: Any) -> Self:
        """Reduced-error pruning of the fitted tree, on validation rows of your own."""
        schema, rows = self.model_.schema, self._rows(X)
        labels, classes = encode_labels(self._labels(y))
        if len(labels) != len(rows) or not len(rows):
            raise InputError(
                f"X has {len(rows)} rows and y has {len(labels)} labels; pruning needs one a row."
            )
        known = Column("class", schema.classes)
        labels = np.array([known.code(label) - 1 for label in classes], np.int32)[labels]
        usable = labels < len(schema.classes)  # every subtree gets a class that it never saw equally wrong
        if usable.mean() < 0.5:
            raise InputError(f"Most of y is not among the tree's classes, {list(schema.classes)[:10]}.")
        self._model = prune_reduced_error(self.model_, Table(schema, rows[usable].T, labels[usable]))
        return self

    def _draws_rows(self) -> bool:
        return self.validation_fraction is not None


@with_parameters
class ID3Classifier(C45Classifier):
    """A `C45Classifier` for which every column is categorical, numbers included."""

    categorical_features: Any = field(default="all", init=False)


@with_parameters
class J48Classifier(J48Settings, TreeClassifier):
    """C4.5 release 8, with the defaults of Weka's J48.

    Unlike `C45Classifier`, it splits by gain ratio, prunes itself, and sends a row with a missing value down
    every branch in proportion.

    Weights whose mean is below 1, such as those of `AdaBoostClassifier`, are scaled up to a mean of 1.
    """

    kind: ClassVar[str] = "j48"
    _model_types = (FractionalTree,)
