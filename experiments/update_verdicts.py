"""Rewrite the verdict tables of docs/reproduction.md from finished runs.

    python experiments/update_verdicts.py results

A table stands between `<!-- verdicts: NAME -->` and `<!-- end -->`. One whose run is absent is left alone.
"""

import re
import sys
from pathlib import Path

from selearn.api.check import check
from selearn.report.tables.verdicts import verdicts_markdown

PAGE = Path(__file__).parents[1] / "docs" / "reproduction.md"
BLOCK = re.compile(r"<!-- verdicts: (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def main(directory: str = "results") -> None:
    claims = check(directory)

    def rewritten(block: re.Match[str]) -> str:
        own = [claim for claim in claims if claim.run == block[1]]
        return f"<!-- verdicts: {block[1]} -->\n{verdicts_markdown(own)}\n<!-- end -->" if own else block[0]

    PAGE.write_text(BLOCK.sub(rewritten, PAGE.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
