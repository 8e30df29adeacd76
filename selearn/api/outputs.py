"""Where a command's results go: never over its inputs, and never half written."""

import csv
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import BinaryIO

from selearn.data.files import replacing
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


OVERWRITE = "Choose another name, or pass `overwrite=True`."


def header_of(path: Path) -> list[str]:
    """The first line of a CSV file, by which selearn knows its own."""
    with path.open(encoding="utf-8", errors="replace", newline="") as stream:
        try:
            return next(csv.reader(stream), [])
        except csv.Error:
            return []


def is_predictions_file(path: Path) -> bool:
    """Id columns may come first. A column added at the end is the user's work."""
    names = list(dropwhile(lambda name: name != "prediction", header_of(path)))
    probabilities = names[1:-1] if names[-1:] == ["explanation"] else names[1:]
    return names[:1] == ["prediction"] and {name.partition("_")[0] for name in probabilities} == {
        "probability"
    }


@contextmanager
def output_stream(path: Path | None) -> Iterator[BinaryIO]:
    """The file, which appears only once it is whole, or else standard output."""
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(path) as draft, draft.open("wb") as stream:
            yield stream
