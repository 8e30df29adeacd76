"""A run's summary, its comparison with the baseline, and its ranks, for each of its metrics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from selearn.analysis.bias_variance import influences
from selearn.analysis.grid import (
    Grid,
    count_present,
    each_trial,
    first_equal_rows,
    on_real_tables,
    over_seeds,
    present_mean,
    present_std,
)
from selearn.analysis.measures import (
    RATIOS,
    SPREAD,
    Pair,
    column_of,
    improvement,
    is_standard,
    metrics_of,
    ratio_draws,
    ratios_of,
    traits_of,
)
from selearn.analysis.standings import compare_pairs, mean_ranks
from selearn.analysis.within_dataset import (
    Domain,
    Spread,
    difference_variance,
    error_variance,
    holm,
    interval,
    mean_draws,
    paired_t_test,
    std_draws,
    wins_ties_losses,
)
from selearn.experiment.storage.run_folder import Run
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import IMPROVEMENT

Columns = dict[str, np.ndarray]  # each point x learner


class _Sampling(NamedTuple):
    to_units: Callable[[np.ndarray], np.ndarray]  # from seed x fold to what the jackknife leaves out
    overlap: np.ndarray | float = 0.0


_OVER_SEEDS = _Sampling(present_mean)


@dataclass(frozen=True, eq=False)
class Analysis:
    summary: pd.DataFrame  # a row for each point and each learner, in that order
    comparison: pd.DataFrame  # a row for each point and each challenger
    ranks: pd.DataFrame  # empty unless several data sets were swept
    metrics: list[MetricColumn]  # the leading one first
    pairs: pd.DataFrame  # empty unless several data sets were swept

    @property
    def requested(self) -> list[MetricColumn]:
        """The metrics that the config names."""
        return [metric for metric in self.metrics if metric.requested]

    @property
    def standard(self) -> MetricColumn:
        """The metric that is reported in full, whether or not the config names it."""
        return next(filter(is_standard, self.metrics))

    @property
    def further(self) -> list[MetricColumn]:
        """The other metrics that the config names."""
        return [metric for metric in self.requested if not is_standard(metric)]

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
    # On a table, a comparison is about new rows. Each split is then a unit, and the splits overlap.
    sampling = {
        metric: _Sampling(each_trial, grid.overlap(metric.name)) if on_real_tables(run) else _OVER_SEEDS
        for metric in metrics
    }
    # The order of the columns does not depend on which metric leads.
    standard, *others = sorted(metrics, key=is_standard, reverse=True)
    by_seed = {metric: grid.by_seed(metric.name) for metric in (standard, *others)}
    means = {metric: present_mean(values) for metric, values in by_seed.items()}

    summary = {"n": count_present(by_seed[standard])} | _summary_of(standard, by_seed[standard])
    summary |= _summary_of_models(grid)
    for metric in others:
        summary |= _summary_of(metric, by_seed[metric])
    if "bias" in run.trials:
        for part in ("bias", "variance"):
            summary |= _mean(part, present_mean(influences(grid, part)), traits_of(part).domain)

    comparison = {
        "baseline": np.full((len(grid.points), len(grid.challengers)), run.config.compare[0], dtype=object),
        "n": count_present(np.subtract(*_sides(grid, by_seed[standard]))),
    }
    comparison |= _ratios(grid, standard.name, sampling[standard]) | _ratios(grid, "size", _OVER_SEEDS)
    for metric in (standard, *others):
        comparison |= _against_baseline(grid, metric, sampling[metric])
    for metric in others:
        comparison |= _ratios(grid, metric.name, sampling[metric])

    if (grid.units != "seeds").any():
        _redo_where_seeds_share_test_rows(grid, metrics, summary, comparison)
    if grid.failed_trials.any():
        summary["failed"] = grid.failed_trials
        comparison["failed"] = np.add(*_sides(grid, grid.failed_trials))
    return Analysis(
        _frame(grid, list(range(len(run.learners))), summary),
        _frame(grid, grid.challengers, comparison),
        mean_ranks(grid, means),
        metrics,
        compare_pairs(grid, means, metrics[0]),
    )


def _summary_of(metric: MetricColumn, by_seed: np.ndarray) -> Columns:
    """The mean and the standard deviation over seeds."""
    mean, std = _mean(metric.name, by_seed, traits_of(metric).domain), f"{metric.name}_std"
    if is_standard(metric):
        return mean | _columns(std, interval(std_draws(by_seed), count_present(by_seed), SPREAD))
    return mean | {std: present_std(by_seed)}


def _summary_of_models(grid: Grid) -> Columns:
    return {
        **_mean("size", grid.by_seed("size"), traits_of("size").domain),
        "nodes": present_mean(grid.by_seed("nodes")),
        "partial": 1 - present_mean(grid.by_seed("complete")),
    }


def _ratios(grid: Grid, column: str, sampling: _Sampling) -> Columns:
    """Those that are declared for this column of the trials. A spread is always over seeds."""
    columns: Columns = {}
    for name, ratio in ratios_of(column).items():
        columns |= _ratio(grid, name, _OVER_SEEDS if ratio.of_spread else sampling)
    return columns


def _ratio(grid: Grid, name: str, sampling: _Sampling) -> Columns:
    ratio = RATIOS[name]
    sides = _sides(grid, sampling.to_units(grid.by_fold(ratio.column)))
    draws, units = ratio_draws(ratio, sides), count_present(np.subtract(*sides))
    return _columns(name, interval(draws, units, ratio.traits.domain, overlap=sampling.overlap))


def _against_baseline(grid: Grid, metric: MetricColumn, sampling: _Sampling) -> Columns:
    """The record, the test and the mean of each trial's improvement on the baseline."""
    by_fold = improvement(metric, *_sides(grid, grid.by_fold(metric.name)))
    gains = sampling.to_units(by_fold)
    p_values = paired_t_test(gains, sampling.overlap)
    tests = wins_ties_losses(present_mean(by_fold)) | {
        "p_value": p_values,
        "p_holm": _holm_over_run(grid, p_values),
    }
    named = {column_of(metric, name): values for name, values in tests.items()}
    return named | _mean(metric.name + IMPROVEMENT, gains, Domain(), sampling.overlap)


