"""How far a long fit has come, for whoever shows a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Each thread has its own, so fits that run side by side report apart.
_LISTENER: ContextVar[Callable[[float], None]] = ContextVar("listener", default=lambda share: None)


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    """Within the block, a fit on this thread may tell the listener which share of it is done."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def report_progress(share: float) -> None:
    _LISTENER.get()(share)
