"""The page of `fit --report`: one file that needs nothing else.

Its ROC, precision-recall, calibration and lift plots are inline SVG. They hold no text of the user's: the
page names the classes in a legend beside them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from selearn import __version__
from selearn.analysis.performance import TOP_SHARE, Performance
from selearn.data.reading import Reading
from selearn.data.table import Table
from selearn.models.rules import RuleSet
from selearn.models.storage.model_file import ModelFile
from selearn.report.pages.square_plots import NO_LINE, SIZE, Plot, PlotWording, square_plot
from selearn.report.pages.templates import render
from selearn.report.tables.model_tables import model_tables, recurrence_table
from selearn.report.tables.performance_tables import headline, performance_tables, remarks
from selearn.report.tables.reading_summary import reading_lines
from selearn.stages.metrics.ranking import Curve

MOST_CURVES = 6
_OWN = "A dot marks the model's own predictions."


_ROC = PlotWording("ROC", f"The dashed line is chance. {_OWN}", "false positive rate", "recall")
_PRECISION = PlotWording(
    "Precision and recall", f"By chance, precision is the class's share. {_OWN}", "recall", "precision"
)
_CALIBRATION = PlotWording(
    "Calibration", "On the dashed line, probabilities are right.", "probability", "observed rate"
)
_LIFT = PlotWording(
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
    true_error: str | None = None,
) -> str:
    """The first of `scores` is shown in full, and the others by their error.

    true_error: a sentence on the error against the true classes, which then leads.
    """
    shown = scores[0] if scores else None
    settings = {name: value for name, value in file.learner["settings"].items() if name != "start_rules"}
    return render(
        "fit_page.html.jinja",
        target=reading.conventions.target or "the raters’ combined classes",
        headlines=[*filter(None, [true_error]), *map(headline, scores)],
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
        square_plot(
            _ROC,
            [ranking.roc_curve() for ranking in rankings],
            _diagonal(1),
            [(false_alarms[[at]], recall[[at]]) for at in range(len(labels))],
        ),
        square_plot(
            _PRECISION,
            [ranking.precision_recall_curve() for ranking in rankings],
            _level(rankings[0].base_rate) if len(labels) == 1 else NO_LINE,
            [(recall[[at]], precision[[at]]) if is_predicted[at] else NO_LINE for at in range(len(labels))],
        ),
        square_plot(_CALIBRATION, calibration, _diagonal(likeliest), calibration, (likeliest, likeliest)),
        square_plot(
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
