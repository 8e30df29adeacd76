"""The part that each column plays, and reading those that are no features: the classes, and per-row fields.

`READ_FIELDS` is the reader's only list of per-row fields. Finding their columns, refusing conflicts,
leaving them out of the features and passing them to the `Table` all follow from it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from selearn.data.read_options import ReadOptions
from selearn.data.reading.features import Categories, read_categories, read_feature
from selearn.data.reading.source import Source
from selearn.data.reading.stray_rows import HEADER_AGAIN, TOTALS, empty_rows, repeated_headers, totals
from selearn.data.row_fields import with_own_groups
from selearn.data.text import examples
from selearn.data.values.numbers import NumberReader
from selearn.data.values.stored import distinct
from selearn.data.values.words import looks_numeric
from selearn.data.weights import check_weights
from selearn.errors import InputError, option
from selearn.limits import MAX_CLASSES, check_limit

Roles = dict[str, set[int]]  # by option: the positions of the columns that it names

GROUPS_THE_ROWS = "it groups the rows, and those that share a value stay together in every split"
_MARKS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0"), False
)

_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_WHOLE = re.compile(r"[+-]?\d+([.,]0*)?")
_FEW_CLASSES = 20


class ColumnToRead(NamedTuple):
    cells: pa.ChunkedArray
    name: str
    reader: NumberReader
    options: ReadOptions


class RowField(NamedTuple):
    """Something that belongs to each row and that a column of the file can give, such as its weight."""

    option: str  # the field of `ReadOptions` that names the column
    field: str  # the field of `Table` that holds the values
    read: Callable[[ColumnToRead], np.ndarray]
    left_out: str | None  # why the column is no feature, or None if it stays one
    is_exclusive: bool = False  # its column may give no other field


def read_groups(column: ColumnToRead) -> np.ndarray:
    """A number from 0 for each value. A row without a value is a group of its own."""
    categories = read_categories(column.cells, column.options)
    return with_own_groups(categories.codes, len(categories.values))


def read_weights(column: ColumnToRead) -> np.ndarray:
    numbers = column.reader.read(column.cells, column.name)
    if numbers.words:
        words = examples(list(numbers.words))
        raise InputError(f"The weights in {column.name!r} must be numbers, not {words}.")
    return check_weights(numbers.values, f"Column {column.name!r}")


def read_marks(column: ColumnToRead) -> np.ndarray:
    """Whether each row is marked. An empty cell is no."""
    categories = read_categories(column.cells, column.options)
    if others := [value for value in categories.values if value.lower() not in _MARKS]:
        raise InputError(
            f"{option('trusted')}: {column.name!r} should hold yes or no, true or false, or 1 or 0, "
            f"not {examples(others)}."
        )
    return np.array([*(_MARKS[value.lower()] for value in categories.values), False])[categories.codes]


def read_times(column: ColumnToRead) -> np.ndarray:
    """Numbers that put the rows in order."""
    cells, name, reader, options = column
    feature = read_feature(cells, name, None, reader, options)
    values = feature.cells if feature.column.time else reader.read(cells, name).values
    if (is_gap := np.isnan(values)).any():
        raise InputError(
            f"{option('time')}: {name!r} has no date, time or number in {is_gap.sum():,} of its rows. "
            "Each row needs one."
        )
    return values


READ_FIELDS = (
    RowField("group", "groups", read_groups, GROUPS_THE_ROWS),
    RowField("weight", "weights", read_weights, "the rows' weights"),
    RowField("trusted", "trusted", read_marks, "marks the verified labels", is_exclusive=True),
    RowField("time", "times", read_times, None),
)


def _conflicts() -> Iterator[tuple[str, str]]:
    """The pairs of options that may not name the same column."""
    yield from [("numeric", "categorical"), ("drop", "keep"), ("drop", "target"), ("numeric", "target")]
    yield from [("clean_target", "target"), ("keep", "clean_target")]
    for field in READ_FIELDS:
        yield from [(field.option, "target"), (field.option, "clean_target")]
        if field.is_exclusive:
            yield from [(other.option, field.option) for other in READ_FIELDS if other is not field]


def find_roles(source: Source, targets: list[int], options: ReadOptions) -> Roles:
    """`targets` are the positions of the class column, or of the raters' columns."""
    named = {key: getattr(options, key) for key in ("numeric", "categorical", "drop", "keep")}
    for key in ("clean_target", *(field.option for field in READ_FIELDS)):
        named[key] = [] if (column := getattr(options, key)) is None else [column]
    roles = {key: {source.find(column, key) for column in columns} for key, columns in named.items()}
    roles["target"] = set(targets)
    asked = set().union(*roles.values())  # the user's word counts more than the file's
    for key, positions in source.roles.items():
        if key != "weight" or not roles["weight"]:
            roles[key] |= positions - asked
    for one, other in _conflicts():
        if both := roles[one] & roles[other]:
            name = source.names[min(both)]
            other = "raters" if other == "target" and options.raters else other
            raise InputError(f"Column {name!r} cannot have both {option(one)} and {option(other)}.")
    return roles


