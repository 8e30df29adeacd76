"""What all the scikit-learn classes share. Each one's parameters are its learner's settings."""

import inspect
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import Tags, check_random_state, estimator_html_repr

from selearn.data.encoding import as_table, encode_rows, encode_table, has_names
from selearn.data.fingerprint import UNRECORDED, TrainingRows
from selearn.data.row_fields import with_row_fields
from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.learners.fitting import NESTED_LEARNERS, fit_model, make_settings, plain_value, setting_names
from selearn.learners.positive_class import positive_class
from selearn.learners.settings import settings as as_settings
from selearn.models.base import Model
from selearn.models.explaining import explanation_frame
from selearn.models.prediction import OperatingPoint, decide
from selearn.models.rules import RuleSet

if TYPE_CHECKING:
    from selearn.models.storage.model_file import ModelFile


class Classifier(ClassifierMixin, BaseEstimator):
    kind: ClassVar[str]  # the learner's name in configs
    _model_types: ClassVar[tuple[type, ...]]  # what it grows, and so what a file of its kind may hold
    # Under scikit-learn's metadata routing, the groups that reach the outer splits reach the inner ones too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _model: Any
    _schema: Schema  # what encodes new rows
    _conventions: Any  # of the training file, for a model from `selearn fit`
    _operating_point: OperatingPoint | None = None  # likewise
    _positive: int | None = None  # a position in two classes
    _training_rows: TrainingRows = UNRECORDED

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Fit to an array or a data frame. Text columns and missing values need no preparation.

        groups: a value for each row, such as its patient. A group's rows stay together in any inner split.
        """
        return self._fit(X, y, None, groups)

    def predict(self, X: Any) -> np.ndarray:
        if self._operating_point is None:
            predicted = self.model_.predict(self._rows(X))
        else:
            predicted = decide(self.predict_proba(X), self._operating_point)
        return self.classes_[predicted]

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`. Without a `threshold_`, the predicted class has the largest."""
        return self.model_.predict_proba(self._rows(X))

    def explain(self, row: Any) -> pd.DataFrame:
        """The rules that match one row, with their votes; if none does, a line that says what decides.

        Weighted rules and the base add up to the score. The full model's rules are summed by column.
        """
        model, frame = self.model_, _as_one_row(row)
        if isinstance(row, dict | pd.Series) and set(self._schema.names) <= set(row.keys()):
            frame = frame[self._schema.names]  # also for a model that takes a table's columns by position
        cells = self._rows(frame)
        if len(cells) != 1:
            raise InputError(f"explain takes one row, but got {len(cells)}.")
        return explanation_frame(model, cells[0], self._operating_point, self._positive, lambda: self.rules_)

    def export(self, format: str = "text", *, table: str | None = None, id: str | Sequence[str] = ()) -> str:
        """The model as a card ("text"), one SELECT ("sql"), or a module without dependencies ("python").

        table, id: for SQL, the table to read, which is `data` by default, and its columns to keep.
        """
        from selearn.models.export.formats import exported

        return exported(self._model_file(), format, table, id)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a JSON model file, which `selearn.load_model` and the command line read.

        An unedited model file is replaced. Any other file is replaced only with `overwrite`.
        """
        from selearn.models.storage.model_file import save_model

        save_model(path=Path(path), overwrite=overwrite, **self._model_file()._asdict())

    @property
    def threshold_(self) -> float | None:
        """The probability from which a loaded model predicts its positive class, if it was saved with one."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError("threshold_")
        return None if self._operating_point is None else self._operating_point.threshold

    @property
    def model_(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call `fit` first.")
        return self._model

    @property
    def rules_(self) -> RuleSet:
        """The model as rules. The default class is not one of them."""
        model = self.model_
        if self._rules_of[0] is not model:
            self._rules_of[:] = model, model.as_rules()
        return self._rules_of[1]

    @property
    def complete_(self) -> bool:
        """False if a budget or Ctrl-C stopped an SE-tree's search."""
        return bool(self.model_.complete)

    def _repr_html_(self) -> str:
        """For a notebook: scikit-learn's diagram, and once fitted, the leading rules."""
        if not self.__sklearn_is_fitted__():
            return str(estimator_html_repr(self))
        voters = self.model_.voters  # merging the rules of all of an ensemble's members would be slow
        rules = voters[0].as_rules() if len(voters) > 1 else self.rules_
        title = f"<p>The first of {len(voters):,} members:</p>" if len(voters) > 1 else ""
        return f"{estimator_html_repr(self)}{title}{rules._repr_html_()}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | ({"text/html": self._repr_html_()} if "text/html" in bundle else {})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _model_file(self) -> "ModelFile":
        from selearn.data.reading import Conventions
        from selearn.models.storage.model_file import ModelFile

        model, named = self.model_, hasattr(self, "feature_names_in_")
        settings = _jsonable(self._values(), getattr(self, "_seeded", {}))
        learner = {"class": type(self).__name__, "kind": self.kind, "settings": settings}
        conventions, point = self._conventions or Conventions(), self._operating_point
        return ModelFile(model, learner, named, conventions, point, self._positive, self._training_rows)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        settings, X = self._settings(), as_table(X)
        table = with_row_fields(self._encode(X, y, settings), groups=groups, weights=sample_weight)
        return self._adopt(fit_model(settings, table), has_names(X), positive_class(table))

    def _values(self) -> dict[str, Any]:
        """The parameters, as a config would give them."""
        return {name: getattr(self, name, None) for name in setting_names(self.kind)}

    def _settings(self) -> Any:
        """The checked settings for one fit. Their seeds are remembered, so that `save` can store them."""
        values = self._values()
        if self._draws_rows() and values["random_state"] is None:
            values["random_state"] = check_random_state(None)  # so that np.random.seed has its usual effect
        seeded = _seeded(values)
        settings = make_settings(self.kind, seeded)
        self._seeded = _jsonable(seeded, {})
        return settings

    def _draws_rows(self) -> bool:
        return False

    def _encode(self, X: pd.DataFrame | np.ndarray, y: Any, settings: Any) -> Table:
        table = encode_table(X, self._labels(y), settings.categorical_features)
        if not len(table):
            raise InputError(f"X has 0 sample(s) (shape={X.shape}) while a minimum of 1 is required.")
        return table

    def _labels(self, y: Any) -> Any:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if isinstance(y, pd.Series):
            return y
        y = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
        if y.ndim == 2 and y.shape[1] == 1:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 4
            )
            return y[:, 0]
        return y

    def _adopt(self, model: Model, feature_names: bool, positive: int | None = None) -> Self:
        schema = model.schema
        self._model, self._schema, self._conventions = model, schema, None
        self._operating_point, self._positive, self._training_rows = None, positive, UNRECORDED
        self._rules_of: list[Any] = [None, None]  # a model and its rules, filled on first use
        is_text = any(isinstance(label, str) for label in schema.classes)
        self.classes_ = np.array(schema.classes, dtype=object if is_text else None)
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if feature_names:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        return self

    def _rows(self, X: Any) -> np.ndarray:
        return encode_rows(self._schema, X, hasattr(self, "feature_names_in_"), type(self).__name__)


