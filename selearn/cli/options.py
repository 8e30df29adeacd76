"""What the commands for a user's table share: options in groups, and messages that name them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from selearn.data.text import printable
from selearn.errors import InputError, options_worded

Decorator = Callable[..., Any]

PATH = click.Path(path_type=Path, readable=False)
_UNGROUPED = "Options"
_ARGUMENT = re.compile(r"`(\w+)(?:=(\w+))?`")


class _Option(click.Option):
    def __init__(self, *names: Any, group: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.group = group


class TableCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", _UNGROUPED), []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)

    def invoke(self, ctx: click.Context) -> Any:
        """The functions name an argument as `folds` or `folds=0`. Here that becomes --folds or --folds 0."""
        flags = {each.name: each.opts[0] for each in self.params if isinstance(each, click.Option)}

        def as_flag(found: re.Match[str]) -> str:
            name, value = found.groups()
            return (
                flags[name] + ("" if value in (None, "True") else f" {value}") if name in flags else found[0]
            )

        try:
            with options_worded(self._as_flag):
                return super().invoke(ctx)
        except InputError as error:
            key = flags.get(error.key, error.key)
            raise InputError(_ARGUMENT.sub(as_flag, error.reason), key) from error

    def _as_flag(self, key: str, value: object) -> str:
        own = next((each for each in self.params if each.name == key), None)
        if own is not None and value is False and own.secondary_opts:
            return own.secondary_opts[0]
        flag = f"--{key.replace('_', '-')}" if own is None else own.opts[0]
        return flag if value is None or value is True else f"{flag} {value}"


def option(*names: str, **settings: Any) -> Decorator:
    """Like `click.option`, but `group` can give it a heading."""
    return lambda command, title=_UNGROUPED: click.option(*names, cls=_Option, group=title, **settings)(
        command
    )


def group(title: str, *options: Decorator) -> Decorator:
    """These options, under one heading of --help."""

    def decorate(command: Any) -> Any:
        for each in reversed(options):
            command = each(command, title)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def say(text: str) -> None:
    click.echo(printable(text), err=True)


data_argument = click.argument("data", type=PATH)
model_argument = click.argument("model", type=PATH)
target_option = option(
    "--target", required=True, metavar="COLUMN", help="The class column: its name, or its position from 1."
)
jobs_option = option(
    "--jobs",
    "-j",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Fits to run at once.  [default: all cores]",
)
overwrite_option = option("--overwrite", is_flag=True, help="Replace a file that you wrote or edited.")
weight_option = option("--weight", metavar="COLUMN", help="Holds each row's weight.")

decision_options = group(
    "With two classes",
    option("--positive", metavar="CLASS", help="The class to look for.  [default: the rarer one]"),
    option(
        "--threshold", type=float, metavar="P", help="Predict the positive class from this probability on."
    ),
    option(
        "--miss-cost",
        type=float,
        metavar="N",
        help="A miss costs as much as N false alarms. Sets the threshold to 1 / (1 + N).",
    ),
)
file_options = group(
    "How the file is written",
    option("--separator", metavar="CHARACTER", help="Between cells: a character, tab or space."),
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    option("--encoding", metavar="NAME", help="Of the text, if not UTF-8, UTF-16 or cp1252."),
    option("--header/--no-header", default=None, help="Whether the first row holds column names."),
    option("--skip-rows", type=click.IntRange(0, 10**9), metavar="N", help="Lines above the table."),
    option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2024."),
    option(
        "--earliest-year", type=int, metavar="YEAR", help="The first that a two-digit year can stand for."
    ),
    option("--header-rows", type=click.IntRange(1, 10), metavar="N", help="Rows that the header takes."),
    option("--sheet", metavar="NAME", help="Of a workbook: its name, or its position from 1."),
    option("--missing", multiple=True, metavar="TEXT", help="Marks a gap, in place of ?, NA and the like."),
)
column_options = group(
    "Columns",
    option("--group", metavar="COLUMN", help="Rows that share a value, such as a patient, stay in one fold."),
    weight_option,
    option("--numeric", multiple=True, metavar="COLUMN", help="Read as numbers, and its text as missing."),
    option("--categorical", multiple=True, metavar="COLUMN", help="Read as categories."),
    option("--drop", multiple=True, metavar="COLUMN", help="Leave out."),
    option("--keep", multiple=True, metavar="COLUMN", help="Use, although it looks like ids or names."),
    option("--keep-case", is_flag=True, help="Keep Yes, yes and YES apart."),
)
