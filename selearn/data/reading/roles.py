"""The part that each column plays: the options that name columns, and the columns that are no features."""

import numpy as np
import pyarrow as pa

from selearn.data.frame_columns import learn_column
from selearn.data.reading.categories import read_categories
from selearn.data.reading.features import read_feature
from selearn.data.reading.numbers import NumberReader
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import examples
from selearn.data.reading.source import Source
from selearn.data.weights import check_weights
from selearn.errors import InputError, option

Roles = dict[str, set[int]]  # by option: the positions of the columns that it names

_CONFLICTS = [
    ("numeric", "categorical"),
    ("drop", "keep"),
    *((key, "target") for key in ("drop", "numeric", "group", "weight", "time", "clean_target")),
    *((key, "clean_target") for key in ("keep", "group", "weight", "time")),
    *((key, "trusted") for key in ("target", "group", "weight", "time", "clean_target")),
]
_MARKS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0"), False
)


def find_roles(source: Source, target: str | int, options: ReadOptions) -> Roles:
    named = {key: getattr(options, key) for key in ("numeric", "categorical", "drop", "keep")}
    for key in ("group", "weight", "time", "clean_target", "trusted"):
        named[key] = [] if (column := getattr(options, key)) is None else [column]
    roles = {
        key: {source.find(column, key) for column in columns}
        for key, columns in {"target": [target], **named}.items()
    }
    asked = set().union(*roles.values())  # the user's word counts more than the file's
    for key, positions in source.roles.items():
        if key != "weight" or not roles["weight"]:
            roles[key] |= positions - asked
    for one, other in _CONFLICTS:
        if both := roles[one] & roles[other]:
            name = source.names[min(both)]
            raise InputError(f"Column {name!r} cannot have both {option(one)} and {option(other)}.")
    return roles


def read_groups(cells: pa.ChunkedArray, options: ReadOptions) -> np.ndarray:
    """A number from 0 for each value. A row without a value is a group of its own."""
    categories = read_categories(cells, options)
    is_gap = categories.codes < 0
    return np.where(is_gap, len(categories.values) + np.cumsum(is_gap) - 1, categories.codes)


def read_weights(cells: pa.ChunkedArray, name: str, reader: NumberReader) -> np.ndarray:
    numbers = reader.read(cells, name)
    if numbers.words:
        raise InputError(f"The weights in {name!r} must be numbers, not {examples(list(numbers.words))}.")
    return check_weights(numbers.values, f"Column {name!r}")


def read_marks(cells: pa.ChunkedArray, name: str, options: ReadOptions) -> np.ndarray:
    """Whether each row is marked. An empty cell is no."""
    categories = read_categories(cells, options)
    if others := [value for value in categories.values if value.lower() not in _MARKS]:
        raise InputError(
            f"{option('trusted')}: {name!r} should hold yes or no, true or false, or 1 or 0, not "
            f"{examples(others)}."
        )
    return np.array([*(_MARKS[value.lower()] for value in categories.values), False])[categories.codes]


def read_times(cells: pa.ChunkedArray, name: str, reader: NumberReader, options: ReadOptions) -> np.ndarray:
    """Numbers that put the rows in order."""
    feature = read_feature(cells, name, None, reader, options)
    values = learn_column(name, feature.values, False)[1] if feature.time else reader.read(cells, name).values
    if (is_gap := np.isnan(values)).any():
        raise InputError(
            f"{option('time')}: {name!r} has no date, time or number in {is_gap.sum():,} of its rows. Each "
            "row needs one."
        )
    return values
