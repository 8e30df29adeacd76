"""Brodley and Friedl's ensemble filter."""

from typing import Annotated

import numpy as np
from pydantic import Field

from selearn.data.table import Table
from selearn.stages.feature_space import FeatureSpace
from selearn.stages.filters.protocol import BuiltInFilter
from selearn.stages.filters.voters import (
    NAIVE_BAYES,
    NEAREST_NEIGHBOUR,
    PRUNED_TREE,
    FoldCount,
    Voter,
    inner_folds,
    votes_of,
)
from selearn.stages.filters.voting import ABSTAIN, Vote, outvoted_labels
from selearn.stages.neighbours import nearest_by_key


class EnsembleFilter(BuiltInFilter):
    """A label looks wrong if most or all of the learners, fitted on the other folds, predict another."""

    vote: Vote = Field(
        default="majority", description="Whether most of the learners must reject a label, or all."
    )
    folds: FoldCount = Field(default=5, description="The number of folds of cross-validation.")
    learners: Annotated[list[Voter], Field(min_length=1, max_length=100)] = Field(
        default=[PRUNED_TREE, {"kind": NEAREST_NEIGHBOUR}, {"kind": NAIVE_BAYES}],
        description="The learners that vote: `nearest_neighbour`, `naive_bayes` or any built-in learner.",
    )

    def corrected_labels(self, table: Table, random: np.random.Generator) -> np.ndarray:
        folds = inner_folds(table, self.folds, random)
        votes = np.array([_out_of_fold_votes(voter, table, folds, random) for voter in self.learners])
        return outvoted_labels(table.labels, votes, self.vote)


def _out_of_fold_votes(
    voter: Voter, table: Table, folds: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    if voter["kind"] == NEAREST_NEIGHBOUR:  # one search serves all the folds
        _, in_other_folds = nearest_by_key(FeatureSpace.of(table), folds, 1, random.permutation(len(table)))
        return np.append(table.labels, ABSTAIN)[in_other_folds.rows[:, 0]]
    votes = np.empty(len(table), np.int32)
    for fold in np.unique(folds).tolist():
        rows = np.flatnonzero(folds == fold)
        votes[rows] = votes_of(voter, table, np.flatnonzero(folds != fold), rows, random)
    return votes
