"""Building and reading the flat arrays of `ScoreTrees`, whose layout kernels/score_trees.py describes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selearn.kernels.score_trees import NO_THRESHOLD, TEST, ScoreTrees, centre_scores, find_parents
from selearn.models.category_sets import starts_of


class Links(NamedTuple):
    """One for each entry of a test that leads to a child. Nodes are numbered across all trees."""

    parent: np.ndarray
    entry: np.ndarray  # from 0 within the parent's test
    child: np.ndarray


def one_tree(
    depth: int,
    classes: np.ndarray,
    tests: np.ndarray,
    branches: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
) -> ScoreTrees:
    sizes = np.array([0, len(tests)]), np.array([0, len(branches)]), np.array([depth])
    arrays = branches.astype(np.uint16), scores.astype(np.float32), counts.astype(np.int32)
    return ScoreTrees(*sizes, classes[None], tests, *arrays)


def joined(parts: Sequence[ScoreTrees], n_outputs: int) -> ScoreTrees:
    """All these trees, in order."""
    empty = one_tree(
        0,
        np.zeros(n_outputs, np.int64),
        np.empty(0, TEST),
        np.empty(0),
        np.empty((0, n_outputs)),
        np.empty((0, n_outputs + 1)),
    )
    nothing = empty._replace(
        node_starts=np.zeros(1, np.int64),
        branch_starts=np.zeros(1, np.int64),
        depths=empty.depths[:0],
        classes=empty.classes[:0],
    )
    node_starts, branch_starts, *others = zip(nothing, *parts, strict=True)
    starts = (
        starts_of(np.concatenate([each[1:] - each[:-1] for each in some]))
        for some in (node_starts, branch_starts)
    )
    return ScoreTrees(*starts, *(np.ascontiguousarray(np.concatenate(arrays)) for arrays in others))


def scaled(trees: ScoreTrees, factor: float) -> ScoreTrees:
    return trees._replace(scores=trees.scores * np.float32(factor))


def tree_of_nodes(trees: ScoreTrees) -> np.ndarray:
    return np.arange(len(trees.depths)).repeat(np.diff(trees.node_starts))


def n_entries(tests: np.ndarray) -> np.ndarray:
    return 1 + tests["last"].astype(np.int64) + (tests["threshold"] != NO_THRESHOLD)


def links(trees: ScoreTrees) -> Links:
    tree, sizes = tree_of_nodes(trees), n_entries(trees.tests)
    node = np.arange(len(sizes)).repeat(sizes)
    entry = np.arange(len(node)) - starts_of(sizes)[node]
    first = trees.branch_starts[tree] + trees.tests["first"]
    child = trees.node_starts[tree][node] + trees.branches[first[node] + entry]
    leads_on = child != node
    return Links(node[leads_on], entry[leads_on], child[leads_on])


def parents(trees: ScoreTrees) -> np.ndarray:
    """A root is its own parent."""
    parent = np.empty(len(trees.tests), np.int64)
    find_parents(trees, parent)
    return parent


def centred(trees: ScoreTrees, n_classes: int) -> tuple[ScoreTrees, np.ndarray]:
    """The trees with a mean score of 0 over the training rows, and the score by class that they gave up."""
    trees, removed = scaled(trees, 1), np.zeros(n_classes)
    centre_scores(trees, parents(trees), trees.counts.sum(axis=1), np.empty(len(trees.tests)), removed)
    return trees, removed


def column_votes(trees: ScoreTrees, n_columns: int) -> np.ndarray:
    """How far the tests of each column move the training rows' scores, summed over the rows."""
    parent = parents(trees)
    votes = np.abs(trees.scores - trees.scores[parent]).sum(axis=1) * trees.counts.sum(axis=1)
    return np.bincount(trees.tests["column"][parent], votes, n_columns).astype(np.float64)
