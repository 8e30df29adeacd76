"""A model as a Python module that needs only the standard library. Users' text appears only in literals."""

import inspect
import math
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from selearn.data import times
from selearn.data.cells import MISSING_NUMBERS
from selearn.data.schema import MISSING, Schema
from selearn.models.export.code import python_cells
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
from selearn.models.export.code.spellings import spellings_of, tested_codes

_DEEPEST_IF = 40  # Python allows 100 levels of indentation
_TEMPLATE = '''\
"""A model written by selearn. It needs only Python's standard library.

A row is a dict from column names to values, in which None and NaN are missing.
"""

from __future__ import annotations

CLASSES = {classes}
COLUMNS = {columns}


def predict(row):
    """The row's class."""
    return CLASSES[_answer(row)[0]]


def predict_proba(row):
    """A dict from each class to its probability."""
    return dict(zip(CLASSES, _answer(row)[1]))


def _answer(row):
    x = {{}}  # the row's cells, by column
{cells}
    v = {{}}  # what the model works out from them
{values}
    return {label}, [{probabilities}]


{functions}
# The spellings of each column's categories.
_SPELLINGS = {{
{spellings}}}

# What follows reads a row's values, and is the same for every model.
{library}'''


def python_module(schema: Schema, answer: Answer) -> str:
    steps = Steps([answer.label, *answer.probabilities])
    writer, codes = _Writer(schema, steps), tested_codes(steps.tests)
    values = [
        f"    {writer.value(named)} = {writer.value(named.value)}" for step in steps.steps for named in step
    ]
    has_times = any(schema.columns[column].time for column in codes)
    return _TEMPLATE.format(
        classes=f"[{', '.join(map(_literal, schema.classes))}]",
        columns=[schema.names[column] for column in steps.columns],
        cells="\n".join(f"    {writer.cell(column)} = {_reader(schema, column)}" for column in steps.columns),
        values="\n".join(values),
        label=writer.value(answer.label),
        probabilities=", ".join(map(writer.value, answer.probabilities)),
        functions="\n\n".join(writer.functions),
        spellings="".join(_spellings(schema, column, codes[column]) for column in steps.columns),
        library="\n\n".join(map(_source, [python_cells, times] if has_times else [python_cells])),
    )


def _source(module: ModuleType) -> str:
    """Without its docstring."""
    return inspect.getsource(module).split('"""', 2)[2].lstrip("\n")


def _literal(value: Any) -> str:
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


def _reader(schema: Schema, position: int) -> str:
    column = schema.columns[position]
    name, is_from_file = repr(column.name), hasattr(column, "gaps")
    if column.kind in ("categorical", "ordinal"):
        function = "read_level" if column.categories is None else "read_category"
        return f"{function}(row[{name}], *_SPELLINGS[{name}]{', tidy=True' * is_from_file})"
    if (time := column.time) is not None:
        gaps = sorted({*getattr(column, "gaps", MISSING_NUMBERS), *time.gaps})
        return f"read_time(row[{name}], {name}, {time.kind!r}, {time.day_first}, {gaps}, parse_time)"
    unit = getattr(column, "unit", "%" * column.fractions)
    options = {
        "gaps": sorted(getattr(column, "gaps", ())),
        "gap_numbers": [
            float(marker) for marker in getattr(column, "gap_numbers", ()) if math.isfinite(marker)
        ],
        "unit": unit,
        "percent": unit == "%" and not column.legacy,
        "decimal": getattr(column, "decimal", ".").strip("."),
    }
    given = "".join(f", {option}={value!r}" for option, value in options.items() if value)
    return f"read_number(row[{name}], {name}{given})"


def _spellings(schema: Schema, position: int, codes: Iterable[int]) -> str:
    column = schema.columns[position]
    if column.kind not in ("categorical", "ordinal"):
        return ""

    def cell(code: int) -> str:
        if code == MISSING:
            return "None"
        return str(code - 1) if column.categories is None else _literal(column.categories[code - 1])

    exact, folded = (
        ", ".join(f"{text!r}: {cell(code)}" for text, code in spelled.items())
        for spelled in spellings_of(column, codes)
    )
    return f"    {column.name!r}: ({{{exact}}}, {{{folded}}}),\n"


class _Writer:
    def __init__(self, schema: Schema, steps: Steps) -> None:
        self._schema, self._names = schema, steps.names
        self.functions: list[str] = []

    def cell(self, column: int) -> str:
        return f"x[{self._schema.names[column]!r}]"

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
            case Bound(column, operator, value):
                return f"{self.cell(column)} {'==' if operator == '=' else operator} {self.value(value)}"
            case Missing(column, is_negated):
                return f"{'not ' * is_negated}is_missing({self.cell(column)})"
            case Among(column, codes, is_negated):
                categories = self._schema.columns[column].categories or ()
                listed = ["None" if code == MISSING else _literal(categories[code - 1]) for code in codes]
                if len(listed) == 1:
                    return f"{self.cell(column)} {'!=' if is_negated else '=='} {listed[0]}"
                return f"{self.cell(column)} {'not ' * is_negated}in {{{', '.join(listed)}}}"
            case Comparison(left, operator, right):
                return f"{self.value(left)} {'==' if operator == '=' else operator} {self.value(right)}"
            case Junction("and", parts):
                return " and ".join(map(self._test, parts)) or "True"
        return f"({' or '.join(map(self._test, test.parts)) or 'False'})"
