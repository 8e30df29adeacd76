"""A run's summary, its comparison with the baseline, and its ranks, for each of its metrics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from selearn.analysis.bootstrap import blocks, interval, mean_draws
from selearn.analysis.grid import Grid, count_present, over_seeds, present_mean, present_std
from selearn.analysis.measures import Draws, Pair, improvement, metric_draws, rymon_draws
from selearn.analysis.one_test_set import Spread, difference_variance, error_variance
from selearn.analysis.paired import holm, paired_t_test, wins_ties_losses
from selearn.analysis.ranks import mean_ranks
from selearn.analysis.run_metrics import column_of, metrics_of
from selearn.experiment.config.claims import RYMON_MEASURES
from selearn.experiment.storage.results import Run
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.built_in import ERROR, IMPROVEMENT

RESAMPLES = 1_000
Columns = dict[str, np.ndarray]  # each point x learner


@dataclass(frozen=True, eq=False)
class Analysis:
    summary: pd.DataFrame  # a row for each point and each learner, in that order
    comparison: pd.DataFrame  # a row for each point and each challenger
    ranks: pd.DataFrame  # empty unless several data sets were swept
    metrics: list[MetricColumn]  # the leading one first

    @property
    def requested(self) -> list[MetricColumn]:
        """The metrics that the config names."""
        return [metric for metric in self.metrics if metric.requested]

    def across_datasets(self, metrics: Iterable[MetricColumn]) -> list[MetricColumn]:
        """Those whose mean over data sets has a meaning: not the recall of a class that only some have."""
        most = self.ranks["datasets"].max()
        return [
            metric
            for metric in metrics
            if not metric.per_class or self.ranks[column_of(metric, "datasets")].max() == most
        ]


def analyse(run: Run) -> Analysis:
    grid, metrics = Grid(run), metrics_of(run)
    error, size = grid.by_seed(ERROR.name), grid.by_seed("size")
    summary, comparison = _error_and_size(grid, error, size), _rymon_comparison(grid, error, size)
    overlap = _overlap(grid)
    means = {}
    # The error's columns come first, so that they keep their places whichever metric leads.
    for metric in sorted(metrics, key=lambda metric: metric.name != ERROR.name):
        by_fold = grid.by_fold(metric.name)
        by_seed = present_mean(by_fold)
        means[metric] = present_mean(by_seed)
        if metric.name != ERROR.name:
            summary |= _mean_with_interval(metric.name, by_seed)
            summary[f"{metric.name}_std"] = present_std(by_seed)
        comparison |= _against_baseline(metric, improvement(metric, *_sides(grid, by_fold)), overlap)
    if (grid.units != "seeds").any():
        _redo_where_seeds_share_test_rows(grid, metrics, summary, comparison)
    return Analysis(
        _frame(grid, list(range(len(run.learners))), summary),
        _frame(grid, grid.challengers, comparison),
        mean_ranks(grid, means),
        metrics,
    )


def on_real_tables(run: Run) -> bool:
    """Whether seeds split the same rows again, and do not each draw a problem of their own."""
    problems = run.config.problem if isinstance(run.config.problem, list) else [run.config.problem]
    return any(problem.get("kind") in ("table", "dataset") for problem in problems)


def _error_and_size(grid: Grid, error: np.ndarray, size: np.ndarray) -> Columns:
    def draws(part: slice) -> Draws:
        return metric_draws(ERROR.name, error[part], RESAMPLES) | {"size": mean_draws(size[part], RESAMPLES)}

    return {
        "n": count_present(error),
        **_intervals((ERROR.name, f"{ERROR.name}_std", "size"), draws, error),
        "nodes": present_mean(grid.by_seed("nodes")),
        "partial": 1 - present_mean(grid.by_seed("complete")),
    }


def _rymon_comparison(grid: Grid, error: np.ndarray, size: np.ndarray) -> Columns:
    def draws(part: slice) -> Draws:
        return rymon_draws(_sides(grid, error[part]), _sides(grid, size[part]), RESAMPLES)

    paired = np.subtract(*_sides(grid, error))
    return {
        "baseline": np.full(paired.shape[:2], grid.run.learners[grid.baseline], dtype=object),
        "n": count_present(paired),
        **_intervals(RYMON_MEASURES, draws, paired),
    }


def _against_baseline(metric: MetricColumn, by_fold: np.ndarray, overlap: np.ndarray | None) -> Columns:
    """From each trial's improvement on the baseline."""
    by_seed = present_mean(by_fold)
    if overlap is None:
        p_values = paired_t_test(by_seed)
    else:
        points, challengers, seeds, folds = by_fold.shape
        p_values = paired_t_test(by_fold.reshape(points, challengers, seeds * folds), overlap)
    tests = wins_ties_losses(by_seed) | {"p_value": p_values, "p_holm": holm(p_values.ravel())}
    named = {column_of(metric, name): values for name, values in tests.items()}
    return named | _mean_with_interval(metric.name + IMPROVEMENT, by_seed)


