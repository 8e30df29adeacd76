"""A labelled table to test on, encoded by the training table's schema, which it therefore cannot change."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from selearn.data.copies import find_copies
from selearn.data.read_options import ReadOptions
from selearn.data.reading.features import read_categories
from selearn.data.reading.new_rows import NewRows
from selearn.data.reading.results import Conventions
from selearn.data.reading.roles import ColumnToRead, read_weights
from selearn.data.schema import MISSING, Schema, class_column, reading
from selearn.data.table import Table
from selearn.data.text import counted, examples
from selearn.data.values.numbers import NumberReader
from selearn.data.values.stored import distinct
from selearn.errors import InputError, option
from selearn.limits import MAX_CLASSES, check_limit


class HeldOut(NamedTuple):
    table: Table  # a label past the schema's classes is one that training never showed
    classes: tuple[Any, ...]
    positions: np.ndarray  # of these rows among the file's, from 0
    notes: list[str]


class LabelledRows(NamedTuple):
    cells: np.ndarray  # float64 (rows, columns), encoded by the schema
    labels: np.ndarray  # objects: the schema's classes, and any others as they are written
    weights: np.ndarray | None
    positions: np.ndarray  # of these rows among the table's, from 0
    notes: list[str]


def read_held_out(
    data: Any, schema: Schema, conventions: Conventions, options: ReadOptions, train: Table | None = None
) -> HeldOut:
    """`data` is a path or a data frame. Given the training rows, the notes count the copies of those."""
    rows = read_test_rows(data, schema, conventions, options)
    labels, classes = label_positions(rows.labels, schema.classes)
    check_limit(f"Classes in {conventions.target!r}", len(classes), MAX_CLASSES, "Is this a class column?")
    table = Table(schema, rows.cells.T, labels, weights=rows.weights)
    notes, n_known = list(rows.notes), len(schema.classes)
    if new := [str(label) for label in classes[n_known:]]:
        count = int(np.sum(labels >= n_known))
        notes.append(
            f"Training never showed the class{'es' * (len(new) > 1)} {examples(new, 10)}, "
            f"so {counted(count, 'row')} count{'s as an error' if count == 1 else ' as errors'}."
        )
    if train is not None and (count := _count_copied(table, train, classes)):
        notes.append(f"{count:,} of {len(table):,} rows are copies of training rows, which lowers the error.")
    return HeldOut(table, classes, np.asarray(rows.positions), notes)


def read_test_rows(data: Any, schema: Schema, conventions: Conventions, options: ReadOptions) -> LabelledRows:
    """`data` is a path or a data frame. Rows without a label are set aside.

    The labels are in `options.clean_target` if the table has that column, and else in `conventions.target`.
    Rows have weights if the table has the column `options.weight`.
    """
    if conventions.target is None:
        raise InputError(f"The model does not know its class column. Name it with {option('target')}.")
    clean, weight = (column_name(column, conventions) for column in (options.clean_target, options.weight))
    new_rows = NewRows(data, schema, conventions, options)
    batches = list(new_rows.with_columns([conventions.target], optional=[clean, weight]))
    if not batches:
        raise InputError("The table to test on has no rows.")
    noisy, true, weighed = (
        None if parts[0] is None else pa.chunked_array(parts)
        for parts in zip(*(columns for _, columns in batches), strict=True)
    )
    labels = _labels(noisy if true is None else true, schema.classes, conventions, options)
    label_column = conventions.target if true is None else clean
    kept = np.flatnonzero(np.not_equal(labels, np.array(None)))
    if not len(kept):
        raise InputError(f"No row to test on has a value in {label_column!r}.")
    notes, weights = new_rows.notes, None
    if clean is not None and true is None:
        notes.append(f"There is no column {clean!r}, so {conventions.target!r} is taken as the truth.")
    if weight is not None and weighed is None:
        notes.append(f"There is no column {weight!r}, so every row counts once.")
    if unlabelled := len(labels) - len(kept):
        notes.append(
            f"Set aside {counted(unlabelled, 'row')} without a {'' if true is None else 'clean '}label."
        )
    if weighed is not None:
        weighed = weighed.take(kept)
        reader = NumberReader([weighed], None, options.decimal, options.missing, usual=conventions.decimal)
        weights = read_weights(ColumnToRead(weighed, str(weight), reader, options))
    positions = np.delete(np.arange(len(labels) + len(new_rows.set_aside)), new_rows.set_aside)
    return LabelledRows(
        np.concatenate([rows for rows, _ in batches])[kept], labels[kept], weights, positions[kept], notes
    )


def column_name(column: str | int | None, conventions: Conventions) -> str | None:
    """A position is one in the training file."""
    if isinstance(column, int) and 1 <= column <= len(conventions.columns):
        return conventions.columns[column - 1]
    return None if column is None else str(column)


def _labels(
    cells: pa.ChunkedArray, classes: tuple[Any, ...], conventions: Conventions, options: ReadOptions
) -> np.ndarray:
    column = class_column(classes, conventions.notation()).for_reader(options.missing or ())
    texts, codes = distinct(cells)
    merged = read_categories(cells, options).merged  # so that a new class has one spelling
    as_trained = str if isinstance(classes[0], str) else reading

    def label(text: str) -> Any:
        code = column.new_code(text)
        if code == column.unseen:
            return as_trained(merged.get(text, text))
        return None if code == MISSING else classes[code - 1]

    return np.array(list(map(label, texts)), dtype=object)[codes]


def label_positions(labels: Any, classes: tuple[Any, ...]) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Each label's position among `classes`, and those classes with any new ones after them."""
    position = {value: at for at, value in enumerate(classes)}
    found = [position.setdefault(label, len(position)) for label in np.asarray(labels, dtype=object).tolist()]
    return np.array(found, dtype=np.int32), tuple(position)


def _count_copied(test: Table, train: Table, classes: tuple[Any, ...]) -> int:
    columns = [np.concatenate(pair) for pair in zip(train.columns, test.columns, strict=True)]
    both = Table(replace(train.schema, classes=classes), columns, np.concatenate([train.labels, test.labels]))
    copies = find_copies(both)
    return 0 if copies is None else int(np.isin(copies[len(train) :], copies[: len(train)]).sum())
