"""Python objects in a config that was given as a mapping: estimators, functions and data frames.

Workers import this, and should not wait for the models of schema.py to be built.
"""

from typing import Any, Self

# The sections in which a value may be an object.
OBJECT_SECTIONS = ("problem", "learners", "noise_kind", "metrics")


class NamedObject(str):
    """An object that passes for its name, so that axes, messages and run.json hold only text."""

    value: Any

    def __new__(cls, name: str, value: Any = None) -> Self:
        named = super().__new__(cls, name)
        named.value = value
        return named


class Namer:
    """Gives each of a config's objects a name that no other has, and that is the same in every run."""

    def __init__(self) -> None:
        self._by_name: dict[str, list[NamedObject]] = {}

    def name(self, value: Any) -> NamedObject:
        owner = getattr(value, "func", value) if callable(value) else type(value)  # `func` is a partial's
        name = str(getattr(owner, "__name__", type(owner).__name__)).strip("<>")
        namesakes = self._by_name.setdefault(name, [])
        if known := next((named for named in namesakes if named.value is value), None):
            return known
        namesakes.append(NamedObject(f"{name} {len(namesakes) + 1}" if namesakes else name, value))
        return namesakes[-1]


def with_objects(value: Any) -> Any:
    """A part of a config, with the objects themselves in place of their names."""
    if isinstance(value, dict):
        return {key: with_objects(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(with_objects, value))
    return value.value if isinstance(value, NamedObject) else value
