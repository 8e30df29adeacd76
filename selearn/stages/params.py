"""Checking the settings of a filter or a noise model: a built-in one's fields, or a user's `params`."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from selearn.errors import InputError, suggest

BuiltIn = TypeVar("BuiltIn", bound=BaseModel)


def checked_params(params: Any) -> dict[str, Any]:
    if params is not None and not isinstance(params, Mapping):
        raise InputError(f"got {params!r}, but it should be a mapping, such as {{k: 3}}.", key="params")
    return dict(params or {})


def with_settings(kind: str, method: type[BuiltIn], settings: dict[str, Any]) -> BuiltIn:
    for name in settings:
        if name not in method.model_fields:
            raise InputError(f"{kind} has no such setting. {suggest(name, method.model_fields)}", key=name)
    try:
        return method(**settings)
    except ValidationError as error:
        problem = error.errors()[0]
        name, cause = str(problem["loc"][0]), problem.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            raise InputError(str(cause), key=name) from None
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise InputError(f"got {settings[name]!r}, but {reason}.", key=name) from None
