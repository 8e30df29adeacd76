"""The manual's examples. `.ci/installed` imports this too, so it may need only the standard library."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def examples(page):
    """The language and the text of each of the page's fenced blocks, in order."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [text for found, text in examples(page) if found == language]


def commands(page):
    """Each line of the page's shell examples, as a program and its arguments."""
    return [shlex.split(line, comments=True) for line in "".join(blocks(page, "sh")).splitlines()]
