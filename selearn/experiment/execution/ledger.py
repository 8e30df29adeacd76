"""A plan's trials in memory: which are done, what they measured, and which failed."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress

import numpy as np
import pandas as pd

from selearn.experiment.execution.trial import Outcome
from selearn.experiment.planning.learner_spec import Variant
from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.results import MEASURES
from selearn.experiment.storage.store import RECORD

_MEASURED = np.dtype(list(MEASURES.items()))
_FAILURES_SHOWN = 5


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.done = np.zeros(plan.n_trials, dtype=bool)
        self.failures: dict[int, str] = {}
        self.records = np.zeros(plan.n_trials, dtype=RECORD)
        self._keys = pd.Index(plan.cells["key"])
        first_cell = 0
        for group, start, stop in zip(plan.groups, plan.starts, plan.starts[1:], strict=False):
            records = self.records[start:stop].reshape(group.seeds, group.split.folds, -1)
            records["seed"], records["fold"], _ = np.indices(records.shape, sparse=True)
            records["cell"] = plan.cells["key"][first_cell : first_cell + records.shape[2]]
            first_cell += records.shape[2]

    def adopt(self, records: np.ndarray) -> np.ndarray:
        """Take, and return, those of some other run's records that this plan still needs."""
        found = self._keys.get_indexer(records["cell"])
        wanted = (found >= 0) & (records["seed"] < self.plan.config.seeds)
        records, cells = records[wanted], self.plan.cells[found[wanted]]
        trials = cells["first"] + (records["seed"] * cells["folds"] + records["fold"]) * cells["stride"]
        is_new = ~self.done[trials]
        self.records[trials[is_new]] = records[is_new]
        self.done[trials] = True
        return records[is_new]

    def enter(self, outcome: Outcome) -> np.ndarray:
        """Take a batch's results, and return their records."""
        trials = np.array(outcome.trials, dtype=np.intp)
        self.records[list(MEASURES)][trials] = np.array(outcome.measures, dtype=_MEASURED)
        self.done[trials] = True
        self.failures |= outcome.failures
        return self.records[trials]

    def pending(self) -> np.ndarray:
        """The trials that have been neither done nor tried."""
        is_pending = ~self.done
        is_pending[list(self.failures)] = False
        return np.flatnonzero(is_pending)

    def pending_variants(self) -> list[Variant]:
        found: list[Variant] = []
        for group, start, stop in zip(self.plan.groups, self.plan.starts, self.plan.starts[1:], strict=False):
            is_done = self.done[start:stop].reshape(-1, len(group.variants)).all(axis=0)
            found += compress(group.variants, np.logical_not(is_done).tolist())
        return list(dict.fromkeys(found))

    def failure_report(self) -> str:
        """The first failure of each kind, with its point and seed."""
        counts = Counter(self.failures.values())
        firsts = {self.failures[trial]: trial for trial in sorted(self.failures, reverse=True)}
        lines = [
            f"  {self._describe(firsts[message])}: {message[:1000]}"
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

    def frame(self, **more: Iterable[float]) -> pd.DataFrame:
        """The rows of trials.csv, with positions for axis values and learners. `more` goes by trial."""
        sweep = self.plan.sweep
        points, learners, trials = self.plan.rows()
        columns = {column: sweep.positions(at)[points] for at, column in enumerate(sweep.columns)}
        columns |= {name: self.records[name][trials].astype(np.int64) for name in ("seed", "fold")}
        columns["learner"] = learners
        columns |= {name: self.records[name][trials] for name in MEASURES}
        columns |= {name: np.asarray(values)[trials] for name, values in more.items()}
        return pd.DataFrame(columns, copy=False)

    def _describe(self, trial: int) -> str:
        record, plan = self.records[trial], self.plan
        cell = self._keys.get_loc(record["cell"])
        point, learner = np.argwhere(plan.cell_at == cell)[0]
        place = [*plan.sweep.describe(point), f"seed {record['seed']}"]
        place += [f"fold {record['fold']}"] if plan.cells["folds"][cell] > 1 else []
        return f"{list(plan.config.all_learners)[learner]} at {', '.join(place)}"
