"""The one grammar of rules, which prints and parses them. docs/formats.md describes it.

rule      = ("always" | condition {"and" condition}) "->" class
condition = column ("=" | "!=") value
          | column ("<=" | "<" | ">=" | ">") value ["or" "missing"]
          | value ("<" | "<=") column ("<" | "<=") value
          | column ["not"] "in" "{" [member {"," member}] "}"
          | column "is" ("missing" | "present")
member    = value | "missing"
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from selearn.errors import InputError

ALWAYS = "always"  # the text of a rule without conditions
AND = " and "
OR_MISSING = " or missing"  # may end the operator of a bound, and is printed after its value
SET_OPERATORS = ("in", "not in")
BRIEF_MEMBERS = 12  # a longer set is cut short where people read it at a glance

# A name or value that would not read back as itself, and so is put in quotes.
_AMBIGUOUS = re.compile(
    r"""^$|^ | $|  |[^\S ]|["<>=≤≥≠→]|(^| )'|(^| )(and|is|or|&&?)( |$)|(^| )in ?\{|(^| )#( |$)""",
    re.IGNORECASE,
)
_AMBIGUOUS_IN_SET = re.compile(r"[,{}]|^missing$|^\.\.\.", re.IGNORECASE)
_AMBIGUOUS_BEFORE_SET = re.compile(r"(^| )not$", re.IGNORECASE)
_QUOTED = r"""(?P<quoted>"(?:[^"]|"")*"|'(?:[^']|'')*')"""
_TOKEN = re.compile(
    rf"""\s*(?:
        {_QUOTED}
      | (?P<set>(?:not\s+)?in)\s*\{{
      | (?P<symbol>->|=>|→|[<>=!]=|[<>=≤≥≠])
      | (?P<word>(?!["'])(?:(?!->|!=)[^\s<>=≤≥≠→])+)
      | (?P<stray>\S)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_MEMBER = re.compile(rf"""\s*(?:{_QUOTED}\s*|(?P<bare>[^\s,{{}}"'][^,{{}}"]*))(?P<end>[,}}])""")
_QUOTED_OR_POINTS = re.compile(r'(?P<quoted>"[^"]*")|-> [+-]\d+ points? for ')
_EMPTY_SET = re.compile(r"\s*\}")
_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "=>": "->", "→": "->", "≠": "!=", "&": "and", "&&": "and"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_COMPARISONS = ("=", "!=", *_MIRRORED)
Token = tuple[str, Any]  # "text" or "syntax" and its characters, or "set" and its members


class Condition(NamedTuple):
    column: str
    operator: str  # =, !=, <=, >, <, >=, in, not in, is present, is missing, or a bound with OR_MISSING
    value: Any = None  # for `in` and `not in` a tuple, in which None stands for a missing value

    def __str__(self) -> str:
        return self.spelled()

    def spelled(self, brief: bool = False) -> str:
        """If `brief`, a long set is cut short, and cannot be read back."""
        is_unclear = self.operator in SET_OPERATORS and _AMBIGUOUS_BEFORE_SET.search(self.column)
        return f"{_in_quotes(self.column) if is_unclear else quoted(self.column)} {self.spelled_test(brief)}"

    def spelled_test(self, brief: bool = False) -> str:
        """All that follows the column's name."""
        if self.operator in SET_OPERATORS:
            return f"{self.operator} {{{', '.join(_spelled_members(self.value, brief))}}}"
        if self.operator.endswith(OR_MISSING):
            return f"{self.operator.removesuffix(OR_MISSING)} {quoted(self.value)}{OR_MISSING}"
        return self.operator if self.value is None else f"{self.operator} {quoted(self.value)}"

    @property
    def range_opening(self) -> str | None:
        """For `x > 3`, the text `3 < `, which makes a range when put before an upper bound on x."""
        return f"{quoted(self.value)} {_MIRRORED[self.operator]} " if self.operator in (">", ">=") else None


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    prediction: Any
    support: float  # training rows covered, or their total weight
    confidence: float  # the share of those in the predicted class
    weight: float

    @property
    def length(self) -> int:
        return len(self.conditions)

    @property
    def text(self) -> str:
        return AND.join(map(str, self.conditions)) or ALWAYS

    def spelled(self, brief: bool = False) -> str:
        conjunction = AND.join(condition.spelled(brief) for condition in self.conditions)
        return f"{conjunction or ALWAYS} -> {quoted(self.prediction)}"

    def __str__(self) -> str:
        return self.spelled()


class CardRule(Rule):
    """A scorecard's rule. Its points may speak against its class, so it never prints without them."""

    __slots__ = ()

    @property
    def points(self) -> int:
        return int(self.weight)

    @property
    def outcome(self) -> str:
        return f"{self.points:+} point{'s' * (abs(self.points) != 1)} for {quoted(self.prediction)}"

    def __str__(self) -> str:
        return f"{self.text} -> {self.outcome}"


def without_points(text: str) -> str:
    """A `CardRule`'s text as that of a plain rule."""
    return _QUOTED_OR_POINTS.sub(lambda found: found["quoted"] or "-> ", text)


