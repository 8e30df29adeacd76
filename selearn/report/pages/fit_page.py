"""The page of `fit --report`: one file that needs nothing else."""

from collections.abc import Sequence
from typing import Any

from selearn import __version__
from selearn.analysis.performance import Performance
from selearn.data.reading import Reading
from selearn.data.table import Table
from selearn.models.rules import RuleSet
from selearn.models.storage.model_file import ModelFile
from selearn.report.pages.curves import SIZE, plots, plotted_classes
from selearn.report.pages.templates import render
from selearn.report.tables.fit_summary import reading_lines
from selearn.report.tables.model_tables import model_tables, recurrence_table
from selearn.report.tables.performance_tables import headline, performance_tables, remarks


def render_fit_page(
    data: Any,
    reading: Reading,
    table: Table,
    file: ModelFile,
    scores: Sequence[Performance],
    noise_remarks: list[str],
    rules_of_folds: Sequence[RuleSet],
) -> str:
    """The first of `scores` is shown in full, and the others by their error."""
    shown = scores[0] if scores else None
    settings = {name: value for name, value in file.learner["settings"].items() if name != "start_rules"}
    return render(
        "fit_page.html.jinja",
        target=reading.conventions.target,
        headlines=list(map(headline, scores)),
        remarks=[*remarks(shown), *shown.notes] if shown else [],
        model=model_tables(file),
        performance=performance_tables(shown) if shown else [],
        noise_remarks=noise_remarks,
        size=SIZE,
        plots=plots(shown) if shown else [],
        legend=[str(shown.classes[label]) for label in plotted_classes(shown)] if shown else [],
        n_classes=len(table.schema.classes),
        recurrence=recurrence_table(file, rules_of_folds, table) if rules_of_folds else None,
        reading=reading_lines(data, reading),
        learner=file.learner["kind"],
        settings=", ".join(f"{name}={value}" for name, value in settings.items()),
        version=__version__,
    )
