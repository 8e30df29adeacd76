"""report.html: one file that needs nothing else."""

from base64 import b64encode
from importlib.resources import files
from typing import Any, NamedTuple

import yaml
from jinja2 import Environment, StrictUndefined

from selearn.analysis.analyse import Analysis
from selearn.data.text import printable
from selearn.experiment.storage.results import Run
from selearn.report.drawings import BLANK_STAMP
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
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    template = files("selearn.report.pages").joinpath("page.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(sections=sections, stamp=BLANK_STAMP)


def _shown(value: Any) -> Any:
    return printable(value, keep="\n") if type(value) is str else value


def _as_yaml(values: dict[str, Any]) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)
