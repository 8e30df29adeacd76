"""The shape of a config. Problems and learners are checked in full by the plan, one swept value at a time."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    ValidationError,
    model_validator,
)

from selearn.data.text import spreadsheet_safe
from selearn.errors import InputError, suggest
from selearn.experiment.config.claims import Claim, PlotOptions, Reported
from selearn.experiment.config.objects import NamedObject

MAJORITY = "majority"

Value = TypeVar("Value")
Swept: TypeAlias = Value | list[Value]
Rate = Annotated[float, Field(ge=0, le=1, strict=True)]
TrainSize = Annotated[int, Field(ge=1, strict=True)] | Annotated[float, Field(gt=0, le=1, strict=True)]

_SECTIONS: dict[str, type[BaseModel]] = {"claims": Claim, "reported": Reported, "plot": PlotOptions}
_ADVICE = {
    "noise": "Write shares, such as 0.3 for 30%, and a sweep as [0, 0.3].",
    "train_fraction": "Write a share, such as 0.25 for 25%.",
    "trusted_share": "Write a share, such as 0.1 for 10%.",
    "train_size": "Write numbers of rows, such as [50, 100], or shares of the training rows, such as 0.5.",
    "noise_kind": "Name a kind, such as flip, or a function of your own as file.py:name.",
    "transition": "For example: transition: {cat: {dog: 0.7, fox: 0.3}}",
    "seeds": "Write how many, such as 30.",
    "problem": "For example: problem: {kind: dnf, attributes: 10, conj: 20, lits: 5}",
    "learners": "For example: learners: {DT: {kind: tree}, SE: {kind: se_tree}}",
}


def _problems(value: Any) -> Any:
    """A function stands for the problem that it generates."""
    if isinstance(value, list):
        return list(map(_problems, value))
    return {"kind": value} if isinstance(value, NamedObject) else value


def _learner(value: Any) -> Any:
    """An object or a name stands for that estimator."""
    is_estimator = isinstance(value, NamedObject) or (isinstance(value, str) and {".", ":"} & set(value))
    return {"estimator": value} if is_estimator else value


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    title: str = Field(
        default="",
        description="The heading of the run's tables and report. It is the run's name unless given.",
    )
    description: str | None = Field(default=None, description="Text that is shown under the title.")
    question: str = Field(default="", description="What the study asks. The report opens with it.")
    paper: str = Field(
        default="",
        description="A citation of the work that the study reproduces. The report groups runs by paper.",
    )
    order: int | None = Field(
        default=None, description="The run's place in a report of several runs, the lowest first."
    )
    problem: Annotated[Swept[dict[str, Any]], BeforeValidator(_problems)] = Field(
        description="The source of the data, or a list of sources, each with an optional `label`."
    )
    train_fraction: Swept[Annotated[float, Field(gt=0, lt=1, strict=True)]] | None = Field(
        default=None,
        description="The share of the rows that train in a hold-out split. It is 0.25 on built-in generated"
        " problems.",
    )
    folds: Swept[Annotated[int, Field(ge=2, strict=True)]] | None = Field(
        default=None,
        description="The number of folds of stratified cross-validation. It is 5 on all but built-in "
        "generated problems.",
    )
    train_size: Swept[TrainSize | None] = Field(
        default=None,
        description="How many of a fold's training rows to use, or what share, for a learning curve.",
    )
    keep_groups: Swept[bool] = Field(
        default=True,
        description="Whether each group, and the copies of each row, stay on one side of the split.",
    )
    trusted_share: Swept[Annotated[float, Field(ge=0, lt=1, strict=True)]] | None = Field(
        default=None,
        description="The share of the training rows that stay clean. Only a learner or filter that is "
        "given `trusted` learns which they are.",
    )
    noise: Swept[Rate] = Field(
        default=0.0,
        description="The share of the eligible training rows, or of each column's cells, that noise hits.",
    )
    noise_kind: Swept[InstanceOf[str] | dict[str, Any]] = Field(
        default="random",
        description="The noise model: a built-in one by its name, or your own as `file.py:name`. With"
        " settings, it is `{kind: ..., params: {...}}`.",
    )
    class_noise: dict[str, Swept[Rate]] = Field(
        default={}, description="A noise level of their own for the rows of particular true classes."
    )
    transition: dict[Any, Any] | None = Field(
        default=None,
        description="For `noise_kind: transition`, each true class with the shares of the classes that it "
        "is mistaken for.",
    )
    noisy_test: Swept[bool] = Field(
        default=False,
        description="Whether noise in the features hits the test rows too. Test labels always stay true.",
    )
    seeds: Annotated[int, Field(ge=1, strict=True)] = Field(
        default=30, description="The number of random repetitions, which are numbered from 0."
    )
    learners: Annotated[
        dict[str, Annotated[dict[str, Any], BeforeValidator(_learner)]], Field(min_length=1)
    ] = Field(
        description="The learners by name. Each has a built-in `kind` or an `estimator`, and may have a "
        "`filter`."
    )
    settings: dict[str, Any] = Field(
        default={},
        description="Settings to share. Each goes to every built-in learner that has such a setting.",
    )
    compare: list[str] = Field(
        default=[],
        description="The names of the baseline and then of its challengers. It is all the learners unless "
        "given.",
    )
    metrics: Annotated[
        list[Any], BeforeValidator(lambda given: given if isinstance(given, list) else [given])
    ] = Field(default=[], description="What to measure besides `error` and `balanced_error`.")
    keep_predictions: bool = Field(
        default=False, description="Whether to save the prediction for each test row."
    )
    bias_variance: bool = Field(
        default=False, description="Whether to decompose the error into bias and variance."
    )
    claims: list[Claim] = Field(
        default=[], description="Statements about the results, which `selearn check` tests."
    )
    reported: list[Reported] = Field(
        default=[], description="A paper's accuracies, to be drawn beside the measured ones."
    )
    plot: PlotOptions = Field(default_factory=PlotOptions, description="Options for the figures.")
    assumptions: list[str] = Field(
        default=[], description="What the study assumes, to be listed in the report."
    )

    @property
    def majority(self) -> str:
        """The name of the learner that always guesses the commonest training class."""
        return next((name for name, own in self.learners.items() if own.get("kind") == MAJORITY), MAJORITY)

    @property
    def all_learners(self) -> dict[str, dict[str, Any]]:
        return self.learners | {self.majority: self.learners.get(self.majority, {"kind": MAJORITY})}

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.train_fraction is not None and self.folds is not None:
            raise InputError("train_fraction and folds: give only one, and set the other to null")
        if self.all_learners[self.majority].get("kind") != MAJORITY:
            raise InputError(
                "this name is kept for the majority guess. Choose another", key=f"learners.{MAJORITY}"
            )
        if "" in self.learners:
            raise InputError("every learner needs a name", key="learners")
        if len(set(map(spreadsheet_safe, self.learners))) < len(self.learners):
            raise InputError(
                "two names differ only by a leading ', and are one in a CSV file", key="learners"
            )
        self.compare = self.compare or list(self.learners)
        for name in self.compare:
            if name not in self.all_learners:
                raise InputError(
                    f"there is no learner {name!r}. {suggest(name, self.all_learners)}", key="compare"
                )
        if len(set(self.compare)) < len(self.compare):
            raise InputError("name each learner only once", key="compare")
        return self


def make_config(values: Mapping[str, Any]) -> Config:
    for key in values:
        if key not in Config.model_fields:
            raise InputError(f"a config has no such key. {suggest(key, Config.model_fields)}", key=key)
    given = {key: value for key, value in values.items() if value is not None}
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        fault = refusal(error, given)
        raise InputError(f"{fault.reason} {_advice(error)}".strip(), fault.key) from None


def _advice(error: ValidationError) -> str:
    section = "".join(map(str, error.errors()[0]["loc"][:1]))
    for fault in error.errors():
        if fault["type"] == "extra_forbidden" and fault["loc"][0] == section:
            return suggest(fault["loc"][-1], _SECTIONS[section].model_fields)
    return _ADVICE.get(section, "")


def refusal(error: ValidationError, values: Any) -> InputError:
    """One sentence on the most specific fault, with its dotted key."""
    # A value that may be swept fails twice, as one value and as a list, and only one failure is telling.
    faults = [fault for fault in error.errors() if fault["loc"][:1] == error.errors()[0]["loc"][:1]]
    fault = max(faults, key=lambda fault: (fault["type"] == "extra_forbidden", len(fault["loc"])))
    keys = []
    for part in fault["loc"]:  # pydantic mixes the names of types in with the keys
        if isinstance(values, dict) and part in values:
            keys.append(f".{part}")
            values = values[part]
        elif isinstance(values, list) and isinstance(part, int):
            keys.append(f"[{part}]")
            values = values[part]
    reason, cause = fault["msg"].removeprefix("Value error, "), fault.get("ctx", {}).get("error")
    if fault["type"] == "missing":
        keys.append(f".{fault['loc'][-1]}")
        reason = "this key is required"
    elif fault["type"] == "extra_forbidden":
        reason = "there is no such key"
    elif isinstance(cause, InputError) and cause.key:
        keys.append(f".{cause.key}")
        reason = cause.reason
    elif reason.startswith("Input should"):
        reason = f"got {fault['input']!r:.80}, but it {reason.removeprefix('Input ')}"
    sentence = reason if reason.endswith((".", "?")) else f"{reason}."
    return InputError(sentence, key="".join(keys).removeprefix(".") or None)
