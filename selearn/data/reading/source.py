"""An opened table of any format: its column names, and its rows in batches.

The names are distinct and never empty. The batches can be read once, and each of their arrays has one of
the types that `plain_cells` gives.
"""

import io
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pyarrow as pa

from selearn.data.values.words import tidy
from selearn.errors import InputError, option, suggest
from selearn.limits import MAX_COLUMNS, check_limit

BATCH_CELLS = 1_000_000


@dataclass
class Source:
    form: str
    names: list[str]  # as written; empty where a column has none
    # One array per column: text, or numbers or times where the format stores them as such.
    batches: Iterator[list[pa.Array]]
    header: bool = True
    categorical: frozenset[int] = frozenset()  # columns that the format declares so
    index: frozenset[int] = frozenset()  # columns that the format declares to be row names
    float32: frozenset[int] = frozenset()  # columns that are stored so, although they arrive as float64
    formatted_dates: frozenset[int] = frozenset()  # columns that were read in a date format of their own
    declares_values: bool = False  # the categorical columns' spellings are all meant
    roles: Mapping[str, set[int]] = field(default_factory=dict)  # by option: columns that the file gives it
    hides_percentages: bool = False  # 57% arrives as 0.57, with no sign of how it was shown
    separator: str | None = None  # of delimited text
    sheet: str | None = None  # of a workbook
    is_compressed: bool = False
    declared_rows: int = 0  # where the format says so before they are read
    notes: list[str] = field(default_factory=list)  # complete once the batches are used up
    levels: dict[int, list[str]] = field(default_factory=dict)  # of ordered categories; complete likewise
    weights: dict[int, float] = field(default_factory=dict)  # by row, where declared; complete likewise
    # By column: the rows of formulas without results.
    uncomputed: dict[int, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_limit("Columns", len(self.names), MAX_COLUMNS)
        written = [tidy(name) for name in self.names]
        if self.header and written[:1] == [""]:  # as R and pandas write row names
            self.index |= {0}
        self.written_names = written
        self.repeated = {name for name, count in Counter(written).items() if name and count > 1}
        taken, self.names = set(written), []
        for position, name in enumerate(written, 1):
            if not name or name in self.repeated:
                name = f"{name}_{position}" if name else f"column{position}"
                while name in taken:
                    name += "_"
                taken.add(name)
            self.names.append(name)
        self.notes += [
            f"Several columns are named {name!r}, so each has its position added."
            for name in sorted(self.repeated)
        ]
        self._exact = {name: position for position, name in enumerate(self.names)}
        self._loose: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._loose.setdefault(loosely(name), []).append(position)

    def check_computed(self, positions: Iterable[int], rows: Container[int]) -> None:
        for position in positions:
            if any(row in rows for row in self.uncomputed.get(position, ())):
                raise InputError(
                    f"Column {self.names[position]!r} has formulas whose results are not stored in the file. "
                    "Open it in a spreadsheet program, recalculate and save it."
                )

    def named(self, name: str) -> int | None:
        """The column with this name or, failing that, the only one with it in another spelling."""
        if name in self._exact:
            return self._exact[name]
        alike = self._loose.get(loosely(name), [])
        return alike[0] if len(alike) == 1 else None

    def find(self, column: str | int, key: str) -> int:
        """The column that a user gave by name, or by position from 1, for the option `key`."""
        if isinstance(column, str) and (position := self.named(column)) is not None:
            return position
        if is_position(column):
            if not 1 <= int(column) <= len(self.names):
                raise InputError(
                    f"{option(key)}: got position {column}, but there are {len(self.names)} columns."
                )
            return int(column) - 1
        if not self.header:
            raise InputError(
                f"{option(key)}: there is no column {column!r}, as the first row looks like data, not a "
                f"header. Give a position from 1 to {len(self.names)}, or pass {option('header', True)}."
            )
        raise InputError(f"{option(key)}: there is no column {column!r}. {suggest(column, self.names)}")


class TextFile(NamedTuple):
    path: Path
    compression: str | None  # as Arrow names it
    encoding: str

    def binary(self) -> pa.NativeFile:
        return pa.input_stream(pa.OSFile(str(self.path)), compression=self.compression)

    def text(self) -> TextIO:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(self.binary(), encoding)


def is_position(column: str | int) -> bool:
    return isinstance(column, int) or (column.isdecimal() and len(column) < 10)


def loosely(name: str) -> str:
    return tidy(name).casefold().replace("_", " ")


def text_batches(rows: Iterable[Sequence[str]], width: int) -> Iterator[list[pa.Array]]:
    rows = iter(rows)
    while batch := list(islice(rows, BATCH_CELLS // width)):
        yield [pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)]
