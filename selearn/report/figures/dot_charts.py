"""The charts of a run with no axis to draw along: a row for each learner, and a panel for each point."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from selearn.report.figures.charts import Chart, Dot, DotPanel
from selearn.report.figures.dimensions import Dimensions
from selearn.report.figures.paging import MOST_PANELS, MOST_ROWS, pages

MOST_DOTS = 20


def error_dots(dimensions: Dimensions, summary: pd.DataFrame) -> Iterator[Chart]:
    places = 1 if dimensions.run.config.plot.y == "accuracy" else 3
    caption = f"Mean {dimensions.y_label} of each learner, and how far single seeds stray from it."
    columns = ["learner", "y", "y_low", "y_high", "y_std", "partial", "y_reported"]
    facets, shared = dimensions.others, dimensions.run.dataset_axis is None
    for page in pages(
        dimensions, summary, facets, "errors", caption, most_groups=MOST_PANELS, most_learners=MOST_DOTS
    ):
        panels = []
        for title, rows in page.groups:
            dots = [
                Dot(name, dimensions.style(name), y, low, high, std, partial > 0, reported)
                for name, y, low, high, std, partial, reported in rows[columns].to_numpy().tolist()
            ]
            panels.append(_set_guess_aside(DotPanel(title, dimensions.y_label, places, dots)))
        yield Chart(page.name, page.caption, 2, dots=panels, shared=shared)


def bias_variance_dots(dimensions: Dimensions, parts: pd.DataFrame) -> Iterator[Chart]:
    caption = "The bias and the net variance, which add up to the 0/1 loss."
    facets = dimensions.others
    for page in pages(
        dimensions, parts, facets, "bias_variance", caption, most_groups=MOST_ROWS, most_learners=MOST_DOTS
    ):
        panels = []
        for (title, rows), part in product(page.groups, ("bias", "variance")):
            values = zip(rows["learner"], rows[part], strict=True)
            dots = [Dot(name, dimensions.style(name), value) for name, value in values]
            panels.append(DotPanel(title, part, 3, dots))
        yield Chart(page.name, page.caption, 2, dots=panels)


def _set_guess_aside(panel: DotPanel) -> DotPanel:
    """Give the majority guess in words, where drawing it would squeeze the learners together."""
    learners = [dot for dot in panel.dots if dot.style is not None]
    guess = next((dot for dot in panel.dots if dot.style is None), None)
    if guess and len(learners) > 1:
        ends = [dot.value + side * 2 * np.nan_to_num(dot.std) for dot in learners for side in (-1, 1)]
        if np.ptp([*ends, guess.value]) > 2 * np.ptp(ends):
            panel.dots, panel.aside = learners, f"majority guess: {guess.value:.{panel.places}f}"
    return panel
