"""Opening a file by what it holds, whatever its name says, and opening a data frame.

Every format gives a `Source`, and no later step needs to know which format it was.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chardet

from selearn.data.read_options import ReadOptions
from selearn.data.reading.delimited import open_delimited
from selearn.data.reading.layout import Expected
from selearn.data.reading.source import Source, TextFile
from selearn.data.values.stored import as_text, frame_cells
from selearn.errors import InputError, option

# What chardet may answer, and the codec for each.
_ENCODINGS = {
    "ascii": "utf-8",
    "utf-8": "utf-8",
    "utf-8-sig": "utf-8",
    "utf-16": "utf-16",
    "cp1252": "cp1252",
}
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY&SY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}
_WORKBOOK, _PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"
# By how they start: formats that are not read, and a tool that opens each.
_UNSUPPORTED = {
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\0-\x1f]": ("a Stata file", "pandas.read_stata"),
    rb"\$FL[23]@|.{40}ASCII SPSS PORT": ("an SPSS file", "pandas.read_spss"),
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}LIB": ("a SAS file", "pandas.read_sas"),
    rb"ARROW1\0": ("a Feather file", "pandas.read_feather"),
    rb"SQLite format 3\0": ("an SQLite database", "pandas.read_sql"),
    rb"RD[AX]\d\n|X\n\0\0\0": ("an R data file", "R"),
}
_ARFF = re.compile(r"^[\ufeff \t]*@relation\b", re.IGNORECASE | re.MULTILINE)
_START_BYTES = 2**24  # what the encoding is told from, as the file may be larger than memory
_ARFF_BYTES = 2**18


@contextmanager
def opened(path: Path, options: ReadOptions, expected: Expected) -> Iterator[Source]:
    """Yield the file's table. Any InputError of the block is given the file's name."""
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: {'this is not a file' if path.exists() else 'there is no such file'}.")
    try:
        yield _open(path, options, expected)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        tried = options.encoding or "in the encoding that it starts in"
        raise InputError(
            f"{path}: The text is not all {tried}. Name its encoding with {option('encoding')}."
        ) from None
    except PermissionError:
        raise InputError(f"{path}: You may not read this file.") from None
    except OSError as error:
        if error.errno is not None:
            raise
        raise InputError(
            f"{path}: This compressed file is cut short or damaged: {error}"
        ) from None  # Arrow's


def open_frame(data: Any) -> Source:
    """A data frame, so that it is read as the Parquet file of the same table would be."""
    import pandas as pd

    from selearn.data.encoding import as_table
    from selearn.data.frame_columns import holds_float32

    frame = pd.DataFrame(as_table(data))
    source = Source("data frame", list(map(str, frame.columns)), iter(()))
    batch = []
    for position, (name, series) in enumerate(frame.items()):
        if series.dtype.kind == "c":
            raise InputError(f"Complex data not supported: column {name!r}.")
        batch.append(frame_cells(series.array))
        if holds_float32(series.dtype):
            source.float32 |= {position}
        if isinstance(series.dtype, pd.CategoricalDtype):
            source.categorical |= {position}
            if series.cat.ordered:
                source.levels[position] = as_text(frame_cells(series.cat.categories.array)).to_pylist()
    source.batches = iter([batch])
    return source


def _open(path: Path, options: ReadOptions, expected: Expected) -> Source:
    start = _PARQUET
    if path.is_file():
        with path.open("rb") as stream:
            start = stream.read(_START_BYTES)
    if start.startswith(_WORKBOOK):
        from selearn.data.reading.workbook import open_workbook

        return open_workbook(path, options, expected)
    if start.startswith(_PARQUET):
        from selearn.data.reading.parquet import open_parquet

        return open_parquet(path)
    compression = next((name for mark, name in _COMPRESSIONS.items() if re.match(mark, start)), None)
    if compression:
        with TextFile(path, compression, "").binary() as unpacked:
            start = unpacked.read(_START_BYTES)
    _check_supported(start)
    file = TextFile(path, compression, options.encoding or encoding_of(start))
    if _ARFF.search(start[:_ARFF_BYTES].decode(file.encoding, errors="replace")):
        from selearn.data.reading.arff import open_arff

        return open_arff(file)
    return open_delimited(file, options, expected)


def _check_supported(start: bytes) -> None:
    if start.startswith((b"\xfd7zXZ", b"7z\xbc\xaf", _PARQUET, *_WORKBOOK)) or (
        start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]
    ):
        raise InputError(
            "Of compressed files, only text in gzip, bzip2 or Zstandard is read. Unpack it first."
        )
    for mark, (what, tool) in _UNSUPPORTED.items():
        if re.match(mark, start, re.DOTALL):
            raise InputError(
                f"This is {what}, which is not supported. Open it with {tool}, and save it as CSV."
            )


def encoding_of(start: bytes) -> str:
    """The codec for text that starts with these bytes."""
    found = chardet.detect(start, max_bytes=_START_BYTES, include_encodings=_ENCODINGS, compat_names=False)
    return _ENCODINGS[found["encoding"] or "utf-8"]
