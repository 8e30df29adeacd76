"""A claim's test, its evidence and its basis, as sentences with units."""

from math import floor, isfinite, isnan, log10
from typing import Any

from selearn.analysis.analyse import on_real_tables
from selearn.analysis.bias_variance import INFLUENCE
from selearn.analysis.claims import Case, Judgement
from selearn.experiment.config.claims import Claim
from selearn.experiment.config.schema import Config
from selearn.experiment.storage.results import Run, value_text
from selearn.report.units import PLAIN, SHARE, Unit, difference_of, is_share_in_config, percent, unit_of
from selearn.stages.metrics.built_in import BUILT_IN, IMPROVEMENT

MOST_CASES = 6
_NAMES = {name: metric.column.label for name, metric in BUILT_IN.items()} | {
    "accuracy": "accuracy",
    "nodes": "number of nodes explored",
    "error_reduction": "error reduction",
    "balanced_error_reduction": "balanced-error reduction",
    "std_reduction": "STD reduction",
    "size_ratio": "size ratio",
}
_TAKES = {
    "mean": "The mean {}",
    "std": "The standard deviation, over the points, of the {}",
    "share_positive": "The share of points with a positive {}",
}
_ACROSS_DATASETS = {
    "wilcoxon": "Wilcoxon's signed-rank test over {} data sets",
    "bayesian": "the Bayesian signed-rank test over {} data sets",
    "friedman": "Friedman's test over {} data sets",
}


def describe_test(claim: Claim, config: Config) -> str:
    learners = claim.where.get("learner")
    if claim.compares and not learners and "learner" not in claim.split_by:
        learners = config.compare[1:]
    subject = _measure_name(claim.measure) + (f" of {_listed(learners)}" if learners else "")
    subject += " together" * (
        len(learners or ()) > 1 and "learner" not in claim.split_by and claim.test != "friedman"
    )
    subject += f" against {config.compare[0]}" * claim.compares + _place(claim.where, config)
    if claim.test == "friedman":
        text = f"The learners must differ in their ranks by {subject}"
    else:
        text = _TAKES[claim.take].format(subject)
        if claim.other:
            whose = f" of {_listed(claim.other['learner'])}" if "learner" in claim.other else ""
            text += f", {'minus' if claim.minus else 'divided by'} that{whose}{_place(claim.other, config)},"
        bounds = [_amount(bound, _unit(claim)) for bound in claim.bounds]
        side = "between" if bounds[1:] else "below" if claim.above is None else "above"
        text += f" must be {side} {' and '.join(bounds)}"
    names = [config.plot.labels.get(name, name) for name in claim.split_by]
    return f"{text}, for {'some' if claim.for_some else 'each'} {_listed(names)}." if names else f"{text}."


def describe_cases(judged: Judgement, config: Config) -> list[str]:
    """A line for each case, or for many cases a count and the two extremes."""
    cases = judged.cases
    verdicts = [case.verdict for case in cases]
    if len(cases) <= MOST_CASES:
        is_mixed = len(set(verdicts)) > 1
        return [_case(case, judged, config) + f" ({case.verdict})" * is_mixed for case in cases]
    counts = _listed([f"{name} in {verdicts.count(name)}" for name in sorted(set(verdicts))])
    by_value = sorted(cases, key=lambda case: case.p_value if isnan(case.value) else case.value)
    return [
        f"Of {len(cases)} cases, the verdict is {counts}",
        f"the least is at {_case(by_value[0], judged, config)}",
        f"the most is at {_case(by_value[-1], judged, config)}",
    ]


def describe_basis(judged: Judgement, run: Run) -> str:
    """What the verdict is about, and what its interval is taken over."""
    fewest: dict[str, int] = {}
    for case in judged.cases:
        fewest[case.unit] = min(case.units, fewest.get(case.unit, case.units))
    sentences = [_basis(judged.claim, run, unit, f"{count:,}") for unit, count in fewest.items()]
    if judged.has_repeats:
        sentences.append("Cases that are the same trials count once, under the name of the first.")
    if sentences and judged.claim.take == "share_positive":
        sentences.append("Its ends count only the points whose sign is settled, so it is on the safe side.")
    if sentences and judged.claim.measure in ("bias", "variance"):
        sentences.append("Bias and variance come from a vote among the trials, so more seeds can shift them.")
        if INFLUENCE not in run.trials:
            sentences.append("This run is from version 0.1.0, so its interval is too narrow. Run it again.")
    return " ".join(sentences)


