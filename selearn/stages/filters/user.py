"""A user's function, or a sampler in the style of imbalanced-learn, as a filter."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selearn.data.frames import label_series, to_frame
from selearn.data.table import Table
from selearn.stages.filters.protocol import REMOVED
from selearn.stages.returned import one_per_row, returned_labels
from selearn.stages.streams import shuffled
from selearn.stages.user_code import Part


@dataclass(frozen=True, eq=False)
class UserFilter:
    """`filter(X, y, rng, **params)` returns whether to keep each row, or the pair (keep, labels).

    A sampler, or its class, must only remove or relabel rows. Either gets its own copy of the rows.
    """

    part: Part
    params: Part  # a dict, whose values may be code too

    def __call__(self, table: Table, random: np.random.Generator) -> np.ndarray:
        is_sampler = hasattr(self.part.load(), "fit_resample")
        shown, places = shuffled(table, random)
        labels = self._resample(shown, random) if is_sampler else self._call(shown, random)
        if (labels == REMOVED).all():
            raise self.part.error(f"removed all {len(table):,} training rows")
        return labels[places]

    def _call(self, table: Table, random: np.random.Generator) -> np.ndarray:
        keywords = trusted_keyword(self.part.load(), table.trusted) | deepcopy(self.params.load())
        keep = self.part.call(to_frame(table), label_series(table), random, **keywords)
        labels = table.labels
        if isinstance(keep, tuple) and len(keep) == 2:
            keep, labels = keep[0], returned_labels(keep[1], table.schema.classes, len(table), self.part)
        keep = one_per_row(keep, len(table), "values of `keep`", self.part)
        if pd.api.types.infer_dtype(keep, skipna=False) != "boolean":
            raise self.part.error("should return True or False for each row, or the pair (keep, labels)")
        return np.where(keep, labels, REMOVED)

    def _resample(self, table: Table, random: np.random.Generator) -> np.ndarray:
        given, params = self.part.load(), deepcopy(self.params.load())
        with self.part.running():
            sampler = given(**params) if isinstance(given, type) else deepcopy(given)
            if getattr(sampler, "random_state", 0) is None:
                sampler.random_state = int(random.integers(2**31))
            keywords = trusted_keyword(sampler.fit_resample, table.trusted)
            features, classes = sampler.fit_resample(to_frame(table), label_series(table), **keywords)
        rows = self._sampled_rows(sampler, features, table)
        labels = np.full(len(table), REMOVED)
        labels[rows] = returned_labels(list(classes), table.schema.classes, len(rows), self.part)
        return labels

    def _sampled_rows(self, sampler: Any, features: Any, table: Table) -> np.ndarray:
        frame = to_frame(table)
        if hasattr(sampler, "sample_indices_"):
            rows = frame.index.get_indexer(sampler.sample_indices_)
        elif isinstance(features, pd.DataFrame) and _holds_rows_of(frame, features):
            rows = frame.index.get_indexer(features.index)
        else:
            raise self.part.error(
                "returned rows that cannot be traced to the training rows. A filter adds no rows and changes "
                "no cells; keep the index of X, or set sample_indices_"
            )
        if rows.min(initial=0) < 0 or len(np.unique(rows)) < len(rows):
            raise self.part.error("added or repeated rows, but a filter only removes or relabels them")
        return rows


def trusted_keyword(function: Callable[..., Any], trusted: np.ndarray | None) -> dict[str, Any]:
    """The marks of the trusted rows, for a function that has a parameter for them."""
    parameter = inspect.signature(function).parameters.get("trusted")
    if parameter is None or (trusted is None and parameter.default is not parameter.empty):
        return {}
    return {"trusted": None if trusted is None else trusted.copy()}


def _holds_rows_of(frame: pd.DataFrame, features: pd.DataFrame) -> bool:
    """False also if the index was reset, since it then names other rows."""
    return bool(features.index.isin(frame.index).all()) and features.equals(frame.loc[features.index])
