"""The tutorial's commands, and the example of the page on model files, run as written."""

import re
import shlex
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from selearn.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            exec(arguments[1], {})
        else:
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert (program, result.exit_code) == ("selearn", 0), result.output
    assert {10, 100, 150} <= set(pd.read_csv("suspects.csv")["row"][:10])
    assert (pd.read_csv("predictions.csv")["prediction"] == pd.read_csv("wine.csv")["cultivar"]).mean() > 0.85
    assert set(pd.read_csv("results/wine/trials.csv")["seed"]) == {0, 1, 2}
    assert Path("results/wine/report.html").exists()


def test_the_example_of_model_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks("model-files.md", "python")
    exec(example, {})
    assert Path("model.json").exists()
