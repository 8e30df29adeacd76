"""Instance-dependent label noise: the features decide both who is hit and what they get."""

import numpy as np

from selearn.data.table import Table
from selearn.stages.feature_space import FeatureSpace
from selearn.stages.noise.protocol import Relabelling, best_other_class

# The standard deviation of each function over the rows, in log-odds. At 0 this noise would be `flip`.
_STRENGTH = 2.0


def instance(train: Table, random: np.random.Generator) -> Relabelling:
    """Rows are drawn without replacement, with chances in proportion to exp(f(x)) for a random linear f.

    A row's new class is drawn among the others by the softmax of one more such function for each class.
    Adding Gumbel noise to the functions and taking the largest makes both draws.
    """
    space = FeatureSpace.of(train)

    def perturbed_function() -> np.ndarray:
        values = _random_linear_function(space, random)
        return _STRENGTH * (values - values.mean()) / (values.std() or 1.0) + random.gumbel(size=len(train))

    order = np.argsort(-perturbed_function(), kind="stable")
    scores = ((label, perturbed_function()) for label in range(len(train.schema.classes)))
    return Relabelling(order, best_other_class(train.labels, scores)[0])


def _random_linear_function(space: FeatureSpace, random: np.random.Generator) -> np.ndarray:
    """Its value for each row, with a standard normal weight for each number and for each category."""
    values = np.zeros(space.n_rows)
    for numbers in space.numbers:
        values += random.standard_normal() * numbers.astype(np.float64)
    for codes in space.codes:
        values += random.standard_normal(codes.max() + 1)[codes]
    return values
