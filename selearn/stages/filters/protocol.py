"""What a filter is: given the noisy training rows, it says which to remove or relabel, or scores them."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from selearn.data.table import Table
from selearn.stages.given import Given, Told

REMOVED = -1


class Judgement(NamedTuple):
    labels: np.ndarray  # the one that each row should have, or REMOVED
    scores: np.ndarray | None = None  # the higher, the likelier the row's label is to be wrong


class FilterMethod(Protocol):
    def __call__(self, table: Table, random: np.random.Generator, told: Told, /) -> Judgement: ...


class BuiltInFilter(BaseModel):
    """A subclass's fields are its settings in a config, and its repr is its identity."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    can_be_given: ClassVar[Given] = ("trusted",)
    gives_scores: ClassVar[bool] = False

    action: Literal["remove", "relabel"] = Field(
        default="remove",
        description="Whether a flagged row is removed, or kept with the class that it seems to have.",
    )

    def __call__(self, table: Table, random: np.random.Generator, told: Told) -> Judgement:
        if np.count_nonzero(table.class_counts) < 2:
            return Judgement(table.labels)
        # A weight says how much a row matters, not how far its label can be trusted.
        labels, scores = self.judge(replace(table, weights=None), random, told)
        if self.action == "remove":
            labels = np.where(labels == table.labels, labels, REMOVED)
        return Judgement(labels, scores)

    @abstractmethod
    def judge(self, table: Table, random: np.random.Generator, told: Told) -> Judgement:
        """Each row's own label, or the class that it seems to have if its label looks wrong."""
