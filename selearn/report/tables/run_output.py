"""Which of a run's tables go into the files of its folder, and which are printed."""

from collections.abc import Iterable
from functools import partial

import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.analysis.measures import column_of, families, heading_of, ratios_of
from selearn.data.csv_writer import csv_header, csv_lines, quoted_cells, significant_cells
from selearn.data.text import markdown_safe, printable
from selearn.experiment.columns import cell_text
from selearn.experiment.storage.run_folder import Run
from selearn.report.notes import failure_note, interval_note, test_note
from selearn.report.tables.latex import latex_file, latex_table
from selearn.report.tables.pair_tables import pair_tables
from selearn.report.tables.run_tables import (
    bias_variance_table,
    comparison_table,
    cut,
    dataset_tables,
    failure_table,
    first_rows,
    improvement_tables,
    label_columns,
    marking_failures,
    marking_told,
    mean_tables,
    noting_cut,
    ranks_table,
    summary_table,
)
from selearn.report.tables.text_table import (
    TextTable,
    aligned,
    markdown_table,
    show,
    wrapped,
)
from selearn.report.units import fixed, in_unit, p_value_cells, unit_of, with_interval
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import ALWAYS, BALANCED_ERROR

MOST_ROWS = 60


def table_files(run: Run, analysis: Analysis) -> dict[str, str]:
    tables, title = text_tables(run, analysis), title_of(run)
    sections = (f"\n## {markdown_safe(table.title)}\n\n{markdown_table(table)}" for table in tables)
    files = {
        "summary.csv": _csv(run, analysis.summary),
        "comparison.csv": _csv(run, analysis.comparison),
        "tables.md": f"# {markdown_safe(title)}\n{''.join(sections)}",
        "tables.tex": latex_file([each for table in tables for each in latex_table(table, title)]),
    }
    if run.dataset_axis:
        files |= {"ranks.csv": _csv(run, analysis.ranks), "pairs.csv": _csv(run, analysis.pairs)}
    return files


def text_tables(run: Run, analysis: Analysis, most_rows: int | None = None) -> list[TextTable]:
    """Every table that has rows. Past `most_rows`, a table is cut and its note says so."""
    standard, further = analysis.standard, analysis.further
    makers = [
        (partial(summary_table, run, standard), analysis.summary),
        (partial(comparison_table, run, standard), analysis.comparison),
        (partial(ranks_table, run, standard), analysis.ranks),
        (partial(bias_variance_table, run), run.bias_variance),
    ]
    in_full = [
        first_rows(make, frame, most_rows) for make, frame in makers if frame is not None and len(frame)
    ]
    overview = [cut(table, most_rows) for table in dataset_tables(run, analysis, analysis.requested)]
    of_further = [
        cut(table, most_rows)
        for make in (mean_tables, improvement_tables)
        for table in make(run, analysis, further)
    ]
    by_point = of_further + in_full if analysis.metrics[0] in further else in_full + of_further
    failures = [cut(failure_table(run), most_rows)] if run.failed_trials.any() else []
    pairs = [cut(table, most_rows) for table in pair_tables(run, analysis)]
    return [marking_told(run, table) for table in failures + overview + by_point + pairs]


def title_of(run: Run) -> str:
    return run.config.title or run.name


def _csv(run: Run, frame: pd.DataFrame) -> str:
    """Labels are spelt as in trials.csv. Ten digits hide the last bits, which vary between machines."""
    labels = {*run.axes, "learner", "baseline", "rival", "measure"}
    columns = [
        quoted_cells(map(cell_text, _as_configured(run, values)))
        if name in labels
        else significant_cells(values.to_numpy(), digits=10)
        for name, values in frame.items()
    ]
    return (csv_header(frame.columns) + csv_lines(columns)).decode()


def _as_configured(run: Run, column: pd.Series) -> list[object]:
    """A column of floats holds 0.0 where the config says 0."""
    spelling = {value: value for value in run.levels.get(str(column.name), ())}
    return [spelling.get(value, value) for value in column.tolist()]


def print_run(run: Run, analysis: Analysis) -> None:
    """The leading metric first. Further metrics follow for as long as the output stays short."""
    asked = analysis.requested or analysis.metrics[:1]
    is_large = run.dataset_axis is not None and len(analysis.summary) > MOST_ROWS * len(run.learners)
    if is_large:
        metrics = list(dict.fromkeys([*asked, analysis.standard]))
        tables = _within_room(dataset_tables(run, analysis, metrics))
        ending = ["tables.md has all the metrics, also on each data set."]
    else:
        tables, ending = _by_point(run, analysis, asked)
    if run.bias_variance is not None:
        tables.append(first_rows(partial(bias_variance_table, run), run.bias_variance, MOST_ROWS))
    heading = [] if tables and tables[0].title == title_of(run) else [printable(title_of(run)), ""]
    tables = [marking_told(run, table) for table in tables]
    ending += filter(None, [*_undefined(analysis), failure_note(run)])
    show("\n".join([*heading, *map(aligned, tables), *map(wrapped, ending)]) + "\n")


