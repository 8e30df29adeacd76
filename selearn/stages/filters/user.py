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
from selearn.stages.filters.protocol import REMOVED, Judgement
from selearn.stages.given import Told, as_keywords
from selearn.stages.returned import one_per_row, returned_labels
from selearn.stages.streams import shuffled
from selearn.stages.user_code import Part


@dataclass(frozen=True, eq=False)
class UserFilter:
    """`filter(X, y, rng, **params)` returns whether to keep each row, or the pair (keep, labels).

    If the config gives a share to `remove`, it returns a score for each row instead.
    A sampler, or its class, must only remove or relabel rows. Either gets its own copy of the rows.
    """

    part: Part
    params: Part  # a dict, whose values may be code too
    gives_scores: bool

    def __call__(self, table: Table, random: np.random.Generator, told: Told) -> Judgement:
        shown, places = shuffled(table, random)
        given = as_keywords(told, shown)
        if hasattr(self.part.load(), "fit_resample"):
            labels = self._resample(shown, random, given)
        else:
            keywords = trusted_keyword(self.part.load(), shown.trusted) | deepcopy(self.params.load()) | given
            returned = self.part.call(to_frame(shown), label_series(shown), random, **keywords)
            if self.gives_scores:
                return Judgement(table.labels, self._scores(returned, len(table))[places])
            labels = self._labels(returned, shown)
        if (labels == REMOVED).all():
            raise self.part.error(f"removed all {len(table):,} training rows")
        return Judgement(labels[places])

    def _scores(self, returned: Any, n_rows: int) -> np.ndarray:
        scores = one_per_row(returned, n_rows, "scores", self.part)
        kind = pd.api.types.infer_dtype(scores, skipna=False)
        if kind not in ("floating", "integer", "mixed-integer-float"):
            raise self.part.error(f"returned {kind} values, but `remove` needs a number for each row")
        if not np.isfinite(scores := scores.astype(np.float64)).all():
            raise self.part.error("returned a score that is missing or infinite")
        return scores

    def _labels(self, keep: Any, table: Table) -> np.ndarray:
        labels = table.labels
        if isinstance(keep, tuple) and len(keep) == 2:
            keep, labels = keep[0], returned_labels(keep[1], table.schema.classes, len(table), self.part)
        keep = one_per_row(keep, len(table), "values of `keep`", self.part)
        if pd.api.types.infer_dtype(keep, skipna=False) != "boolean":
            raise self.part.error(
                "should return True or False for each row, or the pair (keep, labels). "
                "If it returns scores, give the share of the rows to remove, as in `remove: 0.2`"
            )
        return np.where(keep, labels, REMOVED)

    def _resample(self, table: Table, random: np.random.Generator, told: dict[str, Any]) -> np.ndarray:
        given, params = self.part.load(), deepcopy(self.params.load())
        with self.part.running():
            sampler = given(**params) if isinstance(given, type) else deepcopy(given)
            if getattr(sampler, "random_state", 0) is None:
                sampler.random_state = int(random.integers(2**31))
            keywords = trusted_keyword(sampler.fit_resample, table.trusted) | told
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
