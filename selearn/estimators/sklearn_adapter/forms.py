"""Which form of the rows an estimator gets: an array of numbers, or one of several kinds of data frame."""

from collections.abc import Iterator
from typing import Any, Literal

from sklearn.utils import get_tags

from selearn.estimators.sklearn_adapter.members import (
    class_names,
    grids_of,
    is_member,
    is_search,
    libraries_of,
    members,
    settings_of,
    steps_of,
)

Form = Literal[
    "numbers", "numbers with NaN", "original", "selearn", "categories", "255 categories", "catboost"
]

# These hand their rows on as they get them.
_WRAPPERS = {
    *("CalibratedClassifierCV", "CleanLearning", "FixedThresholdClassifier", "TunedThresholdClassifierCV"),
    *("OneVsRestClassifier", "StackingClassifier", "VotingClassifier"),
}
# These pick columns by name, or encode categories themselves.
_COLUMN_AWARE = {"ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}


def form_for(estimator: Any) -> Form:
    """The richest form that every estimator which may get the rows can take."""
    forms = set(_forms(estimator))
    if len(forms) == 1:
        return forms.pop()
    if "original" in forms:
        return "original"
    return "numbers" if "numbers" in forms or not forms else "numbers with NaN"


def _forms(member: Any) -> Iterator[Form]:
    if getattr(member, "takes_frame", False):
        yield "original"
    elif steps := [step for _, step in steps_of(member)]:
        yield from _pipeline_forms(steps)
    elif is_search(member):
        yield from _forms(member.estimator)
        for candidate in members(grids_of(member)):  # the grid may put it in any step's place
            yield "numbers with NaN" if _takes_nan(candidate) else "numbers"
    elif class_names(member) & _WRAPPERS and not getattr(member, "passthrough", False):
        settings = settings_of(member)
        inner = [each for _, each in settings.get("estimators", ())] or [
            settings.get("estimator", settings.get("clf"))
        ]
        for each in filter(is_member, inner):
            yield from _forms(each)
    else:
        yield _own_form(member)


def _pipeline_forms(steps: list[Any]) -> Iterator[Form]:
    first = steps[0]
    if len(steps) == 1 or steps_of(first):
        forms = list(_forms(first))
        if len(steps) == 1 or "original" in forms:
            yield from forms
            return
    is_custom = type(first).__module__.partition(".")[0] not in ("sklearn", "imblearn")
    is_aware = any(class_names(each) & _COLUMN_AWARE for each in members(steps[:-1]))
    if is_custom or is_aware or "FunctionTransformer" in class_names(first):
        yield "original"
        return
    for step in members(steps):
        if type(step).__name__.endswith("Imputer"):
            break
        if not (steps_of(step) or _takes_nan(step)):
            yield "numbers"
            return
    yield "numbers with NaN"


def _own_form(member: Any) -> Form:
    libraries = libraries_of(member)
    if "selearn" in libraries:
        return "selearn"
    if "catboost" in libraries:
        return "catboost"
    if "lightgbm" in libraries:
        return "categories"
    if "xgboost" in libraries and member.booster != "gblinear" and member.tree_method != "exact":
        return "categories"
    if "HistGradientBoostingClassifier" in class_names(member) and member.max_bins == 255:
        by_type = isinstance(member.categorical_features, str)
        return "255 categories" if by_type else "numbers with NaN"
    return "numbers with NaN" if _takes_nan(member) else "numbers"


def _takes_nan(member: Any) -> bool:
    try:
        return get_tags(member).input_tags.allow_nan
    except AttributeError:  # a plain class has no tags
        return False
