"""report.html: one file that needs nothing else."""

from typing import Any, NamedTuple

import yaml

from selearn.analysis.analyse import Analysis
from selearn.experiment.storage.results import Run
from selearn.report.drawings import BLANK_STAMP
from selearn.report.pages.templates import render
from selearn.report.tables.cells import TextTable
from selearn.report.tables.run_files import text_tables, title_of
from selearn.report.tables.verdicts import CheckedClaim, checked_claims

MOST_ROWS = 500


class Picture(NamedTuple):
    caption: str
    png: bytes
    continued: bool  # such pictures are folded away, so that a large sweep does not fill the page


class Section(NamedTuple):
    """What the page shows of one run. It keeps no trials, so that many large runs fit in memory."""

    name: str
    title: str
    description: str
    pictures: list[Picture]
    claims: list[CheckedClaim]
    tables: list[TextTable]
    assumptions: list[str]
    config: str
    record: str


def section_of(run: Run, analysis: Analysis, pictures: list[Picture]) -> Section:
    record = {key: value for key, value in run.info.items() if key not in ("config", "axes", "source")}
    return Section(
        run.name,
        title_of(run),
        run.config.description or "",
        pictures,
        checked_claims(run),
        text_tables(run, analysis, MOST_ROWS),
        run.config.assumptions,
        _as_yaml(run.config.model_dump(mode="json", exclude_defaults=True) | {"seeds": run.config.seeds}),
        _as_yaml(record),
    )


def render_page(sections: list[Section]) -> str:
    return render("page.html.jinja", sections=sections, stamp=BLANK_STAMP)


def _as_yaml(values: dict[str, Any]) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)
