"""Every feature on tall, wide and awkward tables, beside the fastest peer where there is one."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from measuring import SELEARN, Usage, duration, heading, row, side_by_side, times, whole_process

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


def shown(usage: Usage, peer: Usage | None = None) -> str:
    ratio = f", {times(peer.seconds / usage.seconds)}" if peer else ""
    return f"{duration(usage.seconds)}, {usage.megabytes:,.0f} MB{ratio}"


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

    heading(
        "A forest of 10 trees: our time, and the ratio to joblib with scikit-learn's",
        "Table",
        "Save",
        "Load",
        "Rules",
    )
    for name, shape in TABLES.items():
        X, y = make_table(**shape)
        ours, peer = (contenders(X, 10)[key].fit(X, y) for key in ("selearn", "scikit-learn"))
        took = side_by_side(
            {
                "save": lambda ours=ours: ours.save(folder / "forest.json"),
                "dump": lambda peer=peer: joblib.dump(peer, folder / "forest.joblib"),
                "load": lambda: load_model(folder / "forest.json"),
                "unpickle": lambda: joblib.load(folder / "forest.joblib"),
                "rules": lambda ours=ours: ours.model_.as_rules().to_frame(),
            }
        )
        pairs = (
            f"{duration(took[a])}, {times(took[b] / took[a])}"
            for a, b in (("save", "dump"), ("load", "unpickle"))
        )
        row(name, *pairs, duration(took["rules"]))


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
        row(
            name,
            shown(whole_process([*fit, "--learner", "se_tree"])),
            shown(whole_process(fit), whole_process([*FOREST_SCRIPT, "fit", data, forest, 0])),
            shown(
                whole_process([*SELEARN, "predict", model, data]),
                whole_process([*FOREST_SCRIPT, "predict", forest, data, folder / "theirs.csv"]),
            ),
            shown(whole_process([*SELEARN, "rules", model])),
        )


def domains(folder: Path) -> None:
    columns = (
        "Attributes",
        "Tree, and the ratio to scikit-learn's",
        "SE-tree, 10,000 nodes, 4,096 training rows",
    )
    heading("`selearn run`: one trial on a large domain", *columns)
    for n in (16, 20, 24):
        usages = []
        for fraction, learner in ((0.25, "{kind: tree}"), (4096 / 2**n, "{kind: se_tree, max_nodes: 10000}")):
            config = folder / f"domain{n}.yaml"
            problem = f"problem: {{kind: dnf, attributes: {n}}}\ntrain_fraction: {fraction}"
            config.write_text(f"{problem}\nnoise: 0.2\nseeds: 1\nlearners: {{only: {learner}}}")
            usages.append(whole_process([*SELEARN, "run", config, "--out", folder, "--jobs", 1]))
        row(n, shown(usages[0], whole_process([sys.executable, "-c", DOMAIN_SCRIPT, n])), shown(usages[1]))


if __name__ == "__main__":
    parts = {
        "trees": lambda folder: apart(trees),
        "files": lambda folder: apart(model_files, folder),
        "commands": commands,
        "domains": domains,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        for part in [only] if only else parts:
            parts[part](Path(scratch))
