"""report.html: one file that needs nothing else, with a section for each run.

A section has a sentence on what the run studied, its figures, claims and tables, the command that repeats it,
and files to download.
"""

import re
import shlex
from collections.abc import Mapping
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple, get_args

from selearn.analysis.analyse import Analysis
from selearn.experiment.columns import value_text
from selearn.experiment.config.claims import Verdict
from selearn.experiment.config.text import config_text, yaml_text
from selearn.experiment.storage.run_folder import BIAS_VARIANCE_FILE, Run
from selearn.learners.catalogue import LEARNERS
from selearn.options import flag_name
from selearn.report.notes import failure_note
from selearn.report.pages.templates import render
from selearn.report.pages.terms import terms_in
from selearn.report.tables.run_output import table_files, text_tables, title_of
from selearn.report.tables.text_table import TextTable
from selearn.report.tables.verdicts import CheckedClaim, checked_claims, totals
from selearn.report.units import percent

MOST_FILE_BYTES, MOST_RUN_BYTES = 1_000_000, 3_000_000
MOST_SUMMARY_ROWS = 5_000  # past this, writing the tables again is slow, and they would not fit
_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".md": "text/markdown",
    ".tex": "application/x-tex",
    ".yaml": "application/yaml",
    ".pdf": "application/pdf",
}
MOST_ROWS = 500
# The reason for a failure may quote rows of data, which the report never holds. Origins have paths.
_NOT_IN_RECORD = ("config", "axes", "source", "same_trials", "failures", "origins")
_FOLLOWS = {"balanced_comparison": "comparison"}
MOST_NAMED = 5
_PROBLEMS = {
    "dnf": "random DNF formulas",
    "parity": "the parity problem",
    "m_of_n": "the m-of-n problem",
    "multiplexer": "the multiplexer problem",
    "monks": "the MONK's problems",
    "formula": "a Boolean formula",
}
_FOLDER = re.compile(r".*[/\\]")


class Download(NamedTuple):
    name: str
    contents: bytes | None  # None if the file is too large for the page

    @property
    def media_type(self) -> str:
        return _MEDIA_TYPES.get(PurePath(self.name).suffix, "application/octet-stream")


class Command(NamedTuple):
    text: str
    advice: str


def result_files(run: Run, analysis: Analysis) -> dict[str, bytes | None]:
    """The tables of results, as the page shows them. Trials, predictions and data are never among them."""
    files: dict[str, bytes | None] = dict.fromkeys(
        ["summary.csv", "comparison.csv", "tables.md", "tables.tex"]
    )
    if len(analysis.summary) <= MOST_SUMMARY_ROWS:
        files = {name: text.encode() for name, text in table_files(run, analysis).items()}
    if run.bias_variance is not None:
        files[BIAS_VARIANCE_FILE] = (run.folder / BIAS_VARIANCE_FILE).read_bytes()
    return files


def within_limits(files: Mapping[str, bytes | None]) -> dict[str, Download]:
    """Earlier files have the first call on the room."""
    downloads, room = {}, MOST_RUN_BYTES
    for name, contents in files.items():
        if contents is not None and len(contents) > min(room, MOST_FILE_BYTES):
            contents = None
        room -= len(contents or b"")
        downloads[name] = Download(name, contents)
    return downloads


def repeat_command(run: Run, more_seeds: int | None) -> Command:
    if source := run.info.get("source"):
        config, *options = shlex.split(source)
        advice = ""
        if PurePosixPath(config).is_absolute() or PureWindowsPath(config).is_absolute():
            config = PureWindowsPath(config).name  # which splits at both kinds of slash
            advice = f"Run it in the folder that holds {config}."
    else:
        config, options = f"{run.name}.yaml", []
        advice = (
            "This run was started from Python. Download its config below, and run this in the same folder. "
            "If the config held Python objects, such as estimators or data frames, the file only names them. "
            "Put them back in place of their names, and pass the config to selearn.run."
        )
    options += [flag_name("more_seeds"), str(more_seeds)] if more_seeds else []
    return Command(shlex.join(["selearn", "run", config, *options]), advice)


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
    config_file = config_text(config)
    record = {key: value for key, value in run.info.items() if key not in _NOT_IN_RECORD}
    more_seeds = next((claim.with_more_seeds.seeds for claim in claims if claim.with_more_seeds), None)
    files = {f"{run.name}.yaml": config_file.encode(), **result_files(run, analysis)}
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
        config=config_file,
        record=yaml_text(record),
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


