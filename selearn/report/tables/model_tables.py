"""A fitted model's rules or card, as text, tables and CSV, and how often the folds find those rules."""

from collections.abc import Iterator, Sequence

import numpy as np

from selearn.analysis.recurrence import LEAST_OVERLAP, recurrence
from selearn.data.csv_writer import csv_header, csv_lines, number_cells, text_cells
from selearn.data.table import Table
from selearn.data.text import counted, printable
from selearn.kernels.cover import NOT_EQUAL, NOT_IN
from selearn.models.base import Model
from selearn.models.grammar import BRIEF_MEMBERS
from selearn.models.number_text import signed_text
from selearn.models.prediction import OperatingPoint
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Scorecard
from selearn.models.storage.model_file import ModelFile
from selearn.report.tables.text_table import TextTable, aligned, wrapped

LEADING_RULES = 10
PARTIAL = "The SE-tree is partial: a budget stopped the search before it had every rule."
_MOST_RULES = 15
_MOST_TOTALS = 12
_BLOCK_RULES = 50_000
_HIGHEST_IMPURE = 0.999999  # a CSV cell has six decimals, and only a pure rule may round to 1


def shown_rules(file: ModelFile, most: int) -> tuple[RuleSet, str]:
    """The leading rules, or all of a scorecard, and a title that says which."""
    model = file.model
    rules = model.shown_rules(most)
    title = f"{file.learner['kind']}: {counted(model.size, 'rule')}"
    if len(model.voters) > 1:
        title += f" in {len(model.voters):,} members. The first member's leading rules"
    elif len(rules) < model.size:
        title += f". The leading {len(rules)}"
    return rules, title


def model_text(file: ModelFile) -> str:
    rules, title = shown_rules(file, LEADING_RULES)
    text = rule_lines(rules, file.model, title, file.operating_point, file.conventions.target)
    return text if file.model.complete else f"{text}\n{PARTIAL}"


def model_tables(file: ModelFile) -> list[TextTable]:
    rules, title = shown_rules(file, _MOST_RULES)
    table = rule_table(rules, file.model, file.operating_point)
    table = table._replace(title=title, note=table.note + f" {PARTIAL}" * (not file.model.complete))
    if isinstance(rules, Scorecard):
        return [_as_card(table, rules), *_totals(rules, file.operating_point)]
    return [table]


def _as_card(table: TextTable, card: Scorecard) -> TextTable:
    """With two classes the points are all for one, which the title names."""
    if card.positive is None:
        return table._replace(title="Scorecard")
    label, base = card.schema.classes[card.positive], signed_text(int(card.base_points[card.positive]))
    return table._replace(title=f"Scorecard for '{label}'. Base points: {base}", labels=table.labels[:1])


def _totals(card: Scorecard, point: OperatingPoint | None) -> list[TextTable]:
    columns = card.totals_columns(point, _MOST_TOTALS)
    numbers = [
        ("right" if "lead" in columns and name == "observed" else name, cells)
        for name, cells in columns.items()
    ]
    title = (
        "By the winner's lead over the next class"
        if card.positive is None
        else "From total points to probability"
    )
    return [TextTable(title, [], numbers, card.totals_note(columns))] if columns else []


def recurrence_table(file: ModelFile, of_folds: Sequence[RuleSet], table: Table) -> TextTable:
    rules = shown_rules(file, _MOST_RULES)[0]
    found = recurrence(rules, of_folds, table)

    def of_all(counts: np.ndarray) -> list[str]:
        return [f"{count} of {found.folds}" for count in counts]

    note = (
        "Each fold learned a model of its own. A similar rule tests the same columns, to the same effect, "
        f"and at least {LEAST_OVERLAP:.0%} of the rows that meet either rule meet both. "
        "A rule that few folds find may be an accident of these rows, or have a close substitute."
    )
    numbers = [("same", of_all(found.same)), ("similar", of_all(found.similar))]
    return TextTable("", [("rule", rules.texts(brief=True, ranges=True))], numbers, note)


def rule_table(rules: RuleSet, model: Model, point: OperatingPoint | None = None) -> TextTable:
    labels = [("rule", rules.texts(brief=True, ranges=True)), _classes(rules)]
    return TextTable("", labels, rules.number_columns(), _note(rules, point))


def rule_lines(
    rules: RuleSet, model: Model, title: str, point: OperatingPoint | None = None, target: str | None = None
) -> str:
    """For a terminal. The rule comes last, so that a long one does not widen the other lines.

    A whole scorecard is shown as its card.
    """
    if isinstance(model, Scorecard) and len(rules) == len(model):
        return "\n".join([printable(title), *model.card_lines(point, target, brief=True)[1:]])
    table = TextTable(title, [_classes(rules)], rules.number_columns(), "")
    heading, *lines = aligned(table).rstrip("\n").split("\n")
    texts = ["rule", "----", *map(printable, rules.texts(brief=True, ranges=True))]
    body = (f"{line}  {text}" for line, text in zip(lines, texts, strict=True))
    return "\n".join([heading, *body, wrapped(_note(rules, point))])


def rule_csv(rules: RuleSet, *, terminal: bool) -> Iterator[bytes]:
    yield csv_header(
        ["rule", "prediction", "support", "confidence", "length", "weight", *rules.bases], terminal=terminal
    )
    classes = text_cells(rules.schema.classes, terminal=terminal)
    for start in range(0, len(rules), _BLOCK_RULES):
        part = rules.take(np.arange(start, min(start + _BLOCK_RULES, len(rules))))
        confidence = np.where(part.confidence >= 1, 1, np.minimum(part.confidence, _HIGHEST_IMPURE))
        bases = (np.full(len(part), base) for base in rules.bases.values())
        numbers = map(number_cells, (part.support, confidence, part.lengths, part.weight, *bases))
        yield csv_lines(
            [text_cells(part.texts(), terminal=terminal), classes.take(part.prediction), *numbers]
        )


def _note(rules: RuleSet, point: OperatingPoint | None) -> str:
    notes, operators = [rules.how_rules_decide()], rules.conditions["operator"]
    if threshold := rules.threshold_text(point):
        notes.append(threshold)
    if (operators == NOT_IN).any():
        notes.append("A new value meets != and `not in`, and so does a missing one unless the set names it.")
    elif (operators == NOT_EQUAL).any():
        notes.append("A missing or new value meets !=.")
    if (rules.sets.sizes > BRIEF_MEMBERS).any():
        notes.append("Long sets are cut short; `selearn rules --format csv` lists them whole.")
    is_weighted = rules.support.dtype.kind == "f" and (rules.support % 1).any()
    counted = "the weight of the training rows" if is_weighted else "the training rows"
    share = rules.share_heading
    return " ".join([*notes, f"Support is {counted} that match, and {share} their share in that class."])


def _classes(rules: RuleSet) -> tuple[str, list[str]]:
    classes = [str(label) for label in rules.schema.classes]
    return rules.class_heading, [classes[label] for label in rules.prediction.tolist()]
