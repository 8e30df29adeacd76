"""The terminal of a long command: what it says on standard error, its progress bar, and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from selearn.data.text import printable


def say(text: str) -> None:
    print(printable(text, keep="\n"), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(name: str, done: int, total: int, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that counts finished trials. A log file gets no bar."""
    if not (shown and sys.stderr.isatty()):
        yield lambda count: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task(printable(name), total=total, completed=done)
        yield lambda count: bar.advance(task, count)


@contextmanager
def noticing_ctrl_c() -> Iterator[None]:
    """If Ctrl-C was pressed in the block, leave it with KeyboardInterrupt, whatever became of the first one.

    scikit-learn's MLPClassifier catches it and returns a half-fitted model, and matplotlib's C++ raises a
    ValueError in its place. In a callback, such as those of numba's compiler, Python cannot raise it at all
    and would go on working, so it is raised again a moment later.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield  # a background job ignores it, and other threads never get it
        return
    was_pressed, hook, timers = False, sys.unraisablehook, []

    def notice(*arguments: Any) -> None:
        nonlocal was_pressed
        try:
            handler(*arguments)
        except KeyboardInterrupt:
            was_pressed = True
            raise

    def on_dropped(dropped: Any) -> None:
        if dropped.exc_type is KeyboardInterrupt:
            timers.append(threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]))
            timers[-1].start()
        else:
            hook(dropped)

    signal.signal(signal.SIGINT, notice)
    sys.unraisablehook = on_dropped
    try:
        yield
    finally:
        for timer in timers:
            timer.cancel()
        sys.unraisablehook = hook
        signal.signal(signal.SIGINT, handler)
        if was_pressed:
            raise KeyboardInterrupt
