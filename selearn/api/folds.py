"""The folds of `fit`: stratified, or periods of time. Groups and copies stay on one side."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.data.weights import lists_classes_apart, written_out
from selearn.errors import InputError
from selearn.stages.problems.population import Population
from selearn.stages.splits import Split, TimeSplit


class Folds(NamedTuple):
    of_rows: np.ndarray  # the fold that tests each row, or -1
    training_rows: Callable[[int], np.ndarray]


def cases_to_split(table: Table) -> Table | None:
    """A table of counts written out, or None if the rows can be split as they are.

    To hold out a row of counts would leave only the other classes' rows of its case to learn from.
    """
    if table.repeats is None or table.groups is not None:
        return None
    listed = table.take(np.flatnonzero(table.repeats))
    return written_out(listed) if table.repeats.max() > 1 and lists_classes_apart(listed) else None


def plan_folds(
    table: Table, groups: np.ndarray | None, times: np.ndarray | None, wanted: int, seed: int
) -> Folds | None:
    """As many as are wanted, or as the rows allow. None for a table of one row."""
    split: Split
    if times is not None:
        if (count := min(wanted, len(np.unique(times)) - 1)) == 0:
            raise InputError("`time`: all rows have the same time, so there are no later rows to test on.")
        split = TimeSplit(folds=count)
    elif (n_groups := len(table) if groups is None else int(groups.max()) + 1) > 1:
        split = Split(folds=min(wanted, n_groups))
    elif groups is None:
        return None
    else:
        raise InputError(
            "`folds`: all rows are in one group, which is too few to hold any out. Pass `folds=0`."
        )
    population = Population.of(replace(table, groups=groups, times=times))
    fold_of = split.assign(population, seed)
    folds = Folds(fold_of, lambda fold: split.rows(population, fold_of, seed, fold)[0])
    if times is not None and not all(len(folds.training_rows(fold)) for fold in range(split.folds)):
        raise InputError(
            "`time`: every group or copied row of a training period occurs in the test period too, which "
            "leaves nothing to train on. To predict the future of known groups, pass `known_groups=True`."
        )
    return folds
