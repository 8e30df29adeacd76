"""A run's last step: analysing its trials and writing its folder."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from selearn.analysis.analyse import Analysis, analyse
from selearn.analysis.bias_variance import decompose_run
from selearn.experiment.execution.ledger import Ledger
from selearn.experiment.storage.publish import Writer, describe_run, publish
from selearn.experiment.storage.results import BIAS_VARIANCE_FILE, TRIALS_FILE, Run, with_levels, write_rows
from selearn.experiment.storage.store import Store
from selearn.report.figures.layout import FIGURES_FOLDER, REPORT_FILE, remove_figures
from selearn.report.tables.run_files import table_files

# What tells the page that `selearn plot` wrote from a user's own report.html.
_OUR_PAGE = b"default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    run: Run
    analysis: Analysis

    @property
    def folder(self) -> Path:
        return self.run.folder

    @property
    def trials(self) -> pd.DataFrame:
        return self.run.trials

    @property
    def summary(self) -> pd.DataFrame:
        return self.analysis.summary

    @property
    def comparison(self) -> pd.DataFrame:
        return self.analysis.comparison

    @property
    def ranks(self) -> pd.DataFrame:
        return self.analysis.ranks

    @property
    def bias_variance(self) -> pd.DataFrame | None:
        return self.run.bias_variance

    def __repr__(self) -> str:
        return f"<Results of {self.run.name!r}: {len(self.trials):,} trials in {self.folder}>"


def write_results(
    folder: Path, source: str | None, ledger: Ledger, store: Store, timings: dict[str, Any]
) -> Results:
    plan, config = ledger.plan, ledger.plan.config
    parts, by_trial = decompose_run(plan, store) if config.bias_variance else (None, {})
    rows = ledger.frame(**by_trial)
    info = describe_run(plan, folder.name, source, len(rows), timings)
    levels = info["axes"] | {"learner": list(config.all_learners)}
    writers: dict[str, Writer] = {TRIALS_FILE: partial(write_rows, rows, levels)}
    if parts is not None:
        writers[BIAS_VARIANCE_FILE] = partial(write_rows, parts, levels)
        parts = with_levels(parts, levels)
    trials = with_levels(rows, levels)
    finished = Run(folder.name, folder, config, plan.sweep.columns, levels["learner"], trials, info, parts)
    analysis = analyse(finished)
    for name, text in table_files(finished, analysis).items():
        writers[name] = partial(Path.write_text, data=text, encoding="utf-8", newline="")
    if publish(folder, info, writers):
        _remove_drawings(folder)
    return Results(finished, analysis)


def _remove_drawings(folder: Path) -> None:
    """What `selearn plot` made of the earlier results would pass for the new ones."""
    remove_figures(folder / FIGURES_FOLDER)
    for report in (folder / REPORT_FILE, folder.parent / REPORT_FILE):
        if report.is_file() and _OUR_PAGE in report.read_bytes():
            report.unlink(missing_ok=True)
