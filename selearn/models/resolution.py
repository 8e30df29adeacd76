"""Resolution criteria: how the rules that match a row settle its class."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.errors import InputError, suggest
from selearn.models.rules import RuleSet
from selearn.models.voting import ByFunction, ByLength, Plurality, Softmax, Voting

_LEAST_WEIGHT = 1e-9  # a rule that covers only prior knowledge still decides where no other rule speaks


def with_resolution(
    rules: RuleSet, resolution: str | Callable[..., Any], attribute_weights: Mapping[str, float] | None = None
) -> RuleSet:
    """The same rules, voting by another criterion. `auto` and `fitted` keep the weights that they have."""
    if resolution == "fitted" and not isinstance(rules.voting, Softmax):
        raise InputError("resolution: 'fitted' needs the training rows, so call `fit` again.")
    if resolution in ("auto", "fitted"):
        resolved = rules
    else:
        weight = np.ones(len(rules))
        if resolution in ("support", "confidence"):
            weight = np.maximum(rules.support if resolution == "support" else rules.confidence, _LEAST_WEIGHT)
        weight = np.nan_to_num(weight, nan=_LEAST_WEIGHT)
        resolved = replace(rules, weight=weight, voting=_voting(resolution, rules.voting))
    if attribute_weights:
        resolved = replace(resolved, weight=resolved.weight * _dependability(rules, attribute_weights))
    return resolved


def _voting(resolution: str | Callable[..., Any], before: Voting) -> Plurality:
    fallback = before.fallback if isinstance(before, Plurality) else None
    if isinstance(before, Softmax):
        fallback = before.spare_fallback
    if callable(resolution):
        return ByFunction(function=resolution, fallback=fallback)
    if resolution in ("most_general", "most_specific"):
        return ByLength(longest=resolution == "most_specific", fallback=fallback)
    return Plurality(fallback=fallback)


def check_attribute_weights(names: list[str], attribute_weights: Mapping[str, float] | None) -> None:
    for name in attribute_weights or ():
        if name not in names:
            raise InputError(f"attribute_weights: there is no column {name!r}. {suggest(name, names)}")


def _dependability(rules: RuleSet, attribute_weights: Mapping[str, float]) -> np.ndarray:
    """For each rule, the product of the weights of the attributes that it tests."""
    check_attribute_weights(rules.schema.names, attribute_weights)
    rule_of, column = (
        np.repeat(np.arange(len(rules)), rules.lengths),
        rules.conditions["column"][rules.members],
    )
    product = np.ones(len(rules))
    for name, weight in attribute_weights.items():
        product[np.unique(rule_of[column == rules.schema.names.index(name)])] *= weight
    return product
