"""Tables of the metrics that a config asks for, with a row for each point and a column for each learner."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.analysis.run_metrics import column_of, families, heading_of
from selearn.experiment.storage.results import Run
from selearn.report.failures import left_out_note
from selearn.report.tables import cells
from selearn.report.tables.cells import TextTable
from selearn.report.units import difference_of, unit_of, with_unit
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.built_in import IMPROVEMENT

MOST_LEARNERS = 6  # columns that fit on a page
MOST_STACKED_ROWS = 30  # past this, each metric gets a table of its own
SIGNIFICANCE = 0.05

CellMaker = Callable[[MetricColumn], list[str]]  # a cell for each row of a frame


def mean_tables(
    run: Run, analysis: Analysis, metrics: Sequence[MetricColumn], with_std: bool = True
) -> Iterator[TextTable]:
    def texts(metric: MetricColumn) -> list[str]:
        unit = unit_of(metric.name)
        places = cells.places_in(analysis.summary[metric.name], unit)
        means, stds = (
            cells.in_unit(analysis.summary[metric.name + suffix], unit, places) for suffix in ("", "_std")
        )
        return [
            f"{mean} ± {std}" if std and with_std else mean for mean, std in zip(means, stds, strict=True)
        ]

    note = "The mean over seeds" + " ± the standard deviation; summary.csv has the intervals" * with_std
    for stack in _stacks(analysis.summary, metrics):
        yield from _tables(run, analysis.summary, stack, texts, "", f"{note}. {_directions(stack)}")


def improvement_tables(run: Run, analysis: Analysis, metrics: Sequence[MetricColumn]) -> Iterator[TextTable]:
    def texts(metric: MetricColumn) -> list[str]:
        places = cells.places_in(analysis.summary[metric.name], unit_of(metric.name))
        values = cells.with_interval(analysis.comparison, metric.name + IMPROVEMENT, places)
        p_values = analysis.comparison[column_of(metric, "p_holm")].tolist()
        return [value + "*" * (p < SIGNIFICANCE) for value, p in zip(values, p_values, strict=True)]

    baseline = run.config.compare[0]
    note = (
        f"The difference from {baseline}, with the sign that makes it positive where the learner is better. "
        f"{cells.interval_note(run, of_comparison=True)}"
    )
    if test := cells.test_name(run, of_error=False):
        note += f" * marks p < {SIGNIFICANCE} in {test}, "
        note += "with Holm's correction over the whole run for each metric."
    for stack in _stacks(analysis.comparison, metrics):
        yield from _tables(
            run, analysis.comparison, stack, texts, f": improvement on {baseline}", note, are_differences=True
        )


def dataset_tables(run: Run, analysis: Analysis, metrics: Sequence[MetricColumn]) -> Iterator[TextTable]:
    def texts(metric: MetricColumn) -> list[str]:
        values, unit = analysis.ranks[metric.name], unit_of(metric.name)
        means = cells.in_unit(values, unit, cells.places_in(values, unit))
        ranks = cells.fixed(analysis.ranks[column_of(metric, "mean_rank")], 2)
        return [mean and f"{mean} ({rank})" for mean, rank in zip(means, ranks, strict=True)]

    for stack in _stacks(analysis.ranks, analysis.across_datasets(metrics)):
        note = (
            f"The mean over data sets. {_directions(stack)} In parentheses is the mean rank; 1 is the best."
        )
        yield from _tables(
            run, analysis.ranks, stack, texts, " across data sets", f"{note} {left_out_note(run)}".strip()
        )


def _stacks(frame: pd.DataFrame, metrics: Sequence[MetricColumn]) -> list[list[MetricColumn]]:
    """The metrics of each table. They share one while it stays short."""
    if frame.empty or not metrics:
        return []
    is_short = len(metrics) * len(frame) <= MOST_STACKED_ROWS * frame["learner"].nunique()
    return [list(chain(*families(metrics)))] if is_short else families(metrics)


def _tables(
    run: Run,
    frame: pd.DataFrame,
    stack: list[MetricColumn],
    texts: CellMaker,
    suffix: str,
    note: str,
    are_differences: bool = False,
) -> Iterator[TextTable]:
    """`frame` has a row for each point and learner. Rows and columns without any value are left out."""
    learners = frame["learner"].unique().tolist()
    points = cells.labels(run, frame.iloc[:: len(learners)].drop(columns="learner"))
    grid = np.array([cells.marking_failures(frame, texts(metric)) for metric in stack], dtype=object)
    grid = grid.reshape(-1, len(learners))
    is_given = grid != ""
    has_failed = grid == cells.FAILED
    rows = np.flatnonzero((is_given & ~has_failed).any(axis=1) | has_failed.all(axis=1))
    metric_at, point_at = np.divmod(rows, len(frame) // len(learners))
    units = [difference_of(unit_of(each.name)) if are_differences else unit_of(each.name) for each in stack]
    labels = (
        [("metric", [with_unit(stack[at].label, units[at]) for at in metric_at])] if len(stack) > 1 else []
    )
    labels += [(axis, [values[at] for at in point_at]) for axis, values in points]
    numbers = [(name, grid[rows, at].tolist()) for at, name in enumerate(learners) if is_given[:, at].any()]

    if absent := [name for name in learners if name not in dict(numbers)]:
        note += f" There is no value for {', '.join(absent)}."
    if any("" in values for _, values in numbers):
        note += " An empty cell is undefined, as AUC is without probabilities."
    title = (
        "Metrics" + suffix if len(families(stack)) > 1 else with_unit(heading_of(stack) + suffix, units[0])
    )
    for start in range(0, len(numbers), MOST_LEARNERS):
        yield TextTable(
            title + ", continued" * (start > 0), labels, numbers[start : start + MOST_LEARNERS], note
        )


def _directions(metrics: Sequence[MetricColumn]) -> str:
    higher, lower = (
        list(dict.fromkeys(each.per_class or each.label for each in metrics if each.higher_is_better == side))
        for side in (True, False)
    )
    if higher and lower:
        return f"Higher is better for {', '.join(higher)}; lower for {', '.join(lower)}."
    return f"{'Higher' if higher else 'Lower'} is better."
