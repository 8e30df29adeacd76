"""A tree as a flat array of nodes.

The root is node 0, a node's children lie side by side in the order of their branches, and every child
comes after its parent. A categorical branch is a cell's code. A numeric one is LOW, HIGH or ABSENT.
"""

import math

import numpy as np

from selearn.kernels.compiler import kernel

NODE = np.dtype(
    [
        ("threshold", np.float64),  # NaN for a categorical split, infinity for present against missing
        ("column", np.uint32),  # 0 in a leaf
        ("first_child", np.uint32),
        ("n_children", np.int32),
        ("label", np.int32),
        ("parent", np.int32),  # -1 at the root
        ("branch", np.int32),  # the parent's branch that leads here
    ],
    align=True,
)
LOW, HIGH, ABSENT = range(3)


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
