"""Options, each declared once.

A group of options is a dataclass whose fields come from `declare`. It may hold other groups, through
`nested`. A function's keywords and help (`takes`), a command's flags (cli/flags.py) and the reference all
follow from it. Every command imports this module and the groups, so they import no slow library.
"""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import wraps
from os import PathLike
from textwrap import fill
from typing import Any, NamedTuple, TypeVar, dataclass_transform

from selearn.errors import suggest

FilePath = str | PathLike[str]
Result = TypeVar("Result")
Group = TypeVar("Group")

GENERAL = "Options"  # the heading of an option that has no other


@dataclass(frozen=True)
class Flag:
    """How an option is typed on the command line, as far as its key and its type do not say."""

    metavar: str | None = None
    names: tuple[str, ...] = ()  # if not the key with hyphens
    limits: tuple[int, int] | None = None  # of a whole number
    repeated: bool | None = None  # by default, if its type is a Sequence
    parse: Callable[[Any], Any] | None = None  # from the text, or from all the texts if it is repeated


class Declared(NamedTuple):
    key: str
    annotation: Any
    default: Any
    help: str
    unset: str  # the default in words, or "" if there is nothing to say
    heading: str
    flag: Flag | None

    @property
    def default_note(self) -> str:
        return f"  [default: {self.unset}]" if self.unset else ""


@dataclass_transform(kw_only_default=True, eq_default=False)
def option_group(group: type[Group]) -> type[Group]:
    """A dataclass with only a constructor, since every command waits while the other methods are made."""
    return dataclass(kw_only=True, repr=False, eq=False)(group)


def declare(
    default: Any, help: str, flag: Flag | None = Flag(), *, unset: str = "", heading: str | None = None
) -> Any:
    """A field of a group of options.

    flag: None for an option that only Python has.
    unset: what happens if the option is not given, where the default value does not show that.
    heading: of the help, if not the group's `HEADING`.
    """
    if not (unset or default is None or default is False or default == ()):
        unset = str(default)
    return field(default=default, metadata={"doc": help, "unset": unset, "flag": flag, "heading": heading})


def flag_name(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def nested(only: Collection[str]) -> Any:
    """A field that holds a group of which only some options apply. A plain field takes them all."""
    return field(metadata={"only": only})


def declared(group: Any) -> Iterator[Declared]:
    """The options of a group, and of the groups in it."""
    for each in fields(group):
        if "doc" in (about := each.metadata):
            heading = about["heading"] or getattr(group, "HEADING", GENERAL)
            yield Declared(
                each.name, each.type, each.default, about["doc"], about["unset"], heading, about["flag"]
            )
        else:
            only = each.metadata.get("only")
            yield from (inner for inner in declared(each.type) if only is None or inner.key in only)


def filled(group: Any, keywords: Mapping[str, Any]) -> Any:
    """An instance of the group, with those of the keywords that are its own."""
    values = {}
    for each in fields(group):
        if "doc" not in each.metadata:
            values[each.name] = filled(each.type, keywords)
        elif each.name in keywords:
            values[each.name] = keywords[each.name]
    return group(**values)


def takes(group: type) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Callers give each option as a keyword, and the function gets them together, as its `options`."""
    by_key = {each.key: each for each in declared(group)}

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        written = inspect.signature(function)
        own = [parameter for name, parameter in written.parameters.items() if name != "options"]
        keywords = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for key, annotation, default, *_ in by_key.values()
        ]
        signature = written.replace(parameters=[*own, *keywords])

        @wraps(function)
        def call(*arguments: Any, **given: Any) -> Result:
            for key in given:
                if key not in signature.parameters:
                    fix = suggest(key, signature.parameters)
                    raise TypeError(f"{function.__name__}() has no keyword {key!r}. {fix}")
            others = {key: value for key, value in given.items() if key not in by_key}
            return function(*arguments, **others, options=filled(group, given))

        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__doc__ = "\n\n".join([inspect.getdoc(function) or "", *_help_sections(group)])
        return call

    return decorate


def _help_sections(group: type) -> list[str]:
    sections: dict[str, list[str]] = {}
    for each in declared(group):
        text = f"{each.key}: {each.help}{each.default_note}"
        line = fill(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
        sections.setdefault(each.heading, [f"{each.heading}:"]).append(line)
    return ["\n".join(lines) for lines in sections.values()]
