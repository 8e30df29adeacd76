"""A model as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from selearn.data.schema import Schema
from selearn.data.text import printable
from selearn.errors import InputError
from selearn.limits import MAX_SQL_COLUMNS, MAX_SQL_STEPS, check_limit
from selearn.models.export.expressions import (
    Arithmetic,
    Call,
    Choice,
    Comparison,
    Junction,
    Named,
    Steps,
    Test,
    Value,
)
from selearn.models.export.formulas import Answer
from selearn.models.export.inputs import Input, inputs_of
from selearn.models.export.sql_values import (
    UNREAD,
    Step,
    as_float,
    cell_steps,
    name_key,
    number_literal,
    quoted_name,
    side_by_side,
    text_list,
    text_literal,
)
from selearn.models.grammar import Condition

_DEEPEST_CASE = 8  # SQLite's parser has a stack of 100, and each CASE within another takes six places
_FENCE = "LIMIT 1000000000000000 OFFSET 0"
_NOTE = """\
  -- The first steps read the table's columns, and the later ones apply the model.
  -- Each LIMIT leaves out no row. It makes the database work out a step once, and not at every use."""
_INTERVAL = "an interval or a time of day, or in SQLite text such as 3 days 04:05:06"
_STEP = "selearn_step_"
_QUALIFIED = re.compile(r"\w+(\.\w+){1,2}", re.ASCII)
_ADVICE = "Fit a smaller model, or use the format python."


def sql_query(
    schema: Schema, answer: Answer, is_from_array: bool, table: str, ids: Sequence[str], others: Sequence[str]
) -> str:
    """`ids` are columns of the table to put before the prediction. `others` are the training file's."""
    if not table or not all(ids):
        raise InputError("A table or a column needs a name, but got an empty one.")
    if table.lower().startswith(_STEP):
        raise InputError(f"The query names its own steps like {table!r}. Give the table another name.")
    results = dict(zip(_probability_names(schema.classes), answer.probabilities, strict=True))
    results |= {} if answer.total_points is None else {"total_points": answer.total_points}
    steps = Steps([answer.label, *results.values()])
    check_limit("Steps in the query", len(steps.steps), MAX_SQL_STEPS, _ADVICE)
    inputs = inputs_of(schema, steps.tests, is_from_array)
    _check_distinct([*inputs, *ids], [*schema.names, *others])

    writer = _Writer(schema, steps, inputs)
    id_fields = {f"id_{i}": name for i, name in enumerate(dict.fromkeys(ids), 1)}
    selects = _reading_steps(inputs, writer.cells, id_fields)
    fields = {field: writer.field(field) for field in steps.step_of}
    for number, step in enumerate(steps.steps, 1):
        kept = [fields[used] for used, last in steps.last_use.items() if steps.step_of[used] < number < last]
        worked_out = {fields[named]: writer.value(named.value) for named in step}
        selects.append({name: name for name in (*id_fields, UNREAD, *kept)} | worked_out)
    check_limit("Columns in the query", max(map(len, selects)), MAX_SQL_COLUMNS, _ADVICE)

    labels = " ".join(f"WHEN {i} THEN {label}" for i, label in enumerate(_class_literals(schema.classes)))
    outputs = {"prediction": f"CASE {writer.value(answer.label)} {labels} END"}
    outputs |= {name: writer.value(value) for name, value in results.items()}
    taken = set(map(name_key, outputs))
    shown = [
        (f"{name} (table)" if name_key(name) in taken else name, field) for field, name in id_fields.items()
    ]
    shown += [(name, f"CASE WHEN {UNREAD} = 0 THEN {value} END") for name, value in outputs.items()]
    _check_distinct([name for name, _ in shown], ())
    columns = ",\n".join(f"  {value} AS {quoted_name(name)}" for name, value in shown)
    lines = ["SELECT", *_header(inputs.values()), columns, "FROM (", _NOTE, *_chain(selects, table)]
    return "\n".join([*lines, ") AS scored\n"])


def _header(inputs: Iterable[Input]) -> list[str]:
    lines = [
        "Written by selearn. The table needs these columns, in which NULL is a missing value.",
        "A row with a value of another type gets NULL, unless the database itself refuses the query.",
        *(f"  {quoted_name(given.column.name)}: {given.needed_type(_INTERVAL)}" for given in inputs),
    ]
    return [f"  -- {printable(line)}" for line in lines]


def _probability_names(classes: Sequence[Any]) -> list[str]:
    """If a database would confuse two of the plain names, each also has the number of its class."""
    plain = [f"probability_{label}" for label in classes]
    if len(set(map(name_key, plain))) == len(plain):
        return plain
    return [f"probability_{number}_{label}" for number, label in enumerate(classes, 1)]


def _check_distinct(needed: Sequence[str], others: Sequence[str]) -> None:
    """No needed name may be mistaken for another of these names."""
    names = list(dict.fromkeys([*needed, *others]))
    uses = Counter(map(name_key, names))
    for name in needed:
        if uses[name_key(name)] > 1:
            twin = next(other for other in names if other != name and name_key(other) == name_key(name))
            raise InputError(
                f"A database would take the columns {name!r} and {twin!r} for one, since it ignores "
                "letter case, or all but 63 bytes of a name. Rename one of them, or use the format python."
            )


