"""Label noise that depends on a row's class at most, and never on its features."""

from dataclasses import dataclass

import numpy as np

from selearn.data.table import Table
from selearn.stages.noise.protocol import Relabelling

# For each listed true class: (true class, ((given class, share), ...)).
TransitionShares = tuple[tuple[int, tuple[tuple[int, float], ...]], ...]


def random_class(train: Table, random: np.random.Generator) -> Relabelling:
    """Any class, which may be the right one."""
    order, draws = random.permutation(len(train)), random.random(len(train))
    return Relabelling(order, (draws * len(train.schema.classes)).astype(np.int32))


def flip(train: Table, random: np.random.Generator) -> Relabelling:
    """Any other class."""
    order, draws = random.permutation(len(train)), random.random(len(train))
    n_classes = len(train.schema.classes)
    return Relabelling(order, (train.labels + 1 + (draws * (n_classes - 1)).astype(np.int32)) % n_classes)


def pair(train: Table, random: np.random.Generator) -> Relabelling:
    """The next class in sorted order. The last class gets the first."""
    return Relabelling(random.permutation(len(train)), (train.labels + 1) % len(train.schema.classes))


def to_majority(train: Table, random: np.random.Generator) -> Relabelling:
    """Rows of the other classes get the class with most training rows."""
    order, majority = random.permutation(len(train)), train.class_counts.argmax()
    return Relabelling(order[train.labels[order] != majority], np.full(len(train), majority))


@dataclass(frozen=True)
class Transition:
    """Rows of the listed classes get a class drawn by their class's shares."""

    shares: TransitionShares

    def __call__(self, train: Table, random: np.random.Generator) -> Relabelling:
        order, labels = random.permutation(len(train)), train.labels.copy()
        for true_class, row in self.shares:
            given, shares = np.array(row).T
            is_own = train.labels == true_class
            labels[is_own] = random.choice(given, is_own.sum(), p=shares / shares.sum())
        is_listed = np.isin(train.labels, [true_class for true_class, _ in self.shares])
        return Relabelling(order[is_listed[order]], labels)
