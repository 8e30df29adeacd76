"""Bagging and the random forest."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from selearn.data.table import Table
from selearn.errors import InputError
from selearn.learners.fit_cache import FitCache
from selearn.learners.registry import fit_model
from selearn.learners.settings import BaggingSettings, EnsembleSettings, ForestSettings
from selearn.learners.trees.grower import Grower
from selearn.models.base import Model
from selearn.models.ensemble import Ensemble
from selearn.models.votes import winners

# Fits one member, from how often each row was drawn and the member's own random numbers.
FitMember = Callable[[np.ndarray, np.random.Generator], Model]


def fit_bagging(table: Table, settings: BaggingSettings, cache: FitCache) -> Ensemble:
    size, base = _bag_size(table, settings), settings.base
    if base is None:
        grower = Grower(table, settings, size)
        return _fit_members(table, settings, lambda times_drawn, _: grower.grow(times_drawn))

    def fit_member(times_drawn: np.ndarray, random: np.random.Generator) -> Model:
        bag = table.take(np.repeat(np.arange(len(table)), times_drawn))
        return fit_model(replace(base, random_state=int(random.integers(2**62))), bag)

    return _fit_members(table, settings, fit_member)


def fit_forest(table: Table, settings: ForestSettings, cache: FitCache) -> Ensemble:
    n_columns = len(table.schema.columns)
    n_features = _n_features(settings.max_features, n_columns)
    grower = Grower(table, settings, _bag_size(table, settings))

    def fit_member(times_drawn: np.ndarray, random: np.random.Generator) -> Model:
        if settings.features_per == "tree":
            return grower.grow(times_drawn, np.sort(random.choice(n_columns, n_features, replace=False)))
        return grower.grow(times_drawn, max_features=n_features, seed=int(random.integers(2**62)))

    return _fit_members(table, settings, fit_member)


def _fit_members(table: Table, settings: EnsembleSettings, fit_member: FitMember) -> Ensemble:
    """Each member has its own seed, so the model is the same for any number of threads."""
    if settings.n_jobs == 0:
        raise InputError("n_jobs: got 0, but it should be a number of threads, or -1 for all cores.")
    size, rows = _bag_size(table, settings), table.matrix() if settings.oob_score else None

    def fit_one(seed: np.random.SeedSequence) -> tuple[Model, tuple[np.ndarray, np.ndarray] | None]:
        random = np.random.default_rng(seed)
        times_drawn = np.bincount(random.integers(len(table), size=size), minlength=len(table))
        member = fit_member(times_drawn, random)
        if rows is None:
            return member, None
        left_out = np.flatnonzero(times_drawn == 0)
        return member, (left_out, member.predict(rows[left_out]))

    seeds = np.random.SeedSequence(settings.random_state).spawn(settings.n_estimators)
    parallel = Parallel(settings.n_jobs, require="sharedmem", return_as="generator")
    members, votes = [], np.zeros((0 if rows is None else len(rows), len(table.schema.classes)), np.int32)
    for member, out_of_bag in parallel(delayed(fit_one)(seed) for seed in seeds):
        members.append(member)
        if out_of_bag is not None:
            votes[out_of_bag] += 1
    oob_error = None if rows is None else _error_of(votes, table)
    return Ensemble(members[0].schema, members, table.class_counts, oob_error)


def _error_of(votes: np.ndarray, table: Table) -> float:
    """Over the rows that some bag left out."""
    judged = votes.any(axis=1)
    wrong = winners(votes[judged], table.class_counts) != table.labels[judged]
    return float(wrong.mean()) if len(wrong) else math.nan


def _bag_size(table: Table, settings: EnsembleSettings) -> int:
    wanted = 1.0 if settings.max_samples is None else settings.max_samples
    if isinstance(wanted, float):
        return max(1, round(wanted * len(table)))
    if wanted > len(table):
        raise InputError(f"max_samples: got {wanted}, but there are only {len(table)} rows.")
    return wanted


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
