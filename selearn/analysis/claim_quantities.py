"""The points and learners that a claim selects, and its quantity over them, with an interval."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from selearn.analysis.bias_variance import influences
from selearn.analysis.grid import (
    Grid,
    count_present,
    each_trial,
    is_first_of_its_kind,
    over_seeds,
    present_mean,
)
from selearn.analysis.measures import (
    RATIOS,
    SPREAD,
    counted_measures,
    derived_from,
    improvement,
    ratio_draws,
    traits_of,
)
from selearn.analysis.within_dataset import (
    Domain,
    Spread,
    difference_variance,
    error_variance,
    interval,
    mean_draws,
    standard_error,
    std_draws,
)
from selearn.errors import suggest
from selearn.experiment.columns import value_text
from selearn.experiment.config.claims import MODEL_MEASURES, Claim
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import IMPROVEMENT

Selection = dict[str, list[Any]]
Unit = Literal["seeds", "splits", "periods", "rows", "datasets"]  # what an interval is taken over
_TO_UNITS = {"splits": each_trial, "periods": over_seeds}


class Unanswerable(Exception):
    """The run cannot judge a claim. The message says why."""


class Cells(NamedTuple):
    points: np.ndarray  # positions in the grid
    learners: list[int]


class Selector:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._texts = lru_cache(self._positions_by_text)

    def levels(self, name: str, compares: bool) -> list[Any]:
        """An axis's values, or the learners. With `compares`, only the challengers count."""
        run = self.grid.run
        if name == "learner":
            if compares and not self.grid.challengers:
                raise Unanswerable("This run compares no learners.")
            return run.config.compare[1:] if compares else run.learners
        if name not in run.axes:
            raise Unanswerable(f"This run does not sweep {name!r}. {suggest(name, [*run.axes, 'learner'])}")
        return run.levels[name]

    def cells(self, where: Selection, compares: bool) -> Cells:
        run = self.grid.run
        chosen = np.ones(len(self.grid.points), dtype=bool)
        for axis in (name for name in where if name != "learner"):
            positions = self._positions(axis, where[axis], compares)
            chosen &= np.isin(self.grid.points[:, run.axes.index(axis)], positions)
        names = self.levels("learner", compares)
        positions = self._positions("learner", where.get("learner", names), compares)
        if not chosen.any():
            raise Unanswerable("No trial finished at these points.")
        return Cells(np.flatnonzero(chosen), [run.learners.index(names[at]) for at in positions])

    def sides(self, selections: list[Selection], compares: bool) -> list[Cells]:
        """The cells of each selection. Points at which all their learners have the same trials count once."""
        sides = [self.cells(where, compares) for where in selections]
        baseline = [self.grid.baseline] * compares
        for cells in sides:
            self._refuse_failures(cells.points, [*baseline, *cells.learners])
        learners = [*baseline, *(at for cells in sides for at in cells.learners)]
        return [
            Cells(points[is_first_of_its_kind(self.grid.trial_ids[points][:, learners])], own)
            for points, own in sides
        ]

    def by_dataset(self, cells: Cells) -> dict[int, Cells]:
        """The cells of each data set, by its position. Empty if the run does not sweep data sets."""
        run = self.grid.run
        if run.dataset_axis is None:
            return {}
        datasets = self.grid.points[cells.points, run.axes.index(run.dataset_axis)]
        return {
            at: Cells(cells.points[datasets == at], cells.learners) for at in np.unique(datasets).tolist()
        }

    def _refuse_failures(self, points: np.ndarray, learners: list[int]) -> None:
        """A verdict on the rest would not be one on the claim."""
        run = self.grid.run
        for point, learner in np.argwhere(self.grid.failed_trials[points][:, learners])[:1]:
            positions = zip(run.axes, self.grid.points[points[point]], strict=True)
            place = " and ".join(f"{axis} {value_text(run.levels[axis][at])}" for axis, at in positions)
            raise Unanswerable(
                f"The claim needs trials that failed, such as those of {run.learners[learners[learner]]}"
                f"{place and f' at {place}'}."
            )

    def _positions_by_text(self, name: str, compares: bool) -> dict[str, int]:
        return {value_text(level): at for at, level in enumerate(self.levels(name, compares))}

    def _positions(self, name: str, wanted: list[Any], compares: bool) -> list[int]:
        texts = self._texts(name, compares)
        what = "challenger" if name == "learner" and compares else name
        for text in map(value_text, wanted):
            if text not in texts:
                raise Unanswerable(f"This run has no {what} {text!r}. {suggest(text, texts)}")
        return sorted({texts[value_text(value)] for value in wanted})


class Estimate(NamedTuple):
    value: float
    units: int
    bounds: Callable[[float], tuple[float, float]]  # for a confidence level


