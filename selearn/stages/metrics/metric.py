"""What a metric is computed from, what a metric is, and what reports need to know of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from selearn.stages.user_code import Part


@dataclass(eq=False)
class Evaluation:
    """One model's answers on the test rows. A class is given as its position in `classes`."""

    classes: Sequence[Any]
    truth: np.ndarray
    prediction: np.ndarray
    probabilities: np.ndarray | None = None  # test row x class; None if the learner gives none
    weights: np.ndarray | None = None  # of the test rows
    mislabelled: np.ndarray | None = None  # for each training row, whether its given label is wrong
    flagged: np.ndarray | None = None  # for each training row, whether a filter removed or relabelled it
    scores: np.ndarray | None = None  # for each training row, how much a filter doubts its label

    # The weight of each class's test rows that were given that class, and that were given another.
    hit: list[float] = field(init=False)
    missed: list[float] = field(init=False)

    def __post_init__(self) -> None:
        # Every trial pays for this, so it is one count, and what follows is arithmetic on short lists.
        outcomes = np.add(self.truth, self.truth, dtype=np.intp)
        outcomes += self.truth != self.prediction
        counts = np.bincount(outcomes, self.weights, 2 * len(self.classes)).tolist()
        self.hit, self.missed = counts[::2], counts[1::2]

    @cached_property
    def actual(self) -> list[float]:
        """The weight of the test rows of each class."""
        return [hit + missed for hit, missed in zip(self.hit, self.missed, strict=True)]

    @cached_property
    def predicted(self) -> list[float]:
        """The weight of the test rows that were given each class."""
        return np.bincount(self.prediction, self.weights, len(self.classes)).tolist()


class MetricColumn(NamedTuple):
    """A column of trials.csv, as run.json describes it. Reports need no more, so they run no user's code."""

    name: str
    label: str
    higher_is_better: bool
    per_class: str | None = None  # "recall" or "precision", if this is one of a column for each class
    requested: bool = False  # whether the config names it; only then does it get figures of its own


@dataclass(frozen=True)
class Metric:
    """One number for each trial, or NaN where it is undefined. Built-in metrics and users' are alike."""

    column: MetricColumn
    compute: Callable[[Evaluation], float]
    needs_probabilities: bool = False
    identity: str | None = ""  # of a user's code; None if it has none, so that its values are not reused
    part: Part | None = None  # a user's code


@dataclass(frozen=True)
class RelativeMetric:
    """A number that sets each trial's error against that of the same trial without noise."""

    column: MetricColumn
    compute: Callable[[np.ndarray, np.ndarray], np.ndarray]
