"""A run's summary, its comparison with the baseline, and its ranks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from selearn.analysis.bootstrap import blocks, interval
from selearn.analysis.grid import Grid, count_present, present_mean
from selearn.analysis.measures import learner_draws, pair_draws
from selearn.analysis.paired import holm, paired_t_test, wins_ties_losses
from selearn.analysis.ranks import mean_ranks
from selearn.experiment.storage.results import Run

RESAMPLES = 1_000
Columns = dict[str, np.ndarray]  # each point x learner


@dataclass(frozen=True, eq=False)
class Analysis:
    summary: pd.DataFrame  # a row for each point and each learner, in that order
    comparison: pd.DataFrame  # a row for each point and each challenger
    ranks: pd.DataFrame  # empty unless several data sets were swept


def analyse(run: Run) -> Analysis:
    grid = Grid(run)
    by_fold, size = grid.by_fold("error"), grid.by_seed("size")
    error = present_mean(by_fold)
    return Analysis(
        _frame(grid, list(range(len(run.learners))), _summary(grid, error, size)),
        _frame(grid, grid.challengers, _comparison(grid, error, size) | _tests(grid, by_fold)),
        mean_ranks(grid, present_mean(error)),
    )


def on_real_tables(run: Run) -> bool:
    """Whether seeds split the same rows again, and do not each draw a problem of their own."""
    problems = run.config.problem if isinstance(run.config.problem, list) else [run.config.problem]
    return any(problem.get("kind") in ("table", "dataset") for problem in problems)


def _summary(grid: Grid, error: np.ndarray, size: np.ndarray) -> Columns:
    seeds = count_present(error)
    names = ("error", "error_std", "size")
    return {
        "n": seeds,
        **_intervals(names, lambda part: learner_draws(error[part], size[part], RESAMPLES), seeds, grid),
        "nodes": present_mean(grid.by_seed("nodes")),
        "partial": 1 - present_mean(grid.by_seed("complete")),
    }


def _comparison(grid: Grid, error: np.ndarray, size: np.ndarray) -> Columns:
    def sides(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values[:, [grid.baseline]], values[:, grid.challengers]

    gains = np.subtract(*sides(error))
    seeds = count_present(gains)
    names = ("error_reduction", "std_reduction", "size_ratio")
    return {
        "baseline": np.full(seeds.shape, grid.run.learners[grid.baseline], dtype=object),
        "n": seeds,
        **_intervals(
            names, lambda part: pair_draws(sides(error[part]), sides(size[part]), RESAMPLES), seeds, grid
        ),
        **wins_ties_losses(gains),
    }


def _tests(grid: Grid, by_fold: np.ndarray) -> Columns:
    gains = by_fold[:, [grid.baseline]] - by_fold[:, grid.challengers]
    if on_real_tables(grid.run):
        tested, trained = (present_mean(grid.by_seed(n)[:, [grid.baseline]]) for n in ("n_test", "n_train"))
        trials = gains.reshape(*gains.shape[:2], grid.shape[2] * grid.shape[3])
        p_values = paired_t_test(trials, tested / trained)
    else:
        p_values = paired_t_test(present_mean(gains))
    return {"p_value": p_values, "p_holm": holm(p_values.ravel())}


def _intervals(
    names: tuple[str, ...], draws: Callable[[slice], dict[str, np.ndarray]], seeds: np.ndarray, grid: Grid
) -> Columns:
    """Each measure with its `_low` and `_high`, a block of points at a time to keep memory small."""
    found = np.full((len(names), 3, *seeds.shape), np.nan)
    numbers_each = 4 * seeds.shape[1] * max(RESAMPLES, grid.shape[2])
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
