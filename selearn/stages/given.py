"""What a learner or a filter may be told about the noise, if its `given` asks for it.

The rate and the matrix describe the rows that the part gets, but for those that it knows to be trusted
and those without a clean label. Nothing else in a trial shows a part the true labels, or the rows that
`trusted_share` kept clean.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.stages.sources.population import NO_TRUTH

# Each with its name in a footnote.
GIVEN = {"noise_rate": "noise rate", "noise_matrix": "noise matrix", "trusted": "trusted rows"}
Given = tuple[str, ...]
# By name, what a part is told. The marks of the trusted rows travel in its table, and are None here.
Told = Mapping[str, Any]


def checked_given(written: Any) -> Given:
    """The names in one order, so that equal trials run once."""
    names = written if isinstance(written, list) else [] if written is None else [written]
    for name in names:
        if not isinstance(name, str) or name not in GIVEN:
            raise InputError(f"{name!r} cannot be given. {suggest(name, GIVEN)}", key="given")
    return tuple(name for name in GIVEN if name in names)


def takes_keyword(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


@dataclass(frozen=True, eq=False)
class Truth:
    """What the harness knows of some training rows, and a part does not."""

    labels: np.ndarray  # the true ones, or NO_TRUTH
    trusted: np.ndarray | None  # by the table's own column, or by `trusted_share`
    # Gives the matrix by which the untrusted rows' labels were drawn, or None if no matrix made them.
    drawn_by: Callable[[], np.ndarray | None]

    def after_filter(self, removed: np.ndarray, relabelled: np.ndarray) -> "Truth":
        """A filter that was not told of a trusted row may have changed it."""
        trusted = None if self.trusted is None else (self.trusted & ~relabelled)[~removed]
        return Truth(self.labels[~removed], trusted, lambda: None)

    def tell(self, table: Table, given: Given) -> tuple[Table, Told]:
        """These rows as a part with this `given` gets them, and what it is told."""
        told: dict[str, Any] = dict.fromkeys(given)
        if "trusted" in given and self.trusted is not None and self.trusted.any():
            table = replace(table, trusted=self.trusted)
        in_doubt = self.labels != NO_TRUTH
        if table.trusted is not None:
            in_doubt &= ~table.trusted
        if "noise_rate" in given:
            n_wrong = np.count_nonzero((table.labels != self.labels)[in_doubt])
            told["noise_rate"] = int(n_wrong) / max(1, int(in_doubt.sum()))
        if "noise_matrix" in given:
            told["noise_matrix"] = self._matrix(table, in_doubt)
        return table, told

    def _matrix(self, table: Table, in_doubt: np.ndarray) -> np.ndarray:
        """[true class, recorded class], over all the schema's classes."""
        size = len(table.schema.classes)
        rows = in_doubt & (self.labels < size)  # `clean_target` may have a class that no label has
        truth, matrix = self.labels[rows].astype(np.intp), self.drawn_by()
        if matrix is None:
            counts = np.bincount(truth * size + table.labels[rows], minlength=size**2)
            return _as_shares(counts.reshape(size, size))
        if self.trusted is None:
            return matrix
        # To a part that does not know them, the rows that were kept clean make the noise that much weaker.
        spared = np.bincount(truth, self.trusted[rows], size) / np.bincount(truth, minlength=size).clip(1)
        return (1 - spared[:, None]) * matrix + np.diag(spared)


def as_keywords(told: Told, table: Table) -> dict[str, Any]:
    """Fresh copies for a user's part, whose matrix has only the classes that are among its labels."""
    keywords = dict(told)
    if "trusted" in told:
        keywords["trusted"] = np.zeros(len(table), bool) if table.trusted is None else table.trusted.copy()
    if "noise_matrix" in told:
        present = np.flatnonzero(table.class_counts)
        keywords["noise_matrix"] = _as_shares(told["noise_matrix"][np.ix_(present, present)])
    return keywords


def as_label_noise(told: Told) -> float | list[list[float]] | None:
    """For a built-in part's `label_noise`. The matrix says all that the rate does."""
    return told["noise_matrix"].tolist() if "noise_matrix" in told else told.get("noise_rate")


def _as_shares(counts: np.ndarray) -> np.ndarray:
    """A class without rows is taken to keep its label."""
    counts = counts + np.diag(counts.sum(axis=1) == 0)
    return counts / counts.sum(axis=1, keepdims=True)
