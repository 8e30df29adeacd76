"""The time and memory of every noise model and filter on 100,000 x 20, and the neighbour search's speed.

python experiments/bench_noise.py [--rows N]
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from measuring import duration, heading, row, shown, side_by_side, times, whole_process

from selearn.data.schema import Column, Schema
from selearn.data.table import Table
from selearn.stages.feature_space import FeatureSpace, nearest
from selearn.stages.filters.spec import FILTERS, make_filter
from selearn.stages.noise.spec import NOISE_MODELS, NoiseSource, make_noise

# Numeric columns, categorical columns, values in each of those, and classes.
SHAPES = {"20 numbers": (20, 0, 0, 3), "10 numbers, 10 categories": (10, 10, 8, 10), "20 bits": (0, 20, 2, 2)}


def make_table(n_rows: int, n_numeric: int, n_categorical: int, n_values: int, n_classes: int) -> Table:
    """Independent columns, which leave a neighbour search the least to skip."""
    random = np.random.default_rng(0)
    cells = np.vstack(
        [
            random.normal(size=(n_numeric, n_rows)),
            random.integers(n_values or 1, size=(n_categorical, n_rows)) + 1,
        ]
    )
    scores = random.normal(size=(n_classes, len(cells))) @ (cells - cells.mean(axis=1, keepdims=True))
    if n_categorical:
        cells[:n_numeric][random.random((n_numeric, n_rows)) < 0.05] = np.nan
    columns = [Column(f"x{i}", None if i < n_numeric else tuple(range(n_values))) for i in range(len(cells))]
    return Table(
        Schema(tuple(columns), tuple(range(n_classes))), cells, scores.argmax(axis=0).astype(np.int32)
    )


def run_stage(kind: str, shape: str, n_rows: int) -> None:
    """20% of that noise, or that filter after 20% of flipped labels."""
    table = make_table(n_rows, *SHAPES[shape])
    values = {"noise_kind": "flip" if kind in FILTERS else kind, "noise": 0.2, "transition": {0: {1: 1}}}
    noisy = NoiseSource(table, 0, 0).noisy_train(make_noise(values, table.schema, Path()))
    if kind in FILTERS:
        make_filter(kind, Path()).apply(noisy, 0)


def stages(n_rows: int) -> None:
    heading(f"Noise and filters on {n_rows:,} rows: a whole process on one core", "Kind", *SHAPES)
    command = lambda kind, shape, size: [sys.executable, __file__, "--rows", size, "--only", kind, shape]
    for kind in [*NOISE_MODELS, *FILTERS]:
        if kind in ("borderline", *FILTERS):  # the first use compiles the kernels
            for shape in SHAPES:
                whole_process(command(kind, shape, 500))
        usages = [whole_process(command(kind, shape, n_rows), OMP_NUM_THREADS="1") for shape in SHAPES]
        row(f"`{kind}`", *map(shown, usages))


def search(n_rows: int) -> None:
    heading("Three nearest neighbours of every row, on one core", "Table", "selearn", "scikit-learn", "Ratio")
    for name, shape in {**SHAPES, "8 numbers": (8, 0, 0, 2), "3 numbers": (3, 0, 0, 2)}.items():
        seconds = _search_seconds(FeatureSpace.of(make_table(n_rows, *shape)))
        row(f"{n_rows:,} rows, {name}", *map(duration, seconds), times(seconds[1] / seconds[0]))


def _search_seconds(space: FeatureSpace) -> list[float]:
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import OneHotEncoder
    from threadpoolctl import threadpool_limits

    one_hot = OneHotEncoder(drop="if_binary", sparse_output=False, dtype=np.float32)
    points = np.hstack(
        [space.numbers.T, *([one_hot.fit_transform(space.codes.T)] if len(space.codes) else [])]
    )
    nearest(space.take(np.arange(10)), 3, np.arange(10))
    calls: dict[str, Any] = {
        "selearn": lambda: nearest(space, 3, np.arange(space.n_rows)),
        "scikit-learn": lambda: NearestNeighbors(n_neighbors=3).fit(points).kneighbors(),
    }
    with threadpool_limits(1):
        return list(side_by_side(calls).values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument(
        "--only", nargs=2, metavar=("KIND", "SHAPE"), help="run this one stage, and print nothing"
    )
    options = parser.parse_args()
    if options.only:
        run_stage(*options.only, options.rows)
    else:
        stages(options.rows)
        search(options.rows)
