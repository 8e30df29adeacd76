"""Judging a config's claims from its trials."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from selearn.analysis.bootstrap import BLOCK, LEVEL, blocks, interval, mean_draws
from selearn.analysis.grid import Grid, count_present, over_seeds, present_mean
from selearn.analysis.measures import Draws, improvement, metric_draws, rymon_draws
from selearn.analysis.one_test_set import Spread, difference_variance, error_variance
from selearn.analysis.run_metrics import metrics_of
from selearn.errors import suggest
from selearn.experiment.config.claims import MODEL_MEASURES, RYMON_MEASURES, Claim, Verdict
from selearn.experiment.storage.results import Run, value_text
from selearn.stages.metrics.built_in import ERROR, IMPROVEMENT

RESAMPLES = 4_000
FEWEST_SEEDS = 5
Selection = dict[str, list[Any]]
_OF_MODELS = ("size", "nodes", "size_ratio", "std_reduction")  # which say nothing of how new rows fare
_COUNTED = (ERROR.name, "accuracy", ERROR.name + IMPROVEMENT)


class Case(NamedTuple):
    """One combination of a claim's `for_each` or `for_some` values."""

    values: dict[str, Any]
    value: float
    low: float
    high: float
    verdict: Verdict


class Judgement(NamedTuple):
    claim: Claim
    verdict: Verdict
    cases: list[Case]
    obstacle: str = ""  # why the run cannot answer, if it cannot


class _Unanswerable(Exception):
    pass


def judge_claims(run: Run) -> list[Judgement]:
    if not run.config.claims:
        return []
    quantities = _Quantities(Grid(run))
    return [_judge(claim, quantities) for claim in run.config.claims]


def _judge(claim: Claim, quantities: "_Quantities") -> Judgement:
    try:
        choices = [
            claim.where.get(name) or quantities.levels(name, claim.compares) for name in claim.split_by
        ]
        combinations = [dict(zip(claim.split_by, values, strict=True)) for values in product(*choices)]
        cases = [_judge_case(claim, values, len(combinations), quantities) for values in combinations]
    except _Unanswerable as obstacle:
        return Judgement(claim, "inconclusive", [], str(obstacle))
    verdicts = {case.verdict for case in cases}
    if len(verdicts) == 1:
        return Judgement(claim, cases[0].verdict, cases)
    decisive: Verdict = "holds" if claim.for_some else "fails"
    return Judgement(claim, decisive if decisive in verdicts else "inconclusive", cases)


def _judge_case(claim: Claim, values: dict[str, Any], cases: int, quantities: "_Quantities") -> Case:
    where = claim.where | {name: [value] for name, value in values.items()}
    other = claim.minus or claim.divided_by
    selections = [where, where | other] if other else [where]
    unit = quantities.unit(claim, selections)
    if unit == "periods":
        quantities = quantities.of_periods
    draws, seeds = quantities.taken(claim, where)
    if other:
        other_draws, other_seeds = quantities.taken(claim, where | other)
        with np.errstate(divide="ignore", invalid="ignore"):
            draws = draws - other_draws if claim.minus else draws / other_draws
        seeds = min(seeds, other_seeds)
    if seeds < FEWEST_SEEDS:
        what = "folds of a split by time" if unit == "periods" else "seeds"
        raise _Unanswerable(f"A verdict needs {FEWEST_SEEDS} {what}, and this run has {seeds}.")

    def bounds(level: float) -> list[float]:
        if unit != "rows":
            return interval(draws, seeds, level).tolist()
        scale = 100 if claim.measure == "accuracy" else 1
        variances, rows = zip(*(quantities.between_rows(claim, each) for each in selections), strict=True)
        seed_variance = np.nanvar(draws[1:] / scale) * seeds**2 / (seeds - 1)
        spread = Spread.of(np.sqrt(variances).sum() ** 2, min(rows), seed_variance, seeds)
        return (draws[0] + scale * spread.margin(level) * np.array([0, -1, 1])).tolist()

    value, *plain = bounds(LEVEL)
    # One case can decide a claim, so it needs a wider interval, or many cases would decide it by chance.
    _, *wide = bounds(1 - (1 - LEVEL) / cases)
    to_hold, to_fail = (wide, plain) if claim.for_some else (plain, wide)
    above, below = claim.above, claim.below
    verdict: Verdict = "inconclusive"
    if (above is None or to_hold[0] > above) and (below is None or to_hold[1] < below):
        verdict = "holds"
    elif (above is not None and to_fail[1] <= above) or (below is not None and to_fail[0] >= below):
        verdict = "fails"
    return Case(values, value, plain[0], plain[1], verdict)


