"""Boolean formulas as users write them: `(a and not b) or (c xor d)`."""

import operator
import re
from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple, NoReturn

import numpy as np

from selearn.errors import InputError
from selearn.limits import MAX_FORMULA_LENGTH, MAX_NESTING, check_limit

_TOKEN = re.compile(r"\w+|&&|\|\||\S")
_SYMBOLS = {"&": "and", "&&": "and", "|": "or", "||": "or", "^": "xor", "!": "not", "~": "not"}
_BINARY = {"or": operator.or_, "xor": operator.xor, "and": operator.and_}  # the loosest first
_WORDS = {*_BINARY, "not"}


class Operation(NamedTuple):
    word: str
    operands: tuple["Formula", ...]


Formula = Operation | str


def parse_formula(text: str) -> Formula:
    check_limit("Characters in the formula", len(text), MAX_FORMULA_LENGTH)
    return _Parser(text).whole()


def names_in(formula: Formula) -> list[str]:
    """The attributes, in order of first mention."""
    if isinstance(formula, str):
        return [formula]
    return list(dict.fromkeys(name for operand in formula.operands for name in names_in(operand)))


def evaluate(formula: Formula, values: Mapping[str, np.ndarray]) -> np.ndarray:
    if isinstance(formula, str):
        return values[formula]
    operands = (evaluate(operand, values) for operand in formula.operands)
    return ~next(operands) if formula.word == "not" else reduce(_BINARY[formula.word], operands)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        tokens = [token.lower() if token.lower() in _WORDS else token for token in _TOKEN.findall(text)]
        self.ahead = ["", *(_SYMBOLS.get(token, token) for token in reversed(tokens))]  # the next is last

    def whole(self) -> Formula:
        formula = self.chain(0, 0)
        if self.ahead[-1]:
            self.fail("`and`, `or` or `xor`")
        return formula

    def chain(self, level: int, depth: int) -> Formula:
        if level == len(_BINARY):
            return self.operand(depth)
        word = list(_BINARY)[level]
        operands = [self.chain(level + 1, depth)]
        while self.take(word):
            operands.append(self.chain(level + 1, depth))
        return Operation(word, tuple(operands)) if operands[1:] else operands[0]

    def operand(self, depth: int) -> Formula:
        check_limit("Nesting in the formula", depth, MAX_NESTING)
        if self.take("not"):
            return Operation("not", (self.operand(depth + 1),))
        if self.take("("):
            inner = self.chain(0, depth + 1)
            if not self.take(")"):
                self.fail("`and`, `or`, `xor` or `)`")
            return inner
        name = self.ahead[-1]
        if not name.isidentifier() or name.lower() in {*_WORDS, "true", "false"}:
            self.fail("an attribute's name")
        return self.ahead.pop()

    def take(self, token: str) -> bool:
        return self.ahead[-1] == token and bool(self.ahead.pop())

    def fail(self, expected: str) -> NoReturn:
        found = repr(self.ahead[-1]) if self.ahead[-1] else "the end"
        raise InputError(f"expected {expected} but found {found}, in {self.text!r:.200}")
