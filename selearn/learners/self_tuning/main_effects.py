"""A column's effect as a tree, so that its largest step is one short rule and finer rules refine it."""

import numpy as np

from selearn.kernels.additive import bisect_steps
from selearn.kernels.score_trees import NO_THRESHOLD, TEST, ScoreTrees
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.models.score_trees import one_tree


def effect_trees(
    context: FitContext, column: int, effects: np.ndarray, counts: np.ndarray, min_gain: float
) -> list[ScoreTrees]:
    """Trees that give each bin about effects[bin, class]. counts[bin, class] are the training rows.

    A value that training did not show stops at the root, and so adds nothing.
    """
    sizes = counts.sum(axis=1)
    if context.schema.is_numeric[column]:
        tests, branches, first, stop, depth = _numeric_tree(column, effects, sizes, min_gain)
    else:
        first = np.arange(len(sizes))
        tests, branches, stop, depth = (
            _leaves(len(sizes), len(sizes) - 1),
            np.append(first, first[1:]),
            first + 1,
            1,
        )
        tests[0], stop[0] = (0, column, len(sizes) - 1, NO_THRESHOLD), len(sizes)
    count_sums, effect_sums = _running_sums(counts), _running_sums(effects * sizes[:, None])
    node_counts = count_sums[stop] - count_sums[first]
    supports = node_counts.sum(axis=1, keepdims=True)
    scores = (effect_sums[stop] - effect_sums[first]) / np.maximum(supports, 1)
    scores[0] = 0
    trees = []
    for classes in context.class_blocks:
        own = node_counts[:, classes]
        tallies = np.hstack([own, supports - own.sum(axis=1, keepdims=True)])
        trees.append(one_tree(depth, classes, tests, branches, scores[:, classes], tallies))
        scores[:, classes] = 0  # the last block may name them again
    return trees


def _numeric_tree(
    column: int, effects: np.ndarray, sizes: np.ndarray, min_gain: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """The tests and branches, each node's first bin and the end of its bins, and the depth."""
    n_bins = len(sizes)
    spans = np.zeros((2 * n_bins + 1, 4), np.int64)
    spans[0, :2] = 1, n_bins
    weights = sizes.astype(np.float64)
    n_nodes = bisect_steps(_running_sums(weights), _running_sums(effects * weights[:, None]), min_gain, spans)
    if n_nodes == 1:  # the one rule is that the number is present
        spans[0, 2], spans[1], n_nodes = 1, (1, n_bins, 0, 1), 2
    missing = n_nodes if sizes[0] else 0
    spans[n_nodes, 1] = 1
    first, stop, child, depths = spans[: n_nodes + bool(missing)].T
    own, tests = np.arange(len(first)), np.zeros(len(first), TEST)
    is_split = child > 0
    tests["first"], tests["column"], tests["last"] = 3 * own, column * is_split, is_split
    tests["threshold"] = np.where(is_split, stop[child] - 1, NO_THRESHOLD)
    has_high = is_split & (stop[child] < stop)
    branches = np.column_stack([own, np.where(is_split, child, own), np.where(has_high, child + 1, own)])
    branches[0, 0], first[0] = missing, 0
    return tests, branches.ravel(), first, stop, depths.max()


def _leaves(count: int, first_branch: int) -> np.ndarray:
    tests = np.zeros(count, TEST)
    tests["first"], tests["threshold"] = first_branch + np.arange(count), NO_THRESHOLD
    return tests


def _running_sums(values: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
