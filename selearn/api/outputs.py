"""Where a command's results go: to files that are not its inputs, or to standard output."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from selearn.errors import InputError


def check_outputs(outputs: Mapping[str, Path | None], inputs: list[Path]) -> None:
    """Refuse, before any work, what could not or must not be written. `outputs` is by option."""
    taken: dict[Path, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        folder = path.resolve().parent
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(
                f"{option}: {path} is an input file, which is never replaced. Choose another name."
            )
        if any(source.is_dir() and folder.is_relative_to(source.resolve()) for source in inputs):
            raise InputError(f"{option}: {path} lies in the folder that is read as a table. Choose another.")
        if path.exists() and not path.is_file():
            raise InputError(
                f"{option}: {path} is {'a folder' if path.is_dir() else 'not a file'}. Name a file."
            )
        if not folder.is_dir():
            raise InputError(f"{option}: there is no folder {path.parent}.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"{option}: you may not write to the folder {folder}.")
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise InputError(f"{other} and {option} both name {path}. Choose two names.")


@contextmanager
def standard_output() -> Iterator[BinaryIO]:
    sys.stdout.flush()
    yield sys.stdout.buffer
    sys.stdout.buffer.flush()
