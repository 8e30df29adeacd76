"""Label noise from a simulated annotator, who has seen only a few examples of each class."""

import numpy as np

from selearn.data.table import Table
from selearn.stages.feature_space import FeatureSpace
from selearn.stages.naive_bayes import NaiveBayes
from selearn.stages.noise.protocol import Relabelling, best_other_class

_EXAMPLES_PER_CLASS = 5


def annotator(train: Table, random: np.random.Generator) -> Relabelling:
    """The rows that a weak model gets wrong with most confidence are hit first, and get its answer.

    If the rate passes the model's error, the rows that it was least sure of follow, with its second choice.
    """
    order = random.permutation(len(train))  # picks the examples, and breaks ties
    classes = np.flatnonzero(train.class_counts)
    examples = np.concatenate([order[train.labels[order] == each][:_EXAMPLES_PER_CLASS] for each in classes])
    space = FeatureSpace.of(train)
    model = NaiveBayes(space.take(examples), train.labels[examples])
    answers, margins = best_other_class(train.labels, model.scores(space))
    return Relabelling(order[np.argsort(-margins[order], kind="stable")], answers)
