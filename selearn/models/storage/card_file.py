"""A card as a file: the lines that people edit, and then lines of JSON on what training saw.

The counts there are filed under fingerprints of the rules, so an edit drops those that it outdates.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from selearn.data.fingerprint import UNRECORDED
from selearn.data.schema import Column, Schema
from selearn.errors import InputError, option
from selearn.limits import MAX_CARD_RULES, MAX_COLUMNS, check_limit
from selearn.models.card_layout import WEIGHTED, heading, lines_by_class, shown_schema
from selearn.models.grammar import parse_conditions
from selearn.models.rules import RuleSet
from selearn.models.scorecard import UNOBSERVED, Points, Scorecard
from selearn.models.storage.arrays import require
from selearn.models.storage.card_statements import (
    Line,
    Statements,
    at_line,
    card_key,
    card_statements,
    readings,
    rule_key,
)
from selearn.models.storage.contents import (
    ModelFile,
    failure_reason,
    learner_record,
    point_record,
    read_column,
    read_conventions,
    read_learner,
    read_noise_matrix,
    read_point,
    read_positive,
    read_schema,
    read_training_rows,
    schema_record,
    training_rows_record,
)
from selearn.models.storage.migration import current_column, current_conventions
from selearn.models.storage.records import checked_observed

Part = TypeVar("Part")

_RECORD = re.compile(r"(classes|column|training file|training rows|learner|counts):(.*)", re.IGNORECASE)
_LOWEST_THRESHOLD = -9e307  # stands for minus infinity, which a rule cannot name
_ON_EDITING = """
# You may change points, conditions and the line that says what to predict, and add or delete rules.
# What follows a # is a remark: it is never read, and an edit does not update it. To bring the
# remarks up to date, run `selearn rules THIS_FILE --format text > NEW_FILE`.
# The lines below record the training table, to read new rows as it was read and to recognise its own."""


def card_text(file: ModelFile) -> str:
    rules = _weighted_rules(file)
    shown = rules.with_schema(shown_schema(rules.schema))
    pairs = zip(shown.texts(ranges=True), rules.prediction.tolist(), strict=True)
    keys = [rule_key(parse_conditions(text), label) for text, label in pairs]
    supports = zip(rules.support.tolist(), rules.correct.tolist(), strict=True)
    counts: dict[str, Any] = {
        "classes": rules.class_counts.tolist(),
        "rules": dict(zip(keys, supports, strict=True)),
    }
    point, target = file.operating_point, file.conventions.target
    if isinstance(rules, Scorecard):
        lines, positive = rules.card_lines(point, target), rules.positive
        observed = [each.tolist() for each in rules.voting.observed]
        counts["totals"] = {card_key(keys, rules.weight.tolist(), rules.bias): observed}
    else:
        lines, positive = (
            [heading(WEIGHTED), *lines_by_class(shown, point, target, brief=False)],
            file.positive,
        )
    schema = schema_record(rules.schema)
    classes = {"classes": schema["classes"], "positive": positive}
    learner = learner_record(file.learner) | {
        "feature_names": bool(file.feature_names),
        "is_numbered": schema["is_numbered"],
        "operating_point": point_record(file.operating_point),
        "noise_matrix": None if rules.noise_matrix is None else rules.noise_matrix.tolist(),
    }
    records = [
        ("Classes", classes),
        *(("Column", column) for column in schema["columns"]),
        ("Training file", asdict(file.conventions)),
        ("Learner", learner),
        ("Counts", counts),
        ("Training rows", training_rows_record(file.training_rows)),
    ]
    lines += [_ON_EDITING, *(f"{name}: {json.dumps(record)}" for name, record in records)]
    return "\n".join(lines) + "\n"


def _weighted_rules(file: ModelFile) -> RuleSet:
    model = file.model
    if not model.is_additive:
        raise InputError(
            "A card holds rules whose points add up, and this model is a tree, an ensemble or voting rules. "
            f"Fit a scorecard, with {option('max_conditions')} or {option('max_rules')}, "
            "or use the format sql, python or csv."
        )
    rules = model.as_rules()
    advice = f"Fit a scorecard, with {option('max_conditions')}."
    check_limit("Rules in the card", len(rules), MAX_CARD_RULES, advice)
    conditions = rules.conditions.copy()
    conditions["value"] = np.maximum(conditions["value"], _LOWEST_THRESHOLD)
    return replace(rules, conditions=conditions)


