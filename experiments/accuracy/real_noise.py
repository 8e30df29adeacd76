"""Run real_noise.yaml and real_raters.yaml on a folder of tables with real wrong labels, and write a report.

    python experiments/accuracy/real_noise.py FOLDER [--out DIR] [--set seeds=1]

Each Parquet file has features, the `label` that was really given, and a `gold` label from a better source,
which may have gaps. If it says who labelled each row, it also has a column `rater_...` for each rater.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import pandas as pd

import selearn

CONFIGS = Path(__file__).parent


def problems(folder: Path) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Every table with its one label, and with their raters those that have several votes for some row."""
    by_label, by_votes = [], []
    for path in sorted(folder.resolve().glob("*.parquet")):
        votes = pd.read_parquet(path).filter(regex="^rater_")
        table = {"kind": "table", "path": str(path), "clean_target": "gold"}
        by_label.append(table | {"target": "label", "drop": list(votes)})
        if votes.count(axis=1).max() > 1:
            by_votes.append(table | {"raters": list(votes), "drop": ["label"]})
    return by_label, by_votes


def main(folder: Path, out: Path, changes: list[str]) -> None:
    by_label, by_votes = problems(folder)
    if not by_label:
        raise SystemExit(f"{folder} has no Parquet file.")
    for name, tables in (("real_noise", by_label), ("real_raters", by_votes)):
        if tables:
            own = [f"problem={json.dumps(tables)}", "noise=null", "noise_kind=null"]
            selearn.run(CONFIGS / f"{name}.yaml", out, set=own + changes, progress=True)
    print(selearn.plot(out))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=Path("build/real_noise"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="As in selearn run.")
    arguments = parser.parse_args()
    main(arguments.folder, arguments.out, arguments.set)
