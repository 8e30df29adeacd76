"""The page of `fit --report`: one file that needs nothing else.

Its ROC, precision-recall, calibration and lift plots are inline SVG. They hold no text of the user's: the
page names the classes in a legend beside them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from selearn import __version__
from selearn.analysis.performance import TOP_SHARE, Performance
from selearn.data.reading import Reading
from selearn.data.table import Table
from selearn.models.rules import RuleSet
from selearn.models.storage.model_file import ModelFile
from selearn.report.pages.templates import render
from selearn.report.tables.model_tables import model_tables, recurrence_table
from selearn.report.tables.performance_tables import headline, performance_tables, remarks
from selearn.report.tables.reading_summary import reading_lines
from selearn.stages.metrics.ranking import Curve

MOST_CURVES = 6
SIZE = 240  # of the square that the curves lie in
_OWN = "A dot marks the model's own predictions."
_NO_LINE = np.empty(0), np.empty(0)


class _Wording(NamedTuple):
    title: str
    caption: str
    x_label: str
    y_label: str


_ROC = _Wording("ROC", f"The dashed line is chance. {_OWN}", "false positive rate", "recall")
_PRECISION = _Wording(
    "Precision and recall", f"By chance, precision is the class's share. {_OWN}", "recall", "precision"
)
_CALIBRATION = _Wording(
    "Calibration", "On the dashed line, probabilities are right.", "probability", "observed rate"
)
_LIFT = _Wording(
    "Lift", "The dashed line is chance. A dot marks the top tenth.", "share of rows, likeliest first", "lift"
)


def render_fit_page(
    data: Any,
    reading: Reading,
    table: Table,
    file: ModelFile,
    scores: Sequence[Performance],
    noise_remarks: list[str],
    rules_of_folds: Sequence[RuleSet],
) -> str:
    """The first of `scores` is shown in full, and the others by their error."""
    shown = scores[0] if scores else None
    settings = {name: value for name, value in file.learner["settings"].items() if name != "start_rules"}
    return render(
        "fit_page.html.jinja",
        target=reading.conventions.target,
        headlines=list(map(headline, scores)),
        remarks=[*remarks(shown), *shown.notes] if shown else [],
        model=model_tables(file),
        performance=performance_tables(shown) if shown else [],
        noise_remarks=noise_remarks,
        size=SIZE,
        plots=plots(shown) if shown else [],
        legend=[str(shown.classes[label]) for label in plotted_classes(shown)] if shown else [],
        n_classes=len(table.schema.classes),
        recurrence=recurrence_table(file, rules_of_folds, table) if rules_of_folds else None,
        reading=reading_lines(data, reading),
        learner=file.learner["kind"],
        settings=", ".join(f"{name}={value}" for name, value in settings.items()),
        version=__version__,
    )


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


def plotted_classes(scores: Performance) -> list[int]:
    """The positive class, or else the commonest ones. A curve needs rows in the class and outside it."""
    figures = scores.by_class.reset_index(drop=True).dropna(subset="auc")
    if scores.positive is not None:
        return [scores.positive] if scores.positive in figures.index else []
    return sorted(figures.nlargest(MOST_CURVES, "rows").index)


def plots(scores: Performance) -> list[Plot]:
    if not (labels := plotted_classes(scores)):
        return []
    rankings = list(map(scores.ranking, labels))
    recall, precision = scores.by_class[["recall", "precision"]].to_numpy()[labels].T
    is_predicted = scores.confusion.to_numpy().sum(axis=0)[labels] > 0
    false_alarms = np.array([scores.false_alarm_rate(label) for label in labels])
    calibration = [ranking.calibration_curve() for ranking in rankings]
    lifts = [ranking.lift_curve() for ranking in rankings]
    likeliest = min(1.0, max(np.max(curve) for curve in calibration) * 1.05)
    return [
        _plot(
            _ROC,
            [ranking.roc_curve() for ranking in rankings],
            _diagonal(1),
            [(false_alarms[[at]], recall[[at]]) for at in range(len(labels))],
        ),
        _plot(
            _PRECISION,
            [ranking.precision_recall_curve() for ranking in rankings],
            _level(rankings[0].base_rate) if len(labels) == 1 else _NO_LINE,
            [(recall[[at]], precision[[at]]) if is_predicted[at] else _NO_LINE for at in range(len(labels))],
        ),
        _plot(_CALIBRATION, calibration, _diagonal(likeliest), calibration, (likeliest, likeliest)),
        _plot(
            _LIFT,
            lifts,
            _level(1),
            [(np.array([TOP_SHARE]), np.array([ranking.lift(TOP_SHARE)])) for ranking in rankings],
            (1, max(lift.max() for _, lift in lifts) * 1.05),
        ),
    ]


def _level(height: float) -> Curve:
    return np.array([0, 1]), np.array([height, height])


def _diagonal(end: float) -> Curve:
    return np.array([0, end]), np.array([0, end])


def _plot(
    wording: _Wording,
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
