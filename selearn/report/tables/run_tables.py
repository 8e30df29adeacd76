"""A run's results as tables of text.

A table of one metric in full has a row for each point and learner, and a column for each statistic. A table
of several metrics has a row for each metric and point, and a column for each learner.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from selearn.analysis.across_datasets import SIGNIFICANCE
from selearn.analysis.analyse import Analysis
from selearn.analysis.measures import column_of, families, heading_of, ratios_of
from selearn.experiment.storage.run_folder import Run, with_levels
from selearn.report.notes import FAILURE_RULE, interval_note, left_out_note, test_name, test_note
from selearn.report.tables.text_table import TextTable
from selearn.report.units import (
    LOSS_PARTS,
    SHARE,
    axis_label,
    axis_value,
    difference_of,
    fixed,
    in_unit,
    p_value_cells,
    places_in,
    record_cells,
    unit_of,
    with_interval,
    with_unit,
)
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import BALANCED_ERROR, IMPROVEMENT

FAILED = "failed"
# By `Split.unit`.
_UNITS = {"seeds": "seeds", "periods": "periods", "rows": "test sets", "none": "test sets"}
MOST_LEARNERS = 6  # columns that fit on a page
MOST_STACKED_ROWS = 30  # past this, each metric gets a table of its own
CellMaker = Callable[[MetricColumn], list[str]]  # a cell for each row of a frame


def cut(table: TextTable, most_rows: int | None) -> TextTable:
    labels, numbers = (
        [(heading, texts[:most_rows]) for heading, texts in columns]
        for columns in (table.labels, table.numbers)
    )
    return noting_cut(table._replace(labels=labels, numbers=numbers), table.n_rows)


def first_rows(
    make: Callable[[pd.DataFrame], TextTable], frame: pd.DataFrame, most_rows: int | None
) -> TextTable:
    """Like `cut`, for a table with the frame's rows. Only those that are shown are formatted."""
    return noting_cut(make(frame.iloc[:most_rows]), len(frame))


def noting_cut(table: TextTable, rows: int) -> TextTable:
    note = f" These are the first {table.n_rows:,} of {rows:,} rows; tables.md has them all."
    return table._replace(note=table.note + note) if table.n_rows < rows else table


def marking_told(run: Run, table: TextTable) -> TextTable:
    """Mark the learners that were told about the noise, in the table's rows or headings, with a footnote."""
    if not run.told:
        return table
    marks = dict(zip(run.learners, run.marked(run.learners)[0], strict=True))
    shown = {heading for heading, _ in table.numbers}

    def marked(heading: str, texts: list[str]) -> list[str]:
        if heading not in (axis_label(run, "learner"), "rival"):
            return texts
        shown.update(texts)
        return [marks.get(text, text) for text in texts]

    labels = [(heading, marked(heading, texts)) for heading, texts in table.labels]
    numbers = [(marks.get(heading, heading), texts) for heading, texts in table.numbers]
    baseline, title = run.config.compare[0], table.title
    for lead in ("Against ", "improvement on "):
        if lead + baseline in title:
            title = title.replace(lead + baseline, lead + marks[baseline])
            shown.add(baseline)
    _, footnote = run.marked(name for name in run.learners if name in shown)
    return TextTable(title, labels, numbers, f"{table.note} {footnote}".strip())


def failure_table(run: Run) -> TextTable:
    """Only for a run in which trials failed."""
    points, learners = np.nonzero(run.failed_trials)
    frame = pd.DataFrame(run.positions_of(points), columns=run.axes).assign(learner=learners)
    frame = with_levels(frame, run.levels | {"learner": run.learners})
    counts = [f"{count:,}" for count in run.failed_trials[points, learners].tolist()]
    return TextTable("Failed trials", label_columns(run, frame), [("failed trials", counts)], FAILURE_RULE)


def marking_failures(frame: pd.DataFrame, texts: list[str], mark: str = FAILED) -> list[str]:
    """A column's cells, with the mark in those rows of the frame that failures leave without a result."""
    if "left_out" in frame:
        has_failed = (frame["left_out"] > 0) & (frame["datasets"] == 0)
    elif "failed" in frame:
        has_failed = frame["failed"] > 0
    else:
        return texts
    return [mark if failed else text for text, failed in zip(texts, has_failed.tolist(), strict=True)]


def _by_learner(
    run: Run, frame: pd.DataFrame, title: str, numbers: list[tuple[str, list[str]]], note: str
) -> TextTable:
    """A table with the frame's rows. One without a result says only that it failed."""
    marked = [
        (heading, marking_failures(frame, texts, "" if at else FAILED))
        for at, (heading, texts) in enumerate(numbers)
    ]
    return TextTable(title, label_columns(run, frame), marked, note.strip())


def summary_table(run: Run, metric: MetricColumn, summary: pd.DataFrame) -> TextTable:
    numbers = [
        ("seeds", fixed(summary["n"], 0)),
        _column(metric.label, summary, metric.name),
        _column(f"STD of {metric.label}", summary, f"{metric.name}_std"),
        _column("size", summary, "size"),
    ]
    if BALANCED_ERROR.name in summary:
        numbers += [_column(BALANCED_ERROR.label, summary, BALANCED_ERROR.name)]
    note = f"Size is the number of leaves or rules. {interval_note(run)}"
    if (summary["partial"] > 0).any():
        shares = [f"{share:.0%}" if not 0 < share < 0.01 else "<1%" for share in summary["partial"].fillna(0)]
        numbers += [("nodes", fixed(summary["nodes"], 0)), ("partial", shares)]
        note += " Partial is the share of trials in which a budget stopped the search."
    return _by_learner(run, summary, f"{heading_of([metric])} and size", numbers, note)


