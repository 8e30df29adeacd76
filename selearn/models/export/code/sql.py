"""A model as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from selearn.data.schema import MISSING, Schema
from selearn.errors import InputError
from selearn.limits import MAX_SQL_COLUMNS, MAX_SQL_STEPS, check_limit
from selearn.models.export.code.expressions import (
    Among,
    Arithmetic,
    Bound,
    Call,
    Choice,
    Comparison,
    Junction,
    Missing,
    Named,
    Steps,
    Test,
    Value,
)
from selearn.models.export.code.formulas import Answer
from selearn.models.export.code.spellings import tested_codes
from selearn.models.export.code.sql_cells import Step, cell_steps
from selearn.models.export.code.sql_text import as_float, number_literal, quoted_name, text_list, text_literal

_DEEPEST_CASE = 8  # SQLite's parser has a stack of 100, and each CASE within another takes six places
_FENCE = "LIMIT 1000000000000000 OFFSET 0"
_NOTE = """\
  -- Written by selearn. The first steps read the table's columns, and the later ones apply the model.
  -- Each LIMIT leaves out no row. It makes the database work out a step once, and not at every use."""
_QUALIFIED = re.compile(r"\w+(\.\w+){1,2}", re.ASCII)
_ADVICE = "Fit a smaller model, or use the format python."


def sql_query(schema: Schema, answer: Answer, table: str, ids: Sequence[str]) -> str:
    """`ids` are columns of the table to put before the prediction."""
    if not table or not all(ids):
        raise InputError("A table or a column needs a name, but got an empty one.")
    results = {
        f"probability_{label}": own for label, own in zip(schema.classes, answer.probabilities, strict=True)
    } | ({} if answer.total_points is None else {"total_points": answer.total_points})
    steps = Steps([answer.label, *results.values()])
    check_limit("Steps in the query", len(steps.steps), MAX_SQL_STEPS, _ADVICE)
    writer, id_fields = _Writer(schema, steps), {f"id_{i}": name for i, name in enumerate(ids, 1)}
    selects = _reading_steps(schema, steps, writer.cells, id_fields)
    unread = [f"{cell}_unread" for column, cell in writer.cells.items() if schema.columns[column].time]
    fields = {field: writer.field(field) for field in steps.step_of}
    for number, step in enumerate(steps.steps, 1):
        kept = [fields[used] for used, last in steps.last_use.items() if steps.step_of[used] < number < last]
        worked_out = {fields[named]: writer.value(named.value) for named in step}
        selects.append({name: name for name in (*id_fields, *unread, *kept)} | worked_out)
    check_limit("Columns in the query", max(map(len, selects)), MAX_SQL_COLUMNS, _ADVICE)

    labels = " ".join(f"WHEN {i} THEN {label}" for i, label in enumerate(_class_literals(schema.classes)))
    outputs = {"prediction": f"CASE {writer.value(answer.label)} {labels} END"}
    outputs |= {name: writer.value(value) for name, value in results.items()}
    if unread:
        is_read = " AND ".join(f"{name} = 0" for name in unread)
        outputs = {name: f"CASE WHEN {is_read} THEN {value} END" for name, value in outputs.items()}
    shown = [(f"{name} (table)" if name in outputs else name, field) for field, name in id_fields.items()]
    columns = [f"  {value} AS {quoted_name(name)}" for name, value in [*shown, *outputs.items()]]
    return "\n".join(
        ["SELECT", ",\n".join(columns), "FROM (", _NOTE, *_chain(selects, table), ") AS scored\n"]
    )


def _reading_steps(schema: Schema, steps: Steps, cells: dict[int, str], ids: dict[str, str]) -> list[Step]:
    """Columns are named with their table, or SQLite would take the name of an absent one for text."""
    readers = [[{field: f"source.{quoted_name(name)}" for field, name in ids.items()}]]
    for position, codes in sorted(tested_codes(steps.tests).items()):
        column = schema.columns[position]
        readers.append(cell_steps(column, f"source.{quoted_name(column.name)}", cells[position], codes))
    selects: list[Step] = [{} for _ in range(max(map(len, readers)))]
    for reader in readers:
        for number, select in enumerate(selects):
            select |= reader[number] if number < len(reader) else {name: name for name in reader[-1]}
    return selects


def _chain(selects: list[Step], table: str) -> Iterator[str]:
    parts = table.split(".") if _QUALIFIED.fullmatch(table) else [table]
    source = f"{'.'.join(map(quoted_name, parts))} AS source"
    for number, select in enumerate(selects, 1):
        kept = ", ".join(name for name, value in select.items() if name == value)
        fields = [kept] * bool(kept) + [
            f"{value} AS {name}" for name, value in select.items() if name != value
        ]
        yield f"  {'WITH' if number == 1 else '),'} selearn_step_{number} AS (\n    SELECT"
        yield ",\n".join(f"      {field}" for field in fields or ["1 AS one"])
        yield f"    FROM {source} {_FENCE}"
        source = f"selearn_step_{number}"
    yield f"  )\n  SELECT * FROM {source}"


def _class_literals(classes: tuple[Any, ...]) -> list[str]:
    """A column has one type, so classes of several types are all written as text."""
    kinds = set(map(type, classes))
    if kinds == {bool} or (kinds <= {int, float} and all(abs(label) < 2**63 for label in classes)):
        return [str(label).upper() for label in classes]
    return [text_literal(str(label)) for label in classes]


class _Writer:
    def __init__(self, schema: Schema, steps: Steps) -> None:
        self._schema, self._names = schema, steps.names
        hints = {column: re.sub(r"[^a-z0-9]+", "_", schema.names[column].lower()) for column in steps.columns}
        self.cells = {column: f"c{column + 1}_{hint[:24]}".rstrip("_") for column, hint in hints.items()}

    def field(self, used: Named | int) -> str:
        return self.cells[used] if isinstance(used, int) else self._names[used]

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
            case Bound():
                return self._bound(test)
            case Missing(column, is_negated):
                return f"{self.cells[column]} IS {'NOT ' * is_negated}NULL"
            case Among():
                return self._among(test)
            case Comparison(left, operator, right):
                return f"{self.value(left)} {operator} {self.value(right)}"
            case Junction("and", parts):
                return " AND ".join(map(self._test, parts)) or "1 = 1"
        return f"({' OR '.join(map(self._test, test.parts)) or '1 = 0'})"

    def _bound(self, test: Bound) -> str:
        column, cell = self._schema.columns[test.column], self.cells[test.column]
        if column.kind != "date":
            return f"{cell} {test.operator} {number_literal(test.value, is_compared=True)}"
        day = math.ceil(test.value) if test.operator in ("<", ">=") else math.floor(test.value)
        return f"{cell} {test.operator} '{column.shown(day)}'"

    def _among(self, test: Among) -> str:
        cell, categories = self.cells[test.column], self._schema.columns[test.column].categories or ()
        texts = [str(categories[code - 1]) for code in test.codes if code != MISSING]
        takes_missing = (MISSING in test.codes) != test.is_negated
        if not texts:
            present = f"{cell} IS NOT NULL" if test.is_negated else "1 = 0"
        elif len(texts) == 1:
            present = f"{cell} {'<>' if test.is_negated else '='} {text_literal(texts[0])}"
        else:
            present = f"{cell} {'NOT ' * test.is_negated}IN {text_list(texts)}"
        return f"({cell} IS NULL OR {present})" if takes_missing else present
