"""Encoded tables for the tests of noise models and filters."""

from dataclasses import replace

import numpy as np
import pandas as pd

from selearn.data.encoding import encode_table
from selearn.data.schema import Column, Schema
from selearn.data.table import Table


def blobs(sizes, spread=1.0):
    """Normal clouds of four numbers, for the classes a, b, ..."""
    random = np.random.default_rng(0)
    labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    features = 2 * np.eye(4)[labels] + spread * random.normal(size=(len(labels), 4))
    return encode_table(features * [1, 10, 100, 1], np.array(list("abcd"))[labels])


def _mixed(labels):
    random, n_rows = np.random.default_rng(0), len(labels)
    frame = pd.DataFrame(
        {
            "size": random.choice([np.nan, np.inf, -np.inf, 1e308, -1e308, 0.5, 2.0], n_rows),
            "count": random.integers(9, size=n_rows, dtype=np.uint8),
            "colour": random.choice(np.array(["red", "blue", None]), n_rows),
            "empty": np.full(n_rows, np.nan),
            "constant": np.ones(n_rows),
        }
    )
    return encode_table(frame, labels)


_MIXED = _mixed(list("aabc") * 15)
_BITS = (np.arange(64) >> np.arange(6)[:, None] & 1) + 1.0
AWKWARD_TABLES = {
    "mixed": _MIXED,
    "weights and groups": replace(_MIXED, weights=np.arange(60) % 7 / 2, groups=np.arange(60) // 3 * 10),
    "one weighty row": replace(_MIXED, weights=(np.arange(60) == 7) * 1.0),
    "one group": replace(_MIXED, groups=np.zeros(60, int)),
    "one class": _mixed(["a"] * 20),
    "a class of one row": _mixed(["a", "b"] * 10 + ["c"]),
    "a class without rows": _MIXED.take(np.flatnonzero(_MIXED.labels != 1)),
    "one row": _MIXED.take(np.array([2])),
    "two rows": _MIXED.take(np.array([0, 2])),
    "generated": Table(
        Schema(tuple(Column(f"x{i}", (0, 1)) for i in range(6)), (0, 1)),
        _BITS,
        (_BITS.sum(axis=0) % 2).astype(np.int32),
    ),
}
