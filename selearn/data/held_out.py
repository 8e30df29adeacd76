"""A labelled table to test on, encoded by the training table's schema, which it therefore cannot change."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selearn.data.copies import find_copies
from selearn.data.read_options import ReadOptions
from selearn.data.reading import Conventions
from selearn.data.reading.labelled_rows import read_test_rows
from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.data.text import counted, examples
from selearn.limits import MAX_CLASSES, check_limit


class HeldOut(NamedTuple):
    table: Table  # a label past the schema's classes is one that training never showed
    classes: tuple[Any, ...]
    positions: np.ndarray  # of these rows among the file's, from 0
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