def _redo_where_seeds_share_test_rows(
    grid: Grid, metrics: list[MetricColumn], summary: Columns, comparison: Columns
) -> None:
    """With a test set or a split by time, more seeds are no more evidence about new rows."""
    shared, periods, rows = grid.units != "seeds", grid.units == "periods", grid.units == "rows"
    for columns in (summary, comparison):
        for name in [name for name in columns if f"{name}_low" in columns]:
            columns[f"{name}_low"][shared] = columns[f"{name}_high"][shared] = np.nan

    def put_bounds(columns: Columns, found: Columns, name: str) -> None:
        for bound in (f"{name}_low", f"{name}_high"):
            columns[bound][periods] = found[bound]

    def by_period(column: str) -> np.ndarray:
        return over_seeds(grid.by_fold(column)[periods])

    overlap = _overlap(grid)
    for metric in metrics:
        gains = over_seeds(improvement(metric, *_sides(grid, grid.by_fold(metric.name))))
        for name, counts in wins_ties_losses(gains[shared]).items():
            comparison[column_of(metric, name)][shared] = counts
        # One test set is a single fold, which gets no p-value from this.
        p_values = paired_t_test(gains, 0.0 if overlap is None else overlap)
        comparison[column_of(metric, "p_value")][shared] = p_values[shared]
        put_bounds(summary, _mean_with_interval(metric.name, by_period(metric.name)), metric.name)
        name = metric.name + IMPROVEMENT
        put_bounds(comparison, _mean_with_interval(name, gains[periods]), name)
    error, size = by_period(ERROR.name), by_period("size")
    put_bounds(summary, _mean_with_interval("size", size), "size")
    rymon = _rymon_comparison(grid, error, size)
    put_bounds(comparison, rymon, "error_reduction")
    put_bounds(comparison, rymon, "size_ratio")
    _count_test_rows(grid, rows, summary, comparison)
    for metric in metrics:
        comparison[column_of(metric, "p_holm")] = holm(comparison[column_of(metric, "p_value")].ravel())


def _count_test_rows(grid: Grid, points: np.ndarray, summary: Columns, comparison: Columns) -> None:
    """The error's intervals and test at points that have one test set of independent rows."""
    error, rows = grid.by_seed(ERROR.name)[points], present_mean(grid.by_seed("n_test")[points])

    def bound(columns: Columns, name: str, by_seed: np.ndarray, variance: np.ndarray, least: int) -> Spread:
        spread = Spread.of(
            variance, rows[:, [grid.baseline]], present_std(by_seed) ** 2, count_present(by_seed)
        )
        for suffix, side in (("_low", -1), ("_high", 1)):
            columns[name + suffix][points] = np.clip(present_mean(by_seed) + side * spread.margin(), least, 1)
        return spread

    bound(summary, ERROR.name, error, error_variance(present_mean(error)), 0)
    gains = improvement(ERROR, *_sides(grid, error))
    variance = difference_variance(*_sides(grid, present_mean(error)))
    spread = bound(comparison, ERROR.name + IMPROVEMENT, gains, variance, -1)
    comparison["p_value"][points] = spread.p_value(present_mean(gains))


def _overlap(grid: Grid) -> np.ndarray | None:
    """Test rows over training rows at each point, or None where the seeds are independent problems."""
    if not on_real_tables(grid.run):
        return None
    tested, trained = (present_mean(grid.by_seed(n)[:, [grid.baseline]]) for n in ("n_test", "n_train"))
    return tested / trained


def _sides(grid: Grid, values: np.ndarray) -> Pair:
    return values[:, [grid.baseline]], values[:, grid.challengers]


def _mean_with_interval(name: str, by_seed: np.ndarray) -> Columns:
    return _intervals((name,), lambda part: {name: mean_draws(by_seed[part], RESAMPLES)}, by_seed)


def _intervals(names: tuple[str, ...], draws: Callable[[slice], Draws], by_seed: np.ndarray) -> Columns:
    """Each measure with its `_low` and `_high`, a block of points at a time to keep memory small."""
    seeds = count_present(by_seed)
    found = np.full((len(names), 3, *seeds.shape), np.nan)
    numbers_each = 4 * seeds.shape[1] * max(RESAMPLES, by_seed.shape[2])
    for part in blocks(len(seeds), numbers_each) if seeds.size else ():
        drawn = draws(part)
        for index, name in enumerate(names):
            found[index, :, part] = interval(drawn[name], seeds[part])
    found[np.isinf(found)] = np.nan  # a zero divisor gives an empty cell
    return {
        name + suffix: values
        for name, three in zip(names, found, strict=True)
        for suffix, values in zip(("", "_low", "_high"), three, strict=True)
    }


def _frame(grid: Grid, learners: list[int], columns: Columns) -> pd.DataFrame:
    values = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    return pd.concat([grid.labels(learners), values], axis=1)
