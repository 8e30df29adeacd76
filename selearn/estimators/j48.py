"""Quinlan's pruned C4.5 as a scikit-learn classifier."""

from typing import ClassVar

from selearn.estimators.base import with_parameters
from selearn.estimators.trees import TreeClassifier
from selearn.learners.settings import J48Settings


@with_parameters
class J48Classifier(J48Settings, TreeClassifier):
    """C4.5 release 8, with the defaults of Weka's J48.

    Unlike `C45Classifier`, it splits by gain ratio, prunes itself, and sends a row with a missing value down
    every branch in proportion.

    Weights whose mean is below 1, such as those of `AdaBoostClassifier`, are scaled up to a mean of 1.
    """

    kind: ClassVar[str] = "j48"