def _reading_steps(inputs: dict[str, Input], cells: dict[str, str], ids: dict[str, str]) -> list[Step]:
    """Columns are named with their table, or SQLite would take the name of an absent one for text."""
    readers = [[{field: f"source.{quoted_name(name)}" for field, name in ids.items()}]]
    for name, given in inputs.items():
        readers.append(cell_steps(given, f"source.{quoted_name(name)}", cells[name]))
    selects = side_by_side(readers)
    for number, select in enumerate(selects):
        so_far = UNREAD if number else "0"
        select[UNREAD] = f"CASE {select[UNREAD]} ELSE {so_far} END" if UNREAD in select else so_far
    return selects


def _chain(selects: list[Step], table: str) -> Iterator[str]:
    parts = table.split(".") if _QUALIFIED.fullmatch(table) else [table]
    source = f"{'.'.join(map(quoted_name, parts))} AS source"
    for number, select in enumerate(selects, 1):
        kept = ", ".join(name for name, value in select.items() if name == value)
        fields = [kept] if kept else []
        fields += [f"{value} AS {name}" for name, value in select.items() if name != value]
        yield f"  {'WITH' if number == 1 else '),'} {_STEP}{number} AS (\n    SELECT"
        yield ",\n".join(f"      {field}" for field in fields)
        yield f"    FROM {source} {_FENCE}"
        source = f"{_STEP}{number}"
    yield f"  )\n  SELECT * FROM {source}"


def _class_literals(classes: tuple[Any, ...]) -> list[str]:
    """A column has one type, so classes of several types are all written as text."""
    kinds = set(map(type, classes))
    if kinds == {bool} or (kinds <= {int, float} and all(abs(label) < 2**63 for label in classes)):
        return [str(label).upper() for label in classes]
    return [text_literal(str(label)) for label in classes]


def _cell_field(number: int, name: str) -> str:
    """The number keeps the fields apart, and the name is a hint for the reader."""
    hint = re.sub(r"[^a-z0-9]+", "_", name.lower())
    return f"c{number}_{hint[:24]}".rstrip("_")


class _Writer:
    def __init__(self, schema: Schema, steps: Steps, inputs: dict[str, Input]) -> None:
        self._inputs, self._names = inputs, steps.names
        self.cells = {name: _cell_field(i, name) for i, name in enumerate(schema.names, 1) if name in inputs}

    def field(self, used: Named | str) -> str:
        return self.cells[used] if isinstance(used, str) else self._names[used]

    def value(self, value: Value, depth: int = 0) -> str:
        match value:
            case Choice():
                branches = list(self._branches(value, depth + 1, ""))
                gap = " " if len(branches) == 1 else "\n" + "  " * (depth + 4)
                return f"CASE{gap}{gap.join(branches)}{gap}ELSE {self.value(value.otherwise, depth + 1)} END"
            case Named():
                return self._names[value]
            case Arithmetic(operator, operands):
                first, *others = (self.value(operand, depth + 1) for operand in operands)
                gap = "\n        " if operator == "+" and len(others) > 1 else " "
                first = as_float(first) if operator in "*/" else first
                return f"({f'{gap}{operator} '.join([first, *others])})"
            case Call(function, argument):
                inner = self.value(argument, depth + 1)
                return as_float(inner) if function == "float" else f"EXP({inner})"
        return number_literal(value)

    def _branches(self, choice: Choice, depth: int, before: str) -> Iterator[str]:
        """Past the deepest level, an inner choice's branches join the outer list, after their own test."""
        for test, value in choice.branches:
            path = before + self._test(test)
            if depth >= _DEEPEST_CASE and isinstance(value, Choice):
                yield from self._branches(value, depth, f"{path} AND ")
                value = value.otherwise
            yield f"WHEN {path} THEN {self.value(value, depth)}"

    def _test(self, test: Test) -> str:
        """A comparison with NULL is unknown, which counts as false because no test is ever negated."""
        match test:
            case Condition(name, "is missing"):
                return f"{self.cells[name]} IS NULL"
            case Condition(name, "is present"):
                return f"{self.cells[name]} IS NOT NULL"
            case Condition(_, "in" | "not in"):
                return self._among(test)
            case Condition():
                return self._bound(test)
            case Comparison(left, operator, right):
                return f"{self.value(left)} {operator} {self.value(right)}"
            case Junction("and", parts):
                return " AND ".join(map(self._test, parts)) or "1 = 1"
        return f"({' OR '.join(map(self._test, test.parts)) or '1 = 0'})"

    def _bound(self, test: Condition) -> str:
        column, cell = self._inputs[test.column].column, self.cells[test.column]
        bound = f"{cell} {test.operator} {number_literal(test.value, is_compared=True)}"
        if column.kind != "date":
            return bound
        day = math.ceil(test.value) if test.operator in ("<", ">=") else math.floor(test.value)
        return f"{bound} /* {column.shown(day)} */"

    def _among(self, test: Condition) -> str:
        cell, is_negated = self.cells[test.column], test.operator == "not in"
        texts = [str(value) for value in test.value if value is not None]
        takes_missing = (None in test.value) != is_negated
        if not texts:
            present = f"{cell} IS NOT NULL" if is_negated else "1 = 0"
        elif len(texts) == 1:
            present = f"{cell} {'<>' if is_negated else '='} {text_literal(texts[0])}"
        else:
            present = f"{cell} {'NOT ' * is_negated}IN {text_list(texts)}"
        return f"({cell} IS NULL OR {present})" if takes_missing else present