def _by_point(run: Run, analysis: Analysis, asked: list[MetricColumn]) -> tuple[list[TextTable], list[str]]:
    """The tables, and a line to end with if some were left out."""
    leader, standard, ranks = asked[0], analysis.standard, analysis.ranks
    overview = _overview(
        run, analysis, with_balanced=BALANCED_ERROR.name in (metric.name for metric in asked)
    )
    # The overview has the metrics that every run has, so such a metric gets its own table only if it leads.
    further = [metric for metric in asked if metric.name not in ALWAYS or metric == leader]
    further = [metric for metric in further if metric != standard]
    # Tables by class are long, and would crowd the others out.
    further.sort(key=lambda metric: metric.per_class not in (None, leader.per_class))
    offered = list(mean_tables(run, analysis, further, with_std=False))
    means = _within_room(offered)
    ending = ["tables.md has the other metrics."] if len(means) < len(offered) else []
    standard_ranks = [first_rows(partial(ranks_table, run, standard), ranks, MOST_ROWS)] if len(ranks) else []
    if leader == standard:
        return [overview, *means, *standard_ranks], ending
    improvements = _within_room(improvement_tables(run, analysis, families(asked)[0]))
    own_ranks = _within_room(dataset_tables(run, analysis, [leader]))
    overview = overview._replace(title=heading_of([standard]))
    return [*means, *improvements, overview, *(own_ranks or standard_ranks)], ending


def _within_room(tables: Iterable[TextTable]) -> list[TextTable]:
    """The first table, and those after it that fit in MOST_ROWS rows with it."""
    shown: list[TextTable] = []
    for table in tables:
        if shown and sum(each.n_rows for each in (*shown, table)) > MOST_ROWS:
            break
        shown.append(cut(table, MOST_ROWS))
    return shown


def _undefined(analysis: Analysis) -> list[str]:
    """A metric without any value gets no table, so it is named."""
    names = [metric.name for metric in analysis.metrics if analysis.summary[metric.name].isna().all()]
    return [f"Undefined in every trial: {', '.join(names)}."] if names else []


def _overview(run: Run, analysis: Analysis, with_balanced: bool) -> TextTable:
    """A row for each point: every learner's standard metric and, with one challenger, the comparison."""
    standard, learners = analysis.standard, len(run.learners)
    summary = analysis.summary.iloc[: MOST_ROWS * learners]

    def means_of(metric: MetricColumn) -> list[str]:
        unit = unit_of(metric.name)
        return [text and text + unit.symbol for text in in_unit(summary[metric.name], unit)]

    is_partial = (summary["partial"] > 0).tolist()
    means = means_of(standard)
    note = f"Mean {standard.label} over {run.config.seeds:,} seed{'s' * (run.config.seeds > 1)}."
    if with_balanced:
        means = [f"{one} ({other})" for one, other in zip(means, means_of(BALANCED_ERROR), strict=True)]
        note += " In parentheses is the balanced error, in which each class counts equally."
    if any(is_partial):
        means = [mean + ("*" if stopped else " ") for mean, stopped in zip(means, is_partial, strict=True)]
        note += " * A budget stopped the search in some trials, so those models are partial."
    means = marking_failures(summary, means)
    numbers = [(name, means[index::learners]) for index, name in enumerate(run.learners)]

    baseline, *challengers = run.config.compare
    if len(challengers) == 1:
        comparison = analysis.comparison.iloc[:MOST_ROWS]
        for at, (name, ratio) in enumerate(ratios_of(standard.name, "size").items()):
            # There is room for one interval.
            texts = (
                fixed(comparison[name], 1)
                if at
                else marking_failures(comparison, with_interval(comparison, name, 1))
            )
            numbers.append((ratio.label.replace("reduction", "red. %"), texts))
        numbers.append(("p", p_value_cells(comparison[column_of(standard, "p_holm")])))
        note += f" The last four columns set {challengers[0]} against {baseline}."
        note += f" A reduction is 100 × ({baseline} − {challengers[0]}) / {challengers[0]}."
        note += f" {interval_note(run, of_comparison=True)} {test_note(run, standard)}"
    elif challengers:
        note += f" tables.md has the intervals, and the tests against {baseline}."
    points = label_columns(run, summary.iloc[::learners].drop(columns="learner"))
    return noting_cut(TextTable(title_of(run), points, numbers, note), len(analysis.summary) // learners)
