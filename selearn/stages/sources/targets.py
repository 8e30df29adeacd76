"""Generated problems: a target function over every row of a small domain, and formulas that define one."""

import operator
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from math import prod
from typing import Annotated, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from selearn.data.schema import Column, Schema
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.limits import MAX_ATTRIBUTES, MAX_CONJUNCTIONS, MAX_FORMULA_LENGTH, MAX_NESTING, check_limit
from selearn.stages.sources.population import Domain
from selearn.stages.streams import Stream

Positive = Annotated[int, Field(ge=1)]
# A column's name and its number of values.
Attribute = tuple[str, int]
# A formula is written as in `(a and not b) or (c xor d)`.
_TOKEN = re.compile(r"\w+|&&|\|\||\S")
_SYMBOLS = {"&": "and", "&&": "and", "|": "or", "||": "or", "^": "xor", "!": "not", "~": "not"}
_BINARY = {"or": operator.or_, "xor": operator.xor, "and": operator.and_}  # the loosest first
_WORDS = {*_BINARY, "not"}


class Target(BaseModel):
    """The class is 1 where the function is true. Binary attributes have the values 0 and 1."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)
    classes: ClassVar[tuple[int, ...]] = (0, 1)
    remarks: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[None] = None
    first_value: ClassVar[int] = 0  # of each attribute

    irrelevant: Annotated[int, Field(ge=0)] = Field(
        default=0, description="The number of extra binary attributes that have no effect on the class."
    )

    @property
    @abstractmethod
    def n_relevant(self) -> int: ...

    @abstractmethod
    def truth(self, seed: int) -> np.ndarray:
        """The function's value on every row: a boolean array with one axis for each relevant attribute."""

    @property
    def relevant(self) -> list[Attribute]:
        return _binary("x", self.n_relevant)

    @property
    def identity(self) -> str:
        return repr(self)

    @property
    def n_rows(self) -> int:
        return 2 ** (self.n_relevant + self.irrelevant)

    @property
    def table_schema(self) -> Schema:
        """With the relevant columns first. A population has them in its seed's order."""
        return _schema(tuple(self._attributes), self.first_value)

    def population(self, seed: int) -> Domain:
        attributes = self._attributes
        sizes = [size for _, size in attributes]
        order: Sequence[int] = range(len(sizes))
        if self.irrelevant:  # ties go to the first column, which must not give the relevant ones away
            order = Stream.COLUMNS.of(seed).permutation(len(sizes)).tolist()
        labels = np.repeat(self.truth(seed).ravel().astype(np.int32), 2**self.irrelevant)
        schema = _schema(tuple(attributes[column] for column in order), self.first_value)
        return Domain.of(
            Table(schema, (), labels),
            sizes=tuple(sizes[column] for column in order),
            strides=tuple(prod(sizes[column + 1 :]) for column in order),
        )

    @property
    def _attributes(self) -> list[Attribute]:
        return self.relevant + _binary("irrelevant", self.irrelevant)

    def _bits(self) -> list[np.ndarray]:
        """Each relevant attribute's values, shaped to broadcast against the others."""
        return [axis.astype(bool) for axis in np.indices((2,) * self.n_relevant, sparse=True)]

    def _ones(self) -> np.ndarray:
        return reduce(np.add, (bit.astype(np.uint8) for bit in self._bits()))

    @model_validator(mode="after")
    def _fits(self) -> Self:
        # The MONK's 432 robots take the room of nine binary attributes.
        width = 9 if isinstance(self, Monks) else self.n_relevant
        fix = "Every row of the domain is listed, so use fewer"
        check_limit("attributes, irrelevant ones included", width + self.irrelevant, MAX_ATTRIBUTES, fix)
        return self


