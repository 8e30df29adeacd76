"""Each learner's settings, declared once for configs, the command line and the estimators."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, dataclass_transform, get_args

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from selearn.data.table import Table
from selearn.errors import InputError
from selearn.learners.positive_class import positive_class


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


def setting(default: Any, meaning: str, *, is_list: bool = False, **options: Any) -> Any:
    """A field with its meaning, from which the reference and the estimators' docstrings are written.

    is_list: one value may be a list, which a config then does not take for values to sweep.
    """
    return field(default=default, metadata={"doc": meaning, "is_list": is_list}, **options)


@settings
class Settings:
    """The estimators inherit the methods too, so those are private."""

    __pydantic_config__ = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    _takes_weights: ClassVar[bool] = False  # whether the learner uses the weights of a table's rows

    def _check_together(self) -> None:
        """Refuse settings that are each valid but do not go together."""

    def _settled(self, table: Table) -> Self:
        """With any default that depends on the rows filled in, before weights change what those are."""
        return self

    def _models_noise(self, table: Table) -> bool:
        return False

    def _weight_of_labels(self, table: Table) -> str | Mapping[Any, float] | None:
        """The class weights to put on the rows, by their recorded labels, before the learner sees them."""
        return None


@settings
class MajoritySettings(Settings):
    _takes_weights = True


@settings
class ColumnSettings(Settings):
    # Read by whoever encodes the table, and not by the learner.
    categorical_features: Literal["all"] | list[StrictStr | StrictInt] | None = setting(
        None, '"all", or the names or positions of numeric columns to treat as categories.', is_list=True
    )


@settings
class WeightSettings(ColumnSettings):
    _takes_weights = True
    class_weight: Literal["balanced"] | dict[Any, Weight] | None = setting(
        None, '"balanced", or {class: weight}: a factor for the weight of each class\'s rows.'
    )

    def _weight_of_labels(self, table: Table) -> str | Mapping[Any, float] | None:
        # With label noise, class weights are for the true classes, which only the learner knows.
        return None if self._models_noise(table) else self.class_weight


@settings
class J48Settings(WeightSettings):
    confidence_factor: Annotated[Share, Field(le=0.5)] = setting(
        0.25, "The confidence of the error estimate, at most 0.5. A smaller one prunes more."
    )
    min_samples_leaf: Positive = setting(
        2, "A split needs two branches with at least this many rows, or this much weight."
    )
    pruning: bool = setting(
        True, "Whether to prune. If not, every subtree that lowers the training error is kept."
    )
    subtree_raising: bool = setting(
        True, "Whether pruning may replace a node by the subtree of its largest branch."
    )


@settings
class GrowthSettings(WeightSettings):
    criterion: Criterion = setting("gain", 'What ranks splits: "gain", "gain_ratio", "gini" or "chi_square".')
    max_depth: Count | None = setting(None, "A node at this depth is a leaf.")
    entropy_cutoff: Amount = setting(0.0, "A node with at most this entropy, in bits, is a leaf.")
    min_samples_split: SplitSize = setting(2, "A node with fewer rows is a leaf.")
    min_samples_leaf: Positive = setting(1, "The fewest rows in a leaf.")
    category_split: CategorySplit = setting(
        "multiway", '"multiway" gives each category a branch, and "binary" splits on a set of them.'
    )
    sampling: Literal["grouped", "plain"] = setting(
        "grouped",
        '"grouped" draws or holds out a group, or the copies of a row, as one. "plain" takes single rows.',
    )
    random_state: Count | None = setting(None, "The seed for drawing rows and columns.")


@settings
class TreeSettings(GrowthSettings):
    min_weight_fraction_leaf: Annotated[Amount, Field(le=0.5)] = setting(
        0.0, "The least share of all weight in a leaf."
    )
    significance: Annotated[Share, Field(le=0.5)] | None = setting(
        None, "Prune the splits that fail a one-sided binomial test at this level."
    )
    n_prune: Count | None = setting(
        None, "Up to this many times, collapse the lowest-gain node whose children are leaves."
    )
    prune_threshold: Amount | None = setting(
        None, "Collapse such nodes only while their gain, in bits, is below this."
    )
    validation_fraction: Share | None = setting(
        None, "Hold out this share of the rows for reduced-error pruning."
    )
    ccp_alpha: Amount = setting(0.0, "The cost of a leaf in cost-complexity pruning, as in scikit-learn.")


@settings
class SETreeSettings(ColumnSettings):
    criterion: Criterion = setting("gain", "What ranks splits, in the primary tree and within each View.")
    policy: Policy | Callable[..., float] = setting(
        "auto",
        'The order of exploration: "beam", "cardinality", "entropy", or a function that scores a node, '
        'higher first. "auto" lists the complete SE-tree if the budget allows. "boosting", "bagging" and '
        '"sampling" are parts of the self-tuning learner, and find weighted rules.',
    )
    beam_width: Positive = setting(8, "The nodes that a beam takes from each depth in turn.")
    max_nodes: Count | None = setting(
        1_000_000, "The budget of nodes beyond the primary tree. None lifts it."
    )
    max_length: Positive | None = setting(None, "The most conditions in a rule.")
    min_support: Count | None = setting(None, "The fewest training rows that a rule matches.")
    time_limit: Amount | None = setting(
        None, "The most seconds to search. The model then depends on the speed of the machine."
    )
    max_thresholds: Count = setting(
        16, "Thresholds at quantiles of each numeric column, beside the primary tree's."
    )
    significance: Annotated[Share, Field(le=0.5)] | None = setting(
        None, "Keep the rules, pure or not, that pass a binomial test at this level."
    )
    resolution: Resolution | Callable[..., Any] = setting(
        "auto",
        'How the matching rules decide: "vote", "support", "confidence", "most_general", "most_specific",'
        ' "fitted", or a function from them to a class. "auto" is "vote", or "fitted" for weighted rules.',
    )
    attribute_weights: dict[str, Weight] | None = setting(
        None, "{column: dependability}, which multiplies the vote of each rule that tests the column."
    )
    knowledge: str | list[str] | None = setting(
        None,
        'Rules taken as true, such as "outlook in {sunny, fog} and 75 < humidity <= 90 -> no".',
        is_list=True,
    )
    primary_tree: TreeSettings | J48Settings | None = setting(
        None, "The decision tree to build around, such as {kind: tree, max_depth: 3}."
    )
    random_state: Count | None = setting(
        None, "The seed for the weighted policies, and for a primary tree that holds out rows."
    )

    def _check_together(self) -> None:
        weighted = is_weighted(self.policy)
        if self.significance is not None and self.policy != "auto":
            raise InputError("it has a search of its own, so leave `policy` at 'auto'.", key="significance")
        if self.knowledge and (self.significance is not None or weighted or self.resolution == "fitted"):
            name = "policy" if weighted else "resolution" if self.significance is None else "significance"
            raise InputError(
                f"with {getattr(self, name)!r}, the model could contradict `knowledge`. Unset one.", key=name
            )
        if weighted and self.primary_tree is not None:
            raise InputError(
                f"the policy {self.policy!r} has no use for one. Unset one of the two.", key="primary_tree"
            )


def is_weighted(policy: object) -> bool:
    return policy in _WEIGHTED


@settings
class SETreeCVSettings(WeightSettings):
    max_rules: Positive | None = setting(None, "Make a scorecard of at most this many rules.")
    max_conditions: Positive | None = setting(
        None, "Make a scorecard of at most this many conditions in all."
    )
    positive: StrictStr | StrictInt | StrictBool | StrictFloat | None = setting(
        None, "Of two classes, the one that points and thresholds are for. By default, that with fewer rows."
    )
    min_support: CountOrShare | None = setting(
        None, "The least number, or share, of training rows that a scorecard's new rule matches."
    )
    start_rules: list[str] | None = setting(
        None, "Rules as text, which the scorecard keeps. Their points are fitted again.", is_list=True
    )
    label_noise: Literal["auto"] | Annotated[Amount, Field(lt=1)] | list[list[Number]] | None = setting(
        None,
        'Predict the true class, through wrong labels. "auto" estimates the noise. A known share of wrong'
        " labels, or a known matrix[true class, recorded class], may be given instead.",
    )
    monotonic_cst: dict[StrictStr | StrictInt, Direction] | list[Direction] | None = setting(
        None,
        "{column: 1 or -1}: the second of two classes only grows likelier, or less likely, with the column.",
        is_list=True,
    )
    n_jobs: int | None = setting(
        None, "Threads for fitting, or -1 for all cores. The model is the same for any number."
    )
    random_state: Count | None = setting(
        None, "The seed. None is a fixed one, and a scorecard does not depend on it."
    )

    def _check_together(self) -> None:
        if self.n_jobs == 0:
            raise InputError(
                "got 0, but it should be a number of threads, or -1 for all cores.", key="n_jobs"
            )

    def _settled(self, table: Table) -> Self:
        positive = positive_class(table, self.positive)
        return self if positive is None else replace(self, positive=table.schema.classes[positive])

    def _models_noise(self, table: Table) -> bool:
        """Marking rows as trusted asks for that too."""
        return self.label_noise is not None or table.trusted is not None


@settings
class EnsembleSettings(GrowthSettings):
    n_estimators: Annotated[Positive, Field(le=100_000)] = setting(10, "The number of members.")
    max_samples: CountOrShare | None = setting(
        None, "The rows in each bag, as a count or a share. By default, as many as there are."
    )
    category_split: CategorySplit = setting(
        "binary", '"binary" splits on a set of categories, and "multiway" gives each a branch.'
    )
    missing_values: Literal["join", "branch"] = setting(
        "join", 'Missing numbers "join" the better side of a threshold, or get a "branch" of their own.'
    )
    voting: Literal["soft", "hard"] = setting(
        "soft", '"soft" is the mean of the members\' class shares, and "hard" is their majority vote.'
    )
    oob_score: bool = setting(False, "Whether to measure the out-of-bag error.")
    n_jobs: int | None = setting(
        None, "Threads for fitting, or -1 for all cores. The model is the same for any number."
    )


@settings
class BaggingSettings(EnsembleSettings):
    base: TreeSettings | J48Settings | SETreeSettings | None = setting(
        None, "The learner of each member, such as {kind: se_tree, max_length: 3}. By default, a tree."
    )


@settings
class ForestSettings(EnsembleSettings):
    n_estimators: Annotated[Positive, Field(le=100_000)] = setting(100, "The number of trees.")
    min_samples_split: Literal["auto"] | SplitSize = setting(  # type: ignore[assignment]
        "auto",
        'A node with fewer rows is a leaf. "auto" chooses 2, 8, 16 or 32 by the out-of-bag votes of the '
        "first few trees.",
    )
    max_features: Literal["sqrt", "log2"] | CountOrShare | None = setting(
        "sqrt", 'The columns to draw: "sqrt", "log2", a count, a share, or None for all.'
    )
    features_per: Literal["split", "tree"] = setting(
        "split", 'Draw the columns for each "split", or once for each "tree".'
    )
