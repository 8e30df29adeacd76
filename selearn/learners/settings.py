"""Each learner's settings, declared once for configs, the command line and the estimators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, TypeVar, dataclass_transform, get_args

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number, not true or false")
    return value


_number = BeforeValidator(_no_bool)
Number = Annotated[float, _number]
Count = Annotated[int, Field(ge=0, lt=2**62), _number]
Positive = Annotated[int, Field(ge=1, lt=2**31), _number]
SplitSize = Annotated[Positive, Field(ge=2)]
Amount = Annotated[float, Field(ge=0), _number]
Weight = Annotated[Amount, Field(allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, lt=1), _number]
# As in scikit-learn, the type decides: 1 is one row or column, and 1.0 is all of them.
CountOrShare = Annotated[int, Field(strict=True, ge=1)] | Annotated[float, Field(strict=True, gt=0, le=1)]
_scikit_learn_names = BeforeValidator(lambda name: "gain" if name in ("entropy", "log_loss") else name)
Criterion = Annotated[Literal["gain", "gain_ratio", "gini", "chi_square"], _scikit_learn_names]
CategorySplit = Literal["binary", "multiway"]
Direction = Literal[-1, 0, 1]
WeightedPolicy = Literal["boosting", "bagging", "sampling"]  # their rules need not be pure
Policy = Literal["auto", "beam", "cardinality", "entropy", WeightedPolicy]
Resolution = Literal["auto", "vote", "support", "confidence", "most_general", "most_specific", "fitted"]
_WEIGHTED = get_args(WeightedPolicy)

Declared = TypeVar("Declared")


@dataclass_transform(kw_only_default=True, eq_default=False)
def settings(declared: type[Declared]) -> type[Declared]:
    """The estimators inherit these fields, and keep scikit-learn's own repr and equality."""
    return dataclass(kw_only=True, repr=False, eq=False)(declared)


@settings
class Settings:
    __pydantic_config__ = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    _takes_weights: ClassVar[bool] = False  # whether the learner uses the weights of a table's rows

    def _conflict(self) -> str | None:
        """Why settings that are each valid do not go together, starting with the name of one."""
        return None


@settings
class MajoritySettings(Settings):
    _takes_weights = True


@settings
class ColumnSettings(Settings):
    # Read by whoever encodes the table: names or positions of numeric columns to treat as categories.
    categorical_features: Literal["all"] | list[StrictStr | StrictInt] | None = None


@settings
class WeightSettings(ColumnSettings):
    _takes_weights = True
    class_weight: Literal["balanced"] | dict[Any, Weight] | None = None


@settings
class J48Settings(WeightSettings):
    confidence_factor: Annotated[Share, Field(le=0.5)] = 0.25
    min_samples_leaf: Positive = 2
    pruning: bool = True
    subtree_raising: bool = True


@settings
class GrowthSettings(WeightSettings):
    criterion: Criterion = "gain"
    max_depth: Count | None = None
    entropy_cutoff: Amount = 0.0
    min_samples_split: SplitSize = 2
    min_samples_leaf: Positive = 1
    category_split: CategorySplit = "multiway"
    # Whether bags and validation rows keep groups and copies together, or are drawn by position alone.
    sampling: Literal["grouped", "plain"] = "grouped"
    random_state: Count | None = None


@settings
class TreeSettings(GrowthSettings):
    min_weight_fraction_leaf: Annotated[Amount, Field(le=0.5)] = 0.0
    significance: Annotated[Share, Field(le=0.5)] | None = None
    n_prune: Count | None = None
    prune_threshold: Amount | None = None
    validation_fraction: Share | None = None
    ccp_alpha: Amount = 0.0


@settings
class SETreeSettings(ColumnSettings):
    criterion: Criterion = "gain"
    policy: Policy | Callable[..., float] = "auto"
    beam_width: Positive = 8
    max_nodes: Count | None = 1_000_000
    max_length: Positive | None = None
    min_support: Count | None = None
    time_limit: Amount | None = None
    max_thresholds: Count = 16
    significance: Annotated[Share, Field(le=0.5)] | None = None
    resolution: Resolution | Callable[..., Any] = "auto"
    attribute_weights: dict[str, Weight] | None = None
    knowledge: str | list[str] | None = None
    # In a config, a tree learner of its own, such as {kind: tree, max_depth: 3}.
    primary_tree: TreeSettings | J48Settings | None = None
    random_state: Count | None = None

    def _conflict(self) -> str | None:
        weighted = is_weighted(self.policy)
        if self.significance is not None and self.policy != "auto":
            return "significance: it has a search of its own, so leave `policy` at 'auto'."
        if self.knowledge and (self.significance is not None or weighted or self.resolution == "fitted"):
            name = "policy" if weighted else "resolution" if self.significance is None else "significance"
            return f"{name}: with {getattr(self, name)!r}, the model could contradict `knowledge`. Unset one."
        if weighted and self.primary_tree is not None:
            return f"primary_tree: the policy {self.policy!r} has no use for one. Unset one of the two."
        return None


def is_weighted(policy: object) -> bool:
    return policy in _WEIGHTED


@settings
class SETreeCVSettings(WeightSettings):
    max_rules: Positive | None = None
    max_conditions: Positive | None = None
    positive: StrictStr | StrictInt | StrictBool | StrictFloat | None = None
    min_support: CountOrShare | None = None
    start_rules: list[str] | None = None
    label_noise: Literal["auto"] | Annotated[Amount, Field(lt=1)] | list[list[Number]] | None = None
    monotonic_cst: dict[StrictStr | StrictInt, Direction] | list[Direction] | None = None
    n_jobs: int | None = None
    random_state: Count | None = None

    def _conflict(self) -> str | None:
        if self.n_jobs == 0:
            return "n_jobs: got 0, but it should be a number of threads, or -1 for all cores."
        return None


@settings
class EnsembleSettings(GrowthSettings):
    n_estimators: Annotated[Positive, Field(le=100_000)] = 10
    max_samples: CountOrShare | None = None
    category_split: CategorySplit = "binary"
    missing_values: Literal["join", "branch"] = "join"
    voting: Literal["soft", "hard"] = "soft"
    oob_score: bool = False
    n_jobs: int | None = None


@settings
class BaggingSettings(EnsembleSettings):
    # In a config, a learner of its own, such as {kind: se_tree, max_length: 3}.
    base: TreeSettings | J48Settings | SETreeSettings | None = None


@settings
class ForestSettings(EnsembleSettings):
    n_estimators: Annotated[Positive, Field(le=100_000)] = 100
    min_samples_split: Literal["auto"] | SplitSize = "auto"  # type: ignore[assignment]
    max_features: Literal["sqrt", "log2"] | CountOrShare | None = "sqrt"
    features_per: Literal["split", "tree"] = "split"
