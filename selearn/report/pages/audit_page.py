"""The page of `audit --report`: one file that needs nothing else, for someone who did not run the audit."""

from typing import Any

import numpy as np

from selearn import __version__
from selearn.data.reading import Reading
from selearn.report.pages.square_plots import NO_LINE, SIZE, Plot, PlotWording, square_plot
from selearn.report.pages.templates import render
from selearn.report.tables.audit_summary import (
    Findings,
    headlines,
    outlook,
    place_lines,
    place_tables,
    remarks,
)
from selearn.report.tables.rater_summary import rater_table
from selearn.report.tables.reading_summary import reading_lines


def render_audit_page(data: Any, reading: Reading, findings: Findings) -> str:
    return render(
        "audit_page.html.jinja",
        subject="the raters’ votes" if findings.raters else f"the column “{reading.conventions.target}”",
        raters=None if findings.raters is None else rater_table(findings.raters),
        findings=findings,
        headlines=headlines(findings),
        remarks=remarks(findings),
        outlook=outlook(findings),
        size=SIZE,
        plot=_finds_plot(findings) if findings.n_checked else None,
        places=place_lines(findings),
        tables=place_tables(findings),
        reading=reading_lines(data, reading),
        version=__version__,
    )


def _finds_plot(findings: Findings) -> Plot:
    """The order in which a batch was checked is not known, so the curve has a point for each batch."""
    checked, found = np.array(findings.progress).T
    caption, by_chance = "Each dot is the end of a batch.", NO_LINE
    if (share := findings.wrong_share) is not None:
        by_chance = checked[[0, -1]], share * checked[[0, -1]]
        caption += (
            f" The dashed line is what checking at random would have found: about {by_chance[1][-1]:,.0f}, "
            f"as an estimated {share:.1%} of the labels were wrong."
        )
    wording = PlotWording("Finds against rows checked", caption, "rows checked", "wrong labels found")
    ends = max(5, checked[-1]), max(5, found[-1], *by_chance[1])  # from 5 on, the ticks are whole numbers
    return square_plot(wording, [(checked, found)], by_chance, [(checked[1:], found[1:])], ends)
