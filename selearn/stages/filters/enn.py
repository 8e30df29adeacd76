"""Wilson's edited nearest neighbours."""

from typing import Annotated

import numpy as np
from pydantic import Field

from selearn.data.table import Table
from selearn.learners.settings import Positive
from selearn.stages.feature_space import FeatureSpace
from selearn.stages.filters.protocol import BuiltInFilter
from selearn.stages.filters.voting import plurality
from selearn.stages.neighbours import nearest


class EditedNeighbours(BuiltInFilter):
    """A label looks wrong if another class has more of the row's `k` nearest neighbours."""

    k: Annotated[Positive, Field(le=100)] = Field(default=3, description="The number of neighbours.")

    def corrected_labels(self, table: Table, random: np.random.Generator) -> np.ndarray:
        neighbours = nearest(
            FeatureSpace.of(table), min(self.k, len(table) - 1), random.permutation(len(table))
        )
        votes = table.labels[np.ascontiguousarray(neighbours.rows.T)]
        winners, counts = plurality(votes)
        return np.where(counts > (votes == table.labels).sum(axis=0), winners, table.labels)
