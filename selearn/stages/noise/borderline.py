"""Label noise at the border between classes."""

import numpy as np

from selearn.data.table import Table
from selearn.stages.feature_space import FeatureSpace
from selearn.stages.neighbours import nearest_by_key
from selearn.stages.noise.protocol import Relabelling


def borderline(train: Table, random: np.random.Generator) -> Relabelling:
    """Rows are hit by falling ratio of the distance to their own class to the distance to another.

    A distance to a class is that to its nearest row, and a row that is hit gets the nearest other class.
    """
    if np.count_nonzero(train.class_counts) < 2:
        return Relabelling.of_no_row(train)
    order = random.permutation(len(train))  # breaks ties
    own, other = nearest_by_key(FeatureSpace.of(train), train.labels, 1, order)
    to_own, to_other = own.squared_distances[:, 0], other.squared_distances[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(to_own == to_other, 1, to_own.astype(np.float64) / to_other)
    return Relabelling(order[np.argsort(-ratios[order], kind="stable")], train.labels[other.rows[:, 0]])
