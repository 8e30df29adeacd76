"""Running batches on a Dask cluster.

This uses Dask's own futures. joblib's backend for Dask waits for ever once a task is cancelled or given up
on, and does not send more work when more workers join, as they do from a SLURM queue.
"""

import logging
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from selearn.errors import InputError, WorkError, option
from selearn.experiment.execution.dispatcher import Dispatcher
from selearn.experiment.execution.workers import KEPT
from selearn.experiment.trials.trial import Batch, Outcome, run_pickled

_CONNECT_SECONDS = 10
_BATCH_SECONDS = 0.3
_RECOUNT_SECONDS = 2


def run_on_dask(dispatcher: Dispatcher, address: str, say: Callable[[str], None]) -> None:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        fix = 'Run: pip install "dask[distributed]"'
        raise InputError(f"{option('scheduler')} needs the `dask` extra. {fix}") from None
    try:
        get_address_host_port(address)  # a client made with a malformed address hangs at exit
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"{option('scheduler')} {address}: {error}. An address is like tcp://127.0.0.1:8786."
        ) from None
    except OSError as error:
        raise WorkError(f"No Dask scheduler answers at {address}. Is `dask scheduler` running?") from error
    with silence_logging_cmgr(logging.CRITICAL), client:  # or a lost scheduler is logged with a traceback
        with _explaining(client, address):
            if not client.nthreads():
                say(f"Waiting for a worker to join {address}.")
                client.wait_for_workers(1)
        _run(dispatcher, client, address)


def _run(dispatcher: Dispatcher, client: Any, address: str) -> None:
    dispatcher.batch_seconds = _BATCH_SECONDS
    running: dict[Any, Batch] = {}
    recount_at = 0.0
    while not dispatcher.is_finished:
        with _explaining(client, address):
            if time.monotonic() >= recount_at:
                dispatcher.n_workers = max(1, sum(client.nthreads().values()))
                recount_at = time.monotonic() + _RECOUNT_SECONDS
            while len(running) < 2 * dispatcher.n_workers and (batch := dispatcher.draw()):
                task = partial(run_pickled, batch.version, pickle.dumps(batch))
                running[client.submit(task, pure=False)] = batch
            time.sleep(0.01)
            done = [(running.pop(future), _outcome(future)) for future in list(running) if future.done()]
        for batch, outcome in done:
            if outcome is None:
                dispatcher.crashed(batch, "It ended each worker of the cluster that it was given to")
            else:
                dispatcher.finish(batch, outcome)


def _outcome(future: Any) -> Outcome | None:
    """None if Dask has given the batch up, because several workers died while they had it."""
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return None


@contextmanager
def _explaining(client: Any, address: str) -> Iterator[None]:
    """A learner's failure comes back inside an outcome, so whatever is raised is the cluster's."""
    try:
        yield
    except WorkError:
        raise
    except Exception as error:
        if client.status != "running" or isinstance(error, CancelledError | OSError):
            raise WorkError(f"Lost the scheduler at {address}. {KEPT}") from error
        advice = "The scheduler and its workers need this version of selearn, and enough memory."
        raise WorkError(f"The cluster at {address} failed: {error}\n{advice} {KEPT}") from error
