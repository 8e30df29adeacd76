"""Drawing the bags of an ensemble's members, with replacement."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from selearn.data.groups import row_groups
from selearn.data.row_keys import group_ranks
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.kernels.bags import count_draws, hash_rows
from selearn.kernels.growth import Ranks
from selearn.learners.settings import EnsembleSettings

_HIGHEST_RATE = 3.0  # mean draws of a unit in a bag; at this rate, one bag in twenty still leaves it out
_LARGEST_BAG = 2**26  # far enough below the limit of a tree's counts that no draw can pass it
_MOST_DRAWS_A_UNIT = 16  # that are made one by one; beyond that, a binomial number for each unit is faster
_ROWS_TO_TELL_COPIES = 100_000  # and four for each distinct row: the most that are written out to find copies


class Bag(NamedTuple):
    times_drawn: np.ndarray  # for each row of the table
    draws: np.ndarray  # for each unit


class Bootstrap(Protocol):
    rows: np.ndarray  # those that can be drawn, which also stand for their repeats
    weights: np.ndarray  # of each of `rows`

    def draw(self, random: np.random.Generator) -> Bag: ...

    def left_out(self, bag: Bag, random: np.random.Generator) -> np.ndarray:
        """The positions in `rows` that can test a member fitted to this bag."""


def make_bootstrap(table: Table, ranks: Ranks, settings: EnsembleSettings) -> Bootstrap:
    if settings.sampling == "plain":
        return PlainBootstrap(table, settings.max_samples)
    return GroupedBootstrap(table, ranks, settings.max_samples)


class PlainBootstrap:
    """Draws rows by their positions in the table, whatever their groups and copies."""

    def __init__(self, table: Table, max_samples: float | None) -> None:
        self.rows = np.arange(len(table))
        self.weights = np.ones(len(table)) if table.weights is None else table.weights / table.weights.max()
        self._n_draws = _n_draws(max_samples, len(table), len(table))
        self._chances = None if table.weights is None else self.weights / self.weights.sum()

    def draw(self, random: np.random.Generator) -> Bag:
        drawn = random.choice(len(self.rows), self._n_draws, p=self._chances)
        draws = np.bincount(drawn, minlength=len(self.rows))
        return Bag(draws, draws)

    def left_out(self, bag: Bag, random: np.random.Generator) -> np.ndarray:
        return np.flatnonzero(bag.draws == 0)


class GroupedBootstrap:
    """Draws *units* in proportion to their rows' mean weight: a group, a row with its copies, or one row.

    Equal rows are merged first, and sorted by a hash of their cells. So the bags depend neither on the order
    of the rows, nor on whether a row is weighted or repeated. Where chance explains the repeats, as in a
    table of a few flags, each repeat is a unit of its own, and this is the ordinary bootstrap.
    """

    def __init__(self, table: Table, ranks: Ranks, max_samples: float | None) -> None:
        self._n_rows = len(table)
        self.rows, self.weights, repeats, is_related = _distinct_rows(table, ranks)
        self._unit, self._n_alike = np.arange(len(repeats)), repeats
        if is_related:
            self._unit, self._n_alike = _units(table, self.rows, repeats)
        self._with_alike = np.flatnonzero(self._n_alike > 1)
        each, n_all = self.weights / self._n_alike, self._n_alike.sum()
        # The weight that one draw stands for. Capping keeps a few heavy rows from crowding out all others.
        capped = np.minimum(each, _HIGHEST_RATE * self.weights.sum() / n_all)
        typical = max(capped @ self._n_alike / n_all, self.weights.sum() / _LARGEST_BAG)
        sizes = np.bincount(self._unit)
        rate = np.minimum(np.bincount(self._unit, each / typical) / sizes, _HIGHEST_RATE)
        rates = rate * np.bincount(self._unit, self._n_alike) / sizes
        self._urn = _Urn(rates, _n_draws(max_samples, int(repeats.sum()), rates.sum()))
        # What one draw of its unit adds to a row: 1, unless the unit's rate was capped or its rows differ.
        amounts = (each / typical / np.maximum(rate, np.finfo(float).tiny)[self._unit]).round(9)
        self._uneven = np.flatnonzero(amounts != 1)
        self._uneven_amounts = amounts[self._uneven]

    def draw(self, random: np.random.Generator) -> Bag:
        draws = self._urn.draw(random)
        times, times_drawn = draws[self._unit], np.zeros(self._n_rows, np.int64)
        if len(self._uneven):  # rounded at random, which keeps the mean
            times[self._uneven] = times[self._uneven] * self._uneven_amounts + random.random(
                len(self._uneven)
            )
        times_drawn[self.rows] = times
        return Bag(times_drawn, draws)

    def left_out(self, bag: Bag, random: np.random.Generator) -> np.ndarray:
        """Of several units that are alike, one stands for all, and each draw may have missed it."""
        draws, alike = bag.draws[self._unit], self._with_alike
        is_out = draws == 0
        if len(alike):
            is_out[alike] = random.random(len(alike)) < (1 - 1 / self._n_alike[alike]) ** draws[alike]
        return np.flatnonzero(is_out)


def _distinct_rows(table: Table, ranks: Ranks) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """One row for each distinct set of cells, label and group, with its total weight and its repeats.

    Also whether any rows might belong together.
    """
    keys = np.zeros(len(table), np.uint64)
    hash_rows(ranks.codes, ranks.n_codes, np.empty(ranks.n_codes.max(), np.uint32), keys)
    order = keys.argsort()
    is_new = np.append(True, np.diff(keys[order]) != 0)
    is_related = table.groups is not None or not is_new.all()
    if not is_new.all():
        tie_breakers = [table.labels] if table.groups is None else [table.labels, group_ranks(table)]
        order = np.lexsort((*tie_breakers, keys))
        for values in tie_breakers:
            is_new[1:] |= np.diff(values[order]) != 0
    starts = np.flatnonzero(is_new)
    if table.repeats is None:
        repeats = np.diff(starts, append=len(table))
    else:
        repeats = np.add.reduceat(table.repeats[order], starts)
    weights = repeats if table.weights is None else np.add.reduceat(table.weights[order], starts)
    return order[starts], weights.astype(np.float64), repeats, is_related or repeats.max() > 1


def _units(table: Table, rows: np.ndarray, repeats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct row's unit, and how many units alike it stands for."""
    share = min(1.0, (_ROWS_TO_TELL_COPIES + 4 * len(rows)) / repeats.sum())
    written = np.maximum((repeats * share).astype(np.int64), np.minimum(repeats, 2))
    groups = row_groups(replace(table, weights=None, repeats=None).take(np.repeat(rows, written)))
    if groups is None:
        return np.arange(len(rows)), repeats
    stops = written.cumsum()
    first, last = groups[stops - written], groups[stops - 1]
    # Units are numbered as they first occur, since the groups' own numbers follow the order of the table.
    _, position, unit = np.unique(first, return_index=True, return_inverse=True)
    return position.argsort().argsort()[unit], np.where(first == last, 1, repeats)


class _Urn:
    """Draws units with replacement, in proportion to their rates, and counts how often each came."""

    def __init__(self, rates: np.ndarray, n_draws: int) -> None:
        self._chances, self._n_draws = rates / rates.sum(), n_draws
        self._ends = self._chances.cumsum() * len(rates)
        self._ends[-1] = np.inf
        self._guide = self._ends.searchsorted(np.arange(len(rates)), side="right")

    def draw(self, random: np.random.Generator) -> np.ndarray:
        n_units = len(self._chances)
        if self._n_draws > _MOST_DRAWS_A_UNIT * n_units:
            return random.multinomial(self._n_draws, self._chances)
        draws = np.zeros(n_units, np.int64)
        count_draws(self._ends, self._guide, self._n_draws, random.bit_generator.random_raw(1), draws)
        return draws


def _n_draws(max_samples: float | None, n_rows: int, in_full_bag: float) -> int:
    if isinstance(max_samples, int):
        if max_samples > n_rows:
            raise InputError(f"got {max_samples}, but there are only {n_rows} rows.", key="max_samples")
        max_samples /= n_rows
    return max(1, round((max_samples or 1.0) * in_full_bag))