def _basis(claim: Claim, run: Run, unit: str, count: str) -> str:
    if unit == "datasets":
        test = _ACROSS_DATASETS[claim.test or "wilcoxon"].format(count)
        shown = " The value is that of the typical data set, by the Hodges–Lehmann estimate."
        return f"This is about new data sets: it uses {test}." + shown * (claim.test != "friedman")
    if unit == "splits":
        return (
            f"This is about new rows: the interval uses the corrected resampled variance of {count} splits."
        )
    if unit == "periods":
        return f"This is about new periods: the interval is over {count} test periods."
    if unit == "rows":
        return (
            "This is about new rows: the interval is over the rows of one test set, and is on the safe side."
        )
    if on_real_tables(run):
        repeats = "shuffles of them" if set(run.units) == {"seeds"} else "seeds"
        return f"This is about these very rows: the interval is over {count} {repeats}."
    if run.config.bias_variance:
        return f"This is about one target: the interval is over {count} training sets drawn from it."
    return f"This is about new problems: the interval is over {count} random problems, one for each seed."


def _case(case: Case, judged: Judgement, config: Config) -> str:
    unit = _unit(judged.claim)
    value, low, high = (unit.scale * number for number in (case.value, case.low, case.high))
    places = max(_places(each, unit) for each in judged.cases)
    parts = [] if isnan(value) else [f"{value:z.{places}f}{unit.symbol}"]
    if not isnan(low):
        parts[0] += f" [{low:z.{places}f}, {high:z.{places}f}]"
    elif parts and not case.probabilities:
        parts.append("with no interval, since too few results differ")
    if not isnan(case.p_value):
        parts.append("p < 0.001" if case.p_value < 0.001 else f"p = {case.p_value:.3f}")
    margin = _amount(judged.margin or 0, difference_of(unit))
    near = f"within {margin} of {'zero' if judged.claim.bounds == [0] else 'the bound'}"
    if case.probabilities:
        below, within, above = case.probabilities
        parts.append(
            f"and the probability is {within:.3f} that it lies {near}, "
            f"{below:.3f} that it lies below that range and {above:.3f} that it lies above"
        )
    elif case.is_negligible:
        parts.append(f"which is {near}")
    name = ", ".join(_named(axis, [value], config) for axis, value in case.values.items())
    return f"{name}: " * bool(name) + ", ".join(parts)


def _places(case: Case, unit: Unit) -> int:
    """Enough decimal places to show two digits of the interval's width."""
    width = unit.scale * (case.high - case.low if isfinite(case.high - case.low) else abs(case.value))
    return min(max(1 - floor(log10(width)), 1), 2 if unit.symbol else 6) if width > 0 else 1


def _unit(claim: Claim) -> Unit:
    if claim.divided_by:
        return PLAIN
    unit = SHARE if claim.take == "share_positive" else unit_of(claim.measure)
    return difference_of(unit) if claim.minus or claim.take == "std" else unit


def _amount(value: float, unit: Unit) -> str:
    number = f"{unit.scale * value:.10g}"
    return number + (unit.symbol.removesuffix("s") if number.lstrip("-") == "1" else unit.symbol)


def _measure_name(measure: str) -> str:
    for suffix, wording in (("_std", "standard deviation of the {}"), (IMPROVEMENT, "improvement in {}")):
        if measure.endswith(suffix):
            return wording.format(_measure_name(measure.removesuffix(suffix)))
    return _NAMES.get(measure, measure)


def _place(selection: dict[str, list[Any]], config: Config) -> str:
    axes = [_named(name, values, config) for name, values in selection.items() if name != "learner"]
    return f" at {' and at '.join(axes)}" if axes else ""


def _named(name: str, values: list[Any], config: Config) -> str:
    def shown(value: Any) -> str:
        if is_share_in_config(name, value):
            return percent(value)
        return "all" if (name, value) == ("train_size", None) else value_text(value)

    listed = _listed(list(map(shown, values)))
    return listed if name == "learner" else f"{config.plot.labels.get(name, name)} {listed}"


def _listed(values: list[Any]) -> str:
    *first, last = map(value_text, values)
    return f"{', '.join(first)} and {last}" if first else last
