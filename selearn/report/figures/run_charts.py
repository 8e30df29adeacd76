"""Choosing a run's figures, for any axes, any metrics and any number of learners.

A run with several data sets also gets critical-difference diagrams (Demšar, 2006).
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from selearn.analysis.across_datasets import SIGNIFICANCE, critical_difference
from selearn.analysis.analyse import Analysis
from selearn.analysis.grid import Grid
from selearn.analysis.measures import column_of, families, heading_of, is_standard
from selearn.analysis.standings import ByDataset, Standings, bounds_of_means, fewest_datasets, standings_of
from selearn.experiment.storage.run_folder import Run
from selearn.report.figures.charts import Chart, RankPanel
from selearn.report.figures.metric_charts import (
    balanced_comparison_lines,
    bias_variance_dots,
    bias_variance_lines,
    comparison_lines,
    learner_dots,
    learner_lines,
)
from selearn.report.figures.panels import (
    MOST_PAGES,
    MOST_PANELS,
    MOST_ROWS,
    Dimensions,
    View,
    metric_view,
    pages,
    standard_view,
    view_of,
)
from selearn.report.notes import left_out_note, too_few_note, what_failed
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import IMPROVEMENT

_MOST_PAIRS_NAMED = 3
_BAR = "joins learners that Wilcoxon's test with Holm's correction cannot tell apart"
_BARS = (
    f"A bar {_BAR} at the {SIGNIFICANCE:.0%} level. "
    "Of three or more learners, none are told apart unless Friedman's test rejects."
)


def plan_charts(run: Run, analysis: Analysis) -> Iterator[Chart]:
    """In the report's order."""
    failed = what_failed(run)
    for plain in _in_order(run, analysis):
        chart = _marking_told(run, plain) if run.told else plain
        yield replace(chart, warning=f"Incomplete: {failed}") if failed else chart


def _marked(run: Run, learner: str) -> str:
    (name,), _ = run.marked([learner])
    return name


def _marking_told(run: Run, chart: Chart) -> Chart:
    """A learner that was told about the noise is marked wherever it is named."""
    chart = replace(
        chart,
        lines=[
            replace(panel, series=[each._replace(label=_marked(run, each.label)) for each in panel.series])
            for panel in chart.lines
        ],
        dots=[
            replace(panel, dots=[dot._replace(label=_marked(run, dot.label)) for dot in panel.dots])
            for panel in chart.dots
        ],
        ranks=[replace(panel, learners=run.marked(panel.learners)[0]) for panel in chart.ranks],
    )
    text = chart.text
    _, footnote = run.marked(name for name in run.told if _marked(run, name) in text)
    return replace(chart, caption=f"{chart.caption} {footnote}".strip(), footnote=footnote.partition(":")[0])


def _in_order(run: Run, analysis: Analysis) -> Iterator[Chart]:
    """The diagrams of ranks lead if there are enough data sets for their tests."""
    dimensions = Dimensions(run)
    charts = _of_metrics(dimensions, analysis)
    if run.dataset_axis is None:
        return charts
    diagrams = critical_differences(dimensions, analysis)
    can_differ = len(run.levels[run.dataset_axis]) >= fewest_datasets(learners=2)
    return chain(diagrams, charts) if can_differ else chain(charts, diagrams)


