"""Several raters' answers for each row. Only the answers are stored, never a table of rows by raters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from selearn.data.text import counted, examples

_MOST_LISTED = 10


@dataclass(frozen=True, eq=False)
class Votes:
    """The answers in the order of their rows. As an array does, it has a length and takes an index of rows.

    A rater has one vote for a row. If they gave different answers, those share the vote equally.
    """

    n_rows: int
    rater_names: tuple[Any, ...]
    classes: tuple[Any, ...]  # in a `Table`, those of its schema
    # One value for each answer.
    rows: np.ndarray
    raters: np.ndarray  # positions in `rater_names`
    answers: np.ndarray  # positions in `classes`
    weights: np.ndarray  # the answer's share of its rater's vote

    @classmethod
    def of_answers(
        cls,
        n_rows: int,
        rater_names: Sequence[Any],
        classes: Sequence[Any],
        rows: np.ndarray,
        raters: np.ndarray,
        answers: np.ndarray,
    ) -> "Votes":
        """From positions, in any order. An answer that a rater repeats counts once."""
        pairs = rows.astype(np.int64) * len(rater_names) + raters
        pairs, answers = np.divmod(_distinct(pairs * len(classes) + answers), len(classes))
        n_answers = np.unique(pairs, return_counts=True)[1]
        rows, raters = np.divmod(pairs, len(rater_names))
        weights = np.repeat(1 / n_answers, n_answers)
        return cls(n_rows, tuple(rater_names), tuple(classes), rows, raters, answers, weights)

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: np.ndarray | slice) -> "Votes":
        """The votes for these rows. All the raters and classes keep their positions."""
        starts = self._starts[:-1][rows]
        sizes = self._starts[1:][rows] - starts
        own = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        return replace(
            self,
            n_rows=len(sizes),
            rows=np.arange(len(sizes)).repeat(sizes),
            raters=self.raters[own],
            answers=self.answers[own],
            weights=self.weights[own],
        )

    @cached_property
    def _starts(self) -> np.ndarray:
        return self.rows.searchsorted(np.arange(self.n_rows + 1))

    @cached_property
    def per_row(self) -> np.ndarray:
        """The number of raters of each row."""
        return np.bincount(self.rows, self.weights, self.n_rows).round().astype(np.int64)

    @cached_property
    def per_rater(self) -> np.ndarray:
        """The number of rows that each rater labelled."""
        return np.bincount(self.raters, self.weights, len(self.rater_names)).round().astype(np.int64)

    def tally(self) -> np.ndarray:
        """(rows, classes): the votes for each class."""
        shape = self.n_rows, len(self.classes)
        cells = self.rows * shape[1] + self.answers
        return np.bincount(cells, self.weights, shape[0] * shape[1]).astype(float, copy=False).reshape(shape)

    def plurality(self) -> np.ndarray:
        """Each row's class with the most votes. A tie, as in a row without votes, goes to the commoner."""
        tally = self.tally()
        by_total = np.argsort(-tally.sum(axis=0), kind="stable")
        return by_total[tally[:, by_total].argmax(axis=1)].astype(np.int32)

    def with_classes(self, classes: Sequence[Any]) -> "Votes":
        """The same answers, as positions among these classes, which include the present ones."""
        position = {label: at for at, label in enumerate(classes)}
        moved = np.array([position[label] for label in self.classes])
        return replace(self, classes=tuple(classes), answers=moved[self.answers])

    def texts(self) -> list[str]:
        """For each row, its answers and who gave them, such as "cat (Ann, Bo); dog (Cy)"."""
        givers: list[dict[int, list[str]]] = [{} for _ in range(self.n_rows)]
        for row, rater, answer in zip(self.rows, self.raters, self.answers, strict=True):
            givers[row].setdefault(answer, []).append(str(self.rater_names[rater]))
        return [
            "; ".join(
                f"{self.classes[answer]} ({_listed(names)})"
                for answer, names in sorted(own.items(), key=lambda pair: -len(pair[1]))
            )
            for own in givers
        ]

    def oddities(self, row_names: Any) -> list[str]:
        """Sentences on what may be a slip in the table. `row_names` takes a row's position."""
        notes = []
        if len(shared := np.flatnonzero(self.weights < 1)):
            first, n_cases = shared[0], round(self.weights[shared].sum())
            rater, row = str(self.rater_names[self.raters[first]]), str(row_names[self.rows[first]])
            notes.append(
                f"In {counted(n_cases, 'case')} a rater gave different answers for one row, as "
                f"{rater!r} did for the row {row!r}. Such answers share that rater's one vote."
            )
        answers, users = np.divmod(
            _distinct(self.answers * len(self.rater_names) + self.raters), len(self.rater_names)
        )
        is_lone = np.bincount(answers)[answers] == 1
        if is_lone.any() and np.count_nonzero(self.per_rater) > 1:
            lone = [
                f"{str(self.classes[answer])!r} (by {str(self.rater_names[user])!r})"
                for answer, user in zip(answers[is_lone], users[is_lone], strict=True)
            ]
            notes.append(f"Only one rater uses the class {_listed(lone)}. It is kept, so check its spelling.")
        if len(silent := np.flatnonzero(self.per_rater == 0)):
            notes.append(f"There is no answer from {examples([str(self.rater_names[at]) for at in silent])}.")
        return notes


def _distinct(numbers: np.ndarray) -> np.ndarray:
    """As `np.unique`, whose hashing is many times slower when most numbers differ. None may be negative."""
    ordered = np.sort(numbers)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def _listed(names: list[str]) -> str:
    n_more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {n_more:,} more" * (n_more > 0)
