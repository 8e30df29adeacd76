"""Opening a file by what it holds, whatever its name says."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selearn.data.reading.delimited import open_delimited
from selearn.data.reading.layout import Expected
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.source import Source
from selearn.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of trust
_ARFF = re.compile(r"^[\ufeff \t]*@relation\b", re.IGNORECASE | re.MULTILINE)
_BLOCK_BYTES = 2**18


@contextmanager
def opened(path: Path, options: ReadOptions, expected: Expected) -> Iterator[Source]:
    """Yield the file's table. Any InputError of the block is given the file's name."""
    if not path.is_file():
        raise InputError(f"{path}: {'this is not a file' if path.exists() else 'there is no such file'}.")
    try:
        yield _open(path, options, expected)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError as error:
        encoding = getattr(error, "encoding", options.encoding)
        raise InputError(
            f"{path}: The text is not all {encoding}. Name its encoding with --encoding."
        ) from None


def _open(path: Path, options: ReadOptions, expected: Expected) -> Source:
    try:
        with path.open("rb") as stream:
            start = stream.read(_BLOCK_BYTES)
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
    encoding = options.encoding or _encoding(path)
    if _ARFF.search(start.decode(encoding, errors="replace")):
        from selearn.data.reading.weka import open_arff

        return open_arff(path, encoding)
    return open_delimited(path, encoding, options, expected)


def _encoding(path: Path) -> str:
    """Judged on the first block that is not plain ASCII, as the file may be larger than memory."""
    with path.open("rb") as stream:
        block = next(
            (part for part in iter(lambda: stream.read(_BLOCK_BYTES), b"") if not part.isascii()), b""
        )
        if not block:
            return "utf-8"
        block += stream.readline(_BLOCK_BYTES) if b"\n\0" not in block and b"\0\n" not in block else b""
    from charset_normalizer import from_bytes

    fits = from_bytes(block, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    for name in _ENCODINGS:
        if any(name in fit.could_be_from_charset for fit in fits):
            return name.replace("_", "-")
    raise InputError("This is not UTF-8, UTF-16 or cp1252 text. If it is a table, pass --encoding.")
