"""Counting the rows that reach each node of `ScoreTrees`."""

import numpy as np

from selearn.kernels.compiler import kernel
from selearn.kernels.score_trees import ScoreTrees, descend


@kernel
def count_rows(
    trees: ScoreTrees, parents: np.ndarray, bins: np.ndarray, labels: np.ndarray, reached: np.ndarray
) -> None:
    """Fill `trees.counts`, which must start at zero."""
    n_outputs = trees.classes.shape[1]
    for tree in range(len(trees.depths)):
        root = trees.node_starts[tree]
        descend(trees, tree, bins, 0, reached)
        for row in range(len(labels)):
            output = 0
            while output < n_outputs and trees.classes[tree, output] != labels[row]:
                output += 1
            trees.counts[root + reached[row], output] += 1
        for node in range(trees.node_starts[tree + 1] - 1, root, -1):
            for output in range(n_outputs + 1):
                trees.counts[parents[node], output] += trees.counts[node, output]
