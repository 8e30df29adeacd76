"""What a fitted classifier records of itself: a search's `best_params_`, and the dict `outputs_`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from selearn.estimators.sklearn_adapter.members import is_search, steps_of
from selearn.stages.user_code import Part

_MOST_BYTES = 2**20  # of one trial


def outputs_of(estimator: Any, part: Part) -> bytes:
    """A JSON object by the column's name, or nothing."""
    found: dict[str, Any] = {}
    for member in _deciding(estimator):
        with part.running():
            chosen, own = getattr(member, "best_params_", None), getattr(member, "outputs_", None)
        if own is not None and not isinstance(own, Mapping):
            raise part.error(f"has a {type(own).__name__} as its outputs_, which should be a dict")
        if isinstance(chosen, Mapping):
            found |= {f"chosen.{name}": value for name, value in chosen.items()}
        found |= {f"output.{name}": value for name, value in (own or {}).items()}
    if not found:
        return b""
    with part.running():
        data = json.dumps(_plain(found)).encode()
    if len(data) > _MOST_BYTES:
        raise part.error(f"has {len(data):,} bytes of outputs_, which is past the limit of {_MOST_BYTES:,}")
    return data


def _deciding(member: Any) -> Iterator[Any]:
    """The estimator, and each one inside it on the way to that which makes the predictions."""
    yield member
    if steps := steps_of(member):
        yield from _deciding(steps[-1][1])
    elif is_search(member) and hasattr(member, "best_estimator_"):
        yield from _deciding(member.best_estimator_)


def _plain(value: Any) -> Any:
    """As JSON holds it. Any other object is given by its name or its repr."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "__name__", None) or repr(value)