class Dnf(Target):
    """The class is 1 where at least one of some random conjunctions is true."""

    attributes: Positive = Field(default=10, description="The number of binary attributes.")
    conj: Annotated[int, Field(ge=1, le=MAX_CONJUNCTIONS)] = Field(
        default=20, description="The number of random conjunctions."
    )
    lits: Positive = Field(
        default=5, description="The number of distinct attributes that each conjunction tests."
    )
    target_seed: Annotated[int, Field(ge=0)] | None = Field(
        default=None,
        description="Gives every seed the same target function. Without it, each seed draws its own.",
    )

    @property
    def n_relevant(self) -> int:
        return self.attributes

    def conjunctions(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The attributes of each conjunction and their values: two (conj, lits) arrays."""
        random = Stream.TARGET.of(seed if self.target_seed is None else self.target_seed)
        draws = random.random((self.conj, 2, self.attributes))
        return draws[:, 0].argsort()[:, : self.lits], (draws[:, 1, : self.lits] < 0.5).astype(int)

    def truth(self, seed: int) -> np.ndarray:
        truth = np.zeros((2,) * self.attributes, dtype=bool)
        columns, values = self.conjunctions(seed)
        for literals in map(zip, columns.tolist(), values.tolist()):
            place: list[int | slice] = [slice(None)] * self.attributes
            for column, value in literals:
                place[column] = value
            truth[tuple(place)] = True
        return truth

    @model_validator(mode="after")
    def _has_enough_attributes(self) -> Self:
        if self.lits > self.attributes:
            raise InputError(
                f"{self.lits} is more than the {self.attributes} attributes. Lower it", key="lits"
            )
        return self


class Parity(Target):
    """The class is 1 where an odd number of the attributes are 1."""

    attributes: Positive = Field(default=5, description="The number of binary attributes.")

    @property
    def n_relevant(self) -> int:
        return self.attributes

    def truth(self, seed: int) -> np.ndarray:
        return self._ones() % 2 == 1


class MOfN(Target):
    """The class is 1 where at least `m` of the `n` attributes are 1."""

    m: Positive = Field(default=3, description="How many of the attributes must be 1.")
    n: Positive = Field(default=7, description="The number of binary attributes.")

    @property
    def n_relevant(self) -> int:
        return self.n

    def truth(self, seed: int) -> np.ndarray:
        return self._ones() >= self.m

    @model_validator(mode="after")
    def _can_be_true(self) -> Self:
        if self.m > self.n:
            raise InputError(f"{self.m} is more than n, which is {self.n}. Lower it", key="m")
        return self


class Multiplexer(Target):
    """The class is the data bit that the address bits select."""

    address_bits: Annotated[int, Field(ge=1, le=4)] = Field(
        default=3, description="The number of address bits, of which `a1` is the most significant."
    )

    @property
    def n_relevant(self) -> int:
        return self.address_bits + 2**self.address_bits

    @property
    def relevant(self) -> list[Attribute]:
        return _binary("a", self.address_bits) + _binary("d", 2**self.address_bits, first=0)

    def truth(self, seed: int) -> np.ndarray:
        bits = self._bits()
        address = reduce(lambda high, low: 2 * high + low, bits[: self.address_bits], np.array(0))
        return np.choose(address, bits[self.address_bits :])


class Monks(Target):
    """The three concepts of Thrun et al., The MONK's Problems (1991), with its values 1, 2, ..."""

    first_value: ClassVar[int] = 1

    number: Annotated[int, Field(ge=1, le=3)] = Field(default=1, description="Which of the three concepts.")

    @property
    def n_relevant(self) -> int:
        return len(self.relevant)

    @property
    def relevant(self) -> list[Attribute]:
        return [(f"a{place}", size) for place, size in enumerate((3, 3, 2, 3, 4, 2), 1)]

    @property
    def n_rows(self) -> int:
        return prod(size for _, size in self._attributes)

    def truth(self, seed: int) -> np.ndarray:
        values = np.indices([size for _, size in self.relevant]) + 1
        head, body, _, holding, jacket, _ = values
        if self.number == 1:
            return (head == body) | (jacket == 1)
        if self.number == 2:
            return (values == 1).sum(axis=0) == 2
        return (jacket == 3) & (holding == 1) | (jacket != 4) & (body != 3)


class Formula(Target):
    """The class is 1 where a Boolean formula is true. Its names are the attributes."""

    formula: str = Field(
        description="Names joined by `not`, `and`, `xor` and `or`, in that order of precedence, and "
        "parentheses."
    )

    @property
    def n_relevant(self) -> int:
        return len(self.relevant)

    @property
    def relevant(self) -> list[Attribute]:
        return [(name, 2) for name in _formula_names(self.formula)]

    def truth(self, seed: int) -> np.ndarray:
        values = dict(zip(_formula_names(self.formula), self._bits(), strict=True))
        return evaluate(parse_formula(self.formula), values)

    @field_validator("formula")
    @classmethod
    def _parses(cls, formula: str) -> str:
        if any(name in _formula_names(formula) for name, _ in _binary("irrelevant", MAX_ATTRIBUTES)):
            raise ValueError("irrelevant1, irrelevant2, ... name the added attributes. Choose other names")
        return formula


TARGETS: dict[str, type[Target]] = {
    "dnf": Dnf,
    "parity": Parity,
    "multiplexer": Multiplexer,
    "m_of_n": MOfN,
    "monks": Monks,
    "formula": Formula,
}


def _binary(prefix: str, count: int, first: int = 1) -> list[Attribute]:
    return [(f"{prefix}{place}", 2) for place in range(first, first + count)]


@lru_cache(maxsize=256)
def _formula_names(formula: str) -> list[str]:
    return names_in(parse_formula(formula))


@lru_cache(maxsize=16)
def _schema(attributes: tuple[Attribute, ...], first_value: int) -> Schema:
    columns = (Column(name, tuple(range(first_value, first_value + size))) for name, size in attributes)
    return Schema(tuple(columns), Target.classes)


class Operation(NamedTuple):
    word: str
    operands: tuple["Expression", ...]


Expression = Operation | str


def parse_formula(text: str) -> Expression:
    check_limit("Characters in the formula", len(text), MAX_FORMULA_LENGTH)
    return _Parser(text).whole()


def names_in(formula: Expression) -> list[str]:
    """The attributes, in order of first mention."""
    if isinstance(formula, str):
        return [formula]
    return list(dict.fromkeys(name for operand in formula.operands for name in names_in(operand)))


def evaluate(formula: Expression, values: Mapping[str, np.ndarray]) -> np.ndarray:
    if isinstance(formula, str):
        return values[formula]
    operands = (evaluate(operand, values) for operand in formula.operands)
    return ~next(operands) if formula.word == "not" else reduce(_BINARY[formula.word], operands)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        tokens = [token.lower() if token.lower() in _WORDS else token for token in _TOKEN.findall(text)]
        self.ahead = ["", *(_SYMBOLS.get(token, token) for token in reversed(tokens))]  # the next is last

    def whole(self) -> Expression:
        formula = self.chain(0, 0)
        if self.ahead[-1]:
            self.fail("`and`, `or` or `xor`")
        return formula

    def chain(self, level: int, depth: int) -> Expression:
        if level == len(_BINARY):
            return self.operand(depth)
        word = list(_BINARY)[level]
        operands = [self.chain(level + 1, depth)]
        while self.take(word):
            operands.append(self.chain(level + 1, depth))
        return Operation(word, tuple(operands)) if operands[1:] else operands[0]

    def operand(self, depth: int) -> Expression:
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
