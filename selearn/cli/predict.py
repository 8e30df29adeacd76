"""The commands that apply a model to a table: `predict` and `evaluate`."""

from pathlib import Path
from typing import Any

import click

from selearn.cli.options import (
    PATH,
    TableCommand,
    data_argument,
    decision_options,
    file_options,
    given,
    model_argument,
    overwrite_option,
    say,
    weight_option,
)


@click.command(cls=TableCommand)
@model_argument
@data_argument
@click.option("--out", type=PATH, metavar="FILE", help="Where the CSV goes.  [default: standard output]")
@click.option("--explain", is_flag=True, help="Add the rules that decide each row.")
@click.option(
    "--id", multiple=True, metavar="COLUMN", help="Copy this column into the output. May be repeated."
)
@overwrite_option
@decision_options
@file_options
def predict(model: Path, data: Path, out: Path | None, **options: Any) -> None:
    """Write each row's prediction and class probabilities, as CSV.

    MODEL is a model file or a card. DATA's columns are matched to the model's by name; others are ignored.
    """
    from selearn.api.outputs import standard_output
    from selearn.api.predict import write_predictions
    from selearn.data.reading.read_report import counted

    with standard_output() as stream:
        rows, notes = write_predictions(model, data, out or stream, **given(options))
    for note in notes:
        say(note)
    if out is not None:
        say(f"Wrote {counted(rows, 'row')} to {out}")


@click.command(cls=TableCommand)
@model_argument
@data_argument
@click.option("--target", metavar="COLUMN", help="The class column.  [default: the one of training]")
@weight_option
@decision_options
@file_options
def evaluate(model: Path, data: Path, **options: Any) -> None:
    """Score a model on a table whose classes are known.

    MODEL is a model file or a card. Rows that it was fitted to flatter it, and get no verdict.
    """
    from selearn.api.evaluate import evaluate as evaluate_model

    click.echo(evaluate_model(model, data, **given(options)), nl=False)
