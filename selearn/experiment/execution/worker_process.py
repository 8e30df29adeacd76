"""A worker process, from outside and from inside. It takes requests over its standard input and output.

It is a fresh interpreter that never imports the user's main script. The system closes its input when the
parent ends, in whatever way and on any platform, and that ends the worker.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_READY = b"selearn worker ready\n"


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
    import_module("selearn.experiment.execution.trial")  # while the parent is still planning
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
