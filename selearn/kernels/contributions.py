"""A row's score in `ScoreTrees`, split among the columns that were tested on its way (Saabas's method)."""

import numpy as np

from selearn.kernels.compiler import kernel
from selearn.kernels.score_trees import ScoreTrees, descend


@kernel
def add_contributions(
    trees: ScoreTrees, parents: np.ndarray, bins: np.ndarray, favoured: np.ndarray, rivals: np.ndarray,
    moved: np.ndarray, reached: np.ndarray,
) -> None:  # fmt: skip
    """Add to moved[row, column] how far that column's tests raise the favoured class over the rival.

    A rival of -1 is no class. `parents` is numbered across all trees, and `reached` is scratch for each row.
    """
    for tree in range(len(trees.depths)):
        descend(trees, tree, bins, 0, reached)
        root = trees.node_starts[tree]
        for output, label in enumerate(trees.classes[tree]):
            for row in range(len(reached)):
                sign = np.float64(favoured[row] == label) - np.float64(rivals[row] == label)
                node = root + reached[row] if sign else root
                while node != root:
                    parent = parents[node]
                    step = np.float64(trees.scores[node, output]) - trees.scores[parent, output]
                    moved[row, trees.tests[parent].column] += sign * step
                    node = parent
