"""Judging a config's claims from its trials.

A claim *holds* if the whole interval of its quantity lies within its bounds, and *fails* if the whole
interval lies outside them. Otherwise it is *negligible* if the interval lies within a margin of a bound, and
else *inconclusive*.

A claim may have several cases. Where any one of them can decide it, by failing under `for_each` or by holding
under `for_some`, that takes an interval at the level 1 - 0.05 / cases, which is Bonferroni's correction.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import product
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selearn.analysis.across_datasets import (
    bayesian_signed_rank,
    friedman_test,
    hodges_lehmann,
    wilcoxon_test,
)
from selearn.analysis.bias_variance import INFLUENCE
from selearn.analysis.claim_quantities import Cells, Estimate, Quantities, Selector, Unanswerable, Unit
from selearn.analysis.grid import Grid, on_real_tables
from selearn.analysis.measures import counted_measures, metrics_of, traits_of
from selearn.analysis.within_dataset import LEVEL
from selearn.errors import InputError, option
from selearn.experiment.config.claims import Claim, Verdict
from selearn.experiment.execution.terminal import say
from selearn.experiment.storage.run_folder import MORE_SEEDS_FOLDER, TRIALS_FILE, Run, load_run
from selearn.stages.metrics.formulas import IMPROVEMENT

# Under six data sets, even a win on each is within chance at the 5% level.
_FEWEST = {
    "seeds": (5, "seeds"),
    "rows": (5, "seeds"),
    "splits": (5, "splits (seeds times folds)"),
    "periods": (5, "folds of a split by time"),
    "datasets": (6, "data sets"),
}
_OF_MODELS = ("size", "nodes", "size_ratio")  # which say nothing of how new rows fare
_COUNTED = list(counted_measures())
_DECIMALS = 12  # a difference of zero must not pass for a positive one through rounding


class Case(NamedTuple):
    """One combination of a claim's `for_each` or `for_some` values."""

    values: dict[str, Any]
    unit: Unit
    units: int
    verdict: Verdict
    value: float = nan
    low: float = nan
    high: float = nan
    is_negligible: bool = False  # whether the quantity is shown to lie within the margin of a bound
    p_value: float = nan  # across data sets
    probabilities: tuple[float, ...] = ()  # of the Bayesian test: below, within and above


class Judgement(NamedTuple):
    claim: Claim
    verdict: Verdict
    cases: list[Case]
    obstacle: str = ""  # why the run cannot answer, if it cannot
    margin: float | None = None  # the largest difference that is negligible
    has_repeats: bool = False  # whether some cases are left out for being the trials of an earlier one


def judge_claims(run: Run) -> list[Judgement]:
    if not run.config.claims:
        return []
    return list(map(_Judge(run).judge, run.config.claims))


