"""Running trials on this machine: in the calling thread, and in worker processes that it keeps fed.

A worker is a fresh interpreter that never imports the user's main script, and takes requests over its
standard input and output. The system closes its input when the parent ends, in whatever way and on any
platform, and that ends the worker.

The command line imports this first, so that a worker's imports overlap its own. Keep heavy imports out.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Any, Self

from selearn.errors import InputError, WorkError
from selearn.experiment.execution.terminal import noticing_ctrl_c
from selearn.limits import MAX_JOBS

if TYPE_CHECKING:
    from selearn.experiment.execution.dispatcher import Dispatcher

KEPT = "The finished trials are stored, and the same command goes on from them."
# A process takes most of a second to start, so a short run gets none, and only a long one gets many.
_FIRST_WAVE = 7
_FIRST_WAVE_SECONDS, _SECOND_WAVE_SECONDS = 0.1, 2.0
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_READY = b"selearn worker ready\n"


def count_jobs(jobs: int | None) -> int:
    if jobs is None:
        from joblib import cpu_count  # which knows a container's limit

        return cpu_count()
    if not (isinstance(jobs, int) and 1 <= jobs <= MAX_JOBS):
        raise InputError(f"got {jobs!r}; give 1 to {MAX_JOBS:,}, or leave it out for all cores.", key="jobs")
    return jobs


class LocalWorkers:
    """Its processes serve one run after another, and are killed when the `with` block ends."""

    def __init__(self, jobs: int | None) -> None:
        self.count = count_jobs(jobs)
        self._feeders: list[_Feeder] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start_early(self) -> None:
        for feeder in self._take(min(self.count - 1, _FIRST_WAVE)):
            feeder.start()

    def import_early(self, module: str) -> None:
        """Have the processes that have started import a slow module while this one does."""
        for feeder in self._feeders:
            feeder.import_early(module)

    def run(self, dispatcher: "Dispatcher", modules: list[str], apart: bool) -> None:
        """`modules` are imported before a process gets trials. With `apart`, this process runs none."""
        dispatcher.n_workers = min(self.count, dispatcher.n_waiting)
        try:
            for at, feeder in enumerate(self._take(dispatcher.n_workers - (not apart))):
                delay = 0.0 if apart else _FIRST_WAVE_SECONDS
                feeder.serve(dispatcher, modules, delay if at < _FIRST_WAVE + apart else _SECOND_WAVE_SECONDS)
            if apart:
                dispatcher.wait()
            else:
                run_here(dispatcher)
            dispatcher.check()
        finally:
            dispatcher.close()
            if not dispatcher.is_finished:  # Ctrl-C waits for no trial
                self.close()

    def close(self) -> None:
        while self._feeders:
            self._feeders.pop().close()

    def _take(self, count: int) -> list["_Feeder"]:
        self._feeders += [_Feeder() for _ in range(count - len(self._feeders))]
        return self._feeders[:count]


def run_here(dispatcher: "Dispatcher") -> None:
    from selearn.experiment.trials.trial import run_batch

    while batch := dispatcher.draw(wait=True):
        with noticing_ctrl_c():
            outcome = run_batch(batch)
        dispatcher.finish(batch, outcome)


class WorkerDied(Exception):
    pass


class WorkerProcess:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_ONE_THREAD, "1"),
            # A terminal's Ctrl-C then reaches only the parent, which ends the workers itself.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._requests: Any = self._process.stdin
        self._answers: Any = self._process.stdout
        self._has_answered = False

    def send(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Have it call a function that it can import. `receive` gives the result."""
        arrays: list[Any] = []  # sent beside the pickle, so that neither side makes a further copy of a table
        request = pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
        with suppress(OSError, ValueError):  # it has ended, which `receive` reports
            pickle.dump((request, arrays), self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()

    def receive(self) -> Any:
        try:
            # Whatever Python's start-up hooks have printed comes before the first answer.
            self._has_answered = self._has_answered or any(line.endswith(_READY) for line in self._answers)
            result, error = pickle.load(self._answers)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.kill()
            status = self._process.returncode
            how = f"by signal {-status}" if status < 0 else f"with status {status}"
            raise WorkerDied(f"A worker process ended {how}") from None
        if error:
            raise error
        return result

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(OSError):  # it has just ended
                _kill_with_children(self._process.pid)
        self._process.wait()
        for pipe in (self._requests, self._answers):
            with suppress(OSError):  # a request may be left unwritten
                pipe.close()


class _Feeder:
    """One worker process, and the thread that sends it batches and stores what it answers."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._process: WorkerProcess | None = None
        self._lock = threading.Lock()  # so that no process starts after `close`
        self._is_closed = False

    def start(self) -> WorkerProcess:
        with self._lock:
            if self._is_closed:
                raise WorkError("The run has been stopped.")
            self._process = self._process or WorkerProcess()
            return self._process

    def serve(self, dispatcher: "Dispatcher", modules: list[str], delay: float) -> None:
        def stop_on_error(done: Future[None]) -> None:
            if error := done.exception():
                dispatcher.close(error)

        self._thread.submit(self._serve, dispatcher, modules, delay).add_done_callback(stop_on_error)

    def import_early(self, module: str) -> None:
        self._thread.submit(self._ready_process, [module])

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        if process := self._process:  # which the feeding thread may drop at any moment
            process.kill()
        self._thread.shutdown(wait=False)

    def _serve(self, dispatcher: "Dispatcher", modules: list[str], delay: float) -> None:
        if self._process is None:
            dispatcher.is_closed.wait(delay)
        while dispatcher.n_waiting and not dispatcher.is_closed.is_set():
            self._feed(self._ready_process(modules), dispatcher)

    def _ready_process(self, modules: list[str]) -> WorkerProcess:
        process = self.start()
        try:
            process.send(import_modules, modules)
            process.receive()
        except WorkerDied as death:
            self._process = None
            raise WorkError(f"{death} before its first trial, perhaps for lack of memory. {KEPT}") from None
        return process

    def _feed(self, process: WorkerProcess, dispatcher: "Dispatcher") -> None:
        """Until the run is over or the process dies."""
        from selearn.experiment.trials.trial import run_with_latest_group, without_group

        group = None
        while batch := dispatcher.draw(wait=True):
            process.send(run_with_latest_group, without_group(batch) if batch.group is group else batch)
            group = batch.group
            try:
                dispatcher.finish(batch, process.receive())
            except WorkerDied as death:
                self._process = None
                dispatcher.crashed(batch, f"{death}: by os._exit, a crash or a lack of memory")
                return


def import_modules(names: list[str]) -> None:
    for name in names:
        import_module(name)


def serve() -> None:
    gc.set_threshold(200_000)  # or the collector would go through numba's lasting objects again and again
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a user's part prints must not get among the answers
    sys.stdout = sys.stderr
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    import_module("selearn.experiment.trials.trial")  # while the parent is still planning
    answers.write(_READY)
    with suppress(BrokenPipeError):
        while True:
            answers.write(pickle.dumps(_answer(*inbox.get()), pickle.HIGHEST_PROTOCOL))
            answers.flush()


def _listen(requests: IO[bytes], inbox: "SimpleQueue[Any]") -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        _kill_with_children(os.getpid())


def _kill_with_children(worker: int) -> None:
    if sys.platform == "win32":
        os.kill(worker, signal.SIGTERM)
    else:
        os.killpg(worker, signal.SIGKILL)


def _answer(request: bytes, arrays: list[bytes]) -> tuple[Any, Exception | None]:
    try:
        function, arguments = pickle.loads(request, buffers=arrays)
        return function(*arguments), None
    except Exception as error:
        return None, error
