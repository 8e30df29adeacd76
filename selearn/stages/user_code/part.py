"""A user's learner, problem generator, noise model, filter or metric, in a form that workers can be sent.

Whatever a part raises becomes a `PartError`. Its warnings are counted, and not shown by each of thousands of
fits.
"""

import re
import threading
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from selearn.errors import InputError, WorkError
from selearn.stages.user_code.modules import is_installed_path, versions_of

_LONGEST = 300  # characters of a warning's text
_KINDS_SHOWN = 10
# scikit-learn turns a failed fit or scorer into a score of NaN, and only warns. A search that is left without
# any score then takes its first candidate. The warnings reveal that wherever the search is nested.
_SCORER_FAILED = re.compile(r"Scoring failed\. .* will be set to nan\.")
_SEARCH_SCORES = re.compile(r"One or more of the test scores are non-finite: (.*)", re.DOTALL)

_TALLY: ContextVar[Counter[str] | None] = ContextVar("tally", default=None)
_ONE_AT_A_TIME = threading.RLock()  # a cluster's worker may have threads, but its warning filters are global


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


class NoScore(Exception):
    """Cross-validation inside a part gave nothing to choose by."""


@contextmanager
def counting_warnings(tally: Counter[str]) -> Iterator[None]:
    """What parts warn of in this block goes into `tally`. Elsewhere, parts are only being tried out."""
    token = _TALLY.set(tally)
    try:
        yield
    finally:
        _TALLY.reset(token)


@contextmanager
def listening(speaker: str) -> Iterator[None]:
    """Count the block's warnings as the `speaker`'s. Raise NoScore if they show that its scoring failed."""
    heard = Counter[tuple[str, str]]()
    try:
        with _ONE_AT_A_TIME, warnings.catch_warnings(action="always"):
            warnings.simplefilter("ignore", ResourceWarning)  # which comes whenever garbage is collected
            warnings.showwarning = lambda text, kind, *_, **__: heard.update([(kind.__name__, str(text))])
            yield
    finally:
        if (tally := _TALLY.get()) is not None:
            for (kind, text), count in heard.items():
                tally[f"{speaker}: {kind}: {_brief(text)}"] += count
    _check_scores([text for _, text in heard])


def warning_report(tally: Counter[str]) -> str:
    """Each kind of warning once, the commonest first. Texts that differ only in numbers are of one kind."""
    counts, examples = Counter[str](), dict[str, str]()
    for text, count in sorted(tally.items()):
        speaker, _, said = text.partition(": ")
        kind = speaker + re.sub(r"(?:[-\d.\s]|\bnan\b|(?<=\d)e)+", " ", said)
        counts[examples.setdefault(kind, text)] += count
    lines = [
        f"  {'Once' if count == 1 else f'{count:,} times'} from {text}"
        for text, count in counts.most_common(_KINDS_SHOWN)
    ]
    if len(counts) > _KINDS_SHOWN:
        lines.append(f"  Kinds of warning that are not shown: {len(counts) - _KINDS_SHOWN:,}.")
    return "\n".join(["Warnings in the trials that were run:", *lines])


def _check_scores(texts: list[str]) -> None:
    """A search may pass over some of its candidates, as long as another has a score."""
    causes = [_last_error(text) for text in texts if _SCORER_FAILED.match(text)]
    searches = [match[1] for text in texts if (match := _SEARCH_SCORES.match(text))]
    if not all(re.search(r"\d", scores) for scores in searches):
        causes += [_brief(text) for text in texts if not _SEARCH_SCORES.match(text)]
        cause = causes[0] if causes else "Its scorer failed or returned NaN."
        raise NoScore(f"no candidate of a search got a score, so none could be chosen. {cause}")
    if causes and not searches:
        raise NoScore(f"a scorer failed in cross-validation. {causes[0]}")


def _brief(text: str) -> str:
    """One line. Of a traceback, only the error is kept."""
    if "Traceback" in text:
        text = f"{text.strip().splitlines()[0]} {_last_error(text)}"
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _last_error(text: str) -> str:
    """What follows the last traceback's frames, which are indented."""
    return " ".join(re.split(r'\n  File ".*(?:\n    .*)*', text)[-1].split())
