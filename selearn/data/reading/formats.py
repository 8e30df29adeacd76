"""Opening a file by what it holds, whatever its name says."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from selearn.data.reading.delimited import open_delimited
from selearn.data.reading.layout import Expected
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.source import Source
from selearn.errors import InputError

# What chardet may answer, and the codec for each.
_ENCODINGS = {
    "ascii": "utf-8",
    "utf-8": "utf-8",
    "utf-8-sig": "utf-8",
    "utf-16": "utf-16",
    "cp1252": "cp1252",
}
_ARFF = re.compile(r"^[\ufeff \t]*@relation\b", re.IGNORECASE | re.MULTILINE)
_START_BYTES = 2**24  # what the encoding is told from, as the file may be larger than memory
_ARFF_BYTES = 2**18


@contextmanager
def opened(path: Path, options: ReadOptions, expected: Expected) -> Iterator[Source]:
    """Yield the file's table. Any InputError of the block is given the file's name."""
    if not path.is_file():
        raise InputError(f"{path}: {'this is not a file' if path.exists() else 'there is no such file'}.")
    try:
        yield _open(path, options, expected)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        tried = options.encoding or "in the encoding that it starts in"
        raise InputError(f"{path}: The text is not all {tried}. Name its encoding with --encoding.") from None


def _open(path: Path, options: ReadOptions, expected: Expected) -> Source:
    try:
        with path.open("rb") as stream:
            start = stream.read(_START_BYTES)
    except PermissionError:
        raise InputError("You may not read this file.") from None
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from selearn.data.reading.workbook import open_workbook

        return open_workbook(path, options, expected)
    if start.startswith(b"PAR1\x15"):
        from selearn.data.reading.parquet import open_parquet

        return open_parquet(path)
    if start.startswith((b"\x1f\x8b", b"BZh91", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")):
        raise InputError("This file is compressed. Unpack it first.")
    encoding = options.encoding or _encoding(start)
    if _ARFF.search(start[:_ARFF_BYTES].decode(encoding, errors="replace")):
        from selearn.data.reading.weka import open_arff

        return open_arff(path, encoding)
    return open_delimited(path, encoding, options, expected)


def _encoding(start: bytes) -> str:
    found = chardet.detect(start, max_bytes=_START_BYTES, include_encodings=_ENCODINGS, compat_names=False)
    return _ENCODINGS[found["encoding"] or "utf-8"]
