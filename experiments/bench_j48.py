"""J48Classifier against Weka's J48: the same predictions, and the time of a fit on one thread.

    python experiments/bench_j48.py [FOLDER] [--weka JAR]

FOLDER adds its CSV files, whose last column is the class. Each table is used as it is, and with a fifth of
its cells blanked. Our time starts from a data frame and includes encoding; Weka's starts from parsed rows.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import applied_tables
import numpy as np
import pandas as pd
from measuring import duration, heading, row, side_by_side, times

from selearn.estimators.trees import J48Classifier
from selearn.problems.datasets import load_dataset

DATASETS = ("iris", "crx", "pima_diabetes", "car", "digits", "page-blocks0")
HELD_OUT_DATASETS = ("ionosphere", "contraceptive", "segment", "splice", "nursery", "fars")
MOST_ROWS = 30_000  # a larger table is sampled, since Weka would take minutes
BLANKED = 0.2
PATIENCE = 0.4  # seconds for which each fit is repeated
WARM_UP = ("crx", "digits"), 10  # tables, and how often Weka fits each for PATIENCE before any is timed
SIZES = {"Under 1,000": 0, "1,000 to 10,000": 1_000, "10,000 or more": 10_000}  # in training rows


class Case(NamedTuple):
    train: pd.DataFrame  # the class comes last
    test: pd.DataFrame


class Result(NamedTuple):
    n_rows: int
    n_test_rows: int
    n_same: int
    seconds: float
    weka_seconds: float


class Weka:
    """One JVM for all tables, so that it stays warm."""

    def __init__(self, process: subprocess.Popen, folder: Path) -> None:
        self.process, self.files = process, (folder / "train.arff", folder / "test.arff")

    def fit_and_predict(self, case: Case) -> tuple[float, np.ndarray]:
        for frame, path in zip(case, self.files, strict=True):
            path.write_text(as_arff(frame), encoding="utf-8")
        print(*self.files, sep="\t", file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            sys.exit("Weka stopped; Java's message is above. It needs a JDK, version 11 or later.")
        seconds, *codes = answer.split()
        return float(seconds), case.train.iloc[:, -1].cat.categories.to_numpy()[np.array(codes, int)]


def as_arff(frame: pd.DataFrame) -> str:
    """Categories are written as their codes, which need no quotes."""
    header, cells = ["@relation table"], {}
    for i, (_, column) in enumerate(frame.items()):
        kind, cells[i] = "numeric", column
        if column.dtype == "category":
            kind = "{" + ",".join(map(str, range(len(column.cat.categories)))) + "}"
            cells[i] = column.cat.codes.astype("Int64").mask(column.isna())
        header.append(f"@attribute column{i} {kind}")
    return "\n".join([*header, "@data", pd.DataFrame(cells).to_csv(header=False, index=False, na_rep="?")])


def tables(folder: Path | None) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    for path in sorted(folder.glob("*.csv")) if folder else ():
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        if len(frame) >= 200 and path.stem not in DATASETS:
            yield path.stem, frame.iloc[:, :-1], frame.iloc[:, -1]
    for name in (*DATASETS, *HELD_OUT_DATASETS):
        yield name, *load_dataset(name)
    for name in applied_tables.SMALL | applied_tables.LARGE:
        yield name, *applied_tables.load(name)


def make_case(features: pd.DataFrame, labels: pd.Series, blanked: float) -> Case:
    """A random 70% of the rows for training, and the others for testing."""
    random = np.random.default_rng(0)
    frame = features.mask(random.random(features.shape) < blanked).assign(the_class=labels.astype(str))
    frame = frame.iloc[random.permutation(len(frame))[:MOST_ROWS]]
    texts = frame.select_dtypes(exclude="number")
    frame = frame.assign(**{name: texts[name].astype(object).astype("category") for name in texts})
    n_train = round(0.7 * len(frame))
    return Case(frame.iloc[:n_train], frame.iloc[n_train:])


def compare(case: Case, weka: Weka) -> Result:
    weka_seconds, expected = weka.fit_and_predict(case)
    features, labels = case.train.iloc[:, :-1], case.train.iloc[:, -1]
    predicted = J48Classifier().fit(features, labels).predict(case.test.iloc[:, :-1])
    seconds = side_by_side({"fit": lambda: J48Classifier().fit(features, labels)}, PATIENCE)["fit"]
    return Result(len(features), len(expected), int((predicted == expected).sum()), seconds, weka_seconds)


def shown(result: Result) -> tuple[str, ...]:
    return (
        f"{result.n_same:,} of {result.n_test_rows:,}",
        f"{duration(result.seconds)} / {duration(result.weka_seconds)}",
        times(result.weka_seconds / result.seconds),
    )


def summarise(name: str, results: list[Result]) -> None:
    ratios = [result.weka_seconds / result.seconds for result in results]
    total = Result(*map(sum, zip(*results, strict=True)))
    lowest = min(result.n_same / result.n_test_rows for result in results)
    same, *in_total = shown(total)
    spread = f"{times(geometric_mean(ratios))} ({times(min(ratios))} to {times(max(ratios))})"
    row(name, len(results), same, f"{lowest:.2%}", *in_total, spread)


def report(folder: Path | None, weka: Weka) -> None:
    names, n_rounds = WARM_UP
    for case in [make_case(*load_dataset(name), BLANKED) for name in names] * n_rounds:
        weka.fit_and_predict(case)
    columns = ("Same prediction", "Fit: ours / Weka", "Faster by")
    blanked_columns = ("With blanks: same prediction", *columns[1:])
    heading("J48 on each table (* held out)", "Table", "Training rows × columns", *columns, *blanked_columns)
    results: list[Result] = []
    for name, features, labels in tables(folder):
        whole, blanked = (compare(make_case(features, labels, share), weka) for share in (0, BLANKED))
        mark = " *" if name in (*HELD_OUT_DATASETS, *applied_tables.HELD_OUT) else ""
        row(name + mark, f"{whole.n_rows:,} × {features.shape[1]}", *shown(whole), *shown(blanked))
        results += [whole, blanked]
    totals = ("Lowest agreement", "All fits: ours / Weka", "Faster by", "Geometric mean (range)")
    heading("J48 by size", "Training rows", "Cases", columns[0], *totals)
    size_of = np.digitize([result.n_rows for result in results], list(SIZES.values())) - 1
    for size, name in enumerate(SIZES):
        summarise(name, [results[i] for i in np.flatnonzero(size_of == size)])
    summarise("All", results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--weka", type=Path, default=Path("/usr/share/java/weka.jar"), metavar="JAR")
    arguments = parser.parse_args()
    if arguments.folder and not arguments.folder.is_dir():
        parser.error(f"there is no folder {arguments.folder}")
    if not shutil.which("java") or not arguments.weka.is_file():
        absent = f"Weka is not at {arguments.weka}" if shutil.which("java") else "Java is not installed"
        print(f"J48 was not compared: {absent}. On Debian, run: apt install weka default-jdk-headless")
        return
    command = ["java", "-cp", arguments.weka, Path(__file__).with_name("TimeJ48.java"), str(PATIENCE)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with TemporaryDirectory() as scratch, subprocess.Popen(command, **pipes) as process:
        report(arguments.folder, Weka(process, Path(scratch)))


if __name__ == "__main__":
    main()
