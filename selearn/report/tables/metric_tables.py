"""Tables of the metrics that a config asks for, with a row for each point and a column for each learner."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.analysis.run_metrics import column_of
from selearn.experiment.storage.results import Run
from selearn.report.tables import cells
from selearn.report.tables.cells import TextTable
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.built_in import IMPROVEMENT

MOST_LEARNERS = 6  # columns that fit on a page
MOST_STACKED_ROWS = 30  # past this, each metric gets a table of its own
SIGNIFICANCE = 0.05

CellMaker = Callable[[pd.DataFrame, MetricColumn], list[str]]


def mean_tables(
    run: Run, analysis: Analysis, metrics: Sequence[MetricColumn], with_std: bool = True
) -> Iterator[TextTable]:
    def texts(summary: pd.DataFrame, metric: MetricColumn) -> list[str]:
        means, stds = (cells.fixed(summary[metric.name + suffix], 3) for suffix in ("", "_std"))
        return [
            f"{mean} ± {std}" if std and with_std else mean for mean, std in zip(means, stds, strict=True)
        ]

    note = "The mean ± the standard deviation over seeds; summary.csv has the intervals."
    return _tables(run, analysis.summary, metrics, texts, "", note if with_std else "The mean over seeds.")


def improvement_tables(run: Run, analysis: Analysis, metrics: Sequence[MetricColumn]) -> Iterator[TextTable]:
    def texts(comparison: pd.DataFrame, metric: MetricColumn) -> list[str]:
        values = cells.with_interval(comparison, metric.name + IMPROVEMENT, 3)
        p_values = comparison[column_of(metric, "p_holm")].tolist()
        return [value + "*" * (p < SIGNIFICANCE) for value, p in zip(values, p_values, strict=True)]

    baseline = run.config.compare[0]
    note = (
        f"The difference from {baseline}, with the sign that makes it positive where the learner is better. "
        f"{cells.interval_note(run)} * marks p < {SIGNIFICANCE} in {cells.test_name(run)}, with Holm's "
        "correction over the whole run for each metric."
    )
    return _tables(run, analysis.comparison, metrics, texts, f": improvement on {baseline}", note)


def dataset_tables(run: Run, analysis: Analysis, metrics: Sequence[MetricColumn]) -> Iterator[TextTable]:
    def texts(ranks: pd.DataFrame, metric: MetricColumn) -> list[str]:
        means = cells.fixed(ranks[metric.name], 3)
        mean_ranks = cells.fixed(ranks[column_of(metric, "mean_rank")], 2)
        return [mean and f"{mean} ({rank})" for mean, rank in zip(means, mean_ranks, strict=True)]

    note = "The mean over data sets and, in parentheses, the mean rank, where 1 is the best."
    # A class belongs to one data set.
    shared = [metric for metric in metrics if not metric.per_class]
    return _tables(run, analysis.ranks, shared, texts, " across data sets", note)


def _tables(
    run: Run, frame: pd.DataFrame, metrics: Sequence[MetricColumn], texts: CellMaker, suffix: str, note: str
) -> Iterator[TextTable]:
    """`frame` has a row for each point and learner. Metrics share a table while that stays short."""
    if frame.empty or not metrics:
        return
    learners = frame["learner"].unique().tolist()
    points = cells.labels(run, frame.iloc[:: len(learners)].drop(columns="learner"))
    stacks = [list(stack) for _, stack in groupby(metrics, key=lambda each: each.per_class or each.name)]
    if len(metrics) * len(frame) <= MOST_STACKED_ROWS * len(learners):
        stacks = [list(metrics)]
    for stack in stacks:
        rows = []
        for metric in stack:
            values = texts(frame, metric)
            for point, start in enumerate(range(0, len(values), len(learners))):
                if any(row := values[start : start + len(learners)]):
                    rows.append((metric.label, *(column[point] for _, column in points), *row))
        if not rows:
            continue
        columns = list(
            zip(
                ["metric", *(axis for axis, _ in points), *learners],
                map(list, zip(*rows, strict=True)),
                strict=True,
            )
        )
        labels, numbers = columns[len(stack) == 1 : 1 + len(points)], columns[1 + len(points) :]
        numbers = [(learner, values) for learner, values in numbers if any(values)]
        has_gaps = len(numbers) < len(learners) or not all(map(all, rows))
        notes = [directions(stack), note, *["The metric is undefined where nothing is shown."] * has_gaps]
        for start in range(0, len(numbers), MOST_LEARNERS):
            title = _title(stack) + suffix + ", continued" * (start > 0)
            yield TextTable(title, labels, numbers[start : start + MOST_LEARNERS], " ".join(notes))


def directions(metrics: Sequence[MetricColumn]) -> str:
    higher, lower = (
        list(dict.fromkeys(each.per_class or each.label for each in metrics if each.higher_is_better == side))
        for side in (True, False)
    )
    if higher and lower:
        return f"Higher is better for {', '.join(higher)}; lower for {', '.join(lower)}."
    return f"{'Higher' if higher else 'Lower'} is better."


def _title(stack: Sequence[MetricColumn]) -> str:
    families = {metric.per_class for metric in stack}
    if len(stack) == 1:
        return stack[0].heading
    return (
        "Metrics" if len(families) > 1 or None in families else f"{stack[0].per_class} by class".capitalize()
    )
