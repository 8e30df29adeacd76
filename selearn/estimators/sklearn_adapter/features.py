"""The rows in the form that an estimator takes. Each form is learned from the training rows alone."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selearn.data.frames import rows_to_frame
from selearn.data.schema import MISSING, Schema
from selearn.data.table import Table
from selearn.estimators.sklearn_adapter.forms import Form

_ONE_HOT_COLUMNS = 256  # for one attribute; its rarer values share the all-zero code
_REFUSED_IN_NAMES = re.compile(r'[\[\]{}<>":,\s\x00-\x1f]')  # by LightGBM or XGBoost


def learn_features(form: Form, table: Table) -> "OneHotFeatures | CategoryFeatures | OriginalFeatures":
    if form in ("numbers", "numbers with NaN"):
        return OneHotFeatures.learn(table, allow_nan=form == "numbers with NaN")
    if form in ("original", "selearn"):
        return OriginalFeatures(table.schema, categorical=form == "selearn")
    return CategoryFeatures.learn(table, 255 if form == "255 categories" else None, form == "catboost")


@dataclass(frozen=True)
class OneHotFeatures:
    """An array of numbers, which any estimator takes."""

    columns: np.ndarray  # the column behind each feature
    codes: np.ndarray  # the category that a feature marks, or NaN if it is the column's own number
    medians: np.ndarray  # what stands in for a missing number; NaN if the estimator takes those itself
    flagged: list[int]  # numeric columns with a further feature that says "missing"

    @classmethod
    def learn(cls, table: Table, allow_nan: bool) -> "OneHotFeatures":
        features: list[tuple[int, float, float]] = []
        flagged = []
        for column, cells in enumerate(table.columns):
            if table.schema.is_numeric[column]:
                present = cells[~np.isnan(cells)]
                median = np.nan if allow_nan else np.median(present) if len(present) else 0.0
                features.append((column, np.nan, median))
                flagged += [column] if len(present) < len(cells) and not allow_nan else []
            else:
                codes = _commonest(cells, _ONE_HOT_COLUMNS)
                is_binary = len(codes) == 2 and codes[0] != MISSING
                features += [(column, code, np.nan) for code in (codes[1:] if is_binary else codes)]
        columns, codes, medians = np.array(features).T
        return cls(columns.astype(np.intp), codes, medians, flagged)

    def of(self, rows: np.ndarray) -> np.ndarray:
        features = rows[:, self.columns]
        np.copyto(features, features == self.codes, where=~np.isnan(self.codes))
        np.copyto(features, self.medians, where=np.isnan(features))
        return np.hstack([features, np.isnan(rows[:, self.flagged])]) if self.flagged else features


@dataclass(frozen=True)
class OriginalFeatures:
    """A data frame with the table's own names and values."""

    schema: Schema
    categorical: bool

    def of(self, rows: np.ndarray) -> pd.DataFrame:
        return rows_to_frame(self.schema, rows, self.categorical)


@dataclass(frozen=True)
class CategoryFeatures:
    """A data frame with pandas categories, under names that the boosting libraries accept.

    The categories are numbered from 0, since XGBoost merges some whose names are not ASCII.
    """

    names: list[str]
    categories: dict[
        int, tuple[np.ndarray, pd.CategoricalDtype]
    ]  # a column's position for each code, and type

    @classmethod
    def learn(cls, table: Table, most: int | None, missing_is_category: bool) -> "CategoryFeatures":
        categories = {}
        for at, (column, cells) in enumerate(zip(table.schema.columns, table.columns, strict=True)):
            if column.categories is not None:
                codes = _commonest(cells[cells != MISSING], most)
                positions = np.full(column.unseen + 1, len(codes) if missing_is_category else -1)
                positions[codes] = np.arange(len(codes))
                count = max(1, len(codes) + missing_is_category)
                categories[at] = positions, pd.CategoricalDtype(np.arange(count))
        names = [_REFUSED_IN_NAMES.sub("_", name) for name in table.schema.names]
        if len(set(names)) < len(names) or not all(names):
            names = [f"{name}_{at}" for at, name in enumerate(names)]
        return cls(names, categories)

    def of(self, rows: np.ndarray) -> pd.DataFrame:
        columns: list[Any] = list(rows.T)
        for at, (positions, kind) in self.categories.items():
            columns[at] = pd.Categorical.from_codes(
                positions[columns[at].astype(np.intp)], dtype=kind, validate=False
            )
        return pd.DataFrame(dict(zip(self.names, columns, strict=True)))


def _commonest(cells: np.ndarray, most: int | None) -> np.ndarray:
    counts = np.bincount(cells.astype(np.intp))
    codes = np.argsort(-counts, kind="stable")[:most]
    return np.sort(codes[counts[codes] > 0])
