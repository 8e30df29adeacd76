"""What a figure shows, apart from how it is drawn."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np


class Scale(NamedTuple):
    label: str
    log: bool = False
    ticks: dict[float, str] | None = None  # where to put which text; by default matplotlib decides
    joined: bool = True  # whether the values have an order, so that lines may join them


class Series(NamedTuple):
    label: str
    style: int | None  # None is the majority guess
    x: np.ndarray
    y: np.ndarray
    low: np.ndarray
    high: np.ndarray
    partial: np.ndarray  # where a budget stopped the search
    reported: np.ndarray  # a paper's values, or NaN
    level: bool = False  # one value, drawn right across the panel


class Dot(NamedTuple):
    label: str
    style: int | None
    value: float
    low: float = np.nan
    high: float = np.nan
    std: float = np.nan
    partial: bool = False
    reported: float = np.nan


@dataclass
class LinePanel:
    title: str
    x: Scale
    y_label: str
    series: list[Series]
    zero_line: bool = False


@dataclass
class DotPanel:
    title: str
    label: str
    places: int
    dots: list[Dot]
    aside: str = ""
    zero_line: bool = False


@dataclass
class RankPanel:
    """A critical-difference diagram."""

    title: str
    label: str
    learners: list[str]  # the best first
    mean_ranks: list[float]
    bars: list[tuple[int, int]]  # the first and the last learner that each joins


@dataclass
class Chart:
    name: str  # of its files
    caption: str
    columns: int
    lines: list[LinePanel] = field(default_factory=list)
    dots: list[DotPanel] = field(default_factory=list)
    legend_title: str = ""
    shared: bool | Literal["row"] = False  # whether all panels, or those of a row, show values on one scale
    finding: str = ""  # the part of the caption that a report should open with
    continued: bool = False  # whether it goes on from the chart before it
    ranks: list[RankPanel] = field(default_factory=list)
    warning: str = ""  # drawn under the title, so that it stays with a figure that is used on its own
    footnote: str = ""  # on a mark beside some names, which the legend explains

    @property
    def panel_titles(self) -> list[str]:
        return [panel.title for panels in (self.lines, self.dots, self.ranks) for panel in panels]

    def only(self, panel: int) -> "Chart":
        kept = slice(panel, panel + 1)
        return replace(self, lines=self.lines[kept], dots=self.dots[kept], ranks=self.ranks[kept])

    @property
    def text(self) -> str:
        """All the names that it shows."""
        texts = [self.legend_title, self.warning, self.footnote]
        for lines in self.lines:
            texts += [lines.title, lines.y_label, lines.x.label, *(lines.x.ticks or {}).values()]
            texts += [series.label for series in lines.series]
        for dots in self.dots:
            texts += [dots.title, dots.label, *(dot.label for dot in dots.dots)]
        for ranks in self.ranks:
            texts += [ranks.title, ranks.label, *ranks.learners]
        return "".join(texts)
