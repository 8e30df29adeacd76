"""A plan's trials in memory: which are done, what they measured, and which failed."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.store import Layout, Records
from selearn.experiment.trials.predictions import Keep, checksum
from selearn.experiment.trials.trial import Facts, Group, Outcome
from selearn.stages.metrics import Metric

_FAILURES_SHOWN = 5


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.done = np.zeros(plan.n_trials, dtype=bool)
        self.failures: dict[int, str] = {}
        self.checksums = np.zeros(plan.n_trials, dtype=np.int64)  # of each trial's kept predictions
        self.outputs = np.zeros(plan.n_trials, dtype=np.int64)  # the checksum of each trial's outputs, or 0
        # For a stored trial that lacks only metrics, and kept all that they need: its layout's number.
        self._partly_stored = np.full(plan.n_trials, -1, dtype=np.int32)
        self._stored_layouts: dict[Layout, int] = {}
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
        """Take the stored trials that hold all that this plan still needs of them. Return their positions.

        Those that lack only metrics, and kept their predictions, become `unscored`.
        """
        if not stored.layout.has_outputs:  # an earlier release ran these, so no key of today's finds them
            return np.empty(0, np.intp)
        found = self._cell_keys.get_indexer(stored.rows["cell"])
        wanted = (found >= 0) & (stored.rows["seed"] < self.plan.config.seeds)
        rows, cells = stored.rows[wanted], self.plan.cells[found[wanted]]
        trials = cells["first"] + (rows["seed"] * cells["folds"] + rows["fold"]) * cells["stride"]
        was_done = self.done[trials]
        for at, (layout, columns) in enumerate(self._layouts):
            is_whole = stored.layout.covers(layout)
            if not is_whole and stored.layout.kept != Keep.EVERYTHING:
                continue
            own = np.flatnonzero((self._layout_of_group[cells["group"]] == at) & ~was_done)
            own = own[[not key or read_predictions(key) is not None for key in rows["outputs"][own].tolist()]]
            if layout.kept and is_whole:  # rescoring reads the others anyway
                own = own[[read_predictions(key) is not None for key in rows["predictions"][own].tolist()]]
            self.checksums[trials[own]], self.outputs[trials[own]] = (
                rows["predictions"][own],
                rows["outputs"][own],
            )
            places = pd.Index(stored.layout.values).get_indexer(list(layout.values))
            is_stored = places >= 0
            self._values[np.ix_(columns[is_stored], trials[own])] = rows["values"][
                np.ix_(own, places[is_stored])
            ].T
            if is_whole:
                self.done[trials[own]] = True
            else:
                number = self._stored_layouts.setdefault(stored.layout, len(self._stored_layouts))
                self._partly_stored[trials[own]] = number
        return trials[self.done[trials] & ~was_done]

    def unscored(self) -> Iterator[tuple[Group, list[Metric], np.ndarray]]:
        """Stored trials of one group, with the metrics that they lack."""
        for layout, number in self._stored_layouts.items():
            trials = np.flatnonzero((self._partly_stored == number) & ~self.done)
            by_group = np.split(trials, np.searchsorted(trials, self.plan.starts[1:-1]))
            for group, own in zip(self.plan.groups, by_group, strict=True):
                if len(own):
                    yield (
                        group,
                        [each for each in group.metrics.measured if _key(each) not in layout.values],
                        own,
                    )

    def count_unscored_as_done(self) -> None:
        """For a forecast, since they need no fit."""
        self.done |= self._partly_stored >= 0

    def enter_scores(self, outcome: Outcome, names: list[str]) -> list[Records]:
        """Take the metrics that some `unscored` trials lacked, and return the trials' records."""
        self.failures |= outcome.failures
        trials = np.array(outcome.trials, dtype=np.intp)
        scores = np.reshape(outcome.values, (len(trials), len(names)))
        self._values[np.ix_(self._names.get_indexer(names), trials)] = scores.T
        self.done[trials] = True
        return self.records(trials)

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
        self.outputs[trials] = 0
        self.outputs[list(outcome.outputs)] = list(map(checksum, outcome.outputs.values()))
        return self.records(trials)

    def records(self, trials: np.ndarray) -> list[Records]:
        """These finished trials as the store takes them."""
        layout_of, found = self._layout_of_group[self.plan.group_of(trials)], []
        for at in np.flatnonzero(np.bincount(layout_of)).tolist():
            (layout, columns), own = self._layouts[at], trials[layout_of == at]
            rows = np.empty(len(own), layout.dtype)
            cells, rows["seed"], rows["fold"] = self.plan.places(own)
            rows["cell"], rows["predictions"] = self.plan.cells["key"][cells], self.checksums[own]
            rows["outputs"] = self.outputs[own]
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
    return Layout((*Facts._fields, *map(_key, group.metrics.measured)), int(group.keep), has_outputs=True)


def _key(metric: Metric) -> str:
    return f"{metric.column.name} {metric.identity}"
