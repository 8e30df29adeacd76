"""Weka's ARFF, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import arff
import pyarrow as pa

from selearn.data.reading.source import BATCH_CELLS, Source
from selearn.errors import InputError
from selearn.limits import MAX_WHOLE_FILE_BYTES, check_limit

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'\\])*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%|[^\s,]+""")
_NUMERIC = re.compile(r"(integer|real|numeric)\b", re.IGNORECASE)
_WEIGHT = re.compile(r",\s*\{[\d.]+\}$")
_SPARSE_REMARK = re.compile(r"\}\s*%[^}]*$")
_REASONS = {
    arff.BadDataFormat: "it does not have one value for each attribute",
    arff.BadNominalValue: "it has a value that its attribute does not declare",
    arff.BadNumericalValue: "it has text for a numeric attribute",
    arff.BadAttributeType: "the attribute's type is not numeric, nominal, string or date",
    arff.BadAttributeName: "an attribute's name is used twice",
}


class _StandardLines:
    """The file, without what others accept and liac-arff does not: ranges, dates, tabs and remarks."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        self._number, self._line = 0, ""

    def __iter__(self) -> Iterator[str]:
        in_data = False
        with self._path.open(encoding="utf-8-sig" if self._encoding == "utf-8" else self._encoding) as stream:
            for number, line in enumerate(stream, 1):
                self._number, self._line = number, line.strip()
                if in_data:
                    yield _values(self._line.replace("<null>", "?"))
                else:
                    yield (declaration := _declaration(self._line))
                    in_data = declaration == "@data"

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise
        except (arff.ArffException, ValueError, IndexError) as error:
            reason = _REASONS.get(type(error), "it is not ARFF, or the file is cut")
            if _WEIGHT.search(self._line):
                reason = "it ends in a weight, and rows cannot be weighted"
            raise InputError(f"Line {self._number:,} ({self._line[:60]!r}): {reason}.") from None


def open_arff(path: Path, encoding: str) -> Source:
    check_limit("Bytes in an ARFF file", path.stat().st_size, MAX_WHOLE_FILE_BYTES, "Save it as CSV.")
    lines = _StandardLines(path, encoding)
    with lines.refusing():
        content = arff.load(iter(lines), return_type=arff.DENSE_GEN)
    names, kinds = zip(*content["attributes"], strict=True)
    nominal = frozenset(position for position, kind in enumerate(kinds) if isinstance(kind, list))
    return Source(
        "ARFF",
        list(names),
        _batches(content["data"], kinds, lines),
        categorical=nominal,
        declares_values=True,
    )


def _declaration(line: str) -> str:
    if declared := _ATTRIBUTE.match(line):
        name, kind = declared.groups()
        if kind.startswith("{"):
            kind = "{" + _values(kind[1 : kind.rfind("}")].strip()) + "}"
        elif _NUMERIC.match(kind):
            kind = "real"  # as "integer", liac-arff would cut fractions off
        elif kind.lower().startswith(("date", "string")):
            kind = "string"
        return f"@attribute {name} {kind}"
    if line.lower().startswith("@relation"):
        return "@relation table"
    return "@data" if line.lower().startswith("@data") else ""


def _values(line: str) -> str:
    """Weka also separates values by spaces, and allows a last comma or a remark after them."""
    if line.startswith("{"):
        return _SPARSE_REMARK.sub("}", line)
    if "," in line and "%" not in line and not line.endswith(","):
        return line
    return ",".join(takewhile(lambda token: token != "%", _TOKEN.findall(line)))


def _batches(
    rows: Iterator[list[Any]], kinds: tuple[Any, ...], lines: _StandardLines
) -> Iterator[list[pa.Array]]:
    types = [pa.float64() if kind == "REAL" else pa.string() for kind in kinds]
    with lines.refusing():
        while batch := list(islice(rows, BATCH_CELLS // len(kinds))):
            yield [pa.array(cells, kind) for cells, kind in zip(zip(*batch, strict=True), types, strict=True)]
