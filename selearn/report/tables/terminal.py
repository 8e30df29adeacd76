"""Results as plain aligned text. Padding by hand is far cheaper than laying out a rich table."""

import shutil
import sys
import textwrap
from collections.abc import Iterable

from rich.cells import cell_len

from selearn.analysis.analyse import Analysis
from selearn.analysis.run_metrics import families, heading_of
from selearn.data.text import printable
from selearn.experiment.storage.results import Run
from selearn.report.failures import failure_note
from selearn.report.tables import cells
from selearn.report.tables.cells import TextTable
from selearn.report.tables.metric_tables import dataset_tables, improvement_tables, mean_tables
from selearn.report.tables.run_files import title_of
from selearn.report.units import SHARE
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.built_in import ALWAYS, BALANCED_ERROR, ERROR

MOST_ROWS = 60


def print_run(run: Run, analysis: Analysis) -> None:
    """The leading metric first. Further metrics follow for as long as the output stays short."""
    asked = analysis.requested or analysis.metrics[:1]
    is_large = run.dataset_axis is not None and len(analysis.summary) > MOST_ROWS * len(run.learners)
    if is_large:
        error = [] if any(metric.name == ERROR.name for metric in asked) else [ERROR]
        tables = _within_room(dataset_tables(run, analysis, asked + error))
        ending = ["tables.md has all the metrics, also on each data set."]
    else:
        tables, ending = _by_point(run, analysis, asked)
    if run.bias_variance is not None:
        parts = run.bias_variance
        tables.append(cells.noting_cut(cells.bias_variance_table(run, parts.iloc[:MOST_ROWS]), len(parts)))
    heading = [] if tables and tables[0].title == title_of(run) else [printable(title_of(run)), ""]
    ending += filter(None, [*_undefined(analysis), failure_note(run)])
    show("\n".join([*heading, *map(aligned, tables), *map(wrapped, ending)]) + "\n")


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


def _by_point(run: Run, analysis: Analysis, asked: list[MetricColumn]) -> tuple[list[TextTable], list[str]]:
    """The tables, and a line to end with if some were left out."""
    leader, names = asked[0], [metric.name for metric in asked]
    errors = _overview(run, analysis, with_balanced=BALANCED_ERROR.name in names)
    further = [metric for metric in asked if metric.name not in ALWAYS or metric == leader]
    # Tables by class are long, and would crowd the others out.
    further.sort(key=lambda metric: metric.per_class not in (None, leader.per_class))
    offered = list(mean_tables(run, analysis, [m for m in further if m.name != ERROR.name], with_std=False))
    means = _within_room(offered)
    ending = ["tables.md has the other metrics."] if len(means) < len(offered) else []
    ranks = analysis.ranks
    error_ranks = (
        [cells.noting_cut(cells.ranks_table(run, ranks.iloc[:MOST_ROWS]), len(ranks))] if len(ranks) else []
    )
    if leader.name == ERROR.name:
        return [errors, *means, *error_ranks], ending
    improvements = _within_room(improvement_tables(run, analysis, families(asked)[0]))
    own_ranks = _within_room(dataset_tables(run, analysis, [leader]))
    return [
        *means,
        *improvements,
        errors._replace(title=heading_of([ERROR])),
        *(own_ranks or error_ranks),
    ], ending


def _within_room(tables: Iterable[TextTable]) -> list[TextTable]:
    """The first table, and those after it that fit in MOST_ROWS rows with it."""
    shown: list[TextTable] = []
    for table in tables:
        if shown and sum(each.n_rows for each in (*shown, table)) > MOST_ROWS:
            break
        shown.append(cells.cut(table, MOST_ROWS))
    return shown


def _undefined(analysis: Analysis) -> list[str]:
    """A metric without any value gets no table, so it is named."""
    names = [metric.name for metric in analysis.metrics if analysis.summary[metric.name].isna().all()]
    return [f"Undefined in every trial: {', '.join(names)}."] if names else []


def _overview(run: Run, analysis: Analysis, with_balanced: bool) -> TextTable:
    """A row for each point: every learner's error and, if there is one challenger, the comparison."""
    learners = len(run.learners)
    summary = analysis.summary.iloc[: MOST_ROWS * learners]

    def percentages(metric: MetricColumn) -> list[str]:
        return [text and text + SHARE.symbol for text in cells.in_unit(summary[metric.name], SHARE)]

    partial = (summary["partial"] > 0).tolist()
    errors = percentages(ERROR)
    note = f"Mean error over {run.config.seeds:,} seed{'s' * (run.config.seeds > 1)}."
    if with_balanced:
        errors = [f"{one} ({other})" for one, other in zip(errors, percentages(BALANCED_ERROR), strict=True)]
        note += " In parentheses is the balanced error, in which each class counts equally."
    if any(partial):
        errors = [error + ("*" if stopped else " ") for error, stopped in zip(errors, partial, strict=True)]
        note += " * A budget stopped the search in some trials, so those models are partial."
    errors = cells.marking_failures(summary, errors)
    numbers = [(name, errors[index::learners]) for index, name in enumerate(run.learners)]

    baseline, *challengers = run.config.compare
    if len(challengers) == 1:
        comparison = analysis.comparison.iloc[:MOST_ROWS]
        numbers += [
            (
                "error red. %",
                cells.marking_failures(comparison, cells.with_interval(comparison, "error_reduction", 1)),
            ),
            ("STD red. %", cells.fixed(comparison["std_reduction"], 1)),
            ("size ratio", cells.fixed(comparison["size_ratio"], 1)),
            ("p", cells.p_values(comparison["p_holm"])),
        ]
        note += f" The last four columns set {challengers[0]} against {baseline}."
        note += f" A reduction is 100 × ({baseline} − {challengers[0]}) / {challengers[0]}."
        note += f" {cells.interval_note(run, of_comparison=True)} {cells.test_note(run)}"
    elif challengers:
        note += f" tables.md has the intervals, and the tests against {baseline}."
    points = cells.labels(run, summary.iloc[::learners].drop(columns="learner"))
    return cells.noting_cut(
        TextTable(title_of(run), points, numbers, note), len(analysis.summary) // learners
    )
