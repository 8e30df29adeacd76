"""Printing a model file's rules."""

from os import PathLike

from selearn.api.outputs import output_stream
from selearn.data.reading.read_report import counted
from selearn.errors import InputError, suggest
from selearn.experiment.execution.progress import say
from selearn.models.export.printing import rules_dot, tree_dot
from selearn.models.storage.model_file import read_model
from selearn.models.tree import Tree
from selearn.report.tables.fit_summary import PARTIAL
from selearn.report.tables.markup import markdown_table
from selearn.report.tables.rule_table import rule_csv, rule_lines, rule_table

STYLES = ("table", "csv", "markdown", "dot")


def rules(model_file: str | PathLike[str], style: str = "table", top: int | None = None) -> None:
    """Write the rules to standard output as UTF-8, the leading ones first: all, or the `top` ones."""
    if style not in STYLES:
        raise InputError(f"--format: there is no format {style!r}. {suggest(style, STYLES)}")
    model = read_model(model_file).model
    if not model.complete:
        say(PARTIAL)
    with output_stream(None) as stream:
        if style == "dot" and isinstance(model, Tree) and top is None:
            stream.write(tree_dot(model).encode())
            return
        every = model.as_rules()
        shown = every.take(every.leading()[:top])
        if style == "csv":
            stream.writelines(rule_csv(shown, terminal=stream.isatty()))
        elif style == "table":
            title = counted(len(every), "rule") + (
                f". The leading {top:,}" if len(shown) < len(every) else ""
            )
            stream.write(f"{rule_lines(shown, model, title)}\n".encode())
        else:
            stream.write(
                (rules_dot(shown) if style == "dot" else markdown_table(rule_table(shown, model))).encode()
            )
