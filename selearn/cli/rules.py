"""The `rules` command."""

from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("model", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "markdown", "dot", "text", "sql", "python"]),
    default="table",
    show_default=True,
)
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only so many of the leading rules.")
@click.option("--table", metavar="NAME", help="The table that the SQL reads.  [default: data]")
@click.option("--id", multiple=True, metavar="COLUMN", help="A column for the SQL to keep. May be repeated.")
def rules(model: Path, **options: Any) -> None:
    """Print a model's rules, the leading ones first, or export the model.

    The format text is a card to edit, which the other commands read as a model. sql is one SELECT, and
    python is a module without dependencies. All three give the model's own predictions.
    """
    from selearn.api.outputs import standard_output
    from selearn.api.rules import write_rules

    with standard_output() as stream:
        notes = write_rules(model, stream, **options)
    for note in notes:
        click.echo(note, err=True)
