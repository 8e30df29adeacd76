"""Bagging (Breiman, 1996) and the random forest (Breiman, 2001)."""

import math
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from selearn.data.table import Table
from selearn.errors import InputError
from selearn.kernels.pruning import add_shares_by_limit
from selearn.learners.fitting import FitCache, fit_model
from selearn.learners.row_weights import class_totals
from selearn.learners.settings import BaggingSettings, EnsembleSettings, ForestSettings, WeightSettings
from selearn.learners.trees.bootstrap import Bootstrap, make_bootstrap
from selearn.learners.trees.grower import Grower
from selearn.learners.trees.pruning import prune_small_splits
from selearn.models.base import Model
from selearn.models.ensemble import Ensemble, member_votes
from selearn.models.tree import Tree
from selearn.models.voting import winners

# Fits one member, from how often each row was drawn and the member's own random numbers.
FitMember = Callable[[np.ndarray, np.random.Generator], Model]
# With the positions in the bootstrap's rows that its bag left out, if those are wanted.
Member = tuple[Model, np.ndarray | None]
LIMITS = np.array([2, 8, 16, 32])
_FEWEST_ROWS, _MOST_ROWS = 50, 3000  # to test on
_MOST_SHARES = 2**17  # rows times classes, which bounds the memory


def fit_bagging(table: Table, settings: BaggingSettings, cache: FitCache) -> Ensemble:
    base = settings.base
    grower = Grower(table, settings, settings.n_estimators)
    bootstrap = make_bootstrap(table, grower.ranks, settings)

    def fit_member(times_drawn: np.ndarray, random: np.random.Generator) -> Model:
        if base is None:
            return grower.grow(times_drawn)
        rows = bootstrap.rows[times_drawn[bootstrap.rows] > 0]
        times = times_drawn[rows]
        if isinstance(base, WeightSettings):
            bag = replace(table.take(rows), weights=times.astype(np.float64), repeats=times)
        else:
            bag = replace(table, weights=None, repeats=None, size=None).take(np.repeat(rows, times))
        seed: dict[str, Any] = {"random_state": int(random.integers(2**62))}
        return fit_model(replace(base, **seed) if hasattr(base, "random_state") else base, bag)

    return _gather(
        table, settings, bootstrap, _fit_members(settings, bootstrap, fit_member, _seeds(settings))
    )


def fit_forest(table: Table, settings: ForestSettings, cache: FitCache) -> Ensemble:
    n_columns, seeds = len(table.schema.columns), _seeds(settings)
    n_features, is_tuned = _n_features(settings.max_features, n_columns), settings.min_samples_split == "auto"
    grower = Grower(
        table, replace(settings, min_samples_split=2) if is_tuned else settings, settings.n_estimators
    )
    bootstrap = make_bootstrap(table, grower.ranks, settings)

    def fit_member(times_drawn: np.ndarray, random: np.random.Generator) -> Model:
        if settings.features_per == "tree":
            return grower.grow(times_drawn, np.sort(random.choice(n_columns, n_features, replace=False)))
        return grower.grow(times_drawn, max_features=n_features, seed=int(random.integers(2**62)))

    pilots: list[Any] = []
    if is_tuned and (n_pilots := n_pilot_trees(len(seeds))) > 1:
        pilots = list(
            _fit_members(replace(settings, oob_score=True), bootstrap, fit_member, seeds[:n_pilots])
        )
        limit = best_limit(table, bootstrap, pilots, len(seeds))
        grower.settings = replace(settings, min_samples_split=limit)
        if limit > 2:
            pilots = [(prune_small_splits(tree, limit), left_out) for tree, left_out in pilots]
    others = _fit_members(settings, bootstrap, fit_member, seeds[len(pilots) :])
    return _gather(table, settings, bootstrap, chain(pilots, others))


def _seeds(settings: EnsembleSettings) -> list[np.random.SeedSequence]:
    """Each member has its own seed, so the model is the same for any number of threads."""
    return np.random.SeedSequence(settings.random_state).spawn(settings.n_estimators)


