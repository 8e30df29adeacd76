"""Results as plain aligned text. Padding by hand is far cheaper than laying out a rich table."""

import shutil
import sys
import textwrap

from rich.cells import cell_len

from selearn.analysis.analyse import Analysis
from selearn.data.text import printable
from selearn.experiment.storage.results import Run
from selearn.report.tables import cells
from selearn.report.tables.cells import TextTable
from selearn.report.tables.run_files import title_of

MOST_ROWS = 60


def print_run(run: Run, analysis: Analysis) -> None:
    tables = [_overview(run, analysis)]
    for make, frame in (cells.ranks_table, analysis.ranks), (cells.bias_variance_table, run.bias_variance):
        if frame is not None and len(frame):
            tables.append(cells.noting_cut(make(run, frame.iloc[:MOST_ROWS]), len(frame)))
    show("\n".join(map(aligned, tables)) + "\n")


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


def _overview(run: Run, analysis: Analysis) -> TextTable:
    """A row for each point: every learner's error and, if there is one challenger, the comparison."""
    learners = len(run.learners)
    summary = analysis.summary.iloc[: MOST_ROWS * learners]
    partial = (summary["partial"] > 0).tolist()
    errors = cells.fixed(summary["error"], 3)
    note = f"Mean error over {run.config.seeds:,} seed{'s' * (run.config.seeds > 1)}."
    if any(partial):
        errors = [error + ("*" if stopped else " ") for error, stopped in zip(errors, partial, strict=True)]
        note += " * A budget stopped the search in some trials, so those models are partial."
    numbers = [(name, errors[index::learners]) for index, name in enumerate(run.learners)]

    baseline, *challengers = run.config.compare
    if len(challengers) == 1:
        comparison = analysis.comparison.iloc[:MOST_ROWS]
        numbers += [
            ("error red. %", cells.with_interval(comparison, "error_reduction", 1)),
            ("STD red. %", cells.fixed(comparison["std_reduction"], 1)),
            ("size ratio", cells.fixed(comparison["size_ratio"], 1)),
            ("p", cells.p_values(comparison["p_holm"])),
        ]
        note += f" The last four columns set {challengers[0]} against {baseline}."
        note += f" A reduction is 100 × ({baseline} − {challengers[0]}) / {challengers[0]}."
        note += f" {cells.interval_note(run)} {cells.test_note(run)}"
    elif challengers:
        note += f" tables.md has the intervals, and the tests against {baseline}."
    points = cells.labels(run, summary.iloc[::learners].drop(columns="learner"))
    return cells.noting_cut(
        TextTable(title_of(run), points, numbers, note), len(analysis.summary) // learners
    )
