"""Prior knowledge: rules taken as true, checked against a table and against each other."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selearn.data.schema import MISSING, Column, Schema, reading
from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.kernels.cover import ABOVE, AT_MOST, EQUAL, IS_MISSING
from selearn.learners.se_tree.bitsets import condition_ranges, overlap_masks
from selearn.learners.settings import SETreeSettings
from selearn.learners.trees.grower import midpoints
from selearn.limits import MAX_KNOWN_RULES, check_limit
from selearn.models.category_sets import starts_of
from selearn.models.conditions import bitset, distinct_conditions, in_order, make_conditions
from selearn.models.grammar import Condition, parse_rule
from selearn.models.rules import RuleSet

Parsed = tuple[str, list[Condition], str]  # a rule's text, conditions and class


@dataclass(frozen=True)
class Knowledge:
    rules: RuleSet
    conditions: np.ndarray  # the values and thresholds that the rules add to the search
    table: Table  # with the rules' values in its schema
    contradicting: np.ndarray  # which of its rows


def check_knowledge(settings: SETreeSettings, table: Table) -> None:
    read_knowledge(settings.knowledge, table)


def read_knowledge(knowledge: str | Sequence[str] | None, table: Table) -> Knowledge | None:
    if not (parsed := _parse(knowledge)):
        return None
    columns, classes = list(table.schema.columns), Column("class", table.schema.classes)
    position = {name: i for i, name in enumerate(table.schema.names)}
    encoded, labels = [], []
    for text, conditions, label in parsed:
        with _quoting(text):
            encoded.append([_encode(condition, columns, position) for condition in conditions])
            if classes.code(label) == classes.unseen:
                raise InputError(f"there is no class {label!r}. {suggest(label, table.schema.classes)}")
            labels.append(classes.code(label) - 1)
    table = replace(table, schema=replace(table.schema, columns=tuple(columns)))
    flat = np.array([condition for rule in encoded for condition in rule], dtype=np.float64).reshape(-1, 3)
    distinct, members = distinct_conditions(make_conditions(*flat.T))
    starts, none = starts_of(np.array([len(rule) for rule in encoded])), np.zeros(len(parsed), np.int64)
    prediction, weight = np.array(labels, np.int32), np.ones(len(parsed))
    rules = RuleSet(
        table.schema, distinct, starts, members, prediction, none, none, weight, table.class_counts
    )
    _refuse_contradictions(rules, [text for text, _, _ in parsed])
    votes = rules.votes(table.matrix())
    contradicting = votes.sum(axis=1) > votes[np.arange(len(table)), table.labels]
    return Knowledge(rules, _search_conditions(distinct, table), table, contradicting)


def widen_schema(knowledge: str | Sequence[str] | None, table: Table) -> Table:
    """Add the classes that only the rules name. Without rows, the rules also give each column its kind."""
    if not (parsed := _parse(knowledge)):
        return table
    old = Column("class", table.schema.classes)
    added = {_like(label, table.schema.classes) for _, _, label in parsed if old.code(label) == old.unseen}
    if added and len(table.schema.classes) > 1:
        return table  # more likely a slip than a third class, and `read_knowledge` will say so
    classes = tuple(
        sorted({*table.schema.classes, *added}, key=lambda label: (isinstance(label, str), label))
    )
    labels = np.array([classes.index(label) for label in table.schema.classes], np.int32)[table.labels]
    if len(table):
        return replace(table, schema=Schema(table.schema.columns, classes), labels=labels)
    mentioned = [condition for _, conditions, _ in parsed for condition in conditions]
    numeric = {condition.column for condition in mentioned if condition.operator not in ("=", "is missing")}
    names = table.schema.names or list(dict.fromkeys(condition.column for condition in mentioned))
    columns = tuple(Column(name, None if name in numeric else ()) for name in names)
    return Table(Schema(columns, classes), np.empty((len(columns), 0)), labels)


def _parse(knowledge: str | Sequence[str] | None) -> list[Parsed]:
    lines = knowledge.splitlines() if isinstance(knowledge, str) else knowledge or ()
    texts = [text for text in map(str.strip, lines) if text and not text.startswith("# ")]
    check_limit("knowledge: rules", len(texts), MAX_KNOWN_RULES)
    parsed = []
    for text in texts:
        with _quoting(text):
            parsed.append((text, *parse_rule(text)))
    return parsed


@contextmanager
def _quoting(text: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"knowledge: in the rule `{text}`, {error}") from None


def _like(text: str, others: Sequence[Any]) -> Any:
    """A new value is text where the others are, and otherwise what it spells."""
    value = reading(text)
    return text if value != value or any(isinstance(other, str) for other in others) else value


def _encode(condition: Condition, columns: list[Column], position: dict[str, int]) -> tuple[int, int, float]:
    """A value that the rows do not have is added to `columns`."""
    name, operator, text = condition
    if name not in position:
        raise InputError(f"there is no column {name!r}. {suggest(name, position)}")
    index = position[name]
    column = columns[index]
    if column.categories is None:
        return index, *_numeric_test(name, operator, text)
    if operator == "is missing":
        return index, EQUAL, MISSING
    if operator != "=":
        raise InputError(f"{name!r} is categorical, so it takes only `=` and `is missing`.")
    if (code := column.code(text)) == column.unseen:
        if twins := [value for value in column.categories if str(value).lower() == text.lower()]:
            raise InputError(f"{name!r} has no value {text!r}. Did you mean {twins[0]!r}?")
        columns[index] = Column(name, (*column.categories, _like(text, column.categories)))
    return index, EQUAL, code


def _numeric_test(name: str, operator: str, text: str | None) -> tuple[int, float]:
    if text is None:
        return IS_MISSING if operator == "is missing" else AT_MOST, math.inf
    value = reading(text)
    if isinstance(value, str) or not abs(value) < 1e308:
        raise InputError(f"{name!r} is numeric, but {text!r} is not a finite number.")
    if operator not in ("=", "<=", "<", ">", ">="):
        raise InputError(f"{name!r} is numeric, so it takes no `{operator}`.")
    if operator in ("<", ">="):
        value = math.nextafter(value, -math.inf)
    return {"=": EQUAL, "<=": AT_MOST, "<": AT_MOST, ">": ABOVE, ">=": ABOVE}[operator], value


def _refuse_contradictions(rules: RuleSet, texts: list[str]) -> None:
    """Two rules share a row exactly when each condition of one overlaps the other."""
    low, high = (bound.tolist() for bound in condition_ranges(rules.conditions))
    column, order = rules.conditions["column"].tolist(), in_order(len(rules))
    for rule, text in enumerate(texts):
        members = set(rules.members[rules.starts[rule] : rules.starts[rule + 1]].tolist())
        if any(a != b and column[a] == column[b] and not low[a] <= high[b] for a in members for b in members):
            raise InputError(f"knowledge: the rule `{text}` contradicts itself: no row can meet it.")
    masks = overlap_masks(rules.conditions, rules, order)
    for label in np.unique(rules.prediction):
        others = bitset(rules.prediction[order] != label)
        own = np.flatnonzero(rules.prediction == label)
        for start in range(0, len(own), 1024):
            clashes = rules.covers(masks, own[start : start + 1024]) & others
            if clashes.any():
                first = int(clashes.any(axis=1).argmax())
                second = int(np.unpackbits(clashes[first].view(np.uint8), bitorder="little").argmax())
                pair = f"`{texts[own[start + first]]}` and `{texts[second]}`"
                raise InputError(f"knowledge: the rules {pair} contradict each other: a row can meet both.")


def _search_conditions(conditions: np.ndarray, table: Table) -> np.ndarray:
    """`x = 3` on a numeric column adds the midpoints between 3 and the values next to it."""
    is_point = (conditions["operator"] == EQUAL) & table.schema.is_numeric[conditions["column"]]
    parts, points = [conditions[~is_point]], conditions[is_point]
    for column in np.unique(points["column"]).tolist():
        named = points["value"][points["column"] == column]
        values = np.union1d(table.columns[column], named)
        values = values[~np.isnan(values)]
        gaps = np.flatnonzero(np.isin(values[:-1], named) | np.isin(values[1:], named))
        parts.append(make_conditions(column, AT_MOST, midpoints(values[gaps], values[gaps + 1])))
    return np.concatenate(parts)
