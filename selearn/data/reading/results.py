"""What reading a table gives: its features and labels, and a report of every decision taken.

`Reading.features` shows the values, and `Reading.table` gives the cells of the same reading.
Nothing is inferred from the frame again.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from selearn.data.schema import Column, Notation, Schema, reading
from selearn.data.table import ROW_FIELDS, Table
from selearn.data.text import counted, examples
from selearn.data.values.words import SPREADSHEET_ERRORS

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Conventions:
    """How the training file as a whole was written. What holds for one column is in its `Column`."""

    target: str | None = None
    columns: list[str] = field(default_factory=list)  # all of the file's, in order
    header: bool = True
    decimal: str | None = None
    missing: list[str] | None = None
    keep_case: bool = False
    text_classes: bool = False  # Python gets the classes as text, even if they are all numbers or booleans

    def notation(self) -> Notation:
        """What all of the file's columns share, the class column too."""
        missing = None if self.missing is None else tuple(self.missing)
        return Notation(is_lenient=True, keep_case=self.keep_case, missing=missing, decimal=self.decimal)

    def python_classes(self, classes: tuple[Any, ...]) -> tuple[Any, ...]:
        return classes if self.text_classes else typed_classes(classes)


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
    encoded: list[tuple[Column, np.ndarray]] = field(repr=False)  # each feature, and its cells
    row_fields: dict[str, Any] = field(default_factory=dict)  # such as weights, by their name in `Table`
    clean_labels: np.ndarray | None = None  # objects: values like those of `labels`, and None in a gap
    group_column: str | None = None  # as asked for, or as found

    def __getattr__(self, name: str) -> Any:
        """`reading.weights` and the like are None if the file has no such column."""
        if name not in ROW_FIELDS:
            raise AttributeError(f"A reading has no attribute {name!r}.")
        return self.row_fields.get(name)

    def with_features(self, names: Collection[str]) -> "Reading":
        """The same reading, with only these of its features. The two share their report."""
        encoded = [(column, cells) for column, cells in self.encoded if column.name in names]
        return replace(self, features=self.features[[column.name for column, _ in encoded]], encoded=encoded)

    def table(self, categorical_features: str | Sequence[str | int] | None = None) -> Table:
        """The rows as learners take them. The classes include those that only clean labels or votes have."""
        from selearn.data.encoding import chosen_positions, encode_labels
        from selearn.data.frame_columns import as_categories

        encoded = list(self.encoded)
        for position in chosen_positions(categorical_features, list(self.features)):
            encoded[position] = as_categories(encoded[position][0], self.features.iloc[:, position])
        both = self.labels
        if self.clean_labels is not None:
            clean = [label for label in dict.fromkeys(self.clean_labels) if label is not None]
            both = np.concatenate([both, np.array(clean, both.dtype)])
        if self.votes is not None:
            both = np.concatenate([both, np.array(self.votes.classes, both.dtype)])
        labels, classes = encode_labels(both)
        if (values := typed_classes(classes)) != classes:  # scikit-learn expects these in order
            order = np.argsort(values)
            labels, classes = order.argsort().astype(np.int32)[labels], tuple(classes[i] for i in order)
        schema = Schema(tuple(column for column, _ in encoded), classes)
        row_fields: dict[str, Any] = {"labels": labels[: len(self.labels)], **self.row_fields}
        if self.votes is not None:
            row_fields["votes"] = self.votes.with_classes(classes)
        return Table(schema, [cells for _, cells in encoded], **row_fields)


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
