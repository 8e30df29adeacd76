"""Bagging and the random forest."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from selearn.data.table import Table
from selearn.errors import InputError
from selearn.learners.fit_cache import FitCache
from selearn.learners.registry import fit_model
from selearn.learners.row_weights import class_totals, in_rows
from selearn.learners.settings import BaggingSettings, EnsembleSettings, ForestSettings, WeightSettings
from selearn.learners.trees.bootstrap import Bootstrap, make_bootstrap
from selearn.learners.trees.grower import Grower
from selearn.models.base import Model
from selearn.models.ensemble import Ensemble, member_votes
from selearn.models.votes import winners

# Fits one member, from how often each row was drawn and the member's own random numbers.
FitMember = Callable[[np.ndarray, np.random.Generator], Model]


def fit_bagging(table: Table, settings: BaggingSettings, cache: FitCache) -> Ensemble:
    table, base = in_rows(table), settings.base
    grower = Grower(table, settings)
    bootstrap = make_bootstrap(table, grower.ranks, settings)
    if base is None:
        return _fit_members(table, settings, bootstrap, lambda times_drawn, _: grower.grow(times_drawn))

    def fit_member(times_drawn: np.ndarray, random: np.random.Generator) -> Model:
        rows = bootstrap.rows[times_drawn[bootstrap.rows] > 0]
        if isinstance(base, WeightSettings):
            bag = replace(table.take(rows), weights=times_drawn[rows].astype(np.float64))
        else:
            bag = replace(table, weights=None).take(np.repeat(rows, times_drawn[rows]))
        seed: dict[str, Any] = {"random_state": int(random.integers(2**62))}
        return fit_model(replace(base, **seed) if hasattr(base, "random_state") else base, bag)

    return _fit_members(table, settings, bootstrap, fit_member)


def fit_forest(table: Table, settings: ForestSettings, cache: FitCache) -> Ensemble:
    table, n_columns = in_rows(table), len(table.schema.columns)
    n_features = _n_features(settings.max_features, n_columns)
    grower = Grower(table, settings)

    def fit_member(times_drawn: np.ndarray, random: np.random.Generator) -> Model:
        if settings.features_per == "tree":
            return grower.grow(times_drawn, np.sort(random.choice(n_columns, n_features, replace=False)))
        return grower.grow(times_drawn, max_features=n_features, seed=int(random.integers(2**62)))

    return _fit_members(table, settings, make_bootstrap(table, grower.ranks, settings), fit_member)


def _fit_members(
    table: Table, settings: EnsembleSettings, bootstrap: Bootstrap, fit_member: FitMember
) -> Ensemble:
    """Each member has its own seed, so the model is the same for any number of threads."""
    if settings.n_jobs == 0:
        raise InputError("n_jobs: got 0, but it should be a number of threads, or -1 for all cores.")
    rows = table.matrix()[bootstrap.rows] if settings.oob_score else None

    def fit_one(seed: np.random.SeedSequence) -> tuple[Model, tuple[np.ndarray, np.ndarray] | None]:
        random = np.random.default_rng(seed)
        bag = bootstrap.draw(random)
        member = fit_member(bag.times_drawn, random)
        if rows is None:
            return member, None
        left_out = bootstrap.left_out(bag, random)
        return member, (left_out, member_votes(member, rows[left_out], settings.voting))

    seeds = np.random.SeedSequence(settings.random_state).spawn(settings.n_estimators)
    parallel = Parallel(settings.n_jobs, require="sharedmem", return_as="generator")
    members, votes = [], np.zeros((0 if rows is None else len(rows), len(table.schema.classes)))
    for member, out_of_bag in parallel(delayed(fit_one)(seed) for seed in seeds):
        members.append(member)
        if out_of_bag is not None:
            votes[out_of_bag[0]] += out_of_bag[1]
    oob_error = None if rows is None else _error_of(votes, table, bootstrap)
    return Ensemble(members[0].schema, members, class_totals(table), oob_error, settings.voting)


def _error_of(votes: np.ndarray, table: Table, bootstrap: Bootstrap) -> float:
    """Over the rows that some bag left out, by their weights."""
    tested = votes.any(axis=1)
    wrong = winners(votes[tested], class_totals(table)) != table.labels[bootstrap.rows[tested]]
    return float(np.average(wrong, weights=bootstrap.weights[tested])) if len(wrong) else math.nan


def _n_features(wanted: str | int | float | None, n_columns: int) -> int:
    if wanted is None:
        return n_columns
    if isinstance(wanted, str):
        return max(1, int(math.sqrt(n_columns) if wanted == "sqrt" else math.log2(n_columns)))
    if isinstance(wanted, float):
        return max(1, int(wanted * n_columns))
    if wanted > n_columns:
        raise InputError(f"max_features: got {wanted}, but there are only {n_columns} columns.")
    return wanted