class WeightedClassifier(Classifier):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit to an array or a data frame. Text columns and missing values need no preparation.

        sample_weight: a number for each row. Only the ratios matter, except in a table of counts.
        groups: a value for each row, such as its patient. A group's rows stay together in any inner split.
        """
        return self._fit(X, y, sample_weight, groups)


Declared = TypeVar("Declared")


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters(declared: type[Declared]) -> type[Declared]:
    """Make the settings that a classifier inherits its parameters, and list them in its docstring."""
    classifier: Any = as_settings(declared)
    lines = [inspect.cleandoc(declared.__doc__ or ""), "", "Parameters", "----------"]
    for parameter in fields(classifier):
        if parameter.init:
            lines.append(f"{parameter.name} : default={parameter.default!r}")
            lines.append(textwrap.indent(textwrap.fill(parameter.metadata["doc"], 76), "    "))
    classifier.__doc__ = "\n".join(lines)
    return classifier


def nested_values(estimator: Classifier) -> dict[str, Any]:
    """An estimator that is another's parameter, as a config would give it."""
    return {"kind": estimator.kind, **estimator._values(), "categorical_features": None}


def _as_one_row(row: Any) -> Any:
    if isinstance(row, dict | pd.Series):
        return pd.DataFrame([dict(row)])
    return [list(row)] if np.ndim(row) == 1 else row


def _seeded(values: dict[str, Any]) -> dict[str, Any]:
    """The values with a seed drawn from each RandomState, also in a nested learner."""
    seeded = values | {name: _seeded(values[name]) for name in NESTED_LEARNERS if values.get(name)}
    if isinstance(values.get("random_state"), np.random.RandomState):
        seeded["random_state"] = int(values["random_state"].randint(2**31))
    return seeded


def _jsonable(values: dict[str, Any], seeded: dict[str, Any]) -> dict[str, Any]:
    """The values with the seeds of the last fit. A function, such as a policy, is stored as unset."""
    plain = {name: plain_value(value) for name, value in values.items() if not callable(value)}
    for name in NESTED_LEARNERS:
        if values.get(name):
            plain[name] = _jsonable(values[name], seeded.get(name) or {})
    if "random_state" in seeded:
        plain["random_state"] = seeded["random_state"]
    return plain
