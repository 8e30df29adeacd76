"""Writing a file so that nothing is lost: neither to a failure, nor by taking the place of a user's own."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from selearn.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path to write to, which takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        if path.exists():
            draft.touch(0o600)  # the earlier file may be private
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        # A failed write, as on a full disk, names no file, and the draft's name means nothing to the user.
        if error.errno and error.filename in (None, draft, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path, is_ours: Callable[[Path], bool], what: str, advice: str = "") -> None:
    """Refuse a file that holds anything but an earlier `what`, such as "model file"."""
    if path.is_file() and path.stat().st_size and not is_ours(path):
        advice = advice or "Choose another name, or remove it."
        raise InputError(f"{path} is not a {what} that selearn wrote, so it is not replaced. {advice}")
