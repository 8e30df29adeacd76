"""Where batches run: on threads, on processes, or on a Dask cluster. All three go through joblib."""

import ctypes
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config

from selearn.errors import InputError, WorkError
from selearn.experiment.trial import Batch, Outcome, run_batch
from selearn.experiment.variants import Foreign, Variant, all_settings
from selearn.learners.registry import LEARNERS, kind_of

_CONNECT_SECONDS = 10
_KEPT = "The finished trials are stored, and the same command goes on from them."


@dataclass(frozen=True)
class Workers:
    count: int
    batch_seconds: float  # long enough to hide the cost of sending a batch
    task: Callable[[Batch], Outcome]
    options: dict[str, Any]

    def run(self, batches: Iterable[Batch]) -> Generator[Outcome, None, None]:
        """Each batch's outcome, as it arrives. Batches are drawn only as workers become free."""
        parallel = Parallel(batch_size=1, return_as="generator_unordered", **self.options)
        outcomes = parallel(delayed(self.task)(batch) for batch in batches)
        try:
            for outcome in outcomes:  # noqa: UP028 (`yield from` would close it outside the filter below)
                yield outcome
        finally:
            with warnings.catch_warnings(action="ignore"):  # that unfinished batches were dropped
                outcomes.close()


def count_jobs(jobs: int | None) -> int:
    return cpu_count() if jobs is None else jobs


@contextmanager
def local_workers(jobs: int | None, variants: Iterable[Variant]) -> Iterator[Workers]:
    """Threads for our kernels, which free the GIL. Processes for other estimators, which may share state."""
    count, variants = count_jobs(jobs), list(variants)
    if count > 1 and any(isinstance(variant, Foreign) for variant in variants):
        options = {"n_jobs": count, "backend": "loky", "max_nbytes": None}
        try:
            yield Workers(
                count, 0.2, run_batch, options | {"initializer": _follow, "initargs": (os.getpid(),)}
            )
        except BrokenExecutor as error:
            raise WorkError(f"A worker process died, perhaps for lack of memory. {_KEPT}") from error
        return
    for variant in variants:  # here, so that threads do not race to import
        for settings in all_settings(variant):
            import_module(f"selearn.learners.{LEARNERS[kind_of(settings)].module}")
    threads = _Threads()
    try:
        yield Workers(count, 0.05, threads.run, {"n_jobs": count, "backend": "threading"})
    finally:
        threads.interrupt()


@contextmanager
def dask_workers(address: str, say: Callable[[str], None]) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        fix = 'In selearn\'s folder, run: pip install ".[dask]"'
        raise InputError(f"--scheduler needs the `dask` extra. {fix}") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, AssertionError) as error:
        raise InputError(
            f"--scheduler {address}: {error}. An address is like tcp://127.0.0.1:8786."
        ) from None
    except OSError as error:
        raise WorkError(f"No Dask scheduler answers at {address}. Is `dask scheduler` running?") from error
    try:
        with client, client.as_current():
            if not client.nthreads():
                say(f"Waiting for a worker to join {address}.")
                client.wait_for_workers(1)
            with parallel_config("dask", client=client, wait_for_workers_timeout=0):
                count = sum(client.nthreads().values())
                # More batches than today's workers can take, for those that join later.
                yield Workers(count, 0.3, run_batch, {"n_jobs": -1, "pre_dispatch": 2 * count + 2})
    except (distributed.KilledWorker, distributed.comm.CommClosedError, CancelledError, ImportError) as error:
        raise WorkError(f"The cluster at {address} failed: {error} {_KEPT}") from error


class _Threads:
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
