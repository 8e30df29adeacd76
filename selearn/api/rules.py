"""A model's rules: as an object, as a listing, and as a card, a query or a module."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from selearn.api.arguments import model_file_of
from selearn.api.options import SqlOptions
from selearn.data.text import counted, printable
from selearn.errors import InputError, suggest
from selearn.models.export.formats import FORMATS, exported
from selearn.models.export.printing import rules_dot, tree_dot
from selearn.models.rules import RuleSet
from selearn.models.storage.model_file import ModelFile
from selearn.models.tree import Tree
from selearn.options import takes
from selearn.report.tables.model_tables import PARTIAL, rule_csv, rule_lines, rule_table
from selearn.report.tables.text_table import markdown_table

STYLES = ("table", "csv", "markdown", "dot", *FORMATS)


def rules(model: Any) -> RuleSet:
    """The rules of a model file or card, the result of `fit`, or one of selearn's fitted classifiers."""
    return model_file_of(model).model.as_rules()


@takes(SqlOptions)
def export_model(model: Any, format: str = "text", *, options: SqlOptions) -> str:
    """The model as text that gives its predictions, at its saved threshold if it has one.

    model: a model file or card, the result of `fit`, or one of selearn's fitted classifiers.
    format: "text" for a card, "sql" for one SELECT, or "python" for a module without dependencies.
    """
    return exported(model_file_of(model), format, options.table, options.id)


@takes(SqlOptions)
def write_rules(
    model: Any, stream: BinaryIO, style: str = "table", top: int | None = None, *, options: SqlOptions
) -> list[str]:
    """Write UTF-8, with the leading rules first: all, or the `top` ones. Returns notes for the user."""
    if style not in STYLES:
        raise InputError(f"There is no format {style!r}. {suggest(style, STYLES)}")
    if top is not None and style in FORMATS:
        raise InputError(
            f"The format {style} gives the whole model, so it cannot stop at the top {top:,} rules."
        )
    if style != "sql" and (options.table is not None or options.id):
        raise InputError("A table and its id columns belong to the format sql.")
    file = model_file_of(model)
    if style in FORMATS:
        text = exported(file, style, options.table, options.id)
        stream.write((printable(text, keep="\n") if stream.isatty() else text).encode())
    else:
        stream.writelines(_listing(file, style, top, stream.isatty()))
    return [] if file.model.complete else [PARTIAL]


def _listing(file: ModelFile, style: str, top: int | None, terminal: bool) -> Iterator[bytes]:
    model, point = file.model, file.operating_point
    if style == "dot" and isinstance(model, Tree) and top is None:
        yield tree_dot(model).encode()
        return
    every = model.as_rules()
    shown = every.take(every.leading()[:top])
    if style == "csv":
        yield from rule_csv(shown, terminal=terminal)
    elif style == "table":
        title = counted(len(every), "rule") + (f". The leading {top:,}" if len(shown) < len(every) else "")
        yield f"{rule_lines(shown, model, title, point, file.conventions.target)}\n".encode()
    else:
        yield (
            rules_dot(shown) if style == "dot" else markdown_table(rule_table(shown, model, point))
        ).encode()