class _Quantities:
    """Bootstrap draws of a measure over a selection of points and learners."""

    def __init__(self, grid: Grid, to_units: Callable[[np.ndarray], np.ndarray] = present_mean) -> None:
        """`to_units` turns seed x fold into what is resampled: by default, the seeds."""
        self.grid, self.to_units = grid, to_units
        self.by_unit = lru_cache(lambda column: to_units(grid.by_fold(column)))
        self.metrics = {metric.name: metric for metric in metrics_of(grid.run)}
        self.draws_at = lru_cache(maxsize=6)(self._draws_at)
        self.texts = lru_cache(self._texts)

    @cached_property
    def of_periods(self) -> "_Quantities":
        return _Quantities(self.grid, over_seeds)

    def unit(self, claim: Claim, selections: list[Selection]) -> str:
        """What the claim's interval is taken over."""
        if claim.measure in _OF_MODELS or claim.measure == f"{self._column(claim.measure)}_std":
            return "seeds"
        unit, *others = {str(u) for each in selections for u in self.grid.units[self._cells(claim, each)[0]]}
        if others:
            raise _Unanswerable("These points are split in different ways. Judge each with `for_each`.")
        if unit == "none":
            raise _Unanswerable(
                "Every seed has the same test rows, and they are weighted, grouped or of one period, "
                "so the run cannot tell what new rows would give. Use folds."
            )
        if unit == "rows" and (claim.measure not in _COUNTED or claim.take != "mean" or claim.divided_by):
            raise _Unanswerable(
                "Every seed has the same test rows, so the run can tell what new rows would give only for "
                f"the mean of {', '.join(_COUNTED[:-1])} or {_COUNTED[-1]}."
            )
        return unit

    def between_rows(self, claim: Claim, where: Selection) -> tuple[float, float]:
        """The most that the claim's mean can vary from one test row to the next, and the fewest test rows."""
        chosen, learners = self._cells(claim, where)
        errors = present_mean(self.by_unit(ERROR.name))[chosen]
        own, baseline = errors[:, learners].mean(), errors[:, self.grid.baseline].mean()
        variance = difference_variance(own, baseline) if claim.compares else error_variance(own)
        return variance, np.nanmin(self.by_unit("n_test")[chosen])

    def levels(self, name: str, compares: bool) -> list[Any]:
        run = self.grid.run
        if name == "learner":
            if compares and not self.grid.challengers:
                raise _Unanswerable("This run compares no learners.")
            return run.config.compare[1:] if compares else run.learners
        if name not in run.axes:
            raise _Unanswerable(f"This run does not sweep {name!r}. {suggest(name, [*run.axes, 'learner'])}")
        return run.levels[name]

    def _cells(self, claim: Claim, where: Selection) -> tuple[np.ndarray, list[int]]:
        """Which points are selected, and which learners."""
        run = self.grid.run
        chosen = np.ones(len(self.grid.points), dtype=bool)
        for axis in (name for name in where if name != "learner"):
            positions = self._positions(axis, where[axis], claim)
            chosen &= np.isin(self.grid.points[:, run.axes.index(axis)], positions)
        names = self.levels("learner", claim.compares)
        learners = [
            run.learners.index(names[at])
            for at in self._positions("learner", where.get("learner", names), claim)
        ]
        if not chosen.any():
            raise _Unanswerable("No trial finished at these points.")
        return chosen, learners

    def taken(self, claim: Claim, where: Selection) -> tuple[np.ndarray, int]:
        """The claim's `take` over the selected cells, and the fewest units that any of them has."""
        chosen, learners = self._cells(claim, where)
        total, squares, positives = np.zeros((3, 1 + RESAMPLES))
        with np.errstate(invalid="ignore"):
            for draws in self._draws(claim.measure, chosen, learners):
                if not np.isfinite(draws[:, 0]).all():
                    raise _Unanswerable(f"{claim.measure} is undefined at some of these points.")
                total += draws.sum(axis=0)
                squares += (draws**2).sum(axis=0)
                positives += (draws > 0).sum(axis=0)
            cells = chosen.sum() * len(learners)
            mean = total / cells
            std = np.sqrt(np.maximum(squares / cells - mean**2, 0))
        involved = [*learners, self.grid.baseline] if claim.compares else learners
        seeds = count_present(self.by_unit(self._column(claim.measure)))[chosen][:, involved].min()
        return {"mean": mean, "std": std, "share_positive": positives / cells}[claim.take], int(seeds)

    def _texts(self, name: str, compares: bool) -> dict[str, int]:
        return {value_text(level): at for at, level in enumerate(self.levels(name, compares))}

    def _positions(self, name: str, wanted: list[Any], claim: Claim) -> list[int]:
        texts = self.texts(name, claim.compares)
        what = "challenger" if name == "learner" and claim.compares else name
        for text in map(value_text, wanted):
            if text not in texts:
                raise _Unanswerable(f"This run has no {what} {text!r}. {suggest(text, texts)}")
        return sorted({texts[value_text(value)] for value in wanted})

    def _draws(self, measure: str, chosen: np.ndarray, learners: list[int]) -> Iterator[np.ndarray]:
        """Cell x draw, in blocks."""
        # Measures that come from one resampling share an entry in the cache.
        family = RYMON_MEASURES[0] if measure in RYMON_MEASURES else measure
        numbers_each = self.grid.shape[1] * RESAMPLES
        # Claims return to the same points again and again, so a small sweep is resampled whole, once.
        points = np.arange(len(chosen)) if len(chosen) * numbers_each <= BLOCK else np.flatnonzero(chosen)
        for block in blocks(len(points), numbers_each):
            draws = self.draws_at(family, tuple(points[block].tolist()))[measure]
            yield draws[chosen[points[block]]][:, learners].reshape(-1, 1 + RESAMPLES)

    def _draws_at(self, measure: str, points: tuple[int, ...]) -> Draws:
        column, baseline = self._column(measure), [self.grid.baseline]
        values = self.by_unit(column)[list(points)]
        if measure in RYMON_MEASURES:
            size = self.by_unit("size")[list(points)]
            return rymon_draws((values[:, baseline], values), (size[:, baseline], size), RESAMPLES)
        if measure == f"{column}_std":
            return metric_draws(column, values, RESAMPLES)
        if measure == column + IMPROVEMENT:
            by_fold = self.grid.by_fold(column)[list(points)]
            values = self.to_units(improvement(self.metrics[column], by_fold[:, baseline], by_fold))
        draws = mean_draws(values, RESAMPLES)
        return {measure: 100 * (1 - draws) if (measure, column) == ("accuracy", ERROR.name) else draws}

    def _column(self, measure: str) -> str:
        """The column of the trials that a measure comes from."""
        for name in (measure, measure.removesuffix("_std"), measure.removesuffix(IMPROVEMENT)):
            if name in self.metrics:
                return name
        if measure in (*RYMON_MEASURES, "accuracy"):
            return ERROR.name
        if measure not in MODEL_MEASURES:
            raise _Unanswerable(f"This run does not measure {measure}.")
        if measure not in self.grid.run.trials:
            raise _Unanswerable(f"This run has no {measure}: its config needs `bias_variance: true`.")
        return measure
