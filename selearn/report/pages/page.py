"""report.html: one file that needs nothing else."""

from typing import get_args

from selearn.experiment.config.claims import Verdict
from selearn.report.pages.section import Section
from selearn.report.pages.templates import render
from selearn.report.pages.terms import terms_in
from selearn.report.tables.verdicts import totals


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
        "page.html.jinja",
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
