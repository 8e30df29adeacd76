"""What reading a table gives: its features and labels, and a report of every decision taken."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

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


@dataclass
class ReadReport:
    form: str  # such as "semicolon-separated text"
    rows_read: int
    kinds: dict[str, str]  # by feature: "numeric" or "categorical"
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
    features: "pd.DataFrame"  # float64 and Categorical columns; the index is each row's number, from 1
    labels: np.ndarray  # integers if the file writes them so, else text
    report: ReadReport
    conventions: Conventions
    identifiers: "pd.DataFrame"  # the ids and names that were left out, as text
    groups: np.ndarray | None = None  # whole numbers from 0
    weights: np.ndarray | None = None
    times: np.ndarray | None = None  # numbers that put the rows in order
    clean_labels: np.ndarray | None = None  # of the same type as `labels`
    group_column: str | None = None  # as asked for, or as found

    @property
    def account(self) -> ReadReport:
        return self.report

    def table(self, categorical_features: str | Sequence[str | int] | None = None) -> Table:
        """The rows as learners take them. The classes include those that only the clean labels have."""
        from selearn.data.encoding import encode_labels, encode_table

        table = encode_table(self.features, self.labels, categorical_features)
        if self.clean_labels is not None:
            codes, classes = encode_labels(np.concatenate([self.labels, self.clean_labels]))
            table = replace(table, schema=replace(table.schema, classes=classes), labels=codes[: len(table)])
        return replace(table, weights=self.weights, groups=self.groups)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def examples(values: list[str], most: int = 4) -> str:
    return ", ".join(repr(value[:40]) for value in values[:most]) + (", ..." if len(values) > most else "")
