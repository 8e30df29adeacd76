"""From votes to classes and probabilities."""

import numpy as np

from selearn.kernels.voting import pick_winners


def winners(votes: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """The class with most votes in each row. A tie goes to the commonest in training, then to the first."""
    return winners_and_silent(votes, class_counts)[0]


def winners_and_silent(votes: np.ndarray, class_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Also the rows without a vote, if there are any."""
    predicted = np.empty(len(votes), np.int64)
    n_silent = pick_winners(np.ascontiguousarray(votes, np.float64), class_counts, predicted)
    return predicted, np.flatnonzero(~votes.any(axis=1)) if n_silent else None


def shares(votes: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Votes as probabilities. A predicted class that only ties is raised by the least amount that shows."""
    totals = votes.cumsum(axis=1)[:, -1:]  # from left to right, as exports add; `sum` groups eight or more
    probabilities = np.divide(votes, totals, out=np.full(votes.shape, 1 / votes.shape[1]), where=totals > 0)
    tied = np.flatnonzero(probabilities.argmax(axis=1) != predicted)
    probabilities[tied, predicted[tied]] = np.nextafter(probabilities[tied].max(axis=1), 2)
    return probabilities
