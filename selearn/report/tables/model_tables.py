"""A fitted model as tables for a page: its card or leading rules, and how often the folds find them."""

from collections.abc import Sequence

import numpy as np

from selearn.analysis.recurrence import LEAST_OVERLAP, listed_model, recurrence
from selearn.data.table import Table
from selearn.models.cards.totals import totals_columns, totals_note
from selearn.models.export.numbers import signed_text
from selearn.models.operating_point import OperatingPoint
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Scorecard
from selearn.models.storage.model_file import ModelFile
from selearn.report.tables.cells import TextTable
from selearn.report.tables.fit_summary import PARTIAL, shown_rules
from selearn.report.tables.rule_table import rule_table

_MOST_RULES = 15
_MOST_TOTALS = 12


def model_tables(file: ModelFile) -> list[TextTable]:
    rules, title = shown_rules(file, _MOST_RULES)
    table = rule_table(rules, listed_model(file.model), file.operating_point)
    table = table._replace(title=title, note=table.note + f" {PARTIAL}" * (not file.model.complete))
    return (
        [_as_card(table, rules), *_totals(rules, file.operating_point)]
        if isinstance(rules, Scorecard)
        else [table]
    )


def _as_card(table: TextTable, card: Scorecard) -> TextTable:
    """With two classes the points are all for one, which the title names."""
    if card.positive is None:
        return table._replace(title="Scorecard")
    label, base = card.schema.classes[card.positive], signed_text(int(card.base_points[card.positive]))
    return table._replace(title=f"Scorecard for '{label}'. Base points: {base}", labels=table.labels[:1])


def _totals(card: Scorecard, point: OperatingPoint | None) -> list[TextTable]:
    columns = totals_columns(card, point, _MOST_TOTALS)
    numbers = [
        ("right" if "lead" in columns and name == "observed" else name, cells)
        for name, cells in columns.items()
    ]
    title = (
        "By the winner's lead over the next class"
        if card.positive is None
        else "From total points to probability"
    )
    return [TextTable(title, [], numbers, totals_note(card, columns))] if columns else []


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
