"""What a filter is: given the noisy training rows, it returns the label that each should have, or REMOVED."""

from abc import abstractmethod
from dataclasses import replace
from typing import Literal, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from selearn.data.table import Table

REMOVED = -1


class FilterMethod(Protocol):
    def __call__(self, table: Table, random: np.random.Generator, /) -> np.ndarray: ...


class BuiltInFilter(BaseModel):
    """A subclass's fields are its settings in a config, and its repr is its identity."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    action: Literal["remove", "relabel"] = Field(
        default="remove",
        description="Whether a flagged row is removed, or kept with the class that it seems to have.",
    )

    def __call__(self, table: Table, random: np.random.Generator) -> np.ndarray:
        if np.count_nonzero(table.class_counts) < 2:
            return table.labels
        # A weight says how much a row matters, not how far its label can be trusted.
        labels = self.corrected_labels(replace(table, weights=None), random)
        return labels if self.action == "relabel" else np.where(labels == table.labels, labels, REMOVED)

    @abstractmethod
    def corrected_labels(self, table: Table, random: np.random.Generator) -> np.ndarray:
        """Each row's own label, or the class that it seems to have if its label looks wrong."""
