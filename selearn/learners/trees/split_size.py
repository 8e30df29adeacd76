"""Choosing a forest's `min_samples_split` out of bag, from its first few trees.

Leaves of one row suit clean labels, and larger ones suit noisy labels. A full tree holds the tree for every
larger limit, so a few full trees show how each limit would do.
"""

import numpy as np

from selearn.data.table import Table
from selearn.kernels.pruning import add_shares_by_limit
from selearn.learners.trees.bootstrap import Bootstrap
from selearn.models.tree import Tree

LIMITS = np.array([2, 8, 16, 32])
_FEWEST_ROWS, _MOST_ROWS = 50, 3000  # to test on
_MOST_SHARES = 2**17  # rows times classes, which bounds the memory


def n_pilot_trees(n_estimators: int) -> int:
    return min(8, n_estimators // 2)


def best_limit(
    table: Table, bootstrap: Bootstrap, pilots: list[tuple[Tree, np.ndarray]], n_trees: int
) -> int:
    """The limit with the least Brier score for `n_trees` trees, if it beats full trees by a standard error.

    Each pilot tree comes with the positions in `bootstrap.rows` that its bag left out.
    """
    n_classes = len(table.schema.classes)
    stride = -(-len(bootstrap.rows) // min(_MOST_ROWS, _MOST_SHARES // n_classes))
    sample = table.take(bootstrap.rows[::stride])
    rows, n_votes = np.ascontiguousarray(sample.matrix()), np.zeros(len(sample))
    sums, squares = np.zeros((len(LIMITS), len(sample), n_classes)), np.zeros((len(LIMITS), len(sample)))
    for tree, left_out in pilots:
        tested = left_out if stride == 1 else left_out[left_out % stride == 0] // stride
        add_shares_by_limit(tree.nodes, tree.counts, tree.apply(rows[tested]), tested, LIMITS, sums, squares)
        n_votes[tested] += 1
    tested = np.flatnonzero(n_votes >= 2)
    assert table.size is not None
    in_whole_table = len(tested) * table.size.rows / len(table)  # so that a fold decides as the whole does
    if in_whole_table < _FEWEST_ROWS:
        return int(LIMITS[0])
    sums, squares, n_votes = sums[:, tested], squares[:, tested], n_votes[tested]
    # The square of a forest's mean is mostly products of different trees, which a few estimate without bias.
    products = (np.einsum("lrc,lrc->lr", sums, sums) - squares) / (n_votes * (n_votes - 1))
    right = sums[:, np.arange(len(tested)), sample.labels[tested]] / n_votes
    brier = products + (squares / n_votes - products) / n_trees - 2 * right
    gains = (brier[0] - brier) * bootstrap.weights[::stride][tested]
    best = gains.sum(axis=1).argmax()
    return int(LIMITS[best if gains[best].mean() > gains[best].std() / np.sqrt(len(tested)) else 0])
