"""A user's table as its file holds it, with every row and column: to show, recognise and write again."""

import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.csv_writer import csv_lines, quoted_cells, text_cells
from selearn.data.read_options import ReadOptions
from selearn.data.reading.answers import NAMES_ITEMS, answer_columns, expected_columns, read_answers
from selearn.data.reading.formats import open_frame, opened
from selearn.data.reading.source import Source, loosely
from selearn.data.row_keys import mixed
from selearn.data.text import spreadsheet_safe
from selearn.data.values.stored import as_text, distinct
from selearn.data.values.words import MISSING_NUMBERS

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet")

_PRIME = 2**31 - 1
_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?$"
_BLOCK_ROWS = 50_000


class TableDigest(NamedTuple):
    """Of the rows' digests d_i, modulo a prime. If only row i changes, the sums change by d and by i d."""

    n_rows: int
    total: int  # the sum of d_i
    moment: int  # the sum of i d_i

    @classmethod
    def of(cls, digests: np.ndarray) -> "TableDigest":
        moments = digests * np.arange(1, len(digests) + 1) % _PRIME
        return cls(len(digests), int(digests.sum() % _PRIME), int(moments.sum() % _PRIME))

    def changed_row(self, other: "TableDigest") -> int | None:
        """The row, from 1, if that is the only difference between the two tables."""
        if self.n_rows != other.n_rows or self.total == other.total:
            return None
        row = (self.moment - other.moment) * pow(self.total - other.total, -1, _PRIME) % _PRIME
        return row if 1 <= row <= self.n_rows else None


@dataclass(frozen=True)
class WholeTable:
    names: list[str]
    columns: list[pa.Array]  # text, or numbers or times where the format stores them as such
    targets: list[int]  # the class column, or those of the raters
    header: list[str] | None  # as written
    separator: str | None  # if the file is delimited text

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def target(self) -> int:
        return min(self.targets)

    def texts(self, column: int, positions: np.ndarray) -> list[str]:
        return as_text(self.columns[column].take(positions)).fill_null("").to_pylist()

    def digests(self) -> np.ndarray:
        """A number for each row, which stays if the table is saved again or in another format."""
        keys = np.zeros(len(self), np.uint64)
        for cells in (self.columns[self.target], *self.columns):
            keys = mixed(keys, _meanings(cells))
        return (keys % np.uint64(_PRIME)).astype(np.int64)

    def relabelled(self, positions: np.ndarray, labels: Sequence[str]) -> "WholeTable":
        """With these texts in the target column, which keeps its type if they suit it."""
        old = self.columns[self.target]
        texts = np.array(as_text(old).to_pylist(), object)
        texts[positions] = labels
        new = pa.array(texts, pa.string())
        if pa.types.is_integer(old.type) or pa.types.is_floating(old.type):
            new = new.cast(pa.int64() if pa.types.is_integer(old.type) else old.type)
        return replace(self, columns=[*self.columns[: self.target], new, *self.columns[self.target + 1 :]])

    def with_column(self, name: str, cells: pa.Array) -> "WholeTable":
        """The name gets a number if it is taken."""
        taken = set(map(loosely, self.names))
        numbered = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
        name = next(each for each in numbered if loosely(each) not in taken)
        header = None if self.header is None else [*self.header, name]
        return replace(self, names=[*self.names, name], columns=[*self.columns, cells], header=header)

    def write(self, stream: BinaryIO, suffix: str) -> None:
        if suffix == ".parquet":
            import pyarrow.parquet as pq

            pq.write_table(pa.table(self.columns, self.names), stream)
        elif suffix == ".xlsx":
            from selearn.data.workbook_writer import write_workbook

            write_workbook(stream, self.header, self.columns)
        else:
            self._write_text(stream, separator_for(suffix, self.separator))

    def _write_text(self, stream: BinaryIO, separator: str) -> None:
        # Cells that came from delimited text go back as they were, and so do nothing new in a spreadsheet.
        spell = text_cells if self.separator is None else quoted_cells
        if self.header is not None:
            stream.write(csv_lines([spell([name]) for name in self.header], separator))
        for start in range(0, len(self), _BLOCK_ROWS):
            columns = []
            for cells in (each.slice(start, _BLOCK_ROWS) for each in self.columns):
                if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
                    columns.append(
                        pc.if_else(pc.is_null(cells, nan_is_null=True), "", cells.cast(pa.string()))
                    )
                else:
                    columns.append(spell(as_text(cells).fill_null("").to_pylist()))
            stream.write(csv_lines(columns, separator))

    def spelling(self, label: object) -> str:
        """Of a class that the file does not have yet."""
        return str(label) if self.separator is None else spreadsheet_safe(str(label))


def open_table(data: Any, target: str | int | None, options: ReadOptions) -> AbstractContextManager[Source]:
    """A file or a data frame, with its rows numbered as `read_table` and `read_frame` number them."""
    if not isinstance(data, str | PathLike):
        return nullcontext(open_frame(data))
    return opened(Path(data), options, expected_columns(target, options))


def read_whole_table(data: Any, target: str | int | None, options: ReadOptions) -> WholeTable:
    with open_table(data, target, options) as source:
        targets = answer_columns(source, target, options)
        if options.item is not None:
            return _table_of_items(source, targets, options)
        columns = [pa.concat_arrays(parts) for parts in zip(*source.batches, strict=True)]
        header = source.written_names if source.header else None
        return WholeTable(source.names, columns, targets, header, source.separator)


def _table_of_items(source: Source, targets: list[int], options: ReadOptions) -> WholeTable:
    """Of a table with a line for each answer: the columns that describe an item, and its votes as text."""
    answers = read_answers(source, targets, options)
    of_answers = {*targets, *(at for at, why in answers.left_out.items() if why != NAMES_ITEMS)}
    kept = [position for position in range(len(source.names)) if position not in of_answers]
    names, columns = [source.names[at] for at in kept], [answers.columns[at].combine_chunks() for at in kept]
    header = [source.written_names[at] for at in kept] if source.header else None
    items = WholeTable(names, columns, [len(kept)], header, source.separator)
    votes = answers.votes(answers.texts.to_numpy()).texts()
    return items.with_column("votes", pa.array(map(items.spelling, votes), pa.string()))


def separator_for(suffix: str, usual: str | None) -> str:
    """That of the file which is written again, so that its decimal marks keep their meaning."""
    if suffix == ".tsv":
        return "\t"
    return usual if usual in (",", ";", "\t") else ","


def _meanings(cells: pa.Array) -> np.ndarray:
    """Numbers to the digits that any program keeps, NaN for gaps, and a checksum of any other text."""
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        numbers, words = cells.cast(pa.float64(), safe=False), pa.nulls(len(cells), pa.string())
    else:
        texts = pc.utf8_trim_whitespace(as_text(cells))
        is_number = pc.match_substring_regex(texts, _NUMBER)
        numbers = pc.replace_substring(pc.if_else(is_number, texts, None), ",", ".").cast(pa.float64())
        words = pc.if_else(is_number, None, texts)
    values = numbers.to_numpy(zero_copy_only=False)
    with np.errstate(over="ignore"):  # whole numbers may be ids, of which every digit counts
        values = np.where(values == np.floor(values), values, values.astype(np.float32))
    spellings, codes = distinct(words)
    checksums = [
        np.nan if text in MISSING_NUMBERS else zlib.crc32(text.casefold().encode()) for text in spellings
    ]
    return np.where(np.isnan(values), np.array(checksums)[codes], values)
