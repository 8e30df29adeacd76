"""Ctrl-C at the moments when Python would lose it, or a worker would print it as a traceback."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def insistent_ctrl_c() -> Iterator[None]:
    """Python prints and drops an exception in a callback, such as numba's compiler's. Press Ctrl-C again."""

    def on_dropped(dropped: Any) -> None:
        if not issubclass(dropped.exc_type, KeyboardInterrupt):
            earlier(dropped)
        elif threading.current_thread() is threading.main_thread():
            threading.Timer(0.05, _thread.interrupt_main).start()  # at once, it would land in this hook

    earlier, sys.unraisablehook = sys.unraisablehook, on_dropped
    try:
        yield
    finally:
        sys.unraisablehook = earlier


@contextmanager
def deferred_ctrl_c() -> Iterator[None]:
    """Ctrl-C waits until the block ends, and never reaches the processes that start in it."""
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and hasattr(signal, "pthread_sigmask") and callable(signal.getsignal(signal.SIGINT))):
        yield
        return
    pressed = []
    # Children inherit the mask. The handler is for a signal that another thread of this process takes.
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)