def render_page(sections: list[Section]) -> str:
    papers = _by_paper(sections)
    runs = [section for own in papers.values() for section in own]
    claims = [claim for section in runs for claim in section.claims]
    kinds = [kind for section in runs for kind in section.noise_kinds]
    anchors = {section.name: f"run-{number}" for number, section in enumerate(runs, start=1)}
    placed = [
        (section, number, claim) for section in runs for number, claim in enumerate(section.claims, start=1)
    ]
    placed.sort(key=lambda place: bool(place[2].set_apart))
    return render(
        "run_page.html.jinja",
        papers=papers,
        runs=runs,
        anchors=anchors,
        claims=claims,
        totals=totals(claims),
        by_paper={
            paper: totals(claim for section in own for claim in section.claims).get("")
            for paper, own in papers.items()
        },
        verdicts=get_args(Verdict),
        failures=[(*place, claim) for *place, claim in placed if claim.final.verdict == "fails"],
        surprises=[
            (*place, claim)
            for *place, claim in placed
            if not claim.as_expected and claim.final.verdict != "fails"
        ],
        terms=terms_in(" ".join(section.text for section in runs), kinds, bool(claims)),
    )


def _by_paper(sections: list[Section]) -> dict[str, list[Section]]:
    """Each paper stands where its first run does. Runs without a paper are under ""."""
    papers: dict[str, list[Section]] = {}
    for section in sorted(sections, key=lambda each: (each.order is None, each.order or 0, each.name)):
        papers.setdefault(section.paper, []).append(section)
    return papers


def study_sentence(run: Run) -> str:
    config = run.config
    names = [name for name in config.learners if name != config.majority] or [config.majority]
    learners = _listed([_learner(name, config.learners[name]) for name in names], "learners")
    return (
        f"This run {'compares' if names[1:] else 'tests'} {learners} on {_problems(run)}, {_noise(run)}, "
        f"over {config.seeds:,} seed{'s' * (config.seeds > 1)}."
    )


def noise_kinds(run: Run) -> list[str]:
    """Empty if the run adds no noise."""
    written = [
        each.get("kind") if isinstance(each, dict) else each for each in _values(run.config.noise_kind)
    ]
    kinds = list(dict.fromkeys(_FOLDER.sub("", kind) for each in written for kind in _values(each)))
    return kinds if any(_noise_levels(run)) else []


def _learner(name: str, settings: dict[str, Any]) -> str:
    if (learner := LEARNERS.get(str(settings.get("kind")))) is None:
        return name
    return f"{name} ({learner.summary}{' with a noise filter' * bool(settings.get('filter'))})"


def _problems(run: Run) -> str:
    if run.dataset_axis:
        names = [_FOLDER.sub("", value_text(level)) for level in run.levels[run.dataset_axis]]
        return "the data sets " * (len(names) <= MOST_NAMED) + _listed(names, "data sets")
    problem = _values(run.config.problem)[0]
    kind = _first(problem.get("kind"))
    if kind == "dataset":
        return f"the data set {_first(problem.get('name'))}"
    if kind == "table":
        return f"the table {_first(problem['path'])}" if problem.get("path") else "a data frame"
    return _PROBLEMS.get(kind, f"problems generated by {kind}")


def _noise(run: Run) -> str:
    if not (kinds := noise_kinds(run)):
        return "without added noise"
    least, most = min(_noise_levels(run)), max(_noise_levels(run))
    amount = percent(most) if least == most else f"{percent(least)} to {percent(most)}"
    if len(kinds) == 1:
        return f"under {amount} {kinds[0]} noise"
    return f"under {amount} noise of {'the kinds ' * (len(kinds) <= MOST_NAMED)}{_listed(kinds, 'kinds')}"


def _noise_levels(run: Run) -> list[float]:
    return [rate for rates in (run.config.noise, *run.config.class_noise.values()) for rate in _values(rates)]


def _values(swept: Any) -> list[Any]:
    return swept if isinstance(swept, list) else [swept]


def _first(swept: Any) -> str:
    return _FOLDER.sub("", str(_values(swept)[0]))


def _listed(names: list[str], plural: str) -> str:
    if len(names) > MOST_NAMED:
        return f"{len(names):,} {plural}"
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last