class Quantities:
    def __init__(self, grid: Grid, metrics: list[MetricColumn]) -> None:
        self.grid, self.metrics = grid, {metric.name: metric for metric in metrics}
        self._whole = lru_cache(maxsize=4)(self._draws_everywhere)
        self._overlaps = lru_cache(grid.overlap)

    def source_of(self, measure: str) -> str:
        """The column of the trials that a measure comes from."""
        for name in (measure, measure.removesuffix("_std"), measure.removesuffix(IMPROVEMENT)):
            if name in self.metrics:
                return name
        column = derived_from(measure) or measure
        if column not in self.grid.run.trials and measure in MODEL_MEASURES:
            raise Unanswerable(f"This run has no {measure}: its config needs `bias_variance: true`.")
        if column not in self.grid.run.trials or not (measure in MODEL_MEASURES or derived_from(measure)):
            raise Unanswerable(f"This run does not measure {measure}.")
        return column

    def is_spread(self, measure: str) -> bool:
        return self._domain(measure).is_spread

    def estimate(self, claim: Claim, sides: list[Cells], unit: Unit, corrected: bool = False) -> Estimate:
        """`sides` are the claim's own cells, and those of its `minus` or `divided_by`."""
        picked = [self._picked(claim, cells, unit) for cells in sides]
        units = min(int(counts.min()) for _, counts in picked)
        if unit == "splits" and any(counts.max() > 1.5 * units for _, counts in picked):
            raise Unanswerable(
                "These points have different numbers of folds, so their splits cannot be paired. "
                "Judge each with `for_each`, or set `about: these_rows`."
            )
        overlaps = self._overlaps(self.source_of(claim.measure))
        overlap = max(overlaps[cells.points].max() for cells in sides) if corrected else 0.0
        domain = self._domain(claim.measure)
        if claim.take == "share_positive":
            return _positive_share(claim, [draws for draws, _ in picked], units, domain, overlap)
        with np.errstate(divide="ignore", invalid="ignore"):
            draws = _combined(claim, [getattr(draws, claim.take)(axis=0) for draws, _ in picked])
        if not np.isfinite(draws[0]):
            raise Unanswerable("The divisor is zero.")
        if unit == "rows":
            return self._over_test_rows(claim, sides, draws, units)
        if claim.minus:
            domain = Domain(is_spread=domain.is_spread)
        elif claim.take == "std":
            domain = Domain(0)
        if claim.divided_by:
            domain = Domain(0, is_log=True, is_spread=domain.is_spread) if domain.least == 0 else Domain()

        def bounds(level: float) -> tuple[float, float]:
            # One learner's value may be fixed, as a stump's size is, and a verdict needs five units anyway.
            return tuple(
                interval(draws, units, domain, level, overlap, trust_agreement=not claim.is_comparison)[1:]
            )

        return Estimate(draws[0], units, bounds)

    def _domain(self, measure: str) -> Domain:
        if measure == f"{self.source_of(measure)}_std":
            return SPREAD
        return traits_of(self.metrics.get(measure, measure)).domain

    def _picked(self, claim: Claim, cells: Cells, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
        """Cell x draw, and each cell's number of units."""
        draws, counts = (each[cells.points][:, cells.learners] for each in self._whole(claim.measure, unit))
        if not np.isfinite(draws[..., 0]).all():
            raise Unanswerable(f"{claim.measure} is undefined at some of these points.")
        draws = draws.reshape(counts.size, -1)
        # In a mean, a learner that an axis does not concern keeps the same weight as one that it does.
        if claim.take != "mean":
            draws = draws[is_first_of_its_kind(self.grid.cell_ids(*cells, claim.compares))]
        return draws, counts

    def _draws_everywhere(self, measure: str, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
        """Point x learner x draw, and point x learner counts of units."""
        column, baseline = self.source_of(measure), [self.grid.baseline]
        by_fold = (
            influences(self.grid, column) if column in ("bias", "variance") else self.grid.by_fold(column)
        )
        if measure == column + IMPROVEMENT:
            by_fold = improvement(self.metrics[column], by_fold[:, baseline], by_fold)
        values = _TO_UNITS.get(unit, present_mean)(by_fold)
        if measure in RATIOS:
            sides = values[:, baseline], values
            return ratio_draws(RATIOS[measure], sides), count_present(np.add(*sides))
        if column == traits_of(measure).complement_of:
            values = 100 * (1 - values)
        return (std_draws if measure == f"{column}_std" else mean_draws)(values), count_present(values)

    def _over_test_rows(self, claim: Claim, sides: list[Cells], draws: np.ndarray, seeds: int) -> Estimate:
        """For one test set, whose rows are taken to vary as much as the errors allow."""
        metric = counted_measures()[claim.measure]
        errors, rows = (present_mean(self.grid.by_seed(column)) for column in (metric, "n_test"))
        row_std = 0.0
        for cells in sides:
            own, baseline = (
                errors[cells.points][:, at].mean() for at in (cells.learners, self.grid.baseline)
            )
            row_std += np.sqrt(difference_variance(own, baseline) if claim.compares else error_variance(own))
        scale = 100 if traits_of(claim.measure).complement_of else 1
        fewest_rows = min(np.nanmin(rows[cells.points]) for cells in sides)
        spread = Spread.of(row_std**2, fewest_rows, seeds * standard_error(draws / scale, seeds) ** 2, seeds)

        def bounds(level: float) -> tuple[float, float]:
            return draws[0] - scale * spread.margin(level), draws[0] + scale * spread.margin(level)

        return Estimate(draws[0], seeds, bounds)


def _positive_share(
    claim: Claim, sides: list[np.ndarray], units: int, domain: Domain, overlap: float
) -> Estimate:
    """A count is not smooth, so it has no jackknife. Its bounds count the cells whose sign is settled."""
    cells = sum(map(len, sides))

    def bounds(level: float) -> tuple[float, float]:
        shares = []
        for draws in sides:
            _, low, high = interval(draws, units, domain, 1 - (1 - level) / cells, overlap)
            shares.append(np.array([np.mean(low > 0), 1 - np.mean(high <= 0)]))
        # The least difference, or ratio, pairs one side's least share with the other's most.
        return tuple(_combined(claim, [shares[0], shares[-1][::-1]]))

    return Estimate(_combined(claim, [np.mean(draws[:, 0] > 0) for draws in sides]), units, bounds)


def _combined(claim: Claim, sides: list[Any]) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        if claim.minus:
            return sides[0] - sides[1]
        return sides[0] / sides[1] if claim.divided_by else sides[0]
