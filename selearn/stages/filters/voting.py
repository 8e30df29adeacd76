"""Votes on the training labels, by neighbours or by learners."""

from typing import Literal

import numpy as np

ABSTAIN = -1
Vote = Literal["majority", "consensus"]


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
