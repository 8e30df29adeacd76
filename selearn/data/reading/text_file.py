"""A file of text, which may be compressed."""

import io
from pathlib import Path
from typing import NamedTuple, TextIO

import pyarrow as pa


class TextFile(NamedTuple):
    path: Path
    compression: str | None  # as Arrow names it
    encoding: str

    def binary(self) -> pa.NativeFile:
        return pa.input_stream(pa.OSFile(str(self.path)), compression=self.compression)

    def text(self) -> TextIO:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(self.binary(), encoding)