def quoted(value: Any) -> str:
    """A name or value as a rule spells it. A number reads back as the same float."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return _quoted_text(str(value))


@lru_cache(maxsize=2**15)  # a forest's rules name each column thousands of times
def _quoted_text(text: str) -> str:
    return _in_quotes(text) if _AMBIGUOUS.search(text) else text


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _spelled_members(members: tuple[Any, ...], brief: bool) -> list[str]:
    if not brief or len(members) <= BRIEF_MEMBERS:
        return list(map(_spelled_member, members))
    shown = members[: BRIEF_MEMBERS - 2] + (None,) * (members[-1] is None)
    return [*map(_spelled_member, shown), f"... {len(members) - len(shown):,} more"]


@lru_cache(maxsize=2**17, typed=True)
def _spelled_member(value: Any) -> str:
    if value is None:
        return "missing"
    return _in_quotes(value) if isinstance(value, str) and _AMBIGUOUS_IN_SET.search(value) else quoted(value)


def parse_rule(text: str) -> tuple[list[Condition], str]:
    """The conditions and the class, with every name and value still as text. A range is two conditions."""
    tokens = list(_tokens(text))
    if "=>" in text:
        _refuse_arrow_as_comparison(tokens)
    if tokens[-2:-1] != [("syntax", "->")] or tokens[-1][0] != "text":
        raise InputError("it should end with `-> class`, as in `outlook = sunny and humidity > 75 -> no`.")
    return _conjunction(tokens[:-2]), tokens[-1][1]


def _refuse_arrow_as_comparison(tokens: list[Token]) -> None:
    for before, (kind, name), after in zip([("syntax", "and"), *tokens], tokens, tokens[1:], strict=False):
        if (before, kind, after) == (("syntax", "and"), "text", ("syntax", "->")) and name != ALWAYS:
            raise InputError(f"`=>` after {name!r} is no comparison. Write `>=` for at least.")


def parse_conditions(text: str) -> list[Condition]:
    """As `parse_rule`, for the part before the arrow."""
    return _conjunction(list(_tokens(text)))


def parse_line(text: str) -> tuple[list[Condition], str | None]:
    """A rule whose arrow and class may be left out."""
    return parse_rule(text) if ("syntax", "->") in _tokens(text) else (parse_conditions(text), None)


def parse_name(text: str) -> str:
    """The reverse of `quoted`."""
    match list(_tokens(text)):
        case [("text", name)]:
            return name
    raise InputError(f"{text[:60]!r} is not one name. Put it in quotes.")


def _conjunction(tokens: list[Token]) -> list[Condition]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token == ("syntax", "and"):
            parts.append([])
        else:
            parts[-1].append(token)
    return [] if parts == [[("text", ALWAYS)]] else [each for part in parts for each in _conditions(part)]


def _tokens(text: str) -> Iterator[Token]:
    """Words in a row are one name or value."""
    words: list[str] = []
    text, at = text.rstrip(), 0
    while found := _TOKEN.match(text, at):
        kind, at = str(found.lastgroup), found.end()
        syntax = _SPELLINGS.get(found[kind], " ".join(found[kind].lower().split()))
        if kind == "word" and syntax not in ("and", "is", "or"):
            words.append(found[kind])
            continue
        if words:
            yield "text", " ".join(words)
            words = []
        if kind == "stray":
            raise InputError("a quote is not closed.")
        yield ("text", _unquoted(found[kind])) if kind == "quoted" else ("syntax", syntax)
        if kind == "set":
            members, at = _members(text, at)
            yield "set", members
    if words:
        yield "text", " ".join(words)


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0])


def _members(text: str, at: int) -> tuple[tuple[str | None, ...], int]:
    """The members of the set whose opening brace ends at `at`, and where the set ends."""
    if found := _EMPTY_SET.match(text, at):
        return (), found.end()
    members: list[str | None] = []
    while found := _MEMBER.match(text, at):
        if found["quoted"]:
            members.append(_unquoted(found["quoted"]))
        elif found["bare"].startswith("..."):
            raise InputError("a set is cut short. `selearn rules --format csv` lists all its values.")
        else:
            bare = " ".join(found["bare"].split())
            members.append(None if bare.lower() == "missing" else bare)
        at = found.end()
        if found["end"] == "}":
            return tuple(members), at
    raise InputError("a set should be values between braces, with commas, as in `outlook in {sunny, rain}`.")


def _conditions(tokens: list[Token]) -> list[Condition]:
    match tokens:
        case [("text", column), ("syntax", "is"), ("text", state)] if state.lower() in ("missing", "present"):
            return [Condition(column, f"is {state.lower()}")]
        case [("text", column), ("syntax", operator), ("text", value)] if operator in _COMPARISONS:
            return [Condition(column, operator, value)]
        case [("text", column), ("syntax", operator), ("text", value), ("syntax", "or"), ("text", word)] if (
            operator in _MIRRORED and word.lower() == "missing"
        ):
            return [Condition(column, operator + OR_MISSING, value)]
        case [("text", column), ("syntax", operator), ("set", members)]:
            return [Condition(column, operator, members)]
        case [("text", left), ("syntax", first), ("text", column), ("syntax", second), ("text", right)] if (
            first in _MIRRORED and second in _MIRRORED and first[0] == second[0]
        ):
            return [Condition(column, _MIRRORED[first], left), Condition(column, second, right)]
        case [("text", column), ("syntax", "="), ("syntax", "<"), *_]:
            raise InputError(f"`=<` after {column!r} is no comparison. Write `<=` for at most.")
    text = " ".join("{...}" if kind == "set" else part for kind, part in tokens)
    raise InputError(
        f"{text!r} is not a condition. Write a column and then =, !=, <=, >, < or >= with a value, "
        "`in {a, b}`, `not in {a, b}`, `is missing` or `is present`; or write a range, as in `3 < x <= 7`. "
        "Join conditions with `and`, and give each alternative its own rule."
    )
