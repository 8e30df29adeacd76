"""The paper's SE-tree and the self-tuning one as scikit-learn classifiers."""

from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from selearn.data.encoding import as_table, encode_table, has_names
from selearn.data.fingerprint import UNRECORDED, fingerprint
from selearn.data.row_fields import with_row_fields
from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.estimators.base import Classifier, WeightedClassifier, nested_values, with_parameters
from selearn.estimators.trees import TreeClassifier
from selearn.kernels.nodes import ABSENT, HIGH, LOW, THRESHOLD
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.positive_class import positive_class
from selearn.learners.se_tree.explorer import Explorer, SearchNode
from selearn.learners.se_tree.given_tree import GivenTree, as_given
from selearn.learners.se_tree.growth import SETreeGrowth
from selearn.learners.se_tree.knowledge import widen_schema
from selearn.learners.settings import SETreeCVSettings, SETreeSettings, is_weighted, setting
from selearn.models.base import Model
from selearn.models.boosted_rules import BoostedRules
from selearn.models.export.printing import rules_dot
from selearn.models.rules import RuleSet, with_resolution

# A search can go on after these change.
_FREE_TO_CHANGE = ("max_nodes", "time_limit", "resolution", "attribute_weights")


class _Rules(Classifier):
    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the votes that the rules cast on the training rows."""
        return self.model_.importances("")

    def export_rules(self) -> str:
        return str(self.rules_)

    def export_graphviz(self) -> str:
        return rules_dot(self.rules_)


@with_parameters
class SETreeClassifier(SETreeSettings, _Rules):
    """Rymon's Set Enumeration tree: the most general rules that are pure in training, which vote.

    `resolution` and `attribute_weights` can change without refitting.
    """

    kind: ClassVar[str] = "se_tree"
    _model_types = (RuleSet,)
    primary_tree: Any = setting(
        None,
        "A decision tree to build around, ours or scikit-learn's. It is fitted here unless it already is.",
    )
    warm_start: bool = setting(
        False, "Keep the search, so that the next `fit` on the same data goes on under a larger budget."
    )

    def fit(self, X: Any = None, y: Any = None, *, groups: Any = None) -> Self:
        """After Ctrl-C, the model holds what was found so far. With `knowledge`, the rows are optional."""
        settings = self._settings()
        X = None if X is None and settings.knowledge else as_table(X)
        table = with_row_fields(self._encode(X, y, settings), groups=groups)
        named = X is None or has_names(X)
        positive = positive_class(table)
        if is_weighted(settings.policy):
            if self.primary_tree is not None:
                raise InputError(f"the policy {self.policy!r} has no use for one.", key="primary_tree")
            self._search: tuple[Any, Any] = (None, None)
            return self._keep(
                fit_model(replace(settings, resolution="auto", attribute_weights=None), table),
                named,
                positive,
            )
        tree = self._given_tree(X, y)
        fixed = {name: value for name, value in vars(settings).items() if name not in _FREE_TO_CHANGE}
        job = self.warm_start and joblib.hash(
            (_digestible(table), tree, fixed | {"policy": repr(self.policy)})
        )
        earlier_job, growth = self._earlier_search()
        if not job or job != earlier_job:
            growth = SETreeGrowth(table, settings, tree)
        self._search = (job, growth if job else None)
        try:
            growth.run(settings.max_nodes, settings.time_limit)
        except KeyboardInterrupt:
            self._keep(growth.rules(), named, positive)
            raise
        return self._keep(growth.rules(settings.resolution == "fitted"), named, positive)

    @property
    def model_(self) -> RuleSet:
        rules, voting = super().model_, self._voting()
        if self._resolved[0] != voting:
            checked: Any = make_settings(self.kind, voting)
            resolution = checked.resolution
            if resolution == "auto" and not is_weighted(self.policy):
                resolution = "vote"
            if self._loaded_with_weights and resolution in ("auto", "fitted"):
                raise InputError(
                    "they are part of this file's fitted weights. Fit again.", key="attribute_weights"
                )
            self._resolved[:] = voting, with_resolution(rules, resolution, checked.attribute_weights)
        return self._resolved[1]

    @property
    def n_nodes_(self) -> int:
        """The nodes evaluated beyond the primary tree; at most `max_nodes`."""
        return self.model_.nodes_explored

    @property
    def n_set_aside_(self) -> int:
        """The training rows that contradict `knowledge`."""
        return self.model_.rows_set_aside

    def explored_nodes(self) -> list[SearchNode]:
        """The nodes that were not dismissed, each with its View, for a fit with `warm_start` and a policy."""
        search = getattr(self._earlier_search()[1], "search", None)
        if not isinstance(search, Explorer):
            raise InputError(
                "explored_nodes needs a fit with warm_start=True and a policy that walks the SE-tree."
            )
        return [search.node(at) for at in range(search.n_rules)]

    def _earlier_search(self) -> tuple[Any, Any]:
        return getattr(self, "_search", (None, None))

    def _voting(self) -> dict[str, Any]:
        return {"resolution": self.resolution, "attribute_weights": copy(self.attribute_weights)}

    def _keep(self, rules: Model, feature_names: bool, positive: int | None) -> Self:
        """Rules as they were grown, to be resolved on first use."""
        self._resolved: list[Any] = [None, None]  # the settings, and the rules as they vote under those
        self._loaded_with_weights = False
        return super()._adopt(rules, feature_names, positive)

    def _adopt(self, model: Model, feature_names: bool, positive: int | None = None) -> Self:
        """A loaded model already votes as its settings say."""
        self._keep(model, feature_names, positive)
        self._resolved[:], self._loaded_with_weights = (self._voting(), model), bool(self.attribute_weights)
        return self

    def _values(self) -> dict[str, Any]:
        values, tree = super()._values(), self.primary_tree
        if isinstance(tree, TreeClassifier) and values["categorical_features"] is None:
            values["categorical_features"] = tree._values()["categorical_features"]
        grown_here = isinstance(tree, TreeClassifier) and not tree.__sklearn_is_fitted__()
        return values | {"primary_tree": nested_values(tree) if grown_here else None}

    def _encode(self, X: Any, y: Any, settings: Any) -> Table:
        if not settings.knowledge:
            return super()._encode(X, y, settings)
        if X is None:
            table = Table(Schema((), ()), [], np.empty(0, np.int32))
        else:
            table = encode_table(X, self._labels(y if len(X) else []), settings.categorical_features)
        table = widen_schema(settings.knowledge, table)
        if not table.schema.columns or not table.schema.classes:
            raise InputError("without rows, it needs at least one rule with a condition.", key="knowledge")
        return table

    def _given_tree(self, X: pd.DataFrame | np.ndarray | None, y: Any) -> GivenTree | None:
        tree = getattr(self.primary_tree, "estimator", self.primary_tree)  # inside a FrozenEstimator
        if tree is None or (isinstance(tree, TreeClassifier) and not tree.__sklearn_is_fitted__()):
            return None
        by_name = X is None or has_names(X)
        if isinstance(tree, TreeClassifier):
            return as_given(tree.model_, by_name and hasattr(tree, "feature_names_in_"))
        if not isinstance(tree, DecisionTreeClassifier) or hasattr(self.primary_tree, "estimators_"):
            raise InputError(
                f"got {self.primary_tree!r}, but it should be a decision tree classifier.", key="primary_tree"
            )
        try:
            fitted = tree if hasattr(tree, "tree_") else clone(tree).fit(X, y)
        except ValueError as error:
            raise InputError(f"scikit-learn could not fit it: {error}", key="primary_tree") from None
        return _from_scikit_learn(fitted, by_name)


@with_parameters
class SETreeClassifierCV(SETreeCVSettings, _Rules, WeightedClassifier):
    """Weighted rules whose exploration, purity and voting are chosen from the training rows."""

    kind: ClassVar[str] = "se_tree_cv"
    _model_types = (BoostedRules, RuleSet)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, trusted: Any = None
    ) -> Self:
        """Fit to an array or a data frame. Text columns and missing values need no preparation.

        sample_weight: a number for each row. Only the ratios matter, except in a table of counts.
        groups: a value for each row, such as its patient. A group's rows stay together in any inner split.
        trusted: True for each row whose label was verified. Unless `label_noise` is set, it is then "auto".
        """
        settings, X = self._settings(), as_table(X)
        table = self._encode(X, y, settings)
        table = with_row_fields(table, groups=groups, trusted=trusted, weights=sample_weight)
        positive = positive_class(table, settings.positive)
        self._adopt(fit_model(settings, table), has_names(X), positive)
        # Its rules can start another card. Rules that it was given may have come from any rows.
        self._training_rows = (*(UNRECORDED if settings.start_rules else ()), fingerprint(table))
        return self

    @property
    def noise_matrix_(self) -> np.ndarray:
        """[true class, recorded class] in the order of `classes_`. Each row sums to 1."""
        if self.model_.noise_matrix is None:
            raise AttributeError("noise_matrix_ is only there after a fit with label_noise or trusted rows.")
        return self.model_.noise_matrix.copy()


def _digestible(table: Table) -> tuple[Any, ...]:
    return repr(table.schema), table.matrix(), table.labels


def _from_scikit_learn(estimator: DecisionTreeClassifier, by_name: bool) -> GivenTree:
    tree = estimator.tree_
    sides = zip(
        tree.children_left.tolist(), tree.children_right.tolist(), tree.missing_go_to_left, strict=True
    )
    children = [
        {LOW: low, HIGH: high, ABSENT: low if left else high} if low >= 0 else {} for low, high, left in sides
    ]
    for node in np.flatnonzero(tree.threshold == np.inf):
        del children[node][HIGH]
    shares = tree.value[:, 0]
    counts, label = np.rint(shares * tree.n_node_samples[:, None]).astype(np.int32), shares.argmax(axis=1)
    names = list(estimator.feature_names_in_) if by_name and hasattr(estimator, "feature_names_in_") else None
    classes = tuple(estimator.classes_.tolist())
    splits = tree.feature, _as_float64_thresholds(tree.threshold), np.full(tree.node_count, THRESHOLD)
    return GivenTree(names, tree.n_features, classes, counts, label, *splits, children, {})


def _as_float64_thresholds(thresholds: np.ndarray) -> np.ndarray:
    """scikit-learn rounds a cell to float32 first. These are the largest numbers that it sends left."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, -np.inf), below)
    halfway = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
    return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))
