"""Sharing a table's rows out among figures, panels and lines."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from selearn.analysis.grid import group_rows, positions_in
from selearn.report.figures.dimensions import Dimensions
from selearn.report.figures.views import View

MOST_PANELS, MOST_ROWS, MOST_PAGES = 12, 4, 4
Item = TypeVar("Item")


class Group(NamedTuple):
    """The rows of a table that agree on some columns."""

    label: str
    rows: pd.DataFrame


class Page(NamedTuple):
    """What fits in one figure: groups, each with the view that it is from."""

    name: str
    caption: str
    groups: list[tuple[View, Group]]
    continued: bool


def groups_by(dimensions: Dimensions, frame: pd.DataFrame, columns: list[str]) -> Iterator[Group]:
    levels = dimensions.run.levels | {"learner": dimensions.run.learners}
    positions = np.array([positions_in(levels[name], frame[name]) for name in columns], dtype=int)
    settings, group = group_rows(positions.reshape(len(columns), len(frame)).T)
    for index, setting in enumerate(settings):
        names = (dimensions.named(name, levels[name][at]) for name, at in zip(columns, setting, strict=True))
        yield Group(", ".join(names), frame[group == index])


def pages(
    dimensions: Dimensions,
    views: Sequence[View],
    facets: list[str],
    name: str,
    caption: str,
    *,
    most_groups: int,
    most_learners: int,
) -> Iterator[Page]:
    """A group for each view and setting of `facets`. The majority guess is on every page."""
    guess = dimensions.run.majority
    learners = list(dict.fromkeys(name for view in views for name in view.rows["learner"] if name != guess))
    teams = [[*team, guess] for team in _even_chunks(learners, most_learners)] or [[guess]]
    every_group = ((view, group) for view in views for group in groups_by(dimensions, view.rows, facets))
    groups = list(islice(every_group, most_groups * MOST_PAGES + 1))
    contents = list(product(_chunks(groups, most_groups), teams))
    if len(contents) > MOST_PAGES:
        caption += f" The sweep is too large for {MOST_PAGES} figures; the tables have all of it."
    for number, (chunk, team) in enumerate(contents[:MOST_PAGES], start=1):
        shown = [(view, Group(label, rows[rows["learner"].isin(team)])) for view, (label, rows) in chunk]
        if shown := [(view, group) for view, group in shown if len(group.rows)]:
            yield Page(name if number == 1 else f"{name}_{number}", caption, shown, continued=number > 1)


def defined(views: Sequence[View], facets: list[str]) -> list[View]:
    """The views without the learners that have no value in a panel, as those without probabilities."""
    kept = []
    for view in views:
        curves = view.rows.groupby([*facets, "learner"], dropna=False, sort=False)
        if len(rows := view.rows[curves["y"].transform("count") > 0]):
            kept.append(view._replace(rows=rows))
    return kept


def _chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _even_chunks(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """Chunks of about equal size, so that no figure is left with one line."""
    return _chunks(items, ceil(len(items) / ceil(len(items) / most))) if items else []
