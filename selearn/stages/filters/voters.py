"""The learners that vote in the ensemble and partitioning filters, and the folds that they vote in."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from selearn.data.groups import row_groups, stratified_folds
from selearn.data.table import Table
from selearn.data.weights import in_observations
from selearn.errors import InputError, suggest
from selearn.learners.registry import LEARNERS, fit_model, make_settings, setting_names
from selearn.learners.settings import Positive
from selearn.stages.feature_space import FeatureSpace
from selearn.stages.filters.voting import ABSTAIN
from selearn.stages.naive_bayes import NaiveBayes

NEAREST_NEIGHBOUR, NAIVE_BAYES = "nearest_neighbour", "naive_bayes"
PRUNED_TREE = {"kind": "j48"}


def _checked(spec: Any) -> dict[str, Any]:
    """A learner's kind and settings, in one spelling."""
    values = dict(spec) if isinstance(spec, Mapping) else {"kind": spec}
    kind, kinds = values.pop("kind", None), [*LEARNERS, NEAREST_NEIGHBOUR, NAIVE_BAYES]
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError(f"a filter has no learner {kind or spec!r}. {suggest(kind, kinds)}")
    if "categorical_features" in values:
        raise InputError("categorical_features: a filter's learners take the columns as they were read.")
    if kind in LEARNERS:
        make_settings(kind, values)
    elif values:
        raise InputError(f"{next(iter(values))}: {kind} has no settings.")
    return {"kind": kind, **dict(sorted(values.items()))}


Voter = Annotated[dict[str, Any], BeforeValidator(_checked)]
FoldCount = Annotated[Positive, Field(ge=2, le=100)]


def inner_folds(table: Table, n_folds: int, random: np.random.Generator) -> np.ndarray:
    """Each row's fold. A group, or a set of copies, is in one fold, so that it cannot vouch for itself."""
    return stratified_folds(table.labels, n_folds, random.permutation(len(table)), row_groups(table))


def votes_of(
    voter: Voter, table: Table, train_rows: np.ndarray, rows: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The classes that the voter, fitted on some of the table's rows, gives to `rows`."""
    if not len(train_rows):
        return np.full(len(rows), ABSTAIN)
    # With the whole table's size, so that every fold's voter has the same settings.
    train, values = in_observations(table).take(train_rows), dict(voter)
    if (kind := values.pop("kind")) == NAIVE_BAYES:
        space = FeatureSpace.of(table)
        return NaiveBayes(space.take(train_rows), train.labels).predict(space.take(rows))
    if "random_state" in setting_names(kind) and values.get("random_state") is None:
        values["random_state"] = int(random.integers(2**31))
    return fit_model(make_settings(kind, values), train).predict(table.take(rows).matrix())
