"""Noise in the labels: each model says in which order rows are hit, and which label each then gets.

`borderline`, `instance` and `annotator` depend on a row's features, and the others on its class at most.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from selearn.data.table import Table
from selearn.stages.feature_space import FeatureSpace, NaiveBayes, nearest_by_key
from selearn.stages.noise.protocol import RandomStream, Rates

# For each listed true class: (true class, ((given class, share), ...)).
TransitionShares = tuple[tuple[int, tuple[tuple[int, float], ...]], ...]
# The standard deviation of each of `instance`'s functions, in log-odds. At 0 that noise would be `flip`.
_INSTANCE_STRENGTH = 2.0
_EXAMPLES_PER_CLASS = 5  # that the annotator has seen


@dataclass(frozen=True, eq=False)
class Relabelling:
    """The corruption of every built-in label noise."""

    order: np.ndarray  # the eligible training rows, in the order in which a rising rate hits them
    labels: np.ndarray  # what each training row gets if it is hit

    @classmethod
    def of_no_row(cls, train: Table) -> "Relabelling":
        return cls(np.empty(0, np.intp), train.labels)

    def apply(self, table: Table, rates: Rates, stream: RandomStream) -> Table:
        labels = table.labels.copy()
        rows = rates.rows_hit(self.order, table)
        labels[rows] = self.labels[rows]
        return table.with_labels(labels)


def best_other_class(
    labels: np.ndarray, scores: Iterable[tuple[int, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the best class other than its own, and the margin by which that beats its own.

    `scores` gives one class at a time with its score for every row, so many classes take no more memory.
    A row keeps its label if there is no other class.
    """
    best, best_score, own_score = labels.copy(), np.full(len(labels), -np.inf), np.zeros(len(labels))
    for label, score in scores:
        is_own = labels == label
        is_better = (score > best_score) & ~is_own
        best[is_better], best_score[is_better], own_score[is_own] = label, score[is_better], score[is_own]
    return best, best_score - own_score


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


def chances_when_hit(model: object, train: Table) -> np.ndarray | None:
    """[true class, given class] for a row that is hit. None if that depends on more than the row's class."""
    size = len(train.schema.classes)
    same = np.eye(size)
    if model is random_class:
        return np.full((size, size), 1 / size)
    if model is flip:
        return (1 - same) / (size - 1) if size > 1 else same
    if model is pair:
        return np.roll(same, 1, axis=1)
    if model is to_majority:
        return np.tile(same[train.class_counts.argmax()], (size, 1))
    if not isinstance(model, Transition):
        return None
    for true_class, row in model.shares:
        given, shares = np.array(row).T
        same[true_class] = np.bincount(given.astype(np.intp), shares / shares.sum(), size)
    return same


def borderline(train: Table, random: np.random.Generator) -> Relabelling:
    """Rows are hit by falling ratio of the distance to their own class to the distance to another.

    A distance to a class is that to its nearest row, and a row that is hit gets the nearest other class.
    """
    if np.count_nonzero(train.class_counts) < 2:
        return Relabelling.of_no_row(train)
    order = random.permutation(len(train))  # breaks ties
    own, other = nearest_by_key(FeatureSpace.of(train), train.labels, 1, order)
    to_own, to_other = own.squared_distances[:, 0], other.squared_distances[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(to_own == to_other, 1, to_own.astype(np.float64) / to_other)
    return Relabelling(order[np.argsort(-ratios[order], kind="stable")], train.labels[other.rows[:, 0]])


def instance(train: Table, random: np.random.Generator) -> Relabelling:
    """Rows are drawn without replacement, with chances in proportion to exp(f(x)) for a random linear f.

    A row's new class is drawn among the others by the softmax of one more such function for each class.
    Adding Gumbel noise to the functions and taking the largest makes both draws.
    """
    space = FeatureSpace.of(train)

    def perturbed_function() -> np.ndarray:
        values = _random_linear_function(space, random)
        return _INSTANCE_STRENGTH * (values - values.mean()) / (values.std() or 1.0) + random.gumbel(
            size=len(train)
        )

    order = np.argsort(-perturbed_function(), kind="stable")
    scores = ((label, perturbed_function()) for label in range(len(train.schema.classes)))
    return Relabelling(order, best_other_class(train.labels, scores)[0])


def _random_linear_function(space: FeatureSpace, random: np.random.Generator) -> np.ndarray:
    """Its value for each row, with a standard normal weight for each number and for each category."""
    values = np.zeros(space.n_rows)
    for numbers in space.numbers:
        values += random.standard_normal() * numbers.astype(np.float64)
    for codes in space.codes:
        values += random.standard_normal(codes.max() + 1)[codes]
    return values


def annotator(train: Table, random: np.random.Generator) -> Relabelling:
    """The rows that a weak model gets wrong with most confidence are hit first, and get its answer.

    If the rate passes the model's error, the rows that it was least sure of follow, with its second choice.
    """
    order = random.permutation(len(train))  # picks the examples, and breaks ties
    classes = np.flatnonzero(train.class_counts)
    examples = np.concatenate([order[train.labels[order] == each][:_EXAMPLES_PER_CLASS] for each in classes])
    space = FeatureSpace.of(train)
    model = NaiveBayes(space.take(examples), train.labels[examples])
    answers, margins = best_other_class(train.labels, model.scores(space))
    return Relabelling(order[np.argsort(-margins[order], kind="stable")], answers)
