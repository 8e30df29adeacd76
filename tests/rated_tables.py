"""Made-up raters, whose true skill is known."""

import numpy as np
import pandas as pd


def rated(n_rows=400, accuracies=(0.9, 0.8, 0.7, 0.6, 0.55), shares=(0.4, 0.3, 0.3), gaps=0.3, seed=0):
    """Columns that tell something of the class, a column of answers for each rater, and the true classes."""
    random, n_classes = np.random.default_rng(seed), len(shares)
    names = np.array(["cat", "dog", "fox", "hen"], object)[:n_classes]
    truth = random.choice(n_classes, n_rows, p=shares)
    X = pd.DataFrame(random.normal(size=(n_rows, n_classes)) + 2 * np.eye(n_classes)[truth]).add_prefix("x")
    votes = {}
    for at, accuracy in enumerate(accuracies):
        slips = random.integers(1, n_classes, n_rows) * (random.random(n_rows) > accuracy)
        votes[f"r{at}"] = np.where(random.random(n_rows) < gaps, None, names[(truth + slips) % n_classes])
    return X, pd.DataFrame(votes), names[truth]
