"""From declared options to a command's flags, their groups in --help, and messages that name them."""

from collections.abc import Callable, Collection, Sequence
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

from selearn.data.text import printable
from selearn.errors import InputError, options_worded
from selearn.options import GENERAL, Declared, Flag, declared, flag_name

PATH = click.Path(path_type=Path, readable=False)


class DeclaredOption(click.Option):
    """Its value is None unless it is given, so that the default is the declaration's alone."""

    def __init__(self, names: Sequence[str], declaration: Declared, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.declaration = declaration


class Command(click.Command):
    """Passes on only the declared options that were given, and words options as its flags."""

    def options_by_heading(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        groups: dict[str, list[click.Option]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option):
                heading = parameter.declaration.heading if isinstance(parameter, DeclaredOption) else GENERAL
                groups.setdefault(heading, []).append(parameter)
        return groups

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self.options_by_heading(ctx).items():
            with formatter.section(heading):
                formatter.write_dl([record for each in options if (record := each.get_help_record(ctx))])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with options_worded(self._as_flag):
                ctx.params = self._given(ctx.params)
                return super().invoke(ctx)
        except InputError as error:
            if (own := self._option(error.key)) is None:
                raise
            raise InputError(error.reason, own.opts[0]) from error

    def _given(self, values: dict[str, Any]) -> dict[str, Any]:
        given = {}
        for key, value in values.items():
            own = self._option(key)
            if not isinstance(own, DeclaredOption):
                given[key] = value
            elif value is not None and value != ():
                parse = own.declaration.flag and own.declaration.flag.parse
                given[key] = parse(value) if parse else value
        return given

    def _option(self, key: str | None) -> click.Option | None:
        return next(
            (each for each in self.params if isinstance(each, click.Option) and each.name == key), None
        )

    def _as_flag(self, key: str, value: object) -> str:
        own = self._option(key)
        if own is not None and value is False and own.secondary_opts:
            return own.secondary_opts[0]
        flag = flag_name(key) if own is None else own.opts[0]  # advice may be about another command
        return flag if value is None or value is True else f"{flag} {value}"


def flags(group: type, without: Collection[str] = ()) -> Callable[[Any], Any]:
    """Give a command a flag for each option of the group."""

    def decorate(command: Any) -> Any:
        for each in reversed(list(declared(group))):
            if each.flag is not None and each.key not in without:
                command = _click_option(each, each.flag)(command)
        return command

    return decorate


def _click_option(declaration: Declared, flag: Flag) -> Callable[[Any], Any]:
    annotation = declaration.annotation
    types = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    is_repeated = _has(types, Sequence) if flag.repeated is None else flag.repeated
    kind = {"is_flag": True} if bool in types else {"type": _click_type(types, flag), "multiple": is_repeated}
    return click.option(
        *(flag.names or [flag_name(declaration.key)]),
        declaration.key,
        cls=DeclaredOption,
        declaration=declaration,
        default=None,
        metavar=flag.metavar,
        help=declaration.help + " May be repeated." * is_repeated + declaration.default_note,
        **kind,
    )


def _click_type(types: tuple[Any, ...], flag: Flag) -> Any:
    """`types` are the alternatives that Python takes, of which the first is the one to type."""
    if flag.parse:
        return str
    if flag.limits:
        return click.IntRange(*flag.limits)
    if _has(types, PathLike):
        return PATH
    if get_origin(types[0]) is Literal:
        return click.Choice(get_args(types[0]))
    return types[0] if types[0] in (int, float) else str


def _has(types: tuple[Any, ...], generic: object) -> bool:
    return any(get_origin(each) is generic for each in types)


def say(text: str) -> None:
    click.echo(printable(text), err=True)
