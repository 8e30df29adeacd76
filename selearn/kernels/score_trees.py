"""Trees over binned columns whose every node holds class scores, and sending rows down them.

A row in bin b of a node's column moves to branches[first + min(b, last) + (b > threshold)]. So a numeric
test has three entries, for missing, low and high, and a categorical test has one for each bin up to `last`.
An entry that names the node itself stops the row there, which is also how a leaf works. No step branches
on a cell, so the processor overlaps the steps of many rows.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import unsigned
from selearn.kernels.compiler import kernel, step

TEST = np.dtype([("first", np.uint32), ("column", np.uint32), ("last", np.uint16), ("threshold", np.uint16)])
NO_THRESHOLD = 2**16 - 1
UNKNOWN_BIN = 0  # of a missing number, or a category that training did not show
N_THRESHOLDS = 254  # the most that a column has
BLOCK_ROWS = 512


class ScoreTrees(NamedTuple):
    """Tree t has the nodes node_starts[t]:node_starts[t + 1], parents first, numbered within the tree."""

    node_starts: np.ndarray  # int64
    branch_starts: np.ndarray  # int64
    depths: np.ndarray  # int64
    classes: np.ndarray  # int64 (trees, outputs): the classes that a tree scores
    tests: np.ndarray  # TEST
    branches: np.ndarray  # uint16
    scores: np.ndarray  # float32 (nodes, outputs): what a row gets if it stops there; 0 at the root
    counts: np.ndarray  # int32 (nodes, outputs + 1): training rows of each scored class, then of the others


@step
def descend(trees: ScoreTrees, tree: int, bins: np.ndarray, start: int, reached: np.ndarray) -> None:
    """The node where each row from `start` on stops."""
    tests, branches = trees.tests[trees.node_starts[tree] :], trees.branches[trees.branch_starts[tree] :]
    for i in range(len(reached)):
        reached[i] = 0
    for _ in range(trees.depths[tree]):
        for i in range(len(reached)):
            test = tests[reached[i]]
            reached[i] = branches[_entry(test, bins[test.column, unsigned(start + i)])]


@step
def _entry(test: np.void, found: int) -> int:
    return test["first"] + min(found, test["last"]) + np.uint32(found > test["threshold"])


@kernel
def fill_test_masks(tests: np.ndarray, is_accepted: np.ndarray, bins: np.ndarray, masks: np.ndarray) -> None:
    """For each test, a bitset of the rows whose entry is accepted."""
    for at in range(len(tests)):
        test, own = tests[at], bins[tests[at].column]
        for word in range(masks.shape[1]):
            bits = unsigned(0)
            for i, found in enumerate(own[64 * word : 64 * word + 64]):
                bits |= unsigned(is_accepted[_entry(test, found)]) << unsigned(i)
            masks[at, word] = bits


@kernel
def add_scores(
    trees: ScoreTrees, bins: np.ndarray, first: int, stop: int, scores: np.ndarray, reached: np.ndarray
) -> None:
    """Add every tree's scores to scores[class, row], for the rows first:stop."""
    for start in range(first, stop, len(reached)):
        block = reached[: stop - start]
        for tree in range(len(trees.depths)):
            descend(trees, tree, bins, start, block)
            at_node = trees.scores[trees.node_starts[tree] :]
            for output in range(at_node.shape[1]):
                into = scores[trees.classes[tree, output]][start:]
                for i in range(len(block)):
                    into[i] += at_node[block[i], output]


@kernel
def find_parents(trees: ScoreTrees, parents: np.ndarray) -> None:
    """Numbered across all trees. A root is its own parent."""
    for node in range(len(parents)):
        parents[node] = node
    for tree in range(len(trees.depths)):
        root = trees.node_starts[tree]
        for node in range(root, trees.node_starts[tree + 1]):
            test = trees.tests[node]
            first = trees.branch_starts[tree] + test.first
            for child in trees.branches[first : first + 1 + test.last + (test.threshold != NO_THRESHOLD)]:
                if root + child != node:
                    parents[root + child] = node


@kernel
def centre_scores(
    trees: ScoreTrees, parents: np.ndarray, supports: np.ndarray, means: np.ndarray, removed: np.ndarray
) -> None:
    """Give each node the mean score of its training rows, less the root's, which is added to removed[class].

    A row that stops early then gets what such rows got on average. `means` is scratch, by node.
    """
    for tree in range(len(trees.depths)):
        root, stop = trees.node_starts[tree], trees.node_starts[tree + 1]
        for output, label in enumerate(trees.classes[tree]):
            scores = trees.scores[:, output]
            for node in range(root, stop):
                means[node] = scores[node]
            for node in range(stop - 1, root, -1):
                parent = parents[node]
                means[parent] += (means[node] - scores[parent]) * supports[node] / supports[parent]
            for node in range(root, stop):
                scores[node] = means[node] - means[root]
            removed[label] += means[root]


@kernel
def bin_numbers(cells: np.ndarray, padded_thresholds: np.ndarray, bins: np.ndarray) -> None:
    """1 plus the number of thresholds below each cell. They are padded with infinity to 256."""
    for i in range(len(cells)):
        cell, below = cells[i], unsigned(0)
        for shift in range(7, -1, -1):
            below += unsigned(padded_thresholds[below + unsigned((1 << shift) - 1)] < cell) << unsigned(shift)
        bins[i] = below + unsigned(cell == cell)


@kernel
def add_contributions(
    trees: ScoreTrees, parents: np.ndarray, bins: np.ndarray, favoured: np.ndarray, rivals: np.ndarray,
    moved: np.ndarray, reached: np.ndarray,
) -> None:  # fmt: skip
    """Add to moved[row, column] how far that column's tests raise the favoured class over the rival.

    This is Saabas's method. A rival of -1 is no class. `parents` is numbered across all trees, and `reached`
    is scratch for each row.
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
                    rise = np.float64(trees.scores[node, output]) - trees.scores[parent, output]
                    moved[row, trees.tests[parent].column] += sign * rise
                    node = parent
