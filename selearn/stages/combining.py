"""The ways in which a learner may turn its training rows' votes into one label for each row."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.table import Table
from selearn.errors import InputError, suggest

DEFAULT_COMBINER = "majority"


def _by_majority(table: Table, seed: int) -> np.ndarray:
    """The table's own labels will not do, since the test rows' votes had a part in breaking their ties."""
    assert table.votes is not None
    return table.votes.plurality()


def _by_dawid_skene(table: Table, seed: int) -> np.ndarray:
    from selearn.learners.raters import dawid_skene  # slow to import, and most runs have no raters

    return dawid_skene(table).argmax(axis=1)


def _by_votes_and_columns(table: Table, seed: int) -> np.ndarray:
    from selearn.learners.raters import combine_votes

    return combine_votes(table, seed, n_jobs=1).argmax(axis=1)


# Each takes the training rows and the trial's seed, and gives their labels.
COMBINERS: dict[str, Callable[[Table, int], np.ndarray]] = {
    "majority": _by_majority,
    "dawid_skene": _by_dawid_skene,
    "selearn": _by_votes_and_columns,
}


def check_combiner(name: Any) -> str:
    if name is not None and str(name) not in COMBINERS:
        raise InputError(
            f"there is no way to combine votes called {name!r}. {suggest(name, COMBINERS)}", key="combine"
        )
    return DEFAULT_COMBINER if name is None else str(name)


def combined(table: Table, combiner: str, seed: int, kept: np.ndarray | None) -> Table:
    """The rows with one label each, and without their votes. Those marked in `kept` keep their label."""
    labels = COMBINERS[combiner](table, seed)
    if kept is not None:
        labels = np.where(kept, table.labels, labels)
    return replace(table, votes=None).with_labels(labels)
