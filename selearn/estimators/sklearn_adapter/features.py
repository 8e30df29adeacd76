"""The rows in the form that an estimator takes: an array of numbers, or one of several kinds of data frame.

Each form is learned from the training rows alone.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from selearn.data.frames import rows_to_frame
from selearn.data.schema import MISSING, Schema
from selearn.data.table import Table
from selearn.estimators.sklearn_adapter.members import (
    class_names,
    grids_of,
    is_member,
    is_search,
    libraries_of,
    members,
    settings_of,
    steps_of,
)

Form = Literal[
    "numbers", "numbers with NaN", "original", "selearn", "categories", "255 categories", "catboost"
]

# These hand their rows on as they get them.
_WRAPPERS = {
    *("CalibratedClassifierCV", "CleanLearning", "FixedThresholdClassifier", "TunedThresholdClassifierCV"),
    *("OneVsRestClassifier", "StackingClassifier", "VotingClassifier"),
}
# These pick columns by name, or encode categories themselves.
_COLUMN_AWARE = {"ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
_ONE_HOT_COLUMNS = 256  # for one attribute; its rarer values share the all-zero code
_REFUSED_IN_NAMES = re.compile(r'[\[\]{}<>":,\s\x00-\x1f]')  # by LightGBM or XGBoost


def form_for(estimator: Any) -> Form:
    """The richest form that every estimator which may get the rows can take."""
    forms = set(_forms(estimator))
    if len(forms) == 1:
        return forms.pop()
    if "original" in forms:
        return "original"
    return "numbers" if "numbers" in forms or not forms else "numbers with NaN"


def _forms(member: Any) -> Iterator[Form]:
    if getattr(member, "takes_frame", False):
        yield "original"
    elif steps := [step for _, step in steps_of(member)]:
        yield from _pipeline_forms(steps)
    elif is_search(member):
        yield from _forms(member.estimator)
        for candidate in members(grids_of(member)):  # the grid may put it in any step's place
            yield "numbers with NaN" if _takes_nan(candidate) else "numbers"
    elif class_names(member) & _WRAPPERS and not getattr(member, "passthrough", False):
        settings = settings_of(member)
        inner = [each for _, each in settings.get("estimators", ())] or [
            settings.get("estimator", settings.get("clf"))
        ]
        for each in filter(is_member, inner):
            yield from _forms(each)
    else:
        yield _own_form(member)


def _pipeline_forms(steps: list[Any]) -> Iterator[Form]:
    first = steps[0]
    if len(steps) == 1 or steps_of(first):
        forms = list(_forms(first))
        if len(steps) == 1 or "original" in forms:
            yield from forms
            return
    is_custom = type(first).__module__.partition(".")[0] not in ("sklearn", "imblearn")
    is_aware = any(class_names(each) & _COLUMN_AWARE for each in members(steps[:-1]))
    if is_custom or is_aware or "FunctionTransformer" in class_names(first):
        yield "original"
        return
    for step in members(steps):
        if type(step).__name__.endswith("Imputer"):
            break
        if not (steps_of(step) or _takes_nan(step)):
            yield "numbers"
            return
    yield "numbers with NaN"


def _own_form(member: Any) -> Form:
    libraries = libraries_of(member)
    if "selearn" in libraries:
        return "selearn"
    if "catboost" in libraries:
        return "catboost"
    if "lightgbm" in libraries:
        return "categories"
    if "xgboost" in libraries and member.booster != "gblinear" and member.tree_method != "exact":
        return "categories"
    if "HistGradientBoostingClassifier" in class_names(member) and member.max_bins == 255:
        by_type = isinstance(member.categorical_features, str)
        return "255 categories" if by_type else "numbers with NaN"
    return "numbers with NaN" if _takes_nan(member) else "numbers"


def _takes_nan(member: Any) -> bool:
    try:
        return get_tags(member).input_tags.allow_nan
    except AttributeError:  # a plain class has no tags
        return False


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
    # By column: the new number of each of its codes, and its type.
    categories: dict[int, tuple[np.ndarray, pd.CategoricalDtype]]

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
