"""The `rules` command."""

from pathlib import Path

import click


@click.command()
@click.argument("model", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "markdown", "dot"]),
    default="table",
    show_default=True,
)
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only so many of the leading rules.")
def rules(model: Path, style: str, top: int | None) -> None:
    """Print a model's rules, the leading ones first."""
    from selearn.api.rules import rules as print_rules

    print_rules(model, style, top)
