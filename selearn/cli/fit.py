"""The `fit` command."""

from pathlib import Path
from typing import Any

import click

from selearn.cli.options import (
    PATH,
    TableCommand,
    column_options,
    data_argument,
    decision_options,
    file_options,
    given,
    group,
    jobs_option,
    option,
    overwrite_option,
    say,
    target_option,
)
from selearn.data.text import printable
from selearn.errors import InputError

_COUNT = click.IntRange(1, 10**9)


def _setting(text: str) -> Any:
    """A value as --set reads it."""
    from selearn.experiment.config.text import parse_yaml

    try:
        return parse_yaml(text)
    except InputError:
        return text  # which the learner's check then refuses, saying what it takes


@click.command(cls=TableCommand)
@data_argument
@target_option
@option("--out", required=True, type=PATH, metavar="MODEL.json", help="Where the model is saved.")
@option("--report", type=PATH, metavar="FILE.html", help="Write one page on the model and how well it does.")
@overwrite_option
@jobs_option
@group(
    "The model",
    option(
        "--learner",
        metavar="KIND",
        help="se_tree_cv (the default), se_tree, tree, j48, bagging, forest or majority.",
    ),
    option("--set", multiple=True, metavar="KEY=VALUE", help="A learner's setting, such as max_depth=3."),
    option(
        "--monotonic",
        multiple=True,
        metavar="COLUMN=up|down",
        help="The positive class only grows likelier, or less likely, as this column grows. May be repeated.",
    ),
    option("--seed", type=click.IntRange(0, 2**32), metavar="N", help="For folds and learner.  [default: 0]"),
)
@group(
    "Scorecards",
    option("--max-rules", type=_COUNT, metavar="N", help="The best card of so many rules."),
    option("--max-conditions", type=_COUNT, metavar="N", help="The best card of so many conditions in all."),
    option(
        "--min-support",
        type=_setting,
        metavar="N",
        help="The fewest rows that a rule may cover, or their share.",
    ),
    option(
        "--from",
        "from_card",
        type=PATH,
        metavar="CARD",
        help="Keep its rules, refit their points, and add rules up to the budget.",
    ),
)
@decision_options
@group(
    "Validation",
    option("--folds", type=int, metavar="N", help="Of the cross-validation; 0 for none.  [default: 5]"),
    option("--time", metavar="COLUMN", help="Test each fold on later rows than it learns from."),
    option("--known-groups", is_flag=True, help="With --time, let a group's earlier rows train."),
    option("--test", type=PATH, metavar="FILE", help="Score the model on this table."),
)
@group(
    "Wrong labels",
    option("--suspects", type=PATH, metavar="FILE", help="Rank the rows by the doubt in their labels."),
    option(
        "--label-noise",
        type=_setting,
        metavar="auto|RATE|MATRIX",
        help="Learn the true classes through wrong labels.",
    ),
    option(
        "--trusted", metavar="COLUMN", help="A yes/no column that marks the rows whose labels were verified."
    ),
)
@column_options
@file_options
def fit(data: Path, target: str, out: Path, monotonic: tuple[str, ...], **options: Any) -> None:
    """Learn rules from a table, and say how well they predict.

    DATA is CSV, TSV or space-separated text, a workbook, ARFF or Parquet.
    """
    from selearn.api.fit import fit as fit_table
    from selearn.report.tables.fit_summary import reading_lines
    from selearn.report.tables.performance_tables import headline

    def show(reading: Any) -> None:
        click.echo("\n".join(reading_lines(data, reading)) + "\n")
        say("Fitting ...")

    directions = dict(map(_direction, monotonic))
    fitted = fit_table(data, target, out, monotonic=directions, progress=True, on_read=show, **given(options))
    if fitted.test and fitted.validation:
        click.echo(headline(fitted.validation))
    click.echo(fitted)
    scores = fitted.scores
    if scores and scores.verdict == "ranks" and scores.positive is not None and scores.threshold is None:
        label = printable(str(scores.classes[scores.positive]))
        say(f"To find more of the class '{label}', set --threshold or --miss-cost.")
    for path in filter(None, (out, options["suspects"], options["report"])):
        say(f"Wrote {path}")


def _direction(text: str) -> tuple[str, str]:
    column, _, direction = text.rpartition("=")
    if not column:
        raise InputError(f"--monotonic: got {text!r}; write COLUMN=up or COLUMN=down.")
    return column, direction
