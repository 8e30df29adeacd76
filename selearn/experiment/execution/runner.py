"""Handing a plan's pending trials to workers in batches, and storing each batch as it comes back."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from math import ceil
from statistics import median
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from selearn.experiment.execution.ledger import Ledger
from selearn.experiment.execution.trial import Batch, Outcome, code_version, run_batch
from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.store import Store

if TYPE_CHECKING:
    from selearn.experiment.execution.workers import Workers

# A batch that turns out this many times slower than planned hands back what it has. So a kill loses, of
# each worker, the trial in hand and a fraction of a second more.
_PATIENCE = 4
_SAMPLE_SECONDS, _SAMPLE_PASSES = 2.0, 5


def run_pending(ledger: Ledger, store: Store, workers: "Workers", advance: Callable[[int], None]) -> float:
    """Run trials until none is pending or the workers make way. Return the seconds that they spent."""
    pace, seconds = _Pace(workers), 0.0
    while not pace.makes_way and len(pending := ledger.pending()):  # again, for what impatient batches left
        with closing(workers.run(_batches(ledger.plan, pending, pace))) as outcomes:
            for outcome in outcomes:
                store.add(ledger.enter(outcome), outcome.predictions)
                pace.observe(outcome)
                seconds += outcome.seconds
                advance(outcome.tried)
    return seconds


class _Pace:
    """Sizes batches, and foresees the rest of the run, by the latest batches."""

    def __init__(self, workers: "Workers") -> None:
        self.workers = workers
        self.makes_way = False
        self._size = 1
        self._trials = self._seconds = self._usual_seconds = 0.0
        # Their median overlooks the batches that had to wait for the compiler.
        self._latest: deque[float] = deque(maxlen=4 * workers.count + 1)

    def observe(self, outcome: Outcome) -> None:
        self._trials = self._trials / 2 + outcome.tried
        self._seconds = self._seconds / 2 + outcome.seconds
        fitting = self.workers.batch_seconds * self._trials / max(self._seconds, 1e-6)
        self._size = max(1, ceil(min(fitting, 8 * self._trials)))
        self._latest.append(outcome.seconds / outcome.tried)
        if len(self._latest) == self._latest.maxlen:
            self._usual_seconds = median(self._latest)

    def next_size(self, left: int) -> int:
        """How many of the trials that are left to send now, or 0 to leave them all to other workers."""
        each = ceil(left / self.workers.count)  # no more than this, so that workers finish together
        self.makes_way |= each * self._usual_seconds > self.workers.longest_run
        return 0 if self.makes_way else min(self._size, each)


def _batches(plan: Plan, pending: np.ndarray, pace: _Pace) -> Iterator[Batch]:
    bounds = np.searchsorted(pending, plan.starts).tolist()
    patience = _PATIENCE * pace.workers.batch_seconds
    for group, first, start, stop in zip(plan.groups, plan.starts, bounds, bounds[1:], strict=False):
        while start < stop and (size := pace.next_size(len(pending) - start)):
            end = min(start + size, stop)
            yield Batch(group, first, pending[start:end], patience, code_version())
            start = end


def estimate_seconds(ledger: Ledger) -> float:
    """One worker's time for the pending trials, from timing a few of each learner. Nothing is stored."""
    plan, pending = ledger.plan, ledger.pending()
    random = np.random.default_rng(0)
    strata = []  # a group, a learner, and their pending trials
    for at, trials in enumerate(np.split(pending, np.searchsorted(pending, plan.starts[1:-1]))):
        learners = (trials - plan.starts[at]) % len(plan.groups[at].learners)
        order = np.argsort(learners, kind="stable")
        found, firsts = np.unique(learners[order], return_index=True)
        strata += [(at, *pair) for pair in zip(found, np.split(trials[order], firsts[1:]), strict=False)]

    timings: dict[int, list[float]] = {}
    warm: set[str] = set()
    spent = 0.0
    for stratum in np.tile(random.permutation(len(strata)), _SAMPLE_PASSES).tolist():
        at, learner, trials = strata[stratum]
        kind = plan.groups[at].learners[learner].kind
        if spent > _SAMPLE_SECONDS and kind in warm:
            continue
        batch = Batch(plan.groups[at], plan.starts[at], random.choice(trials, 1), 0, code_version())
        if kind not in warm:  # the first fit of a kind imports and compiles
            run_batch(batch)
            warm.add(kind)
        started = perf_counter()
        timings.setdefault(stratum, []).append(run_batch(batch).learner_seconds)
        spent += perf_counter() - started

    kinds = [plan.groups[at].learners[learner].kind for at, learner, _ in strata]
    means = {stratum: np.mean(found) for stratum, found in timings.items()}
    usual = {kind: np.mean([mean for at, mean in means.items() if kinds[at] == kind]) for kind in warm}
    return float(sum(len(each[2]) * means.get(at, usual[kinds[at]]) for at, each in enumerate(strata)))
