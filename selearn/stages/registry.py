"""Finding a member of a stage: a built-in one by its name, or else a user's own."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, TypeVar

from selearn.errors import InputError, suggest
from selearn.stages.user_code import Part, resolve_part

Member = TypeVar("Member")


def find_member(
    reference: Any, built_in: Mapping[str, Member], folder: str | PathLike[str], role: str
) -> Member | Part:
    """A user's part is a function, a class or another object that can be called."""
    if isinstance(reference, str):
        if reference in built_in:
            return built_in[reference]
        if "." not in reference and ":" not in reference:
            advice = f"{suggest(reference, built_in)} For one of your own, write file.py:name."
            raise InputError(f"there is no {role} {reference!r}. {advice}")
    part = resolve_part(reference, folder, role)
    if not callable(part.load()):
        raise InputError(f"got {reference!r}, but a {role} should be a name or a function.")
    return part
