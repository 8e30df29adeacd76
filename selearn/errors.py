"""The two failures that users see as one message, without a traceback, and how messages name options.

An option has one key, such as `day_first`, but users give it as an argument, a flag or a line of a config.
Code below the interfaces knows only the key, and the interface that the user called words it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

Wording = Callable[[str, object], str]  # from a key, and its value or None


class InputError(ValueError):
    """A bad argument, config, table or model file. Commands exit with status 2."""

    def __init__(self, reason: str, key: str | None = None) -> None:
        """`key` is the option or setting at fault, with dots where it is nested."""
        super().__init__(reason)
        self.reason, self.key = reason, key

    def __str__(self) -> str:
        return self.reason if self.key is None else f"{self.key}: {self.reason}"

    def under(self, parent: str) -> "InputError":
        """The same error, for a key that is nested in `parent`."""
        return InputError(self.reason, parent if self.key is None else f"{parent}.{self.key}")


class WorkError(RuntimeError):
    """Sound input whose work failed. Commands exit with status 1."""


def as_argument(key: str, value: object) -> str:
    return f"`{key}`" if value is None else f"`{key}={value!r}`"


def as_config_key(key: str, value: object) -> str:
    if value is None:
        return f"`{key}`"
    if isinstance(value, bool):
        return f"`{key}: {str(value).lower()}`"
    return f"`{key}: {value if str(value).isalnum() else repr(value)}`"


_WORDING: ContextVar[Wording] = ContextVar("wording", default=as_argument)


def option(key: str, value: object = None) -> str:
    """How the user would give this option, for the advice in an error or a note."""
    return _WORDING.get()(key, value)


@contextmanager
def options_worded(wording: Wording) -> Iterator[None]:
    """For an interface other than Python's."""
    token = _WORDING.set(wording)
    try:
        yield
    finally:
        _WORDING.reset(token)


def suggest(word: object, choices: Iterable[object]) -> str:
    """The sentence that follows 'unknown <word>': the nearest choice, or else the choices."""
    names = [str(choice) for choice in choices]
    if close := get_close_matches(str(word), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return "Choose from " + ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else ".")
