"""Choosing a run's figures, for any axes and any number of learners."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.experiment.storage.results import Run, value_text
from selearn.report.drawings import FIGURES_FOLDER, REPORT_FILE, remove_figures  # noqa: F401
from selearn.report.figures.charts import Chart
from selearn.report.figures.dimensions import Dimensions
from selearn.report.figures.dot_charts import bias_variance_dots, error_dots
from selearn.report.figures.line_charts import bias_variance_lines, comparison_lines, learner_lines


def plan_charts(run: Run, analysis: Analysis) -> Iterator[Chart]:
    dimensions = Dimensions(run)
    summary, ranks = _with_y(run, analysis.summary), analysis.ranks
    if dimensions.x is None:
        yield from error_dots(dimensions, summary)
        if run.bias_variance is not None:
            yield from bias_variance_dots(dimensions, run.bias_variance)
        return
    yield from learner_lines(dimensions, summary, "errors", dimensions.y_label)
    if against := dimensions.against:
        yield from learner_lines(dimensions, summary, f"error_by_{against}", dimensions.y_label, against)
    if len(analysis.comparison):
        yield from comparison_lines(dimensions, analysis)
    if len(ranks) and dimensions.x in ranks:
        yield from learner_lines(dimensions, ranks.assign(y=ranks["mean_rank"]), "ranks", "mean rank")
    if run.bias_variance is not None:
        yield from bias_variance_lines(dimensions, run.bias_variance)


def _with_y(run: Run, summary: pd.DataFrame) -> pd.DataFrame:
    """The summary with error or accuracy as `y`, and the reported values in the same unit."""
    reported = np.full(len(summary), np.nan)
    for entry in run.config.reported:
        chosen = (summary["learner"] == entry.learner).to_numpy()
        for axis, values in entry.where.items():
            found = summary[axis].map(value_text) if axis in run.axes else pd.Series("", summary.index)
            chosen = chosen & found.isin(list(map(value_text, values))).to_numpy()
        reported[chosen] = entry.accuracy
    error, low, high, std = (summary[f"error{suffix}"] for suffix in ("", "_low", "_high", "_std"))
    if run.config.plot.y == "error":
        return summary.assign(y=error, y_low=low, y_high=high, y_std=std, y_reported=1 - reported / 100)
    return summary.assign(
        y=100 * (1 - error),
        y_low=100 * (1 - high),
        y_high=100 * (1 - low),
        y_std=100 * std,
        y_reported=reported,
    )
