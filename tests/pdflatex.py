"""Setting tables in an article, to see that they compile and fit."""

import re
import shutil
import subprocess

import pytest

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")


def complaints(folder, body, options=""):
    """The log's lines on what is too wide or too tall."""
    preamble = f"\\documentclass[{options}]{{article}}\\usepackage{{booktabs}}"
    text = f"{preamble}\\begin{{document}}\n{body}\\end{{document}}"
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=folder, capture_output=True)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-2000:]
    return re.findall(r"Overfull .*|Float too large.*", log)