class _Judge:
    def __init__(self, run: Run) -> None:
        self.grid = Grid(run)
        self.selector, self.quantities = Selector(self.grid), Quantities(self.grid, metrics_of(run))

    def judge(self, claim: Claim) -> Judgement:
        try:
            margin = self._margin(claim)
            choices = [
                claim.where.get(name) or self.selector.levels(name, claim.compares) for name in claim.split_by
            ]
            combinations = [dict(zip(claim.split_by, values, strict=True)) for values in product(*choices)]
            distinct: dict[tuple[bytes, ...], tuple[dict[str, Any], list[Cells]]] = {}
            for values in combinations:  # cases that are the same trials are one case
                sides = self._sides(claim, values)
                trials = tuple(self.grid.cell_ids(*cells, claim.compares).tobytes() for cells in sides)
                distinct.setdefault(trials, (values, sides))
            cases = [self._case(claim, *case, len(distinct), margin) for case in distinct.values()]
        except Unanswerable as obstacle:
            return Judgement(claim, "inconclusive", [], str(obstacle))
        verdicts = {case.verdict for case in cases}
        precedence: list[Verdict] = ["fails", "inconclusive", "negligible", "holds"]
        if claim.for_some:
            precedence = ["holds", "inconclusive", "negligible", "fails"]
        verdict = next(each for each in precedence if each in verdicts)
        return Judgement(claim, verdict, cases, margin=margin, has_repeats=len(cases) < len(combinations))

    def _margin(self, claim: Claim) -> float | None:
        is_difference = claim.minus or (claim.compares and claim.take == "mean" and not claim.divided_by)
        if claim.negligible is not None or not is_difference or claim.bounds != [0]:
            return claim.negligible
        if claim.take == "share_positive":
            return None
        metrics = self.quantities.metrics
        return traits_of(metrics.get(claim.measure.removesuffix(IMPROVEMENT), claim.measure)).negligible

    def _sides(self, claim: Claim, values: dict[str, Any]) -> list[Cells]:
        where = claim.where | {name: [value] for name, value in values.items()}
        if claim.test == "friedman":
            where = {"learner": self.grid.run.config.compare} | where
        selections = [where, where | claim.other] if claim.other else [where]
        return self.selector.sides(selections, claim.compares)

    def _case(
        self, claim: Claim, values: dict[str, Any], sides: list[Cells], cases: int, margin: float | None
    ) -> Case:
        unit = self._unit(claim, sides)
        # One case can decide a claim, so it needs a higher level, or many cases would decide it by chance.
        strict = 1 - (1 - LEVEL) / cases
        levels = (strict, LEVEL) if claim.for_some else (LEVEL, strict)
        if unit == "datasets":
            return self._across_datasets(claim, values, sides, levels, margin)
        corrected = unit == "splits" or (unit == "periods" and claim.is_comparison)
        estimate = self.quantities.estimate(claim, sides, unit, corrected)
        _require(estimate.units, unit)
        return _by_interval(claim, values, unit, estimate, levels, margin)

    def _unit(self, claim: Claim, sides: list[Cells]) -> Unit:
        """What the claim's interval is taken over."""
        # Only a share of the test rows, such as a paper's accuracy, is taken to be meant for these very rows.
        is_other_metric = claim.measure in self.quantities.metrics and claim.measure not in _COUNTED
        about_new_rows = claim.about == "new_rows" if claim.about else claim.is_comparison or is_other_metric
        is_real = on_real_tables(self.grid.run)
        datasets, *others = (self.selector.by_dataset(cells).keys() for cells in sides)
        if claim.test or (is_real and about_new_rows and len(datasets) > 1 and others in ([], [datasets])):
            return "datasets"
        if (
            claim.about == "these_rows"
            or claim.measure in _OF_MODELS
            or self.quantities.is_spread(claim.measure)
        ):
            return "seeds"
        kinds = {str(kind) for cells in sides for kind in self.grid.units[cells.points]}
        if len(kinds) > 1:
            raise Unanswerable("These points are split in different ways. Judge each with `for_each`.")
        if kinds == {"none"}:
            raise Unanswerable(
                "Every seed has the same test rows, and they are weighted, grouped or of one period, "
                "so the run cannot tell what new rows would give. Use folds."
            )
        if kinds == {"seeds"}:
            return "splits" if is_real and about_new_rows else "seeds"
        if kinds == {"rows"} and (claim.measure not in _COUNTED or claim.take != "mean" or claim.divided_by):
            raise Unanswerable(
                "Every seed has the same test rows, so the run can tell what new rows would give only for "
                f"the mean of {', '.join(_COUNTED[:-1])} or {_COUNTED[-1]}."
            )
        return "rows" if kinds == {"rows"} else "periods"

    def _across_datasets(
        self,
        claim: Claim,
        values: dict[str, Any],
        sides: list[Cells],
        levels: tuple[float, float],
        margin: float | None,
    ) -> Case:
        """Each data set gives one number, so its seeds and folds only make that number steadier."""
        split = [self.selector.by_dataset(cells) for cells in sides]
        datasets = [[side[at] for side in split] for at in split[0] if at in split[-1]]
        _require(len(datasets), "datasets")

        def value_of(sides: list[Cells]) -> float:
            return self.quantities.estimate(claim, sides, "seeds").value

        if claim.test == "friedman":
            if len(sides[0].learners) < 3:
                raise Unanswerable("Friedman's test needs three learners. For two, use `test: wilcoxon`.")
            table = [[value_of([Cells(own.points, [at])]) for (own,) in datasets] for at in sides[0].learners]
            p_value = friedman_test(np.array(table))
            verdict: Verdict = "holds" if p_value < 1 - levels[0] else "inconclusive"
            return Case(values, "datasets", len(datasets), verdict, p_value=p_value)
        found = np.array(list(map(value_of, datasets))).round(_DECIMALS)
        if claim.test == "bayesian":
            return _by_probability(claim, values, found, levels, margin)
        estimate = Estimate(
            hodges_lehmann(found, LEVEL)[0], len(found), lambda level: hodges_lehmann(found, level)[1:]
        )
        case = _by_interval(claim, values, "datasets", estimate, levels, margin)
        if len(claim.bounds) > 1:
            return case
        return case._replace(p_value=wilcoxon_test(found - claim.bounds[0]))


