"""The parts of a config that say how to read its results: claims, reported values and plot options.

Names of axes and learners that the run lacks get a note and no error, because `--set` may remove either.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, model_validator

from selearn.errors import InputError, suggest
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import BUILT_IN, IMPROVEMENT, PER_CLASS

Verdict = Literal["holds", "fails", "negligible", "inconclusive"]
RYMON_MEASURES = ("error_reduction", "std_reduction", "size_ratio", "balanced_error_reduction")
MODEL_MEASURES = ("size", "nodes", "bias", "variance")
OF_TRAINING_ROWS = ("label_error", "filter_precision", "filter_recall", "filter_ap", "filter_auc")
SHARES = (  # the measures that lie between 0 and 1, or for the variance between -1 and 1
    *("error", "balanced_error", "macro_f1", "auc", "calibration_error", "bias", "variance"),
    *OF_TRAINING_ROWS,
    *PER_CLASS,
)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


# Axis names, or `learner`, each with the values to keep.
Selection = dict[str, Annotated[list[Any], BeforeValidator(_listed), Field(min_length=1)]]
Names = Annotated[list[str], BeforeValidator(_listed)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)


class Claim(_Section):
    """A sentence, and the quantity whose interval must lie `above` or `below` a bound for it to hold."""

    says: str = Field(description="The claim, as a whole sentence.")
    quote: str = Field(default="", description="The source's own words.")
    note: str = Field(default="", description="A remark on how you read the source.")
    set_apart: str = Field(
        default="", description="The name of a group of claims that totals count apart from the others."
    )
    measure: str = Field(
        description="The quantity, such as a metric, its `_std` or its `_improvement` over the baseline."
    )
    where: Selection = Field(
        default={},
        description="A value or a list for any axis, and for `learner`. An axis that is left out counts "
        "with all its values.",
    )
    for_each: Names = Field(
        default=[],
        description="Axes, or `learner`. The claim must hold for each combination of their values.",
    )
    for_some: Names = Field(
        default=[],
        description="Axes, or `learner`. The claim must hold for at least one combination of their values.",
    )
    take: Literal["mean", "std", "share_positive"] = Field(
        default="mean", description="What to compute over the selected points."
    )
    minus: Selection | None = Field(
        default=None, description="Subtract the same quantity with these entries of `where` replaced."
    )
    divided_by: Selection | None = Field(
        default=None, description="Divide by the same quantity with these entries of `where` replaced."
    )
    above: FiniteFloat | None = Field(
        default=None,
        description="The lower bound. Errors are shares, while `accuracy` and the reductions are in percent.",
    )
    below: FiniteFloat | None = Field(default=None, description="The upper bound, in the same unit.")
    negligible: Annotated[FiniteFloat, Field(ge=0)] | None = Field(
        default=None,
        description="The largest distance from a bound that does not matter. It is one point for a "
        "difference from zero.",
    )
    about: Literal["new_rows", "these_rows"] | None = Field(
        default=None,
        description="Whether the verdict is about new rows, or only about the rows of this table.",
    )
    test: Literal["wilcoxon", "bayesian", "friedman"] | None = Field(
        default=None, description="The test for a claim across data sets."
    )
    expect: Verdict = Field(default="holds", description="The verdict that `selearn check` should find.")

    @property
    def split_by(self) -> list[str]:
        return self.for_each or self.for_some

    @property
    def compares(self) -> bool:
        """Whether its measure is of challengers against the baseline."""
        return self.measure in RYMON_MEASURES or self.measure.endswith(IMPROVEMENT)

    @property
    def other(self) -> Selection | None:
        return self.minus or self.divided_by

    @property
    def is_comparison(self) -> bool:
        """Whether it sets one learner, or one point, against another."""
        return self.compares or bool(self.other)

    @property
    def bounds(self) -> list[float]:
        return [bound for bound in (self.above, self.below) if bound is not None]

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if self.test == "friedman" and (self.bounds or self.is_comparison):
            raise ValueError(
                "`test: friedman` asks whether the learners differ in a measure such as error, "
                "so it takes no bounds, `minus`, `divided_by` or measure against the baseline"
            )
        if self.test != "friedman" and not self.bounds:
            raise ValueError("a claim needs `above`, `below` or both")
        if self.test == "bayesian" and len(self.bounds) > 1:
            raise ValueError("`test: bayesian` takes one bound. Give the margin around it as `negligible`")
        if self.test and self.about:
            raise ValueError("a claim with a `test` is about new data sets, so it takes no `about`")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("`above` should be less than `below`")
        if self.minus is not None and self.divided_by is not None:
            raise ValueError("a claim takes `minus` or `divided_by`, not both")
        if self.minus == {} or self.divided_by == {}:
            raise ValueError("`minus` or `divided_by` should name what differs, such as {noise: 0}")
        if self.for_each and self.for_some:
            raise ValueError("a claim takes `for_each` or `for_some`, not both")
        if len(set(self.split_by)) < len(self.split_by):
            raise ValueError("`for_each` or `for_some` names an axis twice")
        return self


def check_measures(claims: Sequence[Claim], metrics: Sequence[MetricColumn]) -> None:
    """Refuse a claim about something that a run with these metrics does not measure."""
    measures = [metric.name + suffix for suffix in ("", "_std", IMPROVEMENT) for metric in metrics]
    measures += ["accuracy", *MODEL_MEASURES, *RYMON_MEASURES]
    for at, claim in enumerate(claims):
        if claim.measure not in measures:
            metric = claim.measure.removesuffix("_std").removesuffix(IMPROVEMENT)
            advice = f"Add {metric} to `metrics`." if metric in BUILT_IN else suggest(claim.measure, measures)
            raise InputError(
                f"this run does not measure {claim.measure!r}. {advice}", key=f"claims[{at}].measure"
            )
        if advice := _unit_slip(claim):
            raise InputError(advice, key=f"claims[{at}]")
        if not (claim.compares or claim.test == "friedman") and "learner" not in [
            *claim.where,
            *claim.split_by,
        ]:
            raise InputError(
                f"say whose {claim.measure} is meant, as in `where: {{learner: NAME}}`.", key=f"claims[{at}]"
            )


def _unit_slip(claim: Claim) -> str:
    """A bound in the wrong unit would hold, or fail, whatever the results."""
    if claim.divided_by:
        return ""
    metric = claim.measure.removesuffix("_std").removesuffix(IMPROVEMENT)
    largest = max(map(abs, [0, *claim.bounds, claim.negligible or 0]))
    if (metric in SHARES or claim.take == "share_positive") and largest > 1:
        return f"this quantity is a share, so {largest:g} is out of its range. For 10%, write 0.1."
    if (claim.measure, claim.take, claim.minus) == ("accuracy", "mean", None) and 0 < largest <= 1:
        return f"accuracy is in percent, so {largest:g} would mean {largest:g}%. For 90%, write 90."
    return ""


class Reported(_Section):
    """An accuracy in percent that a paper gives, drawn beside the measured one."""

    learner: str = Field(description="The name of the learner.")
    accuracy: Annotated[float, Field(ge=0, le=100)] = Field(description="The paper's accuracy, in percent.")
    where: Selection = Field(default={}, description="The values of the axes at which the paper measured it.")


class PlotOptions(_Section):
    x: str | None = Field(
        default=None,
        description="The axis along x. Unless given, it is `noise`, or else the numeric axis with most "
        "values.",
    )
    y: Literal["error", "accuracy"] = Field(default="error", description="What the main figure shows.")
    against: Literal["nodes", "size"] | None = Field(
        default=None, description="Adds a figure with the nodes explored, or the rules kept, along x."
    )
    labels: dict[str, str] = Field(
        default={}, description="Names to show for axes in figures, tables and claims."
    )
    note: str = Field(default="", description="A remark that ends the caption of Rymon's panels.")
