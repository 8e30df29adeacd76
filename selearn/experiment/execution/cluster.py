"""Running batches on a Dask cluster.

This uses Dask's own futures. joblib's backend for Dask waits for ever once a task is cancelled or given up
on, and does not send more work when more workers join, as they do from a SLURM queue.
"""

import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from selearn.errors import InputError, WorkError
from selearn.experiment.execution.trial import Batch, Outcome, run_batch
from selearn.experiment.execution.workers import KEPT, Workers

_CONNECT_SECONDS = 10


@contextmanager
def dask_workers(address: str, say: Callable[[str], None]) -> Iterator[Workers]:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        fix = 'Run: pip install "dask[distributed]"'
        raise InputError(f"--scheduler needs the `dask` extra. {fix}") from None
    try:
        get_address_host_port(address)  # a client made with a malformed address hangs at exit
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"--scheduler {address}: {error}. An address is like tcp://127.0.0.1:8786."
        ) from None
    except OSError as error:
        raise WorkError(f"No Dask scheduler answers at {address}. Is `dask scheduler` running?") from error
    with silence_logging_cmgr(logging.CRITICAL), client:  # or a lost scheduler is logged with a traceback
        with _explaining(client, address):
            if not client.nthreads():
                say(f"Waiting for a worker to join {address}.")
                client.wait_for_workers(1)
            count = _count_threads(client)
        yield Workers(count, 0.3, partial(_run, client, address))


def _run(client: Any, address: str, batches: Iterable[Batch]) -> Generator[Outcome, None, None]:
    batches, room, counted_at = iter(batches), 0, 0.0
    futures: list[Any] = []
    with _explaining(client, address):
        while True:
            if not room or time.monotonic() > counted_at + 2:
                room, counted_at = 2 * _count_threads(client), time.monotonic()
            for batch in islice(batches, max(0, room - len(futures))):
                futures.append(client.submit(partial(run_batch, batch), pure=False))
            if not futures:
                return
            time.sleep(0.01)
            for future in [future for future in futures if future.done()]:
                futures.remove(future)
                yield future.result()


def _count_threads(client: Any) -> int:
    return max(1, sum(client.nthreads().values()))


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
        advice = "The scheduler and its workers need selearn installed, and enough memory."
        raise WorkError(f"The cluster at {address} failed: {error}\n{advice} {KEPT}") from error
