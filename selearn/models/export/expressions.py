"""The small language of formulas that both SQL and Python can spell.

Operands are combined from left to right, in the order in which the model's own kernels combine them.
So the sums are rounded alike, and ties fall the same way.

A column is tested by the grammar's `Condition`. The value of a bound is the encoded number, such as the
days from 1970 of a date, and a missing value fails it. Categories are tested only by `in` and `not in`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from selearn.models.grammar import Condition

# Operands in one sum. DuckDB plans it in time that grows as their square, and refuses 1,000, as SQLite does.
_SHORT_CHAIN, _LONGEST_CHAIN = 16, 200
_STEPS_OF_A_SUM = 100  # a longer sum takes longer chains
_GROUP = 6  # values that are compared with each other in one step


@dataclass(frozen=True, slots=True)
class Comparison:
    left: "Value"
    operator: Literal["<", ">", ">=", "="]
    right: "Value"


@dataclass(frozen=True, slots=True)
class Junction:
    """Without parts, `and` is true and `or` is false."""

    word: Literal["and", "or"]
    parts: tuple["Test", ...]


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    """The value of the first branch whose test holds."""

    branches: tuple[tuple["Test", "Value"], ...]
    otherwise: "Value"


@dataclass(frozen=True, slots=True, eq=False)
class Arithmetic:
    operator: Literal["+", "-", "*", "/"]
    operands: tuple["Value", ...]


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    function: Literal["exp", "float"]
    argument: "Value"


@dataclass(frozen=True, slots=True, eq=False)
class Named:
    """A value that is worked out once for each row, however many others use it."""

    name: str
    value: "Value"


Test: TypeAlias = Condition | Comparison | Junction
Value: TypeAlias = float | Choice | Arithmetic | Call | Named


def all_of(parts: Iterable[Test]) -> Test:
    listed = tuple(parts)
    return listed[0] if len(listed) == 1 else Junction("and", listed)


def choice(branches: Iterable[tuple[Test, Value]], otherwise: Value) -> Value:
    """A last resort that is itself a choice continues the list, so that it nests no deeper."""
    listed = list(branches)
    if isinstance(otherwise, Choice):
        return Choice((*listed, *otherwise.branches), otherwise.otherwise)
    while listed and listed[-1][1] == otherwise:
        listed.pop()
    return Choice(tuple(listed), otherwise) if listed else otherwise


def when(test: Test, value: Value, otherwise: Value = 0) -> Value:
    return choice([(test, value)], otherwise)


def summed(name: str, terms: Sequence[Value], are_whole: bool = False) -> Named:
    """Whole numbers may be grouped freely. Fractions keep their order, and a long sum takes several steps."""
    terms = [term for term in terms if term != 0]
    if are_whole:
        while len(terms) > _SHORT_CHAIN:
            terms = [Arithmetic("+", chain) for chain in _chains(terms, _SHORT_CHAIN)]
        return Named(name, Arithmetic("+", tuple(terms)) if terms else 0)
    length = min(max(_SHORT_CHAIN, len(terms) // _STEPS_OF_A_SUM), _LONGEST_CHAIN)
    first, *others = _chains(terms, length) or [()]
    total = Named(name, Arithmetic("+", (Call("float", 0), *first)))
    for chain in others:
        total = Named(name, Arithmetic("+", (total, *chain)))
    return total


def _chains(values: Sequence[Value], length: int) -> list[tuple[Value, ...]]:
    return [tuple(values[start : start + length]) for start in range(0, len(values), length)]


def first_largest(values: Sequence[Value], results: Sequence[Value]) -> Value:
    """The result that goes with the first of the largest values."""
    if len(values) > _GROUP:
        most = largest(values)
        tests: list[Test] = [Comparison(value, ">=", most) for value in values]
    else:
        tests = [
            all_of(Comparison(value, ">=", later) for later in values[i + 1 :])
            for i, value in enumerate(values)
        ]
    return choice(zip(tests[:-1], results, strict=False), results[-1])


def largest(values: Sequence[Value]) -> Named:
    """The databases have no common name for this function."""
    while len(values) > _GROUP:
        values = list(map(largest, _chains(values, _GROUP)))
    return Named("largest", first_largest(values, values))


class Steps:
    """The named values behind some results, in steps that each use only those of earlier steps."""

    def __init__(self, results: Iterable[Value]) -> None:
        self.tests: set[Condition] = set()
        self.step_of: dict[Named | str, int] = {}  # a name is a column's, whose cell is there at step 0
        self.names: dict[Named, str] = {}
        self.steps: list[list[Named]] = []
        inputs: dict[Named, list[Named | str]] = {}
        wanted = [used for result in results for used in self._inputs(result)]
        pending = wanted[::-1]
        while pending:  # no recursion, since a long sum is a long chain of steps
            top = pending.pop()
            if isinstance(top, str):
                self.step_of[top] = 0
            elif top not in inputs:
                inputs[top] = list(dict.fromkeys(self._inputs(top.value)))
                pending += [top, *inputs[top][::-1]]
            elif top not in self.step_of:
                self._place(top, 1 + max(map(self.step_of.__getitem__, inputs[top]), default=0))
        self.last_use = dict.fromkeys(wanted, len(self.steps) + 1)
        for named, own in inputs.items():
            for used in own:
                self.last_use[used] = max(self.last_use.get(used, 0), self.step_of[named])

    def _place(self, named: Named, step: int) -> None:
        self.step_of[named], self.names[named] = step, f"{named.name}_{len(self.names) + 1}"
        self.steps += [[] for _ in range(step - len(self.steps))]
        self.steps[step - 1].append(named)

    def _inputs(self, root: Value) -> Iterator[Named | str]:
        pending: list[Value | Test] = [root]
        while pending:
            match pending.pop():
                case Condition() as test:
                    self.tests.add(test)
                    yield test.column
                case Choice(branches, otherwise):
                    pending += [otherwise, *(part for branch in branches[::-1] for part in branch[::-1])]
                case Junction(_, parts) | Arithmetic(_, parts):
                    pending += parts[::-1]
                case Comparison(left, _, right):
                    pending += right, left
                case Call(_, argument):
                    pending.append(argument)
                case Named() as named:
                    yield named
