"""Looking inside an estimator that holds others, and getting the rows' weights and groups to those."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline

from selearn.data.groups import stratified_folds
from selearn.stages.given import takes_keyword

_GRIDS = ("param_grid", "param_distributions", "search_spaces")


def members(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """Every estimator and splitter in a value, each before those that it holds."""
    seen = set() if seen is None else seen
    if isinstance(value, Mapping | list | tuple):
        inner = value.values() if isinstance(value, Mapping) else value
    elif is_member(value) and id(value) not in seen:
        seen.add(id(value))
        yield value
        inner = settings_of(value).values()
    else:
        return
    for each in inner:
        yield from members(each, seen)


def is_member(value: Any) -> bool:
    return not isinstance(value, type) and any(hasattr(value, name) for name in ("fit", "get_n_splits"))


def settings_of(member: Any) -> dict[str, Any]:
    """An estimator's own parameters, or a plain object's attributes."""
    if hasattr(member, "get_params"):
        return member.get_params(deep=False)
    return dict(getattr(member, "__dict__", {}))


def change(member: Any, settings: Mapping[str, Any]) -> None:
    if settings and hasattr(member, "set_params"):
        member.set_params(**settings)
        return
    for name, value in settings.items():
        setattr(member, name, value)


def libraries_of(member: Any) -> set[str]:
    """The packages that its class and that class's ancestors come from. Nothing need be imported to ask."""
    return {ancestor.__module__.partition(".")[0] for ancestor in type(member).__mro__}


def class_names(member: Any) -> set[str]:
    return {ancestor.__name__ for ancestor in type(member).__mro__}


def steps_of(member: Any) -> list[tuple[str, Any]]:
    """A pipeline's steps that do something. Any other estimator has none."""
    return (
        [(name, step) for name, step in member.steps if is_member(step)]
        if isinstance(member, Pipeline)
        else []
    )


def grids_of(member: Any) -> list[dict[str, Any]]:
    """A search's values for each parameter. Any other estimator has none."""
    found = [getattr(member, name, None) for name in _GRIDS]
    grids = [grid for some in found for grid in (some if isinstance(some, list) else [some])]
    return [grid for grid in grids if isinstance(grid, dict)]


def is_search(member: Any) -> bool:
    return hasattr(member, "estimator") and any(hasattr(member, name) for name in _GRIDS)


def final_estimator(member: Any) -> Any:
    """What makes the predictions of a pipeline or a search: after a fit, the best one that was found."""
    if steps := steps_of(member):
        return final_estimator(steps[-1][1])
    if is_search(member):
        return final_estimator(getattr(member, "best_estimator_", member.estimator))
    return member


def fit_keywords(member: Any, name: str, is_given: bool = False) -> list[str]:
    """The keywords of `fit` that carry `name` to the final estimator, and to the steps that take it too.

    What `is_given` by a config may also go into the `**keywords` of a final estimator.
    """
    if steps := steps_of(member):
        last = steps[-1][1]
        if any(hasattr(step, "fit_resample") for _, step in steps) or not fit_keywords(last, name, is_given):
            return []  # after a sampler, the values would no longer match the rows
        return [
            f"{label}__{keyword}"
            for label, step in steps
            for keyword in fit_keywords(step, name, is_given and step is last)
        ]
    if is_search(member):  # which keeps plain `groups` for its splitter
        return [keyword for keyword in fit_keywords(member.estimator, name, is_given) if keyword != "groups"]
    if class_names(member) & {"VotingClassifier", "StackingClassifier"}:
        voters = [each for _, each in member.estimators if is_member(each)]
        can_pass = name == "sample_weight" and all(fit_keywords(each, name) == [name] for each in voters)
        return [name] if can_pass else []
    # scikit-learn's own take `**keywords` only for metadata routing, which is off.
    if is_given and not str(getattr(member.fit, "__module__", "")).startswith("sklearn."):
        return [name] if takes_keyword(member.fit, name) else []
    return [name] if name in inspect.signature(member.fit).parameters else []


def split_by_groups(member: Any, labels: np.ndarray, groups: np.ndarray, seed: int) -> None:
    """Keep each group on one side of the splits of a search, or of any other estimator that has a `cv`.

    Splits inside such splits stay as they are, since their rows are not known here.
    """
    if steps := steps_of(member):
        if not any(hasattr(step, "fit_resample") for _, step in steps):
            for _, step in steps:
                split_by_groups(step, labels, groups, seed)
        return
    # Elsewhere, `cv` may take nothing but a number.
    takes_splits = is_search(member) or type(member).__module__.startswith("sklearn.")
    if not (takes_splits and hasattr(type(member), "predict") and hasattr(member, "cv")):
        return
    cv = member.cv
    if cv is None or isinstance(cv, int) or type(cv) in (KFold, StratifiedKFold):  # these would ignore groups
        names, groups = np.unique(groups, return_inverse=True)
        count = min(getattr(cv, "n_splits", cv or 5), len(names))
        folds = stratified_folds(labels, count, np.random.default_rng(seed).permutation(len(labels)), groups)
        splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
        change(member, {"cv": splits})
    elif hasattr(cv, "get_n_splits"):
        change(member, {"cv": list(cv.split(np.zeros((len(labels), 1)), labels, groups))})
