"""The commands for a user's own table: fit, predict, rules and compare."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from selearn.data.text import printable
from selearn.errors import InputError

_path = click.Path(path_type=Path, readable=False)
_data = click.argument("data", type=_path)
_model = click.argument("model", metavar="MODEL.json", type=_path)
_target = click.option(
    "--target", required=True, metavar="COLUMN", help="The class column: its name, or its position from 1."
)
_jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Fits to run at once.  [default: all cores]",
)

_overwrite = click.option("--overwrite", is_flag=True, help="Replace a file that selearn did not write.")

_FILE_OPTIONS = [
    click.option("--separator", metavar="CHARACTER", help="Between cells: a character, tab or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="Of the text, if not UTF-8, UTF-16 or cp1252."),
    click.option("--header/--no-header", default=None, help="Whether the first row holds column names."),
    click.option("--skip-rows", type=click.IntRange(0, 10**9), metavar="N", help="Lines above the table."),
    click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2024."),
    click.option(
        "--header-rows", type=click.IntRange(1, 10), metavar="N", help="Rows that the header takes."
    ),
    click.option("--sheet", metavar="NAME", help="Of a workbook: its name, or its position from 1."),
    click.option(
        "--missing", multiple=True, metavar="TEXT", help="Marks a gap, in place of ?, NA and the like."
    ),
]
_COLUMN_OPTIONS = [
    click.option(
        "--group", metavar="COLUMN", help="Rows that share a value, such as a patient, stay in one fold."
    ),
    click.option("--weight", metavar="COLUMN", help="Holds each row's weight."),
    click.option(
        "--numeric", multiple=True, metavar="COLUMN", help="Read as numbers, and its text as missing."
    ),
    click.option("--categorical", multiple=True, metavar="COLUMN", help="Read as categories."),
    click.option("--drop", multiple=True, metavar="COLUMN", help="Leave out."),
    click.option("--keep", multiple=True, metavar="COLUMN", help="Use, although it looks like ids or names."),
    click.option("--keep-case", is_flag=True, help="Keep Yes, yes and YES apart."),
]


def _options(options: list[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def _say(text: str) -> None:
    click.echo(printable(text), err=True)


@click.command()
@_data
@_target
@click.option("--out", required=True, type=_path, metavar="MODEL.json", help="Where the model is saved.")
@click.option(
    "--learner",
    metavar="KIND",
    help="se_tree_cv (the default), se_tree, tree, j48, bagging, forest or majority.",
)
@click.option(
    "--max-rules", type=click.IntRange(1, 10**9), metavar="N", help="The best model of so many rules."
)
@click.option("--set", multiple=True, metavar="KEY=VALUE", help="A learner's setting, such as max_depth=3.")
@click.option("--suspects", type=_path, metavar="FILE", help="Rank the rows by the doubt in their labels.")
@click.option("--folds", type=int, metavar="N", help="Of the cross-validation; 0 for none.  [default: 5]")
@click.option(
    "--seed", type=click.IntRange(0, 2**32), metavar="N", help="For folds and learner.  [default: 0]"
)
@_overwrite
@_jobs
@_options(_COLUMN_OPTIONS + _FILE_OPTIONS)
def fit(data: Path, target: str, out: Path, **options: Any) -> None:
    """Learn rules from a table, and say how well they predict.

    DATA is CSV, TSV or space-separated text, a workbook, ARFF or Parquet.
    """
    from selearn.api.fit import fit as fit_table
    from selearn.report.tables.fit_summary import error_text, model_text, reading_text

    def show(reading: Any) -> None:
        click.echo(reading_text(data, reading))
        _say("Fitting ...")

    fitted = fit_table(data, target, out, on_read=show, **_given(options))
    if (validation := fitted.validation) is not None:
        answers = validation.predicted, validation.guessed
        click.echo(
            error_text(fitted.model, fitted.labels, *answers, validation.folds, fitted.reading.weights)
        )
    click.echo(model_text(fitted.learner, fitted.model))
    for path in filter(None, (out, options["suspects"])):
        _say(f"Wrote {path}")


@click.command()
@_model
@_data
@click.option("--out", type=_path, metavar="FILE", help="Where the CSV goes.  [default: standard output]")
@click.option("--explain", is_flag=True, help="Add the rules that decide each row.")
@click.option(
    "--id", multiple=True, metavar="COLUMN", help="Copy this column into the output. May be repeated."
)
@_overwrite
@_options(_FILE_OPTIONS)
def predict(model: Path, data: Path, out: Path | None, **options: Any) -> None:
    """Write each row's prediction and class probabilities, as CSV.

    DATA's columns are matched to the model's by name; others are ignored.
    """
    from selearn.api.predict import predict as predict_table
    from selearn.data.reading.read_report import counted

    rows, notes = predict_table(model, data, out, **_given(options))
    for note in notes:
        _say(note)
    if out is not None:
        _say(f"Wrote {counted(rows, 'row')} to {out}")


@click.command()
@_data
@_target
@click.option("--noise", default="0,0.2,0.4", show_default=True, metavar="SHARES", help="Of training labels.")
@click.option("--out", default="results", show_default=True, type=_path, metavar="DIR", help="For the run.")
@click.option("--name", metavar="NAME", help="Of the run and its config.  [default: DATA's]")
@click.option(
    "--noise-kind",
    "noise_kinds",
    multiple=True,
    metavar="KIND",
    help="Such as flip, pair or mine.py:noise. May be repeated.  [default: random]",
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="Such as auc or log_loss. May be repeated; the first leads.  [default: error]",
)
@click.option(
    "--learner",
    "learners",
    multiple=True,
    metavar="LEARNER",
    help="One more, such as j48, lightgbm.LGBMClassifier or mine.py:Mine. May be repeated.",
)
@click.option(
    "--folds",
    type=int,
    metavar="N",
    help="Of the cross-validation.  [default: 5; a large table is split once]",
)
@click.option(
    "--seeds",
    type=int,
    metavar="N",
    help="Repeats, each with other folds and noise.  [default: 5; fewer on a large table]",
)
@_jobs
@_options(_COLUMN_OPTIONS + _FILE_OPTIONS)
def compare(data: Path, target: str, noise: str, out: Path, **options: Any) -> None:
    """Find which learner stands up to label noise on a table.

    Writes the config DIR/NAME.yaml, to edit and rerun, and the tables, figures and report in DIR/NAME.
    """
    try:
        rates = [float(rate) for rate in noise.split(",")]
    except ValueError:
        raise InputError(f"--noise: got {noise!r}; write shares from 0 to 1, such as 0,0.2,0.4.") from None
    from selearn.api.compare import compare as compare_learners
    from selearn.report.tables.terminal import print_run

    results, config, report = compare_learners(data, target, out, noise=rates, **_given(options))
    print_run(results.run, results.analysis)
    _say(f"Wrote {report}, from the config {config}")