def _holm_over_run(grid: Grid, p_values: np.ndarray) -> np.ndarray:
    """Of point x challenger p-values. Those that compare the same trials are one test."""
    first = first_equal_rows(grid.cell_ids(np.arange(len(grid.points)), grid.challengers, compares=True))
    return holm(np.where(first == np.arange(len(first)), p_values.ravel(), np.nan))[first]


def _redo_where_seeds_share_test_rows(
    grid: Grid, metrics: list[MetricColumn], summary: Columns, comparison: Columns
) -> None:
    """With a test set or a split by time, more seeds are no more evidence about new rows."""
    shared, periods, rows = grid.units != "seeds", grid.units == "periods", grid.units == "rows"
    for columns in (summary, comparison):
        for name in [name for name in columns if f"{name}_low" in columns]:
            columns[f"{name}_low"][shared] = columns[f"{name}_high"][shared] = np.nan

    def put_bounds(columns: Columns, found: Columns) -> None:
        """Where the split is by time, take the low and the high of an interval over periods."""
        _, *bounds = found
        for bound in bounds:
            columns[bound][periods] = found[bound][periods]

    for metric in metrics:
        over_periods = _Sampling(over_seeds, grid.overlap(metric.name))
        by_fold = grid.by_fold(metric.name)
        gains = over_seeds(improvement(metric, *_sides(grid, by_fold)))
        for name, counts in wins_ties_losses(gains[shared]).items():
            comparison[column_of(metric, name)][shared] = counts
        # One test set is a single fold, which gets no p-value from this.
        p_values = comparison[column_of(metric, "p_value")]
        p_values[shared] = paired_t_test(gains, over_periods.overlap)[shared]
        put_bounds(summary, _mean(metric.name, over_seeds(by_fold), traits_of(metric).domain))
        put_bounds(comparison, _mean(metric.name + IMPROVEMENT, gains, Domain(), over_periods.overlap))
        for name, ratio in ratios_of(metric.name).items():
            if not ratio.of_spread:
                put_bounds(comparison, _ratio(grid, name, over_periods))
        if traits_of(metric).counts_rows:
            _count_test_rows(grid, metric, rows, summary, comparison)
        comparison[column_of(metric, "p_holm")] = _holm_over_run(grid, p_values)
    put_bounds(summary, _mean("size", over_seeds(grid.by_fold("size")), traits_of("size").domain))
    put_bounds(comparison, _ratio(grid, "size_ratio", _Sampling(over_seeds)))


def _count_test_rows(
    grid: Grid, metric: MetricColumn, points: np.ndarray, summary: Columns, comparison: Columns
) -> None:
    """The intervals and the test of a share of rows, at points that have one test set of independent rows."""
    shares, rows = grid.by_seed(metric.name)[points], grid.rows("n_test")[points]

    def bound(columns: Columns, name: str, by_seed: np.ndarray, variance: np.ndarray, least: int) -> Spread:
        spread = Spread.of(variance, rows, present_std(by_seed) ** 2, count_present(by_seed))
        for suffix, side in (("_low", -1), ("_high", 1)):
            columns[name + suffix][points] = np.clip(present_mean(by_seed) + side * spread.margin(), least, 1)
        return spread

    bound(summary, metric.name, shares, error_variance(present_mean(shares)), least=0)
    gains = improvement(metric, *_sides(grid, shares))
    variance = difference_variance(*_sides(grid, present_mean(shares)))
    spread = bound(comparison, metric.name + IMPROVEMENT, gains, variance, least=-1)
    comparison[column_of(metric, "p_value")][points] = spread.p_value(present_mean(gains))


def _sides(grid: Grid, values: np.ndarray) -> Pair:
    return values[:, [grid.baseline]], values[:, grid.challengers]


def _mean(name: str, by_unit: np.ndarray, domain: Domain, overlap: np.ndarray | float = 0.0) -> Columns:
    return _columns(name, interval(mean_draws(by_unit), count_present(by_unit), domain, overlap=overlap))


def _columns(name: str, found: np.ndarray) -> Columns:
    found[np.isinf(found)] = np.nan  # a zero divisor gives an empty cell
    return {name + suffix: values for suffix, values in zip(("", "_low", "_high"), found, strict=True)}


def _frame(grid: Grid, learners: list[int], columns: Columns) -> pd.DataFrame:
    values = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    return pd.concat([grid.labels(learners), values], axis=1)
