"""Every feature on tall, wide and awkward tables, beside the fastest peer where there is one."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from measuring import (
    SELEARN,
    Usage,
    duration,
    heading,
    memory_added,
    row,
    shown,
    side_by_side,
    times,
    whole_processes,
)

TABLES: dict[str, dict[str, Any]] = {
    "250,000 × 10": {"n_rows": 250_000, "n_numeric": 10},
    "2,000 × 2,000": {"n_rows": 2000, "n_numeric": 2000},
    "10,000 × 20, 50 classes": {"n_rows": 10_000, "n_numeric": 20, "n_classes": 50},
    "20,000 × 10, 5,000 categories": {"n_rows": 20_000, "n_numeric": 9, "n_categorical": 1, "n_values": 5000},
    "10,000 × 20, half missing": {"n_rows": 10_000, "n_numeric": 15, "n_categorical": 5, "missing": 0.5},
}
FOREST_SCRIPT = [sys.executable, Path(__file__).with_name("forest_script.py")]
# What a scikit-learn user would write for the tree alone, on the same kind of problem.
DOMAIN_SCRIPT = """
import sys, numpy as np
from sklearn.tree import DecisionTreeClassifier
n, random = int(sys.argv[1]), np.random.default_rng(0)
words = np.arange(2**n, dtype="<u4").view(np.uint8).reshape(-1, 4)
X = np.unpackbits(words, axis=1, count=n, bitorder="little")
for _ in range(int(sys.argv[2])):
    terms = [(random.permutation(n)[:5], random.integers(2, size=5)) for _ in range(20)]
    y = np.any([(X[:, columns] == values).all(axis=1) for columns, values in terms], axis=0)
    train = random.random(len(X)) < 0.25
    labels = np.where(random.random(train.sum()) < 0.2, random.integers(2, size=train.sum()), y[train])
    DecisionTreeClassifier(criterion="entropy").fit(X[train], labels).predict(X[~train])
"""


def apart(function: Callable[..., None], *arguments: Any) -> None:
    """A child's peak memory starts at its parent's, so this process loads no table."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(function, *arguments).result()


def trees() -> None:
    from bench_trees import COLUMNS, compare
    from generated import make_table

    heading("Trees and forests in Python: our time, and the ratio to the faster peer", *COLUMNS)
    for name, shape in TABLES.items():
        for n_trees in (1, 10):
            compare(name, *make_table(**shape), n_trees)


def model_files(folder: Path) -> None:
    import joblib
    from bench_trees import contenders
    from generated import make_table

    from selearn import load_model

    title = "A forest of 10 trees: our time, and the ratios to joblib on scikit-learn's, plain and compressed"
    heading(title, "Table", "Save", "Load", "MB: ours / plain / compressed", "Rules")
    files = model, plain, compressed = folder / "forest.json", folder / "plain", folder / "compressed"
    for name, shape in TABLES.items():
        X, y = make_table(**shape)
        ours, peer = (contenders(X, 10)[key].fit(X, y) for key in ("selearn", "scikit-learn"))
        saving = (
            partial(ours.save, model),
            partial(joblib.dump, peer, plain),
            partial(joblib.dump, peer, compressed, 1),
        )
        loading = partial(load_model, model), partial(joblib.load, plain), partial(joblib.load, compressed)
        cells = []
        for calls in saving, loading:
            mine, *theirs = side_by_side(dict(zip(map(str, files), calls, strict=True))).values()
            cells.append(f"{duration(mine)}, {' and '.join(times(seconds / mine) for seconds in theirs)}")
        listing = side_by_side({"rules": lambda ours=ours: ours.model_.as_rules().to_frame()})["rules"]
        row(name, *cells, " / ".join(f"{file.stat().st_size / 1e6:.1f}" for file in files), duration(listing))


def default_se_tree(name: str, shape: dict[str, Any]) -> None:
    from generated import make_table

    from selearn import SETreeClassifier

    X, y = make_table(**shape | {"n_rows": 10_000})
    SETreeClassifier(max_nodes=10).fit(X.iloc[:99, -3:], y[:99])  # loads the kernels
    started = perf_counter()
    megabytes = memory_added(lambda: SETreeClassifier().fit(X, y))
    row(name, shown(Usage(perf_counter() - started, megabytes)))


def default_se_trees() -> None:
    heading("`SETreeClassifier().fit` on 10,000 rows", "Columns as in", "Time, and the memory that it adds")
    for name, shape in TABLES.items() if sys.platform == "linux" else ():
        apart(default_se_tree, name, shape)


def write_table(shape: dict[str, Any], path: Path) -> None:
    from generated import make_table

    X, y = make_table(**shape)
    X.assign(**{"class": y}).to_csv(path, index=False)


def commands(folder: Path) -> None:
    columns = ("Table", "`fit --learner se_tree --folds 0`", "`fit --folds 0`", "`predict`", "`rules`")
    heading("Commands: time, peak memory, and the ratio to a script with the tuned forest", *columns)
    data, model, forest = folder / "table.csv", folder / "model.json", folder / "forest.joblib"
    for name, shape in list(TABLES.items())[1:]:  # bench_commands.py has the tall table
        apart(write_table, shape, data)
        fit = [*SELEARN, "fit", data, "--target", "class", "--out", model, "--folds", 0]
        jobs = [
            [[*fit, "--learner", "se_tree"]],
            [fit, [*FOREST_SCRIPT, "fit", data, forest, 0]],
            [
                [*SELEARN, "predict", model, data],
                [*FOREST_SCRIPT, "predict", forest, data, folder / "out.csv"],
            ],
            [[*SELEARN, "rules", model]],
        ]
        row(name, *(shown(*whole_processes(*rivals)) for rivals in jobs))


def domains(folder: Path) -> None:
    columns = "Attributes", "Trials", "Tree, and the ratio to scikit-learn's"
    heading("`selearn run` on a large domain", *columns, "SE-tree, 10,000 nodes, 4,096 training rows")

    def run(n: int, seeds: int, fraction: float, learner: str) -> list[Any]:
        config = folder / "domain.yaml"
        problem = f"problem: {{kind: dnf, attributes: {n}}}\ntrain_fraction: {fraction}"
        config.write_text(f"{problem}\nnoise: 0.2\nseeds: {seeds}\nlearners: {{only: {learner}}}")
        return [*SELEARN, "run", config, "--out", folder / "runs", "--jobs", 1]

    afresh = partial(whole_processes, before=partial(shutil.rmtree, folder / "runs", ignore_errors=True))
    for n, seeds in (16, 1), (16, 30), (20, 1), (20, 10), (24, 1):
        trees = afresh(run(n, seeds, 0.25, "{kind: tree}"), [sys.executable, "-c", DOMAIN_SCRIPT, n, seeds])
        se_tree = afresh(run(n, seeds, 4096 / 2**n, "{kind: se_tree, max_nodes: 10000}"))
        row(n, seeds, shown(*trees), shown(*se_tree))


if __name__ == "__main__":
    parts = {
        "trees": lambda folder: apart(trees),
        "files": lambda folder: apart(model_files, folder),
        "se_tree": lambda folder: default_se_trees(),
        "commands": commands,
        "domains": domains,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        for part in [only] if only else parts:
            parts[part](Path(scratch))
