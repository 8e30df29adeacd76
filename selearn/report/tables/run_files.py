"""The table files of a run folder."""

import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.data.csv_writer import csv_header, csv_lines, quoted_cells, significant_cells
from selearn.data.text import markdown_safe
from selearn.experiment.storage.results import Run, cell_text
from selearn.report.tables import cells
from selearn.report.tables.cells import TextTable
from selearn.report.tables.markup import LATEX_PREAMBLE, latex_table, markdown_table
from selearn.report.tables.metric_tables import dataset_tables, improvement_tables, mean_tables
from selearn.report.tables.pair_tables import pair_tables
from selearn.stages.metrics.built_in import ERROR


def table_files(run: Run, analysis: Analysis) -> dict[str, str]:
    tables, title = text_tables(run, analysis), title_of(run)
    sections = (f"\n## {markdown_safe(table.title)}\n\n{markdown_table(table)}" for table in tables)
    files = {
        "summary.csv": _csv(run, analysis.summary),
        "comparison.csv": _csv(run, analysis.comparison),
        "tables.md": f"# {markdown_safe(title)}\n{''.join(sections)}",
        "tables.tex": LATEX_PREAMBLE + "".join(f"\n{latex_table(table, title)}" for table in tables),
    }
    if run.dataset_axis:
        files |= {"ranks.csv": _csv(run, analysis.ranks), "pairs.csv": _csv(run, analysis.pairs)}
    return files


def text_tables(run: Run, analysis: Analysis, most_rows: int | None = None) -> list[TextTable]:
    """Every table that has rows. Past `most_rows`, a table is cut and its note says so."""
    makers = [
        (cells.summary_table, analysis.summary),
        (cells.comparison_table, analysis.comparison),
        (cells.ranks_table, analysis.ranks),
        (cells.bias_variance_table, run.bias_variance),
    ]
    of_error = [
        cells.noting_cut(make(run, frame.iloc[:most_rows]), len(frame))
        for make, frame in makers
        if frame is not None and len(frame)
    ]
    asked = analysis.requested
    overview = [cells.cut(table, most_rows) for table in dataset_tables(run, analysis, asked)]
    further = [metric for metric in asked if metric.name != ERROR.name]
    of_further = [
        cells.cut(table, most_rows)
        for make in (mean_tables, improvement_tables)
        for table in make(run, analysis, further)
    ]
    by_point = of_further + of_error if analysis.metrics[0] in further else of_error + of_further
    failures = [cells.cut(cells.failure_table(run), most_rows)] if run.failed_trials.any() else []
    pairs = [cells.cut(table, most_rows) for table in pair_tables(run, analysis)]
    return failures + overview + by_point + pairs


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
