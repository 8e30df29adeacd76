"""Getting the rows' weights and groups to the estimators, steps and inner splits that can use them."""

import inspect
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from selearn.data.groups import stratified_folds
from selearn.estimators.sklearn_adapter.members import (
    change,
    class_names,
    is_member,
    is_search,
    steps_of,
)


def fit_keywords(member: Any, name: str) -> list[str]:
    """The keywords of `fit` that carry `name` to the final estimator, and to the steps that take it too."""
    if steps := steps_of(member):
        if any(hasattr(step, "fit_resample") for _, step in steps) or not fit_keywords(steps[-1][1], name):
            return []  # after a sampler, the values would no longer match the rows
        return [f"{label}__{keyword}" for label, step in steps for keyword in fit_keywords(step, name)]
    if is_search(member):  # which keeps plain `groups` for its splitter
        return [keyword for keyword in fit_keywords(member.estimator, name) if keyword != "groups"]
    if class_names(member) & {"VotingClassifier", "StackingClassifier"}:
        voters = [each for _, each in member.estimators if is_member(each)]
        can_pass = name == "sample_weight" and all(fit_keywords(each, name) == [name] for each in voters)
        return [name] if can_pass else []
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