def comparison_table(run: Run, metric: MetricColumn, comparison: pd.DataFrame) -> TextTable:
    baseline = run.config.compare[0]
    numbers = [
        _column(ratio.label, comparison, name, places=1 if ratio.is_reduction else 2)
        for name, ratio in ratios_of(metric.name, "size").items()
    ]
    numbers += [
        ("W/T/L", record_cells(comparison, metric)),
        ("p (Holm)", p_value_cells(comparison[column_of(metric, "p_holm")])),
    ]
    units = " or ".join(dict.fromkeys(_UNITS[unit] for unit in run.units))
    note = (
        f"A reduction is 100 × ({baseline} - learner) / learner, and the size ratio is learner / {baseline}. "
        f"{interval_note(run, of_comparison=True)} "
        f"W/T/L counts the {units} that the learner wins, ties and loses. {test_note(run, metric)}"
    )
    return _by_learner(run, comparison, f"Against {baseline}", numbers, note)


def ranks_table(run: Run, metric: MetricColumn, ranks: pd.DataFrame) -> TextTable:
    unit, best = unit_of(metric.name), "highest" if metric.higher_is_better else "lowest"
    numbers = [
        ("data sets", fixed(ranks[column_of(metric, "datasets")], 0)),
        ("mean rank", fixed(ranks[column_of(metric, "mean_rank")], 2)),
        (with_unit(f"mean {metric.label}", unit), in_unit(ranks[metric.name], unit)),
        ("W/T/L", record_cells(ranks, metric)),
    ]
    note = f"Rank 1 is the {best} {metric.label}. W/T/L counts data sets against {run.config.compare[0]}."
    return _by_learner(run, ranks, "Ranks across data sets", numbers, f"{note} {left_out_note(run)}")


def bias_variance_table(run: Run, parts: pd.DataFrame) -> TextTable:
    parts = parts.assign(failed=run.failed_trials.ravel()[: len(parts)])
    numbers = [(with_unit(name, SHARE), in_unit(parts[name], SHARE)) for name in LOSS_PARTS]
    note = "Loss = bias + variance. On a row whose usual prediction is wrong, variance lowers the loss."
    return _by_learner(run, parts, "Bias and variance", numbers, note)


def _column(label: str, frame: pd.DataFrame, name: str, places: int = 1) -> tuple[str, list[str]]:
    return with_unit(label, unit_of(name)), with_interval(frame, name, places)


def label_columns(run: Run, frame: pd.DataFrame) -> list[tuple[str, list[str]]]:
    names = [name for name in (*run.axes, "learner") if name in frame]
    return [
        (axis_label(run, name), [axis_value(run, name, value) for value in frame[name].tolist()])
        for name in names
    ]


def mean_tables(
    run: Run, analysis: Analysis, metrics: Sequence[MetricColumn], with_std: bool = True
) -> Iterator[TextTable]:
    def texts(metric: MetricColumn) -> list[str]:
        unit = unit_of(metric.name)
        places = places_in(analysis.summary[metric.name], unit)
        means, stds = (
            in_unit(analysis.summary[metric.name + suffix], unit, places) for suffix in ("", "_std")
        )
        return [
            f"{mean} ± {std}" if std and with_std else mean for mean, std in zip(means, stds, strict=True)
        ]

    note = "The mean over seeds" + " ± the standard deviation; summary.csv has the intervals" * with_std
    for stack in _stacks(analysis.summary, metrics):
        yield from _tables(run, analysis.summary, stack, texts, "", f"{note}. {_directions(stack)}")


def improvement_tables(run: Run, analysis: Analysis, metrics: Sequence[MetricColumn]) -> Iterator[TextTable]:
    def texts(metric: MetricColumn) -> list[str]:
        places = places_in(analysis.summary[metric.name], unit_of(metric.name))
        values = with_interval(analysis.comparison, metric.name + IMPROVEMENT, places)
        p_values = analysis.comparison[column_of(metric, "p_holm")].tolist()
        return [value + "*" * (p < SIGNIFICANCE) for value, p in zip(values, p_values, strict=True)]

    baseline = run.config.compare[0]
    note = (
        f"The difference from {baseline}, with the sign that makes it positive where the learner is better. "
        f"{interval_note(run, of_comparison=True)}"
    )
    if test := test_name(run, metrics):
        note += f" * marks p < {SIGNIFICANCE} in {test}, "
        note += "with Holm's correction over the whole run for each metric."
    for stack in _stacks(analysis.comparison, metrics):
        yield from _tables(
            run, analysis.comparison, stack, texts, f": improvement on {baseline}", note, are_differences=True
        )


def dataset_tables(run: Run, analysis: Analysis, metrics: Sequence[MetricColumn]) -> Iterator[TextTable]:
    def texts(metric: MetricColumn) -> list[str]:
        values, unit = analysis.ranks[metric.name], unit_of(metric.name)
        means = in_unit(values, unit, places_in(values, unit))
        ranks = fixed(analysis.ranks[column_of(metric, "mean_rank")], 2)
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
    points = label_columns(run, frame.iloc[:: len(learners)].drop(columns="learner"))
    grid = np.array([marking_failures(frame, texts(metric)) for metric in stack], dtype=object)
    grid = grid.reshape(-1, len(learners))
    is_given = grid != ""
    has_failed = grid == FAILED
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
