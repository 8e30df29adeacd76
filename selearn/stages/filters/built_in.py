"""The built-in filters, and the votes of neighbours or learners by which they judge a label."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from selearn.data.groups import row_groups, stratified_folds
from selearn.data.table import Table
from selearn.data.weights import in_observations
from selearn.errors import InputError, suggest
from selearn.learners.catalogue import LEARNERS
from selearn.learners.fitting import fit_model, make_settings, setting_names
from selearn.learners.settings import Positive, Share
from selearn.stages.feature_space import FeatureSpace, NaiveBayes, nearest, nearest_by_key
from selearn.stages.filters.protocol import BuiltInFilter, Judgement
from selearn.stages.given import GIVEN, Told, as_label_noise

ABSTAIN = -1
Vote = Literal["majority", "consensus"]
NEAREST_NEIGHBOUR, NAIVE_BAYES = "nearest_neighbour", "naive_bayes"
PRUNED_TREE = {"kind": "j48"}


def plurality(votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (voters, rows) classes, each row's commonest and its count. A tie goes to the earliest voter."""
    counts = np.array([((votes == vote) & (vote != ABSTAIN)).sum(axis=0) for vote in votes])
    return votes[counts.argmax(axis=0), np.arange(votes.shape[1])], counts.max(axis=0)


def outvoted_labels(labels: np.ndarray, votes: np.ndarray, vote: Vote) -> np.ndarray:
    """Where most or all of the voters reject a label, their commonest other class takes its place."""
    against = np.where(votes == labels, ABSTAIN, votes)
    n_against = (against != ABSTAIN).sum(axis=0)
    is_rejected = n_against == len(votes) if vote == "consensus" else 2 * n_against > len(votes)
    return np.where(is_rejected, plurality(against)[0], labels)


def _checked(spec: Any) -> dict[str, Any]:
    """A learner's kind and settings, in one spelling."""
    values = dict(spec) if isinstance(spec, Mapping) else {"kind": spec}
    kind, kinds = values.pop("kind", None), [*LEARNERS, NEAREST_NEIGHBOUR, NAIVE_BAYES]
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError(f"a filter has no learner {kind or spec!r}. {suggest(kind, kinds)}")
    if "categorical_features" in values:
        raise InputError(
            "a filter's learners take the columns as they were read.", key="categorical_features"
        )
    if kind in LEARNERS:
        make_settings(kind, values)
    elif values:
        raise InputError(f"{kind} has no settings.", key=next(iter(values)))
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


class EditedNeighbours(BuiltInFilter):
    """A label looks wrong if another class has more of the row's `k` nearest neighbours.

    These are the edited nearest neighbours of Wilson (1972).
    """

    k: Annotated[Positive, Field(le=100)] = Field(default=3, description="The number of neighbours.")

    def judge(self, table: Table, random: np.random.Generator, told: Told) -> Judgement:
        neighbours = nearest(
            FeatureSpace.of(table), min(self.k, len(table) - 1), random.permutation(len(table))
        )
        votes = table.labels[np.ascontiguousarray(neighbours.rows.T)]
        winners, counts = plurality(votes)
        return Judgement(np.where(counts > (votes == table.labels).sum(axis=0), winners, table.labels))


class EnsembleFilter(BuiltInFilter):
    """A label looks wrong if most or all of the learners, fitted on the other folds, predict another.

    This is the filter of Brodley and Friedl, Identifying Mislabeled Training Data (1999).
    """

    vote: Vote = Field(
        default="majority", description="Whether most of the learners must reject a label, or all."
    )
    folds: FoldCount = Field(default=5, description="The number of folds of cross-validation.")
    learners: Annotated[list[Voter], Field(min_length=1, max_length=100)] = Field(
        default=[PRUNED_TREE, {"kind": NEAREST_NEIGHBOUR}, {"kind": NAIVE_BAYES}],
        description="The learners that vote: `nearest_neighbour`, `naive_bayes` or any built-in learner.",
    )

    def judge(self, table: Table, random: np.random.Generator, told: Told) -> Judgement:
        folds = inner_folds(table, self.folds, random)
        votes = np.array([_out_of_fold_votes(voter, table, folds, random) for voter in self.learners])
        return Judgement(outvoted_labels(table.labels, votes, self.vote))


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


class PartitioningFilter(BuiltInFilter):
    """Each round fits a learner on each part of the remaining rows, and drops the rows that they outvote.

    This is the iterative partitioning filter of Khoshgoftaar and Rebours (2007).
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

    def judge(self, table: Table, random: np.random.Generator, told: Told) -> Judgement:
        labels, quiet_rounds = table.labels.copy(), 0
        for _ in range(self.max_rounds):
            remaining = np.flatnonzero(labels == table.labels)
            if quiet_rounds == self.patience or not len(remaining):
                break
            labels[remaining] = self._round(table.take(remaining), random)
            n_dropped = np.count_nonzero(labels[remaining] != table.labels[remaining])
            quiet_rounds = quiet_rounds + 1 if n_dropped < self.tolerance * len(table) else 0
        return Judgement(labels)

    def _round(self, table: Table, random: np.random.Generator) -> np.ndarray:
        rows = np.arange(len(table))
        found, parts = np.unique(inner_folds(table, self.partitions, random), return_inverse=True)
        votes = np.array(
            [votes_of(self.learner, table, rows[parts == at], rows, random) for at in range(len(found))]
        )
        # Without this veto, each round's small and weak learners would wear a small table away.
        is_fitted = votes[parts, rows] == table.labels
        return np.where(is_fitted, table.labels, outvoted_labels(table.labels, votes, self.vote))


class SuspectsFilter(BuiltInFilter):
    """A label looks wrong if it is among the likeliest to be, under the estimated noise matrix."""

    can_be_given = tuple(GIVEN)
    gives_scores = True

    def judge(self, table: Table, random: np.random.Generator, told: Told) -> Judgement:
        # Imported here, since checking a config must not wait for numba.
        from selearn.learners.label_noise.review import out_of_fold_probabilities, review_labels

        probabilities = out_of_fold_probabilities(table, int(random.integers(2**31)))
        review = review_labels(table, probabilities, as_label_noise(told))
        return Judgement(np.where(review.flagged, review.prediction, table.labels), review.doubt)
