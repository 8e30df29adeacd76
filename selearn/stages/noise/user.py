"""A user's function as a noise model: `noise(X, y, rate, rng)` returns the labels, or the pair (X, y)."""

from dataclasses import dataclass, replace

import numpy as np

from selearn.data.table import Table
from selearn.stages.noise.protocol import Corruption, RandomStream, Rates
from selearn.stages.user_code import Part


@dataclass(frozen=True, eq=False)
class UserNoise:
    """The function gets its own copy of the rows, and a generator in the same state at every rate."""

    part: Part

    def __call__(self, train: Table, random: np.random.Generator) -> Corruption:
        return self

    def apply(self, table: Table, rates: Rates, stream: RandomStream) -> Table:
        if not rates.class_rates:
            return self._at_rate(table, rates.rate, stream())
        # The function knows one rate, so each row is taken from a call with its own class's rate.
        rate_of = np.full(len(table.schema.classes), rates.rate)
        for label, rate in rates.class_rates:
            rate_of[label] = rate
        columns, labels = np.array(table.columns, np.float64), table.labels.copy()
        for rate in np.unique(rate_of[rate_of > 0]).tolist():
            noisy, rows = self._at_rate(table, rate, stream()), np.flatnonzero(rate_of[table.labels] == rate)
            columns[:, rows], labels[rows] = noisy.take(rows).columns, noisy.labels[rows]
        return replace(table, columns=columns, labels=labels)

    def _at_rate(self, table: Table, rate: float, random: np.random.Generator) -> Table:
        # These load pandas, which built-in noise on a generated problem does without.
        from selearn.data.frames import label_series, to_frame
        from selearn.stages.returned import returned_columns, returned_labels

        labels = self.part.call(to_frame(table), label_series(table), rate, random)
        if isinstance(labels, tuple) and len(labels) == 2:
            features, labels = labels
            table = replace(table, columns=returned_columns(features, table, self.part))
        return table.with_labels(returned_labels(labels, table.schema.classes, len(table), self.part))
