"""Following a row down every branch of each split for which its cell is missing."""

import math

import numpy as np

from selearn.kernels.bits import signed
from selearn.kernels.compiler import kernel
from selearn.kernels.matrix import Cells, cell_at

PART = np.dtype([("share", np.float64), ("node", np.int64)])  # a part of a row, and where it is


@kernel
def find_destinations(
    nodes: np.ndarray, branch_shares: np.ndarray, is_numeric: np.ndarray, rows: Cells, row: int, start: int,
    parts: np.ndarray,
) -> int:  # fmt: skip
    """List in `parts` where the row ends from the node `start`, and return the number of places.

    `parts` has room for every node. The parts that are still on their way are stacked at its far end.
    """
    n_ended, top = 0, len(parts) - 1
    parts[top].node, parts[top].share = start, 1.0
    while top < len(parts):
        at, share = parts[top].node, parts[top].share
        top += 1
        node = nodes[at]
        first, stop = signed(node.first_child), signed(node.first_child) + node.n_children
        cell, numeric = cell_at(rows, row, node.column), is_numeric[node.column]
        if first < stop and (math.isnan(cell) if numeric else cell == 0):
            for child in range(first, stop):
                top -= 1
                parts[top].node, parts[top].share = child, share * branch_shares[child]
            continue
        branch = signed(cell > node.threshold) if numeric else signed(cell)
        while stop - first > 1:
            middle = (first + stop) // 2
            first, stop = (middle, stop) if nodes[middle].branch <= branch else (first, middle)
        if first < stop and nodes[first].branch == branch:
            top -= 1
            parts[top].node = first
        else:
            parts[n_ended].node, parts[n_ended].share = at, share
            n_ended += 1
    return n_ended


@kernel
def mix_leaves(
    nodes: np.ndarray, branch_shares: np.ndarray, class_shares: np.ndarray, is_numeric: np.ndarray,
    rows: Cells, chosen: np.ndarray, starts: np.ndarray, parts: np.ndarray, mixed: np.ndarray,
) -> None:  # fmt: skip
    """Add to `mixed[i]` the class shares at the destinations of row `chosen[i]`, from node `starts[i]`."""
    for i in range(len(chosen)):
        n_parts = find_destinations(nodes, branch_shares, is_numeric, rows, chosen[i], starts[i], parts)
        for part in range(n_parts):
            for label in range(mixed.shape[1]):
                mixed[i, label] += parts[part].share * class_shares[parts[part].node, label]
