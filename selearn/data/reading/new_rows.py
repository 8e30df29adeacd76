"""Streaming a file or data frame of new rows, encoded as a model's schema says.

This finds the model's columns and gathers the notes. `ColumnEncoder` reads the values, so new rows never
change what a column means. Only two batches are held at a time.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from selearn.data.column_encoder import ColumnEncoder, NotANumberError
from selearn.data.read_options import ReadOptions
from selearn.data.reading.formats import open_frame, opened
from selearn.data.reading.layout import Expected
from selearn.data.reading.results import Conventions, error_notes
from selearn.data.reading.source import Source, is_position
from selearn.data.reading.stray_rows import with_stray_rows
from selearn.data.schema import MISSING, Column, Schema
from selearn.data.text import counted, examples
from selearn.data.values.numbers import NumberReader
from selearn.data.values.stored import distinct
from selearn.data.values.words import MISSING_NUMBERS
from selearn.errors import InputError, option, suggest


class NewRows:
    """Iterate to get float64 (rows, columns) batches. `notes` is complete afterwards."""

    def __init__(self, data: Any, schema: Schema, conventions: Conventions, options: ReadOptions) -> None:
        """`data` is a path or a data frame."""
        self._data, self._schema, self._conventions = data, schema, conventions
        # Markers given now come on top of those that training went by.
        trained, added = conventions.missing, options.missing or ()
        self._options = replace(options, missing=[*(MISSING_NUMBERS if trained is None else trained), *added])
        self._columns = [
            column.for_reader(added, options.day_first, options.earliest_year) for column in schema.columns
        ]
        self._encoders = list(map(ColumnEncoder, self._columns))
        self._empty: set[int] | None = None  # the columns without a value so far
        self._new_gaps: Counter[int] = Counter()  # by column that had none in training: how many
        self._lost: dict[int, str] = {}  # by column: a warning that its gaps may have been a category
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
        options = self._options
        with self._opened() as source:
            positions, numbers = self._positions(source), None
            further = [self._further(source, name, True) for name in needed]
            further += [None if name is None else self._further(source, name, False) for name in optional]
            used = [*positions, *(position for position in further if position is not None)]
            for batch in self._batches(source, positions, used):
                numbers = numbers or NumberReader(
                    batch, source.separator, options.decimal, options.missing, usual=self._conventions.decimal
                )
                encoded = np.empty((len(positions), len(batch[0])))
                for into, encoder, position in zip(encoded, self._encoders, positions, strict=True):
                    into[:] = self._encoded(batch[position], encoder, numbers)
                    if source.hides_percentages:
                        _check_no_hidden_percentages(into, encoder.column)
                empty = self._schema.empty_columns(encoded.T)
                self._empty = empty if self._empty is None else self._empty & empty
                self._count_gaps(encoded.T)
                self.rows_read += len(batch[0])
                yield encoded.T, [None if position is None else batch[position] for position in further]
        self.notes = [f"Set aside {counted(rows, 'row')}: {reason}." for reason, rows in self._stray.items()]
        self.notes += source.notes + self._notes_on_values()
        self.notes += [
            f"{column.name!r} had the {'day' if day_first else 'month'} first in training, "
            "but is read here in the date format that the file declares."
            for column, position in zip(self._schema.columns, positions, strict=True)
            if position in source.formatted_dates and (day_first := column.notation.day_first) is not None
        ]

    def _notes_on_values(self) -> list[str]:
        notes = error_notes({encoder.column.name: encoder.markers for encoder in self._encoders})
        notes += [
            f"{encoder.column.name!r} has a value that training did not show in "
            f"{counted(encoder.n_unseen, 'row')}, such as {encoder.first_unseen[:40]!r}."
            for encoder in self._encoders
            if encoder.n_unseen
        ]
        notes += [warning for encoder in self._encoders for warning in encoder.warnings.values()]
        if empty := {i for i in self._empty or () if not self._encoders[i].n_unseen}:
            notes.append(self._schema.empty_warning(empty))
        notes += self._lost.values()
        for i in sorted(self._new_gaps.keys() - empty - self._lost.keys()):
            name, rows = self._schema.names[i], counted(self._new_gaps[i], "row")
            notes.append(f"{name!r} is missing in {rows}, but had no missing values in training.")
        return notes

    def _count_gaps(self, rows: np.ndarray) -> None:
        for i, (column, cells) in enumerate(zip(self._columns, rows.T, strict=True)):
            if not (column.had_gaps or (column.levels and self._encoders[i].n_unseen)):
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
            return nullcontext(open_frame(self._data))
        names, header = self._schema.names, self._conventions.header
        telling = [name for name in names if not is_position(name)] or names * header
        expected = Expected(telling, header, alone=len(names) == 1)
        return opened(Path(self._data), self._options, expected)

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

    def _encoded(self, cells: pa.Array, encoder: ColumnEncoder, reader: NumberReader) -> np.ndarray:
        try:
            return encoder.encode(cells, reader)
        except NotANumberError as error:
            texts, codes = distinct(cells)
            row = int(self._batch_rows[np.argmax(codes == texts.index(error.text))]) + 1
            advice = f"Mend the cell, or name the text with {option('missing')}."
            if row == 1 and not self._conventions.header:
                advice += f" If it is a header, pass {option('skip_rows', 1)}."
            raise InputError(
                f"Row {row:,} has {error.text[:40]!r} in {error.name!r}, which the model reads as numbers. "
                + advice
            ) from None


def _check_no_hidden_percentages(values: np.ndarray, column: Column) -> None:
    """A model that knows 57 would take a sheet's 57% for 0.57."""
    if column.kind == "number" and column.unit != "%":
        sizes = np.abs(values[np.isfinite(values)])
        if len(sizes) and sizes.max() <= 1 and np.any(sizes % 1):
            raise InputError(
                f"{column.name!r} has only numbers from -1 to 1, unlike in training. They may be "
                "percentages, which cannot be told in an xls or xlsb file. Save the workbook as xlsx."
            )
