"""The two failures that users see as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A bad argument, config, table or model file. Commands exit with status 2."""


class WorkError(RuntimeError):
    """Sound input whose work failed. Commands exit with status 1."""


def suggest(word: object, choices: Iterable[object]) -> str:
    """The sentence that follows 'unknown <word>': the nearest choice, or else the choices."""
    names = [str(choice) for choice in choices]
    if close := get_close_matches(str(word), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return "Choose from " + ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else ".")
