"""What a run says on standard error while it works."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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
