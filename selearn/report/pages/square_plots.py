"""Curves in a square, laid out for the inline SVG of the template's macro `square_plot`."""

from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from selearn.stages.metrics.ranking import Curve

SIZE = 240  # of the square that the curves lie in
NO_LINE = np.empty(0), np.empty(0)


class PlotWording(NamedTuple):
    title: str
    caption: str
    x_label: str
    y_label: str


class Plot(NamedTuple):
    title: str
    caption: str
    x_label: str
    y_label: str
    x_ticks: list[tuple[float, str]]  # a position and its label
    y_ticks: list[tuple[float, str]]
    lines: list[str]  # the points of each class's polyline
    reference: str  # those of the dashed line
    dots: list[list[tuple[float, float]]]  # by class


def square_plot(
    wording: PlotWording,
    curves: list[Curve],
    reference: Curve,
    dots: list[Curve],
    ends: tuple[float, float] = (1, 1),
) -> Plot:
    x_ticks, y_ticks = (MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, end) for end in ends)

    def placed(curve: Curve) -> list[tuple[float, float]]:
        x, y = curve[0] / x_ticks[-1] * SIZE, SIZE - curve[1] / y_ticks[-1] * SIZE
        return list(zip(x.round(1).tolist(), y.round(1).tolist(), strict=True))

    def points(curve: Curve) -> str:
        return " ".join(f"{x},{y}" for x, y in placed(curve))

    return Plot(
        *wording,
        [(round(tick / x_ticks[-1] * SIZE, 1), f"{tick:g}") for tick in x_ticks],
        [(round(SIZE - tick / y_ticks[-1] * SIZE, 1), f"{tick:g}") for tick in y_ticks],
        list(map(points, curves)),
        points(reference),
        list(map(placed, dots)),
    )
