"""A run's verdicts in words: each claim's test, evidence and basis, their totals, and their listings."""

from collections import Counter
from collections.abc import Iterable
from math import floor, isfinite, isnan, log10
from typing import Any, NamedTuple, get_args

from selearn.analysis.claims import Case, Judgement, judge_claims, load_more_seeds
from selearn.analysis.grid import on_real_tables
from selearn.analysis.measures import RATIOS
from selearn.data.text import markdown_safe, printable
from selearn.experiment.columns import value_text
from selearn.experiment.config.claims import Claim, Verdict
from selearn.experiment.config.schema import Config
from selearn.experiment.storage.run_folder import Run
from selearn.report.tables.text_table import markdown_rows, wrapped
from selearn.report.units import PLAIN, SHARE, Unit, difference_of, is_share_in_config, percent, unit_of
from selearn.stages.metrics.formulas import BUILT_IN, IMPROVEMENT

MOST_CASES = 6
_NAMES = {
    **{name: metric.column.label.removesuffix(" (%)") for name, metric in BUILT_IN.items()},
    **{name: ratio.label for name, ratio in RATIOS.items()},
    "nodes": "number of nodes explored",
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


class CheckedClaim(NamedTuple):
    run: str
    says: str
    verdict: str
    expected: str
    test: str
    evidence: str
    note: str
    quote: str = ""
    basis: str = ""  # what the interval is taken over, and so what the verdict is about
    seeds: int = 0
    set_apart: str = ""
    cases: tuple[str, ...] = ()  # the evidence, a line for each case
    with_more_seeds: "CheckedClaim | None" = None

    @property
    def final(self) -> "CheckedClaim":
        """The judgement on the most seeds, which totals count."""
        return self.with_more_seeds or self

    @property
    def as_expected(self) -> bool:
        """To expect `inconclusive` is to expect too little evidence, so more evidence may settle it."""
        return self.expected in (self.final.verdict, "inconclusive")

    @property
    def outcome(self) -> str:
        is_surprise = not (self.as_expected or self.with_more_seeds)
        return f"{self.verdict} (expected: {self.expected})" if is_surprise else self.verdict


def checked_claims(run: Run) -> list[CheckedClaim]:
    claims = [_in_words(judged, run) for judged in judge_claims(run)]
    if claims and (larger := load_more_seeds(run)):
        pairs = zip(claims, judge_claims(larger), strict=True)
        return [claim._replace(with_more_seeds=_in_words(judged, larger)) for claim, judged in pairs]
    return claims


def totals(claims: Iterable[CheckedClaim]) -> dict[str, Counter[str]]:
    """How many claims have each final verdict: under "" the main ones, and then each group set apart."""
    counts: dict[str, Counter[str]] = {}
    for claim in sorted(claims, key=lambda claim: bool(claim.set_apart)):
        counts.setdefault(claim.set_apart, Counter())[claim.final.verdict] += 1
    return counts


def totals_text(claims: list[CheckedClaim]) -> str:
    lines = []
    for group, counts in totals(claims).items():
        listed = ", ".join(f"{verdict} {counts[verdict]}" for verdict in get_args(Verdict))
        lines.append(wrapped(_one_line(f"{f'Set apart, {group}' if group else 'Verdicts'}: {listed}.")))
    return "\n".join(lines)


def verdicts_markdown(claims: list[CheckedClaim]) -> str:
    """The claims of one run."""
    seeds = [f"With {each.seeds:,} seeds" for each in _judgements(claims[0])]
    rows = [["Claim", "Test", *(seeds if seeds[1:] else ["Verdict, and the value with its 95% interval"])]]
    rows.append(["---"] * len(rows[0]))
    for claim in claims:
        says, quote, note, test = (
            markdown_safe(_one_line(text))
            for text in (claim.says, claim.quote, claim.note, f"{claim.test} {claim.final.basis}")
        )
        found = [
            f"**{each.outcome}**: {markdown_safe(_one_line(each.evidence))}" for each in _judgements(claim)
        ]
        rows.append([says + f' "{quote}"' * bool(quote) + f" *{note}*" * bool(note), test, *found])
    return markdown_rows(rows)


def verdicts_text(claims: list[CheckedClaim]) -> str:
    lines = []
    for claim in claims:
        lines.append(wrapped(_one_line(f"{claim.final.outcome.upper()}: {claim.says}"), "  "))
        details = {"Source": claim.quote and f'"{claim.quote}"', "Note": claim.note, "Test": claim.test}
        if claim.with_more_seeds:
            for each in _judgements(claim):
                details[f"With {each.seeds:,} seeds, {each.verdict}"] = each.evidence
        else:
            details["Found"] = claim.evidence
        details["Basis"] = claim.final.basis
        lines += [wrapped(_one_line(f"{name}: {text}"), " " * 6) for name, text in details.items() if text]
    return "\n".join(lines) + "\n"


def verdicts_by_run(claims: list[CheckedClaim], markdown: bool) -> str:
    runs: dict[str, list[CheckedClaim]] = {}
    for claim in claims:
        runs.setdefault(claim.run, []).append(claim)
    return "".join(
        f"## {markdown_safe(name)}\n\n{verdicts_markdown(own)}\n"
        if markdown
        else f"{printable(name)}\n{verdicts_text(own)}\n"
        for name, own in runs.items()
    )


def _in_words(judged: Judgement, run: Run) -> CheckedClaim:
    claim, cases = judged.claim, describe_cases(judged, run.config)
    return CheckedClaim(
        run=run.name,
        says=claim.says,
        verdict=judged.verdict,
        expected=claim.expect,
        test=describe_test(claim, run.config),
        evidence=judged.obstacle or "; ".join(cases),
        note=claim.note,
        quote=claim.quote,
        basis=describe_basis(judged, run),
        seeds=run.config.seeds,
        set_apart=claim.set_apart,
        cases=tuple(cases),
    )


def _judgements(claim: CheckedClaim) -> list[CheckedClaim]:
    return [claim, claim.with_more_seeds] if claim.with_more_seeds else [claim]


def _one_line(text: str) -> str:
    return " ".join(text.split())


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
    if sentences and judged.claim.measure in run.caveats:
        sentences.append(run.caveats[judged.claim.measure])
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
