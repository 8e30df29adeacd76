"""Dealing a plan's pending trials to workers in batches, and taking in what comes back, from any thread."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from math import ceil

import numpy as np

from selearn.experiment.planning.plan import Plan
from selearn.experiment.trials.trial import Batch, Outcome, code_version

# A batch that turns out this many times slower than planned hands back what it has. So a kill loses, of
# each worker, the trial in hand and a fraction of a second more.
_PATIENCE = 4
_MOST_GROWTH = 8  # of a batch's size over the latest ones
_MOST_CRASHES = 3  # each costs a new process, so a learner's other trials are then given up


class Dispatcher:
    def __init__(self, plan: Plan, pending: np.ndarray, record: Callable[[Outcome], None]) -> None:
        """`record` is called for each outcome, by one thread at a time."""
        self.n_workers = 1
        self.batch_seconds = 0.1  # long enough to hide the cost of sending and storing a batch
        self.trial_seconds = 0.0  # spent by all the workers together
        self.is_closed = threading.Event()
        self._plan, self._record = plan, record
        by_group = np.split(pending, np.searchsorted(pending, plan.starts[1:-1]))
        # A group's position, some of its trials, and whether those must run one at a time.
        self._waiting = deque((at, trials, False) for at, trials in enumerate(by_group) if len(trials))
        self.groups = [plan.groups[at] for at, _, _ in self._waiting]
        self.n_waiting = self._n_unfinished = len(pending)
        self._recent_trials = self._recent_seconds = 0.0
        self._crashes: Counter[object] = Counter()
        self._error: BaseException | None = None
        self._changed = threading.Condition()

    @property
    def is_finished(self) -> bool:
        return not self._n_unfinished

    def draw(self, wait: bool = False) -> Batch | None:
        """The next batch. With `wait`, None means that the run is over, since no trial can come back."""
        with self._changed:
            while wait and not (self._waiting or self.is_finished or self.is_closed.is_set()):
                self._changed.wait(0.2)  # on Windows, Ctrl-C does not end a wait
            if not self._waiting or self.is_closed.is_set():
                return None
            at, trials, singly = self._waiting.popleft()
            size = 1 if singly else self._batch_size()
            if len(trials) > size:
                self._waiting.appendleft((at, trials[size:], singly))
            self.n_waiting -= len(trials := trials[:size])
            patience = _PATIENCE * self.batch_seconds
            return Batch(self._plan.groups[at], self._plan.starts[at], trials, patience, code_version())

    def finish(self, batch: Batch, outcome: Outcome) -> None:
        with self._changed:
            if self.is_closed.is_set():
                return
            self._record(outcome)
            self.trial_seconds += outcome.seconds
            self._recent_trials = self._recent_trials / 2 + outcome.tried
            self._recent_seconds = self._recent_seconds / 2 + outcome.seconds
            self._n_unfinished -= outcome.tried
            self._put_back(batch, batch.trials[outcome.tried :], singly=False)

    def crashed(self, batch: Batch, reason: str) -> None:
        """The worker died. Its trials run again one at a time, and one that then kills a worker fails."""
        with self._changed:
            if len(batch.trials) > 1:
                self._put_back(batch, batch.trials, singly=True)
                return
            learner = batch.group.learners[(batch.trials[0] - batch.first) % len(batch.group.learners)]
            failures = {int(batch.trials[0]): f"{reason} (in a trial of the learner {learner.kind})"}
            self._crashes[learner] += 1
            if self._crashes[learner] >= _MOST_CRASHES:
                reason = f"not run, since {_MOST_CRASHES} trials of {learner.kind} have ended their workers"
                failures |= dict.fromkeys(self._withdraw(learner), reason)
            self.finish(batch, Outcome(failures=failures))

    def close(self, error: BaseException | None = None) -> None:
        """Deal and record nothing more. `check` raises the first error that was given."""
        with self._changed:
            self._error = self._error or error
            self.is_closed.set()
            self._changed.notify_all()

    def check(self) -> None:
        if self._error:
            raise self._error

    def wait(self) -> None:
        with self._changed:
            while not (self.is_finished or self.is_closed.is_set()):
                self._changed.wait(0.2)

    def _batch_size(self) -> int:
        fitting = self.batch_seconds * self._recent_trials / max(self._recent_seconds, 1e-6)
        share = self.n_waiting / self.n_workers  # no more than this, so that workers finish together
        return max(1, ceil(min(fitting, _MOST_GROWTH * self._recent_trials, share)))

    def _put_back(self, batch: Batch, trials: np.ndarray, singly: bool) -> None:
        if len(trials):
            self._waiting.appendleft((self._plan.starts.index(batch.first), trials, singly))
            self.n_waiting += len(trials)
        self._changed.notify_all()

    def _withdraw(self, learner: object) -> list[int]:
        withdrawn, waiting, self._waiting = [], self._waiting, deque()
        for at, trials, singly in waiting:
            is_same = np.array([each is learner for each in self._plan.groups[at].learners])
            is_same = is_same[(trials - self._plan.starts[at]) % len(is_same)]
            withdrawn += trials[is_same].tolist()
            if not is_same.all():
                self._waiting.append((at, trials[~is_same], singly))
        self.n_waiting -= len(withdrawn)
        return withdrawn
