"""A user's learner, problem generator, noise model, filter or metric, in a form that workers can be sent."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from selearn.errors import InputError, WorkError
from selearn.stages.user_code.hearing import NoScore, listening
from selearn.stages.user_code.packages import is_installed_path, versions_of


class PartError(WorkError):
    """A user's part raised, exited or gave a wrong answer. The message names the part."""


class CannotSend(InputError):
    """A part holds something that cannot be pickled, so it can run only in this process."""


# How another process gets the object: a function, and its arguments.
Recipe = tuple[Callable[..., Any], tuple[Any, ...]]
_PARTS: "WeakValueDictionary[str, Part]" = WeakValueDictionary()


@dataclass(eq=False)
class Part:
    name: str
    role: str  # such as "noise model"
    identity: str | None  # changes with all that decides its results; None if that cannot be known
    packages: dict[str, str]  # the versions of the installed packages that it uses
    _recipe: Callable[[], Recipe] = field(repr=False)
    _value: Any = field(default=None, repr=False)
    _token: str = field(default_factory=lambda: uuid4().hex, repr=False)
    edited_files: list[str] = field(default_factory=list)  # of modules that it uses as they were imported

    def __post_init__(self) -> None:
        _PARTS[self._token] = self

    def __str__(self) -> str:
        return self.name

    def load(self) -> Any:
        """The function, class or object itself."""
        if self._value is None:
            with self.running():
                build, arguments = self._recipe()
                self._value = build(*arguments)
        return self._value

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        with self.running():
            return self.load()(*args, **kwargs)

    __call__ = call  # so that it can stand in for a function among a learner's settings

    @contextmanager
    def running(self) -> Iterator[None]:
        """Turn whatever the part raises in this block, `sys.exit` included, into a PartError.

        Its warnings are counted.
        """
        try:
            with listening(f"the {self.role} {self.name}"):
                yield
        except PartError:
            raise
        except NoScore as error:
            raise self.error(f"gave no result: {error}") from None
        except (Exception, SystemExit) as error:
            raise PartError(describe_failure(error, f"the {self.role} {self.name}")) from error

    def error(self, complaint: str) -> PartError:
        """For a wrong answer: `part.error("returned 3 labels for 10 rows")`."""
        return PartError(f"the {self.role} {self.name} {complaint}")

    def needing(self, packages: dict[str, str]) -> "Part":
        """The same part, for which a worker must have these versions."""
        return Part(
            self.name,
            self.role,
            self.identity,
            packages,
            self._recipe,
            self._value,
            edited_files=self.edited_files,
        )

    def __reduce__(self) -> Recipe:
        try:
            recipe = self._recipe()
        except Exception as error:
            raise CannotSend(
                f"The {self.role} {self.name} cannot be sent to a worker: {error}. "
                "Make what cannot be pickled inside the part, or give the part as file.py:name."
            ) from error
        return _received, (self.name, self.role, self.identity, self.packages, recipe, self._token)


def _received(
    name: str, role: str, identity: str | None, packages: dict[str, str], recipe: Recipe, token: str
) -> Part:
    if known := _PARTS.get(token):
        return known
    for package, version in versions_of(packages).items():
        if version != packages[package]:
            raise WorkError(
                f"A worker has another version of {package}, which the {role} {name} uses: "
                f"{version} there, and {packages[package]} here. Install the same ones everywhere."
            )
    return Part(name, role, identity, packages, lambda: recipe, None, token)


def describe_failure(error: BaseException, place: str) -> str:
    """The error, and the last line of the user's own code that led to it."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = frame.f_code.co_filename
        if not (
            is_installed_path(file) or file.startswith("<frozen") or file.endswith((".pyx", ".pxd", ".pxi"))
        ):
            place += f", line {line} of {Path(file).name}"
            break
    if isinstance(error, SystemExit):
        return f"sys.exit({error.code!r}) was called (in {place})"
    return f"{type(error).__name__}: {str(error).strip()} (in {place})"
