"""The table files of a run folder."""

import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.data.text import markdown_safe
from selearn.experiment.storage.results import Run, cell_text
from selearn.report.tables.cells import text_tables
from selearn.report.tables.markup import LATEX_PREAMBLE, latex_table, markdown_table


def table_files(run: Run, analysis: Analysis) -> dict[str, str]:
    tables, title = text_tables(run, analysis), title_of(run)
    sections = (f"\n## {markdown_safe(table.title)}\n\n{markdown_table(table)}" for table in tables)
    files = {
        "summary.csv": _csv(run, analysis.summary),
        "comparison.csv": _csv(run, analysis.comparison),
        "tables.md": f"# {markdown_safe(title)}\n{''.join(sections)}",
        "tables.tex": LATEX_PREAMBLE + "".join(f"\n{latex_table(table, title)}" for table in tables),
    }
    return files | ({"ranks.csv": _csv(run, analysis.ranks)} if run.dataset_axis else {})


def title_of(run: Run) -> str:
    return run.config.title or run.name


def _csv(run: Run, frame: pd.DataFrame) -> str:
    """Labels are spelt as in trials.csv. Ten digits hide the last bits, which vary between machines."""
    labels = {*run.axes, "learner", "baseline"}
    columns = {
        cell_text(name): [cell_text(value) for value in _as_configured(run, values)]
        if name in labels
        else values
        for name, values in frame.items()
    }
    return pd.DataFrame(columns).to_csv(index=False, float_format="%.10g", lineterminator="\n")


def _as_configured(run: Run, column: pd.Series) -> list[object]:
    """A column of floats holds 0.0 where the config says 0."""
    spelling = {value: value for value in run.levels.get(str(column.name), ())}
    return [spelling.get(value, value) for value in column.tolist()]
