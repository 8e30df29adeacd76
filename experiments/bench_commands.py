"""`selearn fit` and `selearn predict` as whole processes, against forest_script.py. Both use all cores."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from measuring import SELEARN, Usage, heading, row, shown, times, whole_process

SCRIPT = [sys.executable, Path(__file__).with_name("forest_script.py")]
RACES, GROWTH, NEW_ROWS = (1_000, 100_000), (50_000, 500_000), 1_000_000


def write_tables(folder: Path, sizes: set[int], new_rows: int) -> None:
    """Samples of one population, with 15 numeric and 5 categorical columns."""
    from generated import make_table

    X, y = make_table(max(sizes) + new_rows, 15, 5)
    for rows in sizes:
        X.assign(**{"class": y}).head(rows).to_csv(folder / f"{rows}.csv", index=False)
    X.tail(new_rows).to_csv(folder / "new.csv", index=False)
    y.tail(new_rows).to_csv(folder / "truth.txt", index=False)


def race(job: str, ours: Usage, theirs: Usage) -> None:
    row(job, shown(ours), shown(theirs), times(theirs.seconds / ours.seconds))


def error_of(predictions: Path, truth: Path) -> float:
    with predictions.open() as answers, truth.open() as labels:
        pairs = zip(answers, labels, strict=True)
        next(pairs)
        wrong = [answer.partition(",")[0] != label.strip() for answer, label in pairs]
    return sum(wrong) / len(wrong)


def main(folder: Path, scale: float, learner: str) -> None:
    races, growth = ([max(50, round(rows * scale)) for rows in sizes] for sizes in (RACES, GROWTH))
    new_rows = round(NEW_ROWS * scale)
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's, so stay small
        pool.submit(write_tables, folder, {*races, *growth}, new_rows).result()
    model, forest, new = folder / "model.json", folder / "forest.joblib", folder / "new.csv"

    def fit(rows: int) -> list[Any]:
        return [
            *SELEARN,
            "fit",
            folder / f"{rows}.csv",
            "--target",
            "class",
            "--learner",
            learner,
            "--out",
            model,
        ]

    whole_process(fit(races[0]))  # fills the compile cache
    whole_process([*SELEARN, "predict", model, folder / f"{races[0]}.csv"])

    heading("Commands, start-up included: time and peak memory", "Job", "selearn", "Script", "Faster by")
    for rows in races:
        theirs = whole_process([*SCRIPT, "fit", folder / f"{rows}.csv", forest])
        race(f"fit, {rows:,} rows", whole_process(fit(rows)), theirs)
    race(
        f"predict, {new_rows:,} rows",
        whole_process([*SELEARN, "predict", model, new, "--out", folder / "ours.csv"]),
        whole_process([*SCRIPT, "predict", forest, new, folder / "theirs.csv"]),
    )

    heading("selearn fit at ten times the rows", "Rows", "Time and peak memory", "Time ratio", "Memory ratio")
    small, large = (whole_process(fit(rows)) for rows in growth)
    row(f"{growth[0]:,}", shown(small), "", "")
    row(
        f"{growth[1]:,}",
        shown(large),
        times(large.seconds / small.seconds),
        times(large.megabytes / small.megabytes),
    )
    errors = [error_of(folder / name, folder / "truth.txt") for name in ("ours.csv", "theirs.csv")]
    print(f"\nError on the predicted rows: selearn {errors[0]:.1%}, script {errors[1]:.1%}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on every number of rows")
    parser.add_argument("--learner", default="se_tree_cv")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(Path(scratch), arguments.scale, arguments.learner)
