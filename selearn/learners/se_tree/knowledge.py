"""Prior knowledge: rules taken as true, checked against a table and against each other."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from selearn.data.schema import Column, reading
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.kernels.cover import AT_MOST, EQUAL, IN, IS_MISSING
from selearn.learners.se_tree.overlap import is_negated, named_codes, overlap_masks
from selearn.learners.se_tree.search import candidate_conditions
from selearn.learners.settings import SETreeSettings
from selearn.learners.thresholds import midpoints
from selearn.limits import MAX_KNOWN_RULES, check_limit
from selearn.models.conditions import CategorySets, bitset, in_order, join_sets, make_conditions
from selearn.models.grammar import Condition, parse_rule
from selearn.models.rule_encoder import ORDER_OPERATORS, RuleEncoder, value_like, values_of
from selearn.models.rules import RuleSet

Parsed = tuple[str, list[Condition], str]  # a rule's text, conditions and class


@dataclass(frozen=True)
class Knowledge:
    rules: RuleSet
    searched: RuleSet  # those that join the search as rows
    conditions: np.ndarray  # the values in the rows and the rules, and the rules' thresholds
    table: Table  # with the rules' values in its schema
    contradicting: np.ndarray  # which of its rows


def check_knowledge(settings: SETreeSettings, table: Table) -> None:
    read_knowledge(settings.knowledge, table)


def read_knowledge(knowledge: str | Sequence[str] | None, table: Table) -> Knowledge | None:
    if not (parsed := _parse(knowledge)):
        return None
    encoder = RuleEncoder(table.schema)
    for text, conditions, label in parsed:
        with _quoting(text):
            encoder.add(conditions, label)
    rules = encoder.rules(table.class_counts)
    table = replace(table, schema=rules.schema)
    domain = candidate_conditions(table, 0, _search_conditions(encoder.named(), table))
    chosen = _within_domain(rules, domain)
    searched = rules.take(chosen)
    _refuse_contradictions(searched, domain, [parsed[encoder.sources[i]][0] for i in chosen.tolist()])
    votes = rules.votes(table.matrix())
    contradicting = votes.sum(axis=1) > votes[np.arange(len(table)), table.labels]
    return Knowledge(rules, searched, domain, table, contradicting)


def widen_schema(knowledge: str | Sequence[str] | None, table: Table) -> Table:
    """Add the classes that only the rules name. Without rows, the rules also give each column its kind."""
    if not (parsed := _parse(knowledge)):
        return table
    old = Column("class", table.schema.classes)
    added = {
        value_like(label, table.schema.classes) for _, _, label in parsed if old.code(label) == old.unseen
    }
    if added and len(table.schema.classes) > 1:
        return table  # more likely a slip than a third class, and `read_knowledge` will say so
    classes = tuple(
        sorted({*table.schema.classes, *added}, key=lambda label: (isinstance(label, str), label))
    )
    labels = np.array([classes.index(label) for label in table.schema.classes], np.int32)[table.labels]
    if len(table):
        return replace(table, schema=replace(table.schema, classes=classes), labels=labels)
    mentioned = [condition for _, conditions, _ in parsed for condition in conditions]
    numeric = _numeric_columns(mentioned)
    names = table.schema.names or list(dict.fromkeys(condition.column for condition in mentioned))
    typed = {column.name: column for column in table.schema.columns if column.time or column.levels}
    columns = tuple(typed.get(name) or Column(name, None if name in numeric else ()) for name in names)
    return Table(replace(table.schema, columns=columns, classes=classes), np.empty((len(columns), 0)), labels)


def _numeric_columns(conditions: list[Condition]) -> set[str]:
    """Those with a bound, and those that are said to be present and are given no text as a value."""
    has_text = lambda condition: any(isinstance(reading(value), str) for value in values_of(condition))
    present = {each.column for each in conditions if each.operator == "is present"}
    bounded = {each.column for each in conditions if each.operator in ORDER_OPERATORS}
    return bounded | (present - {each.column for each in conditions if has_text(each)})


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
        raise InputError(f"in the rule `{text}`, {error}", key="knowledge") from None


def _within_domain(rules: RuleSet, domain: np.ndarray) -> np.ndarray:
    """The positions of all rules but those that `x != 3` gave for a missing x that nothing else shows."""
    with_gaps = domain["column"][domain["operator"] == IS_MISSING]
    is_outside = (rules.conditions["operator"] == IS_MISSING) & ~np.isin(
        rules.conditions["column"], with_gaps
    )
    rule_of = np.repeat(np.arange(len(rules)), rules.lengths)
    return np.setdiff1d(np.arange(len(rules)), rule_of[is_outside[rules.members]])


def _without_negations(rules: RuleSet, domain: np.ndarray) -> tuple[np.ndarray, CategorySets]:
    """The rules' conditions and sets, with `x != a` as the column's other values, if it has any.

    So `sex != m` and `sex != f` exclude each other, although both would hold for a value that is new.
    """
    conditions, others = rules.conditions.copy(), list[list[int]]()
    for position in np.flatnonzero(is_negated(conditions)).tolist():
        column = conditions["column"][position]
        values = domain["value"][domain["column"] == column].astype(np.int32)
        if len(left := np.setdiff1d(values, named_codes(conditions[position], rules.sets))):
            conditions[position] = column, IN, rules.sets.n_sets + len(others)
            others.append(left.tolist())
    return conditions, join_sets([rules.sets, CategorySets.of(others)])


def _refuse_contradictions(rules: RuleSet, domain: np.ndarray, texts: list[str]) -> None:
    """Two rules share a row exactly when each condition of one overlaps the other."""
    order = in_order(len(rules))
    masks = overlap_masks(*_without_negations(rules, domain), rules, order)
    for label in np.unique(rules.prediction):
        others = bitset(rules.prediction[order] != label)
        own = np.flatnonzero(rules.prediction == label)
        for start in range(0, len(own), 1024):
            clashes = rules.covers(masks, own[start : start + 1024]) & others
            if clashes.any():
                first = int(clashes.any(axis=1).argmax())
                second = int(np.unpackbits(clashes[first].view(np.uint8), bitorder="little").argmax())
                pair = f"`{texts[own[start + first]]}` and `{texts[second]}`"
                raise InputError(
                    f"the rules {pair} contradict each other: a row can meet both.", key="knowledge"
                )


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
