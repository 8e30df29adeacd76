"""What the report shows of one run."""

import re
from typing import Any, NamedTuple

import yaml

from selearn.analysis.analyse import Analysis
from selearn.experiment.storage.results import Run
from selearn.report.failures import failure_note
from selearn.report.pages.downloads import Command, Download, repeat_command, result_files, within_limits
from selearn.report.pages.study_sentence import noise_kinds, study_sentence
from selearn.report.tables.cells import TextTable
from selearn.report.tables.run_files import text_tables, title_of
from selearn.report.tables.verdicts import CheckedClaim, checked_claims

MOST_ROWS = 500
# The reason for a failure may quote rows of data, which the report never holds.
_NOT_IN_RECORD = ("config", "axes", "source", "same_trials", "failures")
_FOLLOWS = {"balanced_comparison": "comparison"}


class Picture(NamedTuple):
    name: str  # of its files
    caption: str
    png: bytes
    pdf: bytes
    continued: bool  # such pictures are folded away, so that a large sweep does not fill the page
    finding: str = ""


class Section(NamedTuple):
    """It keeps no trials, so that many large runs fit in memory."""

    name: str
    title: str
    question: str
    paper: str
    order: int | None
    studied: str
    description: str
    noise_kinds: list[str]
    pictures: list[Picture]  # the main one first
    claims: list[CheckedClaim]
    tables: list[TextTable]
    assumptions: list[str]
    command: Command
    downloads: dict[str, Download]
    config: str
    record: str
    failures: str  # a note on the trials that failed, if any did

    @property
    def text(self) -> str:
        """The words in which the report looks for terms to define."""
        texts = [self.question, self.studied, self.description, *(each.caption for each in self.pictures)]
        texts += [f"{claim.says} {claim.test} {claim.evidence}" for claim in self.claims]
        for table in self.tables:
            texts += [table.title, table.note, *table.header, *dict(table.labels).get("learner", [])]
        return " ".join(texts)


def section_of(run: Run, analysis: Analysis, pictures: list[Picture]) -> Section:
    config, claims, pictures = run.config, checked_claims(run), _main_first(pictures, bool(run.config.paper))
    config_text = _as_yaml(config.model_dump(mode="json", exclude_defaults=True) | {"seeds": config.seeds})
    record = {key: value for key, value in run.info.items() if key not in _NOT_IN_RECORD}
    more_seeds = next((claim.with_more_seeds.seeds for claim in claims if claim.with_more_seeds), None)
    files = {f"{run.name}.yaml": config_text.encode(), **result_files(run, analysis)}
    return Section(
        name=run.name,
        title=title_of(run),
        question=config.question,
        paper=config.paper,
        order=config.order,
        studied=study_sentence(run),
        description=config.description or "",
        noise_kinds=noise_kinds(run),
        pictures=pictures,
        claims=claims,
        tables=text_tables(run, analysis, MOST_ROWS),
        assumptions=config.assumptions,
        command=repeat_command(run, more_seeds),
        downloads=within_limits(files | {f"{picture.name}.pdf": picture.pdf for picture in pictures}),
        config=config_text,
        record=_as_yaml(record),
        failures=failure_note(run),
    )


def _main_first(pictures: list[Picture], of_paper: bool) -> list[Picture]:
    """A paper's run opens with Rymon's panels, unless its many data sets put their diagram first."""

    def figure_of(picture: Picture) -> str:
        """A figure's further pages stay behind it."""
        return re.sub(r"_\d+$", "", picture.name) if picture.continued else picture.name

    figures = list(map(figure_of, pictures))
    if of_paper and "comparison" in figures and figures[0] != "critical_difference":
        figures.insert(0, "comparison")

    def place(picture: Picture) -> tuple[int, bool]:
        figure = figure_of(picture)
        return figures.index(_FOLLOWS.get(figure, figure)), figure in _FOLLOWS

    return sorted(pictures, key=place)


def _as_yaml(values: dict[str, Any]) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)
