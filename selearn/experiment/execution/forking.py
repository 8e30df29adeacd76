"""A joblib backend of forked processes, which start in milliseconds with the kernels already loaded.

joblib's own processes each take over a second to import numba, as long as a paper's whole figure needs.
"""

import multiprocessing
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from joblib import ParallelBackendBase

from selearn.experiment.execution.interrupts import deferred_ctrl_c


class _Backend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, executor: ProcessPoolExecutor) -> None:
        super().__init__(nesting_level=0)
        self._executor = executor

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        future = self._executor.submit(func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()


@contextmanager
def forked(count: int, initializer: Callable[[], None]) -> Iterator[ParallelBackendBase]:
    """The workers are killed on leaving, so Ctrl-C waits for no trial."""
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), initializer) as executor:
        try:
            # Python warns that another thread may hold a lock; the workers use none that a thread here does.
            with deferred_ctrl_c(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                executor.submit(int).result()
            yield _Backend(executor)
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
