"""Write the verdict on every claim of the finished runs in a folder to its `verdicts.md`.

    python experiments/update_verdicts.py results

Each run has one section. A run without trials, as in a fresh clone, keeps the section that it has.
"""

import re
import sys
from itertools import groupby
from pathlib import Path

from selearn.api.check import check
from selearn.report.tables.verdicts import verdicts_markdown

OPENING = """# Verdicts

Each section gives the claims of one bundled config, with their tests and verdicts.
`make reproduce`, `make studies` and `make leaderboard` write this page.
"""
SECTION = re.compile(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", re.DOTALL | re.MULTILINE)


def main(directory: str = "results") -> None:
    page = Path(directory) / "verdicts.md"
    tables = dict(SECTION.findall(page.read_text(encoding="utf-8"))) if page.exists() else {}
    for run, claims in groupby(check(directory), key=lambda claim: claim.run):
        tables[run] = verdicts_markdown(list(claims))
    sections = [f"## {run}\n\n{tables[run].strip()}\n" for run in sorted(tables)]
    page.write_text("\n".join([OPENING, *sections]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