def _of_metrics(dimensions: Dimensions, analysis: Analysis) -> Iterator[Chart]:
    """Means across data sets, the leading metric, the standard one, and the other metrics."""
    run, leader = dimensions.run, analysis.metrics[0]
    # Where the data sets do not fit in one figure, each gets only the leading and the standard metric.
    is_large = run.dataset_axis is not None and dimensions.count_panels() > MOST_PANELS
    asked = analysis.requested
    if run.dataset_axis and (asked or is_large):
        yield from _means(dimensions, analysis, asked or [leader])
    further = families(analysis.further)
    if leader in analysis.further:
        family = further.pop(0)
        if len(family) == 1:
            yield from _in_full(dimensions, analysis, leader, with_comparison=not is_large)
        else:
            yield from _family(dimensions, analysis, family)
    # In a study of chosen metrics, Rymon's panels for a few of the data sets would only be in the way.
    is_cut = is_large and dimensions.count_panels() > MOST_ROWS * MOST_PAGES
    yield from _in_full(dimensions, analysis, analysis.standard, with_comparison=not (asked and is_cut))
    for family in further:
        if not is_large or not analysis.across_datasets(family):
            yield from _family(dimensions, analysis, family)
    if run.bias_variance is not None:
        draw = bias_variance_lines if dimensions.x else bias_variance_dots
        yield from draw(dimensions, run.bias_variance)


def _means(dimensions: Dimensions, analysis: Analysis, metrics: list[MetricColumn]) -> Iterator[Chart]:
    if dimensions.x == dimensions.run.dataset_axis:
        return
    run, grid = dimensions.run, Grid(dimensions.run)
    views = [
        metric_view(run, analysis.ranks.assign(**bounds_of_means(grid, metric)), metric)
        for metric in analysis.across_datasets(metrics)
    ]
    note = f"Its uncertainty is that of the seeds, on these very data sets. {left_out_note(run)}".strip()
    for chart in _learners(dimensions, views, "means", "The mean over data sets", note):
        yield replace(chart, legend_title="Means over the data sets", continued=False)


def _in_full(
    dimensions: Dimensions, analysis: Analysis, metric: MetricColumn, with_comparison: bool
) -> Iterator[Chart]:
    """One metric's values, also against the models' size, its comparison, and its ranks."""
    run, name = dimensions.run, _file_name(metric.name)
    if is_standard(metric):
        view = standard_view(run, analysis.summary, metric)
        subject, rank_name, rank_label = view.label.capitalize(), "ranks", "mean rank"
        yield from _learners(
            dimensions, [view], f"{name}s", subject if dimensions.x else f"Mean {view.label}"
        )
    else:
        view = metric_view(run, analysis.summary, metric)
        subject, rank_name, rank_label = heading_of([metric]), f"{name}_ranks", f"mean rank by {metric.label}"
        yield from _learners(dimensions, [view], name, subject)
    if against := dimensions.x and dimensions.against:
        yield from learner_lines(dimensions, [view], f"{name}_by_{against}", subject, against=against)
    if with_comparison and len(analysis.comparison):
        yield from _against_baseline(dimensions, analysis, metric)
    yield from _ranks(dimensions, analysis, metric, rank_name, rank_label)


def _against_baseline(dimensions: Dimensions, analysis: Analysis, metric: MetricColumn) -> Iterator[Chart]:
    """The standard metric has Rymon's panels, which need an axis. Any other has its improvement."""
    run = dimensions.run
    if not is_standard(metric):
        improvement = f"improvement on {_marked(run, run.config.compare[0])}"
        view = view_of(run, analysis.comparison, metric.name + IMPROVEMENT, f"{metric.label}:\n{improvement}")
        name, subject = _file_name(metric.name) + IMPROVEMENT, f"{heading_of([metric])}: the {improvement}"
        note = "Above zero, the learner is the better."
        yield from _learners(dimensions, [view._replace(zero_line=True)], name, subject, note)
    elif dimensions.x:
        yield from comparison_lines(dimensions, analysis)
        yield from balanced_comparison_lines(dimensions, analysis)


def _family(dimensions: Dimensions, analysis: Analysis, family: list[MetricColumn]) -> Iterator[Chart]:
    """One metric, or the recall or precision of each class."""
    views = [metric_view(dimensions.run, analysis.summary, metric) for metric in family]
    name = family[0].per_class if len(family) > 1 else family[0].name
    return _learners(dimensions, views, _file_name(str(name)), heading_of(family))


