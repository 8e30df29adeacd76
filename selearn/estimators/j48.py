"""Quinlan's pruned C4.5 as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import ClassVar

from selearn.estimators.trees import TreeClassifier
from selearn.learners.settings import J48Settings


@dataclass(kw_only=True, repr=False, eq=False)
class J48Classifier(J48Settings, TreeClassifier):
    """C4.5 release 8, with the defaults of Weka's J48.

    Unlike `C45Classifier`, it splits by gain ratio, prunes itself, and sends a row with a missing value down
    every branch in proportion.

    Parameters
    ----------
    confidence_factor : above 0 and at most 0.5; a smaller one prunes more
    min_samples_leaf : a split needs two branches with at least this many rows, or this much weight
    pruning : False keeps every subtree that lowers the training error
    subtree_raising : whether pruning may replace a node by the subtree of its largest branch
    class_weight : "balanced", or a dict with a factor for the weight of each class's rows
    categorical_features : "all", or names or positions of numeric columns to treat as categories

    Weights whose mean is below 1, such as those of `AdaBoostClassifier`, are scaled up to a mean of 1.
    """

    kind: ClassVar[str] = "j48"
