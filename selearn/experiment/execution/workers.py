"""Running batches on this machine, on joblib's threads or processes."""

import ctypes
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from math import inf
from multiprocessing import resource_tracker
from typing import TYPE_CHECKING, Any

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky.backend import resource_tracker as loky_tracker

from selearn.errors import WorkError
from selearn.experiment.execution.forking import forked
from selearn.experiment.execution.interrupts import deferred_ctrl_c
from selearn.experiment.execution.trial import Batch, Outcome, run_batch
from selearn.experiment.planning.learner_spec import LearnerSpec, all_settings
from selearn.learners.registry import LEARNERS, kind_of
from selearn.stages.problems.population import Problem

if TYPE_CHECKING:  # worker processes import this file, and need no pandas
    from selearn.experiment.execution.ledger import Ledger

_CAN_FORK = sys.platform == "linux"  # macOS has fork too, but its system libraries do not survive it
_LONG_RUN_SECONDS = 0.15 if _CAN_FORK else 5.0  # of work left, which repays starting processes
_LARGE_TABLE = 1_000_000  # cells
KEPT = "The finished trials are stored, and the same command goes on from them."


@dataclass(frozen=True)
class Workers:
    count: int
    batch_seconds: float  # long enough to hide the cost of sending a batch
    # Yields each batch's outcome as it arrives, and draws batches only as workers become free.
    run: Callable[[Iterable[Batch]], Generator[Outcome, None, None]]
    longest_run: float = inf  # with more seconds of work than this left, they make way for the next workers


def count_jobs(jobs: int | None) -> int:
    return cpu_count() if jobs is None else jobs


def local_pools(jobs: int | None, ledger: "Ledger") -> list[AbstractContextManager[Workers]]:
    """The workers to use, in turn, until no trial is pending.

    Threads start at once and share a large table. But a small trial spends much of its time holding the GIL,
    so a long run moves to processes. Other libraries' estimators start there: some share random state.
    """
    count, learners = (
        count_jobs(jobs),
        list({each for group in ledger.plan.groups for each in group.learners}),
    )
    if count > 1 and any(learner.settings is None for learner in learners):
        return [_processes(count, fork=False)]
    if count == 1 or any(_cells_to_send(group.problem) > _LARGE_TABLE for group in ledger.plan.groups):
        return [_threads(count, learners, inf)]
    return [_threads(count, learners, _LONG_RUN_SECONDS), _processes(count, _CAN_FORK)]


def _cells_to_send(problem: Problem) -> int:
    if problem.fixed is None:
        return 0
    table = problem.population(0)
    return len(table.labels) * len(table.schema.columns)


@contextmanager
def _threads(count: int, learners: list[LearnerSpec], longest_run: float) -> Iterator[Workers]:
    for learner in learners:  # here, so that threads do not race to import
        for settings in all_settings(learner):
            import_module(f"selearn.learners.{LEARNERS[kind_of(settings)].module}")
    threads = _Interruptible()
    try:
        run = partial(_run, threads.run, n_jobs=count, backend="threading")
        yield Workers(count, min(0.05, longest_run / 30), run, longest_run)
    finally:
        threads.interrupt()


@contextmanager
def _processes(count: int, fork: bool) -> Iterator[Workers]:
    try:
        if fork:
            with forked(count, partial(_follow, os.getpid())) as backend:
                yield Workers(count, 0.05, partial(_run, run_batch, n_jobs=count, backend=backend))
        else:
            if os.name == "posix":  # starting these lifts the signal mask that the workers should inherit
                resource_tracker.ensure_running()
                loky_tracker.ensure_running()
            options: Any = {"max_nbytes": None, "initializer": _follow, "initargs": (os.getpid(),)}
            yield Workers(count, 0.2, partial(_run, run_batch, n_jobs=count, backend="loky", **options))
    except BrokenExecutor as error:
        raise WorkError(f"A worker process died, perhaps for lack of memory. {KEPT}") from error


def _run(
    task: Callable[[Batch], Outcome], batches: Iterable[Batch], **options: Any
) -> Generator[Outcome, None, None]:
    parallel = Parallel(batch_size=1, return_as="generator_unordered", **options)
    outcomes = None
    try:
        with deferred_ctrl_c():  # joblib starts its workers here
            outcomes = parallel(delayed(task)(batch) for batch in batches)
        for outcome in outcomes:  # noqa: UP028 (`yield from` would close it outside the filter below)
            yield outcome
    finally:
        if outcomes is not None:
            with warnings.catch_warnings(action="ignore"):  # that unfinished batches were dropped
                outcomes.close()


class _Interruptible:
    """Ctrl-C reaches only the main thread. Without this, a long fit would run on unseen in a notebook."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._busy: set[int] = set()

    def run(self, batch: Batch) -> Outcome:
        self._busy.add(threading.get_ident())
        try:
            return run_batch(batch)
        finally:
            with self._lock:
                self._busy.discard(threading.get_ident())

    def interrupt(self) -> None:
        with self._lock:
            for thread in self._busy - {threading.get_ident()}:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt)
                )


def _follow(parent: int) -> None:
    """In a worker process: leave Ctrl-C to the parent, and end when it ends, even by `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