def unusable_rows(
    columns: Sequence[pa.ChunkedArray], source: Source, target: int, classes: Categories
) -> dict[str, np.ndarray]:
    """The positions of the rows to set aside, by reason."""
    codes = classes.codes
    unlabelled = np.flatnonzero(codes < 0)
    empty = empty_rows(columns, unlabelled)
    sums = totals(columns, np.setdiff1d(np.arange(len(codes)), empty, assume_unique=True)[-1:])
    headers = repeated_headers(columns, source, target)
    spelled = f" or {examples(classes.markers)} (see {option('missing')})" if classes.markers else ""
    reasons = {
        "empty": empty,
        HEADER_AGAIN: headers,
        TOTALS: sums,
        f"{source.names[target]!r} is empty{spelled}": np.setdiff1d(
            unlabelled, np.concatenate([empty, headers, sums])
        ),
    }
    return {reason: rows for reason, rows in reasons.items() if len(rows)}


def class_labels(classes: Categories, kept: np.ndarray, name: str, *, are_classes: bool) -> np.ndarray:
    """The kept rows' labels, as they will be written back. `are_classes`: the user says so."""
    codes = classes.codes[kept]
    used = np.bincount(codes) > 0
    values = [value for value, is_used in zip(classes.values, used, strict=False) if is_used]
    measured = all(map(looks_numeric, values)) and not all(map(_WHOLE.fullmatch, values))
    if len(values) > _FEW_CLASSES and not are_classes and (measured or len(values) * 2 > len(codes)):
        raise InputError(
            f"{name!r} is not a class column: it has {len(values):,} different values in {len(codes):,} rows "
            f"({examples(values, 3)}). Choose another {option('target')}, or group its values into classes. "
            f"If they are classes, name the column with {option('categorical')} too."
        )
    check_limit(f"Classes in {name!r}", len(values), MAX_CLASSES, "Is this a class column?")
    codes = (np.cumsum(used) - 1)[codes]
    if all(map(_INTEGER.fullmatch, values)):
        return np.array([int(value) for value in values])[codes]
    if set(values) <= {"True", "False"}:
        return np.array([value == "True" for value in values])[codes]
    return np.array(values, dtype=object).take(codes)


def paired_labels(
    noisy: pa.ChunkedArray, clean: pa.ChunkedArray, clean_name: str, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray]:
    """The labels of both columns, read as one so that a class has the same spelling and type in each.

    A row without a clean label has None there.
    """
    texts = [pa.array(values, pa.string()).take(codes) for values, codes in map(distinct, (noisy, clean))]
    classes = read_categories(pa.chunked_array(texts), options)
    has_clean = classes.codes[len(noisy) :] >= 0
    if not has_clean.any():
        raise InputError(f"{option('clean_target')}: {clean_name!r} has no value in any row.")
    labels = class_labels(classes, classes.codes >= 0, clean_name, are_classes=True)
    clean_labels = np.full(len(clean), None)
    clean_labels[has_clean] = labels[len(noisy) :]
    return labels[: len(noisy)], clean_labels
