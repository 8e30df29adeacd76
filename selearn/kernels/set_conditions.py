"""Conditions on sets of categories. Set i is codes[starts[i]:starts[i + 1]], in ascending order."""

import numpy as np

from selearn.kernels.bits import ZERO, signed, unsigned
from selearn.kernels.compiler import kernel, step
from selearn.kernels.cover import IN, NOT_IN
from selearn.kernels.matrix import Cells, cell_at


@kernel
def fill_set_masks(
    conditions: np.ndarray, starts: np.ndarray, codes: np.ndarray, rows: Cells, order: np.ndarray,
    masks: np.ndarray, first: int, cells: np.ndarray, is_member: np.ndarray,
) -> None:  # fmt: skip
    """What `fill_masks`, which has run before, leaves to do for the conditions IN and NOT_IN.

    `cells` is scratch for a code of each row. `is_member` is all zero, and its last entry lies beyond every
    set's codes. A set costs its size once, and then one look-up a row.
    """
    column = -1
    for c in range(len(conditions)):
        if conditions[c].operator < IN:
            continue
        if conditions[c].column != column:
            column = conditions[c].column
            for i in range(len(order)):
                code = unsigned(signed(cell_at(rows, max(order[i], 0), column)))
                cells[i] = min(code, unsigned(len(is_member) - 1))
        index = signed(conditions[c].value)
        members = codes[starts[index] : starts[index + 1]]
        for i in range(len(members)):
            is_member[members[i]] = 1
        flip = ~ZERO if conditions[c].operator == NOT_IN else ZERO
        for word in range(len(order) // 64):
            met = ZERO
            for i in range(64):
                met |= unsigned(is_member[cells[unsigned(word * 64 + i)]]) << unsigned(i)
            masks[c, first + word] = (met ^ flip) & masks[len(conditions), first + word]
        for i in range(len(members)):
            is_member[members[i]] = 0


@step
def _intersect(
    first: np.ndarray, first_negated: bool, second: np.ndarray, second_negated: bool, out: np.ndarray
) -> int:
    """Intersect two sets, each perhaps negated, and return the size. If both are, so is the result."""
    i, j, size = 0, 0, 0
    while i < len(first) or j < len(second):
        in_first = j == len(second) or (i < len(first) and first[i] <= second[j])
        in_second = i == len(first) or (j < len(second) and second[j] <= first[i])
        if (first_negated and second_negated) or (in_first != first_negated and in_second != second_negated):
            out[size] = first[i] if in_first else second[j]
            size += 1
        i += in_first
        j += in_second
    return size


@kernel
def narrow_sets(
    parent: np.ndarray, branches: np.ndarray, first_node: int, starts: np.ndarray, codes: np.ndarray,
    n_sets: np.ndarray,
) -> int:  # fmt: skip
    """Intersect each set condition of a tree with the nearest one above it on the same column.

    branches[node - 1] leads to each node, and parents come first. New sets are appended to the table, which
    holds n_sets[0]. Returns the node at which `codes` ran out of room, or else the number of nodes.
    """
    for node in range(first_node, len(parent)):
        own, above = branches[node - 1], parent[node]
        if own.operator < IN:
            continue
        while above > 0 and branches[above - 1].column != own.column:
            above = parent[above]
        if above <= 0:
            continue
        earlier, used = branches[above - 1], starts[n_sets[0]]
        first = codes[starts[signed(earlier.value)] : starts[signed(earlier.value) + 1]]
        second = codes[starts[signed(own.value)] : starts[signed(own.value) + 1]]
        if used + len(first) + len(second) > len(codes):
            return node
        size = _intersect(first, earlier.operator == NOT_IN, second, own.operator == NOT_IN, codes[used:])
        own.operator, own.value = NOT_IN if earlier.operator == own.operator == NOT_IN else IN, n_sets[0]
        n_sets[0] += 1
        starts[n_sets[0]] = used + size
    return len(parent)
