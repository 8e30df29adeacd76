"""Streaming a file of new rows, encoded as a model's schema says."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from selearn.data.cells import MISSING_NUMBERS, distinct
from selearn.data.reading.file_columns import FileColumn, file_column
from selearn.data.reading.formats import opened
from selearn.data.reading.layout import Expected
from selearn.data.reading.numbers import NumberReader, check_fractions
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import Conventions, counted, error_notes, examples
from selearn.data.reading.source import Source, is_position
from selearn.data.reading.stray_rows import with_stray_rows
from selearn.data.schema import MISSING, Column, Schema
from selearn.data.stored_values import restored
from selearn.data.time_columns import TimeEncoder
from selearn.errors import InputError, option, suggest


class NewRows:
    """Iterate to get float64 (rows, columns) batches. `notes` is complete afterwards."""

    def __init__(self, data: Any, schema: Schema, conventions: Conventions, options: ReadOptions) -> None:
        """`data` is a path or a data frame."""
        self._data, self._schema, self._conventions = data, schema, conventions
        # Markers given now come on top of those that training went by.
        trained, added = conventions.missing, options.missing or ()
        self._options = replace(options, missing=[*(MISSING_NUMBERS if trained is None else trained), *added])
        self._columns = [file_column(column, conventions, added) for column in schema.columns]
        self._times = {
            column.name: TimeEncoder(column, column.gaps, options.day_first, options.earliest_year)
            for column in self._columns
            if column.time
        }
        self._unseen: dict[str, tuple[int, str]] = {}  # by column: how many cells, and the first
        self._empty: set[int] | None = None  # the columns without a value so far
        self._new_gaps: Counter[int] = Counter()  # by column that had none in training: how many
        self._lost: dict[int, str] = {}  # by column: a warning that its gaps may have been a category
        self._fractions: set[str] = set()  # where an old model that takes 57 for 57% may have been given 0.57
        self._markers: dict[str, set[str]] = {column.name: set() for column in self._columns}  # of gaps
        self._stray: Counter[str] = Counter()  # by reason: how many rows were set aside
        self._batch_rows = np.empty(0, np.intp)  # where the current batch's rows are in the table
        self.set_aside: list[int] = []  # positions in the table, from 0
        self.rows_read = 0  # without those
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[np.ndarray]:
        return (rows for rows, _ in self.with_columns(()))

    def with_columns(
        self, needed: Sequence[str], optional: Sequence[str | None] = ()
    ) -> Iterator[tuple[np.ndarray, list[Any]]]:
        """Each batch, with these further columns as they are stored. None stands for one that is absent."""
        with self._opened() as source:
            positions, numbers, legacy = self._positions(source), None, self._schema.legacy
            further = [self._further(source, name, True) for name in needed]
            further += [None if name is None else self._further(source, name, False) for name in optional]
            used = [*positions, *(position for position in further if position is not None)]
            for batch in self._batches(source, positions, used):
                numbers = numbers or NumberReader(
                    batch, source.separator, self._options, self._conventions.decimal, legacy
                )
                encoded = np.empty((len(positions), len(batch[0])))
                for into, column, position in zip(encoded, self._columns, positions, strict=True):
                    into[:] = self._encoded(batch[position], column, numbers)
                    if source.hides_percentages:
                        _check_no_hidden_percentages(into, column)
                empty = self._schema.empty_columns(encoded.T)
                self._empty = empty if self._empty is None else self._empty & empty
                self._count_gaps(encoded.T)
                self.rows_read += len(batch[0])
                yield encoded.T, [None if position is None else batch[position] for position in further]
        self.notes = [f"Set aside {counted(rows, 'row')}: {reason}." for reason, rows in self._stray.items()]
        self.notes += source.notes + error_notes(self._markers)
        self.notes += [
            f"{name!r} has a value that training did not show in {counted(count, 'row')}, such as {first!r}."
            for name, (count, first) in self._unseen.items()
        ]
        self.notes += [warning for encoder in self._times.values() for warning in encoder.warnings.values()]
        self.notes += [
            f"{name!r} seems to hold fractions, but this model from 0.1.0 reads 57% as 57. Fit it again."
            for name in sorted(self._fractions)
        ]
        if empty := {i for i in self._empty or () if self._schema.names[i] not in self._unseen}:
            self.notes.append(self._schema.empty_warning(empty))
        self.notes += self._lost.values()
        for i in sorted(self._new_gaps.keys() - empty - self._lost.keys()):
            name, rows = self._schema.names[i], counted(self._new_gaps[i], "row")
            self.notes.append(f"{name!r} is missing in {rows}, but had no missing values in training.")

    def _count_gaps(self, rows: np.ndarray) -> None:
        for i, (column, cells) in enumerate(zip(self._columns, rows.T, strict=True)):
            if not (column.had_gaps or column.legacy or (column.levels and column.name in self._unseen)):
                is_gap = np.isnan(cells) if column.categories is None else cells == MISSING
                if count := int(np.count_nonzero(is_gap)):
                    self._new_gaps[i] += count
        if not isinstance(self._data, str | PathLike):
            self._lost = self._schema.lost_category_warnings(rows)

    def _batches(self, source: Source, positions: list[int], used: list[int]) -> Iterator[list[pa.Array]]:
        """The source's batches, without the rows that training would set aside as no data."""
        start = 0
        for batch, stray in with_stray_rows(source, dict(zip(positions, self._columns, strict=True))):
            is_data = np.ones(len(batch[0]), bool)
            for reason, rows in stray.items():
                is_data[rows] = False
                self._stray[reason] += len(rows)
            self.set_aside += (start + np.flatnonzero(~is_data)).tolist()
            self._batch_rows, start = start + np.flatnonzero(is_data), start + len(is_data)
            if source.uncomputed:
                source.check_computed(used, set(self._batch_rows.tolist()))
            if is_data.any():
                yield [cells.filter(is_data) for cells in batch] if stray else batch

    def _opened(self) -> AbstractContextManager[Source]:
        if not isinstance(self._data, str | PathLike):
            from selearn.data.reading.frames import open_frame

            return nullcontext(open_frame(self._data))
        names, header = self._schema.names, self._conventions.header
        telling = [name for name in names if not is_position(name)] or names * header
        expected = Expected(telling, header, alone=len(names) == 1, legacy=self._schema.legacy)
        return opened(Path(self._data), self._options, expected, self._conventions.guesses)

    def _layout(self, source: Source) -> list[str]:
        """The names of the columns of a file without a header."""
        trained = self._conventions.columns or self._schema.names
        without_target = [name for name in trained if name != self._conventions.target]
        for layout in (trained, without_target, self._schema.names):
            if len(layout) == len(source.names):
                return layout
        raise InputError(
            f"The file has no header and {counted(len(source.names), 'column')}. It needs the "
            f"{len(trained)} of the training file, with or without the target."
        )

    def _further(self, source: Source, name: str, is_needed: bool) -> int | None:
        names = source.names if source.header else self._layout(source)
        position = source.named(name) if source.header else names.index(name) if name in names else None
        if position is None and is_position(name) and 1 <= int(name) <= len(names):
            return int(name) - 1
        if position is None and is_needed:
            raise InputError(f"There is no column {name!r}. {suggest(name, names)}")
        return position

    def _positions(self, source: Source) -> list[int]:
        """Where the file has each of the model's columns."""
        names = self._schema.names
        if not source.header:
            place = {name: position for position, name in enumerate(self._layout(source))}
            return [place[name] for name in names]
        found = [source.named(name) for name in names]
        exact = {position for name, position in zip(names, found, strict=True) if name in source.names}
        absent = [
            name
            for name, position in zip(names, found, strict=True)
            if position is None or (position in exact and source.names[position] != name)
        ]
        if twice := source.repeated.intersection(absent):
            raise InputError(f"Several columns are named {min(twice)!r}. Rename all but the model's.")
        if absent:
            raise InputError(
                f"The model needs {counted(len(absent), 'column')} that the file lacks: "
                f"{examples(absent, 10)}. {suggest(absent[0], source.names).replace('Choose from', 'It has')}"
                + (
                    f" If the file has no header, pass {option('header', False)}."
                    if len(absent) == len(names)
                    else ""
                )
            )
        return [position for position in found if position is not None]

    def _encoded(self, cells: pa.Array, column: FileColumn, reader: NumberReader) -> np.ndarray:
        if column.categories is not None:
            return self._codes(cells, column)
        if column.levels is not None:
            codes = self._codes(cells, column.unordered)
            return np.where((codes > 0) & (codes <= len(column.levels)), codes - 1, np.nan)
        return self._times[column.name].encode(cells) if column.time else self._numbers(cells, column, reader)

    def _numbers(self, cells: pa.Array, column: FileColumn, reader: NumberReader) -> np.ndarray:
        numbers = reader.read(cells, column.name, column.unit)
        if word := next((word for word in numbers.words if word not in column.gaps), None):
            texts, codes = distinct(cells)
            row = int(self._batch_rows[np.argmax(codes == texts.index(word))]) + 1
            raise InputError(
                f"Row {row:,} has {word[:40]!r} in {column.name!r}, which the model reads as numbers. "
                f"Mend the cell, or name the text with {option('missing')}."
                + (
                    f" If it is a header, pass {option('skip_rows', 1)}."
                    if row == 1 and not self._conventions.header
                    else ""
                )
            )
        self._markers[column.name].update(numbers.markers)
        bare = numbers.values[numbers.bare_rows] if numbers.unit else numbers.values
        if column.largest_percentage is not None:
            check_fractions(bare, column.largest_percentage, column.name)
        elif column.legacy and column.unit == "%" and 0 < np.fmax.reduce(np.abs(bare), initial=0) <= 1:
            self._fractions.add(column.name)
        return restored(numbers.values) if column.float32 else numbers.values

    def _codes(self, cells: pa.Array, column: Column) -> np.ndarray:
        texts, codes = distinct(cells)
        meanings = list(map(column.code, texts))
        encoded = np.array(meanings)[codes]
        self._markers[column.name].update(
            text for text, code in zip(texts, meanings, strict=True) if code == MISSING
        )
        if column.unseen in meanings and column.categories:
            count, first = self._unseen.get(column.name, (0, texts[meanings.index(column.unseen)][:40]))
            self._unseen[column.name] = (count + int(np.sum(encoded == column.unseen)), first)
        return encoded


def _check_no_hidden_percentages(values: np.ndarray, column: FileColumn) -> None:
    """A model that knows 57 would take a sheet's 57% for 0.57."""
    if column.kind == "number" and column.unit != "%" and not column.legacy:
        sizes = np.abs(values[np.isfinite(values)])
        if len(sizes) and sizes.max() <= 1 and np.any(sizes % 1):
            raise InputError(
                f"{column.name!r} has only numbers from -1 to 1, unlike in training. They may be "
                "percentages, which cannot be told in an xls or xlsb file. Save the workbook as xlsx."
            )
