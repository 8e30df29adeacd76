"""Results as the HTML that a notebook shows."""

from typing import TYPE_CHECKING

from selearn.analysis.performance import Performance
from selearn.models.storage.model_file import ModelFile
from selearn.report.pages.templates import render
from selearn.report.tables.model_tables import model_tables
from selearn.report.tables.performance_tables import headline, performance_tables, remarks
from selearn.report.tables.run_output import text_tables, title_of
from selearn.report.tables.text_table import TextTable

if TYPE_CHECKING:
    from selearn.analysis.analyse import Analysis
    from selearn.experiment.storage.run_folder import Run

_MOST_ROWS = 30


def performance_html(scores: Performance) -> str:
    return _html(_performance_parts(scores))


def fit_html(file: ModelFile, scores: Performance | None, noise_remarks: list[str]) -> str:
    return _html([*(_performance_parts(scores) if scores else []), *noise_remarks, *model_tables(file)])


def run_html(run: "Run", analysis: "Analysis") -> str:
    heading = f"{title_of(run)}: {len(run.trials):,} trials in {run.folder}"
    return _html([heading, *text_tables(run, analysis, _MOST_ROWS)])


def _performance_parts(scores: Performance) -> list[str | TextTable]:
    return [headline(scores), *remarks(scores), *scores.notes, *performance_tables(scores)]


def _html(parts: list[str | TextTable]) -> str:
    return render("notebook.html.jinja", parts=parts)