def _require(units: int, unit: Unit) -> None:
    fewest, name = _FEWEST[unit]
    if units < fewest:
        advice = " To judge each on its own, use `for_each`." * (unit == "datasets" and units > 1)
        raise Unanswerable(f"A verdict needs {fewest} {name}, and this run has {max(units, 1)}.{advice}")


def _by_interval(
    claim: Claim,
    values: dict[str, Any],
    unit: Unit,
    estimate: Estimate,
    levels: tuple[float, float],
    margin: float | None,
) -> Case:
    """`levels` are the confidence that it takes to hold, and to fail."""
    bounds = {level: np.round(estimate.bounds(level), _DECIMALS).tolist() for level in set(levels)}
    to_hold, to_fail, (low, high) = (bounds[level] for level in (*levels, LEVEL))
    above, below = claim.above, claim.below
    is_negligible = bool(margin and any(at - margin <= low and high <= at + margin for at in claim.bounds))
    verdict: Verdict = "negligible" if is_negligible else "inconclusive"
    if (above is None or to_hold[0] > above) and (below is None or to_hold[1] < below):
        verdict = "holds"
    elif (above is not None and to_fail[1] <= above) or (below is not None and to_fail[0] >= below):
        verdict = "fails"
    value = float(np.round(estimate.value, _DECIMALS))
    return Case(values, unit, estimate.units, verdict, value, low, high, is_negligible)


def _by_probability(
    claim: Claim, values: dict[str, Any], found: np.ndarray, levels: tuple[float, float], margin: float | None
) -> Case:
    (bound,) = claim.bounds
    below, within, above = probabilities = bayesian_signed_rank(found - bound, margin or 0.0)
    claimed, opposite = (below, above) if claim.above is None else (above, below)
    # Either side may decide, so each has half of the risk, as the two ends of an interval do.
    to_hold, to_fail = ((1 + level) / 2 for level in levels)
    verdict: Verdict = "negligible" if within >= LEVEL else "inconclusive"
    if claimed >= to_hold:
        verdict = "holds"
    elif opposite >= to_fail:
        verdict = "fails"
    estimate = hodges_lehmann(found, LEVEL)[0]
    return Case(
        values,
        "datasets",
        len(found),
        verdict,
        estimate,
        is_negligible=within >= LEVEL,
        probabilities=probabilities,
    )


def load_more_seeds(run: Run) -> Run | None:
    """That run, with this one's name and claims. It counts only if its first seeds are this run's trials."""
    folder = run.folder / MORE_SEEDS_FOLDER
    if not (folder / TRIALS_FILE).exists():
        return None
    with suppress(InputError):
        larger = load_run(folder)
        seeds = larger.config.seeds
        first = larger.trials[larger.trials["seed"] < run.config.seeds].reset_index(drop=True)
        if seeds > run.config.seeds and _of_own_trial(first).equals(_of_own_trial(run.trials)):
            return replace(larger, name=run.name, config=run.config.model_copy(update={"seeds": seeds}))
    say(
        f"{folder} no longer extends this run, so it is left out. "
        f"To renew it, run with {option('more_seeds')}."
    )
    return None


def _of_own_trial(trials: pd.DataFrame) -> pd.DataFrame:
    """A trial's bias and variance depend on the other seeds too."""
    return trials.drop(columns=["bias", "variance", INFLUENCE], errors="ignore")
