"""The rows that `find_suspects` flags."""

import numpy as np

from selearn.data.table import Table
from selearn.stages.filters.protocol import BuiltInFilter


class SuspectsFilter(BuiltInFilter):
    """A label looks wrong if it is among the likeliest to be, under the estimated noise matrix."""

    def corrected_labels(self, table: Table, random: np.random.Generator) -> np.ndarray:
        # Imported here, since checking a config must not wait for numba.
        from selearn.learners.label_noise.review import out_of_fold_probabilities, review_labels

        review = review_labels(table, out_of_fold_probabilities(table, int(random.integers(2**31))))
        return np.where(review.flagged, review.prediction, table.labels)
