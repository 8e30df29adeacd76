"""Critical-difference diagrams of a run with several data sets (Demšar, 2006)."""

from collections.abc import Iterator

from selearn.analysis.across_datasets import SIGNIFICANCE, critical_difference
from selearn.analysis.analyse import Analysis
from selearn.analysis.by_dataset import ByDataset
from selearn.analysis.grid import Grid
from selearn.analysis.standings import Standings, standings_of
from selearn.report.failures import left_out_note
from selearn.report.figures.charts import Chart, RankPanel
from selearn.report.figures.dimensions import Dimensions
from selearn.report.figures.paging import MOST_ROWS, pages
from selearn.report.figures.views import View
from selearn.report.tables.pair_tables import too_few_note
from selearn.stages.metrics import MetricColumn

_MOST_PAIRS_NAMED = 3
_BAR = "joins learners that Wilcoxon's test with Holm's correction cannot tell apart"
_BARS = (
    f"A bar {_BAR} at the {SIGNIFICANCE:.0%} level. "
    "Of three or more learners, none are told apart unless Friedman's test rejects."
)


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
    caption = " ".join(filter(None, [caption, left_out_note(run, overall=True), _BARS, *_remarks(overall)]))
    yield Chart("critical_difference", caption, 1, ranks=[_panel("", metric, overall)], legend_title=_BAR)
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
            _panel(title, metric, standings)
            for _, (title, rows) in page.groups
            if (standings := standings_of(metric, values[rows.index[0] // len(names)], names))
        ]
        if panels:
            yield Chart(page.name, page.caption, 1, ranks=panels, legend_title=_BAR, continued=page.continued)


def _panel(title: str, metric: MetricColumn, standings: Standings) -> RankPanel:
    label = f"mean rank by {metric.label} over {standings.datasets} data sets (1 is the best)"
    if len(standings.learners) > 2:
        p = standings.p_friedman
        label += "; Friedman's p " + ("< 0.001" if p < 0.001 else f"= {p:.3f}")
    return RankPanel(title, label, standings.learners, standings.mean_ranks, standings.groups)


def _remarks(standings: Standings) -> Iterator[str]:
    if pairs := standings.ungrouped:
        named = [f"{better} from {worse}" for better, worse in pairs[:_MOST_PAIRS_NAMED]]
        rest = f", and {len(pairs) - len(named)} more" if len(pairs) > len(named) else ""
        yield f"Some pairs that no bar joins cannot be told apart either: {', '.join(named)}{rest}."
    learners = len(standings.learners)
    yield too_few_note(learners, standings.datasets)
    if learners > 2:
        gap = critical_difference(learners, standings.datasets)
        yield f"Nemenyi's critical difference, which the bars do not use, is {gap:.2f} ranks."