def read_card(path: Path) -> ModelFile:
    """Raises InputError, with the line, for any mistake."""
    is_scorecard, lines = card_statements(path)
    records = _Records(lines)
    training_file = records.one("training file", dict)
    columns = [
        records.parsed(line, lambda own: _column(own, training_file)) for line in records.lines("column")
    ]
    with at_line(records.lines("column")[-1][0]):
        check_limit("Columns", len(columns), MAX_COLUMNS)
        require(
            len({column["name"] for column in columns}) == len(columns), "two columns have the same name."
        )
    learner, has_names, is_numbered = records.one(
        "learner", lambda own: (read_learner(own), own["feature_names"] is True, own["is_numbered"])
    )
    schema, positive = records.one("classes", lambda own: _schema(own, columns, is_numbered, is_scorecard))
    n_classes = len(schema.classes)
    saved_point = records.one("learner", lambda own: read_point(own["operating_point"], n_classes))
    conventions = records.one(
        "training file", lambda own: read_conventions(current_conventions(own), schema.names)
    )
    class_counts, rule_counts = records.one("counts", lambda own: _counts(own, n_classes))

    statements = Statements(schema, is_scorecard, positive if is_scorecard else None)
    for line in records.others:
        statements.read(*line)
    rules, base = statements.rules(class_counts, rule_counts), statements.base()
    rules.noise_matrix = records.one("learner", lambda own: read_noise_matrix(own["noise_matrix"], n_classes))
    if is_scorecard:
        key = card_key(statements.keys, statements.points, base)
        observed = records.one(
            "counts", lambda own: checked_observed(*own.get("totals", {}).get(key, UNOBSERVED))
        )
        rules = Scorecard.of(
            rules, Points(base, scale=statements.scale(), positive=positive, observed=observed)
        )
    else:
        rules = rules.with_bias(base)
    learner = {name: learner[name] for name in learner if name in ("class", "settings", "kind", "table_size")}
    point = statements.operating_point(rules, saved_point)
    is_recorded = "training rows" in records  # not in a card of version 1
    training_rows = records.one("training rows", read_training_rows) if is_recorded else UNRECORDED
    positive = positive if point is None else point.positive
    return ModelFile(rules, learner, has_names, conventions, point, positive, training_rows)


class _Records:
    """The lines of JSON, by their names."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.others: list[Line] = []
        self._named: dict[str, list[Line]] = {}
        self._last = lines[-1][0] if lines else 1
        for number, text in lines:
            if found := _RECORD.fullmatch(text):
                self._named.setdefault(found[1].lower(), []).append((number, found[2]))
            else:
                self.others.append((number, text))

    def __contains__(self, name: str) -> bool:
        return name in self._named

    def lines(self, name: str) -> list[Line]:
        if name not in self._named:
            raise InputError(
                f"line {self._last}: the card ends without its line `{name.capitalize()}: ...`. "
                "`selearn rules MODEL --format text` writes a whole card."
            )
        return self._named[name]

    def one(self, name: str, read: Callable[[Any], Part]) -> Part:
        first, *others = self.lines(name)
        if others:
            raise InputError(f"line {others[0][0]}: a card has only one line `{name.capitalize()}: ...`.")
        return self.parsed(first, read)

    def parsed(self, line: Line, read: Callable[[Any], Part]) -> Part:
        """The JSON is written in ASCII, so any typographic mark in it is an editor's."""
        try:
            return read(json.loads(readings(line[1])[-1]))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(
                f"line {line[0]}: this record of the training table is not valid: {failure_reason(error)}."
            ) from None


def _column(record: dict[str, Any], training_file: dict[str, Any]) -> dict[str, Any]:
    record = current_column(record, training_file)
    column: Column = read_column(record)
    require(isinstance(column.name, str), "a column's name is not text")
    return record


def _schema(
    record: dict[str, Any], columns: list[Any], is_numbered: Any, is_scorecard: bool
) -> tuple[Schema, int | None]:
    schema = read_schema({"columns": columns, "classes": record["classes"], "is_numbered": is_numbered})
    positive = read_positive(record["positive"], len(schema.classes))
    suits = positive is not None or not (is_scorecard and len(schema.classes) == 2)
    require(suits, "its positive class does not suit the card's heading and classes")
    return schema, positive


def _counts(record: dict[str, Any], n_classes: int) -> tuple[np.ndarray, dict[str, tuple[float, float]]]:
    by_rule = {key: (support, correct) for key, (support, correct) in record["rules"].items()}
    numbers = [*record["classes"], *(count for pair in by_rule.values() for count in pair)]
    are_counts = all(type(count) in (int, float) and 0 <= count < 2**53 for count in numbers)
    require(are_counts and len(record["classes"]) == n_classes, "it has a value that is no count")
    return np.array(record["classes"]), by_rule