def _fit_members(
    settings: EnsembleSettings,
    bootstrap: Bootstrap,
    fit_member: FitMember,
    seeds: list[np.random.SeedSequence],
) -> Iterable[Member]:
    if settings.n_jobs == 0:
        raise InputError("got 0, but it should be a number of threads, or -1 for all cores.", key="n_jobs")

    def fit_one(seed: np.random.SeedSequence) -> Member:
        random = np.random.default_rng(seed)
        bag = bootstrap.draw(random)
        member = fit_member(bag.times_drawn, random)
        return member, bootstrap.left_out(bag, random) if settings.oob_score else None

    if settings.n_jobs in (None, 1):  # joblib's bookkeeping would slow small trees by a tenth
        return map(fit_one, seeds)
    return Parallel(settings.n_jobs, require="sharedmem", return_as="generator")(map(delayed(fit_one), seeds))


def _gather(
    table: Table, settings: EnsembleSettings, bootstrap: Bootstrap, fitted: Iterable[Member]
) -> Ensemble:
    members, oob_error = [], None
    if settings.oob_score:
        rows, votes = (
            table.matrix()[bootstrap.rows],
            np.zeros((len(bootstrap.rows), len(table.schema.classes))),
        )
        for member, left_out in fitted:
            members.append(member)
            votes[left_out] += member_votes(
                copy(member), rows[left_out], settings.voting
            )  # it keeps no routes
        oob_error = _error_of(votes, table, bootstrap)
    else:
        members = [member for member, _ in fitted]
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
        raise InputError(f"got {wanted}, but there are only {n_columns} columns.", key="max_features")
    return wanted


def n_pilot_trees(n_estimators: int) -> int:
    return min(8, n_estimators // 2)


def best_limit(
    table: Table, bootstrap: Bootstrap, pilots: list[tuple[Tree, np.ndarray]], n_trees: int
) -> int:
    """The limit with the least Brier score for `n_trees` trees, if it beats full trees by a standard error.

    Leaves of one row suit clean labels, and larger ones suit noisy labels. A full tree holds the tree for
    every larger `min_samples_split`, so the first few trees show out of bag how each limit would do.
    Each pilot tree comes with the positions in `bootstrap.rows` that its bag left out.
    """
    n_classes = len(table.schema.classes)
    stride = -(-len(bootstrap.rows) // min(_MOST_ROWS, _MOST_SHARES // n_classes))
    sample = table.take(bootstrap.rows[::stride])
    rows, n_votes = np.ascontiguousarray(sample.matrix()), np.zeros(len(sample))
    sums, squares = np.zeros((len(LIMITS), len(sample), n_classes)), np.zeros((len(LIMITS), len(sample)))
    for tree, left_out in pilots:
        tested = left_out if stride == 1 else left_out[left_out % stride == 0] // stride
        add_shares_by_limit(tree.nodes, tree.counts, tree.apply(rows[tested]), tested, LIMITS, sums, squares)
        n_votes[tested] += 1
    tested = np.flatnonzero(n_votes >= 2)
    assert table.size is not None
    in_whole_table = len(tested) * table.size.rows / len(table)  # so that a fold decides as the whole does
    if in_whole_table < _FEWEST_ROWS:
        return int(LIMITS[0])
    sums, squares, n_votes = sums[:, tested], squares[:, tested], n_votes[tested]
    # The square of a forest's mean is mostly products of different trees, which a few estimate without bias.
    products = (np.einsum("lrc,lrc->lr", sums, sums) - squares) / (n_votes * (n_votes - 1))
    right = sums[:, np.arange(len(tested)), sample.labels[tested]] / n_votes
    brier = products + (squares / n_votes - products) / n_trees - 2 * right
    gains = (brier[0] - brier) * bootstrap.weights[::stride][tested]
    best = gains.sum(axis=1).argmax()
    return int(LIMITS[best if gains[best].mean() > gains[best].std() / np.sqrt(len(tested)) else 0])
