"""A tree as a flat array of nodes.

The root is node 0, a node's children lie side by side in the order of their branches, and every child
comes after its parent. What a branch means depends on the kind of split:

- BY_VALUE: a categorical cell's code.
- THRESHOLD: LOW, HIGH or ABSENT. A threshold of infinity splits present from missing.
- MISSING_LOW, MISSING_HIGH: a threshold with LOW and HIGH, both of which exist. Missing cells join that one.
- CATEGORY_SET: IN_SET or REST, both of which exist. The rest includes every value that training did not show.
"""

import math

import numpy as np

from selearn.kernels.compiler import kernel

NODE = np.dtype(
    [
        (
            "threshold",
            np.float64,
        ),  # for CATEGORY_SET, the set's position in the tree's sets; NaN for BY_VALUE
        ("column", np.uint16),  # 0 in a leaf
        ("kind", np.uint16),  # of split; BY_VALUE in a leaf
        ("first_child", np.uint32),
        ("n_children", np.int32),
        ("label", np.int32),
        ("parent", np.int32),  # -1 at the root
        ("branch", np.int32),  # the parent's branch that leads here
    ],
    align=True,
)
BY_VALUE, THRESHOLD, CATEGORY_SET, MISSING_LOW, MISSING_HIGH = range(5)
LOW, HIGH, ABSENT = range(3)
IN_SET, REST = range(2)


@kernel
def place_midpoints(below: np.ndarray, above: np.ndarray, thresholds: np.ndarray) -> None:
    """Thresholds with below <= t < above, free of binary rounding: 0.15, not 0.15000000000000002."""
    for i in range(len(below)):
        low, high = below[i], above[i]
        middle = low / 2 + high / 2
        largest = max(abs(low), abs(high))
        if 1e-8 < largest < 1e13:
            scale = math.pow(10.0, 13.0 - np.floor(math.log10(largest)))
            tidy = np.rint(middle * scale) / scale
            if low < tidy < high:
                middle = tidy
        thresholds[i] = middle if low <= middle < high else low
