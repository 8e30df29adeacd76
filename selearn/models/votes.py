"""From votes to classes and probabilities."""

import numpy as np


def winners(votes: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """The class with most votes in each row. A tie goes to the commonest in training, then to the first."""
    preference = (-class_counts).argsort(kind="stable")
    return preference[votes.take(preference, axis=1).argmax(axis=1)]


def shares(votes: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Votes as probabilities. A predicted class that only ties is raised by the least amount that shows."""
    totals = votes.sum(axis=1, keepdims=True)
    probabilities = np.divide(votes, totals, out=np.full(votes.shape, 1 / votes.shape[1]), where=totals > 0)
    tied = np.flatnonzero(probabilities.argmax(axis=1) != predicted)
    probabilities[tied, predicted[tied]] = np.nextafter(probabilities[tied].max(axis=1), 2)
    return probabilities
