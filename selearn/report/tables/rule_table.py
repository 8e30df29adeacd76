"""A model's rules as a table of text."""

from collections.abc import Iterator

import numpy as np

from selearn.data.text import printable
from selearn.kernels.cover import NOT_EQUAL
from selearn.models.base import Model
from selearn.models.ensemble import Ensemble
from selearn.models.explaining import fallback_of
from selearn.models.grammar import quoted
from selearn.models.rules import RuleSet
from selearn.models.tree import Tree
from selearn.models.voting import Softmax
from selearn.report.tables.cells import TextTable
from selearn.report.tables.csv_text import csv_header, csv_lines, number_cells, text_cells
from selearn.report.tables.terminal import aligned, wrapped

_BLOCK_RULES = 50_000


def rule_table(rules: RuleSet, model: Model) -> TextTable:
    labels = [("rule", rules.texts()), ("prediction", _predictions(rules))]
    return TextTable("", labels, _numbers(rules), how_rules_decide(rules, model))


def rule_lines(rules: RuleSet, model: Model, title: str) -> str:
    """For a terminal. The rule comes last, so that a long one does not widen the other lines."""
    table = TextTable(title, [("prediction", _predictions(rules))], _numbers(rules), "")
    heading, *lines = aligned(table).rstrip("\n").split("\n")
    texts = ["rule", "----", *map(printable, rules.texts())]
    body = (f"{line}  {text}" for line, text in zip(lines, texts, strict=True))
    return "\n".join([heading, *body, wrapped(how_rules_decide(rules, model))])


def rule_csv(rules: RuleSet, *, terminal: bool) -> Iterator[bytes]:
    yield csv_header(["rule", "prediction", "support", "confidence", "length", "weight"])
    classes = text_cells(rules.schema.classes, terminal=terminal)
    for start in range(0, len(rules), _BLOCK_RULES):
        part = rules.take(np.arange(start, min(start + _BLOCK_RULES, len(rules))))
        numbers = map(number_cells, (part.support, part.confidence, part.lengths, part.weight))
        yield csv_lines(
            [text_cells(part.texts(), terminal=terminal), classes.take(part.prediction), *numbers]
        )


def how_rules_decide(rules: RuleSet, model: Model) -> str:
    classes = rules.schema.classes
    if isinstance(model, Tree):
        voting = "Each rule is a leaf. A row that reaches none gets the class of the node where it stops."
    elif isinstance(rules.voting, Softmax):
        default = quoted(classes[rules.bias.argmax()])
        voting = f"Each matching rule adds its weight to its class. The default, {default}, has a head start."
        if (rules.conditions["operator"] == NOT_EQUAL).any():
            voting += " A missing or new value meets !=."
    elif isinstance(fallback_of(rules), Ensemble):
        voting = "Each matching rule votes, with the number of members that have it as its weight."
    elif isinstance(fallback_of(rules), Tree | RuleSet):
        voting = "Matching rules vote. With none, the decision tree answers as far as the row can follow it."
    else:
        voting = (
            f"Matching rules vote. With none, the default is {quoted(classes[rules.class_counts.argmax()])}."
        )
    return f"{voting} Support is the training rows that match, and confidence their share in that class."


def _predictions(rules: RuleSet) -> list[str]:
    classes = [str(label) for label in rules.schema.classes]
    return [classes[label] for label in rules.prediction.tolist()]


def _numbers(rules: RuleSet) -> list[tuple[str, list[str]]]:
    numbers = [
        ("support", [f"{count:,}" for count in rules.support.tolist()]),
        ("confidence", [f"{share:.2f}" for share in rules.confidence.tolist()]),
    ]
    if (rules.weight != 1).any():
        numbers.append(("weight", [f"{weight:.3g}" for weight in rules.weight.tolist()]))
    return numbers
