"""Khoshgoftaar and Rebours's iterative partitioning filter."""

import numpy as np
from pydantic import Field, field_validator

from selearn.data.table import Table
from selearn.errors import InputError
from selearn.learners.settings import Positive, Share
from selearn.stages.filters.protocol import BuiltInFilter
from selearn.stages.filters.voters import (
    NEAREST_NEIGHBOUR,
    PRUNED_TREE,
    FoldCount,
    Voter,
    inner_folds,
    votes_of,
)
from selearn.stages.filters.voting import Vote, outvoted_labels


class PartitioningFilter(BuiltInFilter):
    """Each round fits a learner on each part of the remaining rows, and drops the rows that they outvote.

    The learner of a row's own part must be among those against it.
    It stops after `patience` rounds in a row that each dropped less than `tolerance` of the table.
    """

    vote: Vote = Field(
        default="majority", description="Whether most of the learners must reject a label, or all."
    )
    partitions: FoldCount = Field(default=5, description="The number of parts in each round.")
    learner: Voter = Field(
        default=PRUNED_TREE,
        description="The learner to fit on each part: `naive_bayes` or any built-in learner.",
    )
    tolerance: Share = Field(
        default=0.01, description="A round is quiet if it flags less than this share of the training rows."
    )
    patience: Positive = Field(
        default=3, description="The filter stops after this many quiet rounds in a row."
    )
    max_rounds: Positive = Field(default=20, description="The largest number of rounds.")

    @field_validator("learner")
    @classmethod
    def _generalises(cls, learner: Voter) -> Voter:
        if learner["kind"] == NEAREST_NEIGHBOUR:
            raise InputError(f"{NEAREST_NEIGHBOUR} votes only in the ensemble filter.")
        return learner

    def corrected_labels(self, table: Table, random: np.random.Generator) -> np.ndarray:
        labels, quiet_rounds = table.labels.copy(), 0
        for _ in range(self.max_rounds):
            remaining = np.flatnonzero(labels == table.labels)
            if quiet_rounds == self.patience or not len(remaining):
                break
            labels[remaining] = self._round(table.take(remaining), random)
            n_dropped = np.count_nonzero(labels[remaining] != table.labels[remaining])
            quiet_rounds = quiet_rounds + 1 if n_dropped < self.tolerance * len(table) else 0
        return labels

    def _round(self, table: Table, random: np.random.Generator) -> np.ndarray:
        rows = np.arange(len(table))
        found, parts = np.unique(inner_folds(table, self.partitions, random), return_inverse=True)
        votes = np.array(
            [votes_of(self.learner, table, rows[parts == at], rows, random) for at in range(len(found))]
        )
        # Without this veto, each round's small and weak learners would wear a small table away.
        is_fitted = votes[parts, rows] == table.labels
        return np.where(is_fitted, table.labels, outvoted_labels(table.labels, votes, self.vote))
