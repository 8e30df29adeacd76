"""Fitting another library's classifier to a table, and checking what it answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selearn.data.table import Table
from selearn.estimators.sklearn_adapter.features import CategoryFeatures, Form, form_for, learn_features
from selearn.estimators.sklearn_adapter.members import (
    final_estimator,
    fit_keywords,
    libraries_of,
    members,
    split_by_groups,
)
from selearn.estimators.sklearn_adapter.outputs import outputs_of
from selearn.estimators.sklearn_adapter.recipe import Recipe, configure, isolated
from selearn.stages.given import GIVEN, Told, as_keywords

_SUM_TOLERANCE = 1e-3  # probabilities are often single precision, or rounded


@dataclass(frozen=True, eq=False)
class AdaptedEstimator:
    recipe: Recipe
    identity: str | None
    transform_output: str  # scikit-learn's global setting, when the run was planned
    form: Form
    takes_class_names: bool
    is_built_in: bool  # one of selearn's own classes, with no other estimator in it
    weight_keywords: list[str]
    group_keywords: list[str]
    trusted_keywords: list[str]  # which get a table's own marks without being `given` them
    given_keywords: dict[str, list[str]]

    @classmethod
    def of(
        cls, recipe: Recipe, example: Any, identity: str | None, transform_output: str
    ) -> "AdaptedEstimator":
        weights, groups, trusted = (
            fit_keywords(example, name) for name in ("sample_weight", "groups", "trusted")
        )
        form = form_for(example)
        is_ours = form == "selearn" and "selearn" in libraries_of(final_estimator(example))
        is_built_in = all(type(each).__module__.startswith("selearn.") for each in members(example))
        given = {name: fit_keywords(example, name, is_given=True) for name in GIVEN}
        return cls(
            recipe, identity, transform_output, form, is_ours, is_built_in, weights, groups, trusted, given
        )

    @property
    def name(self) -> str:
        return self.recipe.part.name

    @property
    def packages(self) -> dict[str, str]:
        return self.recipe.part.packages

    @property
    def takes_weights(self) -> bool:
        """If not, it is fitted as if every row had the weight 1, but without the rows of weight 0."""
        return bool(self.weight_keywords)

    def fit(self, table: Table, seed: int, told: Told | None = None) -> "FittedEstimator":
        if table.weights is not None and not self.takes_weights and table.weights.any():
            table = table.take(np.flatnonzero(table.weights))
        return FittedEstimator(self, table, seed, told or {})


class FittedEstimator:
    """A fitted classifier, with what a trial reads from a model."""

    complete = True
    nodes_explored = 0

    def __init__(self, adapted: AdaptedEstimator, table: Table, seed: int, told: Told) -> None:
        self._part, self._seed, self._classes = adapted.recipe.part, seed, table.schema.classes
        self._output = adapted.transform_output
        self._present = np.flatnonzero(table.class_counts)
        self._estimator: Any = None
        if len(self._present) == 1:
            return  # many estimators refuse a single class
        # XGBoost needs 0 to k - 1, without gaps. Our own classifiers' settings may name the real classes.
        is_ours = adapted.takes_class_names
        sent = [self._classes[at] for at in self._present] if is_ours else list(range(len(self._present)))
        self._sent, self._position_of = sent, dict(zip(sent, self._present.tolist(), strict=True))
        label_of = dict.fromkeys(self._classes) | {
            self._classes[at]: label for label, at in self._position_of.items()
        }
        labels = np.searchsorted(self._present, table.labels)

        self._features = features = learn_features(adapted.form, table)
        categorical = (
            [features.names[at] for at in features.categories]
            if isinstance(features, CategoryFeatures)
            else None
        )
        X, y = features.of(table.matrix()), pd.Index(sent).to_numpy()[labels] if is_ours else labels
        keywords = (
            {name: table.weights.copy() for name in adapted.weight_keywords}
            if table.weights is not None
            else {}
        )
        if table.trusted is not None:
            keywords |= {name: table.trusted.copy() for name in adapted.trusted_keywords}
        for name, value in as_keywords(told, table).items():
            keywords |= dict.fromkeys(adapted.given_keywords[name], value)
        with self._part.running(), isolated(seed, self._output):
            self._estimator = adapted.recipe.build(seed)
            configure(self._estimator, seed, label_of, categorical)
            if table.groups is not None:
                split_by_groups(self._estimator, labels, table.groups, seed)
                keywords |= {name: table.groups.copy() for name in adapted.group_keywords}
            self._estimator.fit(X, y, **keywords)

    @property
    def size(self) -> float:
        """The leaves of a tree, or of all the trees in an ensemble. NaN for any other estimator."""
        last = final_estimator(self._estimator)
        trees = getattr(last, "estimators_", None)
        trees = trees.ravel() if isinstance(trees, np.ndarray) else trees
        return sum(map(_size, trees if isinstance(trees, list | np.ndarray) else [last]))

    def outputs(self) -> bytes:
        return outputs_of(self._estimator, self._part)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        if self._estimator is None:
            return np.full(len(rows), self._present[0])
        predicted = self._answer("predict", rows)
        if predicted.shape not in ((len(rows),), (len(rows), 1)):
            raise self._part.error(f"predicted the shape {predicted.shape} for {len(rows):,} rows.")
        return self._positions(predicted.ravel())

    def predict_proba(self, rows: np.ndarray) -> np.ndarray | None:
        """A column for each of the schema's classes, or None if the estimator gives no probabilities."""
        probabilities = np.zeros((len(rows), len(self._classes)))
        if self._estimator is None:
            probabilities[:, self._present[0]] = 1
            return probabilities
        if not hasattr(self._estimator, "predict_proba"):
            return None
        given = self._answer("predict_proba", rows)
        columns = self._positions(np.ravel(getattr(self._estimator, "classes_", self._sent)))
        if given.shape != (len(rows), len(columns)):
            wanted = f"{len(rows):,} rows and {len(columns)} classes"
            raise self._part.error(f"gave probabilities of the shape {given.shape} for {wanted}.")
        is_numeric = given.dtype.kind in "biuf"
        if not (is_numeric and (given >= 0).all() and (abs(given.sum(axis=1) - 1) <= _SUM_TOLERANCE).all()):
            raise self._part.error("gave probabilities that are missing, negative or do not add up to 1.")
        probabilities[:, columns] = given
        return probabilities

    def _answer(self, method: str, rows: np.ndarray) -> np.ndarray:
        X = self._features.of(rows)
        # CatBoost predicts on every core, whatever it was fitted on.
        keywords = {"thread_count": 1} if type(self._estimator).__module__.startswith("catboost.") else {}
        with self._part.running(), isolated(self._seed, self._output):
            return np.asarray(getattr(self._estimator, method)(X, **keywords))

    def _positions(self, labels: np.ndarray) -> np.ndarray:
        """The place of each of the estimator's labels among the schema's classes."""
        with self._part.running():
            places, found = pd.factorize(labels, use_na_sentinel=False)
        by_name = {name: at for at, name in enumerate(self._classes) if isinstance(name, str)}
        position_of = by_name | self._position_of
        if unknown := [label for label in found.tolist() if label not in position_of]:
            given = ", ".join(map(repr, self._sent[:10])) + ", ..." * (len(self._sent) > 10)
            raise self._part.error(f"predicted the unknown class {unknown[0]!r}. It was fitted on {given}.")
        return np.array([position_of[label] for label in found.tolist()], dtype=np.intp)[places]


def _size(member: Any) -> float:
    if hasattr(getattr(member, "tree_", None), "n_leaves"):  # much faster than the method, over a forest
        return member.tree_.n_leaves
    if "selearn" in libraries_of(member):
        return member.model_.size
    return member.get_n_leaves() if hasattr(member, "get_n_leaves") else np.nan
