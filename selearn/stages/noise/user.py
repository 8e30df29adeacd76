"""A user's function as a noise model: `noise(X, y, rate, rng)` returns the labels, or the pair (X, y)."""

from dataclasses import dataclass, replace

import numpy as np

from selearn.data.table import Table
from selearn.stages.noise.protocol import Corruption, RandomStream, Rates
from selearn.stages.row_order import shuffled
from selearn.stages.user_code import Part


@dataclass(frozen=True, eq=False)
class UserNoise:
    """The function gets its own copy of the rows, and a generator in the same state at every rate."""

    part: Part

    def __call__(self, train: Table, random: np.random.Generator) -> Corruption:
        return self

    def apply(self, table: Table, rates: Rates, stream: RandomStream) -> Table:
        if not rates.class_rates and table.trusted is None:
            return self._at_rate(table, rates.rate, stream())
        # The function knows one rate, so each row is taken from a call with its own rate.
        class_rates = np.full(len(table.schema.classes), rates.rate)
        for label, rate in rates.class_rates:
            class_rates[label] = rate
        rate_of = class_rates[table.labels]
        if table.trusted is not None:
            rate_of[table.trusted] = 0
        columns, labels = np.array(table.columns, np.float64), table.labels.copy()
        for rate in np.unique(rate_of[rate_of > 0]).tolist():
            noisy, rows = self._at_rate(table, rate, stream()), np.flatnonzero(rate_of == rate)
            columns[:, rows], labels[rows] = noisy.take(rows).columns, noisy.labels[rows]
        return replace(table, columns=columns, labels=labels)

    def _at_rate(self, table: Table, rate: float, random: np.random.Generator) -> Table:
        # These load pandas, which built-in noise on a generated problem does without.
        from selearn.data.frames import label_series, to_frame
        from selearn.stages.returned import returned_columns, returned_labels

        shown, places = shuffled(table, random)
        labels = self.part.call(to_frame(shown), label_series(shown), rate, random)
        if isinstance(labels, tuple) and len(labels) == 2:
            features, labels = labels
            table = replace(table, columns=returned_columns(features, shown, self.part).take(places, axis=1))
        return table.with_labels(returned_labels(labels, table.schema.classes, len(table), self.part)[places])
