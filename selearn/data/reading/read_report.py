"""What reading a table gives: its features and labels, and a report of every decision taken."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from selearn.data.cells import SPREADSHEET_ERRORS
from selearn.data.schema import Schema, TimeScale, reading
from selearn.data.table import Table

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Conventions:
    """How the training file was written. A model file keeps this, so that new rows are read alike."""

    target: str | None = None
    columns: list[str] = field(default_factory=list)  # all of the file's, in order
    header: bool = True
    decimal: str | None = None
    missing: list[str] | None = None
    keep_case: bool = False
    units: dict[str, str] = field(default_factory=dict)  # by column: the text beside its numbers
    words: dict[str, list[str]] = field(default_factory=dict)  # by numeric column: text read as missing
    percentages: dict[str, float] = field(
        default_factory=dict
    )  # by column of them: the largest, as a fraction
    guesses: bool = False  # selearn 0.2.0 read the file, and passed over some date formats of ARFF


@dataclass
class ReadReport:
    form: str  # such as "semicolon-separated text"
    rows_read: int
    kinds: dict[str, str]  # by feature: "numeric", "categorical", "date", "time" or "ordered"
    left_out: dict[str, str]  # by column: why
    set_aside: dict[str, int]  # by reason: how many rows
    notes: list[str]  # whatever else was not taken as written

    def remarks(self) -> list[str]:
        """One sentence for everything that was left out, set aside or changed."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            by_reason.setdefault(reason, []).append(name)
        return [
            *(f"Left out {', '.join(map(repr, names))}: {reason}." for reason, names in by_reason.items()),
            *(f"Set aside {counted(rows, 'row')}: {reason}." for reason, rows in self.set_aside.items()),
            *self.notes,
        ]


@dataclass
class Reading:
    features: "pd.DataFrame"  # float64, Categorical and time columns; the index is each row's number, from 1
    labels: np.ndarray  # integers or booleans if the file writes them so, else text
    report: ReadReport
    conventions: Conventions
    identifiers: "pd.DataFrame"  # the ids and names that were left out, as text
    groups: np.ndarray | None = None  # whole numbers from 0
    weights: np.ndarray | None = None
    times: np.ndarray | None = None  # numbers that put the rows in order
    clean_labels: np.ndarray | None = None  # of the same type as `labels`
    trusted: np.ndarray | None = None  # bool
    group_column: str | None = None  # as asked for, or as found
    time_scales: dict[str, TimeScale] = field(default_factory=dict)  # by feature: how its times were written
    float32: set[str] = field(default_factory=set)  # the features that were stored so

    def table(self, categorical_features: str | Sequence[str | int] | None = None) -> Table:
        """The rows as learners take them. The classes include those that only the clean labels have."""
        from selearn.data.encoding import encode_labels, encode_table

        table = encode_table(self.features, self.labels, categorical_features)
        columns = tuple(
            replace(column, time=self.time_scales.get(column.name, column.time)) if column.time else column
            for column in table.schema.columns
        )
        columns = tuple(replace(own, float32=True) if own.name in self.float32 else own for own in columns)
        labels, classes = table.labels, table.schema.classes
        if self.clean_labels is not None:
            labels, classes = encode_labels(np.concatenate([self.labels, self.clean_labels]))
        if (values := typed_classes(classes)) != classes:  # scikit-learn expects these in order
            order = np.argsort(values)
            labels, classes = order.argsort().astype(np.int32)[labels], tuple(classes[i] for i in order)
        schema, labels = Schema(columns, classes), labels[: len(table)]
        return Table(schema, table.columns, labels, self.weights, self.groups, self.trusted)


def typed_classes(classes: tuple[Any, ...]) -> tuple[Any, ...]:
    """A file's classes as pandas reads them: TRUE and FALSE are booleans, and -1 and +1 are numbers."""
    values = tuple(map(reading, classes))
    kinds = set(map(type, values))
    are_numbers = kinds <= {int, float} and all(abs(value) < 2**63 for value in values)
    is_plain = not any("_" in str(label) or not str(label).isascii() for label in classes)
    return (
        values
        if (kinds == {bool} or are_numbers) and is_plain and len(set(values)) == len(values)
        else classes
    )


def error_notes(gaps: Mapping[str, Iterable[str]]) -> list[str]:
    """`gaps`: by column, the texts that were read as missing. An error is a fault that the user can mend."""
    return [
        f"{name!r} has spreadsheet errors, which were read as missing: {examples(errors)}."
        for name, texts in gaps.items()
        if (errors := sorted(SPREADSHEET_ERRORS.intersection(texts)))
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def examples(values: list[str], most: int = 4) -> str:
    return ", ".join(repr(value[:40]) for value in values[:most]) + (", ..." if len(values) > most else "")
