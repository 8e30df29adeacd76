"""Ctrl-C at the moments when Python would lose it, or a worker would print it as a traceback."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 0.5  # time enough to clean up


@contextmanager
def insistent_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, raise KeyboardInterrupt again and again until it gets out of the block.

    In a callback, such as numba's compiler's or a weak reference's, Python would print it and go on, and
    matplotlib's C++ raises a ValueError in its place.
    """
    if _handler() is not signal.default_int_handler:  # a background job ignores it, or an outer block insists
        yield
        return
    hook, repeats = sys.unraisablehook, []

    def interrupt(*_: object) -> None:
        sys.unraisablehook = lambda _: None
        repeats.append(threading.Timer(_REPEAT_SECONDS, signal.raise_signal, [signal.SIGINT]))
        repeats[-1].start()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = hook
        for repeat in repeats:
            repeat.cancel()
        if repeats:
            raise KeyboardInterrupt


@contextmanager
def deferred_ctrl_c() -> Iterator[None]:
    """Ctrl-C waits until the block ends, and never reaches the processes that start in it."""
    if not (hasattr(signal, "pthread_sigmask") and callable(_handler())):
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


def _handler() -> object:
    """Only the main thread may change it."""
    return signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None
