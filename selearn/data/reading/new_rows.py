"""Streaming a file of new rows, encoded as a model's schema says."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from selearn.data.reading.categories import as_trained
from selearn.data.reading.cells import MISSING_NUMBERS, distinct
from selearn.data.reading.formats import opened
from selearn.data.reading.layout import Expected
from selearn.data.reading.numbers import NumberReader
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import Conventions, counted, examples
from selearn.data.reading.source import Source, is_position
from selearn.data.schema import Column, Schema
from selearn.errors import InputError, suggest


class NewRows:
    """Iterate to get float64 (rows, columns) batches. `notes` is complete afterwards."""

    def __init__(self, path: Path, schema: Schema, conventions: Conventions, options: ReadOptions) -> None:
        self._path, self._conventions = path, conventions
        # Markers given now come on top of those that training went by.
        trained, added = conventions.missing, options.missing or ()
        self._options = replace(options, missing=[*(MISSING_NUMBERS if trained is None else trained), *added])
        self._schema = as_trained(schema, conventions, added)
        self._unseen: dict[str, tuple[int, str]] = {}  # by column: how many cells, and the first
        self.rows_read = 0
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[np.ndarray]:
        names = self._schema.names
        telling = [name for name in names if not is_position(name)] or names * self._conventions.header
        expected = Expected(telling, self._conventions.header, alone=len(names) == 1)
        with opened(self._path, self._options, expected) as source:
            positions, numbers = self._positions(source), None
            for batch in source.batches:
                if not len(batch[0]):
                    continue
                numbers = numbers or NumberReader(
                    batch, source.separator, self._options, self._conventions.decimal
                )
                encoded = np.empty((len(names), len(batch[0])))
                for into, column, position in zip(encoded, self._schema.columns, positions, strict=True):
                    if column.categories is None:
                        into[:] = self._numbers(batch[position], column, numbers)
                    else:
                        into[:] = self._codes(batch[position], column)
                self.rows_read += len(batch[0])
                yield encoded.T
        self.notes = source.notes + [
            f"{name!r} has a value that training did not show in {counted(count, 'row')}, such as {first!r}."
            for name, (count, first) in self._unseen.items()
        ]

    def _positions(self, source: Source) -> list[int]:
        """Where the file has each of the model's columns."""
        names = self._schema.names
        if not source.header:
            trained = self._conventions.columns or names
            layouts = [trained, [name for name in trained if name != self._conventions.target], names]
            for layout in layouts:
                if len(layout) == len(source.names):
                    place = {name: position for position, name in enumerate(layout)}
                    return [place[name] for name in names]
            raise InputError(
                f"The file has no header and {counted(len(source.names), 'column')}. It needs the "
                f"{len(trained)} of the training file, with or without the target."
            )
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
                + (" If the file has no header, pass --no-header." if len(absent) == len(names) else "")
            )
        return [position for position in found if position is not None]

    def _numbers(self, cells: pa.Array, column: Column, reader: NumberReader) -> np.ndarray:
        numbers = reader.read(cells, column.name, self._conventions.units.get(column.name, ""))
        known = set(self._conventions.words.get(column.name, ()))
        if word := next((word for word in numbers.words if word not in known), None):
            texts, codes = distinct(cells)
            row = self.rows_read + int(np.argmax(codes == texts.index(word))) + 1
            raise InputError(
                f"Row {row:,} has {word[:40]!r} in {column.name!r}, which the model reads as numbers. "
                "Mend the cell, or name the text with --missing."
                + (
                    " If it is a header, pass --skip-rows 1."
                    if row == 1 and not self._conventions.header
                    else ""
                )
            )
        return numbers.values

    def _codes(self, cells: pa.Array, column: Column) -> np.ndarray:
        texts, codes = distinct(cells)
        meanings = list(map(column.code, texts))
        encoded = np.array(meanings)[codes]
        if column.unseen in meanings:
            count, first = self._unseen.get(column.name, (0, texts[meanings.index(column.unseen)][:40]))
            self._unseen[column.name] = (count + int(np.sum(encoded == column.unseen)), first)
        return encoded
