"""The manual's Python examples run, its links lead somewhere, and its limits are the program's."""

import re
from pathlib import Path

import pytest

from selearn import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/python.md",
        "docs/evaluation.md",
        "docs/self-tuning.md",
        "docs/j48.md",
        "docs/export.md",
    ],
)
def test_python_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_limit_is_stated_with_its_value():
    rows = re.findall(
        r"\| ([\d,]+) ?(\w*) \| `(MAX_\w+)`", (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    )
    stated = {
        name: int(n.replace(",", "")) * {"": 1, "MiB": 2**20, "GiB": 2**30}[unit] for n, unit, name in rows
    }
    assert stated == {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
