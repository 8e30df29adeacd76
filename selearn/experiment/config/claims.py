"""The parts of a config that say how to read its results: claims, reported values and plot options.

Names of axes and learners that the run lacks get a note and no error, because `--set` may remove either.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, model_validator

Verdict = Literal["holds", "fails", "inconclusive"]
LearnerMeasure = Literal["error", "accuracy", "error_std", "size", "nodes", "bias", "variance"]
PairMeasure = Literal["error_reduction", "std_reduction", "size_ratio"]
PAIR_MEASURES = ("error_reduction", "std_reduction", "size_ratio")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


# Axis names, or `learner`, each with the values to keep.
Selection = dict[str, Annotated[list[Any], BeforeValidator(_listed), Field(min_length=1)]]
Names = Annotated[list[str], BeforeValidator(_listed)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)


class Claim(_Section):
    """A sentence, and the quantity whose interval must lie `above` or `below` a bound for it to hold."""

    says: str
    note: str = ""
    measure: Literal[LearnerMeasure, PairMeasure]
    where: Selection = {}
    for_each: Names = []
    for_some: Names = []
    take: Literal["mean", "std", "share_positive"] = "mean"
    minus: Selection | None = None
    divided_by: Selection | None = None
    above: FiniteFloat | None = None
    below: FiniteFloat | None = None
    expect: Verdict = "holds"

    @property
    def split_by(self) -> list[str]:
        return self.for_each or self.for_some

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("a claim needs `above`, `below` or both")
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
        if self.measure not in PAIR_MEASURES and "learner" not in [*self.where, *self.split_by]:
            raise ValueError(f"say whose {self.measure} is meant, as in `where: {{learner: NAME}}`")
        return self


class Reported(_Section):
    """An accuracy in percent that a paper gives, drawn beside the measured one."""

    learner: str
    accuracy: Annotated[float, Field(ge=0, le=100)]
    where: Selection = {}


class PlotOptions(_Section):
    x: str | None = None  # an axis; by default noise, or else the numeric axis with most values
    y: Literal["error", "accuracy"] = "error"
    against: Literal["nodes", "size"] | None = None  # adds a figure with this measure in place of `x`
    labels: dict[str, str] = {}
