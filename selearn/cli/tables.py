"""The commands for a user's table: `fit`, `predict`, `evaluate`, `rules`, `compare` and `audit`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import click

from selearn.api.options import (
    AuditOptions,
    CompareOptions,
    EvaluateOptions,
    FitOptions,
    SqlOptions,
    WritePredictionsOptions,
)
from selearn.cli.flags import PATH, Command, flags, say
from selearn.data.read_options import RATER_KEYS
from selearn.data.text import printable

_data = click.argument("data", type=PATH)
_model = click.argument("model", type=PATH)
_target = partial(
    click.option, "--target", metavar="COLUMN", help="The class column: its name, or its position from 1."
)


@click.command(cls=Command)
@_data
@_target()
@click.option("--out", required=True, type=PATH, metavar="MODEL.json", help="Where the model is saved.")
@flags(FitOptions)
def fit(data: Path, target: str | None, out: Path, **options: Any) -> None:
    """Learn rules from a table, and say how well they predict.

    DATA is CSV, TSV or space-separated text, a workbook, ARFF or Parquet.
    """
    from selearn.api.fit import fit as fit_table
    from selearn.report.tables.performance_tables import headline

    fitted = fit_table(data, target, out, progress=True, on_read=partial(_show_reading, data), **options)
    if fitted.test and fitted.validation:
        click.echo(headline(fitted.validation))
    click.echo(fitted)
    scores = fitted.scores
    if scores and scores.verdict == "ranks" and scores.positive is not None and scores.threshold is None:
        label = printable(str(scores.classes[scores.positive]))
        say(f"To find more of the class '{label}', set --threshold or --miss-cost.")
    for path in filter(None, (out, options.get("suspects"), options.get("report"))):
        say(f"Wrote {path}")


@click.command(cls=Command)
@_model
@_data
@click.option("--out", type=PATH, metavar="FILE", help="Where the CSV goes.  [default: standard output]")
@flags(WritePredictionsOptions)
def predict(model: Path, data: Path, out: Path | None, **options: Any) -> None:
    """Write each row's prediction and class probabilities, as CSV.

    MODEL is a model file or a card. DATA's columns are matched to the model's by name; others are ignored.
    """
    from selearn.api.predict import write_predictions
    from selearn.data.text import counted

    with _standard_output() as stream:
        rows, notes = write_predictions(model, data, out or stream, **options)
    for note in notes:
        say(note)
    if out is not None:
        say(f"Wrote {counted(rows, 'row')} to {out}")


@click.command(cls=Command)
@_model
@_data
@click.option("--target", metavar="COLUMN", help="The class column.  [default: the one of training]")
@flags(EvaluateOptions)
def evaluate(model: Path, data: Path, **options: Any) -> None:
    """Score a model on a table whose classes are known.

    MODEL is a model file or a card. Rows that it was fitted to flatter it, and get no verdict.
    """
    from selearn.api.evaluate import evaluate as evaluate_model

    click.echo(evaluate_model(model, data, **options), nl=False)


@click.command(cls=Command)
@_model
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "markdown", "dot", "text", "sql", "python"]),
    default="table",
    show_default=True,
    help="A listing, or an export.",
)
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only so many of the leading rules.")
@flags(SqlOptions)
def rules(model: Path, **options: Any) -> None:
    """Print a model's rules, the leading ones first, or export the model.

    The format text is a card to edit, which the other commands read as a model. sql is one SELECT, and
    python is a module without dependencies. All three give the model's own predictions.
    """
    from selearn.api.rules import write_rules

    with _standard_output() as stream:
        notes = write_rules(model, stream, **options)
    for note in notes:
        click.echo(note, err=True)


@click.command(cls=Command)
@_data
@_target(required=True)
@click.option("--out", default="results", show_default=True, type=PATH, metavar="DIR", help="For the run.")
@flags(CompareOptions, without=("time", "trusted", *RATER_KEYS))
def compare(data: Path, target: str, out: Path, **options: Any) -> None:
    """Find which learner stands up to label noise on a table.

    Writes the config DIR/NAME.yaml, to edit and rerun, and the tables, figures and report in DIR/NAME.
    """
    from selearn.api.compare import compare as compare_learners
    from selearn.api.run import TrialsFailed
    from selearn.report.tables.run_output import print_run

    try:
        results, config, report = compare_learners(data, target, out, **options)
    except TrialsFailed as failure:
        if failure.results:
            print_run(failure.results.run, failure.results.analysis)
        raise
    print_run(results.run, results.analysis)
    say(f"Wrote {report}, from the config {config}")


@click.command(cls=Command)
@_data
@_target()
@click.option("--review", type=PATH, metavar="FILE", help="The .xlsx or .csv file that holds the audit.")
@flags(AuditOptions)
def audit(data: Path, target: str | None, review: Path | None, **options: Any) -> None:
    """Find wrong labels with a reviewer, and estimate how many are left.

    Writes the next rows to check to the review file. Fill in their verdicts, and run it again: it learns from
    them how the labels go wrong, says what it has found, and adds a batch.

    With several raters, it first combines their votes and rates them, which needs no review file.
    """
    from selearn.api.audit_round import audit as audit_table

    click.echo(audit_table(data, target, review, on_read=partial(_show_reading, data), **options))
    for path in filter(None, (options.get("corrected"), options.get("report"))):
        say(f"Wrote {path}")


def _show_reading(data: Path, reading: Any) -> None:
    from selearn.report.tables.reading_summary import reading_lines

    click.echo("\n".join(reading_lines(data, reading)) + "\n")
    say("Fitting ...")


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    sys.stdout.flush()
    yield sys.stdout.buffer
    sys.stdout.buffer.flush()
