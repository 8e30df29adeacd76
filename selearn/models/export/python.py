"""A model as a Python module that needs only the standard library. Users' text appears only in literals."""

import inspect
import math
from typing import Any

from selearn.data.schema import MISSING, Schema
from selearn.models.export import python_values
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
from selearn.models.export.inputs import UNCLEAR, Input, inputs_of
from selearn.models.grammar import Condition

_DEEPEST_IF = 40  # Python allows 100 levels of indentation
_DURATION = "a timedelta, or a time of day"
_TEMPLATE = '''\
"""A model written by selearn. It needs only Python's standard library.

A row is a dict from column names to values, in which None and NaN are missing.
NEEDS gives the type of each column. A value of another type raises ValueError.
"""

from __future__ import annotations

CLASSES = {classes}
NEEDS = {{
{needs}}}
COLUMNS = list(NEEDS)


def predict(row):
    """The row's class."""
    return CLASSES[_answer(row)[0]]


def predict_proba(row):
    """A dict from each class to its probability."""
    return dict(zip(CLASSES, _answer(row)[1]))


def _answer(row):
    x = {{}}  # the row's cells, by column
{cells}
    for name, cell in x.items():
        if cell is UNCLEAR:
            raise ValueError(f"Column {{name!r}} needs {{NEEDS[name]}}, but holds {{row[name]!r}}.")
    v = {{}}  # what the model works out from them
{values}
    return {label}, [{probabilities}]


{functions}
# What follows reads a row's values, and is the same for every model.
{library}

# The values that find each column's categories.
_CATEGORIES = {{
{categories}}}
'''


def python_module(schema: Schema, answer: Answer, is_from_array: bool) -> str:
    steps = Steps([answer.label, *answer.probabilities])
    writer, inputs = _Writer(steps), inputs_of(schema, steps.tests, is_from_array)
    values = [
        f"    {writer.value(named)} = {writer.value(named.value)}" for step in steps.steps for named in step
    ]
    return _TEMPLATE.format(
        classes=f"[{', '.join(map(_literal, schema.classes))}]",
        needs="".join(
            f"    {own.column.name!r}: {own.needed_type(_DURATION)!r},\n" for own in inputs.values()
        ),
        cells="\n".join(f"    {_cell(name)} = {_reader(own)}" for name, own in inputs.items()),
        values="\n".join(values),
        label=writer.value(answer.label),
        probabilities=", ".join(map(writer.value, answer.probabilities)),
        functions="\n\n".join(writer.functions),
        library=inspect.getsource(python_values).split('"""', 2)[2].lstrip("\n"),  # without its docstring
        categories="".join(map(_tables, inputs.values())),
    )


def _literal(value: Any) -> str:
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


def _cell(name: str) -> str:
    return f"x[{name!r}]"


def _reader(given: Input) -> str:
    column, value = given.column, f"row[{given.column.name!r}]"
    widens = "any" if column.float32 else "float32" if given.widens else "none"
    if column.kind == "number":
        return f"read_number({value}, {widens!r}, {given.gap_numbers}, {given.largest})"
    if column.time is not None:
        return f"read_time({value}, {column.kind!r}, {given.has_zone})"
    function = "read_level" if column.categories is None else "read_category"
    return f"{function}({value}, {widens!r}, _CATEGORIES[{column.name!r}])"


def _tables(given: Input) -> str:
    column = given.column
    if column.kind not in ("categorical", "ordinal"):
        return ""
    known = given.categories
    cells = {MISSING: "None", UNCLEAR: "UNCLEAR", known.column.unseen: "UNSEEN"}
    for code in known.tested:
        cells[code] = str(code - 1) if column.categories is None else _literal(column.categories[code - 1])
    tables: dict[str, dict[Any, int]] = {
        "exact": known.exact,
        "lowered": known.lowered,
        "numbers": known.numbers,
        "datetime": known.moments,
        "duration": known.durations,
    }
    entries = [f"'trims': {given.is_from_file}", f"'needs_ascii': {known.needs_ascii}"]
    for name, codes in tables.items():
        entries.append(f"{name!r}: {{{', '.join(f'{key!r}: {cells[code]}' for key, code in codes.items())}}}")
    return f"    {column.name!r}: {{{', '.join(entries)}}},\n"


class _Writer:
    def __init__(self, steps: Steps) -> None:
        self._names = steps.names
        self.functions: list[str] = []

    def value(self, value: Value) -> str:
        match value:
            case Choice([(test, result)], otherwise) if not isinstance(result, Choice):
                return f"({self.value(result)} if {self._test(test)} else {self.value(otherwise)})"
            case Choice():
                body = "".join(self._statements(value, 1))
                self.functions.append(f"def _choice_{len(self.functions) + 1}(x, v):\n{body}")
                return f"_choice_{len(self.functions)}(x, v)"
            case Named():
                return f"v[{self._names[value]!r}]"
            case Arithmetic(operator, operands):
                gap = "\n        " if operator == "+" and len(operands) > 2 else " "
                return f"({f'{gap}{operator} '.join(map(self.value, operands))})"
            case Call(function, argument):
                return f"{'math.exp' if function == 'exp' else function}({self.value(argument)})"
        return repr(value).removesuffix(".0")

    def _statements(self, value: Value, depth: int) -> list[str]:
        indent = "    " * depth
        if not isinstance(value, Choice) or depth > _DEEPEST_IF:
            return [f"{indent}return {self.value(value)}\n"]
        lines = []
        for test, result in value.branches:
            lines += [f"{indent}if {self._test(test)}:\n", *self._statements(result, depth + 1)]
        return lines + self._statements(value.otherwise, depth)

    def _test(self, test: Test) -> str:
        match test:
            case Condition():
                return self._condition(test)
            case Comparison(left, operator, right):
                return f"{self.value(left)} {'==' if operator == '=' else operator} {self.value(right)}"
            case Junction("and", parts):
                return " and ".join(map(self._test, parts)) or "True"
        return f"({' or '.join(map(self._test, test.parts)) or 'False'})"

    def _condition(self, condition: Condition) -> str:
        cell, operator, value = _cell(condition.column), condition.operator, condition.value
        match operator:
            case "is missing":
                return f"is_missing({cell})"
            case "is present":
                return f"not is_missing({cell})"
            case "in" | "not in" if len(value) == 1:
                return f"{cell} {'==' if operator == 'in' else '!='} {_literal(value[0])}"
            case "in" | "not in":
                return f"{cell} {operator} {{{', '.join(map(_literal, value))}}}"
        return f"{cell} {'==' if operator == '=' else operator} {self.value(value)}"
