"""docs/reference.md is what the declarations say."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def writer():
    return runpy.run_path(str(ROOT / "experiments" / "write_reference.py"))


def test_the_page_is_current(writer):
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert page == writer["page"](), "Run `make reference`."


def test_an_entry_without_a_description_is_refused(writer):
    with pytest.raises(ValueError, match="depth has no description"):
        writer["table"]("Key", [writer["Entry"]("depth", None)])
