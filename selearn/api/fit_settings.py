"""From the arguments of `fit` to a learner's settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from selearn.data.schema import Schema
from selearn.errors import InputError, suggest
from selearn.experiment.config.text import parse_overrides, with_overrides
from selearn.learners.registry import LEARNERS, make_settings, setting_names
from selearn.learners.settings import Settings
from selearn.models.storage.model_file import ModelFile

_ARGUMENTS = {"monotonic_cst": "monotonic", "start_rules": "from_card"}  # of the settings named otherwise
_DIRECTIONS = {"up": 1, "down": -1, 1: 1, -1: -1}


def setting_values(
    learner: str, named: Mapping[str, Any], overrides: Mapping[str, Any] | Iterable[str], seed: int
) -> dict[str, Any]:
    """`named` holds the settings that have arguments of their own, where None means unset."""
    if learner not in LEARNERS:
        raise InputError(f"`learner`: there is no learner {learner!r}. {suggest(learner, LEARNERS)}")
    names = setting_names(learner)
    values = {name: value for name, value in named.items() if value is not None}
    for name in values:
        if name not in names:
            able = " or ".join(kind for kind in LEARNERS if name in setting_names(kind))
            raise InputError(f"`{_ARGUMENTS.get(name, name)}` is for the learner {able}, not for {learner}.")
    values |= {"random_state": seed} if "random_state" in names else {}
    return with_overrides(values, parse_overrides(overrides))


def checked_settings(learner: str, values: Mapping[str, Any], named: Mapping[str, Any]) -> Settings:
    """An error names the argument that the value came by."""
    try:
        return make_settings(learner, values)
    except InputError as error:
        name, _, reason = str(error).partition(":")
        if named.get(name) is None:
            raise InputError(f"`set` {error}") from None
        raise InputError(f"`{_ARGUMENTS.get(name, name)}`:{reason}") from None


def asks_for_card(values: Mapping[str, Any]) -> bool:
    return any(values.get(name) is not None for name in ("max_rules", "max_conditions", "start_rules"))


def card_rules(card: ModelFile) -> list[str]:
    return [rule.spelled() for rule in card.model.as_rules()]


def monotonic_constraints(
    directions: Mapping[str, Any], schema: Schema, positive: int | None
) -> dict[str, int]:
    """Directions are given for the positive class, but learners take them for the second one."""
    if positive is None:
        raise InputError(f"`monotonic` needs two classes, but the target has {len(schema.classes):,}.")
    for name, direction in directions.items():
        if name not in schema.names:
            raise InputError(f"`monotonic`: the model has no column {name!r}. {suggest(name, schema.names)}")
        if direction not in _DIRECTIONS:
            raise InputError(f"`monotonic`: got {direction!r} for {name!r}; give up or down.")
    return {name: _DIRECTIONS[direction] * (1 if positive else -1) for name, direction in directions.items()}