def _ranks(
    dimensions: Dimensions, analysis: Analysis, metric: MetricColumn, name: str, label: str
) -> Iterator[Chart]:
    if len(analysis.ranks) and dimensions.x in analysis.ranks:
        view = view_of(dimensions.run, analysis.ranks, column_of(metric, "mean_rank"), label)
        yield from learner_lines(
            dimensions, [view], name, label[0].upper() + label[1:], left_out_note(dimensions.run)
        )


def _learners(
    dimensions: Dimensions, views: Sequence[View], name: str, subject: str, note: str = ""
) -> Iterator[Chart]:
    return (learner_lines if dimensions.x else learner_dots)(dimensions, views, name, subject, note)


def _file_name(name: str) -> str:
    return re.sub(r"\W", "_", name)[:60]


def critical_differences(dimensions: Dimensions, analysis: Analysis) -> Iterator[Chart]:
    """For the leading metric: one diagram for the whole run, and then one for each setting."""
    run, metric = dimensions.run, analysis.metrics[0]
    tables = ByDataset(Grid(run))
    names = [run.learners[at] for at in tables.learners]
    means = analysis.summary[metric.name].to_numpy().reshape(-1, len(run.learners))
    if not (overall := standings_of(metric, tables.overall(means), names)):
        return
    caption = f"Each learner's mean rank by {metric.label} over {overall.datasets} data sets; 1 is the best."
    settings = tables.distinct_settings
    if len(settings) > 1:
        axes = " and ".join(dimensions.label(axis) for axis in tables.axes if len(run.levels[axis]) > 1)
        caption += f" A data set's value is its mean over the {len(settings)} settings of {axes}."
    if len(settings) < len(tables.settings):
        caption += " Settings that are the same trials count once."
    caption = " ".join(
        filter(None, [caption, left_out_note(run, overall=True), _BARS, *_rank_remarks(overall)])
    )
    yield Chart(
        "critical_difference", caption, 1, ranks=[_rank_panel("", metric, overall)], legend_title=_BAR
    )
    if len(settings) == 1:
        return

    caption = f"The mean ranks by {metric.label} for each setting, tested on its own. {_BARS}"
    caption = f"{caption} {left_out_note(run)}".strip()
    values = tables.values(means)
    ranks = analysis.ranks[(analysis.ranks.index // len(names)).isin(settings)]
    for page in pages(
        dimensions,
        [View(metric.label, ranks)],
        tables.axes,
        "critical_difference_by_setting",
        caption,
        most_groups=MOST_ROWS,
        most_learners=len(names),
    ):
        panels = [
            _rank_panel(title, metric, standings)
            for _, (title, rows) in page.groups
            if (standings := standings_of(metric, values[rows.index[0] // len(names)], names))
        ]
        if panels:
            yield Chart(page.name, page.caption, 1, ranks=panels, legend_title=_BAR, continued=page.continued)


def _rank_panel(title: str, metric: MetricColumn, standings: Standings) -> RankPanel:
    label = f"mean rank by {metric.label} over {standings.datasets} data sets (1 is the best)"
    if len(standings.learners) > 2:
        p = standings.p_friedman
        label += "; Friedman's p " + ("< 0.001" if p < 0.001 else f"= {p:.3f}")
    return RankPanel(title, label, standings.learners, standings.mean_ranks, standings.groups)


def _rank_remarks(standings: Standings) -> Iterator[str]:
    if pairs := standings.ungrouped:
        named = [f"{better} from {worse}" for better, worse in pairs[:_MOST_PAIRS_NAMED]]
        rest = f", and {len(pairs) - len(named)} more" if len(pairs) > len(named) else ""
        yield f"Some pairs that no bar joins cannot be told apart either: {', '.join(named)}{rest}."
    learners = len(standings.learners)
    yield too_few_note(learners, standings.datasets)
    if learners > 2:
        gap = critical_difference(learners, standings.datasets)
        yield f"Nemenyi's critical difference, which the bars do not use, is {gap:.2f} ranks."
