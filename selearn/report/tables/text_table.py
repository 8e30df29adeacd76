"""A table of text, and how a terminal and Markdown show it. Pages show it through a template.

For a terminal, padding by hand is far cheaper than laying out a rich table.
"""

import shutil
import sys
import textwrap
from typing import NamedTuple

from rich.cells import cell_len

from selearn.data.text import markdown_safe, printable


class TextTable(NamedTuple):
    title: str
    labels: list[tuple[str, list[str]]]  # columns that name the row: a heading, and its cells
    numbers: list[tuple[str, list[str]]]
    note: str

    @property
    def header(self) -> list[str]:
        return [heading for heading, _ in self.labels + self.numbers]

    @property
    def n_rows(self) -> int:
        return len(self.numbers[0][1])

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(cells for _, cells in self.labels + self.numbers), strict=True))


def show(text: str) -> None:
    """Print, with escapes for the letters that the output's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)


def aligned(table: TextTable) -> str:
    columns = []
    for index, (heading, texts) in enumerate(table.labels + table.numbers):
        shown = [printable(text) for text in (heading, *texts)]
        width = max(map(cell_len, shown))
        pad = str.ljust if index < len(table.labels) else str.rjust
        padded = [pad(text, width - cell_len(text) + len(text)) for text in shown]
        columns.append([padded[0], "-" * width, *padded[1:]])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join([printable(table.title), *lines, wrapped(table.note), ""])


def wrapped(text: str, indent: str = "") -> str:
    width = max(40, min(shutil.get_terminal_size().columns, 110))
    return textwrap.fill(printable(text), width, initial_indent=indent, subsequent_indent=indent)


def markdown_rows(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def markdown_table(table: TextTable) -> str:
    labels = len(table.labels)
    lines = [
        [markdown_safe(heading) for heading in table.header],
        ["---"] * labels + ["---:"] * len(table.numbers),
        *([*map(markdown_safe, row[:labels]), *row[labels:]] for row in table.rows),
    ]
    body = markdown_rows(lines)
    return f"{body}\n{markdown_safe(table.note)}\n" if table.note else body
