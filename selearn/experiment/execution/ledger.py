"""A plan's trials in memory: which are done, what they measured, and which failed."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.store import Layout, Records
from selearn.experiment.trials.predictions import checksum
from selearn.experiment.trials.trial import Facts, Group, Outcome

_FAILURES_SHOWN = 5


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.done = np.zeros(plan.n_trials, dtype=bool)
        self.failures: dict[int, str] = {}
        self.checksums = np.zeros(plan.n_trials, dtype=np.int64)  # of each trial's kept predictions
        self._cell_keys = pd.Index(plan.cells["key"])
        # Problems with different classes may measure different columns, and so have a layout each.
        layouts = [_layout(group) for group in plan.groups]
        names = {
            layout: (*Facts._fields, *group.metrics.names)
            for layout, group in zip(layouts, plan.groups, strict=True)
        }
        self._names = pd.Index(list(dict.fromkeys(name for some in names.values() for name in some)))
        self._layouts = [(layout, self._names.get_indexer(list(own))) for layout, own in names.items()]
        self._layout_of_group = np.array(list(map(list(names).index, layouts)))
        self._values = np.full((len(self._names), plan.n_trials), np.nan)

    def column(self, name: str) -> np.ndarray:
        """One fact or metric of every trial."""
        return self._values[self._names.get_loc(name)]

    def adopt(self, stored: Records, read_predictions: Callable[[int], bytes | None]) -> np.ndarray:
        """Take the stored trials that hold all that this plan still needs of them. Return their positions."""
        found = self._cell_keys.get_indexer(stored.rows["cell"])
        wanted = (found >= 0) & (stored.rows["seed"] < self.plan.config.seeds)
        rows, cells = stored.rows[wanted], self.plan.cells[found[wanted]]
        trials = cells["first"] + (rows["seed"] * cells["folds"] + rows["fold"]) * cells["stride"]
        was_done = self.done[trials]
        for at, (layout, columns) in enumerate(self._layouts):
            if not stored.layout.covers(layout):
                continue
            own = np.flatnonzero((self._layout_of_group[cells["group"]] == at) & ~was_done)
            if layout.kept:
                own = own[[read_predictions(key) is not None for key in rows["predictions"][own].tolist()]]
                self.checksums[trials[own]] = rows["predictions"][own]
            places = np.array([stored.layout.values.index(key) for key in layout.values])
            self._values[np.ix_(columns, trials[own])] = rows["values"][np.ix_(own, places)].T
            self.done[trials[own]] = True
        return trials[self.done[trials] & ~was_done]

    def enter(self, outcome: Outcome) -> list[Records]:
        """Take a batch's results, and return their records."""
        self.failures |= outcome.failures
        trials = np.array(outcome.trials, dtype=np.intp)
        if len(trials):
            _, columns = self._layouts[self._layout_of_group[self.plan.group_of(trials[:1])[0]]]
            self._values[np.ix_(columns, trials)] = np.reshape(outcome.values, (len(trials), -1)).T
            self.done[trials] = True
        if outcome.predictions:
            self.checksums[trials] = list(map(checksum, outcome.predictions))
        return self.records(trials)

    def records(self, trials: np.ndarray) -> list[Records]:
        """These finished trials as the store takes them."""
        layout_of, found = self._layout_of_group[self.plan.group_of(trials)], []
        for at in np.flatnonzero(np.bincount(layout_of)).tolist():
            (layout, columns), own = self._layouts[at], trials[layout_of == at]
            rows = np.empty(len(own), layout.dtype)
            cells, rows["seed"], rows["fold"] = self.plan.places(own)
            rows["cell"], rows["predictions"] = self.plan.cells["key"][cells], self.checksums[own]
            rows["values"] = self._values[np.ix_(columns, own)].T
            found.append(Records(layout, rows))
        return found

    def pending(self) -> np.ndarray:
        """The trials that have been neither done nor tried."""
        is_pending = ~self.done
        is_pending[list(self.failures)] = False
        return np.flatnonzero(is_pending)

    def failure_report(self) -> str:
        """The first failure of each kind, with its point and seed."""
        counts = Counter(self.failures.values())
        firsts = {self.failures[trial]: trial for trial in sorted(self.failures, reverse=True)}
        lines = [
            f"  {self.plan.describe(firsts[message])}: {message[:1000]}"
            + (f" (and {count - 1:,} more like it)" if count > 1 else "")
            for message, count in counts.most_common(_FAILURES_SHOWN)
        ]
        return "\n".join(
            [
                f"{len(self.failures):,} of {len(self.done):,} trials failed.",
                *lines,
                "The others are stored, and the same command tries only the failed ones again.",
            ]
        )


def _layout(group: Group) -> Layout:
    metrics = (f"{metric.column.name} {metric.identity}" for metric in group.metrics.measured)
    return Layout((*Facts._fields, *metrics), int(group.keep))
