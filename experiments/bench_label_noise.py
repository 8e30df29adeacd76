"""The time and memory of label_noise="auto" and of find_suspects, over those of one plain fit.

python experiments/bench_label_noise.py [ROWS...]
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from measuring import heading, row
from sklearn.datasets import make_classification

from selearn import SETreeClassifierCV, find_suspects

MISSED = 0.3
JOBS: dict[str, Callable[..., object]] = {
    "plain": SETreeClassifierCV().fit,
    "auto": SETreeClassifierCV(label_noise="auto").fit,
    "find_suspects": find_suspects,
}


def table(n_rows: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(n_rows, 20, n_informative=8, n_classes=n_classes, flip_y=0, random_state=0)
    return X, np.where(np.random.default_rng(0).random(n_rows) < MISSED, 0, y)


def cost(job: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The least CPU seconds, and the peak of the bytes that Python and numpy allocate."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def main(sizes: list[int]) -> None:
    for job in JOBS.values():
        job(*table(300, 2))  # loads the kernels
    heading("Cost of modelling label noise", "Rows", "Classes", "Job", "CPU s", "Ratio", "Peak MB", "Ratio")
    for n_rows in sizes:
        for n_classes in (2, 3):
            rows, repeats = table(n_rows, n_classes), 5 if n_rows < 10_000 else 1
            costs = {name: cost(partial(job, *rows), repeats) for name, job in JOBS.items()}
            for name, (seconds, peak) in costs.items():
                slower, larger = np.divide((seconds, peak), costs["plain"])
                figures = f"{seconds:.3f}", f"{slower:.2f}", f"{peak / 1e6:.1f}", f"{larger:.2f}"
                row(f"{n_rows:,}", str(n_classes), name, *figures)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1_000, 500_000])
